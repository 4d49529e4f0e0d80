"""Model-labelled questions on real code that the ranker was not fitted to: some modules of the standard library."""

import statistics
import sysconfig
from pathlib import Path

import pytest
from conftest import write

from codelode.setup_cli.bench import ndcg

MODULES = "bisect colorsys copy filecmp fnmatch getpass glob graphlib netrc queue sched secrets shlex textwrap"
GOLDEN = {
    "TopologicalSorter": ("graphlib.py", "TopologicalSorter"),
    "insortLeft": ("bisect.py", "insort_left"),
    "TextWrapper.fill": ("textwrap.py", "TextWrapper.fill"),
    "token_urlsafe": ("secrets.py", "token_urlsafe"),
    "remove common leading whitespace": ("textwrap.py", "dedent"),
    "translate a shell pattern to a regular expression": ("fnmatch.py", None),
    "convert RGB to HSV": ("colorsys.py", "rgb_to_hsv"),
    "how is a cycle detected": ("graphlib.py", None),
    "cancel a scheduled event": ("sched.py", "scheduler.cancel"),
    "prompt for a password with echo turned off": ("getpass.py", None),
    "are two files the same": ("filecmp.py", None),
    "clone an object and everything it refers to": ("copy.py", None),
    "make a string safe to pass on a command line": ("shlex.py", "quote"),
    "wait until workers have finished every job": ("queue.py", "Queue.join"),
}


@pytest.mark.parametrize(("mode", "least"), [("auto", 0.9), ("keyword", 0.75)])
def test_golden_questions_keep_their_answers(regular, tmp_path_factory, mode, least):
    library = Path(sysconfig.get_path("stdlib"))
    files = {f"{name}.py": (library / f"{name}.py").read_bytes() for name in MODULES.split()}
    agent = regular.agent(write(tmp_path_factory.mktemp("library"), files))
    agent.wait()
    scores = {}
    for query, (path, name) in GOLDEN.items():
        hits = agent.search(query, mode=mode, limit=10)["results"]
        places = [(hit["path"] if name in (None, hit["name"], *hit["also"]) else "", 0, 0) for hit in hits]
        scores[query] = ndcg(places, [{"path": path}])
    assert statistics.mean(scores.values()) >= least, scores
    assert [scores[query] for query in GOLDEN if " " not in query] == [1, 1, 1, 1]
