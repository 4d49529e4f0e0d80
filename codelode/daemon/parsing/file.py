"""One file's text to the records that the store keeps."""

from bisect import bisect_right
from collections.abc import Callable

from codelode.daemon.parsing.chunking import Span, chunk_spans
from codelode.daemon.parsing.headings import markdown_outline, rst_outline
from codelode.daemon.parsing.languages import Language
from codelode.daemon.parsing.notebooks import notebook_outline
from codelode.daemon.parsing.outline import outline
from codelode.daemon.parsing.passages import card
from codelode.daemon.parsing.records import Chunk, Outline, ParsedFile, Symbol, walk
from codelode.daemon.parsing.templates import component_outline, erb_outline
from codelode.daemon.parsing.terms import fold, terms

_READERS: dict[str, Callable[[str, Language], Outline]] = {
    "syntax": outline,
    "markdown": lambda text, _: markdown_outline(text),
    "rst": lambda text, _: rst_outline(text),
    "component": lambda text, language: component_outline(text, has_front_matter=language.name == "astro"),
    "erb": lambda text, _: erb_outline(text),
    "notebook": lambda text, _: notebook_outline(text),
}


def outline_of(text: str, language: Language, use_syntax: bool = True) -> Outline:
    if use_syntax:
        return _READERS[language.reader](text, language)
    return notebook_outline(text, use_syntax=False) if language.reader == "notebook" else Outline()


def parse_file(path: str, text: str, language: Language, use_syntax: bool = True) -> ParsedFile:
    """`text` has `\\n` line ends and its secrets masked. Without `use_syntax` it is cut into line windows."""
    lines = text.split("\n")
    structure = outline_of(text, language, use_syntax)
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
        for d in walk(structure.definitions)
        if d.name and d.is_symbol
    ]
    chunks = [_chunk(span, lines, structure.content) for span in spans]
    named = [
        d
        for outer in structure.definitions
        for d in ([outer] if outer.is_symbol else walk(outer.children))
        if d.is_symbol
    ]
    summary = card(path, "\n".join(structure.content).strip().split("\n") if structure.content else lines, named)
    return ParsedFile(language.name, len(lines), summary, chunks, symbols, not structure.is_abandoned)


def _chunk(span: Span, lines: list[str], content: list[str] | None) -> Chunk:
    text = "\n".join(lines[span.start_row : span.end_row])
    body = "\n".join(content[span.start_row : span.end_row]) if content else text
    kind, name, flags = (
        (span.owner.kind, span.owner.qualified_name, span.owner.flags) if span.owner else ("lines", "", "")
    )
    return Chunk(span.start_row + 1, span.end_row, kind, name, flags, text, terms(name), terms(body))
