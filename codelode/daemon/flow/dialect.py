"""The terms in which a language is described to the flow analysis. The descriptions are in dialects.py."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

NEVER = "(?!)"


class Mode(Enum):
    """What happens to a name that stands in a certain slot of the syntax tree."""

    READ = auto()
    DECLARE = auto()
    RESERVE = auto()  # Declared without a value.
    ASSIGN = auto()
    UPDATE = auto()  # Read, then assigned.
    EXPOSE = auto()  # Read, and perhaps assigned: `&x`, `x ||= 1`.
    INHERIT = auto()  # Whatever happens to the pattern around it.
    IGNORE = auto()  # No variable: a field, a keyword, a label.


class Part(NamedTuple):
    node: Node
    field: str
    mode: Mode


@dataclass(frozen=True)
class Dialect:
    """Lists are words in a string. A slot is `type.field`, where the field may be empty and either side may be `*`;
    `type.field/token` applies only if the node has that token, and then wins."""

    roles: Mapping[str, str]  # From a role to its node types. control.py says what each role does.
    slots: Mapping[Mode, str]
    scopes: str  # Node types that open a scope, besides functions.
    names: str = "identifier"
    bound_names: str = ""  # Node types that name a variable only where it is written.
    own_fields: str = ""  # Node types of `self.x`, which is followed like a variable that is set outside.
    keyed: str = ""  # Node types in which a bare name is a key or a label.
    labels: str = "statement_identifier"
    not_variable: str = NEVER  # Names that look like variables.
    implied_reads: Mapping[str, str] = field(default_factory=dict)  # By node type, a regex for names in its text.
    hoisted: str = ""  # Statements that take effect at the start of their block.
    function_wide: str = ""  # Declarations that belong to the function rather than the block.
    unscoped_field: str = ""  # A child in this field is outside the scope that its parent opens.
    sealed: str = ""  # Functions that see no variable around them.
    falls_through: str = ""  # Arms that run on into the next.
    exhaustive: str = ""  # Switches that always take an arm.
    default_arm: str = (
        r"(case )?(default|_)|case null, default|case var \w+"  # Matches the header of one that takes all.
    )
    gate: str = ""  # The start of an attribute that decides whether the next statement is compiled.
    raises: str = NEVER  # These three match at the start of a call.
    aborts: str = NEVER
    returns: str = NEVER
    catches_all: str = ""  # Searched for in a handler's header.
    loop_macro: str = NEVER
    annotation_macro: str = NEVER
    has_scripts: bool = False
    has_tail_values: bool = False
    breaks_switch: bool = True
    assignment_declares: bool = False
    scopes_look_ahead: bool = False  # A declaration holds for its whole scope, also above it.
    closures_see_changes: bool = True

    def role(self, node: Node) -> str:
        return self._roles.get(node.type, "")

    def parts(self, node: Node) -> list[Part]:
        """A node's children in the order in which they take effect: values, then targets, then bodies."""
        found: list[Part] = []
        cursor, kind = node.walk(), node.type
        has_more = cursor.goto_first_child()
        while has_more:
            child, name = cursor.node, cursor.field_name or ""
            if child and child.type == "heredoc_body":  # It is written after the statement that takes it in.
                found.insert(-1, Part(child, "", Mode.READ))
            elif child and child.is_named and (not child.is_extra or child.is_error) and self.role(child) != "inert":
                found.append(Part(child, name, self._mode(node, kind, name)))
            has_more = cursor.goto_next_sibling()
        return sorted((part for part in found if part.mode is not Mode.IGNORE), key=self._rank)

    def children(self, node: Node) -> list[Node]:
        return [part.node for part in self.parts(node)]

    def unwrapped(self, node: Node) -> Node:
        """Without the parentheses and other wrappers around it."""
        while self.role(node) == "group" or node.type == "parenthesized_statements":
            if len(inside := self.children(node)) != 1:
                break
            node = inside[0]
        return node

    def _rank(self, part: Part) -> int:
        if part.field in ("body", "condition", "guard", "consequence") or self.role(part.node) == "arm":
            return 2
        return 0 if part.mode is Mode.READ else 1

    def _mode(self, node: Node, kind: str, name: str) -> Mode:
        for key in ((kind, name), ("*", name), (kind, "*")):
            for token, mode in self._slots.get(key, ()):
                if not token or any(child.type == token for child in node.children):
                    return mode
        return Mode.READ

    @cached_property
    def _roles(self) -> dict[str, str]:
        return {kind: role for role, kinds in self.roles.items() for kind in kinds.split()}

    @cached_property
    def _slots(self) -> dict[tuple[str, str], list[tuple[str, Mode]]]:
        found = defaultdict(list)
        for mode, slots in self.slots.items():
            for kind, name, token in re.findall(r"(\S+?)\.([\w*]*)/?(\S*)", slots):
                found[kind, name].append((token, mode))
        return {key: sorted(rules, key=lambda rule: not rule[0]) for key, rules in found.items()}


def take(parts: list[Part], *fields: str) -> list[Node]:
    """Removes the parts in these fields, and returns them."""
    taken = [part.node for part in parts if part.field in fields]
    parts[:] = [part for part in parts if part.field not in fields]
    return taken


def is_among(node: Node, kinds: str) -> bool:
    return f" {node.type} " in f" {kinds} "
