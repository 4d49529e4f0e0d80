"""Opens the chosen model, local or a provider's, in the one form that the daemon uses."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codelode.contract.errors import Code, CodelodeError
from codelode.contract.settings import Settings, without_login
from codelode.models import calibration
from codelode.models.calibration import Scale
from codelode.models.catalog import EMBEDDER, RERANKER, Precision, provider_of
from codelode.models.choice import Choice
from codelode.models.converting import converted
from codelode.models.devices import open_session
from codelode.models.embedder import Embedder, unit
from codelode.models.loader import Loaded
from codelode.models.reranker import Reranker


def open_model(
    choice: Choice, settings: Settings, device: str, on_download: Callable[[], object], earlier: Loaded | None = None
) -> tuple[Callable[..., Any], Loaded]:
    """The function that answers calls, and what there is to know of it. `earlier` spares a second calibration."""
    answer: Callable[..., Any]
    if provider := provider_of(choice.name):
        from codelode.models.providers.opening import open_provider

        remote = open_provider(choice.name, choice.is_reranker, replace(settings, dimensions=choice.dimensions))
        # Two servers may give one name to different models.
        server = without_login(settings.provider_urls.get(provider, "")).rstrip("/")
        fingerprint = f"{choice.name}@{server}/{getattr(remote, 'dimensions', '')}"
        answer, loaded = remote.answer, Loaded(fingerprint, "", remote.device, None)
    else:
        session = _open_local(choice, device, on_download)
        answer, model = session.answer, session.model
        loaded = Loaded(model.fingerprint, model.revision, session.device, session.why_no_gpu)
        if isinstance(session, Embedder) and choice.dimensions and _has_more(choice, session.embed([""]).shape[1]):
            answer = partial(_shortened, session, choice.dimensions)
            loaded = loaded._replace(fingerprint=f"{model.fingerprint}/{choice.dimensions}")
    if earlier and earlier.fingerprint == loaded.fingerprint:
        return answer, loaded._replace(scale=earlier.scale)
    return answer, loaded._replace(scale=_scale(choice, answer, loaded.fingerprint))


def _open_local(choice: Choice, device: str, on_download: Callable[[], object]) -> Embedder | Reranker:
    model = converted(choice.name, "int8", on_download)
    if model.is_reranker != choice.is_reranker:
        cause = f"the model {model.name} is {'a' if model.is_reranker else 'no'} reranker"
        next_step = "Name a cross-encoder in `reranker`, and an embedding model in `model` or `docs_model`."
        raise CodelodeError(Code.MODEL_UNAVAILABLE, cause, next_step)

    def provide(precision: Precision) -> None:
        if not model.is_converted(precision):
            converted(choice.name, precision, on_download)

    def make(precision: Precision, provider: str) -> Embedder | Reranker:
        return (Reranker if model.is_reranker else Embedder)(model, precision, provider)

    return open_session(make, device, provide)


def _has_more(choice: Choice, dimensions: int) -> bool:
    if choice.dimensions > dimensions:
        cause = f"{choice.name} has {dimensions} dimensions, and the setting `dimensions` asks for {choice.dimensions}"
        raise CodelodeError(Code.MODEL_UNAVAILABLE, cause, "Lower it or remove it, then restart the daemon.")
    return choice.dimensions < dimensions


def _shortened(
    embedder: Embedder, dimensions: int, texts: Sequence[str], is_query: bool = False
) -> NDArray[np.float32]:
    return unit(embedder.embed(texts, is_query)[:, :dimensions])


def _scale(choice: Choice, answer: Callable[..., Any], fingerprint: str) -> Scale:
    if fingerprint in (EMBEDDER.fingerprint, RERANKER.fingerprint):
        return Scale()
    levels = (calibration.score_levels if choice.is_reranker else calibration.cosine_levels)(answer)
    if not np.isfinite(levels).all():
        raise CodelodeError(Code.MODEL_UNAVAILABLE, f"the model {choice.name} gives NaN", "Use another model.")
    return calibration.scale_between(levels, calibration.LOGITS if choice.is_reranker else calibration.COSINES)
