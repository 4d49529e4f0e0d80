"""Which files are indexed, how they are read, and what must never get out."""

import hashlib
import json
import os
from pathlib import Path

import pytest
from conftest import ToolError, commit, git, write

from codelode.daemon.parsing.masking import mask_secrets
from codelode.daemon.workspace.files import is_secrets_file

RULES = {
    ".gitignore": "addons/*\n!addons/ours\n*.log\n*.{a,b}\n",
    "addons/ours/a.py": "x = 1\n",
    "addons/theirs/b.py": "x = 1\n",
    "web/.gitignore": "gen/\n",
    "web/gen/x.js": "let x\n",
    "debug.log": "noise\n",
    "kept.a": "braces mean nothing to git\n",
    ".github/ci.yml": "on: push\n",
    "src/env/build/dist.py": "x = 1\n",
    ":odd [name]/größe*.py": "x = 1\n",
}
LISTED = set(RULES) - {"addons/theirs/b.py", "web/gen/x.js", "debug.log"}


def test_inside_git_the_files_are_gits_own_listing(open_project, tmp_path):
    commit(write(tmp_path, RULES))
    git(tmp_path, "add", "-f", "debug.log")
    agent = open_project({"untracked.py": "x = 1\n"})
    assert agent.files() == set(git(tmp_path, "ls-files", "-zco", "--exclude-standard").split("\0")[:-1])
    assert agent.files() == LISTED | {"debug.log", "untracked.py"}
    agent.text("reindex", full=True), agent.wait()
    assert git(tmp_path, "status", "--porcelain", "--ignored=no") == "A  debug.log\n?? untracked.py\n"


def test_ignore_rules_hold_outside_git(open_project):
    assert open_project(RULES).files() == LISTED


def test_submodules_and_nested_clones_are_indexed_but_not_worktrees(open_project, tmp_path):
    library = commit(write(tmp_path / "library", {"lib.py": "x = 1\n"}))
    outer = commit(write(tmp_path / "outer", {"main.py": "x = 1\n"}))
    git(outer, "submodule", "add", "-q", str(library), "sub")
    commit(write(outer / "clone", {"c.py": "x = 1\n", ".gitignore": "gen/\n", "gen/g.py": "x = 1\n"}))
    git(outer, "worktree", "add", "-q", "trees/second")
    agent = open_project(root=outer)
    assert agent.files() == {"main.py", ".gitmodules", "sub/lib.py", "clone/c.py", "clone/.gitignore"}
    assert agent.skipped() == {"trees/second": "nested git worktree"}
    write(outer, {"sub/new.py": "x = 1\n", "clone/gen/h.py": "x = 1\n", "trees/second/t.py": "x = 1\n"})
    assert agent.files() == {"main.py", ".gitmodules", "sub/lib.py", "sub/new.py", "clone/c.py", "clone/.gitignore"}


def test_a_folder_inside_a_repository_can_be_the_project(regular, tmp_path):
    commit(
        write(
            tmp_path,
            {
                ".gitignore": "out/\napp/*\n!app/a.*\n*.log\n",
                "app/a.py": "x = 1\n",
                "app/a.log": "x\n",
                "out/b.py": "x\n",
            },
        )
    )
    for folder, expected in (("app", ["a.py"]), ("out", ["b.py"])):
        regular.run("reindex", "--wait", "--project", tmp_path / folder)
        assert [
            hit["path"] for hit in regular.data("search", "regex:x", "--project", tmp_path / folder)["results"]
        ] == expected
    assert regular.data("info", cwd=tmp_path / "app")["project"] == str(tmp_path)


def test_every_skipped_file_is_listed_with_its_reason(open_project, tmp_path):
    files = {
        "a.py": "x = 1\n",
        "logo.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
        "huge.sql": "select 1;\n" * 150_001,
        ".env": "TOKEN=marker\n",
        "deploy/.env.production": "TOKEN=marker\n",
        ".env.example": "TOKEN=\n",
        "certs/server.key": "marker\n",
        "env/pyvenv.cfg": "home = /usr\n",
        "env/lib/site.py": "marker = 1\n",
        os.fsdecode(b"caf\xe9.py"): "marker = 1\n",
    }
    (tmp_path / "link.py").symlink_to("a.py")
    os.mkfifo(tmp_path / "pipe.py")
    agent = open_project(files)
    assert agent.files() == {"a.py", ".env.example"}
    assert agent.skipped() == {
        "logo.png": "binary",
        "huge.sql": "over the size limit of 1,500,000 bytes",
        ".env": "secrets file",
        "deploy/.env.production": "secrets file",
        "certs/server.key": "secrets file",
        "env": "virtual environment",
        "link.py": "symbolic link",
        os.fsdecode(b"caf\xe9.py"): "name is not valid UTF-8",
    }
    assert "binary: logo.png" in agent.text("status")


