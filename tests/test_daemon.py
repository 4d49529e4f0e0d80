"""One daemon, private to its user, that survives what happens to it."""

import json
import os
import signal
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from conftest import QUESTION, SHOP, ToolError, User, wait_until, write

from codelode.daemon.indexing.jobs import Examine
from codelode.daemon.indexing.parsers import Parsers
from codelode.daemon.workspace.files import Source

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def processes_of(user, containing=b"codelode.daemon"):
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            own = f"CODELODE_HOME={user.home}\0".encode() in (entry / "environ").read_bytes()
            if own and containing in (entry / "cmdline").read_bytes():
                found.append(int(entry.name))
        except OSError:
            continue
    return found


@linux_only
def test_six_clients_at_once_share_one_daemon(user, tmp_path):
    projects = [write(tmp_path / str(number), SHOP) for number in range(6)]
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda project: user.agent(project).paths("apply_coupon")[0], projects))
    assert answers == ["shop/cart.py"] * 6
    assert "running already" in user.run("daemon", "run").stderr
    assert len(processes_of(user, b"codelode.daemon\0")) == 1
    user.run("daemon", "stop")
    assert processes_of(user) == []
    assert not list(user.home.rglob("*-wal"))
    assert [entry["path"] for entry in user.data("list")["projects"]] == list(map(str, projects))


def test_state_is_closed_to_other_users(regular, shop):
    files = list(regular.home.rglob("*"))
    assert any(stat.S_ISSOCK(path.stat().st_mode) for path in files)
    assert [path for path in files if path.stat().st_mode & 0o077] == []


@linux_only
def test_an_agent_does_not_notice_a_killed_daemon(user, tmp_path):
    agent = user.agent(write(tmp_path, SHOP))
    agent.wait()
    old, pid = processes_of(user), user.data("info")["pid"]
    os.kill(pid, signal.SIGSTOP)
    threading.Timer(0.3, os.kill, (pid, signal.SIGKILL)).start()  # While the next request is unanswered.
    assert agent.paths("apply_coupon")[0] == "shop/cart.py"
    assert wait_until(lambda: not set(old) & set(processes_of(user)))


def test_a_corrupt_index_and_cache_are_rebuilt(user, tmp_path):
    agent = user.agent(write(tmp_path, SHOP))
    agent.wait()
    for keep in (0, 8192, 20_000):
        user.run("daemon", "stop")
        for file in user.home.rglob("*.sqlite"):
            data = file.read_bytes()
            file.write_bytes(data[:keep] + b"\xff" * (len(data) - keep))
        assert user.data("list")["projects"][0]["state"] != "error"
        assert agent.paths("apply_coupon")[0] == "shop/cart.py"
        assert agent.wait()["vectors"]["computed"] > 10


def test_full_and_clear_rebuild_the_same_index(open_project):
    agent = open_project(SHOP)
    before = agent.wait()["chunks"], agent.paths(QUESTION)
    agent.text("reindex", full=True)
    assert agent.data("search", query="apply_coupon")["results"][0]["path"] == "shop/cart.py"
    assert "expires_at" in agent.text("read", target="apply_coupon")
    assert (agent.wait()["chunks"], agent.paths(QUESTION)) == before
    agent.text("reindex", clear=True)
    assert (agent.wait()["chunks"], agent.paths(QUESTION)) == before


def test_a_parser_that_dies_is_replaced_and_the_file_keeps_its_text(tmp_path, monkeypatch):
    write(tmp_path, {**SHOP, "tree_sitter_fatal.py": "import os\nos.abort()\n", "a.fatal": "def f():\n  pass\n"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    parsers, jobs = Parsers(1), [Examine("a.fatal", ""), Examine("shop/cart.py", "")]
    updates = parsers.for_saves.submit(Source(str(tmp_path), 10_000, {".fatal": "fatal"}), jobs).result()
    parsers.close()
    assert [update.entry.chunks[-1][0][2] for update in updates] == ["lines", "method"]


def test_a_long_home_gets_a_short_socket(tmp_path, models):
    user = User(tmp_path / ("long" * 40))
    try:
        assert user.agent(write(tmp_path / ("wide" * 40), SHOP)).paths("apply_coupon")[0] == "shop/cart.py"
        assert len(user.data("info")["socket"]) < 100
    finally:
        user.leave()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("settings.toml", "device = tpu", "not valid TOML"),
        ("settings.toml", "max_file_bytes = -1", "max_file_bytes = -1"),
        ("settings.toml", '[extensions]\npyx = "pithon"', "no language 'pithon'"),
        ("projects.json", '{"format": 2}', "newer codelode"),
        ("projects.json", "{", "not plain JSON"),
    ],
)
def test_a_daemon_that_cannot_start_says_why_and_harms_nothing(user, tmp_path, name, content, cause):
    write(user.home, {name: content})
    assert cause in user.fails("status", cwd=tmp_path)
    assert (user.home / name).read_text() == content


def test_the_shim_passes_on_why_the_daemon_cannot_start(user, tmp_path):
    write(user.home, {"settings.toml": "colour = 1"})
    with pytest.raises(ToolError, match=r"cannot start.*colour"):
        user.agent(tmp_path)


def test_a_home_that_cannot_be_made_is_explained(user, tmp_path):
    user.environment["CODELODE_HOME"] = str(write(tmp_path, {"file": ""}) / "file/home")
    assert "cannot start" in user.fails("status", cwd=tmp_path)


