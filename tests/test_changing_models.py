"""A user who changes models, gets one wrong, or relies on a provider that goes down."""

import hashlib
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest
from conftest import QUESTION, SHOP, wait_until, write
from provider_servers import KEY, ProviderServer
from tiny_models import BERT, RERANKERS, write_model

from codelode.contract.settings import Settings
from codelode.daemon.status import models_of, other_model_rows
from codelode.models.catalog import EMBEDDER, RERANKER
from codelode.models.choice import Choice
from codelode.models.loader import Loader


@pytest.fixture
def own_cache(user, tmp_path):
    """The user's converted models go to a folder of this test, which has the default one already."""
    user.environment |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "HOME": str(tmp_path), "HF_HOME": str(tmp_path)}
    models = tmp_path / ("Library/Caches" if sys.platform == "darwin" else "cache") / "codelode/models"
    models.mkdir(parents=True)
    (models / EMBEDDER.folder.name).symlink_to(EMBEDDER.folder)


@pytest.fixture
def hub(user, own_cache, tmp_path):
    """A mirror that has `acme/tiny`, and breaks off the files whose names are in the set that it yields."""
    folder, cut, commit = write_model(tmp_path / "hosted", RERANKER.tokenizer_file, BERT), set(), "ab" * 20

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path.partition(f"/acme/tiny/resolve/{commit}/")[2]
            listing = {"id": "acme/tiny", "sha": commit, "siblings": [{"rfilename": f.name} for f in folder.iterdir()]}
            body = (folder / name).read_bytes() if name else json.dumps(listing).encode()
            tag = hashlib.sha256(body).hexdigest()
            self.send_response(200 if "/acme/tiny" in self.path else 401)
            for header in {"Content-Length": len(body), "ETag": tag, "X-Repo-Commit": commit}.items():
                self.send_header(*header)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(b"" if name in cut else body)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        user.environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "NO_PROXY": "127.0.0.1"}
        user.environment.pop("HF_HUB_CACHE", None)
        yield cut
        server.shutdown()


def restarted(user, project, settings):
    user.leave()
    write(user.home, {"settings.toml": settings})
    return user.agent(project)


def test_a_new_model_takes_over_by_itself_and_a_wrong_one_costs_nothing(user, hub, tmp_path):
    project = write(tmp_path / "project", SHOP)
    agent = user.agent(project)
    vectors, before = agent.wait()["vectors"], agent.search(QUESTION)

    agent = restarted(user, project, 'model = "acme/tyni"')
    assert "no such model" in (error := agent.wait("error")["error"]) and "Check the name" in error
    reply = agent.search("has the coupon expired")
    assert reply["results"][0]["name"] == "Cart.apply_coupon"
    assert "keyword search only" in reply["notices"][0]

    folder = write_model(tmp_path / "mine", RERANKER.tokenizer_file, BERT)
    agent = restarted(user, project, f'model = "{folder}"\nidle_seconds = 1')
    status = agent.wait()
    assert (status["model"], status["device"], status["vectors"]) == (str(folder), "cpu", vectors)

    # Other weights of the same size, which the daemon meets when it next loads the model.
    daemon = psutil.Process(int((user.home / "daemon.lock").read_text()))
    wait_until(lambda: not daemon.children())
    write_model(folder, RERANKER.tokenizer_file, BERT, seed=1)
    wait_until(lambda: "semantic index 0% built" in agent.data("search", query=QUESTION)["notices"])
    assert agent.wait()["vectors"] == vectors | {"computed": 2 * vectors["computed"]}

    agent = restarted(user, project, "")
    assert agent.wait()["vectors"] == vectors | {"computed": 0}
    assert agent.search(QUESTION) == before