def test_settings_raise_the_size_limit_and_map_extensions(user, tmp_path):
    project = write(tmp_path, {"big.txt": "words\n" * 100, "fast.pyx": "def quick():\n    return 1\n"})
    (user.home / "settings.toml").write_text("max_file_bytes = 100\n")
    agent = user.agent(project)
    assert agent.skipped() == {"big.txt": "over the size limit of 100 bytes"}
    user.run("daemon", "stop")
    (user.home / "settings.toml").write_text('max_file_bytes = 1000\r\n[extensions]\r\npyx = "python"\r\n', "utf-16")
    assert agent.skipped() == {}
    assert agent.search("quick")["results"][0]["kind"] == "function"


def test_reindex_remembers_patterns_and_extensions(user, tmp_path):
    files = {"gen/a.py": "x = 1\n", "fast.pyx": "def quick():\n    return 1\n", "odd.dat": "has\0nul\n"}
    agent = user.agent(commit(write(tmp_path, files)))
    assert agent.files() == {"gen/a.py", "fast.pyx"}
    agent.text("reindex", ignore=["gen/"], extensions=[".pyx=python", "dat"])
    user.run("daemon", "stop")
    assert agent.files() == {"fast.pyx", "odd.dat"}
    assert agent.search("quick")["results"][0]["kind"] == "function"
    agent.text("reindex", ignore=["!gen/"])
    assert agent.files() == set(files)


def test_a_file_gives_the_same_hit_however_it_was_saved(open_project):
    text = "import os\n\x0c\n\ndef größe_prüfen():\n    return 'déjà vu'\n"
    saved = {f"{codec}.py": text.encode(codec) for codec in ("utf-8", "utf-8-sig", "utf-16", "latin-1")}
    saved |= {"crlf.py": text.replace("\n", "\r\n"), "cr.py": text.replace("\n", "\r")}
    agent = open_project(saved | {"mixed.py": text.replace("\n", "\r\n", 2), "unended.py": text.rstrip()})
    hits = agent.search("größe_prüfen", limit=10)["results"]
    assert len(hits) == 8
    assert len({(hit["start_line"], hit["end_line"], hit["name"], hit["snippet"]) for hit in hits}) == 1
    assert (hits[0]["end_line"], hits[0]["name"]) == (5, "größe_prüfen")
    assert len(agent.paths("deja", mode="keyword", limit=10)) == 8
    write(agent.root, {"utf-8.py": "bar = '\r'\nedited = 1\n"})
    assert agent.search("regex:edited")["results"][0]["start_line"] == 2


def test_names_do_not_depend_on_the_locale_of_the_first_client(user, tmp_path):
    root = write(tmp_path / "prøj", {"café/a.py": "def fine(): pass\n"})
    first = user.environment
    user.environment = first | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert user.agent(root).paths("fine") == ["café/a.py"]
    user.environment = first
    assert user.agent(root).paths("fine") == ["café/a.py"]
    assert [entry["path"] for entry in user.data("list")["projects"]] == [str(root)]


def test_awkward_files_stop_nothing(open_project):
    files = {
        "deep.py": "x = " + "[" * 50_000,
        "wide.js": "var a = '" + "z" * 60_000 + "'; var needleInHay = 1;\n",
        "empty.py": "",
        ".gitignore": b"[\0\xff\n",
        "a.py": "def fine():\n    return 1\n",
    }
    agent = open_project(files)
    assert agent.wait()["files"] == 4
    assert agent.paths("fine")[0] == "a.py"
    reply = agent.text("search", query="needleInHay")
    assert "needleInHay = 1" in reply
    assert len(reply) < 400


