"""Fixtures that run the real thing: the `codelode` command, its daemon, the shim and the model."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from codelode.models.catalog import EMBEDDER, RERANKER
from codelode.models.converting import converted

# The tests start Python hundreds of times, and compiling the daemon's imports doubles the time that a start takes.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
REPOSITORY = Path(__file__).parents[1]
COMMAND = str(Path(sys.executable).with_name("codelode"))
SHOP = {
    "shop/cart.py": '''\
"""A shopping cart."""


class Cart:
    """Holds what a customer means to buy, until the order is placed or abandoned."""

    def add_item(self, item, quantity):
        self.lines.append((item, quantity))
        self.subtotal += item.price * quantity

    def apply_coupon(self, coupon, now):
        if coupon.expires_at < now:
            raise ValueError("the coupon has expired")
        self.subtotal -= coupon.amount
''',
    "shop/network.py": """\
import time


def call_with_backoff(action, attempts=5):
    for attempt in range(attempts):
        try:
            return action()
        except ConnectionError:
            time.sleep(2**attempt)
    raise TimeoutError(action)


def parse_address(text):
    host, _, port = text.rpartition(":")
    return host, int(port)
""",
    "web/thumbnails.js": """\
export function resizeImage(image, width) {
  const height = Math.round((image.height * width) / image.width);
  return image.scale(width, height);
}
""",
    "auth/hash.go": """\
package auth

func DigestPassword(plain string, salt []byte) []byte {
\treturn argon2.IDKey([]byte(plain), salt, 1, 64*1024, 4, 32)
}
""",
    "README.md": "# Shop\n\nSells things.\n\n## Deployment\n\nPush the container to the registry, then roll it out.\n",
}
# Shares no word, nor the stem of one, with shop/network.py.
QUESTION = "repeat failing requests, waiting exponentially longer between them"


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def write(root, files):
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def git(root, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "protocol.file.allow=always"]
    command = ["git", *identity, "-C", root, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def commit(root, message="change"):
    if not (root / ".git").exists():
        git(root, "init", "-q", "-b", "main")
    git(root, "add", "-A")
    git(root, "commit", "-qm", message)
    return root


class ToolError(Exception):
    pass


class Agent:
    """Talks to a shim over stdio."""

    def __init__(self, user, project):
        self.root, self.calls = project, 0
        self.process = subprocess.Popen(
            [user.command, "mcp"],
            cwd=project,
            env=user.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        client = {"name": "test", "version": "1"}
        self.hello = self.request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self.send(method="notifications/initialized")

    def send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method, **parameters):
        self.calls += 1
        self.send(id=self.calls, method=method, params=parameters)
        reply = json.loads(self.process.stdout.readline())
        assert reply["id"] == self.calls
        if "error" in reply:
            raise ToolError(reply["error"]["message"])
        return reply["result"]

    def text(self, tool, **arguments):
        result = self.request("tools/call", name=tool, arguments=arguments)
        if result.get("isError"):
            raise ToolError(result["content"][0]["text"])
        return result["content"][0]["text"]

    def data(self, tool, **arguments):
        return json.loads(self.text(tool, format="json", **arguments))

    def search(self, query, **options):
        """The first reply that does not own up to pending work, which a busy machine may cause."""

        def attempt():
            reply = self.data("search", query=query, **options)
            return not any("pending" in notice for notice in reply["notices"]) and reply

        return wait_until(attempt)

    def paths(self, query, **options):
        return [hit["path"] for hit in self.search(query, **options)["results"]]

    def files(self):
        """Every indexed file that has any text."""
        return set(self.paths(r"regex:\S", limit=1000))

    def skipped(self):
        return {entry["path"]: entry["reason"] for entry in self.wait("embedding", "ready")["skipped"]}

    def wait(self, *states):
        return wait_until(lambda: (status := self.data("status"))["state"] in (states or ["ready"]) and status)

    def close(self):
        """Returns what the shim wrote that was not read."""
        return self.process.communicate(timeout=30)[0]


class User:
    """Someone with state folders of their own. Only the model cache is shared."""

    def __init__(self, home, command=COMMAND):
        self.home, self.command, self.agents = home, command, []
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("CODELODE_", "CLAUDE_", "GIT_"))}
        self.environment = {**inherited, "CODELODE_HOME": str(home), "CODELODE_DEVICE": "cpu"}

    def run(self, *arguments, cwd="/", check=True):
        command = [self.command, *map(str, arguments)]
        done = subprocess.run(command, cwd=cwd, env=self.environment, capture_output=True, text=True)
        assert "Traceback" not in done.stderr
        assert not check or done.returncode == 0, done.stderr
        return done

    def fails(self, *arguments, cwd="/"):
        done = self.run(*arguments, cwd=cwd, check=False)
        assert done.returncode != 0
        assert done.stderr.count("\n") == 1
        return done.stderr

    def data(self, *arguments, cwd="/"):
        return json.loads(self.run(*arguments, "--json", cwd=cwd).stdout)

    def agent(self, project):
        self.agents.append(Agent(self, project))
        return self.agents[-1]

    def dismiss_agents(self):
        for agent in self.agents:
            if agent.process.returncode is None:
                agent.close()

    def leave(self):
        self.dismiss_agents()
        self.run("daemon", "stop", check=False)


def capped(user, *limits, as_ordinary_user=False):
    """Runs the user's commands under `ulimit` options, or without root's power to read anything."""
    drop = "setpriv --bounding-set=-dac_override,-dac_read_search " * (as_ordinary_user and os.getuid() == 0)
    script = "".join(f"ulimit {limit}\n" for limit in limits) + f'exec {drop}"{user.command}" "$@"\n'
    launcher = write(user.home, {"launcher": f"#!/bin/sh\n{script}"}) / "launcher"
    launcher.chmod(0o700)
    user.command = str(launcher)
    return user


@pytest.fixture(scope="session")
def models():
    """Fetches the models once, the way the daemon does."""
    for model, precision in ((EMBEDDER, "int8"), (EMBEDDER, "float32"), (RERANKER, "int8")):
        converted(model.name, precision)


@pytest.fixture(scope="session")
def regular(tmp_path_factory, models):
    """A user whose daemon serves many tests."""
    user = User(tmp_path_factory.mktemp("home"))
    yield user
    user.leave()
    assert not [log for log in user.home.glob("daemon.log*") if "Traceback" in log.read_text()]


@pytest.fixture
def user(tmp_path_factory, models):
    """A user with a daemon for this test alone."""
    user = User(tmp_path_factory.mktemp("home"))
    yield user
    user.leave()


@pytest.fixture
def open_project(regular, tmp_path):
    """Writes files, if any are given, and connects an agent to their folder."""
    agents = []

    def connect(files=None, root=tmp_path):
        agents.append(regular.agent(write(root, files or {})))
        return agents[-1]

    yield connect
    for agent in agents:
        agent.close()


@pytest.fixture(scope="session")
def shop(regular, tmp_path_factory):
    """An agent on a fully indexed project that no test changes."""
    agent = regular.agent(commit(write(tmp_path_factory.mktemp("shop"), SHOP)))
    agent.wait()
    return agent
