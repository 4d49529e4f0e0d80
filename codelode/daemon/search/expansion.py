"""`expand`: files that are akin to the best hits become candidates, and gain on the others."""

from collections.abc import Callable, Mapping

import numpy as np

from codelode.daemon.search.ranking import Array, Scores, best_first
from codelode.daemon.search.retrieval import Evidence, Retrieval
from codelode.daemon.store.schema import file_of

# From paths with weights that sum to 1, to how akin other paths are to them, from 0 to 1.
Kinship = Callable[[Mapping[str, float]], Mapping[str, float]]
SEEDS, RECALLED_FILES = 5, 10
KIN_WEIGHT = 1.0  # In log odds. It was set beforehand and not fitted; docs/ranking.md has the scores.
NAMED_ABOVE = 0.25  # From here on it is one of a hit's reasons.


def expand(retrieval: Retrieval, scores: Scores, kinship: Kinship) -> Array:
    """Adds candidates to the evidence that `scores` were made from, and returns how akin each of them now is."""
    evidence, best = retrieval.evidence, dict[str, float]()
    paths = _paths(evidence)
    for position in best_first(scores.final):
        if len(best) < SEEDS:
            best.setdefault(paths[position], float(np.exp(scores.final[position] - scores.final.max())))
    kin = kinship({path: odds / sum(best.values()) for path, odds in best.items()})
    retrieval.by_paths(sorted(kin.keys() - set(paths), key=lambda path: (-kin[path], path)), RECALLED_FILES)
    return np.array([kin.get(path, 0) for path in _paths(retrieval.finish())], np.float32)


def _paths(evidence: Evidence) -> list[str]:
    return [evidence.files[file_of(chunk_id)].path for chunk_id in evidence.chunks]
