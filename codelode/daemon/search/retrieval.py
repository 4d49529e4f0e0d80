"""Gathers the chunks worth ranking, and the evidence for each, from keywords, symbols and vectors."""

import difflib
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import accumulate, islice

import numpy as np
from numpy.typing import NDArray

from codelode.daemon.parsing.terms import fold, terms
from codelode.daemon.search.query import QUALIFIER, VAGUE, Name, Query, is_plain_word
from codelode.daemon.store.reader import ChunkRow, FileRow, FileScores, Reader, SymbolRow, Within
from codelode.daemon.store.schema import FILE_SHIFT, card_of, file_of
from codelode.models.calibration import Scale

STAGE_LIMIT_S = 2.0
SCORED_CHUNKS, FETCHED_SCORES = 400, 1000
SHORTLIST, CARD_SHORTLIST = 100, 30  # A larger index adds to them; benchmarks/vectors.py gives the recall.
# How many candidates each source adds, with the default limit.
BY_KEYWORD, BY_FILE, BY_SYMBOL, BY_VECTOR, BY_CARD = 40, 20, 30, 30, 10
MIN_SCORED_TERMS, SCORED_SPREAD = 3, 1500
MAX_PER_FILE, MAX_NAMED_CHUNKS = 6, 1000
VAGUE_WEIGHT = 0.3
MIN_NAME_SIMILARITY = 0.75
_WORDS = re.compile(r"\w+", re.ASCII)


@dataclass(slots=True)
class Evidence:
    """Scores are by chunk id. `cosines` also has cards, and lacks whatever is not embedded yet."""

    chunks: dict[int, ChunkRow] = field(default_factory=dict)  # The candidates.
    files: dict[int, FileRow] = field(default_factory=dict)
    rarity: dict[str, float] = field(default_factory=dict)
    absent: set[str] = field(default_factory=set)  # Terms that no file has.
    keyword_scores: dict[int, float] = field(default_factory=dict)
    file_scores: dict[int, FileScores] = field(default_factory=dict)
    definitions: dict[int, list[tuple[Name, SymbolRow]]] = field(default_factory=lambda: defaultdict(list))
    namesakes: Counter[str] = field(default_factory=Counter)  # How many symbols have each folded name.
    cosines: dict[int, float] = field(default_factory=dict)
    is_unknown_name: bool = False  # The query is an identifier that occurs nowhere; `definitions` are near it.
    dropped: list[str] = field(default_factory=list)  # Stages that ran out of time.

    def is_question(self, query: Query) -> bool:
        """One ordinary word counts as a question unless it names a symbol."""
        return not query.is_identifier or (is_plain_word(query) and (self.is_unknown_name or not self.definitions))


