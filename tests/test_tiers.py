"""The order in which vectors are made, and the progress that is shown meanwhile."""

import numpy as np
from conftest import SHOP, wait_until, write

from codelode.daemon.indexing.jobs import Examine
from codelode.daemon.store.batch import Embedded
from codelode.daemon.store.index import ProjectIndex
from codelode.daemon.store.schema import card_of
from codelode.daemon.workspace.files import Source


def test_cards_come_first_then_source_then_tests_and_another_model_starts_over(tmp_path):
    index, source = ProjectIndex(tmp_path / "index"), Source(str(tmp_path), 10_000, {})
    for name in ("test_a.py", "b.py"):
        (tmp_path / name).write_text(SHOP["shop/network.py"].partition("\n\n\ndef parse")[0])
        index.apply([Examine(name, "").run(source, True)])
    index.adopt_model("one")
    with index.reading() as reader:
        waiting = reader.unembedded(100)
    order = list(dict.fromkeys("card" if chunk.kind == "card" else path for chunk, path in waiting))
    assert order == ["card", "b.py", "test_a.py"]
    index.store_vectors([Embedded(chunk.id, chunk.key, np.ones(8, np.float16)) for chunk, _ in waiting])
    for model, counts in (("one", (len(waiting), 0)), ("two", (0, len(waiting)))):
        index.adopt_model(model)
        with index.reading() as reader:
            assert (reader.totals.embedded, reader.totals.waiting) == counts
    index.database.close()


def embed_all(index, vector_of):
    with index.reading() as reader:
        waiting = reader.unembedded(-1)
    index.store_vectors([Embedded(c.id, c.key, vector_of(path).astype(np.float16)) for c, path in waiting])


def test_a_model_of_another_dimension_meets_no_old_vector(tmp_path):
    index, source = ProjectIndex(tmp_path / "index"), Source(str(write(tmp_path, SHOP)), 10_000, {})
    index.apply([Examine(path, "").run(source, True) for path in SHOP])
    for model, dimensions in (("wide", 200), ("narrow", 8), ("also narrow", 8), ("wider", 300)):
        index.adopt_model(model)
        with index.reading() as reader:
            assert reader.nearest(np.ones(dimensions), None, 100, cards=False) == []
        embed_all(index, lambda path, size=dimensions: np.ones(size))
        with index.reading() as reader:
            ids, values = reader.vectors(reader.nearest(np.ones(dimensions), None, 100, cards=False))
            assert (len(ids), len(values)) == (reader.totals.chunks, dimensions * reader.totals.chunks)
    index.database.close()


def test_a_filter_reaches_a_far_vector_behind_thousands_of_near_ones(tmp_path):
    crowd = "".join(f"def retry_{n}():\n    return again({n})\n" for n in range(5000))
    source = Source(str(write(tmp_path, {"big.py": crowd, "small.py": "def anew():\n    pass\n"})), 10**6, {})
    index, query = ProjectIndex(tmp_path / "index"), np.ones(64)
    index.apply([Examine(path, "").run(source, True) for path in ("big.py", "small.py")])
    embed_all(index, lambda path: query if path == "big.py" else -query)
    with index.reading() as reader:
        small = reader.file_at("small.py").id
        assert reader.totals.embedded > 5000
        assert reader.nearest(query, [small], 3, cards=False) == [chunk.id for chunk in reader.chunks_of(small)]
    index.database.close()


def test_status_counts_vectors_and_estimates_the_time_left(open_project):
    body = "".join(
        f"def tier_{n}(parcel):\n    return weigh(parcel, {n}) + surcharge(parcel, {n})\n" for n in range(3000)
    )
    agent = open_project({"a.py": body})

    def estimated():
        progress = agent.data("status")["progress"]
        return progress and progress["unit"] == "vectors" and progress["seconds_left"] and progress

    progress = wait_until(estimated)
    assert 0 < progress["done"] < progress["total"] == 3001
    agent.text("reindex", ignore=["a.py"])


def test_the_vectors_in_memory_and_the_totals_follow_every_change(tmp_path):
    index, source, rng = ProjectIndex(tmp_path / "index"), Source(str(tmp_path), 10**6, {}), np.random.default_rng(0)
    for _ in range(40):
        name, first = f"{rng.integers(4)}.py", rng.integers(20)
        (tmp_path / name).write_text("".join(f"def f{n}():\n    pass\n" for n in range(first, rng.integers(60))))
        if rng.random() < 0.2:
            (tmp_path / name).unlink()
        index.apply([Examine(name, "").run(source, True)])
        with index.reading() as reader:
            waiting = reader.unembedded(30)
        index.store_vectors([Embedded(c.id, c.key, rng.normal(1, size=100).astype(np.float16)) for c, _ in waiting])
        with index.reading() as reader:
            chunks, files = [chunk_id for chunk_id, _, _ in reader.texts(None)], reader.all_files()
            ids, values = reader.vectors(chunks)
            assert sorted(reader.nearest(np.ones(100), None, 1000, cards=False)) == sorted(ids)
            for chunk_id, vector in zip(ids[::7], values.reshape(-1, 100)[::7], strict=True):
                assert reader.nearest(vector, None, 1, cards=False) == [chunk_id]
            cards = reader.vectors(card_of(file.id) for file in files)[0]
            counted = (len(files), len(chunks), len(ids) + len(cards), len(reader.unembedded(-1)))
            assert (reader.totals[1:5], sum(reader.totals.languages.values())) == (counted, len(files))
    index.database.close()
