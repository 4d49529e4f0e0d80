"""Gets a model ready in the background, so that nothing waits for a download. A failure is retried when next needed."""

import logging
import subprocess
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, TypeVar

from codelode.contract import paths
from codelode.contract.errors import Code, CodelodeError
from codelode.models.catalog import EMBEDDER, RERANKER, Model, Precision

if TYPE_CHECKING:
    from codelode.models.embedder import Embedder
    from codelode.models.reranker import Reranker

T = TypeVar("T")
Provide = Callable[[Precision], None]
RETRY_S = 60
log = logging.getLogger(__name__)


class Loader(Generic[T]):
    def __init__(self, model: Model, load: Callable[[Provide], T]) -> None:
        self.model, self._load = model, load
        self.loaded: T | None = None
        self.error: CodelodeError | None = None
        self._state = threading.Condition()
        self._working = self._downloading = False
        self._retry_at = 0.0

    def get(self, patience_s: float = 0) -> T | None:
        """The model, if it is loaded or can be read from disk in time. Starts the work if need be."""
        with self._state:
            if not (self.loaded or self._working) and time.monotonic() >= self._retry_at:
                self._working = True
                threading.Thread(target=self._work, name="loader", daemon=True).start()
            self._state.wait_for(lambda: not self._working or self._downloading, patience_s)
        return self.loaded

    def retry(self) -> None:
        self._retry_at, self.error = 0, None

    @property
    def state(self) -> str:
        return (
            "ready"
            if self.loaded
            else "unavailable"
            if self.error
            else "downloading"
            if self._downloading
            else "loading"
        )

    def _work(self) -> None:
        try:
            self.loaded, self.error = self._load(self._provide), None
        except CodelodeError as error:
            self.error = error
        except Exception as error:
            cause = f"the model {self.model.name} does not load: {error}"
            self.error = CodelodeError(Code.MODEL_UNAVAILABLE, cause, f"Delete {self.model.folder} to fetch it again.")
        if self.error:
            log.error("%s", self.error)
        with self._state:
            self._working = self._downloading = False
            self._retry_at = time.monotonic() + RETRY_S
            self._state.notify_all()

    def _provide(self, precision: Precision) -> None:
        if self.model.graph_file(precision).exists() and self.model.tokenizer_file.exists():
            return
        with self._state:
            self._downloading = True
            self._state.notify_all()
        command = paths.module_command("codelode.models.prepare", self.model.name, precision)
        # It watches its input and exits when we do.
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
            assert process.stdout
            complaint = process.stdout.read()
            failed = process.wait()
        if failed:
            cause = f"the model {self.model.name} cannot be had: {complaint[-300:] or f'exit status {failed}'}"
            next_step = "Check the network, or set HF_ENDPOINT to a mirror and run `codelode --setup` again."
            raise CodelodeError(Code.MODEL_UNAVAILABLE, cause, next_step)


def embedder_loader(device: str) -> Loader["Embedder"]:
    def load(provide: Provide) -> "Embedder":
        from codelode.models.devices import open_embedder

        return open_embedder(EMBEDDER, device, provide)

    return Loader(EMBEDDER, load)


def reranker_loader() -> Loader["Reranker"]:
    def load(provide: Provide) -> "Reranker":
        from codelode.models.reranker import Reranker

        provide("int8")
        return Reranker(RERANKER)

    return Loader(RERANKER, load)
