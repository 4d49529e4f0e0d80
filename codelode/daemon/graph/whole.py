"""Every resolved edge of a project at once, from the stored links alone."""

from collections import Counter
from typing import NamedTuple

from codelode.daemon.graph.edges import Graph
from codelode.daemon.graph.shelf import Shelf
from codelode.daemon.graph.values import Def
from codelode.daemon.parsing.links.facts import Use
from codelode.daemon.store.reader import Reader

MAX_SHELVED_FILES = 1500  # Bounds the memory; neighbouring files mostly need the same others.


class Node(NamedTuple):
    file_id: int
    path: str
    line: int
    name: str
    kind: str


class WholeGraph(NamedTuple):
    nodes: list[Node]  # Each linked file, and each definition that has an edge.
    edges: list[tuple[int, int, float]]  # User, used and weight.
    unlinked: int


def whole_graph(reader: Reader) -> WholeGraph:
    paths = {file_id: path for file_id, path, _ in sorted(reader.paths(), key=lambda row: row[1])}
    positions: dict[Def, int] = {}
    counts: Counter[tuple[int, int]] = Counter()
    graph = Graph(Shelf(reader, None))
    for file in paths:
        if graph.shelf.size > MAX_SHELVED_FILES:
            graph = Graph(Shelf(reader, None))
        if not graph.shelf.dialect(file).family:
            continue
        positions.setdefault(graph.shelf.definition(file, 0), len(positions))
        for name, rows in graph.shelf.facts(file).uses.items():
            for edge in (graph.edge(file, name, Use._make(row)) for row in rows if row[2]):
                for used in edge.used[:1] if edge.is_resolved else ():
                    if used != edge.user:
                        ends = (positions.setdefault(end, len(positions)) for end in (edge.user, used))
                        counts[next(ends), next(ends)] += 1
    nodes = [Node(found.file, paths[found.file], *found[1:]) for found in positions]
    # A tenth call from one place says less than the first.
    return WholeGraph(nodes, [(*ends, count**0.5) for ends, count in counts.items()], reader.totals.unlinked)
