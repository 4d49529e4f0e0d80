"""Describes each candidate by numbers that mean the same in any repository. docs/ranking.md explains them."""

import functools
import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from codelode.daemon.parsing.terms import fold, parts, terms
from codelode.daemon.search.query import Query
from codelode.daemon.search.retrieval import Evidence, names_file, qualifier_share
from codelode.daemon.store.reader import ChunkRow, FileRow, FileScores
from codelode.daemon.store.schema import card_of, file_of

GROUPS = {
    "chunk keywords": ("bm25", "coverage", "has_it_all", "phrase", "literal", "mentions"),
    "file keywords": ("file_bm25", "path_bm25", "file_mass", "file_coverage", "stands_out"),
    "symbols": (
        "defines",
        "defines_exactly",
        "defines_type",
        "qualified",
        "defines_word",
        "defines_phrase",
        "name_in_query",
        "query_in_name",
    ),
    "file names": (
        *("stem_in_query", "whole_stem_in_query", "query_in_stem", "query_starts_with_stem"),
        *("query_in_folder", "stem_is_named", "file_is_named"),
    ),
    "roles": ("test", "wanted_test", "example", "vendored", "docs", "data"),
    "shape": ("file_size", "depth", "chunk_size", "is_routine", "is_type", "is_loose", "is_header"),
    "vectors": ("cosine", "cosine_rank", "file_cosine_mass"),
}
FEATURES = tuple(name for group in GROUPS.values() for name in group)
TYPE_KINDS = frozenset({"class", "interface", "struct", "trait", "enum", "type", "module"})
_LESSER_KINDS = {"type": 0.9, **dict.fromkeys(("declaration", "implementation", "key", "section", "element"), 0.5)}
MAX_TEXT_CHARS = 4000
CARD_WEIGHT = 0.3  # Chosen with `benchmarks/ranker tiers`.
CLEAR_LEAD = 0.5  # A file that covers this much more of the query than any other is the answer, whatever its role.
COSINE_SCALE = 20  # The embedder's cosines for one query differ by a few hundredths.
_HEADER = re.compile(r"\.(h|d\.ts|pyi)$")
_NO_SCORES = FileScores(0, 0)


def describe(query: Query, evidence: Evidence) -> NDArray[np.float32]:
    """One row for each of `evidence.chunks`, one column for each of FEATURES."""
    describer = _Describer(query, evidence)
    files = {file.id: describer.file(file) for file in evidence.files.values()}
    rows = ({**files[file_of(chunk.id)], **describer.chunk(chunk)} for chunk in evidence.chunks.values())
    return np.array([[row[name] for name in FEATURES] for row in rows], np.float32).reshape(-1, len(FEATURES))


