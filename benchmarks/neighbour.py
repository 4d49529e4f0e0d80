"""What the daemon costs its machine and its searches: `python -m benchmarks.neighbour SMALL MEDIUM LARGE`"""

import sys
import time
from pathlib import Path

from benchmarks.measuring import Queries, copy_of, daemon_of, megabytes, reach, row, scratch_user, search_times
from codelode.contract.settings import Settings
from codelode.daemon.upkeep import TICK_S

IDLE_WATCH_S = 60


def searches(label, agent, queries):
    row(label, *search_times(agent, queries.identifier), *search_times(agent, queries.question))


def main(small, medium, large):
    with scratch_user() as user:
        agent = user.agent(copy_of(small, user, "small"))
        queries = Queries(agent.root)
        reach(agent)
        agent.search(queries.question())
        time.sleep(2)
        row("Searches of the small tree, ms", "identifier p50", "p95", "question p50", "p95")
        searches("nothing else to do", agent, queries)

        for number in range(9):
            twin = user.agent(copy_of(small, user, f"twin{number}"))
            assert reach(twin)["vectors"]["computed"] == 0
            twin.search(queries.question())
        time.sleep(Settings().idle_seconds + 2 * TICK_S)
        before = sum(daemon_of(user).cpu_times())
        time.sleep(IDLE_WATCH_S)
        share = (sum(daemon_of(user).cpu_times()) - before) / IDLE_WATCH_S
        idle = f"{megabytes(user):.0f} MB, {len(daemon_of(user).children())} child processes, {share:.2%} of a core"
        first_ms = search_times(agent, queries.question, 1)[0]

        other = user.agent(copy_of(medium, user, "medium"))
        reach(other, "embedding")
        time.sleep(2)
        searches("while the medium tree is embedded", agent, queries)

        builder = user.agent(copy_of(large, user, "large"))
        builder.data("status")
        time.sleep(2)
        searches("while the large tree is built", agent, queries)
        assert builder.data("status")["state"] == "indexing", "the large tree is too small"
        print(f"Idle with ten projects: {idle}. The next question: {first_ms:.0f} ms.")

    with scratch_user() as user:
        agent = user.agent(copy_of(medium, user, "medium"))
        reach(agent, "embedding")
        for draw in Queries(agent.root).kinds:
            search_times(agent, draw, 300)
        print(f"Searching and embedding the medium tree alone: {megabytes(user):.0f} MB.")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
