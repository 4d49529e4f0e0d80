"""Scores candidates with weights that benchmarks/fit_ranker.py fitted, and picks the hits."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib import resources

import numpy as np
from numpy.typing import NDArray

from codelode.daemon.search.features import FEATURES
from codelode.daemon.search.query import Query
from codelode.daemon.search.retrieval import Evidence
from codelode.daemon.store.schema import file_of

REPEAT_COST = 1.5  # What a chunk's score loses for each better hit in its file.
_FITTED = json.loads((resources.files("codelode.daemon.search") / "weights.json").read_bytes())
_CHOSEN = {"semantic": {"cosine": 5}, "similar": {"cosine": 2, "bm25": 3, "coverage": 3}}
WEIGHTS = {
    lane: np.array([weights.get(name, 0) for name in FEATURES], np.float32)
    for lane, weights in (_FITTED | _CHOSEN).items()
}


def lane_of(query: Query, evidence: Evidence) -> str:
    return "hybrid" if evidence.cosines else "identifier" if query.is_identifier else "keyword"


def scores_of(lane: str, features: NDArray[np.float32]) -> list[float]:
    return list((features @ WEIGHTS[lane]).tolist())


def diverse_order(
    ids: Sequence[int], scores: Sequence[float], repeat_cost: float = REPEAT_COST
) -> Iterator[tuple[int, float]]:
    """Positions in `ids` with their final scores, best first."""
    repeats: Counter[int] = Counter()
    final = []
    for position in sorted(range(len(ids)), key=lambda position: -scores[position]):
        final.append((repeat_cost * repeats[file_of(ids[position])] - scores[position], position))
        repeats[file_of(ids[position])] += 1
    return ((position, -cost) for cost, position in sorted(final))