class Retrieval:
    """One query's candidates. Call any of the `by_` methods, keywords before vectors, and then `finish`.

    `by_paths` may follow that, with a second `finish`.
    """

    def __init__(self, reader: Reader, query: Query, within: Within, limit: int) -> None:
        self.reader, self.query, self.within, self.limit = reader, query, within, limit
        self.evidence = Evidence()
        self._candidates: set[int] = set()
        self._promising_files: set[int] = set()
        self._vector: NDArray[np.float32] | None = None
        self.scale = Scale()  # From the model's cosines to those that the ranker knows.
        self._terms: list[str] = []
        self._all_scores: dict[int, float] = {}  # Asking again for a few more would cost as much as the first time.
        self._file_scores: dict[int, FileScores] = {}

    def by_keywords(self) -> None:
        evidence, total = self.evidence, self.reader.totals.files
        with self._stage("keyword"):
            spread = {term: self.reader.files_with(term) for term in self.query.terms}
            for term, count in spread.items():
                rarity = math.log(1 + (total - count + 0.5) / (count + 0.5))
                evidence.rarity[term] = rarity * (VAGUE_WEIGHT if term in VAGUE else 1)
            evidence.absent = {term for term, count in spread.items() if not count}
            self._terms = _worth_scoring(self.query, spread)
            self._all_scores = self.reader.best_chunks(self._terms, self.within, FETCHED_SCORES + self.limit)
            evidence.keyword_scores = dict(islice(self._all_scores.items(), SCORED_CHUNKS + self.limit))
            self._take(evidence.keyword_scores, BY_KEYWORD)
            self._file_scores = self.reader.best_files(self._terms, self.within, FETCHED_SCORES)
            self._promising_files.update(islice(self._file_scores, BY_FILE))
            for name in self.query.file_names:
                found = self.reader.files(self.reader.best_files([terms(name)], self.within, 200)).values()
                self._promising_files.update([file.id for file in found if names_file(name, file.path)][:BY_FILE])

    def by_symbols(self) -> None:
        with self._stage("symbol"):
            names = {name.pieces[-1]: name for name in sorted(self.query.names, key=lambda name: name.is_code)}
            found = [(names[symbol.folded], symbol) for symbol in self._symbols_named(names)]
            if self.query.is_identifier:
                name = self.query.names[0]
                is_defined = bool(found) and len(name.pieces) == 1
                self.evidence.is_unknown_name = not (is_defined or self._occurs(name))
            if self.evidence.is_unknown_name and not found:
                found = [(name, symbol) for symbol in similar_symbols(self.reader, name.pieces[-1], self.within)]
            namesakes = self.evidence.namesakes = Counter(symbol.folded for _, symbol in found)
            for name, symbol in found:
                self.evidence.definitions[symbol.chunk_id].append((name, symbol))
            scores = self.evidence.keyword_scores
            found.sort(
                key=lambda f: (
                    not f[0].is_code,
                    -qualifier_share(*f),
                    -scores.get(f[1].chunk_id, 0),
                    namesakes[f[1].folded],
                )
            )
            self._take([symbol.chunk_id for _, symbol in found], BY_SYMBOL)

    def by_vector(self, vector: NDArray[np.float32]) -> None:
        with self._stage("semantic"):
            self._vector = vector
            size = shortlist_size(self.reader.totals.embedded)
            chunks = self._closest(self.reader.nearest(vector, self.within, size + self.limit, cards=False))
            size = size * CARD_SHORTLIST // SHORTLIST
            cards = self._closest(self.reader.nearest(vector, self.within, max(size, self.limit), cards=True))
            self._take(chunks, BY_VECTOR)
            self._promising_files.update(map(file_of, cards[: max(BY_CARD, self.limit - len(chunks))]))

    def by_paths(self, paths: Iterable[str], count: int) -> None:
        """The first `count` of these files that the filters allow."""
        with self._stage("expansion"):
            allowed = None if self.within is None else set(self.within)
            found = (file.id for file in map(self.reader.file_at, paths) if file)
            files = list(islice((i for i in found if allowed is None or i in allowed), count))
            if files and self._vector is not None:
                self._closest(self.reader.nearest(self._vector, files, SHORTLIST, cards=False))
            self._promising_files.update(files)

    def _symbols_named(self, names: dict[str, Name]) -> list[SymbolRow]:
        """An ordinary word that names hundreds of symbols says nothing, and only some of them are read."""
        code, words = ({key for key, name in names.items() if name.is_code == wanted} for wanted in (True, False))
        found = self.reader.symbols_named(code, self.within)
        return found + self.reader.symbols_named(words, self.within, MAX_NAMED_CHUNKS)

    def _occurs(self, name: Name) -> bool:
        """Whether each piece of a dotted name is in some file. Stems alone would take `load_users` for `load_user`."""
        *qualifiers, last = (terms(piece).split() for piece in QUALIFIER.split(name.text))
        if any(piece[-1] in self.evidence.absent for piece in (*qualifiers, last) if piece):
            return False
        if len(last) < 2 or "-" in name.text or not name.text.isascii():
            return True
        holders = self.reader.best_chunks(last[-1:], None, SCORED_CHUNKS)  # The last term stands for the whole name.
        if not holders or len(holders) == SCORED_CHUNKS:  # In a path only, or too common to doubt.
            return True
        texts = (self.reader.chunks([chunk_id])[chunk_id].text for chunk_id in holders)
        return any(name.pieces[-1].strip("$@?!'") in map(fold, _WORDS.findall(text)) for text in texts)

    def fetch(self) -> None:
        """Read the candidates so far; worth doing while the model is still at work."""
        self.evidence.chunks |= self.reader.chunks(self._candidates - self.evidence.chunks.keys())

    def finish(self) -> Evidence:
        evidence = self.evidence
        with self._stage("file"):
            self._represent(self._promising_files - set(map(file_of, self._candidates)))
        self.fetch()
        evidence.chunks = dict(sorted(evidence.chunks.items()))
        evidence.files = self.reader.files(set(map(file_of, self._candidates)))
        evidence.file_scores = {i: self._file_scores[i] for i in evidence.files if i in self._file_scores}
        if self._vector is not None:
            self._closest([i for i in (*evidence.chunks, *map(card_of, evidence.files)) if i not in evidence.cosines])
        return evidence

    def _take(self, ranked: Iterable[int], count: int) -> None:
        """The first `count`, passing over a file's further chunks while others are left."""
        count, seen = max(count, 2 * self.limit), defaultdict[int, int](int)
        taken, crowded = list[int](), list[int]()
        for chunk_id in dict.fromkeys(ranked):
            seen[chunk_id >> FILE_SHIFT] += 1
            (taken if seen[chunk_id >> FILE_SHIFT] <= MAX_PER_FILE else crowded).append(chunk_id)
            if len(taken) == count:
                break
        self._candidates.update((taken + crowded)[:count])

    def _represent(self, files: set[int]) -> None:
        """Give each of these files a candidate: its best chunk by keywords or meaning, else its first definition."""
        evidence = self.evidence
        by_meaning = sorted((i for i in evidence.cosines if i > 0), key=lambda i: -evidence.cosines[i])
        if unscored := files - {i >> FILE_SHIFT for i in evidence.keyword_scores}:
            evidence.keyword_scores |= {i: s for i, s in self._all_scores.items() if i >> FILE_SHIFT in unscored}
        represented: set[int] = set()
        for ranked in (evidence.keyword_scores, by_meaning):
            best = {i >> FILE_SHIFT: i for i in reversed(list(ranked)) if i >> FILE_SHIFT in files}
            self._candidates.update(best.values())
            represented |= best.keys()
        for file_id in files - represented:
            self._candidates.update(
                chunk.id for chunk in sorted(self.reader.chunks_of(file_id, 8), key=lambda c: not c.name)[:1]
            )

    def _closest(self, ids: list[int]) -> list[int]:
        assert self._vector is not None
        found, values = self.reader.vectors(ids)
        products = values.reshape(-1, len(self._vector)) @ self._vector * self.scale.factor + self.scale.offset
        cosines = dict(zip(found, products.tolist(), strict=True))
        self.evidence.cosines |= cosines
        return sorted(cosines, key=cosines.__getitem__, reverse=True)

    @contextmanager
    def _stage(self, name: str) -> Iterator[None]:
        try:
            with self.reader.time_limit(STAGE_LIMIT_S):
                yield
        except TimeoutError:
            self.evidence.dropped.append(name)


