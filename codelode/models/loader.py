"""Runs a model in a process of its own, started when needed, so that nothing waits for a download.

A failure to load is retried when the model is next needed.
"""

import itertools
import logging
import pickle
import subprocess
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from codelode.contract import paths
from codelode.contract.errors import Code, CodelodeError
from codelode.models.catalog import Model

RETRY_S = 60
log = logging.getLogger(__name__)


class ModelGoneError(Exception):
    def __init__(self) -> None:
        super().__init__("the model's process ended before it answered")


class Host:
    """One run of `codelode.models.host`."""

    def __init__(self, *arguments: str) -> None:
        command = paths.module_command("codelode.models.host", *arguments)
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._numbers, self._sending = itertools.count(), threading.Lock()
        self.replies: dict[int, Future[Any]] = {}  # Those still owed.

    def ask(self, *arguments: object, urgent: bool) -> Future[Any]:
        """What the model's `answer` returns. A call that is not urgent runs at low priority."""
        assert self._process.stdin
        number, reply = next(self._numbers), Future[Any]()
        with self._sending:
            if self._process.stdin.closed:
                reply.set_exception(ModelGoneError())
                return reply
            self.replies[number] = reply
            with suppress(BrokenPipeError):  # `next_event` finds out.
                self._process.stdin.write(pickle.dumps((number, urgent, arguments)))
                self._process.stdin.flush()
        return reply

    def next_event(self) -> tuple[str, Any] | None:
        """Hands out replies until something else happens. None once the process has ended."""
        assert self._process.stdin and self._process.stdout
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                label, value = pickle.load(self._process.stdout)
                if isinstance(label, str):
                    return label, value
                reply = self.replies.pop(label)
                (reply.set_exception if isinstance(value, Exception) else reply.set_result)(value)
        with self._sending, suppress(BrokenPipeError):
            self._process.stdin.close()
        self._process.stdout.close()
        self._process.wait()
        while self.replies:
            self.replies.popitem()[1].set_exception(ModelGoneError())
        return None

    def end(self) -> None:
        self._process.kill()


class Loader:
    def __init__(self, model: Model, device: str = "cpu", threads: int = 1) -> None:
        self.model, self._arguments = model, (model.name, device, str(threads))
        self.error: CodelodeError | None = None
        self.device: str | None = None  # Known from the first load on.
        self.why_no_gpu: str | None = None
        self._host: Host | None = None
        self._phase = "unloaded"  # Or loading, downloading, ready.
        self._changed = threading.Condition()
        self._retry_at = self._used_at = 0.0

    def get(self, patience_s: float = 0) -> Host | None:
        """The model, if it is loaded or can be read from disk in time. Starts the work if need be."""
        with self._changed:
            self._used_at = time.monotonic()
            if not self._host and self._used_at >= self._retry_at:
                self._host, self._phase = Host(*self._arguments), "loading"
                threading.Thread(target=self._follow, args=[self._host], name="model", daemon=True).start()
            self._changed.wait_for(lambda: self._phase != "loading", patience_s)
            return self._host if self._phase == "ready" else None

    def retry(self) -> None:
        self._retry_at, self.error = 0, None

    @property
    def state(self) -> str:
        return "unavailable" if self.error and self._phase != "ready" else self._phase

    def rest(self, unused_since: float) -> bool:
        """Give the model's memory back if it has not been wanted since then. True if it holds none."""
        with self._changed:
            if self._host and self._phase == "ready" and self._used_at < unused_since and not self._host.replies:
                self._unload()
            return not self._host

    def close(self) -> None:
        with self._changed:
            self._retry_at = float("inf")
            self._unload()

    def _unload(self) -> None:
        if self._host:
            self._host.end()
        self._host, self._phase = None, "unloaded"
        self._changed.notify_all()

    def _follow(self, host: Host) -> None:
        failure = (f"the process of the model {self.model.name} ended while loading", f"See {paths.log_file()}.")
        while event := host.next_event():
            with self._changed:
                if event[0] == "failed":
                    failure = event[1]
                elif self._host is host:
                    self._phase = event[0]
                    if self._phase == "ready":
                        self.error, (self.device, self.why_no_gpu) = None, event[1]
                    self._changed.notify_all()
        with self._changed:
            if self._host is host:
                if self._phase != "ready":
                    self.error = CodelodeError(Code.MODEL_UNAVAILABLE, *failure)
                    self._retry_at = time.monotonic() + RETRY_S
                    log.error("%s", self.error)
                self._unload()
