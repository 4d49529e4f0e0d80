"""Searches a project's vectors in Milvus, and has the local back end stand in whenever Milvus cannot be relied on."""

import functools
import time
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from codelode.contract.errors import Code, CodelodeError
from codelode.daemon.store import schema as t
from codelode.daemon.store.batch import Batch
from codelode.daemon.store.database import ReopenError
from codelode.daemon.store.index import ProjectIndex
from codelode.daemon.store.keys import content_key
from codelode.daemon.store.milvus.collection import CARD, CHUNK, MAX_HITS, Rows
from codelode.daemon.store.milvus.courier import Courier
from codelode.daemon.store.milvus.server import Server

T = TypeVar("T")
PATIENCE_S = 0.5
TRUSTED_S = 5.0  # For so long after the server has shown its receipt.
DOUBT_EVERY_S = 3600
MAX_FILTER_FILES = 10_000  # A longer list takes more time to send than the local scan does.
_callers = ThreadPoolExecutor(8, "milvus-search")  # pymilvus retries and reconnects past its own time-outs.


class MilvusBackend:
    """Takes the place of the index's back end."""

    def __init__(self, index: ProjectIndex, server: Server, repository: str) -> None:
        self._index, self._server, self._local = index, server, index.backend
        self._rows_of = functools.cache(lambda fingerprint: Rows(server, fingerprint, repository))
        self._courier = Courier(index, self._rows_of)
        self._counts, self._doubt_at = Counter(fetched=0, answered=0, stood_in=0), 0.0
        index.backend = self
        self._courier.start()

    def nearest(self, vector: NDArray[Any], within: Collection[int] | None, limit: int, *, cards: bool) -> list[int]:
        can_ask = limit <= MAX_HITS and len(within or ()) <= MAX_FILTER_FILES
        ids = self._ask(lambda rows: self._search(rows, vector, within, limit, cards)) if can_ask else None
        self._counts["stood_in" if ids is None else "answered"] += 1
        return self._local.nearest(vector, within, limit, cards=cards) if ids is None else ids

    def follow(self, batch: Batch) -> None:
        self._local.follow(batch)
        self._courier.note([*batch.deleted[t.vectors], *(row[0] for row in batch.rows[t.vectors])])

    def rest(self) -> None:
        self._local.rest()
        self._courier.ledger.database.rest()

    def find(self, fingerprint: str, texts: Sequence[str]) -> dict[str, NDArray[np.float16]]:
        """The vectors that any machine has made of these texts; none while the server is down."""
        if self._courier.error:
            return {}
        by_key = {content_key(fingerprint, text): text for text in texts}
        try:
            found = self._rows_of(fingerprint).vectors(by_key)
        except CodelodeError as error:
            self._courier.fail(error)
            return {}
        self._counts["fetched"] += len(found)
        return {by_key[key]: vector for key, vector in found.items()}

    def status(self) -> dict[str, Any]:
        is_in_step, error = self._ask(lambda _: True), self._courier.error
        return {
            "state": "unavailable" if error else "current" if is_in_step else "behind",
            "error": error.message if error else None,
            "server": self._server.address,
            "collection": self._rows().collection,
            **self._counts,
        }

    def close(self) -> None:
        self._courier.close()

    def _rows(self) -> Rows:
        with self._index.reading() as reader:
            return self._rows_of(reader.fingerprint())

    def _ask(self, question: Callable[[Rows], T]) -> T | None:
        """None unless the server has every vector, and answers in time."""
        courier = self._courier

        def ask() -> T | None:
            rows = self._rows()
            if time.monotonic() - courier.checked_at < TRUSTED_S or courier.is_confirmed(rows):
                return question(rows)
            courier.doubt()
            return None

        if not courier.is_in_step:
            return None
        answer = _callers.submit(ask)
        try:
            return answer.result(PATIENCE_S)
        except TimeoutError:
            answer.cancel()
            cause = f"Milvus at {self._server.address} did not answer within {PATIENCE_S} s"
            courier.fail(CodelodeError(Code.SERVICE_FAILED, cause, "Check that it runs, and how busy it is."))
        except (CodelodeError, ReopenError) as error:
            courier.fail(error)
        return None

    def _search(
        self, rows: Rows, vector: NDArray[Any], within: Collection[int] | None, limit: int, cards: bool
    ) -> list[int] | None:
        ledger = self._courier.ledger
        if not (expected := ledger.count(within, limit, cards=cards)):
            return []
        with self._index.reading() as reader:
            paths = None if within is None else [file.path for file in reader.files(within).values()]
        # Other branches and earlier versions are among the hits, so ask for more until enough are this checkout's.
        asked = min(2 * limit, MAX_HITS)
        while True:
            keys = rows.nearest(vector, CARD if cards else CHUNK, paths, asked)
            if len(ids := ledger.ids(keys)) >= expected:
                return ids[:limit]
            if len(keys) < asked or asked == MAX_HITS:
                break
            asked = min(8 * asked, MAX_HITS)
        # Rows were deleted, or an approximate index missed them. Only the first is cured by looking.
        if len(keys) < asked and time.monotonic() >= self._doubt_at:
            self._doubt_at = time.monotonic() + DOUBT_EVERY_S
            self._courier.doubt()
        return None
