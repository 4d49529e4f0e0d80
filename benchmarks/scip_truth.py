"""The true call edges of a tree, from its SCIP index.

A true edge is a call, `new`, decorator or JSX element whose callee the index binds to a function, method or class
in the tree, or to a name that holds a function literal. Tree-sitter says what is a call and what is a definition,
with no code of codelode's. Overloads are one definition, calling a class is an edge to the class, and aliases are
followed. Where scip-python confuses the names that come by `import *`, the name written picks the definition.
"""

import json
import re
import subprocess
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import tree_sitter_python
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

READER = """
const bindings = require.resolve("@sourcegraph/scip-typescript/dist/src/scip.js", {paths: [process.cwd()]});
const {Index, SymbolRole} = require(bindings).scip;
const {documents} = Index.deserializeBinary(require("fs").readFileSync(process.argv[1]));
const brief = ({range, symbol, symbol_roles}) => [range, symbol, !!(symbol_roles & SymbolRole.Definition)];
console.log(JSON.stringify(Object.fromEntries(documents.map(d => [d.relative_path, d.occurrences.map(brief)]))));
"""
GRAMMARS = {
    **dict.fromkeys((".py", ".pyi"), tree_sitter_python.language),
    **dict.fromkeys((".ts", ".mts", ".cts"), tree_sitter_typescript.language_typescript),
    **dict.fromkeys((".tsx", ".js", ".jsx", ".mjs", ".cjs"), tree_sitter_typescript.language_tsx),
}
NAMES = {
    *("identifier", "property_identifier", "private_property_identifier", "type_identifier", "super"),
    *("shorthand_property_identifier", "shorthand_property_identifier_pattern"),
}
CALLEE_FIELDS = {
    "call": "function",
    "call_expression": "function",
    "new_expression": "constructor",
    "jsx_opening_element": "name",
    "jsx_self_closing_element": "name",
}
MEMBER_FIELDS = {"attribute": "attribute", "member_expression": "property"}
# These have the value of their first child. The grammar takes `await f<T>()` for a call of `await f`.
WRAPPERS = {
    *("parenthesized_expression", "non_null_expression", "as_expression", "satisfies_expression"),
    *("instantiation_expression", "generic_type", "await_expression"),
}
DECLARATIONS = {
    **dict.fromkeys(("function_definition", "function_declaration", "generator_function_declaration"), "function"),
    **dict.fromkeys(("function_signature", "function_expression", "generator_function"), "function"),
    **dict.fromkeys(("class_definition", "class_declaration", "abstract_class_declaration", "class"), "class"),
    **dict.fromkeys(("method_definition", "method_signature", "abstract_method_signature"), "method"),
}
LITERALS = {"lambda", "arrow_function", "function_expression", "generator_function", "class"}
BINDINGS = {
    "assignment": ("left", "right"),
    "variable_declarator": ("name", "value"),
    "public_field_definition": ("name", "value"),
    "pair": ("key", "value"),
    "export_specifier": ("alias", "name"),
    "import_specifier": ("alias", "name"),
}
SCOPES = {
    *("function_definition", "class_definition"),
    *("statement_block", "class_body", "object", "interface_body", "object_type"),
}
CONSTRUCTORS = {"__init__", "__new__", "constructor"}
BUILTIN = re.compile(r" builtins/\w+#$")  # scip-python takes the `set` of `cookies.set()` for the built-in class.
TOP_LEVEL = re.compile(r"(?P<module>scip-python .*/)(?P<name>\w+)(#|\.|\(\)\.)")


class Line(NamedTuple):
    path: str
    number: int

    def __str__(self) -> str:
        return f"{self.path}:{self.number}"


class Spot(NamedTuple):
    """Where a name ends, in UTF-16 units. The indexers start some ranges early, at an `@` or a module's package."""

    line: Line
    column: int


@dataclass(eq=False)
class Definition:
    name: str
    kind: str
    lines: list[Line]  # One for each overload.
    scope: int  # The id of the node that it belongs to.
    function: range | None  # The lines of the function around it, if there is one.

    def __str__(self) -> str:
        return f"{self.kind} {self.name} at {self.lines[-1]}"