def test_models_are_downloaded_ahead_listed_and_removed(user, hub):
    hub.add("model.safetensors")
    failure = user.run("models", "download", "acme/tiny", check=False)
    assert (failure.returncode, "was cut off (RemoteProtocolError" in failure.stderr) == (1, True)
    hub.clear()
    user.run("models", "download", "acme/tiny")
    user.environment |= {"HF_HUB_OFFLINE": "1", "CODELODE_DOCS_MODEL": "acme/tiny"}
    assert user.run("models", "download", "acme/tiny").stderr == ""
    listed = {row["name"]: (row["downloaded"], row["used_as"]) for row in user.data("models")["models"]}
    assert (listed["acme/tiny"], listed[RERANKER.name]) == ((True, ["docs_model"]), (False, ["reranker"]))
    assert user.data("models", "remove", "acme/tiny") == {"removed": ["acme/tiny"]}
    assert "not on this machine" in user.fails("models", "remove", "acme/tiny")


def test_search_outlives_a_providers_outage_and_indexing_resumes(user, own_cache, tmp_path):
    """Docs have a provider of their own here, and the reranker is a folder."""
    project, question = write(tmp_path / "project", SHOP), "call with backoff attempts"
    reranker = write_model(tmp_path / "reranker", RERANKER.tokenizer_file, **RERANKERS["modern-rerank-mean"])
    with ProviderServer("voyage") as server, ProviderServer("ollama") as for_docs:
        settings = (
            f'model = "{server.spec}"\ndocs_model = "{for_docs.spec}"\nreranker = "{reranker}"\ndimensions = 256\n'
        )
        settings += f'provider_urls = {{voyage = "{server.url}", ollama = "{for_docs.url}"}}\n'
        agent = restarted(user, project, f'{settings}provider_keys.voyage = "{KEY}"')
        assert agent.wait()["device"] == "voyage"
        assert agent.paths(question, mode="semantic")[0] == "shop/network.py"
        assert server.requests[-1].body["input_type"] == "query"
        assert max(len(request.body["input"]) for request in server.requests) > 8
        wait_until(lambda: agent.search(question, rerank=True)["notices"] == [])

        docs = write(tmp_path / "docs", {"index.md": "# Kettles\n\nDescale the kettle with vinegar.\n"})
        user.run("libraries", "add", "kettle", "--source", docs, cwd=project)
        wait_until(lambda: agent.data("search_docs", query="descale with vinegar", library="kettle")["notices"] == [])
        assert "Descale" in str(for_docs.embedded) and "Descale" not in str(server.embedded)

        server.stop()
        reply = agent.search(question, mode="semantic")
        assert reply["results"][0]["path"] == "shop/network.py"
        assert reply["notices"][0].startswith("keyword search only: voyage at 127.0.0.1")
        doctor = user.run("doctor", "--json", cwd=project, check=False).stdout
        verdicts = {check["check"]: check["verdict"] for check in json.loads(doctor)["checks"]}
        assert [verdicts[name] for name in ("model", "docs_model", "reranker")] == ["fail", "ok", "ok"]
        write(project, {"late.py": "def walrus_parade():\n    pass\n"})
        assert agent.paths("walrus_parade") == ["late.py"]
        server.start()
        assert agent.wait()["vectors"]["waiting"] == 0
        assert "walrus_parade" in str(server.embedded)

        daemon = psutil.Process(int((user.home / "daemon.lock").read_text()))
        shown = [doctor, agent.text("status"), (user.home / "daemon.log").read_text(), user.run("info").stdout]
        assert KEY not in str([shown, [child.cmdline() for child in daemon.children()]])


def test_the_notice_of_an_upload_is_known_before_anything_is_sent():
    settings = Settings(provider_keys={"openai": KEY})
    chosen = {"model": EMBEDDER, "docs_model": Choice("openai:any"), "reranker": Choice("tei:any", is_reranker=True)}
    found = models_of({setting: Loader(model, settings=settings) for setting, model in chosen.items()})
    *models, (label, notice) = other_model_rows(found)
    assert models == [("docs_model", "openai:any unloaded"), ("reranker", "tei:any unloaded")]
    assert (label, "leave this machine" in notice, "api.openai.com" in notice) == ("notice", True, True)
