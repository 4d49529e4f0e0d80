"""The parser processes. A file that crashes or hangs one loses its syntax chunks, and nothing else is lost.

Saves have processes of their own at normal priority, so they never queue behind a build, which runs at low priority.
"""

import logging
import pickle
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import PriorityQueue
from typing import Any, TypeVar

from codelode.contract import paths
from codelode.daemon.indexing.jobs import Job
from codelode.daemon.turns import Throttle, give_way
from codelode.daemon.workspace.files import Source

T = TypeVar("T")
MAX_KILLS = 3
log = logging.getLogger(__name__)


class Parsers:
    def __init__(self, size: int, cpu_percent: int = 100) -> None:
        self.size = size
        self.for_saves = Lane(2, "foreground", Throttle(100))  # The second starts only while the first is busy.
        self.for_builds = Lane(size, "background", Throttle(cpu_percent))

    def close(self) -> None:
        self.for_saves.close()
        self.for_builds.close()


class Lane:
    def __init__(self, size: int, priority: str, throttle: Throttle) -> None:
        self._threads, self._throttle = ThreadPoolExecutor(size, "parser"), throttle
        self._processes = [_Process(priority) for _ in range(size)]
        self._idle: PriorityQueue[int] = PriorityQueue()
        for number in range(size):
            self._idle.put(number)
        self._unfinished: set[Future[Any]] = set()

    def submit(self, source: Source, jobs: Sequence[Job[T]]) -> Future[list[T]]:
        future = self._threads.submit(self._examine, source, jobs)
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        return future

    def warm(self, count: int | None = None) -> None:
        """Start processes ahead of need."""
        for process in self._processes[:count]:
            if process.lock.acquire(blocking=False):
                try:
                    process.start()
                finally:
                    process.lock.release()

    def rest(self, unused_since: float = float("inf")) -> bool:
        """End the processes that have had no work since then. True if none is left."""
        for process in self._processes:
            if not self._unfinished and process.used_at < unused_since and process.lock.acquire(blocking=False):
                process.end()
                process.lock.release()
        return not any(process.popen for process in self._processes)

    def hurry(self) -> None:
        """Stop throttling, since the daemon is about to exit."""
        self._throttle.stop()

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        self.rest()

    def _examine(self, source: Source, jobs: Sequence[Job[T]]) -> list[T]:
        process = self._processes[number := self._idle.get()]
        try:
            with self._throttle.working(), process.lock:
                return self._isolating(process, source, jobs)
        finally:
            self._idle.put(number)

    def _isolating(self, process: "_Process", source: Source, jobs: Sequence[Job[T]]) -> list[T]:
        if (results := process.examine(source, jobs)) is not None:
            return results
        if len(jobs) > 1:
            return [result for job in jobs for result in self._isolating(process, source, [job])]
        log.warning("the parser failed on %r in %s", jobs[0].path, source.root)
        return process.examine(source, jobs, use_syntax=False) or [jobs[0].failed()]


class _Process:
    """Started on first use, and again after it has ended. Hold `lock` to call a method."""

    def __init__(self, priority: str) -> None:
        self.popen: subprocess.Popen[bytes] | None = None
        self.priority, self.lock, self.used_at = priority, threading.Lock(), 0.0

    def start(self) -> subprocess.Popen[bytes]:
        self.used_at = time.monotonic()
        if not self.popen or self.popen.poll() is not None:
            self.end()
            command = paths.module_command("codelode.daemon.indexing.worker", self.priority)
            self.popen = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        return self.popen

    def examine(self, source: Source, jobs: Sequence[Job[T]], use_syntax: bool = True) -> list[T] | None:
        """None if the files ended the process. A kill from outside says nothing about them."""
        for _ in range(MAX_KILLS):
            results = self._exchange(popen := self.start(), (source, jobs, use_syntax))
            if results is not None or popen.returncode not in (-signal.SIGKILL, -signal.SIGTERM):
                break
        return results

    def _exchange(self, popen: "subprocess.Popen[bytes]", request: object) -> list[Any] | None:
        assert popen.stdin and popen.stdout
        try:
            pickle.dump(request, popen.stdin)
            popen.stdin.flush()
            pickles: list[bytes] = pickle.load(popen.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                popen.wait(1)
            self.end()
            return None
        results = []
        for data in pickles:
            if self.priority == "background":
                give_way()
            results.append(pickle.loads(data))
        return results

    def end(self) -> None:
        if self.popen:
            self.popen.kill()
            with suppress(BrokenPipeError):
                self.popen.communicate()
        self.popen = None
