"""A file's scopes while it is being read, and which assignments a local name can stand for at a given place."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from tree_sitter import Node

from codelode.daemon.parsing.links.facts import UNKNOWN

T = TypeVar("T")
Captures = dict[str, list[Node]]
LOCAL, PASSING = ("function", "block"), ("block", "prefix")
MAX_ALTERNATIVES = 8


@dataclass(slots=True, eq=False)
class Binding:
    start: int
    end: int  # It holds from here on.
    block: "Region"
    captures: Captures
    expression: int | None = None
    definition: int = 0


@dataclass(slots=True, eq=False)
class Region:
    kind: str
    start: int
    end: int
    captures: Captures = field(default_factory=dict)
    parent: "Region | None" = None
    number: int = -1  # Among the stored scopes.
    definition: int = -1
    extends: int = UNKNOWN
    bindings: dict[str, list[Binding]] = field(default_factory=dict)
    type_parameters: dict[str, list[Binding]] = field(default_factory=dict)
    bases: list[int] = field(default_factory=list)
    returned: list[Node] = field(default_factory=list)

    def outwards(self) -> Iterator["Region"]:
        region: Region | None = self
        while region:
            yield region
            region = region.parent

    def nearest(self, *kinds: str) -> "Region | None":
        return next((region for region in self.outwards() if region.kind in kinds), None)

    def beyond(self, *kinds: str) -> "Region":
        return next(region for region in self.outwards() if region.kind not in kinds)


class Nesting(Generic[T]):
    """Finds the innermost of nested byte ranges. The first range holds all the others."""

    def __init__(self, ranges: Iterable[tuple[int, int, T]]) -> None:
        self._edges: list[int] = []
        self._items: list[T] = []
        self.pairs: list[tuple[T, T]] = []  # Each item after the first, in order, with the one around it.
        around: list[tuple[int, T]] = []
        for start, end, item in sorted(ranges, key=lambda entry: (entry[0], -entry[1])):
            self._close(around, start)
            if around:
                self.pairs.append((item, around[-1][1]))
            around.append((min(end, around[-1][0]) if around else end, item))
            self._edges.append(start)
            self._items.append(item)
        self._close(around, around[0][0])

    def at(self, byte: int) -> T:
        return self._items[bisect_right(self._edges, byte) - 1]

    def _close(self, around: list[tuple[int, T]], byte: int) -> None:
        while len(around) > 1 and around[-1][0] <= byte:
            self._edges.append(around.pop()[0])
            self._items.append(around[-1][1])


def reaching(bindings: list[Binding], byte: int, *, is_deferred: bool, has_block_scope: bool) -> list[Binding]:
    """Back from the latest, as far as one that runs on every way here. A closure may run after any of them."""
    found: list[Binding] = []
    for position in range(bisect_right(bindings, byte, key=lambda binding: binding.end) - 1, -1, -1):
        found.append(binding := bindings[position])
        if binding.definition:
            return [other for other in bindings if other.definition]
        if len(found) == MAX_ALTERNATIVES or (binding.block.start <= byte < binding.block.end and not is_deferred):
            break
    if found and "type" in bindings[0].captures and (not has_block_scope or "assign" in found[0].captures):
        found.append(bindings[0])
    later = bindings[:MAX_ALTERNATIVES]
    return found or [b for b in later if b.definition or is_deferred or (b.start > byte and not has_block_scope)]
