"""The outcome of looking at one file, as it travels from a parser process to the store.

All that can be worked out beforehand is, since the parsers run side by side and the writer does not.
"""

import json
from collections import defaultdict
from typing import Any, NamedTuple

from xxhash import xxh3_128_digest

from codelode.daemon.parsing.records import ParsedFile
from codelode.daemon.parsing.terms import name_token, terms

MAX_EMBEDDED_CHUNKS = 40  # A longer vendored, generated or data file has a vector for its card alone.
MAX_SPELT_SYMBOLS = 1000  # A file with more is a table of constants, and is left out of the search for typos.
StoredChunk = tuple[int, int, str, str, str, bytes, str, str, str]  # A `Chunk`, with its key before its text.
_as_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Entry(NamedTuple):
    language: str
    role: str
    lines: int
    is_masked: bool
    card: str
    embeds_chunks: bool
    path_terms: str
    name_terms: str
    # With each: its symbols as JSON, the tokens to find them by, and their spellings. Plain tuples pickle far faster.
    chunks: list[tuple[StoredChunk, str, str, str]]


class FileUpdate(NamedTuple):
    """With nothing but its path, it says that the file is gone."""

    path: str
    stamp: str = ""
    digest: str = ""
    skipped: str = ""  # The reason.
    entry: Entry | None = None
    warning: str = ""  # What of the file is missing from the entry.

    @property
    def is_unchanged(self) -> bool:
        return bool(self.digest) and not (self.entry or self.skipped)

    @property
    def is_gone(self) -> bool:
        return not (self.digest or self.skipped)


def entry_of(path: str, role: str, parsed: ParsedFile, is_masked: bool = True) -> Entry:
    is_bulk = role in ("vendored", "data") and len(parsed.chunks) > MAX_EMBEDDED_CHUNKS
    embeds, spells = not is_bulk and parsed.language != "data", len(parsed.symbols) <= MAX_SPELT_SYMBOLS
    by_chunk: dict[int, list[tuple[Any, ...]]] = defaultdict(list)
    for symbol in parsed.symbols:
        by_chunk[symbol.chunk].append(symbol[1:])
    chunks = []
    for number, (start, end, kind, name, flags, text, name_terms, body_terms) in enumerate(parsed.chunks):
        entries = tokens = spellings = ""
        if symbols := by_chunk.get(number):
            folded = [symbol[0] for symbol in symbols]
            entries, tokens, spellings = _as_json(symbols), " ".join(map(name_token, folded)), " ".join(folded) * spells
        # Equal keys in one file mean equal rows but for the lines, and equal input for the embedder.
        key = xxh3_128_digest(f"{kind}\0{name}\0{flags}\0{tokens}\0{spellings}\0{embeds}\0{text}".encode())
        chunks.append(((start, end, kind, name, flags, key, text, name_terms, body_terms), entries, tokens, spellings))
    own_names = terms(" ".join([symbol.name.rpartition(".")[2] for symbol in parsed.symbols]))
    return Entry(parsed.language, role, parsed.lines, is_masked, parsed.card, embeds, terms(path), own_names, chunks)
