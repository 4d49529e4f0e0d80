"""The two vector back ends behind one interface, and what Milvus adds: sharing, outages and loss."""

import sys

import numpy as np
import pytest
from conftest import QUESTION, SHOP, User, commit, git, wait_until, write
from milvus_server import TOKEN, Lite
from xxhash import xxh3_64_intdigest

from codelode.contract.errors import CodelodeError
from codelode.contract.settings import load_settings
from codelode.daemon.indexing.jobs import Examine
from codelode.daemon.store.batch import Embedded
from codelode.daemon.store.index import ProjectIndex
from codelode.daemon.store.milvus import backend, collection, courier, server
from codelode.daemon.store.schema import card_of, file_of
from codelode.daemon.workspace.files import Source
from codelode.daemon.workspace.origin import repository_name

QUERY = np.ones(64) / 8


def functions(name, count):
    return "".join(f"def {name}_{n}():\n    return again({n})\n" for n in range(count))


def scattered(text, dimensions=64):
    vector = np.random.default_rng(xxh3_64_intdigest(text.encode())).normal(size=dimensions)
    return vector / np.linalg.norm(vector)


def near_or_far(text):
    return (QUERY if "near" in text else -QUERY) + scattered(text) / 10


class Checkout:
    """An index whose vectors the test chooses."""

    def __init__(self, folder, milvus, repository):
        self.folder, self.server, self.repository = folder, milvus, repository
        self.source = Source(str(folder), 10**6, {})
        self.open()

    def open(self):
        self.index = ProjectIndex(self.folder / "index")
        self.index.adopt_model("model")
        self.milvus = self.server and backend.MilvusBackend(self.index, self.server, self.repository)

    def close(self):
        if self.milvus:
            self.milvus.close()
        self.index.database.close()

    def save(self, files, vector_of=scattered):
        """A file without text is deleted."""
        for path, text in files.items():
            write(self.folder, {path: text}) if text else (self.folder / path).unlink(missing_ok=True)
        self.index.apply([Examine(path, "").run(self.source, True) for path in files])
        with self.index.reading() as reader:
            waiting = [(chunk, chunk.embedder_input(path)) for chunk, path in reader.unembedded(-1)]
        self.index.store_vectors([Embedded(c.id, c.key, vector_of(text).astype(np.float16)) for c, text in waiting])
        return [text for _, text in waiting]

    def wait(self, state="current"):
        return wait_until(lambda: (status := self.milvus.status())["state"] == state and status)

    def chunks(self, *paths):
        with self.index.reading() as reader:
            return {chunk.id for path in paths for chunk in reader.chunks_of(reader.file_at(path).id)}

    def nearest(self, vector=QUERY, within=None, limit=1000, cards=False):
        with self.index.reading() as reader:
            return set(reader.nearest(vector, within, limit, cards=cards))

    def answer(self, *arguments, **options):
        """From the back end under test, and not from its stand-in."""
        before = self.milvus and self.wait()
        ids = self.nearest(*arguments, **options)
        assert not self.milvus or self.milvus.status()["answered"] == before["answered"] + 1
        return ids


@pytest.fixture
def lite(tmp_path):
    lite = Lite(tmp_path / "milvus")
    yield lite
    lite.stop()


@pytest.fixture
def checkout(tmp_path, lite, monkeypatch):
    """Makes checkouts, each with a connection of its own."""
    monkeypatch.setattr(backend, "PATIENCE_S", 60)
    monkeypatch.setattr(courier, "FIRST_RETRY_S", 0.02)
    monkeypatch.setattr(courier, "MAX_RETRY_S", 0.1)
    monkeypatch.setattr(courier, "PAGE", 100)
    made = []

    def make(repository="shop", token=TOKEN, is_local=False):
        milvus = None if is_local else server.Server(lite.uri, token)
        made.append(Checkout(tmp_path / str(len(made)), milvus, repository))
        return made[-1]

    yield make
    for one in made:
        one.close()
        if one.server:
            one.server.close()


@pytest.fixture(params=["local", "milvus"])
def either(request, checkout):
    return checkout(is_local=request.param == "local")


def stored(lite, status):
    """How many vectors the server has."""
    return len(lite.client().query(status["collection"], f"kind < {collection.RECEIPT}", ["id"]))


def test_each_vector_is_nearest_to_itself_through_every_change(either):
    rng = np.random.default_rng(0)
    for _ in range(8):
        either.save({f"{rng.integers(3)}.py": functions("f", rng.integers(40)) * (rng.random() > 0.2)})
        with either.index.reading() as reader:
            ids, values = reader.vectors(chunk_id for chunk_id, _, _ in reader.texts(None))
            cards = {card_of(file.id) for file in reader.all_files()}
        assert (either.answer(), either.answer(cards=True)) == (set(ids), cards)
        for chunk_id, vector in zip(ids[::20], values.reshape(-1, 64)[::20], strict=True):
            assert either.answer(vector, limit=1) == {chunk_id}


