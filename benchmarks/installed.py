"""Times `search_docs` through MCP on an installed package: `python -m benchmarks.installed [REQUIREMENT]`

The first answer is timed in five new daemons, each of which has indexed the project and answered nothing else.
"""

import re
import statistics
import subprocess
import sys

from benchmarks.measuring import Queries, milliseconds, percentiles, reach, row, scratch_user
from tests.conftest import write

if __name__ == "__main__":
    requirement, firsts = (sys.argv[1:] or ["flask==3.1.0"])[0], []
    name = re.split(r"[^\w-]", requirement)[0]
    for attempt in range(5):
        with scratch_user() as user:
            project = write(user.scratch / "project", {"requirements.txt": requirement, "app.py": "app = 1\n"})
            subprocess.run(["uv", "venv", "-q", "-p", sys.executable], cwd=project, check=True)
            subprocess.run(
                ["uv", "pip", "install", "-q", "-p", ".venv", "--no-deps", requirement], cwd=project, check=True
            )
            agent, queries = user.agent(project), Queries(project)
            reach(agent)

            def search(draw, agent=agent):
                return milliseconds(agent.text, "search_docs", query=draw(), library=name)

            firsts.append(search(queries.question))
            if attempt == 4:
                row("first answer, ms: median, most", statistics.median(firsts), max(firsts))
                for label, draw in zip(("identifier", "question"), queries.kinds, strict=True):
                    row(f"{label}, ms: p50, p95", *percentiles([search(draw) for _ in range(60)]))
