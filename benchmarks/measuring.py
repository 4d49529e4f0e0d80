"""What the benchmarks share: a user with a throwaway home, queries drawn from a tree, and clocks."""

import random
import re
import shutil
import statistics
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.conftest import User, wait_until

HOURS = 7200
FORMS = ("what happens to the {} after {}", "where is {} checked against {}", "convert {} and store {}")


@contextmanager
def scratch_user(**settings):
    """`user.scratch` is a folder that goes with the user."""
    with tempfile.TemporaryDirectory() as folder:
        user = User(Path(folder, "home"))
        user.scratch = Path(folder).resolve()
        user.environment |= {f"CODELODE_{name.upper()}": str(value) for name, value in settings.items()}
        try:
            yield user
        finally:
            user.leave()


def copy_of(tree, user, name):
    return shutil.copytree(tree, user.scratch / name, symlinks=True)


def reach(agent, *states):
    def reached():
        time.sleep(0.03)
        return (status := agent.data("status"))["state"] in (*states, "ready", "error") and status

    status = wait_until(reached, HOURS)
    assert not status["error"], status["error"]
    return status


class Queries:
    """Made of the tree's own identifiers. None is used twice."""

    def __init__(self, tree, seed=1):
        self.rng = random.Random(seed)
        code = sorted(path for path in tree.rglob("*") if path.suffix in (".py", ".c", ".go", ".js", ".ts", ".rs"))
        self.files = [path for path in code if path.is_file() and 2000 < path.stat().st_size < 100_000]
        text = " ".join(path.read_text(errors="replace") for path in self.rng.choices(self.files, k=600))
        self.names = sorted(set(re.findall(r"\b[a-z]{3,}(?:_[a-z]{2,}|[A-Z][a-z]+)+\b", text)))
        self.rng.shuffle(self.names)
        self.kinds = (self.identifier, self.question)

    def identifier(self):
        return self.names.pop()

    def question(self):
        phrases = (" ".join(re.findall(r"[A-Z]?[a-z]+", name)).lower() for name in self.rng.sample(self.names, 2))
        return self.rng.choice(FORMS).format(*phrases)


def milliseconds(action, *arguments, **options):
    started = time.perf_counter()
    action(*arguments, **options)
    return 1000 * (time.perf_counter() - started)


def percentiles(times):
    """p50 and p95."""
    return statistics.median(times), sorted(times)[int(0.95 * len(times))]


def search_times(agent, draw, count=100):
    """With a pause between searches, in which background work takes up again."""
    times = []
    for _ in range(count):
        times.append(milliseconds(agent.text, "search", query=draw()))
        time.sleep(0.01)
    return percentiles(times)


def daemon_of(user):
    return psutil.Process(int((user.home / "daemon.lock").read_text()))


def megabytes(user):
    """The resident memory of the daemon and its processes. Pages that they share count once for each."""
    daemon, total = daemon_of(user), 0
    for process in (daemon, *daemon.children()):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total / 2**20


def row(*cells):
    print("|", " | ".join(f"{cell:,.1f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)
