"""Turns labelled queries into candidates with features, through the product's own retrieval."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from codelode.contract import paths
from codelode.daemon.search.advice import LEADING, strength
from codelode.daemon.search.features import describe
from codelode.daemon.search.pipeline import Models, Request, Search
from codelode.daemon.search.query import analyse
from codelode.daemon.search.ranking import best_first, lane_of, length_of, score
from codelode.daemon.store.index import ProjectIndex
from codelode.daemon.store.schema import file_of
from codelode.models.catalog import EMBEDDER, RERANKER
from codelode.models.loader import Loader
from codelode.setup_cli.bench import covers, ndcg

LABELLED = {"semantic", "architecture", "symbol"}


@dataclass
class Example:
    repository: str
    category: str  # labelled, commit or paraphrase
    mode: str
    lane: str
    query: str
    length: float
    targets: list
    ids: list
    places: list
    features: np.ndarray
    shipped_scores: np.ndarray
    strength: tuple

    @cached_property
    def relevant(self):
        """[targets, candidates]"""
        return np.array([[covers(place, target) for place in self.places] for target in self.targets], bool)

    def ndcg(self, scores):
        return ndcg([self.places[position] for position in best_first(scores)], self.targets)


class _CardsOnly:
    """An index as it is when the cards are embedded and no chunk is."""

    def __init__(self, reader):
        self._reader = reader

    def __getattr__(self, name):
        return getattr(self._reader, name)

    def vectors(self, ids):
        return self._reader.vectors([i for i in ids if i < 0])


def gather(sets, corpora, modes=("auto", "keyword"), shift=0, cards_only=False):
    """With `shift`, each repository gets the questions of another, which it cannot answer."""
    models = Models(Loader(EMBEDDER, "auto"), Loader(RERANKER))
    query_sets = [json.loads(Path(path).read_text()) for path in sets]
    examples = []
    for number, query_set in enumerate(query_sets):
        index = ProjectIndex(Path(paths.index_dir(str((corpora / query_set["name"]).resolve()))))
        with index.reading() as reader:
            if not reader.totals.files or reader.totals.waiting:
                raise SystemExit(f"Run `codelode reindex --wait --project {corpora / query_set['name']}` first.")
            reader = _CardsOnly(reader) if cards_only else reader
            for entry in query_sets[(number + shift) % len(query_sets)]["queries"]:
                examples += [_example(reader, models, query_set["name"], entry, mode) for mode in modes]
        index.database.close()
    return examples


def _example(reader, models, repository, entry, mode):
    query = analyse(entry["query"])
    evidence = Search(reader, None, models, Request(entry["query"], mode, limit=10)).retrieve(query, None)
    features, lane = describe(query, evidence), lane_of(query, evidence)
    scores = score(lane, query, list(evidence.chunks), features).final
    best = features[best_first(scores)[:LEADING]]
    return Example(
        repository,
        "labelled" if entry["category"] in LABELLED else entry["category"],
        mode,
        lane,
        entry["query"],
        length_of(query),
        entry["targets"],
        list(evidence.chunks),
        [(evidence.files[file_of(c.id)].path, c.start_line, c.end_line) for c in evidence.chunks.values()],
        features,
        scores,
        strength(evidence, best) if len(best) else (0, 0),
    )
