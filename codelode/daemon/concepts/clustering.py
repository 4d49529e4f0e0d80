"""Groups files by their vectors with HDBSCAN. Only the survey's process imports this."""

import math
import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

MIN_FILES = 12  # Fewer are taken in at a glance, and have no density to speak of.
MAX_SAMPLED = 5000  # HDBSCAN's time grows with the square.
DIMENSIONS = 16  # In many more, all files are about equally far apart.
MIN_CLUSTER_FILES, MIN_SAMPLES = 3, 2
REACH = 0.6  # Of the cosine that a cluster's median member has with its centre.
Vectors = NDArray[np.float32]


def cluster(paths: Sequence[str], vectors: Vectors) -> list[list[str]]:
    """The same files and vectors, in the same order, give the same clusters. A file is in one cluster or in none."""
    if len(paths) < MIN_FILES:
        return []
    from sklearn.cluster import HDBSCAN  # A tiny project need not wait for these.
    from sklearn.decomposition import PCA

    # A model's vectors all lean one way; what tells files apart is how they differ from their mean.
    centred = _unit(vectors - vectors.mean(0))
    # By the path's hash, so that a new file changes the sample by one file at most.
    sample = np.sort(np.argsort([zlib.crc32(path.encode()) for path in paths], kind="stable")[:MAX_SAMPLED])
    reduction = PCA(min(DIMENSIONS, len(sample) // 3), svd_solver="full").fit(centred[sample])
    size = max(MIN_CLUSTER_FILES, round(math.sqrt(len(sample)) / 4))
    finder = HDBSCAN(size, min_samples=MIN_SAMPLES, cluster_selection_method="leaf", copy=True)
    labels = np.full(len(paths), -1)
    labels[sample] = finder.fit_predict(_unit(reduction.transform(centred[sample])))
    if labels.max() < 0:
        return []
    labels = _with_nearby(centred, labels)
    return [[paths[n] for n in np.flatnonzero(labels == label).tolist()] for label in range(labels.max() + 1)]


def _with_nearby(vectors: Vectors, labels: NDArray[np.int_]) -> NDArray[np.int_]:
    """A file that was not sampled, or was called noise, joins the nearest cluster if that is within reach."""
    members = [labels == label for label in range(labels.max() + 1)]
    centres = _unit(np.array([vectors[own].mean(0) for own in members]))
    cosines = vectors @ centres.T
    floors = np.array([REACH * np.median(cosines[own, label]) for label, own in enumerate(members)])
    nearest = cosines.argmax(1)
    return np.where((labels < 0) & (cosines.max(1) >= floors[nearest]), nearest, labels)


def _unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9), np.float32)
