"""A project's index: its file, and the back end that searches its vectors."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from sqlalchemy import ClauseElement, bindparam, text, update

from codelode.daemon.parsing.update import FileUpdate
from codelode.daemon.store import schema as t
from codelode.daemon.store.backend import Backend, LocalBackend
from codelode.daemon.store.batch import DISTRUSTED, Batch, Embedded, Linked, fact
from codelode.daemon.store.connection import Connection
from codelode.daemon.store.database import Database
from codelode.daemon.store.reader import Reader

_RESTAMP_ALL = update(t.files).where(t.files.c.stamp != DISTRUSTED).values(stamp=bindparam("new"))
_MERGES = [
    (text(f"INSERT INTO {table.name}({table.name}, rank) VALUES ('merge', :pages)"))
    for table in (t.chunk_terms, t.file_terms, t.symbol_names, t.name_trigrams)
]
MERGE_PAGES = 300  # About 15 ms.


class ProjectIndex:
    def __init__(self, folder: Path) -> None:
        self.database = Database(folder / f"index-{t.FORMAT}.sqlite", t.creation)
        for file in folder.glob("index-*"):  # Those of other formats.
            if not file.name.startswith(self.database.path.name):
                file.unlink()
        self.backend: Backend = LocalBackend(self.database)

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        with self.database.reading() as connection:
            yield Reader(connection, self.backend)

    def apply(self, updates: Sequence[FileUpdate]) -> None:
        self._change(lambda batch: batch.update_files(updates))

    def store_vectors(self, embedded: Sequence[Embedded]) -> None:
        self._change(lambda batch: batch.add_vectors(embedded))

    def store_links(self, linked: Sequence[Linked]) -> None:
        self._change(lambda batch: batch.add_links(linked))

    def distrust(self) -> None:
        """Have every file parsed again. The need is stored, so it outlives a crash, and searches go on meanwhile."""
        self.database.write(lambda connection: connection.run(_RESTAMP_ALL, new=DISTRUSTED))

    def adopt_rules(self, rules: str) -> None:
        """`rules` sums up the settings that decide how a file is read. If they changed, look at every file again."""
        self._adopt("rules", rules, lambda batch: batch.connection.run(_RESTAMP_ALL, new=""))

    def adopt_model(self, fingerprint: str) -> None:
        """Vectors of another model are dropped, so that they are never compared with this one's."""
        self._adopt("model", fingerprint, Batch.drop_vectors)

    def compacting(self) -> Iterator[None]:
        """Merges the runs that a build left in the full-text tables, a short step at a time. That halves a lookup.

        The space that this frees then goes back to the disk.
        """
        for statement in _MERGES:
            pages = -MERGE_PAGES
            while self.database.write(partial(_merge, statement, pages)):
                pages = MERGE_PAGES
                yield
        while self.database.tidy():
            yield

    @property
    def used_at(self) -> float:
        return self.database.used_at

    def rest(self) -> None:
        """Give back the memory that only makes searches faster."""
        self.backend.rest()
        self.database.rest()

    def _adopt(self, name: str, value: str, on_change: Callable[[Batch], object]) -> None:
        def fill(batch: Batch) -> None:
            if fact(batch.connection, name) != (stored := value.encode(errors="replace")):
                batch.rows[t.facts].append((name, stored))
                on_change(batch)

        self._change(fill)

    def _change(self, fill: Callable[[Batch], None]) -> None:
        def job(connection: Connection) -> Batch:
            fill(batch := Batch(connection))
            batch.write()
            return batch

        self.database.write(job, then=lambda batch: self.backend.follow(batch))


def _merge(statement: ClauseElement, pages: int, connection: Connection) -> bool:
    """Whether there was anything to do. A negative count makes FTS5 begin a merge of all its segments."""
    before = connection.native.total_changes()
    connection.run(statement, pages=pages)
    return connection.native.total_changes() - before > 1
