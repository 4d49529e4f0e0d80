"""Fills in vectors in the background: file cards first, then chunks by usefulness, the project last used first.

The work list is a table in each index, so it outlives a crash. No transaction is open while the model runs.
"""

import logging
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from codelode.contract.errors import CodelodeError, explained
from codelode.daemon.indexing.pace import Pace
from codelode.daemon.parsing.passages import passage
from codelode.daemon.store.database import ReopenError
from codelode.daemon.store.embedding_cache import EmbeddingCache
from codelode.daemon.store.index import EMBEDDED_CHARS, Embedded, ProjectIndex
from codelode.daemon.store.reader import ChunkRow
from codelode.models.loader import RETRY_S, Loader

if TYPE_CHECKING:
    from codelode.models.embedder import Embedder

CPU_TEXTS_PER_WORKER, GPU_TEXTS = 32, 512
NICENESS = 10
log = logging.getLogger(__name__)


@dataclass(eq=False)
class Feed:
    """One project's side of the work."""

    index: ProjectIndex
    is_paused: Callable[[], bool]  # While its keywords are being indexed.
    last_used: float = 0
    favourites: deque[str] = field(default_factory=lambda: deque(maxlen=64))  # Paths that jump the queue, last first.
    pace: Pace = field(default_factory=Pace)
    embedded: int = 0  # Texts that the model ran on, as against those found in the cache.
    error: CodelodeError | None = None
    retry_at: float = 0


class Embedding:
    def __init__(self, loader: Loader["Embedder"], cache: EmbeddingCache, workers: int) -> None:
        self._loader, self._cache, self._workers = loader, cache, workers
        self._pool = ThreadPoolExecutor(workers, "embedder", initializer=_yield_to_searches)
        self._wanted: set[Feed] = set()
        self._state, self._closed = threading.Condition(), False
        self._thread = threading.Thread(target=self._run, name="embedding", daemon=True)
        self._thread.start()

    def wake(self, feed: Feed, favourites: Iterable[str] = ()) -> None:
        with self._state:
            feed.favourites.extend(favourites)
            self._wanted.add(feed)
            self._state.notify()

    def close(self) -> None:
        with self._state:
            self._closed = True
            self._state.notify()
        self._pool.shutdown(cancel_futures=True)
        self._thread.join()
        self._cache.database.close()

    def _run(self) -> None:
        while feed := self._next_feed():
            try:
                if self._step(feed):
                    self.wake(feed)
                feed.error = None
            except ReopenError:  # A project gets a new feed when it is reopened.
                if self._cache.database.is_corrupt:
                    self.wake(feed)
            except Exception as error:
                if not self._closed:
                    log.exception("embedding failed for %s", feed.index.database.path)
                feed.error, feed.retry_at = explained(error), time.monotonic() + RETRY_S
                self.wake(feed)

    def _next_feed(self) -> Feed | None:
        with self._state:
            while not self._closed:
                due = [feed for feed in self._wanted if feed.retry_at <= time.monotonic() and not feed.is_paused()]
                if due and self._loader.get():
                    feed = max(due, key=lambda feed: feed.last_used)
                    self._wanted.remove(feed)
                    return feed
                self._state.wait(None if not self._wanted else 2 if self._loader.error else 0.05)
        return None

    def _step(self, feed: Feed) -> bool:
        """Embed one batch. False if there was none."""
        embedder = self._loader.loaded
        assert embedder
        on_cpu = embedder.device == "cpu"
        batch = _next_batch(feed, CPU_TEXTS_PER_WORKER * self._workers if on_cpu else GPU_TEXTS)
        if not batch:
            return False
        texts = [chunk.text if chunk.kind == "card" else passage(path, chunk.name, chunk.text) for chunk, path in batch]
        vectors = self._cache.find(texts)
        if missing := sorted(set(texts) - vectors.keys(), key=len, reverse=True):
            parts = self._pool.map(embedder.embed, [[text] for text in missing] if on_cpu else [missing])
            made = dict(zip(missing, np.concatenate(list(parts)).astype(np.float16), strict=True))
            self._cache.keep(made)
            vectors |= made
            feed.embedded += len(made)
        feed.index.store_vectors(
            [Embedded(c.id, c.key, vectors[text]) for (c, _), text in zip(batch, texts, strict=True)]
        )
        feed.pace.record(sum(min(len(chunk.text), EMBEDDED_CHARS) for chunk, _ in batch))
        return True


def _next_batch(feed: Feed, size: int) -> list[tuple[ChunkRow, str]]:
    with feed.index.reading() as reader:
        while feed.favourites:
            path = feed.favourites.pop()
            if (file := reader.file_at(path)) and (batch := reader.unembedded(size, file.id)):
                return batch
        return reader.unembedded(size)


def _yield_to_searches() -> None:
    if sys.platform == "linux":  # Elsewhere, niceness is the whole process's.
        os.nice(NICENESS)
