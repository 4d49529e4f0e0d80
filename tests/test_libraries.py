import json
import shutil
import subprocess
import sys

import pytest
from conftest import ToolError, wait_until, write

GUIDE = """\
# Guide

Welcome.

## Connections

### Timeouts

A request that takes too long is abandoned after the number of seconds given as `deadline`.

## Caching

Responses are kept on disk.

### Timeouts

Entries expire after a day.
"""


def python_project(root, name, version, function):
    site = ".venv/lib/python3.11/site-packages"
    info, module = f"{name}-{version}.dist-info", f"{name}/__init__.py"
    return write(
        root,
        {
            "requirements.txt": f"{name}=={version}\n",
            ".venv/pyvenv.cfg": "home = /usr/bin\n",
            f"{site}/{module}": f'raise SystemExit\n\n\ndef {function}(url):\n    """Open a connection."""\n',
            f"{site}/{info}/METADATA": f"Name: {name}\nVersion: {version}\n\nCall {function} first.\n",
            f"{site}/{info}/RECORD": f"{module},,\n{info}/METADATA,,\n",
        },
    )


def npm_project(root, name, version, function):
    return write(
        root,
        {
            ".gitignore": "node_modules\n",
            "package.json": json.dumps({"dependencies": {name: version}}),
            f"node_modules/{name}/package.json": json.dumps({"name": name, "version": version}),
            f"node_modules/{name}/dist/index.d.ts": f"/** Open a connection. */\nexport function {function}(): void;\n",
        },
    )


def docs(agent, query, **options):
    def attempt():
        reply = agent.data("search_docs", query=query, **options)
        return not any("pending" in notice for notice in reply["notices"]) and reply

    return wait_until(attempt)


def add(agent, library, **options):
    return agent.data("libraries", action="add", library=library, **options)["libraries"][0]


@pytest.mark.parametrize("project", [python_project, npm_project])
def test_each_project_gets_its_own_version(project, open_project, tmp_path):
    name = project.__name__.replace("_project", "demo")
    for version, function in (("1.4.0", "dial"), ("2.0.1", "connect"), ("2.0.1", "patched")):
        agent = open_project(root=project(tmp_path / function, name, version, function))
        for options in ({"library": name.upper()}, {}):
            hits = docs(agent, "open a connection", **options)["results"]
            assert {(hit["library"], hit["version"]) for hit in hits} == {(name, version)}
            assert function in hits[0]["snippet"]
        assert "Open a connection" in agent.text("read", target=function, library=name)


def test_a_hit_of_another_version_says_so_until_the_lock_file_agrees(open_project):
    agent = open_project({"requirements.txt": "bumped==2.4\n"})
    add(agent, "bumped", version="3.0", text=GUIDE)
    reply = docs(agent, "deadline", library="bumped")
    assert (reply["results"][0]["version"], reply["results"][0]["project_version"]) == ("3.0", "2.4")
    assert "bumped: these hits are for 3.0, but the project uses 2.4" in reply["notices"]
    write(agent.root, {"requirements.txt": "bumped==3.0.2\n"})
    assert "project uses" not in agent.text("search_docs", query="deadline", library="bumped")


def test_docs_of_another_major_version_do_not_mix_with_the_installed_one(open_project, tmp_path):
    agent = open_project(root=python_project(tmp_path, "mixed", "1.0.0", "dial"))
    add(agent, "mixed", version="2.0", text="# Connections\n\nOpen a connection with connect.\n")
    assert {hit["version"] for hit in docs(agent, "open a connection", library="mixed")["results"]} == {"1.0.0"}
    assert {hit["version"] for hit in docs(agent, "open a connection", library="mixed", version="2")["results"]} == {
        "2.0"
    }
    add(agent, "mixed", version="1.0", text="# Connections\n\nOpen a connection with dial.\n")
    assert {hit["source"] for hit in docs(agent, "open a connection", library="mixed")["results"]} == {
        "installed",
        "text",
    }


