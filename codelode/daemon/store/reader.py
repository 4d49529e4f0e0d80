"""Every question asked of a project's index. `within` limits one to some file ids before any top-k cut."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Select,
    TableClause,
    bindparam,
    func,
    literal_column,
    or_,
    select,
)

from codelode.daemon.store import schema as t
from codelode.daemon.store.database import as_list, listed, time_limit

Within = Collection[int] | None
NAME_WEIGHT = 2.0


class FileRow(NamedTuple):
    id: int
    path: str
    stamp: str
    digest: str
    language: str
    role: str
    lines: int
    skipped: str


class ChunkRow(NamedTuple):
    id: int
    start_line: int
    end_line: int
    kind: str
    name: str
    flags: str
    key: bytes
    text: str


class SymbolRow(NamedTuple):
    id: int
    chunk_id: int
    folded: str
    name: str
    kind: str
    line: int
    start_line: int
    end_line: int


class FileScores(NamedTuple):
    whole: float
    path: float


def sign_bits(vector: NDArray[Any]) -> bytes:
    return np.packbits(vector > 0).tobytes()


def _allowed(file_id: ColumnElement[Any]) -> ColumnElement[bool]:
    # The sum keeps SQLite from turning the list into one full-text query per id.
    return or_(bindparam("within").is_(None), (file_id + literal_column("0")).in_(listed("within")))


def _file_id(chunk_id: ColumnElement[Any]) -> ColumnElement[Any]:
    return func.abs(chunk_id).bitwise_rshift(literal_column(str(t.FILE_SHIFT)))


def _matches(table: TableClause) -> ColumnElement[bool]:
    return literal_column(table.name).bool_op("MATCH")(bindparam("match"))


def _best(table: TableClause, file_id: ColumnElement[Any], *weightings: tuple[float, ...]) -> Select[Any]:
    """Rows with one BM25 score for each weighting of the columns, best first by the first."""
    scores = [(-func.bm25(literal_column(table.name), *weights)).label(None) for weights in weightings]
    found = select(table.c.rowid, *scores).where(_matches(table), _allowed(file_id))
    return found.order_by(scores[0].desc()).limit(bindparam("limit"))


def _nearest(ids: ColumnElement[bool]) -> Select[Any]:
    distance = func.vec_distance_hamming(func.vec_bit(t.signs.c.bits), func.vec_bit(bindparam("bits")))
    return (
        select(t.signs.c.id).where(ids, _allowed(_file_id(t.signs.c.id))).order_by(distance).limit(bindparam("limit"))
    )


def _of_file(table: TableClause) -> Select[Any]:
    return select(table).where(table.c.id.between(bindparam("first"), bindparam("first") + (t.IDS_PER_FILE - 1)))


_BEST_CHUNKS = _best(t.chunk_terms, _file_id(t.chunk_terms.c.rowid), (NAME_WEIGHT, 1))
_BEST_FILES = _best(t.file_terms, t.file_terms.c.rowid, (8, 3, 1))
_FILE_SCORES = _best(t.file_terms, t.file_terms.c.rowid, (8, 3, 1), (8, 0, 0))
_BEST_NAMES = _best(t.name_trigrams, _file_id(t.name_trigrams.c.rowid), (1,))
_FILES_WITH = select(func.count()).select_from(t.file_terms).where(_matches(t.file_terms))
_NEAREST = {True: _nearest(t.signs.c.id < 0), False: _nearest(t.signs.c.id > 0)}
_BY_ID = {table: select(table).where(table.c.id.in_(listed("ids"))) for table in (t.files, t.chunks, t.vectors)}
_FILE_AT = select(t.files).where(t.files.c.path == bindparam("path"))
_CHUNKS_OF = _of_file(t.chunks).order_by(t.chunks.c.start_line).limit(bindparam("limit"))
_TEXTS_AFTER = (
    select(t.chunks.c.id, t.chunks.c.start_line, t.chunks.c.text)
    .where(t.chunks.c.id > bindparam("last"), _allowed(_file_id(t.chunks.c.id)))
    .order_by(t.chunks.c.id)
    .limit(5000)
)
_SYMBOLS_OF = _of_file(t.symbols)
_NAMED = select(t.symbols).where(t.symbols.c.folded.in_(listed("names")), _allowed(_file_id(t.symbols.c.id)))
_COUNTS = {table: select(func.count()).select_from(table) for table in (t.files, t.unembedded, t.signs)}
_WAITING = select(t.chunks, t.files.c.path).select_from(
    t.unembedded.join(t.chunks, t.chunks.c.id == t.unembedded.c.id).join(
        t.files, t.files.c.id == _file_id(t.chunks.c.id)
    )
)
_WAITING_FIRST = _WAITING.order_by(t.unembedded.c.priority).limit(bindparam("limit"))
_WAITING_IN_FILE = _WAITING.where(
    t.unembedded.c.id.between(bindparam("first"), bindparam("first") + (t.IDS_PER_FILE - 1))
).limit(bindparam("limit"))


class Reader:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def time_limit(self, seconds: float) -> AbstractContextManager[None]:
        return time_limit(self._connection, seconds)

    def all_files(self) -> list[FileRow]:
        return list(map(FileRow._make, self._rows(select(t.files))))

    def files(self, ids: Iterable[int]) -> dict[int, FileRow]:
        return {row[0]: FileRow._make(row) for row in self._rows(_BY_ID[t.files], ids=as_list(ids))}

    def file_at(self, path: str) -> FileRow | None:
        return next(map(FileRow._make, self._rows(_FILE_AT, path=path)), None)

    def chunks(self, ids: Iterable[int]) -> dict[int, ChunkRow]:
        return {row[0]: ChunkRow._make(row) for row in self._rows(_BY_ID[t.chunks], ids=as_list(ids))}

    def chunks_of(self, file_id: int, limit: int = -1) -> list[ChunkRow]:
        return list(map(ChunkRow._make, self._rows(_CHUNKS_OF, first=file_id << t.FILE_SHIFT, limit=limit)))

    def texts(self, within: Within) -> Iterator[tuple[int, int, str]]:
        """The id, first line and text of every chunk."""
        last = 0
        while page := self._rows(_TEXTS_AFTER, last=last, within=as_list(within)):
            yield from page
            last = page[-1][0]

    def symbols_of(self, file_id: int) -> list[SymbolRow]:
        return list(map(SymbolRow._make, self._rows(_SYMBOLS_OF, first=file_id << t.FILE_SHIFT)))

    def symbols_named(self, folded_names: Iterable[str], within: Within) -> list[SymbolRow]:
        return list(map(SymbolRow._make, self._rows(_NAMED, names=as_list(folded_names), within=as_list(within))))

    def best_chunks(self, terms: Sequence[str], within: Within, limit: int) -> dict[int, float]:
        """BM25 by chunk id, best first. A term with spaces in it is a phrase."""
        return {row[0]: row[1] for row in self._matching(_BEST_CHUNKS, terms, within, limit)}

    def best_files(self, terms: Sequence[str], within: Within, limit: int) -> list[int]:
        return [row[0] for row in self._matching(_BEST_FILES, terms, within, limit)]

    def file_scores(self, terms: Sequence[str], ids: Collection[int]) -> dict[int, FileScores]:
        return {row[0]: FileScores(*row[1:]) for row in self._matching(_FILE_SCORES, terms, ids, len(ids))}

    def chunks_with_similar_names(self, folded: str, within: Within, limit: int) -> list[int]:
        trigrams = {folded[start : start + 3] for start in range(len(folded) - 2)}
        return [row[0] for row in self._matching(_BEST_NAMES, sorted(trigrams), within, limit)]

    def files_with(self, term: str) -> int:
        return int(self._rows(_FILES_WITH, match=_any_of([term]))[0][0])

    def nearest(self, vector: NDArray[Any], within: Within, limit: int, *, cards: bool) -> list[int]:
        """A shortlist by Hamming distance, for the caller to rescore."""
        found = self._rows(_NEAREST[cards], bits=sign_bits(vector), within=as_list(within), limit=limit)
        return [row[0] for row in found]

    def vectors(self, ids: Iterable[int]) -> tuple[list[int], NDArray[np.float32]]:
        """Those of the ids that are embedded, and their vectors end to end."""
        rows = self._rows(_BY_ID[t.vectors], ids=as_list(ids))
        return [row[0] for row in rows], np.frombuffer(b"".join(row[1] for row in rows), np.float16).astype(np.float32)

    def file_count(self) -> int:
        return self._count(t.files)

    def embedding_counts(self) -> tuple[int, int]:
        """How many chunks and cards have a vector, and how many wait for one."""
        return self._count(t.signs), self._count(t.unembedded)

    def unembedded_chars(self) -> int:
        return int(self._connection.scalar(select(func.total(t.unembedded.c.size))) or 0)

    def unembedded(self, limit: int, file_id: int | None = None) -> list[tuple[ChunkRow, str]]:
        """The most useful chunks that have no vector yet, with their paths."""
        if file_id is None:
            rows = self._rows(_WAITING_FIRST, limit=limit)
        else:
            rows = self._rows(_WAITING_IN_FILE, limit=limit, first=file_id << t.FILE_SHIFT)
        return [(ChunkRow._make(row[:-1]), row[-1]) for row in rows]

    def chunk_count(self) -> int:
        """Each chunk is either embedded or waiting, and those two tables are far smaller to count."""
        counts = (select(func.count()).where(table.c.id > 0) for table in (t.signs, t.unembedded))
        return sum(self._rows(count)[0][0] for count in counts)

    def languages(self) -> dict[str, int]:
        counts = select(t.files.c.language, func.count()).where(t.files.c.skipped == "").group_by(t.files.c.language)
        return {row[0]: row[1] for row in self._rows(counts.order_by(func.count().desc()))}

    def skipped(self) -> dict[str, str]:
        return {
            row[0]: row[1]
            for row in self._rows(select(t.files.c.path, t.files.c.skipped).where(t.files.c.skipped != ""))
        }

    def _count(self, table: Any) -> int:
        return int(self._rows(_COUNTS[table])[0][0])

    def _matching(self, statement: Select[Any], terms: Sequence[str], within: Within, limit: int) -> Sequence[Any]:
        return self._rows(statement, match=_any_of(terms), within=as_list(within), limit=limit) if terms else []

    def _rows(self, statement: Executable, **parameters: Any) -> Sequence[Any]:
        return self._connection.execute(statement, parameters).all()


def _any_of(terms: Sequence[str]) -> str:
    return " OR ".join('"{}"'.format(term.replace('"', '""')) for term in terms)
