"""One transaction's changes to a project's index. A file's text, terms and symbols always change together."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import TableClause, bindparam, delete, func, select, update
from sqlalchemy.dialects.sqlite import insert
from xxhash import xxh3_64_intdigest

from codelode.daemon.parsing.links.dialects import DIALECTS, MANIFESTS
from codelode.daemon.parsing.links.facts import Packed
from codelode.daemon.parsing.roles import ROLES
from codelode.daemon.parsing.update import Entry, FileUpdate
from codelode.daemon.store import schema as t
from codelode.daemon.store.connection import Connection, as_list, listed
from codelode.daemon.store.shortlist import sign_bits

DISTRUSTED = "distrusted"  # As a stamp: parse the file again, and keep none of its rows.
EMBEDDED_CHARS = 1500  # About as much of a chunk as the model reads; for estimates of time.
CENTRED_ON = 8192
Linked = tuple[int, str, Packed]  # A file's id and digest, and its links.
_Reusable = dict[bytes, list[tuple[int, int]]]  # By key, the ids and first lines of a file's chunks.
_BY_CHUNK = (t.chunks, t.unembedded, t.vectors, t.signs, t.chunk_terms, t.symbol_names, t.name_trigrams)
_BY_FILE = (t.files, t.file_terms, t.links, t.unlinked, t.mentions)
_COUNTED = (t.files, t.unembedded, t.signs, t.unlinked)
_DELETE = {
    table: delete(table).where(table.c[0].in_(listed("ids"))).returning(*(table.c if table in _COUNTED else ()))
    for table in (*_BY_CHUNK, *_BY_FILE)
}
_DELETE_SYMBOLS = delete(t.symbols).where(t.symbols.c.id.between(bindparam("first"), bindparam("last")))
_OLD_CHUNKS = select(t.chunks.c.id, t.chunks.c.key, t.chunks.c.start_line).where(
    t.chunks.c.id.between(bindparam("first"), bindparam("last"))
)
_MOVE_CHUNK = (
    update(t.chunks)
    .where(t.chunks.c.id == bindparam("chunk"))
    .values(start_line=bindparam("start"), end_line=bindparam("end"))
)
_RESTAMP = update(t.files).where(t.files.c.id == bindparam("file")).values(stamp=bindparam("new"))
_FILE_IDS = select(t.files.c.path, t.files.c.id, t.files.c.stamp).where(t.files.c.path.in_(listed("paths")))
_LAST_FILE = select(func.coalesce(func.max(t.files.c.id), 0))
_STILL_UNEMBEDDED = select(t.chunks.c.id, t.chunks.c.key).where(
    t.chunks.c.id.in_(listed("ids")), t.unembedded.c.id == t.chunks.c.id
)
_STILL_UNLINKED = select(t.files.c.id, t.files.c.digest).where(
    t.files.c.id.in_(listed("ids")), t.unlinked.c.id == t.files.c.id
)
_EMBEDDED = select(t.chunks.c.id, func.length(t.chunks.c.text)).where(t.signs.c.id == t.chunks.c.id)
_EMBEDDED_COUNT = select(t.totals.c.value).where(t.totals.c.id == "embedded")
_ALL_VECTORS = select(t.vectors)
_FACT = select(t.facts.c.value).where(t.facts.c.id == bindparam("name"))
_ADD_TO_TOTAL = (
    insert(t.totals)
    .values(id=bindparam("name"), value=bindparam("change"))
    .on_conflict_do_update(index_elements=["id"], set_={"value": t.totals.c.value + bindparam("change")})
)


class Embedded(NamedTuple):
    id: int
    key: bytes
    vector: NDArray[np.float16]


def fact(connection: Connection, name: str) -> bytes:
    return b"".join(value for (value,) in connection.run(_FACT, name=name))


class Batch:
    """Collects rows, to write each table with one statement and keep the totals in step."""

    def __init__(self, connection: Connection) -> None:
        self.connection, self.new_centre = connection, b""
        self.rows: dict[TableClause, list[Any]] = defaultdict(list)
        self.deleted: dict[TableClause, list[int]] = defaultdict(list)

    def update_files(self, updates: Sequence[FileUpdate]) -> None:
        found = self.connection.run(_FILE_IDS, paths=as_list(change.path for change in updates))
        known = {path: (file_id, stamp) for path, file_id, stamp in found}
        new_ids = count(self.connection.run(_LAST_FILE)[0][0] + 1)
        for change in updates:
            old_id, old_stamp = known.get(change.path, (0, ""))
            if change.is_unchanged:
                self.connection.run(_RESTAMP, file=old_id, new=change.stamp)
                continue
            file_id, reusable = (old_id, self._retire(old_id)) if old_id else (next(new_ids), {})
            if old_stamp == DISTRUSTED:
                self._drop_chunks(reusable)
            if change.entry:
                self._add(file_id, change, change.entry, reusable)
            elif change.skipped:
                self.rows[t.files].append((file_id, *change[:3], "", "", 0, False, change.skipped, ""))
            self._drop_chunks(reusable)

    def add_vectors(self, batch: Sequence[Embedded]) -> None:
        """A chunk that was replaced while it was being embedded is passed over."""
        waiting = set(self.connection.run(_STILL_UNEMBEDDED, ids=as_list(item.id for item in batch)))
        fresh = [(item.id, item.vector.tobytes()) for item in batch if (item.id, item.key) in waiting]
        if not fresh:
            return
        self.rows[t.vectors] += fresh
        self.deleted[t.unembedded] += [chunk_id for chunk_id, _ in fresh]
        before = sum(value for (value,) in self.connection.run(_EMBEDDED_COUNT))
        # The centre follows the vectors, each time their number doubles, until there are enough to trust it.
        recentre = before < CENTRED_ON and before.bit_length() < (before + len(fresh)).bit_length()
        if recentre:
            earlier = self.connection.run(_ALL_VECTORS)
            self.deleted[t.signs] += [chunk_id for chunk_id, _ in earlier]
            fresh = [*earlier, *fresh]
        vectors = np.frombuffer(b"".join([data for _, data in fresh]), np.float16).reshape(len(fresh), -1)
        if recentre:
            self.new_centre = vectors.mean(0, np.float32).astype(np.float16).tobytes()
            self.rows[t.facts].append(("centre", self.new_centre))
        signs = sign_bits(vectors, self.new_centre or fact(self.connection, "centre"))
        self.rows[t.signs] += [(row[0], bits.tobytes()) for row, bits in zip(fresh, signs, strict=True)]

    def add_links(self, batch: Sequence[Linked]) -> None:
        """A file that was replaced meanwhile is passed over."""
        waiting = set(self.connection.run(_STILL_UNLINKED, ids=as_list(item[0] for item in batch)))
        for file_id, digest, packed in batch:
            if (file_id, digest) in waiting:
                self.deleted[t.unlinked].append(file_id)
                self.rows[t.links].append((file_id, packed.data))
                self.rows[t.mentions].append((file_id, packed.mentions))

    def drop_vectors(self) -> None:
        for chunk_id, size in self.connection.run(_EMBEDDED):
            self.rows[t.unembedded].append((chunk_id, int(chunk_id > 0), min(size, EMBEDDED_CHARS)))
            self.deleted[t.vectors].append(chunk_id)
            self.deleted[t.signs].append(chunk_id)

    def write(self) -> None:
        removed = {table: self.connection.run(_DELETE[table], ids=as_list(ids)) for table, ids in self.deleted.items()}
        removed[t.chunks] = [(chunk_id,) for chunk_id in self.deleted[t.chunks]]
        for table, rows in self.rows.items():
            self.connection.insert(table, rows)
        changes = _totals(self.rows)
        changes.subtract(_totals(defaultdict(list, removed)))
        for name, change in changes.items():
            if change:
                self.connection.run(_ADD_TO_TOTAL, name=name, change=change)

    def _retire(self, file_id: int) -> _Reusable:
        """Remove what is per file, and return its chunks."""
        for table in _BY_FILE:
            self.deleted[table].append(file_id)
        own = {"first": file_id << t.FILE_SHIFT, "last": (file_id + 1 << t.FILE_SHIFT) - 1}
        self.connection.run(_DELETE_SYMBOLS, **own)
        chunks: _Reusable = defaultdict(list)
        for span in (own, {"first": t.card_of(file_id), "last": t.card_of(file_id)}):
            for chunk_id, key, start_line in self.connection.run(_OLD_CHUNKS, **span):
                chunks[key].append((chunk_id, start_line))
        return chunks

    def _drop_chunks(self, chunks: _Reusable) -> None:
        while chunks:
            ids = [chunk_id for chunk_id, _ in chunks.popitem()[1]]
            for table in _BY_CHUNK:
                self.deleted[table] += ids

    def _add(self, file_id: int, change: FileUpdate, entry: Entry, reusable: _Reusable) -> None:
        """Chunks whose text did not change keep their rows and vectors; those taken are removed from `reusable`."""
        rows, base, priority = self.rows, file_id << t.FILE_SHIFT, 1 + ROLES.index(entry.role)
        rows[t.files].append((file_id, *change[:3], *entry[:4], "", change.warning))
        if entry.language in DIALECTS:
            rows[t.unlinked].append((file_id, entry.embeds_chunks))
        if not entry.chunks:
            return
        taken = {chunk_id for found in reusable.values() for chunk_id, _ in found}
        free_ids = (chunk_id for chunk_id in range(base, base + t.IDS_PER_FILE) if chunk_id not in taken)
        chunks, chunk_terms, unembedded, symbols, names, trigrams = (
            rows[table] for table in (t.chunks, t.chunk_terms, t.unembedded, t.symbols, t.symbol_names, t.name_trigrams)
        )
        for chunk, entries, name_tokens, spellings in entry.chunks:
            start, end, kind, name, flags, key, text, name_terms, body_terms = chunk
            if reusable.get(key):
                chunk_id, old_start = reusable[key].pop(0)
                if old_start != start:
                    self.connection.run(_MOVE_CHUNK, chunk=chunk_id, start=start, end=end)
            else:
                chunk_id = next(free_ids)
                chunks.append((chunk_id, start, end, kind, name, flags, key, text, f" {name_terms} | {body_terms} "))
                chunk_terms.append((chunk_id, name_terms, body_terms))
                if entry.embeds_chunks:
                    unembedded.append((chunk_id, priority, min(len(text), EMBEDDED_CHARS)))
                if name_tokens:
                    names.append((chunk_id, name_tokens))
                if spellings:
                    trigrams.append((chunk_id, spellings))
            if entries:
                symbols.append((chunk_id, entries))
        if not reusable.pop(key := entry.card.encode(), None):
            chunks.append((t.card_of(file_id), 0, 0, "card", "", "", key, entry.card, ""))
            unembedded.append((t.card_of(file_id), priority if entry.role == "data" else 0, len(entry.card)))
        body = " ".join([chunk[-1] for chunk, *_ in entry.chunks])
        rows[t.file_terms].append((file_id, entry.path_terms, entry.name_terms, body))


def _totals(rows: dict[TableClause, list[Any]]) -> Counter[str]:
    totals = Counter(f"in {language}" for *_, language, _, _, _, skipped, _ in rows[t.files] if not skipped)
    totals.update(
        files=len(rows[t.files]),
        chunks=sum(row[0] > 0 for row in rows[t.chunks]),
        embedded=len(rows[t.signs]),
        unlinked=sum(row[1] for row in rows[t.unlinked]),
        layout=sum(_layout_mark(*row[:4]) for row in rows[t.files] if not row[-2]),
        waiting=len(rows[t.unembedded]),
        waiting_chars=sum(row[2] for row in rows[t.unembedded]),
    )
    return totals


def _layout_mark(file_id: int, path: str, _: str, digest: str) -> int:
    """Small enough for the sum over any tree to fit SQLite's integers."""
    content = digest if path.rpartition("/")[2] in MANIFESTS else ""
    return xxh3_64_intdigest(f"{file_id} {path} {content}".encode()) >> 26
