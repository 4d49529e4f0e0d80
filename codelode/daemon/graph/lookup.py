"""Finds names: in scopes, modules, namespaces and a type's ancestors."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from itertools import islice

from codelode.daemon.graph.modules import Layout, layout_of
from codelode.daemon.graph.shelf import Shelf
from codelode.daemon.graph.values import (
    ANYTHING,
    FOREIGN,
    FROM_FOREIGN,
    TYPE_KINDS,
    UNSURE,
    Above,
    Body,
    Def,
    Folder,
    Namespace,
    Value,
    Values,
    file_def,
)

MAX_VALUES, MAX_PARTS, MAX_LINEAGE = 200, 40, 400
_HEADERS = (".h", ".hh", ".hpp", ".hxx")


def distinct(values: Iterable[Value]) -> Values:
    found = tuple(dict.fromkeys(values))
    return found if len(found) <= MAX_VALUES else (*found[:MAX_VALUES], ANYTHING)


class Lookup(ABC):
    def __init__(self, shelf: Shelf) -> None:
        self.shelf, self.depth = shelf, 0
        self.memo: dict[object, Values] = {}

    @abstractmethod
    def evaluate(self, file: int, expression: int) -> Values: ...

    @abstractmethod
    def followed(self, values: Iterable[Value]) -> Values:
        """The values, and whatever the variables and aliases among them stand for."""

    @abstractmethod
    def instances(self, values: Iterable[Value]) -> Values: ...

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self.shelf.reader)

    def name(self, start: Body, name: str) -> Values:
        file, number, dialect = start.file, start.scope, self.shelf.dialect(start.file)
        while number >= 0:
            scope = self.shelf.scope(body := Body(file, number))
            found: Values = ()
            if scope.kind == "type" and dialect.has_implicit_self:
                found = self._inherited(self.lineage(body), name)
                if dialect.family != "ruby":  # There a constructor has a name of its own.
                    found = tuple(v for v in found if not (isinstance(v, Def) and _is_constructor(v)))
            elif scope.kind in ("file", "module", "namespace"):
                found = self._own(body, name)
                if dialect.has_namespaces:
                    found = self._with_namespace(found, Namespace(scope.namespace, dialect.family), name, file)
                found = found or self._inherited(self.lineage(body)[1:], name)
            if found:
                return found
            number = scope.parent
        return self._unbound(file, name)

    def member(self, hosts: Values, name: str, asker: int) -> Values:
        found: list[Value] = []
        for host in self.representatives(hosts):
            if isinstance(host, str):
                found.append(FROM_FOREIGN if host == FOREIGN else UNSURE if host == UNSURE else ANYTHING)
            elif isinstance(host, Above):
                found += self._inherited(
                    [v for v in self.lineage(host.body)[1:] if v not in self.parts(host.body)], name
                )
            elif isinstance(host, Namespace):
                found += self._in_namespace(host, name, asker) or [Namespace(f"{host.name}.{name}", host.family)]
            else:
                found += self._inherited(self.lineage(host), name)
        return distinct(found) if any(value != FROM_FOREIGN for value in found) or hosts == (FOREIGN,) else (ANYTHING,)

    def body_of(self, found: Def) -> Body | None:
        declared = self.shelf.declared(found)
        return Body(found.file, declared.scope) if declared and declared.scope >= 0 else None

    def type_of(self, body: Body) -> Def | None:
        position = self.shelf.scope(body).definition
        return self.shelf.definition(body.file, position) if position >= 0 else None

    def extended(self, body: Body) -> Values:
        """The type that a block of members belongs to, where that is defined elsewhere."""
        if not (extends := self.shelf.scope(body).extends):
            return ()
        values = self.followed(self.evaluate(body.file, extends))
        if self.shelf.dialect(body.file).family == "script":  # Any object can be given members.
            return (*values, *self.instances(values))
        return (*self.instances(values), *(value for value in values if isinstance(value, Namespace)))

    def representatives(self, values: Iterable[Value]) -> Values:
        """One part of an open type stands for all."""
        return tuple(
            {
                value.name if self._is_open(value) and isinstance(value, Def) else value: value
                for value in reversed(tuple(values))
            }.values()
        )[::-1]

    def parts(self, body: Body) -> Values:
        """The other blocks of a type: its `impl`s, or where it is opened again."""
        if (found := self.memo.get(key := ("parts", body))) is None:
            self.memo[key], dialect, owner = (), self.shelf.dialect(body.file), self.type_of(body)
            others: list[Body] = []
            if owner and owner.kind != "file" and (dialect.has_open_types or dialect.family == "rust"):
                named = self.shelf.named(owner.bare, dialect.family)
                fitting = (
                    d for d in named if d.kind == "implementation" or (self._is_open(d) and d.name == owner.name)
                )
                fitting_first = sorted(fitting, key=lambda d: d.file != body.file)
                blocks = filter(None, map(self.body_of, islice(fitting_first, MAX_PARTS)))
                others = [block for block in blocks if block != body and self._belongs(block, body)]
            found = self.memo[key] = tuple(others)
        return found

    def parents(self, body: Body) -> Values:
        """A type's direct supertypes, or what a module imports whole."""
        found: list[Value] = []
        for block in (body, *self.parts(body)):
            assert isinstance(block, Body)
            scope = self.shelf.scope(block)
            for base in scope.bases:
                values = self.evaluate(block.file, base)
                found += self.instances(values) if scope.kind == "type" else self.followed(values)
        bodies = ((self.body_of(v) or v) if isinstance(v, Def) and v.kind != "function" else v for v in found)
        return distinct(value for value in bodies if value != body)

    def lineage(self, host: Value) -> Values:
        """The host and all that it inherits from. An ancestor that is reached twice takes its later place."""
        if (found := self.memo.get(key := ("lineage", host))) is None:
            self.memo[key] = (host,)
            line: list[Value] = [host]
            if isinstance(host, Def) and host.kind in (*TYPE_KINDS, "module", "file") and (body := self.body_of(host)):
                line += self.lineage(body)
            elif isinstance(host, Body) and self.depth < MAX_LINEAGE // 5:
                self.depth += 1
                line += self.parts(host)
                for parent in (*self.extended(host), *self.parents(host)):
                    line += [value for value in self.lineage(parent) if value != host]
                self.depth -= 1
            found = self.memo[key] = tuple(dict.fromkeys(reversed(line)))[::-1][:MAX_LINEAGE]
        return found

    def _inherited(self, lineage: Iterable[Value], name: str) -> Values:
        for host in lineage:
            if (found := self.memo.get(key := (host, name))) is None:
                found = self._direct(host, name)
                if found or self.depth == 0:  # Deeper down, it may only be empty for now because of a cycle.
                    self.memo[key] = found
            if found:
                return found
        return ()

    def _direct(self, host: Value, name: str) -> Values:
        if isinstance(host, Namespace):
            return self._in_namespace(host, name, 0)
        if isinstance(host, Folder):
            if host.family == "python":
                return self.layout.child("python", f"{host.path}/", name)
            named = (d for d in self.shelf.named(name, host.family) if d.name == name)
            return tuple(d for d in named if posixpath.dirname(self.shelf.file(d.file).path) == host.path)
        if not isinstance(host, Def | Body):
            return ()
        dialect = self.shelf.dialect(host.file)
        if isinstance(host, Def):
            return self._qualified(host, name) if dialect.family == "ruby" else self._attached(host, name)
        found, scope = self._own(host, name), self.shelf.scope(host)
        if scope.kind == "file":
            found = tuple(value for value in found if value != ANYTHING or len(found) == 1)
            return found or self.layout.child(dialect.family, self.shelf.file(host.file).path, name)
        owner = self.type_of(host)
        if not (dialect.has_extensions and owner and owner.kind != "implementation"):
            return found or self._attached(host, name)
        if dialect.family == "ruby":
            return distinct((*found, *self._qualified(owner, name)))
        apart = (d for d in self.shelf.named(name, dialect.family) if f".{d.name}".endswith(f".{owner.bare}.{name}"))
        homes = ((d, declared.home) for d in apart if d not in found and (declared := self.shelf.declared(d)))
        return (*found, *(d for d, home in homes if self._belongs(Body(d.file, home), host)))

    def _own(self, body: Body, name: str) -> Values:
        expressions = self.shelf.facts(body.file).scopes[body.scope][3].get(name, ())
        if self.memo.get(key := ("own", body, name)) is not None or not expressions:
            return ()  # `from . import name` in a package's own file means the module of that name.
        self.memo[key] = ()
        found = distinct(value for expression in expressions for value in self.evaluate(body.file, expression))
        del self.memo[key]
        return found

    def _attached(self, host: Def | Body, name: str) -> Values:
        for number in self.shelf.facts(host.file).attached.get(name, ()):
            if host in self.extended(block := Body(host.file, number)):
                return self._own(block, name)
        return ()

    def _qualified(self, owner: Def, name: str) -> Values:
        return tuple(d for d in self.shelf.named(name, "ruby") if d.name == f"{owner.name}.{name}")

    def _belongs(self, block: Body, body: Body) -> bool:
        if self.shelf.dialect(body.file).has_open_types:
            first, second = self.type_of(block), self.type_of(body)
            return bool(first and second) and self._full_name(first) == self._full_name(second)
        return body in self.extended(block)

    def _is_open(self, value: Value) -> bool:
        is_type = isinstance(value, Def) and (value.kind in TYPE_KINDS or value.kind == "module")
        return is_type and isinstance(value, Def) and self.shelf.dialect(value.file).has_open_types

    def _full_name(self, found: Def | None) -> str:
        declared = found and self.shelf.dialect(found.file).family != "ruby" and self.shelf.declared(found)
        namespace = self.shelf.scope(Body(found.file, declared.home)).namespace if found and declared else ""
        return f"{namespace}.{found.name if found else ''}".lstrip(".")

    def _with_namespace(self, own: Values, namespace: Namespace, name: str, file: int) -> Values:
        """A file's own names hide those of other files, except that declarations and open types add up."""
        definitions = [value for value in own if isinstance(value, Def) and value.file == file]
        if own and (not definitions or any(self._is_private(d) for d in definitions)):
            return own
        shared = self._in_namespace(namespace, name, file)
        if any(d.kind != "declaration" and not self._is_open(d) for d in definitions):
            shared = tuple(value for value in shared if isinstance(value, Def) and value.kind == "declaration")
        return distinct((*own, *shared))

    def _in_namespace(self, namespace: Namespace, name: str, asker: int) -> Values:
        full = f"{namespace.name}.{name}".lstrip(".")
        found = [d for d in self.shelf.named(name, namespace.family) if f".{full}".endswith(f".{d.name}")]
        if namespace.family != "ruby":
            if len(found) > MAX_VALUES:
                return (ANYTHING,)
            self.shelf.fetch({d.file for d in found})
            found = [d for d in found if d.file == asker or not self._is_private(d)]
        found = [d for d in found if self._full_name(d) == full]
        if namespace.family != "c" or len({d.file for d in found if d.kind != "declaration"}) < 2:
            return tuple(found)
        included = self._included(asker) if asker else set()
        near = [d for d in found if d.kind == "declaration" or file_def(d.file) in included]
        return tuple(near) if any(d.kind != "declaration" for d in near) else (*found, UNSURE)

    def _is_private(self, found: Def) -> bool:
        """In C, a static name or a macro is private unless it stands in a header."""
        if self.shelf.dialect(found.file).family != "c" or self.shelf.file(found.file).path.endswith(_HEADERS):
            return False
        declared = self.shelf.declared(found)
        return not (declared and declared.is_exported) or found.kind == "macro" or found.kind in TYPE_KINDS

    def _included(self, file: int) -> set[Value]:
        expressions = enumerate(self.shelf.facts(file).expressions)
        return {value for number, kind in expressions if kind[0] == "module" for value in self.evaluate(file, number)}

    def _unbound(self, file: int, name: str) -> Values:
        dialect = self.shelf.dialect(file)
        if dialect.family == "go":
            folder = Folder(posixpath.dirname(self.shelf.file(file).path), "go")
            return self._direct(folder, name) or (FROM_FOREIGN,)
        if dialect.family == "rust":
            return self.layout.crate(name) or (FOREIGN if name in ("std", "core", "alloc") else ANYTHING,)
        if not dialect.has_namespaces:
            is_open = ANYTHING in self.lineage(Body(file, 0)) or dialect.family == "script"
            return (ANYTHING if is_open else FROM_FOREIGN,)
        if dialect.family in ("dotnet", "c"):  # The namespaces around a dotted one are searched too.
            for inner in dict.fromkeys(scope[7] for scope in self.shelf.facts(file).scopes):
                while inner:
                    inner = inner.rpartition(".")[0]
                    if found := self._in_namespace(Namespace(inner, dialect.family), name, file):
                        return found
        return (ANYTHING,) if dialect.family == "ruby" else (Namespace(name, dialect.family),)


def _is_constructor(found: Def) -> bool:
    return found.kind not in TYPE_KINDS and found.name.rpartition(".")[0].rpartition(".")[2] == found.bare
