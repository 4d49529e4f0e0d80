"""Scores candidates in two steps: which file, and then which of its chunks. benchmarks/ranker fits the weights."""

import json
import math
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from codelode.daemon.search.features import FEATURES
from codelode.daemon.search.query import Query
from codelode.daemon.search.retrieval import Evidence
from codelode.daemon.store.schema import FILE_SHIFT

Array = NDArray[np.float32]
# How often one particular chunk is wanted, where otherwise any chunk of the right file will do. The higher it is, the
# sooner a file's second chunk comes before another file's first.
CHUNK_WANTED = 0.06
TYPICAL_TERMS = 6


class Weights(NamedTuple):
    file: Array
    file_by_length: Array  # Added for long queries and taken off for short ones, which lean on names more.
    chunk: Array


class Scores(NamedTuple):
    final: Array
    in_file: Array  # Comparable between the chunks of one file.


def weights_from(named: Mapping[str, float]) -> Array:
    return np.array([named.get(name, 0) for name in FEATURES], np.float32)


_FITTED = json.loads((resources.files("codelode.daemon.search") / "weights.json").read_bytes())
WEIGHTS = {lane: Weights(*(weights_from(parts[part]) for part in Weights._fields)) for lane, parts in _FITTED.items()}
# These compare chunks directly, whichever files they are in.
_DIRECT = {
    "semantic": weights_from({"cosine": 5}),
    "similar": weights_from({"cosine": 2, "bm25": 3, "coverage": 3}),
    # benchmarks/docs_weights.py fits these, but for `defines`: its manuals have no source.
    "docs hybrid": weights_from(
        {"bm25": 2.4, "coverage": 2, "phrase": 1, "query_in_name": 0.8, "file_bm25": 1, "chunk_size": 1.1}
        | {"cosine": 3.3, "defines": 2}
    ),
    "docs keyword": weights_from(
        {"bm25": 4.6, "coverage": 2.1, "phrase": 2.2, "query_in_name": 2.6, "file_bm25": 0.5, "chunk_size": 1}
        | {"name_in_query": 1, "defines": 2}
    ),
}


def lane_of(query: Query, evidence: Evidence) -> str:
    if not evidence.is_question(query):
        return "identifier"
    if not evidence.cosines:
        return "keyword"
    return "hybrid" if evidence.keyword_scores or evidence.file_scores else "semantic"


def score(lane: str, query: Query, ids: Sequence[int], features: Array) -> Scores:
    if lane in _DIRECT or not ids:
        direct = features @ _DIRECT.get(lane, _DIRECT["semantic"])
        return Scores(direct, direct)
    return score_with(WEIGHTS[lane], length_of(query), ids, features)


def score_with(
    weights: Weights, length: float, ids: Sequence[int], features: Array, chunk_wanted: float = CHUNK_WANTED
) -> Scores:
    """The logarithm of the chance that a chunk is the one to show, up to a constant."""
    files = file_numbers(ids)
    by_file = best_by_file(files, features) @ (weights.file + length * weights.file_by_length)
    in_file = features @ weights.chunk
    odds = np.exp(in_file - best_by_file(files, in_file)[files])
    leads = np.zeros(len(ids), np.float32)
    order = np.argsort(-in_file, kind="stable")
    leads[order[np.unique(files[order], return_index=True)[1]]] = 1
    chance = (1 - chunk_wanted) * leads + chunk_wanted * odds / np.bincount(files, odds)[files]
    return Scores((by_file[files] + np.log(chance + 1e-30)).astype(np.float32), in_file)


def length_of(query: Query) -> float:
    return min(1.0, max(-0.85, math.log((len(query.terms) + 1) / (TYPICAL_TERMS + 1))))


def file_numbers(ids: Sequence[int]) -> NDArray[np.intp]:
    return np.unique(np.array(ids) >> FILE_SHIFT, return_inverse=True)[1]


def best_by_file(files: NDArray[np.intp], values: Array) -> Array:
    """A file has each feature as strongly as the strongest of its candidates."""
    best = np.full((files.max() + 1, *values.shape[1:]), -np.inf, np.float32)
    np.maximum.at(best, files, values)
    return best


def best_first(scores: Array) -> list[int]:
    return list(np.argsort(-scores, kind="stable").tolist())
