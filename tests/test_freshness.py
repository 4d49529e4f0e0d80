"""Whatever is saved before a search is seen by that search, or the reply says that it is pending."""

import os
import shutil
import signal
import threading
import time
from pathlib import Path

import pytest
from conftest import SHOP, ToolError, commit, git, wait_until, write

from codelode.daemon.indexing import indexer as indexing
from codelode.daemon.indexing.parsers import Parsers
from codelode.daemon.store.index import ProjectIndex
from codelode.daemon.workspace.files import Source
from codelode.daemon.workspace.rules import Ignores
from codelode.daemon.workspace.watcher import RecursiveWatcher

NEW = "def brand_new_thing():\n    return 1\n"


@pytest.fixture(params=["git", "plain"])
def agent(request, open_project, tmp_path):
    write(tmp_path, SHOP)
    if request.param == "git":
        commit(tmp_path)
    agent = open_project()
    agent.wait()
    return agent


def defined_in(agent, name):
    return [hit["path"] for hit in agent.search(name)["results"] if hit["why"].startswith("definition")]


def test_an_edit_is_seen(agent):
    for number in range(20):
        write(agent.root, {"shop/cart.py": f"def version_{number:02}():\n    return 1\n"})
        assert defined_in(agent, f"version_{number:02}") == ["shop/cart.py"]
    assert defined_in(agent, "apply_coupon") == []


def test_a_new_file_in_new_folders_is_seen_and_then_watched(agent):
    write(agent.root, {"a/b/c/new.py": NEW})
    assert defined_in(agent, "brand_new_thing") == ["a/b/c/new.py"]
    write(agent.root, {"a/b/c/other.py": NEW})
    assert sorted(defined_in(agent, "brand_new_thing")) == ["a/b/c/new.py", "a/b/c/other.py"]


def test_a_folder_that_was_empty_is_watched(agent):
    (agent.root / "empty").mkdir()
    agent.search("anything")
    write(agent.root, {"empty/new.py": NEW})
    assert defined_in(agent, "brand_new_thing") == ["empty/new.py"]


def test_renamed_files_and_folders_are_seen(agent):
    (agent.root / "shop/cart.py").rename(agent.root / "shop/basket.py")
    assert defined_in(agent, "apply_coupon") == ["shop/basket.py"]
    (agent.root / "shop").rename(agent.root / "store")
    assert defined_in(agent, "apply_coupon") == ["store/basket.py"]
    write(agent.root, {"store/basket.py": NEW})
    assert defined_in(agent, "brand_new_thing") == ["store/basket.py"]


def test_deleting_and_moving_out_of_the_tree_are_seen(agent, tmp_path_factory):
    (agent.root / "README.md").unlink()
    shutil.rmtree(agent.root / "web")
    (agent.root / "shop").rename(tmp_path_factory.mktemp("outside") / "shop")
    assert agent.files() == {"auth/hash.go"}
    assert agent.data("status")["files"] == 1


def test_a_save_by_rename_is_seen(agent):
    write(agent.root, {"shop/cart.py.tmp": NEW})
    os.replace(agent.root / "shop/cart.py.tmp", agent.root / "shop/cart.py")
    assert defined_in(agent, "brand_new_thing") == ["shop/cart.py"]
    assert agent.files() == set(SHOP)


def test_a_file_and_a_folder_can_swap_places(agent):
    (agent.root / "README.md").unlink()
    shutil.rmtree(agent.root / "shop")
    write(agent.root, {"README.md/new.py": NEW, "shop": "closed\n"})
    assert agent.files() == {"README.md/new.py", "shop", "web/thumbnails.js", "auth/hash.go"}


def test_a_changed_ignore_file_is_seen(agent):
    write(agent.root, {".gitignore": "scratch/\n", "scratch/new.py": NEW})
    assert defined_in(agent, "brand_new_thing") == []
    write(agent.root, {".gitignore": ""})
    assert defined_in(agent, "brand_new_thing") == ["scratch/new.py"]


def test_a_branch_switch_is_seen(open_project, tmp_path):
    commit(write(tmp_path, SHOP))
    git(tmp_path, "switch", "-qc", "other")
    git(tmp_path, "rm", "-rq", "shop")
    commit(write(tmp_path, {"lib/new.py": NEW}))
    agent = open_project()
    for _ in range(3):
        assert (defined_in(agent, "brand_new_thing"), defined_in(agent, "apply_coupon")) == (["lib/new.py"], [])
        git(tmp_path, "switch", "-q", "main")
        assert (defined_in(agent, "brand_new_thing"), defined_in(agent, "apply_coupon")) == ([], ["shop/cart.py"])
        git(tmp_path, "switch", "-q", "other")


def test_changes_inside_git_are_seen(open_project, tmp_path):
    commit(write(tmp_path, {".gitignore": "out/\n"}))
    agent = open_project({"out/new.py": NEW, "notes.txt": "hello\n"})
    assert agent.files() == {".gitignore", "notes.txt"}
    git(tmp_path, "add", "-f", "out/new.py")
    write(tmp_path, {".git/info/exclude": "notes.txt\n"})
    assert agent.files() == {".gitignore", "out/new.py"}
    git(tmp_path, "rm", "-q", "--cached", "out/new.py")
    assert agent.files() == {".gitignore"}


def test_a_root_that_is_deleted_and_made_again_is_followed(open_project, tmp_path):
    agent = open_project(SHOP, tmp_path / "root")
    agent.wait()
    shutil.rmtree(agent.root)
    with pytest.raises(ToolError, match="does not exist"):
        agent.text("search", query="cart")
    write(agent.root, {"new.py": NEW})
    assert agent.files() == {"new.py"}