def test_no_link_or_path_leads_out_of_the_project(regular, open_project, tmp_path):
    write(tmp_path, {"outside/cfg.py": "marker = 1\n"})
    root = commit(write(tmp_path / "project", {"src/cfg.py": "x = 1\n", "b.py": "x = 1\n", ".env": "marker\n"}))
    agent = open_project(root=root)
    agent.wait()
    (root / "src").rename(tmp_path / "old")
    (root / "src").symlink_to(tmp_path / "outside")
    (root / "b.py").unlink()
    (root / "b.py").symlink_to(tmp_path / "outside/cfg.py")
    assert agent.files() == set()
    for target in ("../outside/cfg.py", f"{tmp_path}/outside/cfg.py:1-2", "src/cfg.py", "b.py", ".env", ".git/config"):
        with pytest.raises(ToolError, match=r"no indexed file|not indexed"):
            agent.text("read", target=target)
    stored = b"".join(file.read_bytes() for file in Path(regular.data("info", cwd=root)["index"]).iterdir())
    assert (b"b.py" in stored, b"marker" in stored) == (True, False)


def test_a_repository_cannot_have_its_programs_run(open_project, tmp_path):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    root = commit(write(tmp_path / "project", {"json.py": trap, "codelode/__init__.py": trap}))
    command = f"touch {tmp_path / 'ran'}; true"
    for setting in ("core.fsmonitor", "core.pager", "filter.ours.clean", "diff.external"):
        git(root, "config", setting, command)
    for hook in ("post-index-change", "reference-transaction", "fsmonitor-watchman"):
        (write(root / ".git/hooks", {hook: f"#!/bin/sh\n{command}\n"}) / hook).chmod(0o700)
    write(root, {".git/info/attributes": "* filter=ours\n", "json.py": trap * 2})
    assert open_project(root=root).files() == {"json.py", "codelode/__init__.py"}
    assert not (tmp_path / "ran").exists()


def test_a_repository_has_no_settings(user, tmp_path):
    places = ("settings.toml", ".codelode/settings.toml", ".config/codelode/settings.toml")
    agent = user.agent(commit(write(tmp_path, dict.fromkeys(places, "max_file_bytes = 1\n"))))
    assert agent.files() == set(places)


def test_credentials_are_masked_in_replies_and_on_disk(user, tmp_path):
    token, key = "ghp_" + "Ab1" * 12, "MIIEvQIBADAN" * 5
    block = "\n".join(["-----BEGIN " + "PRIVATE KEY-----", key, key, "-----END " + "PRIVATE KEY-----"])
    agent = user.agent(write(tmp_path, {"settings.py": f'GITHUB = "{token}"\nSIGNER = """{block}"""\nAFTER = 1\n'}))
    agent.wait()
    replies = agent.text("read", target="settings.py") + json.dumps(agent.search("GITHUB SIGNER"))
    assert "  6  AFTER = 1" in replies
    user.run("daemon", "stop")
    stored = b"".join(file.read_bytes() for file in user.home.rglob("*.sqlite*")).lower()
    assert b"signer" in stored
    for secret in (token[4:], key):
        assert secret not in replies
        assert secret.lower().encode() not in stored


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('"API_KEY": "q8Zr2mX9vK4nT7bW1"', '"API_KEY": "[masked]"'),
        ("password: q8Zr2mX9vK4nT7bW1", "password: [masked]"),
        ("postgres://app:hunter2hunter@db/x", "postgres://app:[masked]@db/x"),
        ("id = 'AKIA" + "Q7" * 8 + "'", "id = 'AKIA[masked]'"),
        ("DB_PASSWORD=summer2024holiday # prod", "DB_PASSWORD=[masked] # prod"),
        ("export API_KEY=q8Zr2mX9vK4nT7bW1;", "export API_KEY=[masked];"),
        (r'"api_key = \"q8Zr2mX9vK4nT7bW1\"\n",', r'"api_key = \"[masked]\"\n",'),
        ('password = "Tr0ub4dor&3"', 'password = "[masked]"'),
        ("SECRET_KEY = 'django-insecure-3$k(9x_q+7v)2m'", "SECRET_KEY = '[masked]'"),
        ("secret_key_base: " + "4f9a" * 8, "secret_key_base: [masked]"),
        ("const privateKey = `0x" + "4f9a" * 16 + "`;", "const privateKey = `[masked]`;"),
        ("é('SG." + "aB3" * 7 + "." + "cD4" * 14 + "') # é", "é('SG.[masked]') # é"),
        ("pay('sk" + "_live_" + "aB3" * 8 + "')", "pay('sk_live_[masked]')"),
        ("x;AccountKey=" + "aB3/" * 20 + "==;y", "x;AccountKey=[masked];y"),
        ("Authorization: Basic dXNlcjpodW50ZXIy", "Authorization: Basic [masked]"),
        ('password = "${DB_PASSWORD_2}"', None),
        ('password = "{{ vault_2 }}"', None),
        ("token = base64UrlEncodedToken", None),
        ('csrf_token = "X-CSRF-Token-Header-v2"', None),
        ("token = self.next_token_of_kind_2", None),
        ("password = read_password(prompt)", None),
        ('secret = "change-me-in-production"', None),
        ("task-scheduler-with-a-very-long-name-2", None),
    ],
)
def test_masking_takes_secrets_and_leaves_code(line, expected):
    assert mask_secrets(line) == (expected or line)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (".env~ .ENV app.env prod.env.local .envs/web .ssh/deploy id_ed25519_work a.pem.bak .kube/config", True),
        (".env.example .env-sample env.py vite.env.ts .environment/a.py id_rsa.pub keys.py monkey secrets.py", False),
    ],
)
def test_secrets_files_are_known_by_name(names, expected):
    assert {name: is_secrets_file(f"sub/{name}") for name in names.split()} == dict.fromkeys(names.split(), expected)


