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
from functools import cached_property
from typing import Any, NamedTuple

from codelode.contract import paths
from codelode.contract.errors import Code, CodelodeError
from codelode.contract.settings import Settings
from codelode.models.calibration import Scale
from codelode.models.catalog import PINNED, Model, provider_of
from codelode.models.choice import Choice

RETRY_S, FIRST_REMOTE_RETRY_S = 60, 2
log = logging.getLogger(__name__)


class Loaded(NamedTuple):
    fingerprint: str
    revision: str
    device: str  # cpu, cuda, webgpu or a provider's name.
    why_no_gpu: str | None
    scale: Scale = Scale()


class ModelGoneError(Exception):
    def __init__(self) -> None:
        super().__init__("the model's process ended before it answered")


class Host:
    """One run of `codelode.models.host`."""

    loaded: Loaded  # Once it is ready.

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
            self.send((number, urgent, arguments))
        return reply

    def send(self, message: object) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # `next_event` finds out.
            self._process.stdin.write(pickle.dumps(message))
            self._process.stdin.flush()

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
    def __init__(
        self, model: Choice | Model, device: str = "cpu", threads: int = 1, settings: Settings | None = None
    ) -> None:
        """`settings` are for a provider. They hold keys, so they reach its process through a pipe."""
        self._settings = settings or Settings()
        self.choice = model if isinstance(model, Choice) else Choice(model.name, model.is_reranker)
        self.is_remote, self._arguments = bool(provider_of(model.name)), (model.name, device, str(threads))
        self.error: CodelodeError | None = None
        self.loaded: Loaded | None = None  # Known from the first load on.
        self._host: Host | None = None
        self._phase = "unloaded"  # Or loading, downloading, ready.
        self._changed = threading.Condition()
        self._retry_at = self._used_at = self._started_at = self._retry_s = 0.0

    @property
    def fingerprint(self) -> str | None:
        """That of a pinned model is known without loading it."""
        if self.loaded:
            return self.loaded.fingerprint
        pinned = PINNED.get(self.choice.name)
        return pinned.fingerprint if pinned and not pinned.is_reranker and not self.choice.dimensions else None

    @cached_property
    def notice(self) -> str | None:
        """That code leaves the machine, and where to. It is known before anything is sent."""
        if not (provider := provider_of(self.choice.name)):
            return None
        from codelode.models.providers.account import Account
        from codelode.models.providers.services import SERVICES

        with suppress(KeyError, CodelodeError):  # Then nothing is sent, and loading says why.
            return Account(SERVICES[provider], self._settings).notice
        return None

    def trouble(self) -> CodelodeError | None:
        """Why the model cannot be used now. A provider that has loaded is asked, since it may have gone down."""
        if not (self.is_remote and (host := self.get())):
            return self.error
        call = ("ping", ["ping"]) if self.choice.is_reranker else (["ping"], True)
        error = host.ask(*call, urgent=True).exception()
        return error if isinstance(error, CodelodeError) else None

    def get(self, patience_s: float = 0) -> Host | None:
        """The model, if it is loaded or can be read from disk in time. Starts the work if need be."""
        with self._changed:
            self._used_at = time.monotonic()
            if not self._host and self._used_at >= self._retry_at:
                self._host, self._phase, self._started_at = Host(*self._arguments), "loading", self._used_at
                self._host.send((self.choice, self._settings, self.loaded))
                threading.Thread(target=self._follow, args=[self._host], name="model", daemon=True).start()
            if self.is_remote:  # Only the first caller waits for a provider that may be down.
                patience_s = 0 if self.error else self._started_at + patience_s - self._used_at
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
        while event := host.next_event():
            with self._changed:
                if self._host is host and event[0] == "failed":
                    self._fail(*event[1])
                elif self._host is host:
                    self._phase = event[0]
                    if self._phase == "ready":
                        self.loaded = host.loaded = event[1]
                        self.error, self._retry_s = None, 0
                    self._changed.notify_all()
        with self._changed:
            if self._host is host and self._phase != "ready":
                cause = f"the process of the model {self.choice.name} ended while loading"
                self._fail(cause, f"See {paths.log_file()}.")
            elif self._host is host:
                self._unload()

    def _fail(self, cause: str, next_step: str) -> None:
        self.error = CodelodeError(Code.MODEL_UNAVAILABLE, cause, next_step)
        self._retry_s = retry_after(self._retry_s, self.is_remote)
        self._retry_at = time.monotonic() + self._retry_s
        log.error("%s", self.error)
        self._unload()


def retry_after(last_s: float, is_remote: bool) -> float:
    """A provider's outage is often brief."""
    return min(RETRY_S, 2 * last_s or FIRST_REMOTE_RETRY_S) if is_remote else RETRY_S
