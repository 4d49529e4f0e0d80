"""Data flow: which writes of a variable reach which of its reads. Both directions are one search of the graph."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from codelode.contract.tools import bad_argument
from codelode.daemon.flow.graph import Graph, Point
from codelode.daemon.flow.variables import Access, Variable

MAX_SEARCH_STEPS = 2_000_000  # About a second and a half.


class Values:
    def __init__(self, graph: Graph, closures_see_changes: bool) -> None:
        self.entry, self.closures_see_changes = graph.order[0], closures_see_changes
        self.steps = 0
        self.live = self._reached([self.entry], _later, None) | {self.entry}
        self.sources: dict[Point, list[Point]] = defaultdict(list)
        self.accesses: dict[Variable, dict[Point, Access]] = defaultdict(dict)
        for point in self.live:
            for target in point.flows:
                self.sources[target].append(point)
            if point.access:
                self.accesses[point.access.variable][point] = point.access

    def writes(self, variable: Variable) -> dict[Point, Access]:
        return {point: access for point, access in self.accesses[variable].items() if access.is_write}

    def definitions(self, variable: Variable, starts: Collection[Point]) -> tuple[set[Access], bool]:
        """The writes that reach these points, and whether the entry does with no write on the way."""
        found = self._related(variable, starts, self.sources.__getitem__)
        return {access for point, access in self.writes(variable).items() if point in found}, self.entry in found

    def uses(self, variable: Variable, starts: Collection[Point]) -> set[Access]:
        found = self._related(variable, starts, _later)
        return {a for point, a in self.accesses[variable].items() if not a.is_write and point in found}

    def _related(
        self, variable: Variable, starts: Collection[Point], neighbours: Callable[[Point], list[Point]]
    ) -> set[Point]:
        found = self._reached(starts, neighbours, variable)
        captured = {point for point, access in self.accesses[variable].items() if access.is_captured}
        if captured and self.closures_see_changes:
            # A closure may run at any time after it is made, so nothing that comes later is hidden from it.
            found |= self._reached(captured.intersection(starts), _later, None)
            found |= captured & self._reached(starts, self.sources.__getitem__, None)
        return found

    def _reached(
        self, starts: Iterable[Point], neighbours: Callable[[Point], list[Point]], variable: Variable | None
    ) -> set[Point]:
        """Everything up to and including the next certain write of the variable."""
        found: set[Point] = set()
        pending = list(starts)
        while pending:
            for point in neighbours(pending.pop()):
                if point not in found:
                    found.add(point)
                    if not (point.access and point.access.is_certain and point.access.variable == variable):
                        pending.append(point)
        self.steps += len(found)
        if self.steps > MAX_SEARCH_STEPS:
            raise bad_argument(f"The search is over the limit of {MAX_SEARCH_STEPS:,} steps", "Name one variable.")
        return found


def _later(point: Point) -> list[Point]:
    return point.flows
