"""Describes each candidate by numbers that mean the same in any repository. docs/ranking.md explains them."""

import functools
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from codelode.daemon.parsing.terms import fold, parts, terms
from codelode.daemon.search.query import Query
from codelode.daemon.search.retrieval import Evidence, names_file, qualifier_share
from codelode.daemon.store.schema import FILE_SHIFT, card_of, file_of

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
_COLUMN = {name: number for number, name in enumerate(FEATURES)}
TYPE_KINDS = frozenset({"class", "interface", "struct", "trait", "enum", "type", "module"})
_LESSER_KINDS = {"type": 0.9, **dict.fromkeys(("declaration", "implementation", "key", "section", "element"), 0.5)}
CARD_WEIGHT = 0.3  # Chosen with `benchmarks/ranker tiers`.
CLEAR_LEAD = 0.5  # A file that covers this much more of the query than any other is the answer, whatever its role.
COSINE_SCALE = 20  # The default model's cosines for one query differ by hundredths. Others' are scaled to them.
_NO_SCORES = (0, 0)


def describe(query: Query, evidence: Evidence) -> NDArray[np.float32]:
    """One row for each of `evidence.chunks`, one column for each of FEATURES."""
    describer = _Describer(query, evidence)
    of_files, of_chunks = describer.files(), describer.chunks()
    positions = {file_id: position for position, file_id in enumerate(evidence.files)}
    owners = [positions[file_of(chunk_id)] for chunk_id in evidence.chunks]
    table = np.zeros((len(FEATURES), len(owners)), np.float32)
    table[[_COLUMN[name] for name in of_files]] = np.array(list(of_files.values()), np.float32)[:, owners]
    table[[_COLUMN[name] for name in of_chunks]] = np.array(list(of_chunks.values()), np.float32)
    for row, chunk_id in enumerate(evidence.chunks):
        if chunk_id in evidence.definitions:
            for name, value in describer.definitions(chunk_id).items():
                table[_COLUMN[name], row] = value
    return table.T


