"""Arranges definitions as a tree, and gives each its scope and the comments and decorators above it."""

from collections.abc import Mapping

from codelode.daemon.parsing.records import HEADING_SEPARATOR, ROUTINES, TYPES, Definition

MAX_NESTING = 40
MAX_HEADINGS_IN_NAME = 3
_LOCAL = frozenset({"variable", "constant", "field", "declaration"})  # Of no interest inside a function.


def nest(definitions: list[Definition], lead_ins: Mapping[int, int] | None = None) -> list[Definition]:
    """`lead_ins` leads from the row after a comment or decorator to its first row. Returns the outermost ones."""
    top = Definition("", "file", -1, 0, 0)
    enclosing = [top]
    for definition in sorted(definitions, key=lambda definition: (definition.start_row, -definition.end_row)):
        while len(enclosing) > 1 and not _encloses(enclosing[-1], definition):
            enclosing.pop()
        parent = enclosing[-1]
        if parent.kind in ROUTINES and definition.kind in _LOCAL:
            continue
        floor = parent.children[-1].end_row if parent.children else parent.name_row + 1
        while lead_ins and floor <= lead_ins.get(definition.start_row, -1) < definition.start_row:
            definition.start_row = lead_ins[definition.start_row]
        if parent.kind in TYPES:
            definition.kind = {"function": "method", "variable": "field"}.get(definition.kind, definition.kind)
        place(definition, parent)
        parent.children.append(definition)
        if len(enclosing) < MAX_NESTING:
            enclosing.append(definition)
    return top.children


def place(definition: Definition, parent: Definition) -> None:
    """Put the parent's name before the definition's own scope. Chains of elements would say nothing."""
    if definition.kind == "section":
        headings = parent.qualified_name.split(HEADING_SEPARATOR)
        definition.scope = HEADING_SEPARATOR.join(headings[1 - MAX_HEADINGS_IN_NAME :])
    elif definition.kind != "element":
        definition.scope = ".".join(filter(None, (parent.qualified_name, definition.scope)))


def _encloses(outer: Definition, inner: Definition) -> bool:
    """Definitions that share a single line count as neighbours, unless the first is a type."""
    return inner.end_row <= outer.end_row and (
        outer.end_row - outer.name_row > 1 or (outer.kind in TYPES and inner.kind not in TYPES)
    )
