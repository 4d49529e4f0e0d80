"""Brings every kind of loop, and a Ruby block, into one form."""

import re
from typing import NamedTuple

from tree_sitter import Node

from codelode.daemon.flow.dialect import Mode, Part, take
from codelode.daemon.flow.functions import Function


class Loop(NamedTuple):
    header: Node  # Its text up to the body is how the loop is shown.
    setup: list[Node]  # Runs once.
    condition: list[Node]  # At most one.
    targets: list[Node]  # Set at the start of each round.
    body: list[Node]
    updates: list[Node]
    otherwise: list[Node]  # Runs unless the loop is broken out of.
    iterates: bool  # Over items, rather than while a condition holds.
    tests_last: bool
    is_endless: bool
    repeats: bool  # `do { ... } while (0)` does not.


def loop_of(node: Node, function: Function) -> Loop:
    dialect = function.dialect
    role, parts = dialect.role(node), dialect.parts(node)
    body, otherwise = take(parts, "body"), take(parts, "alternative")
    if role == "while" and len(parts) == 1 and not parts[0].field:  # Go puts each kind of header in one node.
        clause = parts[0].node
        role = "each" if dialect.role(clause) == "each" else role
        parts = dialect.parts(clause) if clause.type.endswith("_clause") else [Part(clause, "condition", Mode.READ)]
    setup, updates = take(parts, "initializer", "init"), take(parts, "update", "increment")
    condition = [test for test in take(parts, "condition") if test.type != "empty_statement"]
    targets = [part.node for part in parts if part.mode is not Mode.READ or part.field == "parameters"]
    setup += [part.node for part in parts if part.node not in targets]
    header = node.parent if role == "callback" and node.parent else node
    constant = function.text(dialect.unwrapped(condition[0])) if condition else "true"
    is_while = role in ("while", "do")
    return Loop(
        header,
        setup,
        condition,
        targets,
        body,
        updates,
        otherwise,
        iterates=not condition or re.match(dialect.loop_macro, function.text(node)) is not None,
        tests_last=role == "do" or (node.type.endswith("_modifier") and any(b.type == "begin" for b in body)),
        is_endless=constant in ("true", "True", "1") if is_while else bool(re.match(r"loop\b", function.text(header))),
        repeats=not (is_while and constant in ("false", "False", "0")),
    )
