"""Brings Milvus in step with one index, on a thread of its own.

What is left to send is the difference between the index and the ledger, so a crash or an outage loses nothing.
"""

import logging
import threading
import time
from collections.abc import Callable, Collection, Sequence
from itertools import islice

from codelode.contract.errors import CodelodeError, explained
from codelode.daemon.store.database import ReopenError
from codelode.daemon.store.index import ProjectIndex
from codelode.daemon.store.keys import content_key
from codelode.daemon.store.milvus.collection import CARD, CHUNK, Row, Rows
from codelode.daemon.store.milvus.ledger import Ledger
from codelode.daemon.store.schema import BEFORE_ALL, file_of
from codelode.daemon.turns import give_way

PAGE = 500
MAX_CHANGED = 50_000  # With more, comparing everything is cheaper than remembering them.
FIRST_RETRY_S, MAX_RETRY_S, CHECK_EVERY_S = 1.0, 30.0, 600.0
log = logging.getLogger(__name__)


class Courier:
    def __init__(self, index: ProjectIndex, rows_of: Callable[[str], Rows]) -> None:
        """`rows_of` takes a model's fingerprint."""
        self._index, self._rows_of = index, rows_of
        self.ledger = Ledger(index.database.path.parent)
        self.error: CodelodeError | None = None
        self._has_warned = False  # Since it was last in step.
        self.checked_at = 0.0  # When the server last showed the receipt.
        self._changed: set[int] = set()
        self._must_compare, self._must_resend, self._is_sending, self._closed = True, False, False, False
        self._state, self._reopening = threading.Condition(), threading.Lock()
        self._thread = threading.Thread(target=self._run, name="milvus", daemon=True)

    def start(self) -> None:
        self._thread.start()

    @property
    def is_in_step(self) -> bool:
        with self._state:
            return not (self.error or self._has_work or self._is_sending)

    def note(self, ids: Collection[int]) -> None:
        """These chunks gained or lost their vectors."""
        if ids:
            with self._state:
                self._changed.update(ids)
                if len(self._changed) > MAX_CHANGED:
                    self._changed, self._must_compare = set(), True
                self._state.notify()

    def doubt(self) -> None:
        """Have the server show every row again."""
        with self._state:
            self._must_resend = True
            self._state.notify()

    def fail(self, error: Exception) -> None:
        """Nobody else calls the server until this thread has found it well again."""
        with self._state:
            self.error = explained(error)
            if not (self._has_warned or self._closed):
                log.warning("%s", self.error)
            self._has_warned = True
            self._state.notify()

    def is_confirmed(self, rows: Rows) -> bool:
        """Asks the server whether it still has all that the ledger says."""
        if holds := rows.holds(self.ledger.receipt()):
            self.checked_at = time.monotonic()
        return holds

    def close(self) -> None:
        """Does not wait for the server: the thread ends when it next touches the ledger."""
        with self._state:
            self._closed = True
            self._state.notify()
        with self._reopening:
            self.ledger.database.close()

    @property
    def _has_work(self) -> bool:
        return bool(self._changed) or self._must_compare or self._must_resend

    def _run(self) -> None:
        pause = FIRST_RETRY_S
        while not (self._closed or self._index.database.is_closed):
            try:
                self._catch_up()
                with self._state:
                    self.error, self._has_warned = None, False
                    if not self._state.wait_for(lambda: self._closed or self.error or self._has_work, CHECK_EVERY_S):
                        pause = FIRST_RETRY_S
            except Exception as error:
                self.fail(error)
            with self._state:
                if self.error:
                    self._state.wait_for(lambda: self._closed, pause)
                pause = min(2 * pause, MAX_RETRY_S) if self.error else max(pause / 2, FIRST_RETRY_S)

    def _catch_up(self) -> None:
        self._mend_ledger()
        with self._index.reading() as reader:
            rows = self._rows_of(reader.fingerprint())
        last: int | None = None  # How far a comparison of everything has come.
        try:
            while True:
                is_lost = not self.is_confirmed(rows)
                with self._state:
                    must_resend, self._must_resend = is_lost or self._must_resend, False
                    if must_resend or self._must_compare:
                        last, self._must_compare = BEFORE_ALL, False
                    ids = list(islice(self._changed, PAGE))
                    self._changed.difference_update(ids)
                    self._is_sending = last is not None or bool(ids)
                    if not self._is_sending:
                        return
                if must_resend:
                    self.ledger.clear()
                if last is not None and not ids:
                    if not (ids := self._page_after(last)):
                        rows.expire()
                    last = ids[-1] if ids else None
                rows = self._send(rows, ids)
                self.error = None
                give_way()
        except Exception:
            with self._state:
                self._must_compare |= self._is_sending
            raise

    def _mend_ledger(self) -> None:
        with self._reopening:
            if self._index.database.is_corrupt:  # Its folder may be gone, and the project is about to be reopened.
                raise ReopenError("the index is being rebuilt")
            if (self.ledger.database.is_corrupt or self.ledger.database.is_closed) and not self._closed:
                self._must_compare = True
                self.ledger.database.close()
                self.ledger = Ledger(self._index.database.path.parent)

    def _page_after(self, last: int) -> list[int]:
        with self._index.reading() as reader:
            return sorted({*reader.embedded_after(last, PAGE), *self.ledger.after(last, PAGE)})[:PAGE]

    def _send(self, rows: Rows, ids: Sequence[int]) -> Rows:
        """Returns the rows to go on with, which are others if the index has changed its model."""
        with self._index.reading() as reader:
            if (fingerprint := reader.fingerprint()) != rows.fingerprint:
                self.doubt()
                return self._rows_of(fingerprint)
            embedded, values = reader.vectors(ids)
            chunks, files = reader.chunks(embedded), reader.files(map(file_of, embedded))
        sent, unsent = self.ledger.keys(ids), dict[int, Row]()
        for chunk_id, vector in zip(embedded, values.reshape(len(embedded), -1) if embedded else (), strict=True):
            path = files[file_of(chunk_id)].path
            key = content_key(fingerprint, chunks[chunk_id].embedder_input(path))
            if sent.pop(chunk_id, None) != key:
                unsent[chunk_id] = Row(key, CARD if chunk_id < 0 else CHUNK, path, vector)
        if sent:
            self.ledger.forget(sent)
        if unsent:
            receipt = self.ledger.receipt()
            receipt = receipt._replace(serial=receipt.serial + 1)
            rows.deliver(list(unsent.values()), receipt)
            self.ledger.record({chunk_id: row.key for chunk_id, row in unsent.items()}, receipt)
        return rows
