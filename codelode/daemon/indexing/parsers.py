"""The pool of parser processes. A file that crashes or hangs one loses its syntax chunks, and nothing else is lost."""

import logging
import pickle
import subprocess
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import LifoQueue

from codelode.contract import paths
from codelode.daemon.indexing.worker import Job
from codelode.daemon.parsing.update import FileUpdate
from codelode.daemon.workspace.files import Source

log = logging.getLogger(__name__)


class Parsers:
    def __init__(self, size: int) -> None:
        self.size = size
        self._threads = ThreadPoolExecutor(size, "parser")
        self._idle: LifoQueue[_Process] = LifoQueue()
        for _ in range(size):
            self._idle.put(_Process())

    def submit(self, source: Source, jobs: list[Job]) -> Future[list[FileUpdate]]:
        return self._threads.submit(self._examine, source, jobs)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        while not self._idle.empty():
            self._idle.get().end()

    def _examine(self, source: Source, jobs: list[Job]) -> list[FileUpdate]:
        process = self._idle.get()
        try:
            return self._isolating(process, source, jobs)
        finally:
            self._idle.put(process)

    def _isolating(self, process: "_Process", source: Source, jobs: list[Job]) -> list[FileUpdate]:
        if (updates := process.examine(source, jobs)) is not None:
            return updates
        if len(jobs) > 1:
            return [update for job in jobs for update in self._isolating(process, source, [job])]
        log.warning("the parser failed on %r in %s", jobs[0].path, source.root)
        windows = process.examine(source, [jobs[0]._replace(use_syntax=False)])
        return windows or [FileUpdate(jobs[0].path, skipped="the parser process failed on it")]


class _Process:
    """Started on first use, and again after it has died."""

    def __init__(self) -> None:
        self._popen: subprocess.Popen[bytes] | None = None

    def examine(self, source: Source, jobs: list[Job]) -> list[FileUpdate] | None:
        if not self._popen or self._popen.poll() is not None:
            self.end()
            command = paths.module_command("codelode.daemon.indexing.worker")
            self._popen = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._popen.stdin and self._popen.stdout
        try:
            pickle.dump((source, list(map(tuple, jobs))), self._popen.stdin)
            self._popen.stdin.flush()
            updates: list[FileUpdate] = pickle.load(self._popen.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            self.end()
            return None
        return updates

    def end(self) -> None:
        if self._popen:
            self._popen.kill()
            with suppress(BrokenPipeError):
                self._popen.communicate()
        self._popen = None
