"""What parsing makes of a file. Rows count from 0 and end exclusively; lines count from 1 and end inclusively."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_NAME_CHARS = 120
HEADING_SEPARATOR = " > "
ROUTINES = frozenset({"function", "method"})
TYPES = frozenset({"class", "interface", "struct", "trait", "enum", "implementation"})


@dataclass(slots=True)
class Definition:
    name: str
    kind: str
    name_row: int
    start_row: int  # Takes in the doc comment and the decorators.
    end_row: int
    scope: str = ""  # The names of the enclosing definitions, joined by dots.
    flags: str = ""  # Any of exported, async and abstract, separated by spaces.
    is_symbol: bool = True  # A notebook's cell or a plain HTML element only names chunks.
    children: list["Definition"] = field(default_factory=list)
    span: tuple[int, int] = (0, 0)  # The bytes of its syntax node, if it has one.
    name_byte: int = -1

    @property
    def qualified_name(self) -> str:
        separator = HEADING_SEPARATOR if self.kind == "section" else "."
        return f"{self.scope}{separator}{self.name}" if self.scope else self.name


def walk(definitions: list[Definition]) -> Iterator[Definition]:
    for definition in definitions:
        yield definition
        yield from walk(definition.children)


@dataclass(slots=True)
class Outline:
    definitions: list[Definition] = field(default_factory=list)  # The outermost ones, in order.
    # For each row on which a syntax node begins inside an oversized one, the depth of the shallowest such node.
    cuts: dict[int, int] = field(default_factory=dict)
    # If given, the only runs of rows to index, in order. No chunk reaches from one into the next.
    regions: list[tuple[int, int]] | None = None
    # If given, what each row says once decoded. Terms and the card are made from it.
    content: list[str] | None = None
    is_abandoned: bool = False  # The parser reached a limit.
    tree: "tuple[Node, bytes] | None" = None  # With the source that its offsets count in.


class Chunk(NamedTuple):
    start_line: int
    end_line: int
    kind: str
    name: str
    flags: str
    text: str
    name_terms: str
    body_terms: str


class Symbol(NamedTuple):
    chunk: int  # Position in the file's chunks.
    folded: str
    name: str  # Qualified.
    kind: str
    line: int
    start_line: int
    end_line: int


class ParsedFile(NamedTuple):
    language: str
    lines: int
    card: str
    chunks: list[Chunk]
    symbols: list[Symbol]
    has_syntax: bool
