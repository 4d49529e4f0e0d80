"""Counts the paths through a loop-free graph, and picks any one of them by its number without listing the others."""

from collections import defaultdict
from collections.abc import Collection
from itertools import count, islice
from typing import NamedTuple

from codelode.daemon.flow.graph import Graph, Guard, Jump, Point


class Path(NamedTuple):
    end: Jump
    decisions: list[Guard]


def paths_through(graph: Graph, via: Collection[Point], limit: int) -> tuple[list[Path], int]:
    """Some of the paths that pass one of the points, and their total. Every end gets one before any gets a second."""
    wanted, ways = set(via), ways_to(graph)
    sources: dict[Point, list[tuple[Point, str]]] = defaultdict(list)
    passing: dict[Point, int] = {}
    for point in graph.order:
        passing[point] = ways[point] if point in wanted else sum(passing[source] for source, _ in sources[point])
        for outcome, target in point.edges:
            sources[target].append((point, outcome))

    def decisions(point: Point, number: int) -> list[Guard]:
        found, counts = [], passing
        while sources[point]:
            counts = ways if point in wanted else counts
            for source, outcome in reversed(sources[point]):
                if number < counts[source]:
                    if source.branch:
                        found.append((source.branch, outcome))
                    point = source
                    break
                number -= counts[source]
        return found[::-1]

    ends = [(jump, point) for jump, points in graph.ends().items() for point in points]
    total = sum(passing[point] for _, point in ends)
    rounds = ((index, n) for n in count() for index, (_, point) in enumerate(ends) if n < passing[point])
    chosen = sorted(islice(rounds, min(limit, total)))
    return [Path(ends[index][0], decisions(ends[index][1], number)) for index, number in chosen], total


def ways_to(graph: Graph) -> dict[Point, int]:
    """How many paths lead from the entry to each point."""
    ways = dict.fromkeys(graph.order, 0) | {graph.order[0]: 1}
    for point in graph.order:
        for edge in point.edges:
            ways[edge.target] += ways[point]
    return ways
