"""One file's text to the records that the store keeps."""

import hashlib
from bisect import bisect_right
from collections.abc import Iterator

from codelode.daemon.parsing.chunking import Span, chunk_spans
from codelode.daemon.parsing.languages import Language
from codelode.daemon.parsing.outline import outline
from codelode.daemon.parsing.passages import card
from codelode.daemon.parsing.records import Chunk, Definition, Outline, ParsedFile, Symbol
from codelode.daemon.parsing.terms import fold, terms


def parse_file(path: str, text: str, language: Language, use_syntax: bool = True) -> ParsedFile:
    """`text` has `\\n` line ends and its secrets masked. Without `use_syntax` it is cut into line windows."""
    lines = text.split("\n")
    structure = outline(text, lines, language) if use_syntax else Outline()
    spans = chunk_spans(lines, structure)
    starts = [span.start_row for span in spans]
    symbols = [
        Symbol(
            max(0, bisect_right(starts, d.name_row) - 1),
            fold(d.name),
            d.qualified_name,
            d.kind,
            d.name_row + 1,
            d.start_row + 1,
            d.end_row,
        )
        for d in _walk(structure.definitions)
        if d.name
    ]
    chunks = [_chunk(span, lines) for span in spans]
    return ParsedFile(language.name, len(lines), card(path, lines, structure.definitions), chunks, symbols)


def _chunk(span: Span, lines: list[str]) -> Chunk:
    text = "\n".join(lines[span.start_row : span.end_row])
    kind, name, flags = (
        (span.owner.kind, span.owner.qualified_name, span.owner.flags) if span.owner else ("lines", "", "")
    )
    key = hashlib.sha256(f"{kind}\0{name}\0{flags}\0{text}".encode()).digest()[:12]
    return Chunk(span.start_row + 1, span.end_row, kind, name, flags, text, key, terms(name), terms(text))


def _walk(definitions: list[Definition]) -> Iterator[Definition]:
    for definition in definitions:
        yield definition
        yield from _walk(definition.children)
