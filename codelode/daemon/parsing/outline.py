"""Finds a file's definitions, and the best rows at which to cut it, with tree-sitter. Broken syntax is normal input.

Tree-sitter counts columns in bytes, so all slicing here is done on the encoded source.
"""

import re
from collections import defaultdict

from tree_sitter import Node

from codelode.daemon.parsing.flags import Marks, settle_flags, written_flags
from codelode.daemon.parsing.languages import Language
from codelode.daemon.parsing.nesting import nest
from codelode.daemon.parsing.preprocessor import prepared
from codelode.daemon.parsing.records import MAX_NAME_CHARS, ROUTINES, Definition, Outline
from codelode.daemon.parsing.syntax import cuts, parse, text_of

_Captures = dict[str, list[Node]]

_MARGIN_BYTES = 300
_QUALIFIER = re.compile(r"(?<=[\w\"'])(?: ?:: ?|[.:\\])(?=[\w~\"'])")
_TYPE_ARGUMENTS = re.compile(r"<[^<>]*>")
_OPERATOR = re.compile(r"\boperator\b ?(\( ?\)|[^(]*)")
_ABOUT_THE_FILE = re.compile(r"copyright|licen[sc]e|@file|@module", re.IGNORECASE)


def outline(text: str, language: Language) -> Outline:
    if not language.grammar:
        return Outline()
    if language.unparsable and re.search(language.unparsable, text):
        return Outline(is_abandoned=True)
    text = prepared(text, language.name)
    source = f"{text}\n".encode(errors="replace")
    if not (parsed := parse(source, language)):
        return Outline(is_abandoned=True)
    root, matches = parsed
    reader = _Reader(source, text.split("\n"), language)
    named: dict[int, _Captures] = {}
    for _, captures in sorted(matches, key=lambda match: match[0]):
        if "name" in captures:
            # Of several patterns that match one name, the first in the query file counts.
            named.setdefault(declared_name(captures["name"][0]).start_byte, captures)
        else:
            reader.note(captures)
    found = [
        d
        for byte, captures in sorted(named.items())
        if byte not in reader.ignored and (d := reader.definition(captures)).name
    ]
    definitions = nest(reader.join_clauses(found) if language.has_clauses else found, reader.lead_ins)
    settle_flags(definitions, None, reader.marks, language)
    return Outline(definitions, cuts(root), tree=(root, source))


