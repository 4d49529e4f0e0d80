"""Finds a file's definitions, and the best rows at which to cut it, with tree-sitter. Broken syntax is normal input."""

import functools
import importlib
import re
from importlib import resources

import tree_sitter
from tree_sitter import Node

from codelode.daemon.parsing.chunking import MAX_CHUNK_CHARS
from codelode.daemon.parsing.languages import Language
from codelode.daemon.parsing.records import Definition, Outline

MAX_NAME_CHARS = 120
MAX_NESTING = 40
TYPES = frozenset({"class", "interface", "struct", "trait", "enum", "implementation"})
_ASYNC = re.compile(r"\b(async|suspend)\b")
_ABSTRACT = re.compile(r"\babstract(method)?\b")


def outline(text: str, lines: list[str], language: Language) -> Outline:
    if not language.grammar:
        return Outline()
    parser, query = _tools(language)
    root = parser.parse(f"{text}\n".encode()).root_node
    found: dict[int, Definition] = {}
    lead_ins: dict[int, int] = {}  # From the row after a comment or decorator to its first row.
    heading_levels: dict[int, int] = {}
    for _, captures in tree_sitter.QueryCursor(query).matches(root) if query else ():
        if "name" in captures:
            name = captures["name"][0]
            if name.start_byte not in found:
                label = next(label for label in captures if label.startswith("definition."))
                kind, _, level = label.removeprefix("definition.").partition(".")
                found[name.start_byte] = definition = _definition(kind, captures[label][0], captures, lines, language)
                if level:
                    heading_levels[definition.start_row] = int(level)
        elif node := (captures.get("comment") or captures.get("decorator") or [None])[0]:
            row, column = node.start_point
            if "decorator" in captures or not lines[row][:column].strip():
                lead_ins[_end_row(node)] = row
    definitions = sorted(found.values(), key=lambda definition: (definition.start_row, -definition.end_row))
    if heading_levels:
        extend_sections(definitions, heading_levels, len(lines))
    return Outline(nest(definitions, lead_ins, lines), _cuts(root))


def extend_sections(headings: list[Definition], levels: dict[int, int], rows: int) -> None:
    """A section runs from its heading to the next one of the same or a higher rank. `levels` is by start row."""
    unfinished: list[Definition] = []
    for heading in headings:
        while unfinished and levels[unfinished[-1].start_row] >= levels[heading.start_row]:
            unfinished.pop().end_row = heading.start_row
        heading.end_row = rows
        unfinished.append(heading)


def nest(definitions: list[Definition], lead_ins: dict[int, int], lines: list[str]) -> list[Definition]:
    """Arrange definitions, given in order, as a tree, and let each begin at its comments and decorators."""
    top = Definition("", "file", -1, 0, len(lines))
    enclosing = [top]
    for definition in definitions:
        definition.end_row = min(definition.end_row, len(lines))
        while len(enclosing) > 1 and not _encloses(enclosing[-1], definition):
            enclosing.pop()
        parent = enclosing[-1]
        floor = parent.children[-1].end_row if parent.children else parent.name_row + 1
        while lead_ins.get(definition.start_row, -1) >= floor:
            definition.start_row = lead_ins[definition.start_row]
            if lines[definition.start_row].lstrip().startswith("@") and _ABSTRACT.search(lines[definition.start_row]):
                definition.flags = f"{definition.flags} abstract".strip()
        if definition.kind == "function" and (parent.kind in TYPES or definition.scope):
            definition.kind = "method"
        definition.scope = ".".join(filter(None, (parent.qualified_name, definition.scope)))
        parent.children.append(definition)
        if len(enclosing) < MAX_NESTING:
            enclosing.append(definition)
    return top.children


def _encloses(outer: Definition, inner: Definition) -> bool:
    """Definitions that share a single line count as neighbours, unless the first is a type."""
    return inner.end_row <= outer.end_row and (
        outer.end_row - outer.name_row > 1 or (outer.kind in TYPES and inner.kind not in TYPES)
    )


@functools.cache
def _tools(language: Language) -> tuple[tree_sitter.Parser, tree_sitter.Query | None]:
    module, function = language.grammar.split(":")
    grammar = tree_sitter.Language(getattr(importlib.import_module(module), function)())
    folder = resources.files("codelode.daemon.parsing") / "queries"
    source = "\n".join((folder / f"{name}.scm").read_text() for name in language.queries.split())
    return tree_sitter.Parser(grammar), tree_sitter.Query(grammar, source) if source else None


def _definition(
    kind: str, node: Node, captures: dict[str, list[Node]], lines: list[str], language: Language
) -> Definition:
    name = captures["name"][0]
    row, column = name.end_point
    line = lines[row] if row < len(lines) else ""
    head = line[max(0, column - 200) : column]
    tests = {
        "exported": re.search(language.exported, head),
        "async": _ASYNC.search(line[max(0, column - 200) : column + 12]),
        "abstract": _ABSTRACT.search(head),
    }
    flags = " ".join(flag for flag, match in tests.items() if match and kind != "section")
    scope = _text(captures["scope"][0]) if "scope" in captures else ""
    return Definition(_text(name), kind, name.start_point.row, node.start_point.row, _end_row(node), scope, flags)


def _text(node: Node) -> str:
    return " ".join((node.text or b"").decode(errors="replace").split())[:MAX_NAME_CHARS]


def _end_row(node: Node) -> int:
    row, column = node.end_point
    return max(row + 1 if column else row, node.start_point.row + 1)


def _cuts(root: Node) -> dict[int, int]:
    cuts: dict[int, int] = {}
    level = [root]
    for depth in range(MAX_NESTING):
        children = [
            child
            for node in level
            if node.end_byte - node.start_byte > MAX_CHUNK_CHARS
            for child in node.named_children
        ]
        after_comment = False
        for child in children:
            cuts.setdefault(child.start_point.row, depth + MAX_NESTING * after_comment)
            after_comment = child.is_extra
        level = children
    return cuts
