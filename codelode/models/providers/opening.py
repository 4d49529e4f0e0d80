"""From a name such as `openai:text-embedding-3-small` to a model that has answered once."""

import signal
import threading

from codelode.contract.errors import Code, CodelodeError
from codelode.contract.settings import PROVIDERS, Settings
from codelode.models.providers import tei
from codelode.models.providers.account import Account
from codelode.models.providers.client import Client
from codelode.models.providers.embedder import RemoteEmbedder
from codelode.models.providers.prompts import prompts_for
from codelode.models.providers.reranker import RemoteReranker
from codelode.models.providers.services import SERVICES


def open_provider(spec: str, is_reranker: bool, settings: Settings) -> RemoteEmbedder | RemoteReranker:
    """Sends a fixed sentence, and none of the user's text, to check the address, the key and the model."""
    name, _, model = spec.partition(":")
    if name not in SERVICES or not model:
        next_step = f"Use PROVIDER:NAME, where the provider is one of {', '.join(PROVIDERS)}."
        raise CodelodeError(Code.MODEL_UNAVAILABLE, f"{spec!r} names no provider's model", next_step)
    service = SERVICES[name]
    if is_reranker and not service.rerank:
        able = " or ".join(other.name for other in SERVICES.values() if other.rerank)
        raise CodelodeError(Code.MODEL_UNAVAILABLE, f"{name} has no reranker", f"Use a local one, or one of {able}.")
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGPIPE, signal.SIG_IGN)  # Or a server that hangs up early would end this process.
    client = Client(Account(service, settings))
    try:
        max_texts = tei.checked_batch_size(client, model) if name == "tei" else service.max_texts
        if is_reranker:
            return RemoteReranker(client, model, max_texts)
        prompt_names = tei.prompt_names(client, model) if name == "tei" and not any(prompts_for(model)) else None
        return RemoteEmbedder(client, model, max_texts, settings.dimensions, prompt_names)
    except CodelodeError:
        client.close()
        raise
