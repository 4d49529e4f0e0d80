"""Says so when the hits are not what was asked for, and suggests names that the project does use."""

import numpy as np
from numpy.typing import NDArray

from codelode.daemon.parsing.terms import terms
from codelode.daemon.search.features import FEATURES
from codelode.daemon.search.query import Query, is_plain_word
from codelode.daemon.search.retrieval import Evidence, similar_symbols
from codelode.daemon.store.reader import Reader

# Chosen with `benchmarks/ranker weak`, which asks each repository the questions of another.
WEAK_COVERAGE, WEAK_COSINE = 0.33, 0.835
LEADING, SUGGESTIONS = 5, 4


def advice(reader: Reader, query: Query, evidence: Evidence, best: NDArray[np.float32]) -> list[str]:
    """`best` holds the features of the leading hits."""
    if evidence.is_unknown_name and not is_plain_word(query):
        return [f"no such identifier: {query.text[:100]}" + ("; nearest follow" if len(best) else "")]
    if not len(best) or not is_weak(*strength(evidence, best)):
        return []
    unknown = [name for name in query.names if name.text in query.text.split() and terms(name.text) in evidence.absent]
    names = [
        s.name for name in unknown[:2] if len(name.text) > 3 for s in similar_symbols(reader, name.pieces[-1], None)[:1]
    ]
    ranked = sorted(evidence.chunks, key=lambda i: (-evidence.cosines.get(i, 0), -evidence.keyword_scores.get(i, 0)))
    names += [evidence.chunks[i].name for i in ranked if evidence.chunks[i].kind not in ("lines", "section", "key")]
    suggested = ", ".join(list(dict.fromkeys(names))[:SUGGESTIONS])
    missing = f"; no file has {', '.join(name.text[:40] for name in unknown[:4])}" if unknown else ""
    return [f"weak match{missing}" + (f"; try names from this project: {suggested}" if suggested else "")]


def strength(evidence: Evidence, best: NDArray[np.float32]) -> tuple[float, float]:
    """The most of the query that one leading hit covers, and the best cosine of any candidate."""
    columns = [FEATURES.index(name) for name in ("coverage", "defines", "file_is_named", "query_in_stem")]
    return float(best[:, columns].max()), max(evidence.cosines.values(), default=0)


def is_weak(coverage: float, cosine: float) -> bool:
    return coverage < WEAK_COVERAGE and cosine < WEAK_COSINE
