"""The tables of a project's index.

A chunk's or symbol's id is its file's id shifted left, plus a number. A file's card is a chunk whose id is the
negative of that base. So any id names its file without a join, and all rows of one file lie together.
"""

from typing import Any

from sqlalchemy import (
    DDL,
    Column,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    TableClause,
    Text,
    column,
    event,
    table,
)

FORMAT = 1  # Part of the file's name. Raise it when tables, chunking or terms change: indexes then rebuild.
FILE_SHIFT = 20
IDS_PER_FILE = 1 << FILE_SHIFT

schema = MetaData()


def file_of(chunk_id: int) -> int:
    return abs(chunk_id) >> FILE_SHIFT


def card_of(file_id: int) -> int:
    return -(file_id << FILE_SHIFT)


def _table(title: str, /, **columns: Any) -> Table:
    return Table(title, schema, Column("id", Integer, primary_key=True), *(Column(*item) for item in columns.items()))


def _full_text(name: str, columns: str, options: str) -> TableClause:
    arguments = f"{columns}, content='', contentless_delete=1, {options}"
    event.listen(schema, "after_create", DDL(f"CREATE VIRTUAL TABLE IF NOT EXISTS {name} USING fts5({arguments})"))  # type: ignore[no-untyped-call]
    return table(name, column("rowid", Integer), *map(column, columns.split(", ")))


facts = Table("facts", schema, Column("name", Text, primary_key=True), Column("value", Text))
files = _table("files", path=Text, stamp=Text, digest=Text, language=Text, role=Text, lines=Integer, skipped=Text)
chunks = _table(
    "chunks", start_line=Integer, end_line=Integer, kind=Text, name=Text, flags=Text, key=LargeBinary, text=Text
)
symbols = _table(
    "symbols", chunk_id=Integer, folded=Text, name=Text, kind=Text, line=Integer, start_line=Integer, end_line=Integer
)
unembedded = _table("unembedded", priority=Integer, size=Integer, key=LargeBinary)
vectors = _table("vectors", vector=LargeBinary)  # float16
signs = _table("signs", bits=LargeBinary)  # One bit a dimension: small enough to scan for every query.
Index("files_by_path", files.c.path, unique=True)
Index("symbols_by_name", symbols.c.folded)
Index("unembedded_in_order", unembedded.c.priority)

chunk_terms = _full_text("chunk_terms", "name, body", "tokenize='ascii'")
file_terms = _full_text("file_terms", "path, names, body", "tokenize='ascii'")
# Not detail=none: in a table without content, that makes every BM25 score 0.
name_trigrams = _full_text("name_trigrams", "names", "tokenize='trigram'")
