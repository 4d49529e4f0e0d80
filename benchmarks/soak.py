"""Clients search while files change and processes are killed: `python -m benchmarks.soak [SEARCHES [KILLS]]`

Every returned line must be that line of a version of its file that existed during the call, and a save that finished
before a search began must be found by it or be called pending. It exits with 1 if anything fails.
"""

import json
import random
import statistics
import sys
import threading
import time
from collections import Counter, defaultdict, deque
from contextlib import closing, suppress

import apsw
import psutil

from benchmarks.measuring import daemon_of, megabytes, percentiles, reach, row, scratch_user
from tests.conftest import ToolError, commit

CLIENTS, PROJECTS, FILES = 8, 3, 60
EDIT_PAUSE_S, HANG_S, VERSIONS_KEPT = 0.04, 60, 200
WORDS = "order cart price ship tax stock refund invoice coupon basket parcel ledger".split()  # noqa: SIM905
VICTIMS = ("daemon", "worker", "host", "shim")
STORES = {
    "indexes MB": "indexes/*/*.sqlite",
    "their WALs MB": "indexes/*/*-wal",
    "vector cache MB": "*.sqlite",
    "its WAL MB": "*-wal",
    "log MB": "*.log*",
}


class Tree:
    """A project that remembers what each file held, and when."""

    def __init__(self, root, seed):
        self.root, self.rng, self.serial = root, random.Random(seed), 0
        self.lock, self.versions = threading.Lock(), defaultdict(lambda: deque(maxlen=VERSIONS_KEPT))
        self.markers = {}  # By path, the name that only its present version has.
        for number in range(FILES):
            self.save(self.path(number))
        commit(root)

    def path(self, number):
        return f"pkg{number % 6}/module{number}.py"

    def edit(self):
        path = self.path(self.rng.randrange(FILES))
        self.save(path, delete=self.rng.random() < 0.1)

    def save(self, path, delete=False):
        self.serial += 1
        marker, file = f"marker_{self.serial}_end", self.root / path
        lines = [""] * self.rng.randrange(4) + [f"{marker} = 1"]
        for a, b in (self.rng.sample(WORDS, 2) for _ in range(self.rng.randint(2, 8))):
            lines += ["", "", f"def {a}_{b}({a}):", f'    """Works out the {b}."""', f"    return {a}.{b} * 2"]
        file.parent.mkdir(parents=True, exist_ok=True)
        with self.lock:
            self.markers.pop(path, None)
            history = self.versions[path]
            history.append([time.monotonic(), float("inf"), [] if delete else lines])
        if delete:
            file.unlink(missing_ok=True)
        elif self.serial % 2:
            file.write_text("\n".join(lines) + "\n")
        else:
            (draft := self.root.with_suffix(".draft")).write_text("\n".join(lines) + "\n")
            draft.rename(file)
        with self.lock:
            if len(history) > 1:
                history[-2][1] = time.monotonic()
            self.markers |= {} if delete else {path: marker}

    def is_true(self, hit, started, ended):
        with self.lock:
            held = [lines for since, until, lines in self.versions[hit["path"]] if since <= ended and until >= started]
        return any("\n".join(lines[hit["start_line"] - 1 : hit["end_line"]]) == hit["snippet"] for lines in held)


