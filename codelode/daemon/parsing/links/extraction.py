"""Reads a file's facts from the matches of its language's link queries. docs/graph.md lists the captures."""

import re
from bisect import bisect_left
from collections import defaultdict
from itertools import accumulate
from typing import Any

from tree_sitter import Node

from codelode.daemon.parsing.links.dialects import Dialect
from codelode.daemon.parsing.links.expressions import NAMES, Expressions, Shape
from codelode.daemon.parsing.links.facts import (
    CALLS,
    DEFAULT,
    IMPORTS,
    INHERITS,
    REFERENCES,
    UNKNOWN,
    Declared,
    Facts,
    Scope,
    module_key,
    module_stem,
)
from codelode.daemon.parsing.links.regions import LOCAL, PASSING, Binding, Captures, Nesting, Region
from codelode.daemon.parsing.outline import declared_name
from codelode.daemon.parsing.records import TYPES, Definition
from codelode.daemon.parsing.syntax import Match

_SHAPES = frozenset(
    {*NAMES, "member", "send", "call", "new", "cast", "same", "generic", "list", "element", "inside", "typeof"}
    | {"module", "default", "foreign", "super"}
)
_BINDERS = ("bind", "assign", "attach", "exports", "type_parameter")
_MARKS = frozenset(
    {"skip", "getter", "opaque", "guess", "guess.called", "return", "wildcard", "package", "qualifies", "narrows"}
)
_WORD = re.compile(rb"([A-Za-z_]\w*)(\s*\()?")


