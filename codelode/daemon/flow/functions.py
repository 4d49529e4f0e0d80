"""Parses a file and finds the function that a question is about."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from tree_sitter import Node

from codelode.contract.errors import CodelodeError
from codelode.contract.tools import bad_argument
from codelode.daemon.flow.dialect import Dialect
from codelode.daemon.flow.dialects import DIALECTS
from codelode.daemon.flow.records import FlowQuestion
from codelode.daemon.parsing.languages import Language
from codelode.daemon.parsing.preprocessor import prepared
from codelode.daemon.parsing.syntax import parse, text_of

FUNCTION_ROLES = ("function", "closure")
MAX_SYNTAX_NODES = 150_000

_ARGUMENTS = r"(?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+"


@dataclass(frozen=True, slots=True)
class Function:
    node: Node  # The root, for the top level of a script.
    body: Node
    name: str
    source: bytes
    dialect: Dialect

    def text(self, node: Node) -> str:
        return text_of(node, self.source)

    def first_broken_line(self) -> int:
        node = self.node
        while broken := next((child for child in node.children if child.has_error), None):
            node = broken
        return node.start_point.row + 1


def function_at(text: str, language: Language, question: FlowQuestion) -> Function:
    if not (dialect := DIALECTS.get(language.name)):
        raise bad_argument(f"Flow is not traced in {language.name} files", f"It is in {', '.join(DIALECTS)}.")
    if not 1 <= question.line <= (count := text.removesuffix("\n").count("\n") + 1):
        raise bad_argument(f"There is no line {question.line}", f"The file has lines 1 to {count}.")
    function = _function_in(rewritten := prepared(text, language.name), language, dialect, question)
    if function.node.has_error and rewritten != text:
        # The rewrites help with the macros around definitions, and can harm a constant inside one.
        with suppress(CodelodeError):
            as_written = _function_in(text, language, dialect, question)
            return function if as_written.node.has_error else as_written
    return function


def _function_in(text: str, language: Language, dialect: Dialect, question: FlowQuestion) -> Function:
    source = f"{text}\n".encode(errors="replace")
    if not (parsed := parse(_without_macros(source, dialect), replace(language, queries=""))):
        raise bad_argument("The file takes too long to parse", "Check it for broken syntax.")
    node = _chosen(parsed[0], source, dialect, question)
    name = _name(node, source) if node.parent else "the top level"
    if not (body := body_of(node, dialect) if node.parent else node):
        raise bad_argument(f"{name} has no body", "Ask about an implementation of it.")
    if node.descendant_count > MAX_SYNTAX_NODES:
        raise bad_argument(f"{name} is over the limit of {MAX_SYNTAX_NODES:,} syntax nodes", "Read it in parts.")
    return Function(node, body, name, source, dialect)


def body_of(function: Node, dialect: Dialect) -> Node | None:
    last = function.named_children[-1] if function.named_child_count else None
    is_code = last and dialect.role(last) in ("block", "group", "try")
    return function.child_by_field_name("body") or (last if is_code else None)


def _without_macros(source: bytes, dialect: Dialect) -> bytes:
    """Blanks annotations, and turns `list_for_each(item, list)` into `while (&item, list)`. No other byte moves."""
    source = re.sub(dialect.annotation_macro.encode(), lambda macro: b" " * len(macro[0]), source)

    def plain(call: re.Match[bytes]) -> bytes:
        opening = b"(&" if re.match(rb"\w+\s*[,)]", call[3]) else b"("
        return call[1] + b"while".ljust(len(call[2]) - len(opening)) + opening + call[3]

    pattern = rf"(\n[ \t]++)({dialect.loop_macro} ?\()({_ARGUMENTS}\))(?=\s*[\w{{/*])"
    return re.sub(pattern.encode(), plain, source)


def _chosen(root: Node, source: bytes, dialect: Dialect, question: FlowQuestion) -> Node:
    row = question.line - 1
    around = list(_on_row(root, row))
    if question.is_whole:
        # A closure may begin on the line after the name that it is given.
        for node in (child for parent in around for child in parent.named_children):
            if dialect.role(node) in (*FUNCTION_ROLES, "callback") and _name_node(node).start_point.row == row:
                return node
        raise bad_argument(f"No function with a body is defined at line {question.line}", "Name a function or a line.")
    chosen = root
    for node in around:
        if dialect.role(node) == "closure":
            is_outermost = chosen == root and (not dialect.has_scripts or _name_node(node) != node)
            chosen = node if is_outermost or _closure_has(node, source, dialect, question) else chosen
        elif dialect.role(node) == "function":
            chosen = node
    if chosen == root and not dialect.has_scripts:
        raise bad_argument(f"Line {question.line} is not inside a function", "Give a line of a function's body.")
    return chosen


def _closure_has(closure: Node, source: bytes, dialect: Dialect, question: FlowQuestion) -> bool:
    """The lines that open and close it belong to the statement around it, unless its own parameter is asked for."""
    row, end = question.line - 1, closure.end_point
    if closure.start_point.row < row:
        return row < end.row or source[closure.end_byte - end.column : closure.end_byte].strip(b" \t})") != b""
    header = source[closure.start_byte : (body_of(closure, dialect) or closure).start_byte].decode(errors="ignore")
    return question.variable in re.findall(r"[\w$]+", header)


def _on_row(root: Node, row: int) -> Iterator[Node]:
    """Every node that touches a row, parents first."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += [c for c in reversed(node.named_children) if c.start_point.row <= row <= c.end_point.row]


def _name(function: Node, source: bytes) -> str:
    name = _name_node(function)
    return f"the function at line {name.start_point.row + 1}" if name == function else text_of(name, source)[:80]


def _name_node(function: Node) -> Node:
    """The function's name, or what it is assigned to, or else the function itself."""
    if name := function.child_by_field_name("name"):
        return name
    name = function
    while name == function or name.type.endswith("_declarator"):
        inner = name.child_by_field_name("declarator") or (name != function and name.named_child(0))
        if not inner or inner.type.startswith("abstract"):
            break
        name = inner
    if name != function or not (parent := function.parent):
        return name
    holders = (parent.child_by_field_name(field) for field in ("name", "left", "key", "property", "pattern"))
    return next((holder for holder in holders if holder and holder.end_byte <= function.start_byte), function)