def test_an_alias_has_its_own_version_and_a_range_means_the_projects(open_project, tmp_path):
    npm_project(tmp_path, "old", "0.7.3", "dial")
    npm_project(tmp_path, "aliased", "2.1.3", "connect")
    wanted = {"dependencies": {"aliased": "2.1.3", "old": "npm:aliased@0.7.3"}}
    files = {"package.json": wanted, "node_modules/old/package.json": {"name": "aliased", "version": "0.7.3"}}
    agent = open_project({path: json.dumps(content) for path, content in files.items()})
    for library, version in (("old", "0.7.3"), ("aliased@^2.1.0", "2.1.3"), ("aliased>=2", "2.1.3")):
        hits = docs(agent, "open a connection", library=library)["results"]
        assert {(hit["version"], hit.get("project_version")) for hit in hits} == {(version, None)}


def test_an_absent_library_names_the_command_that_adds_it(open_project):
    agent = open_project({"requirements.txt": "absent==1.2\n"})
    with pytest.raises(ToolError, match=r"^NOT_INSTALLED.*`codelode libraries add absent --version 1\.2`"):
        docs(agent, "anything", library="absent")
    for library in ("../../etc", "a\0b", "npm:", "@", "x; rm -rf y"):
        with pytest.raises(ToolError, match=r"^(NOT_INSTALLED|BAD_ARGUMENT)"):
            docs(agent, "anything", library=library)


def test_every_mode_finds_a_section_and_read_opens_it(open_project):
    agent = open_project({"manual/guide.md": GUIDE})
    agent.wait("embedding", "ready")
    add(agent, "guided", version="1.0", source="manual")
    wait_until(lambda: agent.data("libraries", action="list", library="guided")["libraries"][0]["state"] == "ready")
    questions = {
        "keyword": "deadline",
        "semantic": "give up on slow calls",
        "hybrid": "slow request",
        "regex": "aban.oned",
    }
    for mode, query in questions.items():
        hit = docs(agent, query, library="guided", mode=mode)["results"][0]
        assert (hit["path"], hit["title"], "deadline" in hit["snippet"]) == ("guide.md", "Guide", True)
    assert hit["heading"].startswith("Guide > Connections")

    def lines(target, **options):
        hit = agent.data("read", target=target, library="guided@1.0", **options)["results"][0]
        return hit["start_line"], hit["end_line"]

    assert [lines(f"guide.md{end}") for end in ("#caching", "#Caching > Timeouts", ":3-5", ":9")] == [
        *((11, 17), (15, 17), (3, 5), (7, 9))
    ]
    assert lines("guide.md:9-9", context=2) == (7, 11)
    with pytest.raises(ToolError, match="Nearest: Caching"):
        lines("guide.md#Cashing")
    with pytest.raises(ToolError, match="no indexed file"):
        lines("../../../projects.json")


def test_several_libraries_give_one_ranked_list(user, tmp_path):
    agent = user.agent(tmp_path)
    add(agent, "birds", text="# Birds\n\nA request to migrate comes in autumn.\n")
    add(agent, "client", text=GUIDE)
    assert docs(agent, "request abandoned after seconds")["results"][0]["library"] == "client"
    assert docs(agent, "migrate in autumn")["results"][0]["library"] == "birds"
    assert docs(agent, "regex:request")["total"] == 2


def test_docs_from_a_second_place_are_added_to_the_first(open_project):
    agent = open_project({"a.py": ""})
    for text in ("# One\n\nA shared word.\n", "# Two\n\nA shared word.\n", "# One\n\nA shared word.\n"):
        add(agent, "twice", version="1.0", text=text)
    assert sorted(hit["title"] for hit in docs(agent, "shared word", library="twice")["results"]) == ["One", "Two"]
    assert agent.data("libraries", action="remove", library="twice")["removed"] == ["twice 1.0"] * 2