class _Describer:
    def __init__(self, query: Query, evidence: Evidence) -> None:
        self.query, self.evidence = query, evidence
        total = sum(evidence.rarity.values()) or 1
        self.share = {term: rarity / total for term, rarity in evidence.rarity.items()}
        self.pairs = [
            f" {a} {b} " for a, b in dict.fromkeys(pairwise(query.sequence)) if a in self.share and b in self.share
        ]
        self.folded_names = {piece for name in query.names for piece in name.pieces}
        self.code_terms = [f" {t} " for name in query.names if name.is_code for t in terms(name.text).split()[-1:]]
        self.by_prefix = {
            start: [t for t in self.share if t[:3] == start] for start in {term[:3] for term in self.share}
        }
        self.alike = functools.cache(self._alike)
        self.top_bm25 = max(evidence.keyword_scores.values(), default=0) or 1
        self.top_file = FileScores(
            *(max(column) or 1 for column in zip(_NO_SCORES, *evidence.file_scores.values(), strict=True))
        )
        self.bm25_by_file = _by_file((i, score / self.top_bm25) for i, score in evidence.keyword_scores.items())
        self.chunk_cosines = _Standing({i: c for i, c in evidence.cosines.items() if i > 0}, evidence.chunks)
        self.card_cosines = _Standing(
            {i: c for i, c in evidence.cosines.items() if i < 0}, list(map(card_of, evidence.files))
        )
        self.cosines_by_file = _by_file(self.chunk_cosines.values.items())
        self.texts = {
            i: f" {terms(c.name)} {terms(c.text[:MAX_TEXT_CHARS])} " for i, c in evidence.chunks.items() if self.share
        }
        self.found = {i: {term for term in self.share if f" {term} " in text} for i, text in self.texts.items()}
        found_by_file: dict[int, set[str]] = defaultdict(set)
        for chunk_id, found in self.found.items():
            found_by_file[file_of(chunk_id)] |= found
        self.file_coverage = {i: sum(self.share[term] for term in found) for i, found in found_by_file.items()}
        self.second_coverage = sorted([0, 0, *self.file_coverage.values()])[-2]
        self.earliness = {term: 1 / (1 + number) for number, term in enumerate(self.share)}
        self.least_depth = min((file.path.count("/") for file in evidence.files.values()), default=0)

    def file(self, file: FileRow) -> dict[str, float]:
        folder, stem = _folder_and_stem(file.path)
        scores = self.evidence.file_scores.get(file.id, _NO_SCORES)
        bm25, cosines, stem_parts = self.bm25_by_file[file.id], self.cosines_by_file[file.id], _parts(stem)
        is_test = file.role == "test"
        return {
            "file_bm25": scores.whole / self.top_file.whole,
            "path_bm25": scores.path / self.top_file.path,
            "file_mass": math.log1p(sum(score * score for score in bm25[1:10])),
            "file_coverage": self.file_coverage.get(file.id, 0),
            "stands_out": max(0, self.file_coverage.get(file.id, 0) - self.second_coverage - CLEAR_LEAD),
            "stem_in_query": self.in_query(stem_parts),
            "whole_stem_in_query": self.in_query(stem_parts) == 1,
            "query_starts_with_stem": max(
                (self.earliness[t] for word in stem_parts for t in self.alike(word)), default=0
            ),
            "query_in_stem": self.covered_by((*stem_parts, *terms(stem).split())),
            "query_in_folder": self.covered_by(_parts(folder)),
            "stem_is_named": fold(stem) in self.folded_names,
            "file_is_named": any(names_file(name, file.path) for name in self.query.file_names),
            "test": is_test and not self.query.asks_for_tests,
            "wanted_test": is_test and self.query.asks_for_tests,
            **{role: file.role == role for role in ("example", "vendored", "docs", "data")},
            "file_size": math.log(min(file.lines, 3000) + 10) / 3,
            "depth": min(file.path.count("/") - self.least_depth, 4) / 2,
            "is_header": bool(_HEADER.search(file.path)),
            "file_cosine_mass": math.log1p(sum(math.exp(2 * (x - self.chunk_cosines.top)) for x in cosines[1:10])),
        }

    def chunk(self, chunk: ChunkRow) -> dict[str, float]:
        text = self.texts.get(chunk.id, "")
        coverage = sum(self.share[term] for term in self.found.get(chunk.id, ()))
        return {
            "bm25": self.evidence.keyword_scores.get(chunk.id, 0) / self.top_bm25,
            "coverage": coverage,
            "has_it_all": coverage**4 * min(1, (len(self.share) - 1) / 3),
            "phrase": sum(pair in text for pair in self.pairs) / max(2, len(self.pairs)),
            "literal": self.query.text in chunk.text,
            "mentions": any(term in text for term in self.code_terms),
            **self._definitions(chunk.id),
            "name_in_query": self.in_query(_parts(chunk.name.rpartition(".")[2])),
            "query_in_name": self.covered_by(terms(chunk.name).split()),
            "chunk_size": math.log(min(len(chunk.text), 1500) + 50) / 3,
            "is_routine": chunk.kind in ("function", "method"),
            "is_type": chunk.kind in TYPE_KINDS,
            "is_loose": not chunk.name,
            # Until a chunk is embedded, its file's card stands in for it.
            "cosine": self.chunk_cosines.values.get(
                chunk.id, CARD_WEIGHT * self.card_cosines.values.get(card_of(file_of(chunk.id)), 0)
            ),
            "cosine_rank": self.chunk_cosines.closeness(chunk.id),
        }

    def _definitions(self, chunk_id: int) -> dict[str, float]:
        found = dict.fromkeys(
            ("defines", "defines_exactly", "defines_type", "qualified", "defines_word", "defines_phrase"), 0.0
        )
        for name, symbol in self.evidence.definitions.get(chunk_id, ()):
            *scope, bare = symbol.name.split(".")
            weight = 0.5 if scope[-1:] == [bare] else _LESSER_KINDS.get(symbol.kind, 1)  # The first is a constructor.
            if name.is_code:
                new = {
                    "defines": weight,
                    "defines_exactly": weight * name.text.endswith(bare),
                    "defines_type": symbol.kind in TYPE_KINDS,
                    "qualified": qualifier_share(name, symbol),
                }
            else:
                rare = 1 / math.sqrt(self.evidence.namesakes[symbol.folded])
                feature = "defines_word" if name.text in self.query.text else "defines_phrase"
                new = {feature: weight * rare * math.sqrt(self.covered_by(_parts(bare)))}
            found |= {key: max(found[key], value) for key, value in new.items()}
        return found

    def in_query(self, words: Sequence[str]) -> float:
        return sum(bool(self.alike(word)) for word in words) / max(1, len(words))

    def covered_by(self, words: Iterable[str]) -> float:
        return sum(self.share[term] for term in {term for word in words for term in self.alike(word)})

    def _alike(self, word: str) -> list[str]:
        """The query's terms that a word in a name may stand for. Names abbreviate: auth, config, util."""
        return [term for term in self.by_prefix.get(word[:3], ()) if term.startswith(word) or word.startswith(term)]


class _Standing:
    """Cosines relative to the candidates' mean, so that 0 is a fair guess for one that is not embedded yet."""

    def __init__(self, cosines: dict[int, float], candidates: Collection[int]) -> None:
        known = [cosines[i] for i in candidates if i in cosines]
        mean = sum(known) / max(1, len(known))
        self.values = {i: (cosine - mean) * COSINE_SCALE for i, cosine in cosines.items()}
        self.top = max(self.values.values(), default=0)
        self._ranks = {i: rank for rank, i in enumerate(sorted(cosines, key=lambda i: -cosines[i]))}

    def closeness(self, chunk_id: int) -> float:
        return 3 / (3 + self._ranks.get(chunk_id, 25))


def _by_file(scores: Iterable[tuple[int, float]]) -> dict[int, list[float]]:
    """Each file's scores, best first."""
    grouped = defaultdict(list)
    for chunk_id, score in sorted(scores, key=lambda item: -item[1]):
        grouped[file_of(chunk_id)].append(score)
    return grouped


def _folder_and_stem(path: str) -> tuple[str, str]:
    """A file such as `index.js` goes by its folder's name."""
    folder, name = posixpath.split(path)
    stem = name.lstrip(".").partition(".")[0]
    if stem in ("index", "__init__", "mod", "init") and folder:
        return folder, posixpath.basename(folder)
    return folder, stem


@functools.lru_cache(maxsize=8192)
def _parts(name: str) -> tuple[str, ...]:
    return tuple(parts(name))