class Extraction:
    def __init__(self, source: bytes, dialect: Dialect, definitions: list[Definition], matches: list[Match]) -> None:
        self.source, self.dialect = source, dialect
        self.definitions = [Definition("", "file", 0, 0, 0), *definitions]
        self.shapes: dict[int, Shape] = {}
        self.binders: dict[tuple[str, int], Captures] = {}
        self.marks: dict[str, list[Captures]] = defaultdict(list)
        self.named: list[Node] = []  # Every node with the shape of a name, a member or a module.
        self.called: list[Node] = []
        self.declaring = {definition.name_byte for definition in definitions}  # Where a name is no use of one.
        self.kinds: dict[int, str] = {}
        self.uses: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
        self.aliases: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
        self.attached: dict[str, list[int]] = defaultdict(list)
        self.top = Region("file", 0, len(source) + 1, definition=0)
        self.bodies = self._sort(matches)
        self.regions = Nesting((region.start, region.end, region) for region in (self.top, *self.bodies.values()))
        self.stored: list[Region] = []
        self._store(self.top)
        for region, parent in self.regions.pairs:
            region.parent = parent
            if region.kind not in PASSING:
                self._store(region)
        self.exports = self._store(Region("module", 0, 0, definition=0)) if dialect.family == "script" else self.top
        self.expressions = Expressions(source, dialect, self.shapes, self.regions)
        self.expressions.bodies = self.bodies
        starts = [0, *accumulate(len(line) + 1 for line in source.split(b"\n"))]
        ranges = [
            (starts[d.start_row] if starts[d.start_row + 1] <= d.span[0] else d.span[0], d.span[1], number)
            for number, d in enumerate(definitions, 1)
        ]
        self.owners = Nesting([(0, len(source) + 1, 0), *ranges])
        self.homes, self.own_scopes = dict[int, Region](), {0: self.exports}
        self.values: dict[int, Captures] = {}

    def facts(self) -> Facts:
        for node in (captures["narrows"][0] for captures in self.marks["narrows"]):
            self.expressions.narrowed.add(
                (self.regions.at(node.start_byte).nearest("function"), self.expressions.text(node))
            )
        self._link_definitions()
        self._bind()
        self._add_bases()
        self._add_uses()
        for captures in self.marks["return"]:
            if function := self.regions.at(captures["return"][0].start_byte - 1).nearest("function"):
                function.returned += captures["return"]
        getters = {captures["getter"][0].start_byte for captures in self.marks["getter"]}
        parents = dict(self.owners.pairs)
        declared = [
            Declared(
                definition.qualified_name,
                definition.kind,
                definition.name_row + 1,
                parents.get(number, 0),
                self.homes.get(number, self.top).beyond(*PASSING).number,
                self.own_scopes[number].number if number in self.own_scopes else -1,
                self.expressions.value(self.values[number]) if number in self.values else UNKNOWN,
                "exported" in definition.flags,
                definition.name_byte in getters,
            )[:]
            for number, definition in enumerate(self.definitions)
        ]
        scopes = [self._scope(region)[:] for region in self.stored]
        table = list(self.expressions.table)
        return Facts(declared, scopes, table, dict(self.uses), dict(self.aliases), dict(self.attached))

    def _sort(self, matches: list[Match]) -> dict[int, Region]:
        """Of the patterns that give one node a shape, the first counts. Those that agree with it add their captures."""
        bodies: dict[int, Region] = {}
        for _, captures in sorted(matches, key=lambda match: match[0]):
            for label, nodes in captures.items():
                node = nodes[0]
                if label in _SHAPES:
                    if label in ("call", "new"):
                        self.called += captures.get("of", ())
                    elif "field" in captures:
                        self.declaring.add(captures["field"][0].start_byte)
                    if not (shape := self.shapes.get(node.id)):
                        self.shapes[node.id] = label, captures
                        if label in (*NAMES, "member", "send", "module"):
                            self.named.append(node)
                    elif shape[0] == label:
                        self.shapes[node.id] = label, _merged(shape[1], captures)
                    elif label == "send":
                        self.marks["guess.called"].append({"guess.called": captures["field"]})
                elif label in _BINDERS:
                    key = label, declared_name(node).start_byte
                    self.binders[key] = captures | self.binders.get(key, {})
                elif label in _MARKS:
                    self.marks[label].append(captures)
                elif label.startswith("scope."):
                    region = bodies.setdefault(node.id, Region(label[6:], node.start_byte, node.end_byte))
                    region.captures = _merged(region.captures, captures)
        return bodies

    def _store(self, region: Region) -> Region:
        region.number = len(self.stored)
        self.stored.append(region)
        return region

    def _link_definitions(self) -> None:
        """A definition's own scope is the first of the fitting kind inside it."""
        inner = [region for region, _ in self.regions.pairs if region.kind not in (*PASSING, "namespace")]
        for number, definition in sorted(enumerate(self.definitions), key=lambda entry: entry[1].span)[1:]:
            start, end = definition.span
            wanted = ("type", "module") if definition.kind in (*TYPES, "module", "type") else ("function",)
            position = bisect_left(inner, start, key=lambda region: region.start)
            own = inner[position] if position < len(inner) and inner[position].end <= end else None
            home = self.regions.at(definition.name_byte)
            if own and own.kind in wanted and definition.kind not in ("variable", "constant", "field"):
                self.own_scopes[number], own.definition = own, number
                home = own.parent if home is own and own.parent else home
            elif "type" in wanted:
                self.own_scopes[number] = self._store(Region("type", start, start, parent=home, definition=number))
            self.homes[number] = home if self.dialect.has_block_scope else home.beyond(*PASSING)

    def _bind(self) -> None:
        by_name_byte = {definition.name_byte: number for number, definition in enumerate(self.definitions) if number}
        qualifiers = {declared_name(c["qualified"][0]).start_byte: c["qualifies"][0] for c in self.marks["qualifies"]}
        late = []
        for (label, byte), captures in sorted(self.binders.items(), key=lambda entry: entry[0][1]):
            if label in ("bind", "type_parameter"):
                self._add_binding(label, captures, by_name_byte.get(byte, 0))
            else:
                late.append((label, captures, by_name_byte.get(byte, 0)))
        hosts = [(number, qualifiers[byte]) for byte, number in by_name_byte.items() if byte in qualifiers]
        apart = {number for number, _ in hosts} | {number for label, _, number in late if label != "assign"}
        for number, definition in enumerate(self.definitions):
            if number and number not in apart and definition.kind != "implementation":
                self._define(number, self.homes[number])
        for label, captures, number in late:
            self._add_binding(label, captures, 0 if label == "assign" else number)
        for region in (self.top, *self.bodies.values()):
            for bindings in region.bindings.values():
                bindings.sort(key=lambda binding: binding.end)
        for number, qualifier in hosts:
            self._extend(number, self.expressions.of(qualifier, self.homes[number]))

    def _define(self, number: int, home: Region) -> None:
        definition = self.definitions[number]
        binding = Binding(definition.name_byte, definition.name_byte, home, {}, definition=number)
        home.bindings.setdefault(definition.name, []).append(binding)

    def _extend(self, number: int, host: int) -> None:
        """Puts a member that is defined apart from its type into a scope of its own, which stands for that type."""
        own, home = self.own_scopes.get(number), self.homes[number]
        region = self.homes[number] = self._store(Region("type", 0, 0, parent=home, extends=host))
        self.attached[self.definitions[number].name].append(region.number)
        self._define(number, region)
        if own:
            own.parent = region

    def _add_binding(self, label: str, captures: Captures, number: int) -> None:
        node, expressions = declared_name(captures[label][0]), self.expressions
        name, block = expressions.text(node), self.regions.at(node.start_byte)
        if self.shapes.get(node.id, ("",))[0] == "module":
            name = module_stem(name)
        elif captures.get("value") != [node] and label != "attach":
            self.declaring.add(node.start_byte)
        if label == "exports" and "whole" in captures:
            name = DEFAULT
        if number and label == "bind":
            self.values[number] = captures
            return self._add_aliases(name, captures, self.homes[number], number)
        home = block.beyond("prefix") if self.dialect.has_block_scope else block.beyond(*PASSING)
        if label == "exports":
            home = self.exports
        elif label == "assign":
            home = next((r for r in block.outwards() if name in r.bindings and r.kind not in ("type", "object")), home)
        elif label == "attach" and "host" in captures:
            return self._extend(number, expressions.of(captures["host"][0])) if number else None
        elif label == "attach":
            home = block.nearest("type", "object") or Region("block", 0, 0)
        end = max(part.end_byte for role in (label, "type", "value", "each") for part in captures.get(role, ()))
        binding = Binding(node.start_byte, end, block, captures, definition=number * (label != "type_parameter"))
        (home.type_parameters if label == "type_parameter" else home.bindings).setdefault(name, []).append(binding)
        self._add_aliases(name, captures, home, binding)
        return None

    def _add_aliases(self, name: str, captures: Captures, home: Region, bound: Binding | int) -> None:
        """Expressions are made only once every name is bound, so the rows are finished in `_add_uses`."""
        leaves = [leaf for value in captures.get("value", ()) for leaf in self.expressions.leaves(value)]
        if "imported" in captures:
            self.kinds |= dict.fromkeys((leaf.id for leaf in leaves), IMPORTS)
        keys = [*map(self.expressions.text, captures.get("key", ()))]
        originals = keys if keys and keys != [DEFAULT] else [*map(self._key, leaves)]
        if name == DEFAULT and isinstance(bound, Binding) and not leaves:
            value = next(iter(captures.get("value", ())), None)
            body = value and self.bodies.get(value.id)
            originals = [self.definitions[body.definition].name] if body and body.definition > 0 else []
        for original in originals:
            if original != name:
                self.aliases[original].append((name, bound, home.kind))

    def _add_bases(self) -> None:
        expressions = self.expressions
        for region in self.bodies.values():
            for node in sorted(region.captures.get("base", ()), key=lambda node: node.start_byte):
                region.bases.append(expressions.of(node, region.parent))
                self.kinds |= dict.fromkeys((leaf.id for leaf in expressions.leaves(node)), INHERITS)
            for node in region.captures.get("extends", ()):
                region.extends = expressions.of(node, region.parent)
        if self.exports is not self.top:
            self.exports.bases.append(expressions.add("body", self.top.number))
        for captures in self.marks["wildcard"]:
            node = captures["wildcard"][0]
            region = self.regions.at(node.start_byte).beyond(*LOCAL, "prefix")
            (self.exports if region is self.top else region).bases.append(expressions.of(node))
            kind = INHERITS if region.kind == "type" else IMPORTS
            self.kinds |= dict.fromkeys((leaf.id for leaf in expressions.leaves(node)), kind)

    def _add_uses(self) -> None:
        expressions = self.expressions
        self.declaring.update(node.start_byte for captures in self.marks["skip"] for node in captures["skip"])
        defined = {definition.name_byte for definition in self.definitions[1:]}
        guessed = set(defined)
        for label, kind in (("guess.called", CALLS), ("guess", REFERENCES)):
            for node in (captures[label][0] for captures in self.marks[label]):
                if node.start_byte not in guessed:
                    guessed.add(node.start_byte)
                    self._use(expressions.text(node), node.start_point.row, node.start_byte, kind, UNKNOWN)
        self.declaring |= guessed
        self.kinds |= {leaf.id: CALLS for node in self.called for leaf in expressions.leaves(node)}
        for node in sorted(
            self.named, key=lambda node: node.end_byte
        ):  # Inner nodes first, which keeps recursion short.
            label, name = self.shapes[node.id][0], expressions.last_name(node)
            if node.start_byte in self.declaring if label in NAMES else name.start_byte in defined:
                continue
            found = expressions.of(node) if label == "module" else expressions.named_by(node)
            kind = self.kinds.get(node.id) or (CALLS if label in ("send", "name.called") else REFERENCES)
            is_local = node.id in expressions.variables or (label == "name" and self._key(node) in self.dialect.words)
            if not is_local or self.kinds.get(node.id) == CALLS:
                kind = IMPORTS if label == "module" else kind
                self._use(self._key(node), name.start_point.row, name.start_byte, kind, found)
        for captures in self.binders.values():
            for node in captures.get("key", ()):
                kind = IMPORTS if "imported" in captures else REFERENCES
                self._use(
                    expressions.text(node), node.start_point.row, node.start_byte, kind, expressions.value(captures)
                )
        for node in (captures["opaque"][0] for captures in self.marks["opaque"]):
            for row, line in enumerate(self.source[node.start_byte : node.end_byte].split(b"\n"), node.start_point.row):
                for word, call in _WORD.findall(line):
                    self._use(word.decode(), row, node.start_byte, CALLS if call else REFERENCES, UNKNOWN)
        for rows in self.aliases.values():
            rows[:] = [
                (name, expressions.add("defined", bound) if isinstance(bound, int) else expressions.bound(bound), kind)
                for name, bound, kind in rows
            ]

    def _use(self, name: str, row: int, byte: int, kind: str, expression: int) -> None:
        self.uses[name].append((row + 1, kind, expression, self.owners.at(byte)))

    def _key(self, node: Node) -> str:
        text = self.expressions.text(self.expressions.last_name(node))
        if self.shapes[node.id][0] != "module":
            return text
        return module_key(module_stem(f"./{text}" if self.dialect.family == "c" else text))

    def _scope(self, region: Region) -> Scope:
        expressions, names, result = self.expressions, {}, UNKNOWN
        if region.kind == "function":
            if declared := region.captures.get("returns"):
                result = expressions.add("instance", expressions.of(declared[0]))
            else:
                last = [
                    part
                    for body in region.captures.get("tail", ())
                    for part in body.named_children
                    if not part.is_extra
                ]
                results = [*region.returned, *region.captures.get("result", ()), *last[-1:]]
                result = expressions.either(map(expressions.of, results))
        else:
            for name, bindings in region.bindings.items():
                stated = [binding for binding in bindings if binding.definition or "type" in binding.captures]
                is_settled = region.kind == "type" and any("type" in binding.captures for binding in stated)
                names[name] = list(dict.fromkeys(map(expressions.bound, stated if is_settled else bindings)))
        labels = [node for around in region.outwards() for node in around.captures.get("label", ())[:1]]
        labels += [captures["package"][0] for captures in self.marks["package"][:1]]
        namespace = ".".join(expressions.text(node).replace("::", ".") for node in reversed(labels))
        parent = region.parent.beyond(*PASSING).number if region.parent else -1
        return Scope(region.kind, parent, region.definition, names, region.bases, region.extends, result, namespace)


def _merged(first: Captures, second: Captures) -> Captures:
    merged = dict(first)
    for label, nodes in second.items():
        known = merged.get(label, [])
        if len(known) < 64:
            merged[label] = known + [node for node in nodes if node not in known]
    return merged
