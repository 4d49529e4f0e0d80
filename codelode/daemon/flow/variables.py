"""Finds which variable each name in a function stands for, and whether it is read or written there."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from tree_sitter import Node

from codelode.daemon.flow.dialect import Mode, is_among
from codelode.daemon.flow.functions import FUNCTION_ROLES, Function, body_of
from codelode.daemon.flow.python_scopes import OUTSIDE, Binding

PARAMETER = "parameter"
_OWN_FIELD = re.compile(r"(self\.|this\.|this->)#?\w+")
_NOTES = {Mode.RESERVE: "no value given", Mode.EXPOSE: "may write"}


class Variable(NamedTuple):
    name: str
    scope: int  # Tells apart variables of one name. OUTSIDE if the function does not declare it.


class Access(NamedTuple):
    variable: Variable
    line: int
    is_write: bool
    is_certain: bool  # A write that leaves nothing of the value before it.
    is_captured: bool  # In a nested function, which may run at any later time.
    note: str


Accesses = dict[int, list[Access]]  # By the id of the node at which they happen; in a closure, that is the closure.


def accesses_in(function: Function, bindings: dict[int, Binding] | None) -> Accesses:
    """Scopes are those of `bindings` if there are any, and else follow the language's description."""
    found: Accesses = defaultdict(list)
    for mention in _Reader(function).mentions():
        mode, node = mention.mode, mention.node
        if _OWN_FIELD.fullmatch(mention.name):
            scope = OUTSIDE
        elif bindings is None:
            scope = mention.scope.owner(mention.name) if function.dialect.scopes_look_ahead else mention.owner
        elif binding := bindings.get(node.start_byte):
            scope, mode = binding.scope, Mode.ASSIGN if binding.is_write and mode is Mode.READ else mode
        else:
            continue
        is_captured = mention.closure is not None
        read = Access(Variable(mention.name, scope), node.start_point.row + 1, False, False, is_captured, "")
        listed = found[(mention.closure or node).id]
        if mode in (Mode.READ, Mode.UPDATE, Mode.EXPOSE):
            listed.append(read._replace(note="in a closure" * is_captured))
        if mode is not Mode.READ:
            note = PARAMETER if node.start_byte < function.body.start_byte else _NOTES.get(mode, "")
            is_certain = mode is not Mode.EXPOSE and not is_captured
            listed.append(
                read._replace(is_write=True, is_certain=is_certain, note="in a closure" if is_captured else note)
            )
    ours = {access.variable for listed in found.values() for access in listed if not access.is_captured}
    return {
        key: [access for access in listed if access.variable in ours or access.variable.scope == OUTSIDE]
        for key, listed in found.items()
    }


@dataclass(slots=True)
class _Scope:
    number: int
    parent: "_Scope | None"
    is_function: bool
    names: set[str] = field(default_factory=set)

    def owner(self, name: str) -> int:
        scope: _Scope | None = self
        while scope and name not in scope.names:
            scope = scope.parent
        return scope.number if scope else OUTSIDE

    def function(self) -> "_Scope":
        scope = self
        while scope.parent and not scope.is_function:
            scope = scope.parent
        return scope


class _Place(NamedTuple):
    node: Node
    mode: Mode
    scope: _Scope
    home: _Scope  # Where a declaration here belongs.
    closure: Node | None  # The outermost nested function around it.


class _Mention(NamedTuple):
    node: Node
    name: str
    mode: Mode
    scope: _Scope
    owner: int  # Going by the declarations above it.
    closure: Node | None


class _Reader:
    def __init__(self, function: Function) -> None:
        self.function, self.dialect = function, function.dialect
        self.found: list[_Mention] = []
        self.bodies = {function.body.id}  # A function's body shares the scope of its parameters.
        self.results = _named_results(function)

    def mentions(self) -> list[_Mention]:
        scope = _Scope(self.function.node.id, None, True)
        parts = [part for part in self.dialect.parts(self.function.node) if part.field != "name"]
        pending = [_Place(part.node, part.mode, scope, scope, None) for part in reversed(parts)]
        while pending:
            place = pending.pop()
            self.note(place)
            if place.node.named_child_count:
                pending += reversed(self.inside(place))
        return self.found

    def inside(self, place: _Place) -> list[_Place]:
        node, mode, scope, home, closure = place
        dialect, outer_field = self.dialect, None
        if dialect.role(node) in FUNCTION_ROLES:
            scope = home = _Scope(node.id, None if is_among(node, dialect.sealed) else scope, True)
            closure, outer_field = closure or node, "name"
            self.bodies.add((body_of(node, dialect) or node).id)
        elif is_among(node, dialect.scopes) and node.id not in self.bodies:
            scope = home = _Scope(node.id, scope, False)
            outer_field = dialect.unscoped_field or None
        elif is_among(node, dialect.function_wide):
            home = scope.function()
        return [
            place._replace(node=part.node, mode=part.mode)
            if part.field == outer_field
            else _Place(part.node, mode if part.mode is Mode.INHERIT else part.mode, scope, home, closure)
            for part in dialect.parts(node)
            if not (is_among(node, dialect.keyed) and is_among(part.node, dialect.names))
        ]

    def note(self, place: _Place) -> None:
        node, dialect = place.node, self.dialect
        if is_among(node, dialect.names) or (place.mode is not Mode.READ and is_among(node, dialect.bound_names)):
            name = self.function.text(node)
            if name and not re.match(dialect.not_variable, name) and not self.is_member(node):
                self.mention(place, name)
        elif is_among(node, dialect.own_fields):
            if _OWN_FIELD.fullmatch(name := self.function.text(node)):
                self.mention(place, name)
        elif pattern := dialect.implied_reads.get(node.type):
            for name in re.findall(pattern, self.function.text(node)):
                if place.scope.owner(name) != OUTSIDE:
                    self.mention(place._replace(mode=Mode.READ), name)
        elif self.results and dialect.role(node) == "return" and not node.named_child_count and not place.closure:
            for name in self.results:
                self.mention(place, name)

    def is_member(self, node: Node) -> bool:
        """In a macro's arguments and in a method reference, only punctuation tells a member from a variable."""
        before = self.function.source[max(0, node.start_byte - 2) : node.start_byte]
        return before == b"::" or (before.endswith(b".") and before != b"..")

    def mention(self, place: _Place, name: str) -> None:
        scope = place.scope
        if place.mode in (Mode.DECLARE, Mode.RESERVE):
            place.home.names.add(name)
        elif place.mode is not Mode.READ and self.dialect.assignment_declares and name[0] not in "@$":
            if self.dialect.scopes_look_ahead:
                scope.function().names.add(name)
            elif scope.owner(name) == OUTSIDE:
                scope.names.add(name)
        self.found.append(_Mention(place.node, name, place.mode, scope, scope.owner(name), place.closure))


def _named_results(function: Function) -> list[str]:
    """What a bare `return` reads in Go."""
    results = function.node.child_by_field_name("result")
    if not results or results.type != "parameter_list":
        return []
    names = [function.text(name) for result in results.named_children for name in result.children_by_field_name("name")]
    return [name for name in names if name != "_"]