def test_a_filter_applies_before_the_cut(either):
    either.save({"near.py": functions("f", 300), "far.py": functions("g", 2)}, near_or_far)
    far = either.chunks("far.py")
    file = file_of(min(far))
    assert either.answer(limit=3) <= either.chunks("near.py")
    assert either.answer(within=[file], limit=3) == far
    assert either.answer(within=[file], limit=1, cards=True) == {card_of(file)}
    assert either.answer(within=[]) == set()


def test_equal_chunks_of_one_file_are_all_found(either):
    either.save({"a.py": functions("f", 2) * 2})
    assert len(either.answer()) == 4


def test_another_model_meets_no_old_vector(either):
    either.save(SHOP)
    for model, dimensions in (("narrow", 8), ("also narrow", 8), ("model", 64)):
        either.index.adopt_model(model)
        assert either.answer(np.ones(dimensions)) == set()
        either.save({}, lambda text, size=dimensions: scattered(text, size))
        assert either.answer(np.ones(dimensions)) == either.chunks(*SHOP)


@pytest.mark.parametrize(("repository", "searches"), [("another", 1), ("shop", 3)])
def test_other_repositories_and_branches_neither_crowd_out_nor_leak(checkout, lite, repository, searches):
    ours, theirs = checkout(), checkout(repository)
    ours.save({"a.py": functions("far", 5)}, near_or_far)
    ours.wait()
    theirs.save({"a.py": functions("near", 200)}, near_or_far)
    theirs.wait()
    assert ours.answer(limit=5) == ours.chunks("a.py")
    assert sum(type(request).__name__ == "SearchRequest" for request in lite.requests) == searches


def test_checkouts_share_rows_and_one_cannot_take_away_the_others(checkout, lite):
    first, second, fork = checkout(), checkout(), checkout("fork")
    texts = first.save(SHOP)
    first.wait()
    second.save(SHOP)
    second.wait()
    assert stored(lite, first.wait()) == len(texts)
    second.save(dict.fromkeys(SHOP, ""))
    assert (second.answer(), first.answer()) == (set(), first.chunks(*SHOP))
    found = fork.milvus.find("model", [*texts, "never embedded"])
    assert {text: vector.tobytes() for text, vector in found.items()} == {
        text: scattered(text).astype(np.float16).tobytes() for text in texts
    }


def test_what_changes_in_an_outage_arrives_after_it_even_across_a_restart(checkout, lite, monkeypatch):
    monkeypatch.setattr(collection, "CALL_S", 1)
    ours = checkout()
    ours.save({"a.py": functions("a", 5), "b.py": functions("b", 5)})
    ours.wait()
    lite.stop()
    texts = ours.save({"a.py": "", "c.py": functions("c", 150)})
    assert ours.nearest() == ours.chunks("b.py", "c.py")
    assert "does not answer" in ours.wait("unavailable")["error"]
    assert ours.milvus.find("model", texts) == {}
    ours.close()
    ours.open()
    lite.start()
    assert ours.answer() == ours.chunks("b.py", "c.py")
    assert ours.milvus.find("model", texts).keys() == set(texts)


def test_a_server_that_hangs_holds_up_one_search_only(checkout, lite, monkeypatch):
    ours = checkout()
    ours.save(SHOP)
    ours.wait()
    lite.gate.clear()
    with monkeypatch.context() as patch:
        patch.setattr(backend, "PATIENCE_S", 0.2)
        assert [ours.nearest() for _ in range(5)] == [ours.chunks(*SHOP)] * 5
    assert sum(type(request).__name__ == "SearchRequest" for request in lite.requests) <= 1
    status = ours.milvus.status()
    assert (status["state"], status["stood_in"]) == ("unavailable", 5)
    lite.gate.set()
    assert ours.answer() == ours.chunks(*SHOP)


@pytest.mark.parametrize("loss", ["collection", "collection, refilled by another", "backup", "rows", "ledger"])
def test_what_is_lost_is_sent_again(checkout, lite, monkeypatch, loss):
    monkeypatch.setattr(backend, "TRUSTED_S", 0)
    ours, old = checkout(), {"old.py": functions("far", 30)}
    ours.save(old, near_or_far)
    name, client = ours.wait()["collection"], lite.client()
    backup = list(client.query(name, "kind >= 0", ["*"]))
    texts = ours.save({"new.py": functions("near", 3)}, near_or_far)
    ours.wait()
    if loss == "ledger":
        (ours.folder / "index/milvus-1.sqlite").unlink()
    elif loss == "rows":
        client.delete(name, filter=f"kind == {collection.CHUNK}")
    elif loss == "backup":
        client.delete(name, filter="kind >= 0")
        client.insert(name, backup)
    else:
        client.drop_collection(name)
    if "refilled" in loss:
        theirs = checkout()
        theirs.save(old, near_or_far)
        theirs.wait()
    assert ours.nearest(limit=3) == ours.chunks("new.py")
    assert ours.answer(limit=3) == ours.chunks("new.py")
    assert stored(lite, ours.wait()) == 31 + len(texts)


