"""Fits the ranker, and measures what each of its stages adds. docs/ranking.md says how to run it.

Every fourth query set, in the order of their names, is set aside: nothing here reads it.
"""

import argparse
import json
import statistics
from collections import defaultdict
from importlib import resources
from pathlib import Path

import numpy as np
from examples import gather
from fitting import fit

from codelode.daemon.search.advice import is_weak
from codelode.daemon.search.features import FEATURES, GROUPS
from codelode.daemon.search.ranking import score_with

FOLDS = 5
CATEGORIES = ("labelled", "commit", "paraphrase")


def cross_validated(examples, without=(), adjust=lambda weights: weights, **options):
    """Each repository is scored with weights that were fitted to others."""
    lanes = {example.lane for example in examples} - {"semantic"}  # That one goes by the cosine alone.
    repositories, scores = sorted({example.repository for example in examples}), {}
    for fold in range(FOLDS):
        aside = repositories[fold::FOLDS]
        training = [example for example in examples if example.repository not in aside]
        weights = {lane: adjust(fit(lane, training, without)) for lane in lanes}
        for e in examples:
            if e.repository in aside and e.ids and e.lane in lanes:
                scores[id(e)] = score_with(weights[e.lane], e.length, e.ids, e.features, **options).final
    return [scores.get(id(e), e.features[:, FEATURES.index("cosine")]) for e in examples]


def rank_fusion(example):
    columns = [example.features[:, FEATURES.index(name)] for name in ("bm25", "cosine", "defines")]
    return sum((column != 0) / (61 + np.argsort(np.argsort(-column))) for column in columns)


def report(label, examples, scores):
    by_category = defaultdict(list)
    for example, score in zip(examples, scores, strict=True):
        by_category[example.category].append(example.ndcg(score))
    print(f"| {label} |", *(f"{statistics.mean(by_category[name]):.3f} |" for name in CATEGORIES), flush=True)


def write_weights(sets, corpora):
    examples = gather(sets, corpora)
    for mode in ("auto", "keyword"):
        own = [example for example in examples if example.mode == mode]
        report(mode, own, cross_validated(own))
    fitted = {
        lane: {
            part: {name: round(float(x), 2) for name, x in zip(FEATURES, values, strict=True) if abs(x) >= 0.01}
            for part, values in fit(lane, [e for e in examples if e.mode == mode])._asdict().items()
        }
        for lane, mode in (("identifier", "auto"), ("keyword", "keyword"), ("hybrid", "auto"))
    }
    Path(resources.files("codelode.daemon.search"), "weights.json").write_text(json.dumps(fitted, indent=1) + "\n")


def ablate(sets, corpora):
    examples = gather(sets, corpora, ["auto"])
    report("everything", examples, cross_validated(examples))
    for group, names in GROUPS.items():
        report(f"without {group}", examples, cross_validated(examples, names))
    keywords = GROUPS["chunk keywords"] + GROUPS["file keywords"]
    report("without any keywords", examples, cross_validated(examples, keywords))
    flat = cross_validated(examples, adjust=lambda weights: weights._replace(file_by_length=0))
    report("without the query's length", examples, flat)
    report("without favouring each file's best chunk", examples, cross_validated(examples, chunk_wanted=1))
    report("reciprocal rank fusion instead", examples, list(map(rank_fusion, examples)))


def tiers(sets, corpora):
    """With the weights that are shipped, as the index fills."""
    for label, options in (("keywords", {"modes": ["keyword"]}), ("cards", {"cards_only": True}), ("chunks", {})):
        examples = gather(sets, corpora, **{"modes": ["auto"], **options})
        report(label, examples, [example.shipped_scores for example in examples])


def weak(sets, corpora):
    for mode in ("auto", "keyword"):
        for label, shift in (("own", 0), ("another repository's", len(sets) // 2)):
            questions = [e for e in gather(sets, corpora, [mode], shift) if e.lane != "identifier"]
            share = statistics.mean(is_weak(*example.strength) for example in questions)
            print(f"{mode}: {share:.0%} of {label} questions are called weak")


parser = argparse.ArgumentParser(description=__doc__)
actions = {"fit": write_weights, "ablate": ablate, "tiers": tiers, "weak": weak}
parser.add_argument("action", choices=actions)
parser.add_argument("sets", nargs="+", help="query set files")
parser.add_argument("--corpora", type=Path, required=True, help="the folder with each set's tree, already indexed")
if __name__ == "__main__":
    arguments = parser.parse_args()
    tuning_sets = [path for number, path in enumerate(sorted(arguments.sets)) if number % 4 != 3]
    actions[arguments.action](tuning_sets, arguments.corpora)