class _Describer:
    """Works feature by feature, not chunk by chunk: a comprehension is several times faster than a call."""

    def __init__(self, query: Query, evidence: Evidence) -> None:
        self.query, self.evidence = query, evidence
        total = sum(evidence.rarity.values()) or 1
        self.share = {term: rarity / total for term, rarity in evidence.rarity.items()}
        self.by_prefix = {
            start: [t for t in self.share if t[:3] == start] for start in {term[:3] for term in self.share}
        }
        self.top_bm25 = max(evidence.keyword_scores.values(), default=0) or 1
        self.chunk_cosines = _Standing({i: c for i, c in evidence.cosines.items() if i > 0}, evidence.chunks)
        texts = [chunk.terms for chunk in evidence.chunks.values()]
        self.has_term = _holding(texts, [f" {term} " for term in self.share])
        self.shares = np.array(list(self.share.values()))

    def files(self) -> dict[str, Sequence[float]]:
        query, evidence, files = self.query, self.evidence, self.evidence.files.values()
        places = [_place(file.path) for file in files]
        stems = [self.alike(place.stem_parts) for place in places]
        stem_in_query = [len(found) / max(1, len(place.stem_parts)) for found, place in zip(stems, places, strict=True)]
        scores = [evidence.file_scores.get(file.id, _NO_SCORES) for file in files]
        top_whole, top_path = (max(column) or 1 for column in zip(_NO_SCORES, *scores, strict=True))
        bm25, cosines = _runners_up(evidence.keyword_scores, evidence), _runners_up(self.chunk_cosines.values, evidence)
        is_owner = np.array(list(evidence.files))[:, None] == np.array(list(map(file_of, evidence.chunks)))
        coverage = ((is_owner @ self.has_term.T) @ self.shares).tolist()
        second_coverage = sorted([0, 0, *coverage])[-2]
        earliness = {term: 1 / (1 + number) for number, term in enumerate(self.share)}
        folded_names = {piece for name in query.names for piece in name.pieces}
        least_depth = min((place.depth for place in places), default=0)
        return {
            "file_bm25": [whole / top_whole for whole, _ in scores],
            "path_bm25": [path / top_path for _, path in scores],
            "file_mass": [math.log1p(sum([x * x for x in rest]) / self.top_bm25**2) for rest in bm25],
            "file_coverage": coverage,
            "stands_out": [max(0, own - second_coverage - CLEAR_LEAD) for own in coverage],
            "stem_in_query": stem_in_query,
            "whole_stem_in_query": [share == 1 for share in stem_in_query],
            "query_starts_with_stem": [max([earliness[t] for ts in found for t in ts], default=0) for found in stems],
            "query_in_stem": [self.covered_by(place.stem_terms) for place in places],
            "query_in_folder": [self.covered_by(place.folder_parts) for place in places],
            "stem_is_named": [place.folded_stem in folded_names for place in places],
            "file_is_named": [
                bool(query.file_names) and any(names_file(name, file.path) for name in query.file_names)
                for file in files
            ],
            "wanted_test" if query.asks_for_tests else "test": [file.role == "test" for file in files],
            **{role: [file.role == role for file in files] for role in ("example", "vendored", "docs", "data")},
            "file_size": [math.log(min(file.lines, 3000) + 10) / 3 for file in files],
            "depth": [min(place.depth - least_depth, 4) / 2 for place in places],
            "is_header": [file.path.endswith((".h", ".d.ts", ".pyi")) for file in files],
            "file_cosine_mass": [
                math.log1p(sum([math.exp(2 * (x - self.chunk_cosines.top)) for x in rest])) for rest in cosines
            ],
        }

    def chunks(self) -> dict[str, Sequence[float]]:
        query, evidence, chunks = self.query, self.evidence, self.evidence.chunks.values()
        texts, coverage = [chunk.terms for chunk in chunks], self.shares @ self.has_term
        rows = dict(zip(self.share, self.has_term, strict=True))
        pairs = [(a, b) for a, b in dict.fromkeys(pairwise(query.sequence)) if a in rows and b in rows]
        phrases = np.zeros(len(texts))
        for a, b in pairs:
            both = np.flatnonzero(rows[a] & rows[b])
            phrases[both] += [f" {a} {b} " in texts[row] for row in both.tolist()]
        code_terms = [f" {t} " for name in query.names if name.is_code for t in terms(name.text).split()[-1:]]
        names = [_words(chunk.name.rpartition(".")[2]) for chunk in chunks]
        cosines = self.chunk_cosines
        cards = _Standing({i: c for i, c in evidence.cosines.items() if i < 0}, list(map(card_of, evidence.files)))
        return {
            "bm25": [evidence.keyword_scores.get(i, 0) / self.top_bm25 for i in evidence.chunks],
            "coverage": coverage.tolist(),
            "has_it_all": (coverage**4 * min(1, (len(self.share) - 1) / 3)).tolist(),
            "phrase": (phrases / max(2, len(pairs))).tolist(),
            "literal": [query.text in chunk.text for chunk in chunks],
            "mentions": _holding(texts, code_terms if self.share else []).any(axis=0).tolist(),
            "name_in_query": [len(self.alike(own)) / max(1, len(own)) for own in names],
            "query_in_name": [self.covered_by(text[: text.index("|")].split()) for text in texts],
            "chunk_size": [math.log(min(len(chunk.text), 1500) + 50) / 3 for chunk in chunks],
            "is_routine": [chunk.kind in ("function", "method") for chunk in chunks],
            "is_type": [chunk.kind in TYPE_KINDS for chunk in chunks],
            "is_loose": [not chunk.name for chunk in chunks],
            # Until a chunk is embedded, its file's card stands in for it.
            "cosine": [
                cosines.values[i] if i in cosines.values else CARD_WEIGHT * cards.values.get(card_of(file_of(i)), 0)
                for i in evidence.chunks
            ],
            "cosine_rank": [3 / (3 + cosines.ranks.get(i, 25)) for i in evidence.chunks],
        }

    def definitions(self, chunk_id: int) -> dict[str, float]:
        found: dict[str, float] = {}
        for name, symbol in self.evidence.definitions[chunk_id]:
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
                new = {feature: weight * rare * math.sqrt(self.covered_by(_words(bare)))}
            found |= {key: max(found.get(key, 0), value) for key, value in new.items()}
        return found

    def covered_by(self, words: Iterable[str]) -> float:
        found = self.alike(words)
        return sum([self.share[term] for term in set().union(*found)]) if found else 0

    def alike(self, words: Iterable[str]) -> list[list[str]]:
        """For each word of a name that may stand for some of the query's terms, those. Names abbreviate: auth, util."""
        by_prefix = self.by_prefix
        return [
            found
            for word in words
            if word[:3] in by_prefix
            and (found := [term for term in by_prefix[word[:3]] if term.startswith(word) or word.startswith(term)])
        ]


class _Standing:
    """Cosines relative to the candidates' mean, so that 0 is a fair guess for one that is not embedded yet."""

    def __init__(self, cosines: dict[int, float], candidates: Collection[int]) -> None:
        known = [cosines[i] for i in candidates if i in cosines]
        mean = sum(known) / max(1, len(known))
        self.values = {i: (cosine - mean) * COSINE_SCALE for i, cosine in cosines.items()}
        self.top = max(self.values.values(), default=0)
        self.ranks = {i: rank for rank, i in enumerate(sorted(cosines, key=cosines.__getitem__, reverse=True))}


class _Place(NamedTuple):
    depth: int
    folder_parts: list[str]
    folded_stem: str
    stem_parts: list[str]
    stem_terms: list[str]


def _holding(texts: list[str], needles: list[str]) -> NDArray[np.bool_]:
    """[needles, texts]"""
    found = bytes([needle in text for needle in needles for text in texts])
    return np.frombuffer(found, np.bool_).reshape(len(needles), len(texts))


def _runners_up(scores: dict[int, float], evidence: Evidence) -> list[list[float]]:
    """For each of the files, its best few scores after the first."""
    grouped = defaultdict(list)
    for chunk_id, score in scores.items():
        grouped[chunk_id >> FILE_SHIFT].append(score)
    return [sorted(grouped[file_id], reverse=True)[1:10] for file_id in evidence.files]


@functools.lru_cache(maxsize=8192)
def _place(path: str) -> _Place:
    """A file such as `index.js` goes by its folder's name."""
    folder, _, name = path.rpartition("/")
    stem = name.lstrip(".").partition(".")[0]
    if stem in ("index", "__init__", "mod", "init") and folder:
        stem = folder.rpartition("/")[2]
    return _Place(path.count("/"), _words(folder), fold(stem), _words(stem), [*_words(stem), *terms(stem).split()])


_words = functools.lru_cache(maxsize=8192)(parts)
