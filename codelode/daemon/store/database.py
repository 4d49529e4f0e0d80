"""One WAL SQLite file: any thread may read it, and only the daemon's single writer thread writes.

The driver is apsw, the one with a current SQLite, loadable extensions and wheels for every platform.
"""

import functools
import json
import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

import apsw
import sqlite_vec
from sqlalchemy import Connection, MetaData, QueuePool, Select, TableClause, bindparam, create_engine, func, select
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError

from codelode.contract import paths
from codelode.contract.errors import Code, CodelodeError

T = TypeVar("T")
SQLITE_VERSION = apsw.sqlite_lib_version()
PROGRESS_STEPS = 20_000
_writer = ThreadPoolExecutor(1, "writer")
_DRIVER = SimpleNamespace(
    paramstyle="qmark",
    sqlite_version_info=tuple(map(int, SQLITE_VERSION.split("."))),
    Error=apsw.Error,
    ProgrammingError=apsw.ConnectionClosedError,
    Binary=bytes,
)
_PRAGMAS = """
    PRAGMA busy_timeout = 10000;
    PRAGMA auto_vacuum = INCREMENTAL;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA journal_size_limit = 16777216;
    PRAGMA cache_size = -8000;
"""
log = logging.getLogger(__name__)


class ReopenError(Exception):
    """The database proved corrupt, or was closed under a caller as when its project is cleared."""


class Database:
    """Holds derived data only: a file that proves corrupt is replaced by an empty one when it is next opened."""

    def __init__(self, path: Path, schema: MetaData) -> None:
        self.path, self.is_corrupt = path, False
        self._users, self._closed, self._idle = 0, False, threading.Condition()
        paths.private_dir(str(path.parent))
        self._engine = create_engine(
            "sqlite://",
            module=_DRIVER,
            creator=lambda: _Connection(path),
            poolclass=QueuePool,
            pool_size=3,
            max_overflow=-1,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        try:
            self.write(schema.create_all)
        except ReopenError:
            self._release()
            self.write(schema.create_all)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent snapshot."""
        with self._connection() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    def write(self, job: Callable[[Connection], T]) -> T:
        """Run `job` in one transaction on the writer thread, and wait for it."""

        def transaction() -> T:
            with self._connection() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                result = job(connection)
                connection.commit()
                return result

        return _writer.submit(transaction).result()

    def tidy(self) -> None:
        """Give free pages back, and empty the log unless a reader is using it."""

        def job() -> None:
            with self._connection() as connection:
                connection.exec_driver_sql(
                    "PRAGMA incremental_vacuum; PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE);"
                    "PRAGMA busy_timeout = 10000"
                )

        _writer.submit(job).result()

    def close(self) -> None:
        """Waits for present users. SQLite checkpoints as the last connection closes."""
        with self._idle:
            self._closed = True
            self._idle.wait_for(lambda: not self._users)
        self._release()

    def _release(self) -> None:
        self._engine.dispose()
        if self.is_corrupt:
            log.warning("%s is corrupt and will be rebuilt", self.path)
            for file in self.path.parent.glob(f"{self.path.name}*"):
                file.unlink()
            self.is_corrupt = False

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        with self._idle:
            if self._closed or self.is_corrupt:
                raise ReopenError(f"{self.path} is {'closed' if self._closed else 'corrupt'}")
            self._users += 1
        try:
            with self._engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            if isinstance(error.orig, apsw.CorruptError | apsw.NotADBError):
                self.is_corrupt = True
                raise ReopenError(f"{self.path} is corrupt") from error
            cause = f"SQLite failed on {self.path}: {error.orig}"
            raise CodelodeError(
                Code.BAD_FILE, cause, "Check the free disk space and the file's permissions."
            ) from error
        finally:
            with self._idle:
                self._users -= 1
                self._idle.notify_all()


@contextmanager
def time_limit(connection: Connection, seconds: float) -> Iterator[None]:
    """Raises TimeoutError from a statement that is still running when the time is up."""
    driver: Any = connection.connection.dbapi_connection
    deadline = time.monotonic() + seconds
    driver.native.set_progress_handler(lambda: time.monotonic() > deadline, PROGRESS_STEPS)
    try:
        yield
    except DBAPIError as error:
        if isinstance(error.orig, apsw.InterruptError):
            raise TimeoutError from None
        raise
    finally:
        driver.native.set_progress_handler(None)


def insert_rows(connection: Connection, table: TableClause, rows: Sequence[tuple[Any, ...]]) -> None:
    """Insert or replace whole rows, given as tuples: Core's dictionary per row would double the time of a build."""
    if rows:
        connection.exec_driver_sql(_insert_sql(table), rows)


def listed(name: str) -> Select[Any]:
    """The values of a parameter made by `as_list`. Unlike an expanding IN, it leaves the statement the same."""
    return select(func.json_each(bindparam(name)).table_valued("value"))


def as_list(values: Iterable[Any] | None) -> str | None:
    return None if values is None else json.dumps(list(values))


@functools.cache
def _insert_sql(table: TableClause) -> str:
    return str(table.insert().prefix_with("OR REPLACE").compile(dialect=sqlite.dialect()))


class _Cursor:
    """The part of DB-API that SQLAlchemy Core uses."""

    rowcount = -1
    lastrowid = None

    def __init__(self, connection: apsw.Connection) -> None:
        self._cursor = connection.cursor()
        self._rows: list[Any] = []
        self.description: Any = None

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> None:
        self._cursor.exec_trace = self._describe
        self._rows = self._cursor.execute(sql, parameters).fetchall()

    def executemany(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        self._cursor.executemany(sql, rows)

    def fetchone(self) -> Any:
        return self._rows.pop(0) if self._rows else None

    def fetchall(self) -> list[Any]:
        rows, self._rows = self._rows, []
        return rows

    def close(self) -> None:
        self._cursor.close(True)

    def _describe(self, cursor: apsw.Cursor, *_: object) -> bool:
        self.description = cursor.description or None
        return True


class _Connection:
    def __init__(self, path: Path) -> None:
        self.native = apsw.Connection(str(path))
        self.native.enable_load_extension(True)
        self.native.load_extension(sqlite_vec.loadable_path())
        self.native.enable_load_extension(False)
        self.native.execute(_PRAGMAS).fetchall()

    def cursor(self) -> _Cursor:
        return _Cursor(self.native)

    def commit(self) -> None:
        if self.native.in_transaction:
            self.native.execute("COMMIT")

    def rollback(self) -> None:
        if self.native.in_transaction:
            self.native.execute("ROLLBACK")

    def create_function(self, *_: object, **__: object) -> None:
        """SQLAlchemy offers Python versions of REGEXP and floor(); no statement here needs them."""

    def close(self) -> None:
        self.native.close(True)
