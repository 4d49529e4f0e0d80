"""The order in which vectors are made, and the progress that is shown meanwhile."""

import numpy as np
from conftest import SHOP, wait_until

from codelode.daemon.indexing.worker import Job, examine
from codelode.daemon.store.index import Embedded, ProjectIndex
from codelode.daemon.workspace.files import Source


def test_cards_come_first_then_source_then_tests_and_another_model_starts_over(tmp_path):
    index, source = ProjectIndex(tmp_path / "index"), Source(str(tmp_path), 10_000, {})
    for name in ("test_a.py", "b.py"):
        (tmp_path / name).write_text(SHOP["shop/network.py"].partition("\n\n\ndef parse")[0])
        index.apply([examine(source, Job(name, ""))])
    index.adopt_model("one")
    with index.reading() as reader:
        waiting = reader.unembedded(100)
    order = list(dict.fromkeys("card" if chunk.kind == "card" else path for chunk, path in waiting))
    assert order == ["card", "b.py", "test_a.py"]
    index.store_vectors([Embedded(chunk.id, chunk.key, np.ones(8, np.float16)) for chunk, _ in waiting])
    for model, counts in (("one", (len(waiting), 0)), ("two", (0, len(waiting)))):
        index.adopt_model(model)
        with index.reading() as reader:
            assert reader.embedding_counts() == counts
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
