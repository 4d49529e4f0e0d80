"""Syntax to expressions. The queries say which shape a node has, so nothing here knows a grammar."""

from collections.abc import Iterable, Iterator

from tree_sitter import Node

from codelode.daemon.parsing.links.dialects import Dialect
from codelode.daemon.parsing.links.facts import UNKNOWN, Expression
from codelode.daemon.parsing.links.regions import LOCAL, MAX_ALTERNATIVES, Binding, Captures, Nesting, Region, reaching
from codelode.daemon.parsing.records import MAX_NAME_CHARS

Shape = tuple[str, Captures]
NAMES = ("name", "name.called")
_WRAPPING = {"new": "instance", "cast": "instance", "typeof": "type"}


class Expressions:
    def __init__(self, source: bytes, dialect: Dialect, shapes: dict[int, Shape], regions: Nesting[Region]) -> None:
        self.source, self.dialect, self.shapes, self.regions = source, dialect, shapes, regions
        self.table: dict[Expression, int] = {("unknown",): UNKNOWN}
        self.bodies: dict[int, Region] = {}  # By node.
        self.variables: set[int] = set()  # Nodes that name a plain local variable.
        self.narrowed: set[tuple[Region | None, str]] = set()  # Variables whose type a function tests.
        self._done: dict[int, int] = {}
        self._named: dict[int, int] = {}

    def add(self, *expression: object) -> int:
        return self.table.setdefault(expression, len(self.table))

    def either(self, options: Iterable[int]) -> int:
        distinct = list(dict.fromkeys(options))[: 4 * MAX_ALTERNATIVES]
        return self.add("either", *distinct) if len(distinct) > 1 else distinct[0] if distinct else UNKNOWN

    def text(self, node: Node) -> str:
        start = node.start_byte
        return self.source[start : min(node.end_byte, start + MAX_NAME_CHARS)].decode(errors="ignore").strip("\"'`:")

    def of(self, node: Node, region: Region | None = None) -> int:
        """The node's value. Names are looked up from `region`, if not from where they stand."""
        if (found := self._done.get(node.id)) is None:
            self._done[node.id] = UNKNOWN
            found = self._done[node.id] = self._converted(node, region)
        return found

    def named_by(self, node: Node, region: Region | None = None) -> int:
        """For a name or a member: what it refers to, before any call that the node also makes."""
        if (found := self._named.get(node.id)) is None:
            label, captures = self.shapes[node.id]
            if label in NAMES:
                found = self.name(node, region)
            elif "of" in captures or label == "member":
                host = self.of(captures["of"][0], region) if "of" in captures else self.own(node.start_byte)
                found = self.add("member", host, self.text(captures["field"][0]))
            else:
                found = self.name(captures["field"][0], region, is_member=True)
            self._named[node.id] = found
        return found

    def leaves(self, node: Node) -> Iterator[Node]:
        """The names, members and modules that a node passes on unchanged."""
        label, captures = self.shapes.get(node.id, ("", {}))
        if label in ("same", "generic", "default", "typeof"):
            for inner in captures.get("of", ())[:MAX_ALTERNATIVES]:
                yield from self.leaves(inner)
        elif label in (*NAMES, "member", "module"):
            yield node

    def last_name(self, node: Node) -> Node:
        return self.shapes[node.id][1].get("field", (node,))[0]

    def bound(self, binding: Binding) -> int:
        if binding.definition:
            return self.add("defined", binding.definition)
        if binding.expression is None:
            binding.expression = UNKNOWN
            binding.expression = self.value(binding.captures)
        return binding.expression

    def value(self, captures: Captures) -> int:
        if "type" in captures and (declared := self.of(captures["type"][0])):
            found = self.add("instance", declared)
        elif "value" in captures:
            found = self.of(captures["value"][0])
        else:
            found = UNKNOWN
            for label, operation in (("each", "element"), ("entered", "inside")):
                if label in captures:
                    found = self.add(operation, self.of(captures[label][0]))
        return self.add("member", found, self.text(captures["key"][0])) if "key" in captures else found

    def own(self, byte: int) -> int:
        body = self.regions.at(byte).nearest("type", "object")
        return self.add("body", body.number) if body else UNKNOWN

    def name(self, node: Node, start: Region | None = None, *, is_member: bool = False) -> int:
        text, byte, dialect = self.text(node), node.start_byte, self.dialect
        here = self.regions.at(byte)
        start = here if here.kind == "prefix" or not start else start
        if start.kind == "prefix" and text != "this":
            prefix = self.of(start.captures["prefix"][0])
            return prefix if text == "self" else self.add("member", prefix, text)
        if word := dialect.words.get(text):
            own = self.own(byte)
            return own if word == "self" else self.add("super" if word == "super" else "type", own)
        is_deferred = False
        for region in start.outwards():
            if text in region.type_parameters:
                self.variables.add(node.id)
                return self.bound(region.type_parameters[text][0])
            if bindings := region.bindings.get(text):
                if region.kind in LOCAL and not is_member:
                    found = reaching(bindings, byte, is_deferred=is_deferred, has_block_scope=dialect.has_block_scope)
                    if found and not any(binding.definition or "imported" in binding.captures for binding in found):
                        self.variables.add(node.id)
                    if found:
                        is_narrowed = any((around, text) in self.narrowed for around in start.outwards())
                        return self.either([*map(self.bound, found), *[UNKNOWN] * is_narrowed])
                elif region.kind == "type" and dialect.has_implicit_self:
                    break
                elif region.kind == "type" and not (is_deferred or dialect.has_block_scope) and bindings[0].end <= byte:
                    return self.add("member", self.add("body", region.number), text)
            is_deferred |= region.kind == "function"
        return self.add("name", text, start.beyond(*LOCAL, "prefix").number)

    def _converted(self, node: Node, region: Region | None) -> int:
        label, captures = self.shapes.get(node.id, ("", {}))
        if not label:
            if not (body := self.bodies.get(node.id)):
                return UNKNOWN
            if body.definition > 0:
                return self.add("defined", body.definition)
            return self.add("function" if body.kind == "function" else "body", body.number)
        if label in ("name", "member"):
            return self.named_by(node, region)
        if label in ("send", "name.called"):
            found = self.named_by(node, region)
            return found if node.id in self.variables else self.add("call", found)
        if label == "module":
            return self._module(node)
        if label == "foreign":
            return self.add("foreign")
        if label == "super":
            return self.add("super", self.own(node.start_byte))
        inner = self.either(self.of(part, region) for part in captures.get("of", ())[:MAX_ALTERNATIVES])
        if "open" in captures:  # Anything may be added to a literal list.
            inner = self.either((inner, UNKNOWN))
        if label == "generic":
            return self._generic(captures, inner)
        return inner if label == "same" else self.add(_WRAPPING.get(label, label), inner)

    def _module(self, node: Node) -> int:
        spelling = self.text(node)
        inline = self.regions.at(node.start_byte).nearest("module")
        if inline and inline.parent and spelling in ("self", "super"):
            return self.add("body", (inline if spelling == "self" else inline.parent.beyond(*LOCAL)).number)
        return self.add("module", spelling)

    def _generic(self, captures: Captures, plain: int) -> int:
        name = next((self.text(self.last_name(leaf)) for leaf in self.leaves(captures["of"][0])), "")
        if arguments := sorted(captures.get("argument", ()), key=lambda node: node.start_byte):
            if name in self.dialect.wrappers.split():
                return self.either(map(self.of, arguments)) if name == "Union" else self.of(arguments[0])
            if name in ("type", "Type") and self.dialect.family == "python":
                return self.add("type", self.add("instance", self.of(arguments[0])))
            for names, argument in ((self.dialect.containers, arguments[0]), (self.dialect.maps, arguments[-1])):
                if name in names.split():  # The project may have a type of that name itself.
                    return self.either((self.add("list", self.of(argument)), plain))
        return plain
