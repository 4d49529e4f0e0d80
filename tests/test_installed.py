"""The main job as a user meets it: install the wheel, run --setup, and search from the official MCP client."""

import asyncio
import json
import os
import shutil
import subprocess
from pathlib import Path

import mcp
import pytest
from conftest import QUESTION, REPOSITORY, SHOP, User, commit, write

from codelode.daemon.parsing.terms import terms

UV = os.environ.get("UV") or shutil.which("uv")


def install(folder):
    environment = {**os.environ, "UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    wheel = next((folder / "dist").glob("*.whl"))
    subprocess.run([UV, "tool", "install", "-q", "--reinstall", wheel], cwd=folder, env=environment, check=True)


@pytest.fixture(scope="module")
def installed(tmp_path_factory, models):
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run([UV, "build", "-q", "--out-dir", folder / "dist", REPOSITORY], check=True)
    install(folder)
    user = User(folder / "home", str(folder / "bin/codelode"))
    user.environment["PATH"] = os.defpath
    project = commit(write(folder / "project", SHOP))
    assert "keyword search works" in user.run("--setup", cwd=project).stdout
    user.run("reindex", "--wait", cwd=project)
    user.run("daemon", "stop")  # The server that .mcp.json names has to start it again.
    yield user, project, json.loads((project / ".mcp.json").read_text())["mcpServers"]["codelode"]
    user.leave()


def test_the_question_shares_no_word_with_its_answer():
    assert not set(terms(QUESTION).split()) & set(terms("shop/network.py " + SHOP["shop/network.py"]).split())


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
def test_the_official_client_finds_a_function_by_meaning(installed, mode, version):
    _, project, entry = installed

    async def ask():
        async with mcp.Client(mcp.StdioServerParameters(**entry, cwd=project), mode=mode) as client:
            assert client.protocol_version == version
            names = [tool.name for tool in (await client.list_tools()).tools]
            assert names == ["search", "read", "relate", "search_docs", "libraries", "reindex", "status"]
            return await client.call_tool("search", {"query": QUESTION, "format": "json"})

    result = asyncio.run(ask())
    first = json.loads(result.content[0].text)["results"][0]
    assert (first["path"], first["name"], first["why"]) == ("shop/network.py", "call_with_backoff", "meaning")
    assert result.structured_content is None


@pytest.mark.skipif(not shutil.which("mcp-inspector"), reason="needs npm's @modelcontextprotocol/inspector")
def test_the_inspector_can_call_search(installed, tmp_path):
    _, project, _ = installed
    server = ["--config", project / ".mcp.json", "--server", "codelode"]
    call = ["--method", "tools/call", "--tool-name", "search", "--tool-arg", "query=apply_coupon", "limit=1"]
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "DO_NOT_TRACK": "1"}
    command = ["mcp-inspector", "--cli", *server, *call]
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["content"][0]["text"].startswith("shop/cart.py:11-14 Cart.apply_coupon")


def test_the_wheel_carries_the_units_and_needs_no_pytorch(installed):
    site = next(Path(installed[0].command).resolve().parents[1].glob("lib/*/site-packages"))
    for unit in ("systemd/codelode.service", "systemd/codelode.socket", "launchd/dev.codelode.daemon.plist"):
        assert (site / "codelode" / unit).read_bytes() == (REPOSITORY / unit).read_bytes()
    assert not list(site.glob("torch*"))


def test_the_entry_survives_an_upgrade(installed):
    user, project, entry = installed
    assert entry["command"] == user.command
    user.run("daemon", "stop")
    install(project.parent)
    assert user.agent(project).paths("apply_coupon")[0] == "shop/cart.py"
