"""Works out what expressions stand for, through assignments, calls and declared types. `lookup` finds the names."""

from collections.abc import Iterable
from typing import Any

from codelode.daemon.graph.lookup import Lookup, distinct
from codelode.daemon.graph.values import (
    ANYTHING,
    FOREIGN,
    FROM_FOREIGN,
    HOLDER_KINDS,
    TYPE_KINDS,
    Above,
    Body,
    Def,
    Items,
    Value,
    Values,
)
from codelode.daemon.parsing.links.facts import DEFAULT, Scope

MAX_DEPTH = 50


class Evaluator(Lookup):
    """Nothing outlives one question, so nothing can go stale."""

    def evaluate(self, file: int, expression: int) -> Values:
        if file not in self.memo:
            self.memo[file] = ()
            self._open(file)
        if (values := self.memo.get(key := (file, expression))) is None:
            if self.depth > MAX_DEPTH:
                return (ANYTHING,)
            self.memo[key] = ()  # What is defined by itself adds nothing.
            self.depth += 1
            values = self.memo[key] = self._evaluated(file, self.shelf.facts(file).expressions[expression])
            self.depth -= 1
        return values

    def followed(self, values: Iterable[Value]) -> Values:
        found = list(values)
        for value in found:  # It grows.
            if isinstance(value, Def) and value.kind != "file" and value.kind not in ("class", "module", "macro"):
                found += [held for held in self._held(value) if held not in found]
        return tuple(found)

    def instances(self, values: Iterable[Value]) -> Values:
        found: list[Value] = []
        for value in self.followed(self.representatives(values)):
            if isinstance(value, Items):
                found.append(Items(self.instances(value.values)))
            elif isinstance(value, Body):
                found.append(value)
            elif not isinstance(value, Def):
                found += [ANYTHING] * (value != FOREIGN)
            elif value.kind in TYPE_KINDS and (body := self.body_of(value)):
                found.append(body)
            elif value.kind in ("function", "module"):  # A constructor in JavaScript, a mixin in Ruby.
                found.append(value)
        return distinct(found) or (ANYTHING,)

    def _open(self, file: int) -> None:
        """What is imported whole comes first: it is named by names that would otherwise be looked for in it."""
        if (dialect := self.shelf.dialect(file)).has_namespaces or dialect.family == "rust":
            for number, scope in enumerate(map(Scope._make, self.shelf.facts(file).scopes)):
                if scope.bases and scope.kind != "type":
                    self.lineage(Body(file, number))

    def _evaluated(self, file: int, expression: tuple[Any, ...]) -> Values:
        match expression:
            case ("name", name, scope):
                return self.name(Body(file, scope), name)
            case ("member", of, name):
                return self.member(self.followed(self.evaluate(file, of)), name, file)
            case ("defined", position):
                return (self.shelf.definition(file, position),)
            case ("body" | "function", scope):
                return distinct((body := Body(file, scope), *self.extended(body)))
            case ("call", of):
                return self._results(file, of)
            case ("module", spelling):
                return self.layout.resolve(self.shelf.dialect(file).family, self.shelf.file(file).path, spelling)
            case ("either", *options):
                return distinct(value for option in options for value in self.evaluate(file, option))
            case ("foreign",):
                return (FOREIGN,)
            case (operation, of):
                return self._applied(operation, self.evaluate(file, of), file)
        return (ANYTHING,)

    def _applied(self, operation: str, values: Values, file: int) -> Values:
        if operation == "instance":
            return self.instances(values)
        if operation == "list":
            return (Items(values),)
        if operation == "super":
            return tuple(Above(value) for value in values if isinstance(value, Body)) or (ANYTHING,)
        if operation == "default":
            exported = [value for value in self.member(values, DEFAULT, file) if value != ANYTHING]
            return distinct((*exported, *values))
        values = self.followed(values)
        if operation == "type":
            return distinct(self.type_of(value) or value if isinstance(value, Body) else value for value in values)
        items = [item for value in values if isinstance(value, Items) for item in value.values]
        return distinct(items) or (values if operation == "inside" else (ANYTHING,))

    def _held(self, holder: Def) -> Values:
        if not (declared := self.shelf.declared(holder)):
            return ()
        if declared.is_getter and declared.scope >= 0:
            return self.evaluate(holder.file, self.shelf.scope(Body(holder.file, declared.scope)).result)
        return self.evaluate(holder.file, declared.value) if declared.value or holder.kind in HOLDER_KINDS else ()

    def _results(self, file: int, callee: int) -> Values:
        found: list[Value] = []
        expression = self.shelf.facts(file).expressions[callee]
        values = self.followed(self.evaluate(file, callee))
        for value in values:
            if isinstance(value, Def) and value.kind in TYPE_KINDS:
                found += self.instances([value])
            elif isinstance(value, Def | Body):
                body = value if isinstance(value, Body) else self.body_of(value)
                if body and (scope := self.shelf.scope(body)).kind == "function":
                    if expression[0] == "member" and self._is_own(body.file, scope.result):
                        found += self.instances(self.evaluate(file, expression[1]))
                    else:
                        found += self.evaluate(body.file, scope.result)
            elif value in (ANYTHING, FROM_FOREIGN):
                found.append(ANYTHING)
        return distinct(found) or (ANYTHING,)

    def _is_own(self, file: int, result: int) -> bool:
        """Whether a method returns its receiver, whose type may be narrower than the method's."""
        expressions = self.shelf.facts(file).expressions
        while expressions[result][0] in ("instance", "type"):
            result = expressions[result][1]
        return bool(
            expressions[result][0] == "body" and self.shelf.scope(Body(file, expressions[result][1])).kind == "type"
        )
