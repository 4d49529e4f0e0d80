"""One WAL SQLite file: any thread may read it, and only the daemon's single writer thread writes."""

import logging
import os
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import apsw
from sqlalchemy import ClauseElement

from codelode.contract import paths
from codelode.contract.errors import Code, CodelodeError
from codelode.daemon.store.connection import Connection, CorruptionError, sql_of

T = TypeVar("T")
SPARE_CONNECTIONS = 3
MAX_LOG_BYTES, VACUUM_PAGES = 64 << 20, 1000
_writer = ThreadPoolExecutor(1, "writer")
log = logging.getLogger(__name__)


class ReopenError(Exception):
    """The database proved corrupt, or was closed under a caller as when its project is cleared."""


class Database:
    """Holds derived data only: a file that proves corrupt is replaced by an empty one when it is next opened."""

    def __init__(self, path: Path, schema: Sequence[ClauseElement], max_log_bytes: int | None = None) -> None:
        """`schema` creates the tables of a new file."""
        self.path, self.used_at = path, 0.0
        self._max_log_bytes = max_log_bytes or MAX_LOG_BYTES
        self._is_corrupt, self._inode = False, 0
        self._spare: list[Connection] = []
        self._users, self._closed, self._idle = 0, False, threading.Condition()
        paths.private_dir(str(path.parent))
        mark = zlib.crc32("".join(map(sql_of, schema)).encode()) >> 1

        def create(connection: Connection) -> None:
            if not connection.native.pragma("schema_version"):
                for statement in schema:
                    connection.run(statement)
                connection.native.pragma("user_version", mark)
            elif connection.native.pragma("user_version") != mark:
                raise CorruptionError("it has other tables")

        try:
            self.write(create)
        except ReopenError:
            self._release()
            self.write(create)
        self._inode = path.stat().st_ino

    @property
    def is_closed(self) -> bool:
        return self._closed

    @property
    def is_corrupt(self) -> bool:
        """Also once the file has been deleted, emptied or replaced under us, as cache cleaners do."""
        if self._inode and not self._is_corrupt:
            try:
                details = self.path.stat()
                self._is_corrupt = details.st_ino != self._inode or not details.st_size
            except (FileNotFoundError, NotADirectoryError):
                self._is_corrupt = True
        return self._is_corrupt

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent snapshot."""
        with self._connection() as connection:
            connection.script("BEGIN")
            yield connection

    def write(self, job: Callable[[Connection], T], then: Callable[[T], None] | None = None) -> T:
        """Run `job` in one transaction on the writer thread, and wait. `then` runs there once it is committed."""

        def transaction() -> T:
            with self._connection() as connection:
                connection.script("BEGIN IMMEDIATE")
                result = job(connection)
                connection.script("COMMIT")
                if then:
                    then(result)
                if self._log_bytes() > self._max_log_bytes:  # Overlapping readers keep it from restarting.
                    connection.empty_log(patience_ms=250)
            return result

        return _writer.submit(transaction).result()

    def tidy(self) -> bool:
        """Give some free pages back, and say if more are left. With the last, empty the log unless it is in use."""

        def job() -> bool:
            with self._connection() as connection:
                connection.script(f"PRAGMA incremental_vacuum({VACUUM_PAGES})")
                if not (left := bool(connection.native.pragma("freelist_count"))):
                    connection.empty_log(patience_ms=20)
                return left

        return _writer.submit(job).result()

    def rest(self) -> None:
        """Close the connections that are not in use, with their caches. SQLite checkpoints as the last one closes."""
        with self._idle:
            while self._spare:
                self._spare.pop().native.close(True)

    def close(self) -> None:
        """Waits for present users."""
        with self._idle:
            self._closed = True
            self._idle.wait_for(lambda: not self._users)
        self._release()

    def _log_bytes(self) -> int:
        try:
            return os.stat(f"{self.path}-wal").st_size
        except FileNotFoundError:
            raise CorruptionError("its log was deleted") from None

    def _release(self) -> None:
        self.rest()
        if self.is_corrupt:
            log.warning("%s is corrupt and will be rebuilt", self.path)
            for file in self.path.parent.glob(f"{self.path.name}*"):
                file.unlink(missing_ok=True)
            self._is_corrupt, self._inode = False, 0

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        with self._idle:
            if self._closed or self.is_corrupt:
                raise ReopenError(f"{self.path} is {'closed' if self._closed else 'corrupt'}")
            self._users += 1
            connection = self._spare.pop() if self._spare else None
        try:
            connection = connection or Connection(self.path)
            try:
                yield connection
            finally:
                if connection.native.in_transaction:
                    connection.script("ROLLBACK")
        except (apsw.CorruptError, apsw.NotADBError, CorruptionError) as error:
            self._is_corrupt = True
            raise ReopenError(f"{self.path} is corrupt") from error
        except apsw.Error as error:
            next_step = "Check the free disk space and the file's permissions."
            raise CodelodeError(Code.BAD_FILE, f"SQLite failed on {self.path}: {error}", next_step) from error
        finally:
            with self._idle:
                if connection and len(self._spare) < SPARE_CONNECTIONS and not connection.native.in_transaction:
                    self._spare.append(connection)
                elif connection:
                    connection.native.close(True)
                self._users, self.used_at = self._users - 1, time.monotonic()
                self._idle.notify_all()
