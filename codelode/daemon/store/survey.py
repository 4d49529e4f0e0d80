"""A survey's file. It is written whole and renamed into place, so readers need no lock and the daemon no memory.

Files and symbols are numbered in the order of their rank. A folder is "" or ends in a slash.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import apsw
from sqlalchemy import (
    ClauseElement,
    Column,
    ColumnElement,
    Float,
    Index,
    Integer,
    MetaData,
    Select,
    Table,
    Text,
    bindparam,
    func,
    select,
)
from sqlalchemy.schema import CreateIndex, CreateTable

from codelode.contract.files import replace_file
from codelode.daemon.store.connection import Connection, CorruptionError
from codelode.daemon.store.database import ReopenError
from codelode.daemon.store.survey_inputs import Inputs, ReadOnly

FORMAT = 1  # Part of the file's name. Raise it when the tables change.
FILE_NAME = f"survey-{FORMAT}.sqlite"


class Made(NamedTuple):
    inputs: Inputs
    edges: int
    cpu_seconds: float


class RankedFile(NamedTuple):
    id: int
    path: str
    folder: str
    role: str
    rank: float  # Its own and that of its symbols.
    part: int | None


class RankedSymbol(NamedTuple):
    path: str
    name: str
    kind: str
    line: int
    rank: float
    users: int


class PartRow(NamedTuple):
    id: int
    label: str
    is_concept: bool  # Or else it is what the concepts leave of a folder.


class Contents(NamedTuple):
    files: Sequence[RankedFile] = ()
    symbols: Sequence[RankedSymbol] = ()
    uses: Sequence[tuple[int, int, float]] = ()  # A file, a file that it uses, and how much.
    parts: Sequence[PartRow] = ()


_metadata = MetaData()


def _table(title: str, /, **columns: Any) -> Table:
    key = Column("id", Integer, primary_key=True)
    return Table(title, _metadata, key, *(Column(*item) for item in columns.items()))


_made = _table("made", value=Text)
_files = _table("files", path=Text, folder=Text, role=Text, rank=Float, part=Integer)
_symbols = _table("symbols", file=Integer, name=Text, kind=Text, line=Integer, rank=Float, users=Integer)
_uses = _table("uses", user=Integer, used=Integer, weight=Float)
_parts = _table("parts", label=Text, is_concept=Integer)
_INDEXES = (
    Index("files_by_path", _files.c.path),
    Index("files_by_part", _files.c.part),
    Index("symbols_by_file", _symbols.c.file),
    Index("uses_by_user", _uses.c.user, _uses.c.weight),
    Index("uses_by_used", _uses.c.used, _uses.c.weight),
)
_CREATION: list[ClauseElement] = [*map(CreateTable, _metadata.tables.values()), *map(CreateIndex, _INDEXES)]
_user, _used = _files.alias("using_file"), _files.alias("used_file")
_between_files = _uses.join(_user, _user.c.id == _uses.c.user).join(_used, _used.c.id == _uses.c.used)


def _is_in_folder(path: ColumnElement[Any]) -> ColumnElement[bool]:
    return func.instr(path, bindparam("folder")) == 1


def _uses_by(group: str) -> Select[Any]:
    ends = _user.c[group], _used.c[group]
    return select(*ends, func.sum(_uses.c.weight)).select_from(_between_files).where(ends[0] != ends[1]).group_by(*ends)


def _neighbours(own: ColumnElement[Any], other: ColumnElement[Any]) -> Select[Any]:
    found = select(other, _uses.c.weight).select_from(_between_files).where(own == bindparam("path"))
    return found.order_by(_uses.c.weight.desc(), _uses.c.id.desc()).limit(bindparam("limit"))


_MADE, _PARTS = select(_made.c.value), select(_parts).order_by(_parts.c.id)
_FILES = select(_files).where(_is_in_folder(_files.c.path)).order_by(_files.c.id)
_RANKED = (
    select(_files.c.path, *list(_symbols.c)[2:])
    .join_from(_symbols, _files, _files.c.id == _symbols.c.file)
    .order_by(_symbols.c.id)
    .limit(bindparam("limit"))
)
_SYMBOLS_UNDER = _RANKED.where(_is_in_folder(_files.c.path))
_SYMBOLS_OF = _RANKED.where(_files.c.path == bindparam("path"))
_COUNT_UNDER = select(func.count()).where(_symbols.c.file.in_(select(_files.c.id).where(_is_in_folder(_files.c.path))))
_COMPANIONS = (
    select(_files.c.path)
    .where(_user.c.path == bindparam("path"), _parts.c.id == _user.c.part, _files.c.part == _parts.c.id)
    .where(_parts.c.is_concept == 1)
    .order_by(_files.c.id)
    .limit(bindparam("limit"))
)
_FOLDER_USES, _PART_USES = _uses_by("folder").where(_is_in_folder(_user.c.path)), _uses_by("part")
_NEIGHBOURS = _neighbours(_user.c.path, _used.c.path), _neighbours(_used.c.path, _user.c.path)


class Survey:
    def __init__(self, connection: Connection) -> None:
        self._rows = connection.run

    @property
    def made(self) -> Made | None:
        """None for the empty survey that stands in until there is one."""
        for (value,) in self._rows(_MADE):
            inputs, *figures = json.loads(value)
            return Made(Inputs(*inputs), *figures)
        return None

    def files(self, folder: str = "") -> list[RankedFile]:
        return list(map(RankedFile._make, self._rows(_FILES, folder=folder)))

    def symbols_under(self, folder: str, limit: int) -> list[RankedSymbol]:
        return list(map(RankedSymbol._make, self._rows(_SYMBOLS_UNDER, folder=folder, limit=limit)))

    def count_under(self, folder: str) -> int:
        return int(self._rows(_COUNT_UNDER, folder=folder)[0][0])

    def symbols_of(self, path: str, limit: int = -1) -> list[RankedSymbol]:
        return list(map(RankedSymbol._make, self._rows(_SYMBOLS_OF, path=path, limit=limit)))

    def parts(self) -> list[PartRow]:
        return [PartRow(number, label, bool(is_concept)) for number, label, is_concept in self._rows(_PARTS)]

    def companions(self, path: str, limit: int) -> list[str]:
        """The files of the concept that this file is in, highest rank first."""
        return [row[0] for row in self._rows(_COMPANIONS, path=path, limit=limit)]

    def part_uses(self) -> list[tuple[int, int, float]]:
        return self._rows(_PART_USES)

    def folder_uses(self, folder: str) -> list[tuple[str, str, float]]:
        """What the folders at or under this one use, anywhere."""
        return self._rows(_FOLDER_USES, folder=folder)

    def neighbours(self, path: str, limit: int) -> list[tuple[str, float]]:
        """The files that it uses most, then those that use it most, up to `limit` of each."""
        return [row for statement in _NEIGHBOURS for row in self._rows(statement, path=path, limit=limit)]


@contextmanager
def open_survey(path: Path) -> Iterator[Survey]:
    """A damaged file is deleted, and the caller starts over."""
    try:
        connection: Connection = ReadOnly(path)
    except apsw.CantOpenError:
        connection = _filled(Contents())
    try:
        yield Survey(connection)
    except (apsw.CorruptError, apsw.NotADBError, apsw.SQLError, CorruptionError) as error:
        path.unlink(missing_ok=True)
        raise ReopenError(f"{path} is corrupt") from error
    finally:
        connection.native.close(True)


def write_survey(path: Path, made: Made, contents: Contents) -> None:
    with closing((connection := _filled(contents)).native):
        connection.insert(_made, [(0, json.dumps(made))])
        data = connection.native.serialize("main")
    for leftover in path.parent.glob("*survey-*"):  # Other formats, and the drafts of killed processes.
        if leftover != path:
            leftover.unlink(missing_ok=True)
    replace_file(str(path), data)


def _filled(contents: Contents) -> Connection:
    connection, file_ids = Connection(Path(":memory:")), {file.path: file.id for file in contents.files}
    connection.script("BEGIN")
    for statement in _CREATION:
        connection.run(statement)
    connection.insert(_files, contents.files)
    connection.insert(_symbols, [(None, file_ids[symbol.path], *symbol[1:]) for symbol in contents.symbols])
    connection.insert(_uses, [(None, *use) for use in contents.uses])
    connection.insert(_parts, contents.parts)
    connection.script("COMMIT")
    return connection