def shortlist_size(vectors: int) -> int:
    return SHORTLIST + math.isqrt(vectors) // 2


def _worth_scoring(query: Query, spread: dict[str, int]) -> list[str]:
    """FTS5 scores every match, so the terms that are in the most files cost the most and say the least."""
    if query.is_identifier and query.text.isascii():
        *words, whole = terms(QUALIFIER.split(query.names[0].text)[-1]).split() or [""]
        if words and spread.get(whole):  # The words in their order also find longer names around this one.
            return [whole, " ".join(words)]
    present = sorted((term for term in spread if spread[term]), key=spread.__getitem__)
    costs = accumulate(spread[term] for term in present)
    return [
        term
        for number, (term, cost) in enumerate(zip(present, costs, strict=True))
        if number < MIN_SCORED_TERMS or cost <= SCORED_SPREAD
    ]


def similar_symbols(reader: Reader, folded: str, within: Within) -> list[SymbolRow]:
    """Symbols whose names are a typo away from this one or contain it, nearest first."""
    symbols = reader.symbols_in(reader.chunks_with_similar_names(folded[:80], within, 60))
    matcher = difflib.SequenceMatcher(b=folded[:80], autojunk=False)

    def similarity(name: str) -> float:
        matcher.set_seq1(name)
        return max(matcher.ratio(), MIN_NAME_SIMILARITY * (folded in name))

    similar = {name: similarity(name) for name in {symbol.folded for symbol in symbols}}
    floor = max(MIN_NAME_SIMILARITY, max(similar.values(), default=0) - 0.03)
    return sorted((s for s in symbols if similar[s.folded] >= floor), key=lambda s: (-similar[s.folded], s.chunk_id))


def qualifier_share(name: Name, symbol: SymbolRow) -> float:
    """How much of `Cart` in `Cart.total` the symbol's scope bears out."""
    scope = fold(symbol.name).split(".")[:-1]
    return sum(piece in scope for piece in name.pieces[:-1]) / max(1, len(name.pieces) - 1)


def names_file(name: str, path: str) -> bool:
    return f"/{path.lower()}".endswith(f"/{name}")
