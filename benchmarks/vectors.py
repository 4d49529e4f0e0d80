"""Vector search: its time on synthetic vectors, and its recall against exact search on real ones.

`python -m benchmarks.vectors time [COUNT...]`
`python -m benchmarks.vectors recall QUERY_SET... --corpora DIR`, with each set's tree indexed already
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measuring import milliseconds, percentiles, row
from codelode.contract import paths
from codelode.daemon.parsing.update import Entry, FileUpdate
from codelode.daemon.search.query import analyse
from codelode.daemon.search.retrieval import Retrieval
from codelode.daemon.store.batch import Embedded
from codelode.daemon.store.index import ProjectIndex
from codelode.models.catalog import EMBEDDER
from codelode.models.loader import Loader

CHUNKS_PER_FILE, DIMENSIONS = 50, 384


def filled(folder, count, draw):
    """An index of `count` chunks without text. `draw` gives the vectors for some of their numbers."""
    index = ProjectIndex(Path(folder))
    chunks = [((n, n, "lines", "", "", b"%d" % n, "", "", ""), "", "", "") for n in range(CHUNKS_PER_FILE)]
    entries = [Entry("text", "source", 1, False, "", True, "", "", chunks[: count - n]) for n in range(0, count, 50)]
    for start in range(0, len(entries), 200):
        index.apply([FileUpdate(f"{start + n}", "", "1", entry=e) for n, e in enumerate(entries[start : start + 200])])
    ids = []
    with index.reading() as reader:
        waiting = [chunk for chunk, _ in reader.unembedded(-1) if chunk.id > 0]
    for start in range(0, count, 2000):
        batch = waiting[start : start + 2000]
        vectors = draw(range(start, start + len(batch))).astype(np.float16)
        index.store_vectors([Embedded(c.id, c.key, vector) for c, vector in zip(batch, vectors, strict=True)])
        ids += [chunk.id for chunk in batch]
    return index, np.array(ids)


def nearest_ten(index, vector):
    with index.reading() as reader:
        retrieval = Retrieval(reader, analyse("any"), None, 10)
        retrieval.by_vector(vector)
    cosines = retrieval.evidence.cosines
    return sorted((i for i in cosines if i > 0), key=cosines.get, reverse=True)[:10]


def time_search(counts):
    rng = np.random.default_rng(0)

    def draw(numbers):
        return rng.standard_normal((len(numbers), DIMENSIONS), np.float32) / DIMENSIONS**0.5

    row("chunks", "first search, ms", "p50", "p95")
    for count in map(int, counts or (10_000, 100_000, 1_000_000)):
        with tempfile.TemporaryDirectory() as folder:
            index, _ = filled(folder, count, draw)
            first, *times = (milliseconds(nearest_ten, index, vector) for vector in draw(range(101)))
            row(f"{count:,}", first, *percentiles(times))
            index.database.close()


def check_recall(sets, corpora):
    host = Loader(EMBEDDER).get(patience_s=60)

    def recall(index, ids, vectors, queries):
        exact = ids[np.argsort(-queries @ vectors.T, axis=1)[:, :10]]
        found = [np.isin(best, nearest_ten(index, query)).mean() for best, query in zip(exact, queries, strict=True)]
        index.database.close()
        return np.mean(found)

    recalls, all_vectors, all_queries = [], [], []
    for query_set in (json.loads(Path(path).read_text()) for path in sets):
        index = ProjectIndex(Path(paths.index_dir(str((corpora / query_set["name"]).resolve()))))
        with index.reading() as reader:
            ids, values = reader.vectors(chunk_id for chunk_id, _, _ in reader.texts(None))
        all_vectors.append(values.reshape(len(ids), -1))
        all_queries.append(host.ask([entry["query"] for entry in query_set["queries"]], urgent=True).result())
        recalls.append(recall(index, np.array(ids), all_vectors[-1], all_queries[-1]))
    print(f"recall at 10 in each repository: mean {np.mean(recalls):.3f}, least {min(recalls):.3f}")
    vectors = np.random.default_rng(0).permutation(np.concatenate(all_vectors))
    with tempfile.TemporaryDirectory() as folder:
        pooled = recall(*filled(folder, len(vectors), vectors.__getitem__), vectors, np.concatenate(all_queries)[::4])
    print(f"in all {len(vectors):,} chunks pooled: {pooled:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["time", "recall"])
    parser.add_argument("inputs", nargs="*")
    parser.add_argument("--corpora", type=Path)
    arguments = parser.parse_args()
    if arguments.action == "time":
        time_search(arguments.inputs)
    else:
        check_recall(arguments.inputs, arguments.corpora)