def test_the_shim_answers_what_was_asked_before_its_input_closed(regular, shop):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    lines = [json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}), "not json"]
    lines += [json.dumps({"jsonrpc": "2.0", "id": "two", "method": "tools/list"})]
    done = subprocess.run(
        [regular.command, "mcp"], input="\n".join(lines) + "\n", env=regular.environment, text=True, capture_output=True
    )
    assert {1, "two"} <= {json.loads(line).get("id") for line in done.stdout.splitlines()}


@pytest.fixture
def hub(user, tmp_path_factory):
    """A model hub on loopback that stalls until released and then has nothing, and a user without the model."""
    release, agents = threading.Event(), []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            agents.append((self.path, self.headers["User-Agent"], self.headers["Authorization"]))
            release.wait(200)
            self.send_error(404)

        do_GET = do_HEAD

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    empty = str(tmp_path_factory.mktemp("empty"))
    user.environment.pop("HF_HUB_CACHE", None)
    user.environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_TOKEN": "made-up"}
    user.environment |= {"HOME": empty, "HF_HOME": empty, "XDG_CACHE_HOME": empty, "NO_PROXY": "127.0.0.1"}
    yield release, agents
    release.set()
    server.shutdown()


def test_keywords_answer_while_the_model_downloads_and_when_it_cannot_be_had(user, hub, tmp_path):
    release, requests = hub
    assert "keyword search works" in user.run("--setup", cwd=write(tmp_path, SHOP)).stdout
    user.run("daemon", "stop")
    del user.environment["HF_ENDPOINT"]  # Only the shell that ran --setup knew the mirror.
    requests.clear()
    agent = user.agent(tmp_path)
    reply = agent.search("has the coupon expired")
    assert reply["results"][0]["name"] == "Cart.apply_coupon"
    assert reply["notices"] == ["keyword search only: the embedding model is still downloading"]
    assert agent.data("status")["state"] == "embedding"
    path, client, authorization = wait_until(lambda: requests)[0]
    assert "/resolve/2ab6fa8e" in path
    assert ("agent/" not in client, authorization) == (True, None)
    release.set()
    assert "cannot be had" in agent.wait("error")["error"]
    reply = agent.search("has the coupon expired", mode="semantic")
    assert reply["results"][0]["name"] == "Cart.apply_coupon"
    assert "unavailable" in reply["notices"][0]
    assert "cannot be had" in user.run("doctor", cwd=tmp_path, check=False).stdout


def test_a_cold_start_needs_no_network_nor_pythons_sqlite_and_writes_only_json_rpc(user, hub, tmp_path):
    """`Agent` fails on any line that is not the answer to its request."""
    user.environment |= {name: os.environ.get(name, "") for name in ("HOME", "XDG_CACHE_HOME")}  # The model is cached.
    without = write(tmp_path / "site", {"sitecustomize.py": "import sys\nsys.modules['_sqlite3'] = None\n"})
    user.environment |= {"PYTHONPATH": str(without), "PYTHONWARNINGS": "always"}
    agent = user.agent(write(tmp_path / "project", SHOP))
    assert agent.wait("ready", "error")["error"] is None
    assert agent.paths(QUESTION)[0] == "shop/network.py"
    assert (agent.close(), hub[1]) == (b"", [])


def test_a_shim_in_the_home_directory_starts_no_scan(user, tmp_path):
    user.environment["HOME"] = str(write(tmp_path, {"one/a.py": "x = 1\n", "two/b.py": "x = 1\n"}))
    with pytest.raises(ToolError, match=r"home directory.*--project"):
        user.agent(tmp_path).text("search", query="x")
    assert user.data("list")["projects"] == []


def test_no_library_leaves_telemetry_behind(user, tmp_path):
    models = Path(user.data("info")["models"])
    user.run("daemon", "stop")
    (tmp_path / "cache/codelode").mkdir(parents=True)
    (tmp_path / "cache/codelode/models").symlink_to(models)
    user.environment |= {"HOME": str(tmp_path / "nobody"), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    user.environment.pop("CI", None)
    user.agent(write(tmp_path / "project", SHOP)).wait()
    user.run("daemon", "stop")
    assert sorted(path.name for path in tmp_path.glob("*")) == ["cache", "project"]
    assert [path.name for path in tmp_path.glob("cache/*")] == ["codelode"]


@pytest.mark.parametrize(("version", "replaced"), [("0.0.1", True), ("99.0.0", False)])
def test_only_an_older_daemon_is_replaced(user, version, replaced):
    script = f"import codelode; codelode.__version__ = '{version}'; import codelode.daemon.__main__ as m; m.main()"
    with subprocess.Popen([sys.executable, "-c", script], env=user.environment) as daemon:
        try:
            wait_until((user.home / "daemon.sock").exists)
            assert (user.data("info")["pid"] != daemon.pid) == replaced
        finally:
            daemon.terminate()


def test_patterns_given_at_the_same_time_are_all_remembered(regular, tmp_path):
    patterns = [f"d{number}/" for number in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda pattern: regular.run("reindex", "--ignore", pattern, cwd=tmp_path), patterns))
    assert sorted(regular.data("status", cwd=tmp_path)["ignore"]) == patterns
