"""Which files are akin to the best hits of a search, for `expand`."""

import functools
from collections import defaultdict
from collections.abc import Callable, Mapping

from codelode.daemon.store.survey import Survey

Weights = Mapping[str, float]  # By path.
NEIGHBOURS, COMPANIONS = 20, 50
# Personalised PageRank by the push method: it reads a few dozen files' edges, where a library needs the whole graph.
RESTART, MAX_PUSHES = 0.15, 60


def kin_of(survey: Survey, measure: str, seeds: Weights) -> dict[str, float]:
    """From 0 to 1. A seed gains only through the other seeds, or its own lead would just be counted twice."""
    steps = functools.cache(functools.partial(_steps, survey))
    measures: dict[str, Callable[[str], Weights]] = {
        "graph": steps,
        "pagerank": functools.partial(_personalised_pagerank, steps),
        "cluster": lambda path: dict.fromkeys(survey.companions(path, COMPANIONS), 1.0),
    }
    chosen = list(measures.values()) if measure == "all" else [measures[measure]]
    kin = defaultdict[str, float](float)
    for seed, weight in seeds.items():
        for reach in chosen:
            others = {path: value for path, value in reach(seed).items() if path != seed}
            strongest = max(others.values(), default=0)
            for path, value in others.items():
                kin[path] += weight * value / strongest / len(chosen)
    return kin


def _steps(survey: Survey, path: str) -> Weights:
    """Where a walk goes from a file, along or against its strongest edges."""
    neighbours, steps = survey.neighbours(path, NEIGHBOURS), defaultdict[str, float](float)
    total = sum(weight for _, weight in neighbours)
    for other, weight in neighbours:
        steps[other] += weight / total
    return steps


def _personalised_pagerank(steps: Callable[[str], Weights], seed: str) -> Weights:
    ranks, left = defaultdict[str, float](float), defaultdict(float, {seed: 1.0})
    for _ in range(MAX_PUSHES):
        mass = left.pop(path := max(left, key=left.__getitem__))
        ranks[path] += RESTART * mass
        for other, share in steps(path).items():
            left[other] += (1 - RESTART) * mass * share
        if not left:
            break
    for path, mass in left.items():
        ranks[path] += RESTART * mass
    return ranks
