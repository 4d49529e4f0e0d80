"""Fits the weights of the docs lanes to the tuning questions: `python -m benchmarks.docs_weights`

The docs must be stored and embedded, as `benchmarks.docs_quality --use tuning --home DIR` leaves them, with that folder
as CODELODE_HOME and its daemon stopped. It prints the weights, and each set's score when it is left out of the fit.
"""

import json
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from codelode.contract import paths
from codelode.daemon.libraries.archive import Archive
from codelode.daemon.search.features import FEATURES, describe
from codelode.daemon.search.pipeline import Models, Request, Search
from codelode.daemon.search.query import analyse
from codelode.daemon.store.index import ProjectIndex
from codelode.daemon.store.schema import file_of
from codelode.models.catalog import EMBEDDER, RERANKER
from codelode.models.loader import Loader
from codelode.setup_cli.bench import covers, ndcg

FITTED = ("bm25", "coverage", "phrase", "query_in_name", "name_in_query", "file_bm25", "cosine", "chunk_size")
COLUMNS, SHRINKAGE = [FEATURES.index(name) for name in FITTED], 0.003


def examples(name, queries, mode, models):
    (edition,) = (edition for edition in Archive(paths.libraries_dir()).editions() if edition.name == name)
    with ProjectIndex(Path(paths.cache_dir(), "packages/indexes", edition.folder)).reading() as reader:
        assert not reader.totals.waiting, f"{name} is not embedded yet"
        for entry in queries:
            query = analyse(entry["query"])
            evidence = Search(reader, None, models, Request(query.text, mode, limit=10)).retrieve(query, None)
            places = [(evidence.files[file_of(c.id)].path, c.start_line, c.end_line) for c in evidence.chunks.values()]
            wanted = np.array([any(covers(place, target) for target in entry["targets"]) for place in places])
            yield describe(query, evidence)[:, COLUMNS].astype(float), wanted, places, entry["targets"]


def fit(rows):
    def loss(weights):
        misses = [logsumexp(x @ weights) - logsumexp(x[wanted] @ weights) for x, wanted, *_ in rows if wanted.any()]
        return np.mean(misses) + SHRINKAGE * weights @ weights

    return minimize(loss, np.ones(len(FITTED)), bounds=[(0, None)] * len(FITTED)).x


def score(rows, weights):
    return np.mean([ndcg([places[n] for n in np.argsort(-x @ weights)], targets) for x, _, places, targets in rows])


if __name__ == "__main__":
    models = Models(Loader(EMBEDDER, "auto"), Loader(RERANKER))
    models.embedder.get(60)
    files = {
        path.stem: json.loads(path.read_bytes()) for path in Path(__file__).with_name("docs_questions").glob("*.json")
    }
    for mode in ("hybrid", "keyword"):
        sets = {
            n: list(examples(n, f["queries"], mode, models)) for n, f in sorted(files.items()) if f["use"] == "tuning"
        }
        for name, rows in sets.items():
            others = [row for other in sets if other != name for row in sets[other]]
            print(mode, name, f"{score(rows, fit(others)):.3f}")
        print(
            mode, dict(zip(FITTED, fit([row for rows in sets.values() for row in rows]).round(1).tolist(), strict=True))
        )
    models.embedder.close()