def test_the_watcher_indexes_without_being_asked(regular, open_project):
    agent = open_project(SHOP)
    agent.wait()
    index = ProjectIndex(Path(regular.data("info", "--project", agent.root)["index"]))
    write(agent.root, {"new.py": NEW})

    def indexed():
        with index.reading() as reader:
            return reader.symbols_named(["brandnewthing"], None)

    assert wait_until(indexed)[0].name == "brand_new_thing"
    index.database.close()


def test_a_change_that_gives_no_event_is_caught_before_lines_are_returned(open_project, tmp_path):
    agent = open_project(SHOP, tmp_path / "project")
    os.link(agent.root / "shop/network.py", tmp_path / "alias")  # A write through another folder is not reported.
    agent.wait()
    (tmp_path / "alias").write_text("# moved\n" * 3 + SHOP["shop/network.py"])
    reply = agent.data("search", query="parse_address")
    assert (reply["results"][0]["start_line"], reply["notices"]) == (16, ["1 file still pending"])
    agent.wait()
    (tmp_path / "alias").write_text(NEW)
    reply = agent.data("search", query="parse_address")
    assert "shop/network.py" not in [hit["path"] for hit in reply["results"]]
    assert defined_in(agent, "brand_new_thing") == ["shop/network.py"]


def test_a_flood_of_changes_is_found_or_called_pending(open_project):
    agent = open_project(SHOP)
    agent.wait()
    body = "".join(f"def filler_{n}():\n    return {n}\n" for n in range(100))
    write(agent.root, {**{f"many/{n}.py": body for n in range(300)}, "many/last.py": NEW})
    reply = agent.data("search", query="regex:def filler_0\\b")
    assert reply["total"] == 300 or any("pending" in notice for notice in reply["notices"])
    assert agent.search("regex:def filler_0\\b")["total"] == 300
    shutil.rmtree(agent.root / "many")
    assert agent.files() == set(SHOP)


@pytest.mark.skipif(not Path("/proc/sys/fs/inotify").exists(), reason="needs inotify")
def test_lost_events_lead_to_a_rescan(user, tmp_path):
    agent = user.agent(write(tmp_path, SHOP))
    agent.wait()
    pid = user.data("info")["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 100):
            os.utime(tmp_path / ("README.md", "auth/hash.go")[number % 2])
        write(tmp_path, {"shop/cart.py": NEW})
    finally:
        os.kill(pid, signal.SIGCONT)
    assert defined_in(agent, "brand_new_thing") == ["shop/cart.py"]


def test_only_new_text_is_embedded_after_a_restart_or_in_a_worktree(user, tmp_path):
    project = commit(write(tmp_path / "main", SHOP))
    agent = user.agent(project)
    assert agent.wait()["vectors"]["computed"] > 10
    user.run("daemon", "stop")
    write(project, {**SHOP, "auth/hash.go": SHOP["auth/hash.go"].replace("64*1024", "32*1024")})
    assert agent.wait()["vectors"]["computed"] == 1
    git(project, "worktree", "add", "-q", tmp_path / "second")
    assert user.agent(tmp_path / "second").wait()["vectors"]["computed"] == 0


@pytest.mark.parametrize("silent", [False, True])
def test_without_a_barrier_each_refresh_stats_the_tree(tmp_path, monkeypatch, silent):
    """The path that macOS and network file systems take."""
    monkeypatch.setenv("CODELODE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(indexing, "open_watcher", lambda root, report: RecursiveWatcher(root, id if silent else report))
    root, index, parsers = write(tmp_path / "project", SHOP), ProjectIndex(tmp_path / "index"), Parsers(1)
    changed = threading.Event()
    indexer = indexing.Indexer(Source(str(root), 10_000, {}), Ignores(), index, parsers, lambda paths: changed.set())
    indexer.start()

    def files_with_the_new_thing():
        assert not indexer.refresh(time.monotonic() + 60)
        with index.reading() as reader:
            return {file.path for file in reader.files(reader.best_files(["brand"], None, 10)).values()}

    try:
        assert files_with_the_new_thing() == set()
        write(root, {"shop/cart.py": NEW, "web/deep/new.py": NEW})
        assert files_with_the_new_thing() == {"shop/cart.py", "web/deep/new.py"}
        changed.clear()
        (root / "shop/cart.py").unlink()
        assert silent or changed.wait(60)
        assert files_with_the_new_thing() == {"web/deep/new.py"}
    finally:
        indexer.close()
        parsers.close()
        index.database.close()


def test_a_tracked_folder_stays_watched_when_it_becomes_ignored(open_project, tmp_path):
    agent = open_project(root=commit(write(tmp_path, {"sub/gen/a.py": "x = 1\n"})))
    agent.wait()
    write(tmp_path, {"sub/.gitignore": "gen/\n"})
    assert agent.files() == {"sub/.gitignore", "sub/gen/a.py"}
    write(tmp_path, {"sub/gen/a.py": NEW})
    assert defined_in(agent, "brand_new_thing") == ["sub/gen/a.py"]


def test_read_finds_a_pending_symbol_or_says_that_it_is_pending(open_project):
    agent = open_project(SHOP)
    agent.wait()
    write(agent.root, {"big.py": "def filler():\n    return 1\n" * 30_000 + NEW})
    try:
        assert "def brand_new_thing" in agent.text("read", target="brand_new_thing")
    except ToolError as error:
        assert "pending" in str(error)
    agent.text("reindex", ignore=["big.py"])
