"""The rules that amend git's listing, and `explain`."""

import os
import unicodedata

import pytest
from conftest import ToolError, commit, git, write

from codelode.daemon.workspace.rules import Ignores, Rules
from codelode.daemon.workspace.tree import Tree

X = "x = 1\n"
FILES = ["a.py", "debug.log", "gen/api.py", "gen/api.map", "gen/deep/more.py", "src/b.py", "src/node_modules/m.js"]


@pytest.fixture
def listed(tmp_path, monkeypatch):
    monkeypatch.setenv("CODELODE_HOME", str(tmp_path / "home"))
    root = write(tmp_path / "project", {".gitignore": "*.log\ngen/\nnode_modules/\n", **dict.fromkeys(FILES, X)})

    def listing(files, **ignores):
        found = Tree(str(write(root, files)), Ignores(**ignores)).list({""}, lambda folder: None)
        return " ".join(sorted(path for path in found if "ignore" not in path))

    return listing


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("src/", "a.py"),
        ("*.py\n!b.py", "src/b.py"),
        ("!*.log", "a.py debug.log src/b.py"),
        ("!gen/", "a.py gen/api.map gen/api.py gen/deep/more.py src/b.py"),
        ("!gen", "a.py gen/api.map gen/api.py gen/deep/more.py src/b.py"),
        ("!gen/**", "a.py gen/api.map gen/api.py gen/deep/more.py src/b.py"),
        ("!gen/\n*.map", "a.py gen/api.py gen/deep/more.py src/b.py"),
        ("!gen/\ndeep/", "a.py gen/api.map gen/api.py src/b.py"),
        ("!gen/api.py", "a.py gen/api.py src/b.py"),
        ("!/gen/deep/", "a.py gen/deep/more.py src/b.py"),
        ("!gen/**/*.py", "a.py gen/api.py gen/deep/more.py src/b.py"),
        ("!**/api.py", "a.py src/b.py"),
        ("gen/*\n!gen/*.py", "a.py gen/api.py src/b.py"),
        ("/*\n!/src", "src/b.py"),
        ("*\n!*/\n!*.js\n!*.py", "a.py src/b.py"),
        ("[oops\n\\\nsrc/  \n", "a.py"),
    ],
)
def test_codelodeignore_leaves_out_and_brings_in(listed, rules, expected):
    assert listed({".codelodeignore": rules}) == expected


@pytest.mark.parametrize("name", [".cursorignore", ".contextignore", ".aiignore", "../home/ignore"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_other_ignore_files_only_leave_out(listed, name, encoding):
    assert listed({name: "*.py\r\n!b.py\r\n!*.log\r\n".encode(encoding)}) == "src/b.py"


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"a\rb\r", "a CR alone"), ("a\n".encode("utf-16"), "UTF-16"), (b"\xef\xbb\xbfa\r\nb\r\n", ""), (b"a\r", "")],
)
def test_a_gitignore_that_git_misreads_is_named(tmp_path, content, cause):
    rules = Rules(str(write(tmp_path, {".gitignore": content})), Ignores())
    rules.load("", [".gitignore"])
    assert cause in rules.warnings[".gitignore"] if cause else rules.warnings == {}


def test_the_stronger_list_decides(listed):
    assert listed({"../home/ignore": "*.py"}, setting=["!a.py"]) == "a.py"
    assert listed({".cursorignore": "!b.py"}, setting=["*.py"]) == "src/b.py"
    assert listed({".cursorignore": "", ".aiignore": "*.py", "src/.aiignore": "!b.py"}) == "src/b.py"
    assert listed({".codelodeignore": "!a.py\n!gen/api.py"}, setting=["a.py"]) == "a.py gen/api.py src/b.py"
    assert listed({}, remembered=["gen/", "/a.py"]) == "src/b.py"


def test_force_include_stops_at_secrets_and_boundaries(open_project, tmp_path):
    write(tmp_path, {"outside/o.py": "marker = 1\n"})
    root = commit(write(tmp_path / "project", {".gitignore": ".env\nlocal/\n", "a.py": X}))
    git(root, "worktree", "add", "-q", "local/tree")
    (root / "local/link").symlink_to(tmp_path / "outside")
    (root / "local/link.py").symlink_to(tmp_path / "outside/o.py")
    rules = "!.env\n!local/\n!local/link/o.py\n!.git/config\n!../outside/o.py\n!env/lib/ours.py\n"
    files = {".env": "marker", "local/id_rsa": "marker", "local/n.py": X, ".codelodeignore": rules}
    agent = open_project(files | {"env/pyvenv.cfg": "", "env/lib/ours.py": X, "env/lib/theirs.py": X}, root)
    expected = {".gitignore", ".codelodeignore", "a.py", "local/n.py", "env/lib/ours.py"}
    assert agent.files() == expected
    write(root, {"local/new/p.py": X, "local/tree/q.py": X, "env/lib/more.py": X})
    assert agent.files() == expected | {"local/new/p.py"}


def test_changed_rules_are_seen_wherever_they_lie(user, tmp_path):
    agent = user.agent(write(tmp_path, {"a.py": X, "b.py": X, "c.py": X, "docs/rules": "c.py\n"}))
    (tmp_path / ".cursorignore").symlink_to("docs/rules")
    assert agent.files() == {"a.py", "b.py", "docs/rules"}
    write(tmp_path, {"docs/rules": "docs\n"})
    write(user.home, {"ignore": "b.py\n"})
    assert agent.files() == {"a.py", "c.py"}
    (user.home / "ignore").unlink()
    assert agent.files() == {"a.py", "b.py", "c.py"}


