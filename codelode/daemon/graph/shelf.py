"""The files, symbols and links that one question reads, each fetched once."""

from collections.abc import Callable, Collection, Sequence

from codelode.daemon.graph.values import Body, Def, def_of
from codelode.daemon.parsing.links.dialects import DIALECTS, Dialect
from codelode.daemon.parsing.links.facts import NO_FACTS, Declared, Facts, Packed, Scope, unpack
from codelode.daemon.parsing.terms import fold
from codelode.daemon.store.reader import FileRow, Reader

LinkNow = Callable[[Sequence[FileRow]], dict[int, Packed]]
_NO_DIALECT = Dialect("")


class Shelf:
    def __init__(self, reader: Reader, link_now: LinkNow | None) -> None:
        self.reader, self._link_now = reader, link_now
        self.unread: set[int] = set()  # Files whose links could not be had.
        self._files: dict[int, FileRow] = {}
        self._facts: dict[int, Facts] = {}
        self._positions: dict[int, dict[tuple[int, str], int]] = {}
        self._named: dict[tuple[str, str], list[Def]] = {}

    def fetch(self, ids: Collection[int]) -> None:
        """Reads many files' links in one go."""
        wanted = [file_id for file_id in ids if file_id not in self._facts]
        self.fetch_files(wanted)
        stored = self.reader.links(wanted)
        missing = [self._files[file_id] for file_id in wanted if file_id not in stored and self.dialect(file_id).family]
        if missing and self._link_now:
            stored |= {file_id: packed.data for file_id, packed in self._link_now(missing).items()}
        self.unread.update(file.id for file in missing if file.id not in stored)
        self._facts |= {file_id: unpack(stored[file_id]) if file_id in stored else NO_FACTS for file_id in wanted}

    def fetch_files(self, ids: Collection[int]) -> None:
        if wanted := [file_id for file_id in ids if file_id not in self._files]:
            self._files |= self.reader.files(wanted)

    def file(self, file_id: int) -> FileRow:
        if file_id not in self._files:
            self.fetch_files([file_id])
        return self._files[file_id]

    def dialect(self, file_id: int) -> Dialect:
        return DIALECTS.get(self.file(file_id).language, _NO_DIALECT)

    def facts(self, file_id: int) -> Facts:
        if file_id not in self._facts:
            self.fetch([file_id])
        return self._facts[file_id]

    def scope(self, body: Body) -> Scope:
        return Scope._make(self.facts(body.file).scopes[body.scope])

    def definition(self, file_id: int, position: int) -> Def:
        name, kind, line = self.facts(file_id).definitions[position][:3]
        return Def(file_id, line, name, kind)

    def position(self, found: Def) -> int | None:
        if found.file not in self._positions:
            rows = self.facts(found.file).definitions
            self._positions[found.file] = {(row[2], row[0]): position for position, row in enumerate(rows)}
        return self._positions[found.file].get((found.line, found.name))

    def declared(self, found: Def) -> Declared | None:
        position = self.position(found)
        return None if position is None else Declared._make(self.facts(found.file).definitions[position])

    def named(self, name: str, family: str) -> list[Def]:
        """Every definition with exactly this bare name."""
        if (name, family) not in self._named:
            found = [d for d in map(def_of, self.reader.symbols_named([fold(name)], None)) if d.bare == name]
            self.fetch_files({d.file for d in found})
            found = [d for d in found if self.dialect(d.file).family == family]
            self._named[name, family] = sorted(found, key=lambda d: (self.file(d.file).path, d.line))
        return self._named[name, family]

    @property
    def size(self) -> int:
        return len(self._facts)
