"""The flow graph of one function.

It has two sets of links. Values travel along `flows`, which has cycles, and leads from every statement that may throw
to the handlers. Paths and conditions follow `edges`, where a loop runs at most once and only a `try` as a whole throws.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from codelode.daemon.flow.variables import Access

NO_EXCEPTION = "no exception"
REPEAT = "repeat"


class Branch(NamedTuple):
    line: int
    text: str
    last_line: int  # Of the statement that it steers.


class Edge(NamedTuple):
    outcome: str  # Empty unless it leaves a branch.
    target: "Point"


class Jump(NamedTuple):
    line: int
    word: str


@dataclass(eq=False, slots=True)
class Point:
    edges: list[Edge] = field(default_factory=list, repr=False)
    flows: list["Point"] = field(default_factory=list, repr=False)
    access: Access | None = None
    branch: Branch | None = None
    jump: Jump | None = None  # The jump that starts here, or that ends the function here.

    def lead_to(self, target: "Point", outcome: str = "") -> None:
        self.edges.append(Edge(outcome, target))
        self.flows.append(target)


Guard = tuple[Branch, str]


class Place(NamedTuple):
    """Where in the graph a line starts to run."""

    node_id: int
    is_simple: bool  # A statement with none inside it. In `if (a) return;` it is the one that is asked about.
    last_line: int
    points: list[Point]  # Several in a `finally` block, which is copied for each way out.
    guards: tuple[Guard, ...]  # Conditions inside an expression, which make no paths of their own.


@dataclass(frozen=True, slots=True)
class Graph:
    order: list[Point]  # What `edges` reach from the entry, which is first. Every edge leads forward.
    places: dict[int, Place]  # By line.
    statement_lines: set[int]

    def last_line(self, line: int) -> int:
        """Of what starts on this line, without the statements inside it."""
        return min([self.places[line].last_line, *(other - 1 for other in self.statement_lines if other > line)])

    def ends(self) -> dict[Jump, list[Point]]:
        """Where paths end, in the order of the source."""
        found: dict[Jump, list[Point]] = {}
        for point in self.order:
            if not point.edges and point.jump:
                found.setdefault(point.jump, []).append(point)
        return dict(sorted(found.items()))

    def exits(self) -> dict[Jump, list[Point]]:
        return {jump: points for jump, points in self.ends().items() if jump.word != REPEAT}


def loop_free_order(entry: Point) -> list[Point]:
    """Ends each edge that closes a cycle at a point of its own, and sorts what is left."""
    finished: list[Point] = []
    is_open = {entry: True}
    stack = [(entry, 0)]
    while stack:
        point, index = stack.pop()
        if index == len(point.edges):
            is_open[point] = False
            finished.append(point)
            continue
        stack.append((point, index + 1))
        outcome, target = point.edges[index]
        if is_open.get(target):
            # A `goto` into a loop closes its cycle at any point, but every cycle has a jump.
            line = next(p.jump.line for p in (target, *(p for p, _ in reversed(stack))) if p.jump)
            point.edges[index] = Edge(outcome, target := Point(jump=Jump(line, REPEAT)))
        if target not in is_open:
            is_open[target] = True
            stack.append((target, 0))
    return finished[::-1]


def clipped(text: str, chars: int) -> str:
    return text if len(text) <= chars else f"{text[: chars - 1]}…"
