"""What a Text Embeddings Inference server can tell of itself. It runs one model, whatever a request names."""

from typing import Any

from codelode.models.providers.client import Client
from codelode.models.providers.failures import Kind, ProviderError
from codelode.models.providers.prompts import Prompts
from codelode.models.providers.remote import PROBE
from codelode.models.providers.services import Call, Job


def checked_batch_size(client: Client, model: str) -> int:
    """Vectors are filed under the model's name, so the server has to run that very model."""
    account, info = client.account, _unless((404, 405), client, ("/info", None))  # A gateway may hide this path.
    info = info if isinstance(info, dict) else {}
    names = [name for field in ("served_model_name", "model_id") if isinstance(name := info.get(field), str)]
    if names and model not in names:
        running = account.quoted(names[0])
        cause = f"{account.label} runs {running}, not {model}"
        raise ProviderError(Kind.HOPELESS, cause, f"Name tei:{running} in the settings, then restart the daemon.")
    size = info.get("max_client_batch_size")
    return min(size, 128) if isinstance(size, int) and size > 0 else account.service.max_texts


def prompt_names(client: Client, model: str) -> Prompts:
    """No path lists the model's prompts, but a name that it lacks is refused."""

    def first_known(*names: str) -> str:
        for name in names:
            call = client.account.service.embed(Job(model, [PROBE], False, None, name))
            if _unless((400, 413, 422), client, call) is not None:
                return name
        return ""

    return Prompts(first_known("document", "passage"), first_known("query"))


def _unless(statuses: tuple[int, ...], client: Client, call: Call) -> Any:
    try:
        return client.patiently(call, is_harmless=True, is_opening=True)
    except ProviderError as error:
        if error.status not in statuses:
            raise
        return None
