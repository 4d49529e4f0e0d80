"""Fits one lane's weights: a softmax over each query's candidates, which should put its mass on the targets."""

from collections import Counter

import numpy as np

from codelode.daemon.search.features import FEATURES

# Set by hand. The query sets never want a test, a manual or a settings file, so a fit would bury those for good.
FIXED = {
    "test": -3.5,
    "wanted_test": 1.5,
    "example": -2.0,
    "vendored": -3.0,
    "docs": -2.0,
    "data": -2.5,
    "file_is_named": 6.0,
}
# More of these is never worse, whatever a few hundred queries suggest.
MAY_BE_NEGATIVE = {"file_size", "depth", "chunk_size", "is_routine", "is_type", "is_loose", "is_header", "is_private"}
SHARES = {"labelled": 1.0, "commit": 0.6, "paraphrase": 0.6}  # Of the loss, however many queries each has.
RIDGE, STEPS, RATE = 2e-4, 250, 0.1


def fit(examples, without=()):
    """`without` names features to leave out."""
    features, files, wanted, others, importance = _tensors(examples)
    weights = np.array([FIXED.get(name, 0) * (name not in without) for name in FEATURES], np.float32)
    free = np.array([name not in FIXED and name not in without for name in FEATURES])
    floor = np.array([-np.inf if name in MAY_BE_NEGATIVE or name in FIXED else 0 for name in FEATURES], np.float32)
    momentum, variance = np.zeros_like(weights), np.zeros_like(weights)
    for step in range(1, STEPS + 1):  # Adam
        scores = features @ weights
        counted = _leaders(scores, files)
        slope = _softmax(scores, (wanted | others) & counted) - _softmax(scores, wanted & counted)
        gradient = ((slope * importance[:, None]).ravel() @ features.reshape(-1, len(weights)) + RIDGE * weights) * free
        momentum, variance = 0.9 * momentum + 0.1 * gradient, 0.99 * variance + 0.01 * gradient**2
        change = momentum / (1 - 0.9**step) / (np.sqrt(variance / (1 - 0.99**step)) + 1e-8)
        weights = np.maximum(weights - RATE * (1 - step / STEPS) * change, floor).astype(np.float32)
    return weights


def _tensors(examples):
    """One row for each target that was retrieved, padded to the same number of candidates."""
    counts = Counter(example.category for example in examples)
    rows = [
        (e, hits, ~e.relevant.any(axis=0), t)
        for e in examples
        for hits, t in zip(e.relevant, e.targets, strict=True)
        if hits.any()
    ]
    shape = len(rows), max(len(example.ids) for example in examples)
    features, files = np.zeros((*shape, len(FEATURES)), np.float32), np.tile(np.arange(shape[1]), (shape[0], 1))
    wanted, others = np.zeros(shape, bool), np.zeros(shape, bool)
    for row, (example, hits, misses, target) in enumerate(rows):
        size = len(example.ids)
        features[row, :size], wanted[row, :size], others[row, :size] = example.features, hits, misses
        if "lines" not in target:
            files[row, :size] = np.unique([path for path, _, _ in example.places], return_inverse=True)[1]
    importance = np.array(
        [SHARES[e.category] / max(counts[e.category], 150) / len(e.targets) for e, *_ in rows], np.float32
    )
    return features, files + shape[1] * np.arange(shape[0])[:, None], wanted, others, importance / importance.sum()


def _leaders(scores, files):
    """Where the target is a whole file, each file competes with its best chunk alone."""
    best = np.full(scores.size, -np.inf, np.float32)
    np.maximum.at(best, files.ravel(), scores.ravel())
    return scores >= best[files]


def _softmax(scores, mask):
    masked = np.where(mask, scores, -1e9)
    powers = np.exp(masked - masked.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)
