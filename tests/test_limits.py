"""Every limit, tried under a cap on memory and CPU time: past one, the reply names it and the rest still works."""

import json
import signal
import socket
import sys

import pytest
from conftest import SHOP, ToolError, User, capped, write

from codelode.contract.framing import MAX_REQUEST_BYTES, Framer, encode
from codelode.daemon.admission import MAX_CALLS_PER_PROJECT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")


@pytest.fixture(scope="module")
def user(tmp_path_factory, models):
    """Each process of this user's may take 1.5 GB of data and a minute of CPU time."""
    user = capped(User(tmp_path_factory.mktemp("home")), "-d 1500000", "-t 60")
    user.run("daemon", "start")
    pid = (user.home / "daemon.lock").read_text()
    yield user
    user.leave()
    assert (user.home / "daemon.lock").read_text() == pid, "the daemon was replaced, which a shim would hide"


def test_files_past_a_limit_are_named_and_cost_nothing_else(user, tmp_path):
    files = {
        "huge.py": "x = 1\n" * 250_001,
        "wide.js": "var early = 1, a = '" + "z" * 1_400_000 + "';\nfunction afterTheLine() {}\n",
        "blob.py": "b" * 60_000,
        "deep.yaml": "".join(" " * depth + "a:\n" for depth in range(300)),
        "deep.js": "x = " + "[" * 50_000,
        "d/" * 201 + "low.py": "x = 1\n",
        ".codelodeignore": "*a" * 400 + "b\n" + "y" * 1001 + "\n" + "n\n" * 10_001,
        "a" * 200: "x = 1\n",
    }
    agent = user.agent(write(tmp_path, SHOP | files))
    status = agent.wait()
    named = {entry["path"]: entry["reason"] for entry in status["skipped"] + status["warnings"]}
    assert "1,500,000 bytes" in named["huge.py"]
    assert "500,000 characters" in named["wide.js"]
    assert "nesting" in named["deep.yaml"]
    assert "200 folders" in named["d/" * 200 + "d"]
    assert "1,000 characters" in named[".codelodeignore"]
    assert "10,000" in named[".codelodeignore"]
    assert agent.paths("afterTheLine")[0] == "wide.js"
    assert agent.paths("apply_coupon")[0] == "shop/cart.py"
    assert len(agent.text("search", query="early")) < 1000


def test_an_ignore_file_past_its_limit_stops_indexing_by_name(user, tmp_path):
    """To go on without it would index what it is there to keep out."""
    agent = user.agent(write(tmp_path, {"a.py": "x = 1\n", ".aiignore": "#" * 1_000_001}))
    assert ".aiignore cannot be used: over the size limit of 1,000,000 bytes" in agent.wait("error")["error"]
    write(tmp_path, {".aiignore": "b.py\n"})
    assert agent.files() == {"a.py", ".aiignore"}


def test_a_notebook_on_one_line_keeps_its_cells_and_loses_its_pictures(user, tmp_path):
    picture = {"output_type": "display_data", "data": {"image/png": "iVBORw0K" * 400_000}}
    cells = [{"cell_type": "code", "outputs": [picture], "source": [f"def {name}():\n", " pass"]} for name in "fg"]
    agent = user.agent(write(tmp_path, {"n.ipynb": json.dumps({"cells": cells})}))
    assert agent.wait()["warnings"] == []
    assert "def g()" in agent.text("read", target="g")
    assert agent.paths("regex:iVBOR") == []


def test_arguments_past_a_limit_are_refused_by_name(user, tmp_path):
    agent = user.agent(
        write(tmp_path, SHOP | {"a" * 200: "x\n", "zh.md": "# 权限\n\n" + "检查用户权限后调用函数" * 2000})
    )
    agent.wait()
    for tool, arguments, limit in [
        ("search", {"query": "a" * 50_001}, "50,000 characters"),
        ("search", {"query": "a" * 40_000_000}, "4,000,000 bytes"),
        ("search", {"query": "x", "limit": 1001}, "1 to 1000"),
        ("search", {"query": "x", "file_pattern": "*" * 1001}, "1,000 characters"),
        ("search", {"query": "x", "file_pattern": "{a,b}" * 30}, "limit"),
        ("search", {"query": "regex:(a{1000}){1000}(a{1000}){1000}"}, "1,000,000"),
        ("reindex", {"ignore": ["a"] * 1001}, "1,000 entries"),
    ]:
        with pytest.raises(ToolError, match=limit):
            agent.text(tool, **arguments)
    try:
        assert agent.paths("x", file_pattern="*a" * 12 + "*b") == []
    except ToolError as error:
        assert "limit of 2 s" in str(error)
    with pytest.raises(ToolError):
        agent.text("search", query="half a pair \ud83d")
    assert "zh.md" in agent.paths(" ".join(["权限", *(f"word{n}" for n in range(2000))]), rerank=True)


def test_a_flood_of_calls_is_refused_by_name_and_spares_other_projects(user, tmp_path):
    flooder = user.agent(write(tmp_path / "one", {"a.txt": "a" * 60 + "!\n"}))
    other = user.agent(write(tmp_path / "two", SHOP))
    flooder.wait(), other.wait()
    slow = {"name": "search", "arguments": {"query": "regex:^(a|aa)+(a|aa)+\\1$"}}
    for number in range(MAX_CALLS_PER_PROJECT + 1):
        flooder.send(id=f"flood{number}", method="tools/call", params=slow)
    assert "limit of 256 unanswered calls" in flooder.process.stdout.readline().decode()
    assert other.paths("apply_coupon")[0] == "shop/cart.py"
    flooder.process.send_signal(signal.SIGKILL)
    flooder.process.communicate()


def test_the_daemon_refuses_an_oversized_request_and_keeps_the_connection(user, tmp_path):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(user.data("info")["socket"])
        replies = connection.makefile("rb")
        connection.sendall(encode({"project": str(tmp_path)}))
        replies.readline()
        connection.sendall(encode({"jsonrpc": "2.0", "id": 7, "method": "ping", "params": "a" * MAX_REQUEST_BYTES}))
        connection.sendall(encode({"jsonrpc": "2.0", "id": 8, "method": "ping"}))
        first, second = json.loads(replies.readline()), json.loads(replies.readline())
    assert (first["id"], second["id"]) == (7, 8)
    assert "4,000,000 bytes" in first["error"]["message"]


def test_an_oversized_request_is_answered_wherever_its_id_stands():
    parameters = {"id": 1, "query": "a" * 3000}
    for request in ({"id": "x", "params": parameters}, {"params": parameters, "jsonrpc": "2.0", "id": "x"}):
        data, framer = encode(request) + b"{}\n", Framer(2000)
        refusal, following = (message for at in range(0, len(data), 7) for message in framer.feed(data[at : at + 7]))
        assert (json.loads(refusal.reply)["id"], following) == ("x", b"{}\n")
