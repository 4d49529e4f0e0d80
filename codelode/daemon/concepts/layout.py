"""A survey as far as it still holds. Every reply is made from this, so none shows a file or symbol that is gone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import xxhash

from codelode.contract.errors import CodelodeError
from codelode.contract.tools import bad_argument
from codelode.daemon.concepts.annotations import Annotation, Annotations, load_annotations, matched
from codelode.daemon.concepts.folders import main_folder
from codelode.daemon.search.filters import relative_path, spellings
from codelode.daemon.search.hits import Disk
from codelode.daemon.store.reader import FileRow, Reader
from codelode.daemon.store.survey import RankedSymbol, Survey


@dataclass(frozen=True)
class Part:
    """A concept, or what the concepts leave of a folder's source."""

    number: int
    computed_label: str
    is_concept: bool
    members: list[str]  # Highest rank first.
    annotation: Annotation

    @cached_property
    def id(self) -> str:
        """The same for as long as its files are."""
        return "p" + xxhash.xxh3_64_hexdigest("\0".join(sorted(self.members)).encode())[:8]

    @property
    def label(self) -> str:
        return self.annotation.label or self.computed_label

    @cached_property
    def folder(self) -> str:
        return main_folder(self.members)


class Layout:
    def __init__(self, root: str, survey: Survey, reader: Reader, disk: Disk, notices: list[str]) -> None:
        self.root, self.survey, self.reader, self.disk, self.notices = root, survey, reader, disk, notices
        self._lines: dict[str, dict[tuple[str, str], list[int]]] = {}

    @cached_property
    def files(self) -> dict[str, FileRow]:
        return {file.path: file for file in self.reader.all_files() if not file.skipped}

    @cached_property
    def annotations(self) -> Annotations:
        try:
            return load_annotations(self.root)
        except CodelodeError as error:
            self.notices.append(f"your labels are not shown: {error.cause}")
            return Annotations()

    @cached_property
    def parts(self) -> list[Part]:
        members = defaultdict(list)
        for file in self.survey.files():
            if file.path in self.files:
                members[file.part].append(file.path)
        rows = [row for row in self.survey.parts() if members[row.id]]
        given = matched(self.annotations.parts, [members[row.id] for row in rows], self.files)
        return [Part(*row, members[row.id], given.get(position, Annotation())) for position, row in enumerate(rows)]

    @property
    def concepts(self) -> list[Part]:
        return [part for part in self.parts if part.is_concept]

    @property
    def unplaced(self) -> int:
        """How many annotations match no part."""
        return len(self.annotations.parts) - sum(bool(part.annotation.members) for part in self.parts)

    def folder_named(self, spelt: str) -> str | None:
        for path in spellings(relative_path(self.root, spelt)):
            folder = path and f"{path}/"
            if not folder or any(other.startswith(folder) for other in self.files):
                return folder
        return None

    def required_folder(self, spelt: str | None) -> str:
        if (folder := self.folder_named(spelt or ".")) is None:
            next_step = "Give a folder's path from the project's root, or none. `outline` takes a file."
            raise bad_argument(f"{(spelt or '')[:200]} is no folder with indexed files", next_step)
        return folder

    def is_current(self, path: str) -> bool:
        return path in self.files and self.disk.is_current(self.files[path])

    def confirmed(self, symbols: Iterable[RankedSymbol]) -> Iterator[RankedSymbol]:
        """Each is moved to the line that it is on now, or dropped."""
        seen = set()  # Of two overloads, one may be gone.
        for symbol in symbols:
            if lines := self._lines_in(symbol.path).get((symbol.name, symbol.kind)):
                line = min(lines, key=lambda line: abs(line - symbol.line))
                if (place := (symbol.path, symbol.name, line)) not in seen:
                    seen.add(place)
                    yield symbol._replace(line=line)

    def leading_symbols(self, path: str, count: int) -> list[RankedSymbol]:
        return list(islice(self.confirmed(self.survey.symbols_of(path, 4 * count)), count))

    def _lines_in(self, path: str) -> dict[tuple[str, str], list[int]]:
        if path not in self._lines:
            lines = self._lines[path] = defaultdict(list)
            for symbol in self.reader.symbols_of(self.files[path].id) if self.is_current(path) else ():
                lines[symbol.name, symbol.kind].append(symbol.line)
        return self._lines[path]