def test_rows_that_no_checkout_uses_expire(checkout, lite, monkeypatch):
    ours, other = checkout(), checkout("another")
    kept, elsewhere = ours.save({"a.py": functions("a", 3)}), other.save(SHOP)
    ours.save({"b.py": functions("b", 3)})
    ours.wait(), other.wait()
    ours.save({"b.py": ""})
    ours.close()
    later = collection.time.time() + (collection.KEEP_DAYS + 1) * 86_400
    monkeypatch.setattr(collection, "time", type("Clock", (), {"time": lambda: later}))
    ours.open()
    assert ours.answer() == ours.chunks("a.py")
    assert stored(lite, ours.wait()) == len(kept) + len(elsewhere)


def test_failures_name_the_cause_and_never_the_token(checkout, lite, caplog, capfd):
    refused = checkout(token="reader:wrong-password")
    refused.save(SHOP)
    assert "refused the credentials. Check `milvus_token`" in refused.wait("unavailable")["error"]
    assert refused.nearest() == refused.chunks(*SHOP)
    ours = checkout()
    ours.wait()
    lite.complaint = f"no quota for {TOKEN}"
    ours.save(SHOP)
    assert "no quota for ***" in ours.wait("unavailable")["error"]
    said = f"{refused.milvus.status()} {ours.milvus.status()} {caplog.text} {capfd.readouterr()}"
    assert ("wrong-password" in said, "hunter2" in said, "no quota" in caplog.text) == (False, False, True)


@pytest.mark.parametrize("uri", ["milvus.db", "127.0.0.1:19530", "http://"])
def test_an_address_that_names_no_server_is_refused(uri, tmp_path, monkeypatch):
    monkeypatch.setenv("CODELODE_HOME", str(tmp_path))
    monkeypatch.setenv("CODELODE_MILVUS_URI", uri)
    with pytest.raises(CodelodeError, match=r"bad setting: milvus_uri\. Use"):
        load_settings()


def test_a_missing_extra_is_named(lite, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymilvus", None)
    with pytest.raises(CodelodeError, match=r"pymilvus is not installed\. Run `uv tool install '\.\[milvus\]'`"):
        server.Server(lite.uri, "")


def test_clones_share_a_name_whichever_way_they_reach_the_origin(tmp_path):
    root = commit(write(tmp_path, SHOP))

    def name(url, folder=""):
        git(root, "config", "remote.origin.url", url)
        return repository_name(str(root / folder))

    urls = ["https://me:key@git.invalid/Org/shop.git", "git@git.invalid:org/shop", "ssh://git@git.invalid:22/org/shop/"]
    assert len({repository_name(str(root)), *map(name, urls), name(urls[0], "web"), name(f"{urls[1]}s")}) == 4


def test_a_second_machine_embeds_nothing_and_no_text_or_token_gets_out(lite, models, tmp_path):
    first, second = User(tmp_path / "first"), User(tmp_path / "second")
    origin = commit(write(tmp_path / "origin", SHOP))

    def settle(user):
        write(user.home, {"settings.toml": f'milvus_uri = "{lite.uri}"\nmilvus_token = "{TOKEN}"\n'})
        git(tmp_path, "clone", "-q", origin, clone := tmp_path / f"{user.home.name}-clone")
        agent = user.agent(clone)
        agent.wait()
        return agent, wait_until(lambda: (status := agent.data("status"))["milvus"]["state"] == "current" and status)

    try:
        made = settle(first)[1]["vectors"]
        assert made["computed"] == made["done"] > 0
        agent, status = settle(second)
        assert (status["vectors"], status["milvus"]["fetched"]) == (made | {"computed": 0}, made["done"])
        assert agent.paths(QUESTION)[0] == "shop/network.py"
        wait_until(lambda: agent.paths(QUESTION) and agent.data("status")["milvus"]["answered"])
        assert stored(lite, status["milvus"]) == made["done"]
        lite.stop()
        assert agent.paths(QUESTION)[0] == "shop/network.py"
        shown = agent.text("status")
        assert "is unavailable, so vectors are searched locally" in shown
        shown += agent.text("status", format="json") + (second.home / "daemon.log").read_text()
    finally:
        first.leave(), second.leave()
    assert "hunter2" not in shown
    sent = b"".join(request.SerializeToString() for request in lite.requests)
    assert not [word for word in ("coupon", "network", "thumbnails", "origin", "-clone") if word.encode() in sent]