def test_settings_and_the_environment_add_patterns_and_extensions(user, tmp_path):
    write(user.home, {"settings.toml": 'ignore = ["a.py"]\nextensions = [".pyx=python"]\n'})
    user.environment |= {"CODELODE_IGNORE": "b.py, gen/", "CODELODE_EXTENSIONS": ".dat,.inc=php"}
    files = dict.fromkeys(["a.py", "b.py", "gen/c.py", "d.pyx", "e.inc"], X) | {"f.dat": "x\0y"}
    agent = user.agent(write(tmp_path, files))
    assert agent.files() == {"d.pyx", "e.inc", "f.dat"}
    assert agent.wait()["languages"] == {"php": 1, "python": 1, "text": 1}
    user.environment["CODELODE_IGNORE"] = "d.pyx"
    assert [entry["path"] for entry in user.data("status", cwd=tmp_path)["warnings"]] == ["CODELODE_IGNORE"]


def test_a_plain_folder_of_repositories_follows_each_ones_rules(open_project, tmp_path):
    commit(write(tmp_path / "a", {"a.py": X, "web/.gitignore": "gen/\n", "web/gen/x.js": X}))
    commit(write(tmp_path / "b", {"b.py": X}))
    assert open_project().files() == {"a/a.py", "a/web/.gitignore", "b/b.py"}


def test_a_gitlink_without_gitmodules_and_folders_with_suspect_names_are_indexed(open_project, tmp_path):
    commit(write(tmp_path / "linked", {"l.py": X}))
    names = {f"src/{name}/a.py" for name in ("env", "deploy", "external", "parts", "node_modules", "build")}
    assert open_project(root=commit(write(tmp_path, dict.fromkeys(names, X)))).files() == names | {"linked/l.py"}


def test_damaged_ignore_files_and_repositories_are_named(open_project, tmp_path):
    commit(write(tmp_path / "clone", {"c.py": X}))
    (tmp_path / ".aiignore").symlink_to("/dev/null")
    files = {"a.py": X, ".gitignore": b"[a\n\xff\n\0\n", ".codelodeignore": "\n[z-a]\n", "clone/.git/index": "rubbish"}
    agent = open_project(files)
    warnings = {entry["path"]: entry["reason"] for entry in agent.wait()["warnings"]}
    assert set(warnings) == {".gitignore", ".codelodeignore", ".aiignore", "clone/.git"}
    assert all(cause in warnings[".gitignore"] for cause in ("NUL", "not valid UTF-8", "unclosed ["))
    assert warnings[".codelodeignore"].startswith("line 2 ")
    assert agent.files() == {"a.py", ".codelodeignore", "clone/c.py"}
    write(tmp_path, {".gitignore": "out/\n"})
    assert "NUL" not in agent.text("status")


def test_explain_gives_the_reason_for_every_fate(regular, tmp_path):
    rules = {".gitignore": "*.log\nout/\n", ".codelodeignore": "!keep.log\n", "src/.cursorignore": "#\nold.py\n"}
    files = dict.fromkeys(["src/a.py", "src/old.py", "x.log", "keep.log", "out/b.js", ".env", "env/pyvenv.cfg"], X)
    commit(write(tmp_path, rules | files | {"logo.png": b"\0"}))
    os.mkfifo(tmp_path / "pipe.py")
    (tmp_path / "link").symlink_to("src")
    regular.run("reindex", "--wait", cwd=tmp_path)
    for path, indexed, reason in [
        ("src/a.py", True, "as python, in 1 chunk"),
        ("src/", True, "a folder with 2 indexed files"),
        ("keep.log", True, "`!keep.log` in .codelodeignore:1"),
        ("x.log", False, "`*.log` in .gitignore:1"),
        ("out/b.js", False, "`out/` in .gitignore:2"),
        ("src/old.py", False, "`old.py` in src/.cursorignore:2"),
        (".env", False, "secrets file"),
        ("logo.png", False, "binary"),
        ("env/pyvenv.cfg", False, "it is in env: virtual environment"),
        ("link/a.py", False, "it is in link: symbolic link"),
        ("pipe.py", False, "not a regular file"),
        (".git/config", False, "git's own data"),
        ("nothing.py", False, "does not exist"),
        ("../other.py", False, "outside the project"),
    ]:
        reply = regular.data("explain", path, cwd=tmp_path)
        assert (reply["indexed"], reason in reply["reason"]) == (indexed, True), reply
    assert regular.run("explain", "a.py", cwd=tmp_path / "src").stdout.startswith("src/a.py is indexed: ")


def test_filters_take_links_negations_and_either_form_of_an_accent(regular, open_project, tmp_path):
    stored = unicodedata.normalize("NFD", "café/a.py")
    agent = open_project({stored: X, "tests/b.py": X}, tmp_path / "project")
    (tmp_path / "alias").symlink_to("project")
    for pattern in ("café", "café/*.py", f"{tmp_path}/alias/café/", "!tests"):
        assert agent.paths("regex:x", file_pattern=pattern) == [stored]
    assert "x = 1" in agent.text("read", target="café/a.py")
    here = regular.data("search", "regex:x", "--file-pattern", ".", "--project", "..", cwd=agent.root / "tests")
    assert [hit["path"] for hit in here["results"]] == ["tests/b.py"]
    with pytest.raises(ToolError, match="unclosed"):
        agent.text("reindex", ignore=["[a"])