def test_an_agent_adds_no_folder_outside_the_project_and_no_secret(open_project, regular, tmp_path):
    outside = write(tmp_path / "outside", {"notes.md": "# Private\n", "secrets.yaml": "a: b\n", ".env": "A=b\n"})
    files = {".aiignore": "diary.md\n", "docs/diary.md": "# Diary\n", "docs/open.md": "# Open\n"}
    agent = open_project(files, root=tmp_path / "project")
    agent.wait("embedding", "ready")
    assert add(agent, "inner", source="docs")["pages"] == 1
    (agent.root / "link").symlink_to(outside)
    for source in (str(outside), "../outside", "link"):
        with pytest.raises(ToolError, match="outside the project"):
            add(agent, "private", source=source)
    reply = regular.data("libraries", "add", "private", "--source", "../outside", cwd=agent.root)
    assert reply["libraries"][0]["pages"] == 1
    regular.run("libraries", "add", "whole", "--source", "docs", cwd=agent.root)
    for library in ("private", "whole"):
        with pytest.raises(ToolError, match="not updated from here"):
            agent.text("libraries", action="update", library=library)
    add(agent, "whole", source="docs")
    assert sorted(row["pages"] for row in agent.data("libraries", action="list", library="whole")["libraries"]) == [
        1,
        2,
    ]
    assert len(agent.data("read", target="open.md", library="whole")["results"]) == 2


def test_stored_docs_outlive_their_source_the_cache_and_a_failed_update(user, tmp_path):
    project = write(tmp_path, {"manual/guide.md": GUIDE})

    def run(*arguments):
        return user.data(*arguments, cwd=project)

    outcomes = [run("libraries", "add", "kept", "--source", "manual")["libraries"][0]["outcome"] for _ in range(2)]
    write(project, {"manual/more.md": "# Retries\n"})
    outcomes.append(run("libraries", "update")["libraries"][0]["outcome"])
    assert outcomes == ["stored", "unchanged", "stored"]
    shutil.rmtree(project / "manual")
    assert "is no URL, folder or file" in user.fails("libraries", "update", "kept", cwd=project)
    user.run("clear", "--all")
    user.run("daemon", "stop")
    shutil.rmtree(user.home / "packages")
    assert run("search-docs", "retries", "--library", "kept")["results"][0]["path"] == "more.md"
    (manifest,) = (user.home / "libraries").glob("*.json")
    assert len(list(manifest.parent.iterdir())) == 2

    user.run("daemon", "stop")
    newer = manifest.read_text().replace('"format": 1', '"format": 2')
    manifest.write_text(newer)
    write(project, {"manual/guide.md": "# Other\n"})
    assert "newer codelode" in user.fails("libraries", "add", "kept", "--source", "manual", cwd=project)
    assert "newer codelode" in run("libraries", "list")["problems"][0]
    assert manifest.read_text() == newer
    user.run("daemon", "stop")
    manifest.write_text(newer.replace('"format": 2', '"format": 1'))
    assert run("libraries", "remove", "kept")["removed"] == ["kept"]
    assert [*manifest.parent.iterdir(), *(user.home / "packages/indexes").iterdir()] == []


@pytest.mark.skipif(not (shutil.which("uv") and shutil.which("npm")), reason="needs uv and npm")
@pytest.mark.parametrize(
    ("name", "query", "answers"),
    [
        ("flask", "run a function before the first request", {"2.2.5": True, "3.1.0": False}),
        ("chalk", "create an instance with its own color level", {"4.1.2": True, "5.3.0": False}),
    ],
)
def test_two_major_versions_of_a_real_package_answer_differently(name, query, answers, open_project, tmp_path):
    removed = {"flask": "def before_first_request", "chalk": "chalk.Instance"}[name]
    for version, has_it in answers.items():
        root = write(tmp_path / version, {"package.json": "{}", ".gitignore": "node_modules\n"})
        uv = f"uv venv -q -p {sys.executable} && uv pip install -q -p .venv --no-deps flask=={version}"
        npm = f"DO_NOT_TRACK=1 npm install --silent --no-audit --no-fund --ignore-scripts chalk@{version}"
        subprocess.run(uv if name == "flask" else npm, shell=True, cwd=root, check=True)
        hits = docs(open_project(root=root), query, library=name, mode="keyword")["results"]
        assert {hit["version"] for hit in hits} == {version}
        assert any(removed in hit["snippet"] for hit in hits) == has_it
