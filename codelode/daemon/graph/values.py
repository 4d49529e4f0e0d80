"""What an expression can turn out to be."""

from dataclasses import dataclass
from typing import NamedTuple

from codelode.daemon.store.reader import SymbolRow
from codelode.daemon.store.schema import file_of

TYPE_KINDS = frozenset({"class", "interface", "struct", "trait", "enum", "type"})
HOLDER_KINDS = frozenset({"variable", "constant", "field"})


class Def(NamedTuple):
    """A definition, or a file. The symbol index can name one without reading its file's links."""

    file: int
    line: int
    name: str  # Qualified.
    kind: str

    @property
    def bare(self) -> str:
        return self.name.rpartition(".")[2]


class Body(NamedTuple):
    """An instance of a type, an object, or a function that has no name."""

    file: int
    scope: int


@dataclass(frozen=True, slots=True)
class Namespace:
    name: str
    family: str


@dataclass(frozen=True, slots=True)
class Folder:
    path: str
    family: str


@dataclass(frozen=True, slots=True)
class Items:
    values: "Values"


@dataclass(frozen=True, slots=True)
class Above:
    """What `super` is."""

    body: Body


Value = Def | Body | Namespace | Folder | Items | Above | str
Values = tuple[Value, ...]
ANYTHING = "anything"
UNSURE = "unsure"  # Beside definitions of which at most one is meant.
FOREIGN = "foreign"  # A module or literal from outside the project.
FROM_FOREIGN = "from foreign"  # A member of one. It is not the project's, but what it holds may be.


def file_def(file_id: int) -> Def:
    return Def(file_id, 1, "", "file")


def def_of(symbol: SymbolRow) -> Def:
    return Def(file_of(symbol.chunk_id), symbol.line, symbol.name, symbol.kind)
