"""Fills in each file's links: behind the keyword index, or at once for the files that a question needs."""

import logging
import threading
import time
from collections.abc import Callable, Sequence

from codelode.daemon.indexing.jobs import Link
from codelode.daemon.indexing.parsers import Lane, Parsers
from codelode.daemon.parsing.links.facts import Packed
from codelode.daemon.store.database import ReopenError
from codelode.daemon.store.index import ProjectIndex
from codelode.daemon.store.reader import FileRow
from codelode.daemon.turns import give_way
from codelode.daemon.workspace.files import Source

BATCH_FILES, LULL_S, RETRY_S = 24, 0.2, 30
log = logging.getLogger(__name__)


class Linker:
    """Has a thread only while there is work."""

    def __init__(
        self,
        source: Source,
        index: ProjectIndex,
        parsers: Parsers,
        is_paused: Callable[[], bool],
        report_stale: Callable[[str], None],
    ) -> None:
        self._source, self._index, self._parsers = source, index, parsers
        self._is_paused, self._report_stale = is_paused, report_stale
        self._state, self._woken, self._is_running = threading.Lock(), threading.Event(), False

    def wake(self) -> None:
        with self._state:
            self._woken.set()
            if not self._is_running:
                self._is_running = True
                threading.Thread(target=self._run, name="linker", daemon=True).start()

    def link_now(self, files: Sequence[FileRow]) -> dict[int, Packed]:
        return self._link(files, self._parsers.for_saves)

    def _run(self) -> None:
        while not self._index.database.is_closed:
            try:
                if self._woken.is_set() or self._is_paused():  # A file that was just saved is often saved again.
                    self._woken.clear()
                    time.sleep(LULL_S)
                elif not self._step():
                    with self._state:
                        if not self._woken.is_set():
                            self._is_running = False
                            return
            except ReopenError:  # The project gets a new linker.
                return
            except Exception as error:
                log.warning("linking failed in %s: %s", self._source.root, error)
                self._woken.wait(RETRY_S)

    def _step(self) -> bool:
        give_way()
        with self._index.reading() as reader:
            files = reader.unlinked(BATCH_FILES)
        if files and not self._link(files, self._parsers.for_builds):
            self._woken.wait(RETRY_S)  # They have changed or are gone, and the indexer has yet to see it.
        return bool(files)

    def _link(self, files: Sequence[FileRow], lane: Lane) -> dict[int, Packed]:
        results = lane.submit(self._source, [Link(file.path, file.digest) for file in files]).result()
        linked = {}
        for file, packed in zip(files, results, strict=True):
            if packed:
                linked[file] = packed
            else:
                self._report_stale(file.path)
        self._index.store_links([(file.id, file.digest, packed) for file, packed in linked.items()])
        return {file.id: packed for file, packed in linked.items()}
