"""Everything that changes a project's index. A file's text, terms and symbols always change in one transaction."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, TableClause, bindparam, delete, func, select, update

from codelode.daemon.parsing.records import Chunk, ParsedFile
from codelode.daemon.parsing.roles import ROLES
from codelode.daemon.parsing.terms import terms
from codelode.daemon.parsing.update import FileUpdate
from codelode.daemon.store import schema as t
from codelode.daemon.store.database import Database, as_list, insert_rows, listed
from codelode.daemon.store.reader import Reader, sign_bits

DISTRUSTED = "distrusted"  # As a stamp: parse the file again, and keep none of its rows.
EMBEDDED_CHARS = 1500  # About as much of a chunk as the model reads; for estimates of time.
_BY_CHUNK = (t.chunks, t.unembedded, t.vectors, t.signs, t.chunk_terms, t.name_trigrams)
_DELETE = {table: delete(table).where(table.c[0].in_(listed("ids"))) for table in (*_BY_CHUNK, t.files, t.file_terms)}
_DELETE_SYMBOLS = delete(t.symbols).where(t.symbols.c.id.between(bindparam("first"), bindparam("last")))
_OLD_CHUNKS = select(t.chunks.c.id, t.chunks.c.key, t.chunks.c.start_line).where(
    t.chunks.c.id.between(bindparam("first"), bindparam("last"))
)
_MOVE_CHUNK = update(t.chunks).where(t.chunks.c.id == bindparam("chunk"))
_RESTAMP = update(t.files).where(t.files.c.id == bindparam("file"))
_FILE_IDS = select(t.files.c.path, t.files.c.id, t.files.c.stamp).where(t.files.c.path.in_(listed("paths")))
_STILL_UNEMBEDDED = select(t.unembedded.c.id, t.unembedded.c.key).where(t.unembedded.c.id.in_(listed("ids")))


class Embedded(NamedTuple):
    id: int
    key: bytes
    vector: NDArray[np.float16]


class ProjectIndex:
    def __init__(self, folder: Path) -> None:
        self.database = Database(folder / f"index-{t.FORMAT}.sqlite", t.schema)

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        with self.database.reading() as connection:
            yield Reader(connection)

    def apply(self, updates: Sequence[FileUpdate]) -> None:
        self.database.write(lambda connection: _Batch(connection).apply(updates))

    def distrust(self) -> None:
        """Have every file parsed again. The need is stored, so it outlives a crash, and searches go on meanwhile."""
        self.database.write(lambda connection: connection.execute(update(t.files).values(stamp=DISTRUSTED)))

    def adopt_rules(self, rules: str) -> None:
        """`rules` sums up the settings that decide how a file is read. If they changed, look at every file again."""

        def job(connection: Connection) -> None:
            if _changed(connection, "rules", rules):
                connection.execute(update(t.files).where(t.files.c.stamp != DISTRUSTED).values(stamp=""))

        self.database.write(job)

    def adopt_model(self, fingerprint: str) -> None:
        """Vectors of another model are dropped, so that they are never compared with this one's."""

        def job(connection: Connection) -> None:
            if _changed(connection, "model", fingerprint):
                embedded = select(t.chunks.c.id, t.chunks.c.id > 0, func.length(t.chunks.c.text), t.chunks.c.key)
                embedded = embedded.where(t.chunks.c.id.in_(select(t.signs.c.id)))
                connection.execute(t.unembedded.insert().from_select(t.unembedded.c.keys(), embedded))
                connection.execute(delete(t.vectors))
                connection.execute(delete(t.signs))

        self.database.write(job)

    def store_vectors(self, batch: Sequence[Embedded]) -> None:
        """A chunk that was replaced while it was being embedded is passed over."""

        def job(connection: Connection) -> None:
            waiting = {
                tuple(row) for row in connection.execute(_STILL_UNEMBEDDED, {"ids": as_list(e.id for e in batch)})
            }
            fresh = [e for e in batch if (e.id, e.key) in waiting]
            insert_rows(connection, t.vectors, [(e.id, e.vector.tobytes()) for e in fresh])
            insert_rows(connection, t.signs, [(e.id, sign_bits(e.vector)) for e in fresh])
            connection.execute(_DELETE[t.unembedded], {"ids": as_list(e.id for e in fresh)})

        self.database.write(job)


def _changed(connection: Connection, name: str, value: str) -> bool:
    if connection.scalar(select(t.facts.c.value).where(t.facts.c.name == name)) == value:
        return False
    insert_rows(connection, t.facts, [(name, value)])
    return True