class _Reader:
    def __init__(self, source: bytes, lines: list[str], language: Language) -> None:
        self.source, self.lines, self.language = source, lines, language
        self.lead_ins: dict[int, int] = {}  # From the row after a comment or decorator to its first row.
        self.comments: dict[int, int] = {}  # The same, for comments alone.
        self.doc_rows: set[int] = set()
        self.flags: dict[int, set[str]] = defaultdict(set)  # By the first byte of a definition.
        self.ignored: set[int] = set()  # First bytes of names.
        self.marks = Marks()

    def note(self, captures: _Captures) -> None:
        """Remember a match that is no definition but bears on one."""
        for label, (node, *_) in captures.items():
            if label in ("comment", "decorator", "doc"):
                self.note_lead_in(label, node)
            elif label == "header" and node.start_point.row < (row := captures["body"][0].start_point.row):
                self.lead_ins[row] = node.start_point.row
            elif label.startswith("flag."):
                self.flags[node.start_byte].add(label.removeprefix("flag."))
            elif label in ("hides", "shows"):
                self.marks.hidden_from[node.start_point.row] = label == "hides"
            elif label == "ignore":
                self.ignored.add(node.start_byte)
            elif label == "export":
                self.marks.exports.add(text_of(node, self.source))
            elif label == "export_list":
                self.marks.exports_are_complete = True

    def note_lead_in(self, label: str, node: Node) -> None:
        if self.before(node.start_byte).strip():
            return
        row, end = node.start_point.row, self.end_row(node)
        rest = self.after(node.end_byte).strip() if node.end_point.row < end else b""
        if rest and not rest.startswith((b"//", b"#", b"@")):
            return
        self.lead_ins[end] = row
        if label == "comment":
            self.comments[end] = row
        elif label == "doc":
            self.doc_rows.add(row)
        if end < len(self.lines) and not self.lines[end].strip():
            is_block = self.source.startswith(b"/**", node.start_byte) and self.source[node.start_byte + 3] != ord("*")
            if label != "comment" or (is_block and not _ABOUT_THE_FILE.search(text_of(node, self.source))):
                self.lead_ins[end + 1] = row

    def definition(self, captures: _Captures) -> Definition:
        label = next(label for label in captures if label.startswith("definition."))
        kind, node, name = label.removeprefix("definition."), captures[label][0], declared_name(captures["name"][0])
        *scopes, bare = self.name_parts(name, kind)
        if "scope" in captures:
            scopes[:0] = self.name_parts(captures["scope"][0], kind)
        if scopes and kind == "function":
            kind = self.language.qualified_kind
        row = node.start_point.row
        end = self.without_trailing_comments(row, self.end_row(node))
        definition = Definition(bare, kind, min(name.start_point.row, end - 1), row, end, ".".join(scopes))
        definition.span, definition.name_byte = (node.start_byte, node.end_byte), name.start_byte
        if kind != "key":
            head = self.before(node.start_byte) + self.source[node.start_byte : name.end_byte][-_MARGIN_BYTES:]
            written = written_flags(head.decode(errors="ignore"), self.after(name.end_byte), self.language)
            definition.flags = " ".join(written.union(self.flags.get(node.start_byte, ())))
        return definition

    def name_parts(self, node: Node, kind: str) -> list[str]:
        """`Outer<T>::run` gives Outer and run. A key or a test's title is taken as it stands."""
        text = text_of(node, self.source)
        if text.isidentifier() or node.type.endswith("_content") or (kind == "key" and node.type != "dotted_key"):
            return [text.strip("\"'")[:MAX_NAME_CHARS]]
        operator = ""
        if match := _OPERATOR.search(text):
            text, operator = f"{text[: match.start()]}operator", match[0].strip().removeprefix("operator")
        while (plain := _TYPE_ARGUMENTS.sub("", text)) != text and node.named_child_count and text[0] not in "(<":
            text = plain
        return [part.strip(' "')[:MAX_NAME_CHARS] for part in _QUALIFIER.split(text + operator)]

    def join_clauses(self, definitions: list[Definition]) -> list[Definition]:
        joined: list[Definition] = []
        for definition in definitions:
            last = joined[-1] if joined else None
            if (
                last
                and last.name == definition.name
                and (definition.kind in ROUTINES or definition.kind == "macro")
                and last.kind in (definition.kind, "declaration")
                and self.indent(last.start_row) == self.indent(definition.start_row)
                and self.doc_rows.isdisjoint(range(last.end_row, definition.start_row))
            ):
                last.kind, last.end_row = definition.kind, max(last.end_row, definition.end_row)
            else:
                joined.append(definition)
        return joined

    def without_trailing_comments(self, start: int, end: int) -> int:
        """Where layout ends a definition, grammars let it swallow the comment of the next one."""
        while end - 1 > start:
            if not self.lines[end - 1].strip():
                end -= 1
            elif (row := self.comments.get(end, start)) > start and self.indent(row) <= self.indent(start):
                end = row
            else:
                break
        return end

    def end_row(self, node: Node) -> int:
        end, byte = node.end_point.row + 1, node.end_byte
        if self.source[byte - 1] in b" \t\n" and not self.before(byte).strip():
            end = max(end - 1, node.start_point.row + 1)
        return min(end, len(self.lines))

    def indent(self, row: int) -> int:
        return len(self.lines[row]) - len(self.lines[row].lstrip())

    def before(self, byte: int) -> bytes:
        """What precedes a position on its line."""
        return self.source[max(0, byte - _MARGIN_BYTES) : byte].rpartition(b"\n")[2]

    def after(self, byte: int) -> bytes:
        return self.source[byte : byte + _MARGIN_BYTES].partition(b"\n")[0]


def declared_name(node: Node) -> Node:
    """The name inside a C declarator such as `*(*name)(int)`."""
    while node.type.endswith("_declarator") and node.named_child_count:
        node = node.child_by_field_name("declarator") or node.named_children[-1]
    return node