class Soak:
    def __init__(self, user, searches, kills):
        self.user, self.searches, self.kills = user, searches, kills
        self.trees = [Tree(user.scratch / f"project{number}", number) for number in range(PROJECTS)]
        self.agents = [user.agent(self.trees[number % PROJECTS].root) for number in range(CLIENTS)]
        self.killed_shims, self.asked_at = set(), [0.0] * CLIENTS
        self.counts, self.failures, self.killed = Counter(), Counter(), Counter()
        self.times, self.samples, self.done = [], [], threading.Event()

    def run(self):
        jobs = [(self.edit, [tree]) for tree in self.trees] + [(self.ask, [number]) for number in range(CLIENTS)]
        threads = [threading.Thread(target=self.guarded, args=job, daemon=True) for job in jobs]
        for thread in threads:
            thread.start()
        rng = random.Random(0)
        # The last third has no kills, since a restart would hide a leak.
        while len(self.times) < self.searches and not self.failures["hung clients"]:
            time.sleep(rng.uniform(0.02, 0.2))
            if self.killed.total() < min(self.kills, 1.5 * self.kills * len(self.times) / self.searches):
                self.kill(rng)
            elif self.killed.total() == self.kills:
                self.sample()
            self.failures["hung clients"] += sum(at and time.monotonic() - at > HANG_S for at in self.asked_at)
        self.done.set()
        for thread in threads:
            thread.join(HANG_S)

    def guarded(self, job, arguments):
        try:
            job(*arguments)
        except Exception as error:
            self.failures[f"the script failed: {error!r}"] += 1

    def edit(self, tree):
        while not self.done.wait(EDIT_PAUSE_S * PROJECTS):
            tree.edit()

    def ask(self, number):
        rng, tree = random.Random(number), self.trees[number % PROJECTS]
        while not self.done.is_set():
            with tree.lock:
                path, marker = max(rng.sample(list(tree.markers.items()), 30), key=lambda item: int(item[1][7:-4]))
            a, b = rng.sample(WORDS, 2)
            forms = [marker, f"{a}_{b}", f"how is the {a} of a {b} found", rf"regex:{a}\.{b}"]
            (query,) = rng.choices(forms, [5, 3, 1, 1])
            started = self.asked_at[number] = time.monotonic()
            try:
                reply = self.agents[number].data("search", query=query, limit=4)
            except ToolError as error:
                self.failures[f"errors: {error}"] += 1
                continue
            except (json.JSONDecodeError, BrokenPipeError):
                self.failures["shims that ended by themselves"] += self.agents[number] not in self.killed_shims
                self.agents[number].process.wait()
                self.agents[number] = self.user.agent(tree.root)
                continue
            ended, self.asked_at[number] = time.monotonic(), 0
            self.times.append(1000 * (ended - started))
            is_pending = any("pending" in notice for notice in reply["notices"])
            self.counts.update(hits=len(reply["results"]), pending=is_pending)
            self.failures["wrong hits"] += sum(not tree.is_true(hit, started, ended) for hit in reply["results"])
            if query == marker and tree.markers.get(path) == marker and not is_pending:
                self.counts["saves sought"] += 1
                self.failures["saves missed in silence"] += not any(marker in h["snippet"] for h in reply["results"])

    def kill(self, rng):
        kind = rng.choice(VICTIMS)
        with suppress(psutil.Error, ValueError, IndexError):
            if kind == "shim":
                self.killed_shims.add(agent := rng.choice([a for a in self.agents if a not in self.killed_shims]))
                agent.process.kill()
            else:
                daemon = daemon_of(self.user)
                if daemon.environ().get("CODELODE_HOME") != str(self.user.home):
                    return
                children = [child for child in daemon.children() if f".{kind}" in " ".join(child.cmdline())]
                (daemon if kind == "daemon" else rng.choice(children)).kill()
            self.killed[kind] += 1
            if not self.killed.total() % 20:
                print(f"{self.killed.total()} kills, {len(self.times):,} searches, {+self.failures}", file=sys.stderr)

    def sample(self):
        with suppress(psutil.Error, ValueError, FileNotFoundError):
            daemon = daemon_of(self.user)
            sizes = [sum(f.stat().st_size for f in self.user.home.glob(x)) for x in STORES.values()]
            memory = [daemon.memory_info().rss / 2**20, megabytes(self.user)]
            self.samples.append([*memory, daemon.num_fds(), daemon.num_threads(), *(size / 2**20 for size in sizes)])

    def check_the_end(self):
        for tree in self.trees:
            agent = self.user.agent(tree.root)
            reach(agent)
            found = {hit["path"]: hit["snippet"] for hit in agent.search("regex:^marker", limit=1000)["results"]}
            self.failures["wrong final indexes"] += found != {p: f"{m} = 1" for p, m in tree.markers.items()}
        self.user.run("daemon", "stop")
        for file in self.user.home.rglob("*.sqlite"):
            with closing(apsw.Connection(str(file))) as connection:
                self.failures["failed integrity checks"] += connection.pragma("integrity_check") != "ok"
        self.failures["tracebacks in the log"] += (self.user.home / "daemon.log").read_text().count("Traceback")

    def report(self, seconds):
        print(f"{len(self.times):,} searches and {sum(tree.serial for tree in self.trees):,} edits in {seconds:.0f} s")
        print(f"kills: {dict(self.killed)}; {dict(self.counts)}")
        print("p50 {:.0f} ms, p95 {:.0f} ms, longest {:.0f} ms".format(*percentiles(self.times), max(self.times)))
        print(f"failures: {dict(self.failures)}")
        row("after the last kill, by quarter", "daemon MB", "with its processes", "descriptors", "threads", *STORES)
        size = len(self.samples) // 4
        for quarter in range(4 * bool(size)):
            columns = zip(*self.samples[quarter * size : (quarter + 1) * size], strict=True)
            row(quarter + 1, *map(statistics.median, columns))


def main(searches=102_000, kills=200):
    with scratch_user() as user:
        soak, started = Soak(user, searches, kills), time.monotonic()
        soak.run()
        seconds = time.monotonic() - started
        soak.check_the_end()
        soak.report(seconds)
        if soak.failures.total():
            print((user.home / "daemon.log").read_text()[-5000:])
        return int(bool(soak.failures.total()))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