class _Batch:
    """Collects the rows for many files, to write each table with one statement."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.rows: dict[TableClause, list[tuple[Any, ...]]] = defaultdict(list)
        self.deleted: dict[TableClause, list[int]] = defaultdict(list)

    def apply(self, updates: Sequence[FileUpdate]) -> None:
        found = self.connection.execute(_FILE_IDS, {"paths": as_list(change.path for change in updates)})
        known = {row.path: row for row in found.all()}
        new_ids = count((self.connection.scalar(select(func.max(t.files.c.id))) or 0) + 1)
        for change in updates:
            old = known.get(change.path)
            if change.is_unchanged:
                if old:
                    self.connection.execute(_RESTAMP, {"file": old.id, "stamp": change.stamp})
                continue
            file_id = old.id if old else next(new_ids)
            reusable = self.retire(file_id) if old else {}
            if old and old.stamp == DISTRUSTED:
                self.drop_chunks(reusable)
            if change.parsed:
                self.add(file_id, change, change.parsed, reusable)
            elif change.skipped:
                self.rows[t.files].append(
                    (file_id, change.path, change.stamp, change.digest, "", "", 0, change.skipped)
                )
            self.drop_chunks(reusable)
        for table, ids in self.deleted.items():
            self.connection.execute(_DELETE[table], {"ids": as_list(ids)})
        for table, rows in self.rows.items():
            insert_rows(self.connection, table, rows)

    def retire(self, file_id: int) -> dict[bytes, list[tuple[int, int]]]:
        """Remove what is per file, and return the ids and first lines of its chunks by key."""
        self.deleted[t.files].append(file_id)
        self.deleted[t.file_terms].append(file_id)
        own = {"first": file_id << t.FILE_SHIFT, "last": (file_id + 1 << t.FILE_SHIFT) - 1}
        self.connection.execute(_DELETE_SYMBOLS, own)
        chunks: dict[bytes, list[tuple[int, int]]] = defaultdict(list)
        for span in (own, {"first": t.card_of(file_id), "last": t.card_of(file_id)}):
            for chunk_id, key, start_line in self.connection.execute(_OLD_CHUNKS, span).all():
                chunks[key].append((chunk_id, start_line))
        return chunks

    def drop_chunks(self, chunks: dict[bytes, list[tuple[int, int]]]) -> None:
        while chunks:
            ids = [chunk_id for chunk_id, _ in chunks.popitem()[1]]
            for table in _BY_CHUNK:
                self.deleted[table] += ids

    def add(
        self, file_id: int, change: FileUpdate, parsed: ParsedFile, reusable: dict[bytes, list[tuple[int, int]]]
    ) -> None:
        """Chunks whose text did not change keep their rows and vectors; those taken are removed from `reusable`."""
        base, role = file_id << t.FILE_SHIFT, change.role
        self.rows[t.files].append(
            (file_id, change.path, change.stamp, change.digest, parsed.language, role, parsed.lines, "")
        )
        if not parsed.chunks:
            return
        taken = {chunk_id for found in reusable.values() for chunk_id, _ in found}
        free_ids = (chunk_id for chunk_id in range(base, base + t.IDS_PER_FILE) if chunk_id not in taken)
        names: dict[int, list[str]] = defaultdict(list)
        for symbol in parsed.symbols:
            names[symbol.chunk].append(symbol.folded)
        ids = []
        for number, chunk in enumerate(parsed.chunks):
            if reusable.get(chunk.key):
                chunk_id, old_start = reusable[chunk.key].pop(0)
                if old_start != chunk.start_line:
                    lines = {"start_line": chunk.start_line, "end_line": chunk.end_line}
                    self.connection.execute(_MOVE_CHUNK, {"chunk": chunk_id, **lines})
            else:
                chunk_id = next(free_ids)
                self.add_chunk(chunk_id, chunk, 1 + ROLES.index(role))
                self.rows[t.chunk_terms].append((chunk_id, chunk.name_terms, chunk.body_terms))
                if number in names:
                    self.rows[t.name_trigrams].append((chunk_id, " ".join(names[number])))
            ids.append(chunk_id)
        card = Chunk(0, 0, "card", "", "", parsed.card, parsed.card.encode(), "", "")
        if not reusable.pop(card.key, None):
            self.add_chunk(t.card_of(file_id), card, 0 if role != "data" else 1 + ROLES.index(role))
        self.rows[t.symbols] += [
            (symbol_id, ids[symbol.chunk], *symbol[1:])
            for symbol_id, symbol in zip(range(base, base + t.IDS_PER_FILE), parsed.symbols, strict=False)
        ]
        own_names = terms(" ".join(symbol.name.rpartition(".")[2] for symbol in parsed.symbols))
        body = " ".join(chunk.body_terms for chunk in parsed.chunks)
        self.rows[t.file_terms].append((file_id, terms(change.path), own_names, body))

    def add_chunk(self, chunk_id: int, chunk: Chunk, priority: int) -> None:
        self.rows[t.chunks].append((chunk_id, *chunk[:5], chunk.key, chunk.text))
        self.rows[t.unembedded].append((chunk_id, priority, min(len(chunk.text), EMBEDDED_CHARS), chunk.key))
