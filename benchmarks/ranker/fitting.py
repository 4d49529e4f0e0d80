"""Fits one lane's weights: a softmax over each query's files, and one over the chunks of each file that is wanted."""

from collections import Counter

import numpy as np

from codelode.daemon.search.features import FEATURES
from codelode.daemon.search.ranking import Weights, best_by_file, file_numbers, weights_from

# Set by hand. The query sets never want a test, a manual or a settings file, so a fit would bury those for good.
FIXED = {
    "test": -4.0,
    "wanted_test": 1.5,
    "example": -2.0,
    "vendored": -3.0,
    "docs": -2.0,
    "data": -2.5,
    "file_is_named": 6.0,
}
# More of any other feature is never worse, whatever a few hundred queries suggest.
MAY_BE_NEGATIVE = dict.fromkeys(
    ["file_size", "depth", "chunk_size", "is_routine", "is_type", "is_loose", "is_header"], -np.inf
)
# Also by hand: the only queries with line targets avoid names on purpose, and few queries are identifiers.
LEAST_FOR_CHUNK = {"bm25": 0.5, "coverage": 0.5, "phrase": 0.5, "literal": 1.0, "mentions": 1.0, "defines": 2.0}
LEAST_FOR_CHUNK |= {"qualified": 2.0, "defines_word": 0.3, "name_in_query": 0.3, "query_in_name": 0.5}
LEAST_FOR_CHUNK |= {"has_it_all": 5.0, "defines_phrase": 2.0}
# The sets seldom quote the code, as someone does who searches for a message or for what they have just written.
LEAST_FOR_FILE = {"literal": 1.0, "stands_out": 20.0}
LEAST_FOR_IDENTIFIER = {
    "defines": 8.0,
    "defines_exactly": 1.5,
    "defines_type": 1.0,
    "qualified": 6.0,
    "bm25": 1.0,
    "mentions": 3.0,
    "literal": 1.0,
}
SHARES = {"labelled": 1.0, "commit": 1.0, "paraphrase": 0.5}  # Of the loss, however many queries each has.
RIDGE, LENGTH_RIDGE, IDENTIFIER_RIDGE, CHUNK_RIDGE = 2e-3, 2e-3, 1e-2, 2e-2
STEPS, RATE = 250, 0.1


def fit(lane, examples, without=()):
    """`without` names features to leave out."""
    examples = [example for example in examples if example.lane == lane and example.ids]
    kept = np.array([name not in without for name in FEATURES])
    fixed = np.array([name in FIXED for name in FEATURES])

    def bounds(least, fixed_values):
        low = np.where(fixed, weights_from(fixed_values), weights_from(MAY_BE_NEGATIVE | least))
        return np.where(kept, low, 0), np.where(kept, np.where(fixed, low, np.inf), 0)

    is_identifier = lane == "identifier"
    low, high = bounds(LEAST_FOR_IDENTIFIER if is_identifier else LEAST_FOR_FILE, FIXED)
    swing = np.where(kept & ~fixed & (not is_identifier), np.inf, 0)
    ridge = np.repeat([IDENTIFIER_RIDGE if is_identifier else RIDGE, LENGTH_RIDGE], len(FEATURES))
    by_file = _descend(_file_rows(examples), np.r_[low, -swing], np.r_[high, swing], ridge)
    if is_identifier:
        in_file = weights_from(LEAST_FOR_IDENTIFIER | {"name_in_query": 1.0}) * kept
    else:
        in_file = _descend(_chunk_rows(examples), *bounds(LEAST_FOR_CHUNK, {}), CHUNK_RIDGE)
    return Weights(*np.split(by_file, 2), in_file)


def _file_rows(examples):
    """For each target that was retrieved: the features of its file and then of the wrong ones, and its importance."""
    counts = Counter(example.category for example in examples)
    for example in examples:
        files = file_numbers(example.ids)
        features = best_by_file(files, example.features)
        features = np.hstack([features, example.length * features])
        targets = {target["path"] for target in example.targets}
        wanted = np.bincount(files, [path in targets for path, _, _ in example.places]) > 0
        importance = SHARES[example.category] / max(counts[example.category], 100) / len(targets)
        yield from ((np.vstack([row, features[~wanted]]), importance) for row in features[wanted])


def _chunk_rows(examples):
    for example in examples:
        for target, hits in zip(example.targets, example.relevant, strict=True):
            if "lines" in target:
                beside = np.array([path == target["path"] for path, _, _ in example.places]) & ~hits
                yield from (
                    (np.vstack([row, example.features[beside]]), 1 / hits.sum()) for row in example.features[hits]
                )


def _descend(rows, low, high, ridge):
    """Adam, within bounds, towards a softmax that picks the first of each group."""
    groups, importance = zip(*rows, strict=True)
    features, sizes = np.vstack(groups).astype(np.float32), list(map(len, groups))
    starts, group_of = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(sizes)), sizes)
    importance = (np.array(importance) / sum(importance))[group_of]
    weights, momentum, variance = np.clip(0, low, high).astype(np.float32), 0, 0
    for step in range(1, STEPS + 1):
        scores = features @ weights
        powers = np.exp(scores - np.maximum.reduceat(scores, starts)[group_of])
        slope = powers / np.add.reduceat(powers, starts)[group_of]
        slope[starts] -= 1
        gradient = (slope * importance).astype(np.float32) @ features + ridge * weights
        momentum, variance = 0.9 * momentum + 0.1 * gradient, 0.99 * variance + 0.01 * gradient**2
        change = momentum / (1 - 0.9**step) / (np.sqrt(variance / (1 - 0.99**step)) + 1e-8)
        weights = np.clip(weights - RATE * (1 - step / STEPS) * change, low, high).astype(np.float32)
    return weights