class Meaning(NamedTuple):
    """What the index makes of a name. With neither field set, it has no opinion."""

    definitions: frozenset[Definition] = frozenset()
    otherwise: str = ""


class Call(NamedTuple):
    name: str
    meaning: Meaning


class Edge(NamedTuple):
    site: Line
    target: Definition


def walk(root: Node) -> Iterator[Node]:
    stack = [root]
    while stack:
        yield (node := stack.pop())
        stack += reversed(node.named_children)


def text_of(node: Node) -> str:
    return (node.text or b"").decode()


def operands(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def unwrapped(node: Node | None) -> Node | None:
    while node and node.type in WRAPPERS:
        node = operands(node)[0]
    return node


def around(node: Node, types: Container[str]) -> Node | None:
    parent = node.parent
    while parent and parent.type not in types:
        parent = parent.parent
    return parent


def last_name(node: Node | None) -> Node | None:
    """The `c` of `a.b.c`."""
    if (node := unwrapped(node)) and node.type in MEMBER_FIELDS:
        node = node.child_by_field_name(MEMBER_FIELDS[node.type])
    return node if node and node.type in NAMES else None


def callee_of(node: Node) -> Node | None:
    if node.type == "decorator":
        return last_name(operands(node)[0])
    if node.type not in CALLEE_FIELDS or not (callee := node.child_by_field_name(CALLEE_FIELDS[node.type])):
        return None
    if node.type.startswith("jsx") and callee.type == "identifier" and text_of(callee)[0].islower():
        return None  # An HTML tag.
    if callee.type == "subscript":  # `Box[int]()` calls Box, but `handlers[key]()` does not call handlers.
        name = last_name(operands(callee)[0])
        return name if name and text_of(name).lstrip("_")[:1].isupper() else None
    # The grammars take `*f()` and `!f<T>()` for calls of `*f` and `!f`.
    return last_name(operands(callee)[0] if callee.type in ("list_splat", "unary_expression") else callee)


def binding_of(node: Node) -> tuple[Node | None, Node | None]:
    name, value = (node.child_by_field_name(field) for field in BINDINGS[node.type])
    return last_name(name), unwrapped(value)


def kind_of(declaration: Node) -> str:
    kind, scope = DECLARATIONS[declaration.type], declaration.parent
    while scope and scope.type in ("decorated_definition", "block"):
        scope = scope.parent
    if kind == "function" and scope and scope.type == "class_definition":
        return "method"
    return (
        "interface method" if kind == "method" and scope and scope.type in ("interface_body", "object_type") else kind
    )


def define(name: Node, kind: str, holder: Node) -> Definition:
    scope, function = around(holder, SCOPES), around(holder, {"function_definition"})
    lines = function and range(function.start_point.row + 1, function.end_point.row + 2)
    return Definition(text_of(name), kind, [], scope.id if scope else 0, lines)


def is_signature(declaration: Node) -> bool:
    if declaration.parent and declaration.parent.type == "decorated_definition":
        return any(text_of(name) == "overload" for name in map(callee_of, declaration.parent.children) if name)
    return declaration.type.endswith("signature")


def is_constant(binding: Node) -> bool:
    """Whether the name is an alias. A class's attribute or a `let` only starts out with its value."""
    holder = binding.parent
    assert holder
    if binding.type == "assignment":
        return "module" in (holder.type, holder.parent and holder.parent.type)
    if binding.type == "variable_declarator":
        return holder.children[0].type == "const"
    return binding.type != "public_field_definition"


class Truth:
    """The definitions and calls of a tree, by its index."""

    def __init__(self, tree: Path, index: Path) -> None:
        self.source: dict[str, list[bytes]] = {}
        self.defined: dict[Spot, Definition] = {}
        self.aliases: dict[Spot, Spot] = {}
        self.callees: dict[Spot, str] = {}
        self.references: dict[Spot, set[str]] = defaultdict(set)
        self.declarations: dict[str, list[Spot]] = defaultdict(list)
        self.attributes: set[Spot] = set()
        self.renamed: set[str] = set()
        self.misparsed = 0
        done = subprocess.run(["node", "-e", READER, index], cwd=index.parent, check=True, stdout=subprocess.PIPE)
        for path, occurrences in json.loads(done.stdout).items():
            if not path.startswith("..") and Path(path).suffix in GRAMMARS:
                self._parse(path, (tree / path).read_bytes())
                self._record(path, occurrences)
        self.packages = {package_of(symbol) for symbol in self.declarations}
        self._join_overloads()
        self.mended = self._mend_star_imports()
        self.definitions = list(dict.fromkeys(self.defined.values()))
        self.calls: dict[Line, list[Call]] = defaultdict(list)
        for spot, name in self.callees.items():
            self.calls[spot.line].append(Call(name, self._meaning(spot, frozenset())))
        self.edges = {
            Edge(line, target)
            for line, calls in self.calls.items()
            for call in calls
            for target in call.meaning.definitions
        }

    def _parse(self, path: str, content: bytes) -> None:
        lines = self.source[path] = content.split(b"\n")
        root = Parser(Language(GRAMMARS[Path(path).suffix]())).parse(content).root_node
        self.misparsed += root.has_error
        signatures: dict[tuple[int, str], Definition] = {}

        def spot(node: Node) -> Spot:
            number, column = node.end_point
            return Spot(Line(path, number + 1), len(lines[number][:column].decode().encode("utf-16-le")) // 2)

        for node in walk(root):
            if callee := callee_of(node):
                self.callees[spot(callee)] = text_of(callee)
                if callee.parent and callee.parent.type == "attribute":
                    self.attributes.add(spot(callee))
            elif node.type in DECLARATIONS and (name := last_name(node.child_by_field_name("name"))):
                # The indexers do not always give overloads one symbol, so the syntax ties them together.
                definition = define(name, kind_of(node), node)
                key = (definition.scope, definition.name)
                definition = signatures.pop(key, definition)
                if is_signature(node):
                    signatures[key] = definition
                definition.lines.append(spot(name).line)
                self.defined[spot(name)] = definition
            elif node.type in BINDINGS:
                name, value = binding_of(node)
                if name and value and value.type in LITERALS:
                    self.defined[spot(name)] = define(name, "function literal", node)
                    self.defined[spot(name)].lines.append(spot(name).line)
                elif name and (original := last_name(value)) and is_constant(node):
                    self.aliases[spot(name)] = spot(original)
            elif node.type == "aliased_import":
                self.renamed.add(text_of(operands(node)[-1]))
            elif node.type.startswith("shorthand_property_identifier"):
                self.aliases[spot(node)] = spot(node)  # The index has it both define one name and refer to another.

    def _record(self, path: str, occurrences: Iterable[tuple[list[int], str, bool]]) -> None:
        for (start, *rest), symbol, is_definition in occurrences:
            spot = Spot(Line(path, (rest[1] if len(rest) == 3 else start) + 1), rest[-1])
            symbol = symbol if is_definition else symbol.removesuffix("`<constructor>`().")
            symbol = f"{symbol} in {path}" if symbol.startswith("local ") else symbol
            if is_definition:
                self.declarations[symbol].append(spot)
            elif not (spot in self.attributes and BUILTIN.search(symbol)):
                self.references[spot].add(symbol)

    def _join_overloads(self) -> None:
        for spots in self.declarations.values():
            firsts: dict[tuple[str, int], Definition] = {}
            for spot in spots:
                if definition := self.defined.get(spot):
                    first = self.defined[spot] = firsts.setdefault((spot.line.path, definition.scope), definition)
                    first.lines = sorted({*first.lines, *definition.lines})

    def _mend_star_imports(self) -> int:
        """scip-python gives all the names from one `import *` the symbol of the first that it met."""
        by_name, mended = defaultdict(set), 0
        for symbol in self.declarations:
            if match := TOP_LEVEL.fullmatch(symbol):
                by_name[package_of(symbol), match["name"]].add(symbol)
        for spot, name in self.callees.items():
            for symbol in self.references.get(spot, ()):
                match = TOP_LEVEL.fullmatch(symbol)
                if match and match["name"] != name and name not in self.renamed and symbol in self.declarations:
                    namesakes = by_name[package_of(symbol), name]
                    meant = {namesake for namesake in namesakes if namesake.startswith(match["module"])} or namesakes
                    self.references[spot] = meant if len(meant) == 1 else set()
                    mended += 1
        return mended

    def _declarations_seen(self, symbol: str, site: Line) -> list[Spot]:
        """scip-python gives one symbol to the namesakes nested in a class's methods. The innermost in sight counts."""
        spots = self.declarations.get(symbol, [])
        rivals = {self.defined[spot] for spot in spots if spot in self.defined}
        if len(rivals) < 2:
            return spots
        nested = [
            (len(rival.function), rival)
            for rival in rivals
            if rival.function and rival.lines[0].path == site.path and site.number in rival.function
        ]
        innermost = [rival for size, rival in nested if size == min(size for size, _ in nested)]
        chosen = innermost or [rival for rival in rivals if not rival.function]
        return [spot for spot in spots if [self.defined.get(spot)] == chosen]

    def _meaning(self, spot: Spot, seen: frozenset[Spot]) -> Meaning:
        """A member of a union has several symbols, and each gives an edge."""
        meanings = []
        for symbol in sorted(self.references.get(spot, ())):
            if symbol not in self.declarations and package_of(symbol) not in self.packages:
                meanings.append(Meaning(otherwise="external"))
            for declared in self._declarations_seen(symbol, spot.line):
                if declared in self.defined:
                    meanings.append(Meaning(frozenset([self.defined[declared]])))
                elif declared in self.aliases and declared not in seen:
                    meanings.append(self._meaning(self.aliases[declared], seen | {declared}))
                else:
                    meanings.append(Meaning(otherwise="a variable, parameter or field"))
        definitions = frozenset(definition for meaning in meanings for definition in meaning.definitions)
        return Meaning(definitions, max((meaning.otherwise for meaning in meanings), default=""))

    def fault(self, edge: Edge) -> str | None:
        """What is wrong with an edge that is not a true one, or None if the index cannot tell."""
        if edge.site.path not in self.source:
            return None
        if not (calls := self.calls.get(edge.site)):
            return "no call on the line"
        # An edge has no column. It is taken to be about the calls of that name, or else, as an alias, about any.
        meanings = [call.meaning for call in [call for call in calls if call.name == edge.target.name] or calls]
        if Meaning() in meanings:
            return None
        return f"the callee is {'another definition' if meanings[0].definitions else meanings[0].otherwise}"

    def restates_class(self, edge: Edge) -> bool:
        """Whether it is `Cart()` given as a caller of `Cart.__init__`, which is judged once, as a call of `Cart`."""
        calls = self.calls.get(edge.site, ())
        return edge.target.name in CONSTRUCTORS and all(call.name != edge.target.name for call in calls)

    def describe(self, edge: Edge) -> str:
        lines = self.source.get(edge.site.path, [])[edge.site.number - 1 : edge.site.number]
        text = f"{edge.site} -> {edge.target}\n      {b''.join(lines).decode().strip()[:160]}"
        rivals = [
            str(definition)
            for call in self.calls.get(edge.site, ())
            if call.name == edge.target.name and edge not in self.edges
            for definition in call.meaning.definitions
        ]
        return f"{text}\n      by the index: {', '.join(rivals)}" if rivals else text


def package_of(symbol: str) -> str:
    """All up to the top module, since scip-python files some of the dependencies' modules under the project."""
    if symbol.startswith("local "):
        return ""
    *package, descriptors = symbol.split(" ", 4)
    return " ".join((*package, re.split(r"[./`]", descriptors.lstrip("`"))[0]))
