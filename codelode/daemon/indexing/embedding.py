"""Fills in vectors in the background: file cards first, then chunks by usefulness, the project last used first.

The work list is a table in each index, so it outlives a crash. No transaction is open while the model runs.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from codelode.contract.errors import CodelodeError, explained
from codelode.daemon.indexing.pace import Pace
from codelode.daemon.parsing.passages import passage
from codelode.daemon.store.batch import EMBEDDED_CHARS, Embedded
from codelode.daemon.store.database import ReopenError
from codelode.daemon.store.embedding_cache import EmbeddingCache
from codelode.daemon.store.index import ProjectIndex
from codelode.daemon.store.reader import ChunkRow
from codelode.daemon.turns import Throttle, give_way
from codelode.models.loader import RETRY_S, Loader, ModelGoneError

CPU_TEXTS_PER_WORKER, GPU_TEXTS = 48, 512
AWAIT_MODEL_S = 0.5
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
    def __init__(self, loader: Loader, cache: EmbeddingCache, workers: int, cpu_percent: int) -> None:
        self._loader, self._cache, self._workers, self._throttle = loader, cache, workers, Throttle(cpu_percent)
        self.fingerprint, self._lost_model = loader.model.fingerprint, False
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
        self._throttle.stop()
        self._loader.close()
        self._thread.join()
        self._cache.database.close()

    def _run(self) -> None:
        while feed := self._next_feed():
            try:
                with self._throttle.working():
                    if self._step(feed):
                        self.wake(feed)
                feed.error, self._lost_model = None, False
            except ReopenError:  # A project gets a new feed when it is reopened.
                if self._cache.database.is_corrupt:
                    self.wake(feed)
            except Exception as error:
                if isinstance(error, ModelGoneError) and not self._lost_model:  # Once may be a kill; twice is a fault.
                    self._lost_model = True
                elif not self._closed:
                    log.exception("embedding failed for %s", feed.index.database.path)
                    feed.error, feed.retry_at = explained(error), time.monotonic() + RETRY_S
                self.wake(feed)

    def _next_feed(self) -> Feed | None:
        with self._state:
            while not self._closed:
                due = [feed for feed in self._wanted if feed.retry_at <= time.monotonic() and not feed.is_paused()]
                if due:
                    feed = max(due, key=lambda feed: feed.last_used)
                    self._wanted.remove(feed)
                    return feed
                self._state.wait(0.25 if self._wanted else None)
        return None

    def _step(self, feed: Feed) -> bool:
        """Embed one batch. False if there was none."""
        give_way()
        on_cpu = self._loader.device != "cuda"
        batch = _next_batch(feed, CPU_TEXTS_PER_WORKER * self._workers if on_cpu else GPU_TEXTS)
        if not batch:
            return False
        texts = [chunk.text if chunk.kind == "card" else passage(path, chunk.name, chunk.text) for chunk, path in batch]
        vectors = self._cache.find(texts)
        if missing := sorted(set(texts) - vectors.keys(), key=len, reverse=True):
            if not (host := self._loader.get(AWAIT_MODEL_S)):
                feed.retry_at = time.monotonic() + AWAIT_MODEL_S * (self._loader.state != "loading")
                return True
            parts = [host.ask(part, urgent=False) for part in ([[text] for text in missing] if on_cpu else [missing])]
            made = dict(zip(missing, np.concatenate([part.result() for part in parts]).astype(np.float16), strict=True))
            give_way()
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
