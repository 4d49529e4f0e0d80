"""Call edges against a compiler-grade index: `uv run benchmarks/graph_accuracy.py TREE INDEX.scip [--show N]`

Making an index, in a folder that holds the trees:

    npm install --ignore-scripts @sourcegraph/scip-python@0.6.6 @sourcegraph/scip-typescript@0.4.0

    # Python: in TREE, in a virtual environment with pip and the project's dependencies, but not the project.
    # The configuration replaces the project's own, which may leave the tests out.
    echo '{"extraPaths": ["src"]}' > pyrightconfig.json
    npx scip-python index --project-name NAME --project-version 0 --output INDEX.scip

    # TypeScript: in TREE, with vitest, @types/node and the types of other dependencies installed above it.
    # tRPC's own tsconfig.json covers its tests, so there `npx scip-typescript index --output INDEX.scip` does.
    echo '{"include": ["src"], "compilerOptions": {"strict": true, "target": "esnext", "module": "preserve",
      "jsx": "preserve", "customConditions": ["@zod/source"], "types": ["node", "vitest/globals"]}}' > scip.json
    npx scip-typescript index --output INDEX.scip scip.json

The index is read with scip-typescript's own bindings, which Node must find from the index's folder or by NODE_PATH.

Precision counts the resolved edges whose callee the index knows, be it as external or as a mere variable. It knows
no member of an untyped value, such as a pytest fixture. Nor does scip-typescript tie a use in another file to
`export {a as b}`, to an anonymous default export or to a method of an object literal. Such calls count nowhere.
"""

import argparse
import random
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))  # Run as a script, it has only its own folder on the path.

from benchmarks.measuring import reach, row, scratch_user
from benchmarks.scip_truth import Definition, Edge, Line, Truth
from tests.conftest import ToolError

RESOLVED = "resolved"


def is_about(heading: str, name: str) -> bool:
    return re.match(rf"(\S*[.:])?#?{re.escape(name.lstrip('#'))}(?![\w$]|\.\w)", heading) is not None


def ask(tree: Path, definitions: list[Definition]) -> tuple[dict[Edge, str], set[Definition]]:
    """codelode's edges with their confidence, and the definitions that it knows."""
    found: dict[Edge, str] = {}
    known = set()
    with scratch_user() as user:
        agent = user.agent(tree)
        reach(agent, "embedding")
        for definition in definitions:
            for line in definition.lines:
                try:
                    reply = agent.data("relate", verb="callers", symbol=str(line), limit=100_000)
                except ToolError:
                    continue
                if not is_about(reply["about"], definition.name):
                    continue
                assert len(reply["results"]) == reply["total"], f"the callers of {line} were cut short"
                known.add(definition)
                for result in (
                    result for result in reply["results"] if result["kind"] == "calls"
                ):  # No property reads.
                    edge = Edge(Line(result["path"], result["line"]), definition)
                    if found.get(edge) != RESOLVED:
                        found[edge] = result["confidence"]
    return found, known


def share(part: int, whole: int) -> str:
    return f"{part / whole:.1%} ({part:,} of {whole:,})" if whole else "none"


def show(truth: Truth, groups: dict[str, list[Edge]], count: int) -> None:
    for label, edges in sorted(groups.items()):
        print(f"\n{label}: {len(edges):,}" if count else f"{label}: {len(edges):,}")
        ordered = sorted(edges, key=lambda edge: (edge.site, edge.target.lines, edge.target.name))
        for edge in random.Random(1).sample(ordered, min(count, len(ordered))):
            print(f"  {truth.describe(edge)}")


def score(truth: Truth, found: dict[Edge, str], known: set[Definition], examples: int) -> None:
    found = {edge: mark for edge, mark in found.items() if edge in truth.edges or not truth.restates_class(edge)}
    resolved = {edge for edge, confidence in found.items() if confidence == RESOLVED}
    by_name = [edge for edge in found.keys() - resolved if edge.site.path in truth.source]
    groups, false = defaultdict(list), 0
    for edge in resolved - truth.edges:
        fault = truth.fault(edge)
        groups[f"false, {fault}" if fault else "resolved, but the index has no opinion"].append(edge)
        false += bool(fault)
    for edge in truth.edges - resolved:
        reason = "caller not listed" if edge.target in known else "definition unknown"
        groups["matched by name only" if edge in found else f"missed, {reason}"].append(edge)

    def recall(edges: set[Edge]) -> tuple[str, str]:
        return share(len(edges & resolved), len(edges)), share(len(edges & found.keys()), len(edges))

    right = len(resolved & truth.edges)
    row("precision", "resolved, no opinion", "recall, resolved", "recall with name matches", "name matches per edge")
    noise = f"{len(by_name) / max(len(truth.edges), 1):.2f} ({len(by_name):,})"
    row(share(right, right + false), f"{len(resolved) - right - false:,}", *recall(truth.edges), noise)
    print()
    row("callee", "recall, resolved", "recall with name matches")
    for kind in sorted({edge.target.kind for edge in truth.edges}):
        row(kind, *recall({edge for edge in truth.edges if edge.target.kind == kind}))
    print()
    show(truth, groups, examples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tree", type=Path)
    parser.add_argument("index", type=Path)
    parser.add_argument("--show", type=int, default=0, metavar="N", help="print N examples of each kind of error")
    parser.add_argument("--truth", action="store_true", help="count and show the true edges, without asking codelode")
    options = parser.parse_args()
    tree = options.tree.resolve()
    truth = Truth(tree, options.index.resolve())
    meanings = Counter(
        "in the tree" if call.meaning.definitions else call.meaning.otherwise or "unknown to the index"
        for calls in truth.calls.values()
        for call in calls
    )
    print(f"{tree.name}: {len(truth.source):,} files ({truth.misparsed:,} with parse errors),", end=" ")
    print(f"{len(truth.definitions):,} definitions, {len(truth.edges):,} true edges")
    print("callees:", "; ".join(f"{count:,} {label}" for label, count in meanings.most_common()))
    print(f"mended after `import *`: {truth.mended:,}\n" if truth.mended else "")
    if options.truth:
        kinds = defaultdict(list)
        for edge in truth.edges:
            kinds[edge.target.kind].append(edge)
        show(truth, kinds, options.show)
    else:
        score(truth, *ask(tree, truth.definitions), options.show)


if __name__ == "__main__":
    main()
