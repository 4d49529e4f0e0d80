"""Time, memory and disk until a tree is searchable by keyword and symbol: `python -m benchmarks.scale TREE...`

The trees are indexed where they are, and not changed.
"""

import sys
import time
from pathlib import Path

from benchmarks.measuring import Queries, megabytes, row, scratch_user, search_times


def measure(tree):
    queries = Queries(tree)
    with scratch_user() as user:
        started, peak = time.monotonic(), 0
        agent = user.agent(tree)
        while (status := agent.data("status"))["state"] == "indexing":
            peak = max(peak, megabytes(user))
        seconds = time.monotonic() - started
        assert not status["error"], status["error"]
        agent.search(queries.question())
        time.sleep(1 + seconds / 10)  # For the first vectors, and the merging that follows a build.
        times = [f"{p50:.1f}, {p95:.1f}" for p50, p95 in (search_times(agent, draw) for draw in queries.kinds)]
        peak = max(peak, megabytes(user))
        user.run("daemon", "stop")
        disk = sum(file.stat().st_size for file in (user.home / "indexes").rglob("*")) >> 20
        row(tree.name, f"{status['files']:,}", f"{status['chunks']:,}", seconds, round(peak), f"{disk:,}", *times)


if __name__ == "__main__":
    row("tree", "files", "chunks", "s", "peak MB", "index MB", "identifier p50, p95 ms", "question p50, p95 ms")
    for path in sys.argv[1:]:
        measure(Path(path).resolve())
