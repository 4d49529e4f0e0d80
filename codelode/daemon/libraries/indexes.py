"""One index for each edition, shared by all projects. An edition never changes, so nothing is watched."""

import logging
import shutil
import threading
import time
from collections import deque
from concurrent.futures import Future
from pathlib import Path

from codelode.contract.errors import CodelodeError, explained
from codelode.daemon.indexing.embedding import Embedding, Feed
from codelode.daemon.indexing.indexer import BATCH_BYTES, BATCH_FILES
from codelode.daemon.indexing.jobs import Examine
from codelode.daemon.indexing.parsers import Parsers
from codelode.daemon.parsing.update import FileUpdate
from codelode.daemon.store.database import ReopenError
from codelode.daemon.store.index import ProjectIndex
from codelode.daemon.workspace.files import Source, stamp_of

MAX_PAGE_BYTES = 50_000_000
log = logging.getLogger(__name__)


class LibraryIndex:
    def __init__(self, folder: Path, pages_dir: Path, pages: list[str], parsers: Parsers, embedding: Embedding) -> None:
        self.index, self.source = ProjectIndex(folder), Source(str(pages_dir), MAX_PAGE_BYTES, {})
        self.built = threading.Event()
        self.error: CodelodeError | None = None
        self.feed, self._embedding = Feed(self.index, is_paused=lambda: not self.built.is_set()), embedding
        embedding.adopt(self.feed)
        with self.index.reading() as reader:
            known = {file.path for file in reader.all_files()}
        self.left = deque(path for path in pages if path not in known)
        if self.left:
            threading.Thread(target=self._build, args=[parsers], name="library", daemon=True).start()
        else:
            self.built.set()

    @property
    def is_broken(self) -> bool:
        return bool(self.error) or self.index.database.is_corrupt

    def is_adopted(self) -> bool:
        """Whether its vectors are those of the docs model, which takes it over now if it can."""
        return self._embedding.adopt(self.feed)

    def embed(self, first: list[str]) -> None:
        self.feed.last_used = time.monotonic()
        self._embedding.wake(self.feed, reversed(first))

    def _build(self, parsers: Parsers) -> None:
        sizes = {path: int(stamp_of(f"{self.source.root}/{path}").partition(" ")[0] or 0) for path in self.left}
        # Someone is waiting for a small one.
        lane = parsers.for_saves if sum(sizes.values()) < 2 * BATCH_BYTES else parsers.for_builds
        coming: deque[Future[list[FileUpdate]]] = deque()
        try:
            while self.left or coming:
                while self.left and len(coming) <= parsers.size:
                    jobs, size = list[Examine](), 0
                    while self.left and size < BATCH_BYTES and len(jobs) < BATCH_FILES:
                        jobs.append(Examine(path := self.left.popleft(), ""))
                        size += sizes[path]
                    coming.append(lane.submit(self.source, jobs))
                self.index.apply([_as_library(update) for update in coming.popleft().result()])
            self.built.set()
            for _ in self.index.compacting():
                pass
        except ReopenError:
            pass
        except Exception as error:
            log.exception("indexing %s failed", self.source.root)
            self.error = explained(error)
        self.built.set()


class Indexes:
    def __init__(self, folder: Path, parsers: Parsers, embedding: Embedding) -> None:
        self.folder, self._parsers, self._embedding = folder, parsers, embedding
        self.open: dict[str, LibraryIndex] = {}
        self._lock = threading.RLock()

    def get(self, name: str, pages_dir: Path, pages: list[str]) -> LibraryIndex:
        with self._lock:
            if name in self.open and self.open[name].is_broken:
                self.close(name)
            if name not in self.open:
                self.open[name] = LibraryIndex(self.folder / name, pages_dir, pages, self._parsers, self._embedding)
            return self.open[name]

    def close(self, name: str) -> None:
        with self._lock:
            if found := self.open.pop(name, None):
                found.index.database.close()

    def drop(self, name: str) -> None:
        with self._lock:
            self.close(name)
            shutil.rmtree(self.folder / name, ignore_errors=True)


def _as_library(update: FileUpdate) -> FileUpdate:
    """What a project would call vendored, such as `dist/`, is the library itself."""
    if update.is_gone:
        return update._replace(skipped="missing from the stored docs")
    if update.entry and update.entry.role == "vendored":
        return update._replace(entry=update.entry._replace(role="source", embeds_chunks=True))
    return update
