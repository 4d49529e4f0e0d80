"""Runs SQLAlchemy Core statements on apsw, the one driver with a current SQLite and wheels for every platform.

Each statement is compiled once and handed straight to the driver: SQLAlchemy's engine costs more than most queries.
"""

import functools
import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import apsw
from sqlalchemy import ClauseElement, Select, TableClause, bindparam, func, select
from sqlalchemy.dialects import sqlite

from codelode.daemon.turns import give_way

SQLITE_VERSION = apsw.sqlite_lib_version()
PROGRESS_STEPS = 20_000
SLICE_ROWS = 300
BUSY_MS = 10_000
_PRAGMAS = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA wal_autocheckpoint = 8000;
    PRAGMA journal_size_limit = 16777216;
    PRAGMA cache_size = -4000;
"""


class CorruptionError(Exception):
    """Raise it while reading, on finding that what is stored cannot be true. The database is then rebuilt."""


class Connection:
    def __init__(self, path: Path) -> None:
        self.native = apsw.Connection(str(path))
        try:
            self.native.set_busy_timeout(BUSY_MS)
            if not self.native.pragma("page_count"):  # Later it would take the write lock, and change nothing.
                self.script("PRAGMA auto_vacuum = INCREMENTAL")
            self.script(_PRAGMAS)
        except apsw.Error:
            self.native.close(True)
            raise

    def run(self, statement: ClauseElement, **parameters: Any) -> list[Any]:
        """The rows, as tuples."""
        sql, constants = _compiled(statement)
        try:
            return self.native.execute(sql, constants | parameters).fetchall()
        except UnicodeDecodeError as error:
            raise CorruptionError("stored text is damaged") from error

    def insert(self, table: TableClause, rows: Sequence[tuple[Any, ...]]) -> None:
        """Insert or replace whole rows."""
        for start in range(0, len(rows), SLICE_ROWS):
            if start:
                give_way()
            self.native.executemany(_insert_sql(table), rows[start : start + SLICE_ROWS])

    def script(self, sql: str) -> None:
        """For pragmas and transactions, which Core has no form for."""
        self.native.execute(sql).fetchall()

    def empty_log(self, patience_ms: int) -> None:
        """Unless a reader needs it for longer than that."""
        self.native.set_busy_timeout(patience_ms)
        try:
            self.script("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            self.native.set_busy_timeout(BUSY_MS)

    @contextmanager
    def time_limit(self, seconds: float) -> Iterator[None]:
        """Raises TimeoutError from a statement that is still running when the time is up."""
        deadline = time.monotonic() + seconds
        self.native.set_progress_handler(lambda: time.monotonic() > deadline, PROGRESS_STEPS)
        try:
            yield
        except apsw.InterruptError:
            raise TimeoutError from None
        finally:
            self.native.set_progress_handler(None)


def listed(name: str) -> Select[Any]:
    """The values of a parameter made by `as_list`. Unlike an expanding IN, it leaves the statement the same."""
    return select(func.json_each(bindparam(name)).table_valued("value"))


def as_list(values: Iterable[Any] | None) -> str | None:
    return None if values is None else json.dumps(list(values))


def sql_of(statement: ClauseElement) -> str:
    return _compiled(statement)[0]


@functools.lru_cache(256)
def _compiled(statement: ClauseElement) -> tuple[str, dict[str, Any]]:
    compiled = statement.compile(dialect=sqlite.dialect(paramstyle="named"))
    return str(compiled), dict(compiled.params or {})


@functools.cache
def _insert_sql(table: TableClause) -> str:
    return str(table.insert().prefix_with("OR REPLACE").compile(dialect=sqlite.dialect()))
