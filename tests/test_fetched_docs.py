"""Fetching, storing and searching together, against loopback servers."""

import pytest
from conftest import ToolError, User, write
from docs_servers import DocsSite, Internet, html

TOKEN = "registry-token-that-stays-secret"


@pytest.fixture(scope="module")
def internet():
    with Internet(TOKEN) as servers:
        yield servers


@pytest.fixture(scope="module")
def fetcher(internet, tmp_path_factory, models):
    user = User(tmp_path_factory.mktemp("home"))
    user.environment |= internet.environment()
    yield user
    user.leave()
    assert TOKEN not in (user.home / "daemon.log").read_text()


def publish(internet, name, version, pages):
    internet.site.llms(pages, f"/{name}/")
    internet.packages.publish("pypi", name, version, docs=f"{internet.site.url}/{name}/")


def test_a_partial_fetch_says_so_and_a_failed_update_keeps_the_docs(internet, fetcher, tmp_path):
    pages = {f"page{n}.md": f"# Topic {n}\n\nAbout marker{'abcdefghij'[n]}word.\n" for n in range(10)}
    publish(internet, "demo", "3.0", pages | {"page0.md": 403, "page1.md": 403, "page2.md": html("Page not found")})
    agent = fetcher.agent(write(tmp_path, {"requirements.txt": "demo==2.4\n"}))
    reply = agent.text("libraries", action="add", library="demo")
    assert "partial: 7 of 10 pages" in reply
    assert "docs of 2.4 were not found" in reply
    assert agent.data("search_docs", query="regex:not found", library="demo")["total"] == 0
    found = agent.data("search_docs", query="markerfword", library="demo")
    assert (found["results"][0]["url"], found["results"][0]["version"]) == (f"{internet.site.url}/demo/page5.md", "3.0")
    assert {"demo 3.0 is partial: 7 of 10 pages", "demo: these hits are for 3.0, but the project uses 2.4"} <= {
        *found["notices"]
    }

    publish(internet, "demo", "3.0", pages | {"page5.md": 403})
    row = agent.data("libraries", action="update", library="demo")["libraries"][0]
    assert (row["pages"], row["partial"]) == (10, "1 page could not be renewed")
    publish(internet, "demo", "3.0", pages)
    assert agent.data("libraries", action="update", library="demo")["libraries"][0]["partial"] is None

    internet.site.routes.clear()
    with pytest.raises(ToolError, match=r"^FETCH_FAILED"):
        agent.text("libraries", action="update", library="demo")
    asked = len(internet.site.requests) + len(internet.packages.requests)
    assert "markerfword" in agent.text("read", target=found["results"][0]["url"], library="demo")
    assert agent.data("search_docs", query="regex:marker", library="demo")["total"] == 10
    assert len(internet.site.requests) + len(internet.packages.requests) == asked


def test_a_site_that_is_down_does_not_replace_a_manual_with_a_readme(internet, fetcher, tmp_path):
    publish(internet, "flaky", "1.0", {"a.md": "# Manual\n\nThe long story.\n"})
    internet.packages.publish("pypi", "flaky", "1.0", docs=f"{internet.site.url}/flaky/", readme="# Flaky\n\nShort.\n")
    agent = fetcher.agent(tmp_path)
    agent.text("libraries", action="add", library="pypi:flaky")
    internet.site.routes.clear()
    with pytest.raises(ToolError, match="stored docs are kept"):
        agent.text("libraries", action="update", library="flaky")
    assert "long story" in agent.text("search_docs", query="story", library="flaky")


def test_one_command_fetches_every_runtime_dependency(internet, fetcher, tmp_path):
    publish(internet, "first", "1.0", {"a.md": "# First\n\nText.\n"})
    manifest = (
        '[project]\nname = "p"\ndependencies = ["first==1.0", "lost==1.0"]\n[dependency-groups]\ndev = ["tool==1"]\n'
    )
    project = write(tmp_path, {"pyproject.toml": manifest})
    outcomes = {
        row["library"]: row["outcome"] for row in fetcher.data("libraries", "add-all", cwd=project)["libraries"]
    }
    assert outcomes == {"first": "stored", "lost": "failed"}
    assert "pypi:first 1.0 (runtime; docs 1.0)" in fetcher.run("libraries", "dependencies", cwd=project).stdout


def test_the_registry_is_searched_and_installed_from_and_its_token_is_never_shown(internet, fetcher, tmp_path):
    internet.registry.publish("kamal", "2.1.0", {"deploy.md": "# Deploying\n\nRoll the containers.\n"})
    agent = fetcher.agent(tmp_path)
    assert agent.text("libraries", action="catalog", library="kamal").startswith("kamal 2.1.0")
    assert agent.text("libraries", action="add", library="kamal").startswith("stored kamal 2.1.0: 1 page")
    assert agent.data("search_docs", query="containers", library="kamal")["results"][0]["source"] == "registry"
    stored = "".join(path.read_text() for path in (fetcher.home / "libraries").glob("*.json"))
    assert TOKEN not in stored + fetcher.run("info", cwd=tmp_path).stdout + str(fetcher.data("info", cwd=tmp_path))


def test_an_agent_cannot_reach_a_loopback_server_that_the_user_did_not_allow(fetcher, tmp_path):
    with DocsSite({"/llms-full.txt": "# Private\n"}) as private:
        with pytest.raises(ToolError, match="allow_hosts"):
            fetcher.agent(tmp_path).text(
                "libraries", action="add", library="inner", source=f"{private.url}/llms-full.txt"
            )
        assert private.requests == []
    assert fetcher.data("libraries", "list", "inner", cwd=tmp_path)["libraries"] == []
