"""Control dependence: the branches that decide whether a point is reached, directly or through one another."""

from collections.abc import Collection
from typing import NamedTuple

from codelode.daemon.flow.graph import REPEAT, Branch, Graph, Jump, Point


class Condition(NamedTuple):
    branch: Branch
    outcomes: list[str]  # Those that can lead to the point. None if all can: it then decides which other branches do.
    is_always_met: bool  # No path to the point goes around this branch.
    otherwise: Jump | None  # The jump that another outcome takes at once.


def conditions_for(graph: Graph, ways: dict[Point, int], targets: Collection[Point]) -> list[Condition] | None:
    """In the order of the source. Nothing if no path reaches a target.

    Going backwards, each point learns the nearest deciding point that all its paths meet. A branch whose outcomes
    disagree on that is a deciding point itself.
    """
    goal, wanted = Point(), set(targets)
    nearest: dict[Point, Point | None] = {}
    onward: dict[Point, int] = {}  # Paths from each point to a target.
    for point in reversed(graph.order):
        if point in wanted:
            nearest[point], onward[point] = goal, 1
        elif len(point.edges) == 1:
            target = point.edges[0].target
            nearest[point], onward[point] = nearest[target], onward[target]
        else:
            ahead = {nearest[edge.target] for edge in point.edges}
            nearest[point] = point if len(ahead) > 1 else next(iter(ahead), None)
            onward[point] = sum(onward[edge.target] for edge in point.edges)
    if not (total := onward[graph.order[0]]):
        return None
    found: dict[tuple[Branch, tuple[str, ...]], Condition] = {}
    for point in graph.order:
        if nearest[point] is point and point.branch:
            outcomes = [edge.outcome for edge in point.edges if onward[edge.target]]
            others = [edge.target for edge in point.edges if not onward[edge.target]]
            found[point.branch, tuple(outcomes)] = Condition(
                point.branch,
                outcomes if others else [],
                ways[point] * onward[point] == total,
                _next_jump(others[0]) if len(others) == 1 else None,
            )
    return sorted(found.values(), key=lambda condition: condition.branch.line)


def _next_jump(point: Point) -> Jump | None:
    while not point.jump or point.jump.word == REPEAT:
        if len(point.edges) != 1:
            return None
        point = point.edges[0].target
    return point.jump