def test_a_crafted_git_index_leads_nowhere(open_project, tmp_path):
    root = commit(write(tmp_path / "project", {"AA/o.py": "x = 1\n", "Bgit/config": "x = 1\n", "b.py": "x = 1\n"}))
    write(tmp_path, {"o.py": "marker = 1\n"})
    entries = (root / ".git/index").read_bytes()[:-20].replace(b"AA/o.py", b"../o.py").replace(b"Bgit/", b".git/")
    (root / ".git/index").write_bytes(entries + hashlib.sha1(entries).digest())
    assert "../o.py" in git(root, "ls-files")
    assert open_project(root=root).files() == {"AA/o.py", "Bgit/config", "b.py"}


def test_setup_writes_through_no_link_that_leaves_the_project(regular, tmp_path):
    write(tmp_path, {"mine.json": "{}", "project/a.py": ""})
    (tmp_path / "project/.mcp.json").symlink_to("../mine.json")
    assert "outside the project" in regular.fails("--setup", cwd=tmp_path / "project")
    assert (tmp_path / "mine.json").read_text() == "{}"


def test_a_nested_worktree_answers_for_itself(regular, tmp_path):
    commit(write(tmp_path, {"a.py": "def old_fn(): pass\n"}))
    git(tmp_path, "worktree", "add", "-q", "trees/next")
    agent = regular.agent(write(tmp_path / "trees/next", {"a.py": "def only_here(): pass\n"}))
    assert (agent.paths("only_here"), agent.paths("regex:old_fn")) == (["a.py"], [])


def test_file_text_cannot_drive_a_terminal_or_fake_a_line(open_project):
    agent = open_project({"a\nb.py": "needle = '\x1b[2J\x9b1m\u202e'\n"})
    agent.wait()
    assert agent.text("search", query="needle").split("\n")[1] == r"  1  needle = '\u001b[2J\u009b1m\u202e'"
    assert agent.text("search", query="needle", format="json").isprintable()
    assert agent.search("needle")["results"][0]["path"] == "a\nb.py"


@pytest.mark.skipif(not Path("/proc/self/fdinfo").exists(), reason="needs Linux")
def test_ignored_trees_are_not_watched(user, tmp_path):
    files = {f"node_modules/p{n}/index.js": "x\n" for n in range(200)} | {
        ".gitignore": "node_modules\n",
        "src/a.py": "x",
    }
    user.agent(commit(write(tmp_path, files))).wait()
    descriptors = Path(f"/proc/{user.data('info')['pid']}/fd")
    inotify = next(link.name for link in descriptors.iterdir() if "inotify" in os.path.realpath(link))
    assert (descriptors.parent / "fdinfo" / inotify).read_text().count("inotify wd:") == 2
