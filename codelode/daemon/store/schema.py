"""The tables of a project's index.

A chunk's id is its file's id shifted left, plus a number. A file's card is a chunk whose id is the negative of that
base. So any id names its file without a join, and all rows of one file lie together. Words and names are looked up
through FTS5 alone, which writes in runs: an ordinary index on them would rewrite pages all over at each commit.
"""

from typing import Any

from sqlalchemy import (
    ClauseElement,
    Column,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    TableClause,
    Text,
    column,
    literal_column,
    table,
    text,
)
from sqlalchemy.schema import CreateIndex, CreateTable

FORMAT = 4  # Part of the file's name. Raise it when tables, chunking or terms change: indexes then rebuild.
FILE_SHIFT = 20
IDS_PER_FILE = 1 << FILE_SHIFT
BEFORE_ALL = -(1 << 63)  # Less than any id.
_FULL_TEXT_TUNING = "('hashsize', 16000000), ('automerge', 8)"  # A batch makes one segment, and is merged less often.

creation: list[ClauseElement] = []
_metadata = MetaData()


def file_of(chunk_id: int) -> int:
    return abs(chunk_id) >> FILE_SHIFT


def card_of(file_id: int) -> int:
    return -(file_id << FILE_SHIFT)


def _table(title: str, key: Any = Integer, /, **columns: Any) -> Table:
    made = Table(title, _metadata, Column("id", key, primary_key=True), *(Column(*item) for item in columns.items()))
    creation.append(CreateTable(made))
    return made


def _full_text(name: str, columns: str, options: str) -> TableClause:
    arguments = f"{columns}, content='', contentless_delete=1, {options}"
    creation.append(text(f"CREATE VIRTUAL TABLE {name} USING fts5({arguments})"))
    creation.append(text(f"INSERT INTO {name}({name}, rank) VALUES {_FULL_TEXT_TUNING}"))
    return table(name, column("rowid", Integer), *map(column, columns.split(", ")))


facts = _table("facts", Text, value=LargeBinary)
totals = _table("totals", Text, value=Integer)  # See `Totals`. They change with the rows, so nothing has to count.
files = _table(
    "files",
    path=Text,
    stamp=Text,
    digest=Text,
    language=Text,
    role=Text,
    lines=Integer,
    is_masked=Integer,
    skipped=Text,
    warning=Text,
)
chunks = _table(
    "chunks",
    start_line=Integer,
    end_line=Integer,
    kind=Text,
    name=Text,
    flags=Text,
    key=LargeBinary,
    text=Text,
    terms=Text,
)
symbols = _table("symbols", entries=Text)  # By chunk, as JSON.
unembedded = _table("unembedded", priority=Integer, size=Integer)
vectors = _table("vectors", vector=LargeBinary)  # float16
signs = _table("signs", bits=LargeBinary)  # One bit a dimension: small enough to keep in memory.
links = _table("links", data=LargeBinary)  # By file: its packed `Facts`.
unlinked = _table("unlinked", is_eager=Integer)  # A file that is not eager is linked only when a question needs it.
is_skipped = files.c.skipped != literal_column("''")
has_warning = files.c.warning != literal_column("''")
creation += [
    CreateIndex(Index("files_by_path", files.c.path, unique=True)),
    CreateIndex(Index("skipped_files", files.c.path, files.c.skipped, sqlite_where=is_skipped)),
    CreateIndex(Index("files_with_warnings", files.c.path, files.c.warning, sqlite_where=has_warning)),
    CreateIndex(Index("unembedded_in_order", unembedded.c.priority)),
    CreateIndex(Index("unlinked_in_order", unlinked.c.is_eager)),
]

chunk_terms = _full_text("chunk_terms", "name, body", "tokenize='ascii'")
file_terms = _full_text("file_terms", "path, names, body", "tokenize='ascii'")
symbol_names = _full_text("symbol_names", "names", "tokenize='ascii', detail=none")
mentions = _full_text("mentions", "names", "tokenize='ascii', detail=none")
# Not detail=none: in a table without content, that makes every BM25 score 0.
name_trigrams = _full_text("name_trigrams", "names", "tokenize='trigram'")
