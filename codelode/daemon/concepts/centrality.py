"""PageRank over the symbol graph, and that graph summed up by file. Only the survey's process imports this."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import rustworkx

from codelode.daemon.graph.whole import Node, WholeGraph
from codelode.daemon.parsing.records import ROUTINES
from codelode.daemon.search.features import TYPE_KINDS
from codelode.daemon.store.reader import FileRow, SymbolRow
from codelode.daemon.store.survey import RankedSymbol

# How often a walk starts in a test, an example or vendored code, as against source. There are often more of those, and
# their helpers would otherwise lead the list.
OTHER_ROLES_WEIGHT = 0.05
OTHER_KINDS_WEIGHT = 0.01  # Or a header with a thousand fields and macros would lead it, used or not.
MAIN_KINDS = ROUTINES | TYPE_KINDS | {"file"}
TOLERANCE, MAX_ITERATIONS = 1e-9, 200
DIGITS = 5  # Further ones depend on the order in which the files were indexed.


def rank_symbols(
    graph: WholeGraph, symbols: Mapping[FileRow, list[SymbolRow]]
) -> tuple[list[RankedSymbol], dict[str, float]]:
    """The symbols, highest first, and the rank of each of their files. Those that the graph lacks have no edges."""
    numbers = {(node.file_id, node.line, node.name): number for number, node in enumerate(graph.nodes)}
    size, starts = len(graph.nodes), dict[int, float]()
    for file, own in symbols.items():
        weight = 1.0 if file.role == "source" else OTHER_ROLES_WEIGHT
        for line, name, kind in [(1, "", "file"), *((symbol.line, symbol.name, symbol.kind) for symbol in own)]:
            if (number := numbers.setdefault((file.id, line, name), size)) == size:
                size += 1
            starts[number] = weight if kind in MAIN_KINDS else weight * OTHER_KINDS_WEIGHT
    if not starts:
        return [], {}
    network: rustworkx.PyDiGraph[None, float] = rustworkx.PyDiGraph()
    network.add_nodes_from([None] * size)
    # With the edges back that follow, those into a definition's own members would trap a walk.
    network.add_edges_from([edge for edge in graph.edges if not _holds(graph.nodes[edge[0]], graph.nodes[edge[1]])])
    for file, own in symbols.items():  # To use a method is to use its class.
        by_name = {symbol.name: numbers[file.id, symbol.line, symbol.name] for symbol in reversed(own)}
        for symbol in own:
            if (outer := by_name.get(symbol.name.rpartition(".")[0])) is not None:
                network.add_edge(numbers[file.id, symbol.line, symbol.name], outer, 1.0)
    found = rustworkx.pagerank(
        network, weight_fn=float, personalization=starts, tol=TOLERANCE / size, max_iter=MAX_ITERATIONS
    )
    ranks, users = list(found.values()), Counter(used for _, used, _ in graph.edges)
    ranked, by_file = [], {}
    for file, own in symbols.items():
        nodes = {numbers[file.id, symbol.line, symbol.name]: symbol for symbol in own}
        by_file[file.path] = _rounded(sum(ranks[number] for number in (numbers[file.id, 1, ""], *nodes)))
        # Where no edge tells symbols apart, as in a language without a graph, the longer says more about the project.
        ranked += [
            (-_rounded(ranks[n]), s.start_line - s.end_line, file.path, s.line, s.name, s.kind, users[n])
            for n, s in nodes.items()
        ]
    ranked.sort()
    return [
        RankedSymbol(path, name, kind, line, -key, used) for key, _, path, line, name, kind, used in ranked
    ], by_file


def file_uses(graph: WholeGraph, numbers: Mapping[str, int]) -> list[tuple[int, int, float]]:
    """The edges between different files, by the files' `numbers`."""
    owners = [numbers.get(node.path) for node in graph.nodes]
    weights = defaultdict[tuple[int, int], float](float)
    for user, used, weight in graph.edges:
        a, b = owners[user], owners[used]
        if a is not None and b is not None and a != b:
            weights[a, b] += weight
    return [(*ends, _rounded(weight)) for ends, weight in sorted(weights.items())]


def _holds(outer: Node, inner: Node) -> bool:
    return outer.file_id == inner.file_id and inner.name.startswith(f"{outer.name}.")


def _rounded(value: float) -> float:
    return float(f"{value:.{DIGITS}g}")
