"""Times `relate` through MCP on functions drawn at random: `python -m benchmarks.relate TREE`

It waits for the links, not for the vectors. No symbol is asked about twice by one verb.
"""

import sys
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from benchmarks.measuring import HOURS, Queries, copy_of, megabytes, milliseconds, percentiles, reach, row, scratch_user
from tests.conftest import ToolError, commit, wait_until

COUNTS = {
    **dict.fromkeys(("definition", "callers", "references", "callees", "outline"), 100),
    **dict.fromkeys(("neighbors", "inheritance-chain", "paths-through", "reachable-uses"), 40),
    **dict.fromkeys(("reaching-definitions", "conditions-for"), 40),
    **dict.fromkeys(("impact", "shortest-path"), 11),
}


def functions(agent, queries, count):
    """From the source, as against tests, which no one asks for the callers of."""
    files = [path.relative_to(agent.root) for path in queries.files]
    files = [path for path in files if "test" not in str(path)]
    while count:
        with suppress(ToolError):
            path = queries.rng.choice(files)
            symbols = agent.data("relate", verb="outline", symbol=str(path), limit=1000)["results"]
            if found := [s for s in symbols if s["kind"] in ("function", "method")]:
                count -= 1
                yield f"{path}:{queries.rng.choice(found)['symbol']}"


def timed(agent, verb, **options):
    def ask():
        with suppress(ToolError):  # A name that one file defines twice.
            agent.text("relate", verb=verb, **options)

    return milliseconds(ask)


if __name__ == "__main__":
    with scratch_user() as user:
        project = commit(copy_of(Path(sys.argv[1]), user, "project"))
        agent, queries = user.agent(project), Queries(project)
        reach(agent, "embedding")
        started, peak = time.monotonic(), 0

        def is_linked():
            global peak
            time.sleep(0.2)
            peak = max(peak, megabytes(user))
            return not agent.data("status")["unlinked"]

        wait_until(is_linked, HOURS)
        row("links complete after keywords, s; peak MB", time.monotonic() - started, peak)
        longest = max(
            (p for p in queries.files if "test" not in str(p.relative_to(project))), key=lambda p: p.stat().st_size
        )
        lines = longest.read_text(errors="replace").count("\n")
        first = timed(agent, "reaching-definitions", symbol=f"{longest.relative_to(project)}:{lines // 2}")
        row(f"first flow verb, in {lines:,} lines, ms", first, "")
        row("verb", "p50 ms", "p95 ms")
        for verb, count in COUNTS.items():
            symbols = list(functions(agent, queries, count + 1))
            times = [
                timed(agent, verb, symbol=symbol, **({"to": other} if verb == "shortest-path" else {}))
                for symbol, other in pairwise(symbols)
            ]
            row(verb, *percentiles(times))
        with queries.rng.choice(queries.files).open("a") as file:
            file.write("\nfresh = 1\n")
        row("impact of the diff", timed(agent, "impact"), "")
