"""Answers the four flow verbs for one function."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from codelode.contract.tools import bad_argument
from codelode.daemon.flow.conditions import Condition, conditions_for
from codelode.daemon.flow.control import graph_of
from codelode.daemon.flow.functions import Function, function_at
from codelode.daemon.flow.graph import NO_EXCEPTION, Graph, Guard, Jump, Place, Point, clipped
from codelode.daemon.flow.paths import paths_through, ways_to
from codelode.daemon.flow.python_scopes import MAX_LINES, OUTSIDE, python_bindings
from codelode.daemon.flow.records import FlowAnswer, FlowQuestion, Step
from codelode.daemon.flow.values import Values
from codelode.daemon.flow.variables import PARAMETER, Access, Accesses, Variable, accesses_in
from codelode.daemon.parsing.languages import Language

MAX_ROUTES_SHOWN = 500
_MAX_POINT_VISITS = 600_000  # Each exit takes one pass over the graph.
_MAX_NAMES_SHOWN = 30
_MAX_CONDITION_CHARS = 80


def trace(text: str, language: Language, question: FlowQuestion) -> FlowAnswer:
    if question.verb not in _VERBS:
        raise bad_argument(f"`{question.verb}` is no flow verb", f"Use {', '.join(_VERBS)}.")
    answer, needs_variables = _VERBS[question.verb]
    function, notices = function_at(text, language, question), []
    if function.node.has_error:
        notices.append(f"Line {function.first_broken_line()} could not be parsed, so the answer may be incomplete.")
    accesses: Accesses = {}
    if needs_variables:
        bindings = python_bindings(function.node, function.source) if language.name == "python" else None
        if language.name == "python" and bindings is None:
            notices.append(
                f"The code is broken, very deep or over {MAX_LINES} lines, so `global`, `nonlocal` and the names that "
                "`case` binds are not followed."
            )
        accesses = accesses_in(function, bindings)
    inquiry = _Inquiry(question, text.split("\n"), function, graph_of(function, accesses), notices)
    heading, steps, total = answer(inquiry)
    if len(steps) < min(total, question.limit):
        notices.append(f"No more than {len(steps)} can be listed for this function. Ask about one line.")
    return FlowAnswer(heading, steps[: question.limit], total, notices)


_Result = tuple[str, list[Step], int]


@dataclass(frozen=True, slots=True)
class _Inquiry:
    question: FlowQuestion
    lines: list[str]
    function: Function
    graph: Graph
    notices: list[str] = field(default_factory=list)

    def step(self, line: int, symbol: str, note: str) -> Step:
        return Step(line, symbol, note, self.lines[line - 1].strip())

    def subject(self) -> str:
        return self.function.name if self.question.is_whole else f"line {self.question.line} in {self.function.name}"

    def place(self) -> Place:
        line = self.question.line
        if place := self.graph.places.get(line):
            return place
        others = [other for other in self.graph.places if other <= len(self.lines)]
        nearest = min(others, key=lambda other: (abs(other - line), -other), default=None)
        raise bad_argument(
            f"Line {line} has no statement of {self.function.name}",
            f"The nearest that has one is line {nearest}." if nearest else "No line has.",
        )

    def note_unreachable(self) -> None:
        self.notices.append(f"No path reaches line {self.question.line}.")


def _paths_through(inquiry: _Inquiry) -> _Result:
    question, graph = inquiry.question, inquiry.graph
    via = graph.order[:1] if question.is_whole else inquiry.place().points
    paths, total = paths_through(graph, via, min(question.limit, MAX_ROUTES_SHOWN))
    if not total:
        inquiry.note_unreachable()
    shown = [(end, [taken for taken in decisions if taken[1] != NO_EXCEPTION]) for end, decisions in paths]
    return f"Paths through {inquiry.subject()}", _decision_steps(inquiry, shown), total


def _decision_steps(inquiry: _Inquiry, routes: list[tuple[Jump, list[Guard]]]) -> list[Step]:
    """A branch goes by its line (further ones on that line by 12.2, 12.3), and its text is given once, in a notice."""
    names, seen = {}, Counter[int]()
    branches = dict.fromkeys(branch for _, decisions in routes for branch, _ in decisions)
    for branch in sorted(branches, key=lambda branch: branch.line):
        seen[branch.line] += 1
        names[branch] = f"{branch.line}.{seen[branch.line]}" if seen[branch.line] > 1 else str(branch.line)
    if names:
        legend = (f"{name} `{clipped(branch.text, _MAX_CONDITION_CHARS)}`" for branch, name in names.items())
        inquiry.notices.append(f"Branches: {'; '.join(legend)}")
    return [
        inquiry.step(end.line, end.word, ", ".join(f"{names[branch]} {outcome}" for branch, outcome in decisions))
        for end, decisions in routes
    ]


def _conditions_for(inquiry: _Inquiry) -> _Result:
    graph, line, ways = inquiry.graph, inquiry.question.line, ways_to(inquiry.graph)
    if inquiry.question.is_whole:
        exits, routes = graph.exits(), []
        affordable = min(inquiry.question.limit, MAX_ROUTES_SHOWN, _MAX_POINT_VISITS // len(graph.order))
        for jump, points in list(exits.items())[:affordable]:
            conditions = _telling(conditions_for(graph, ways, points) or [], jump.line)
            routes.append((jump, [_decision(condition) for condition in conditions if condition.outcomes]))
        steps = _decision_steps(inquiry, routes)
        return f"Exits of {inquiry.subject()}, with their conditions", steps, len(exits)
    place = inquiry.place()
    found = conditions_for(graph, ways, place.points)
    if found is None:
        inquiry.note_unreachable()
        return f"Conditions for {inquiry.subject()}", [], 0
    steps = [_condition_step(condition, line) for condition in _telling(found, line)]
    steps += [Step(branch.line, outcome, "", branch.text) for branch, outcome in place.guards]
    if not steps:
        inquiry.notices.append(f"No branch keeps line {line} from running.")
    return f"Conditions for {inquiry.subject()}", steps, len(steps)


def _telling(conditions: list[Condition], line: int) -> list[Condition]:
    """That nothing has been thrown goes without saying, except after a `try` whose handlers leave."""
    return [
        c
        for c in conditions
        if c.branch.text != "try" or (c.outcomes and (c.outcomes != [NO_EXCEPTION] or line > c.branch.last_line))
    ]


def _condition_step(condition: Condition, line: int) -> Step:
    branch, notes = condition.branch, [] if condition.is_always_met else ["if reached"]
    if condition.outcomes and not branch.line <= line <= branch.last_line:
        jump = condition.otherwise
        notes.append(f"else {jump.word} at {jump.line}" if jump else "guard")
    return Step(branch.line, " | ".join(condition.outcomes) or "either way", ", ".join(notes), branch.text)


def _decision(condition: Condition) -> Guard:
    return condition.branch, " | ".join(condition.outcomes) + ("" if condition.is_always_met else " if reached")


def _reaching_definitions(inquiry: _Inquiry) -> _Result:
    values, question = _values(inquiry), inquiry.question
    if question.is_whole:
        exits = [point for points in inquiry.graph.exits().values() for point in points]
        starts = {v: exits for v in _variables(inquiry, values) if question.variable or values.writes(v)}
    else:
        starts = _starts_on_line(inquiry, values, is_write=False)
    found: set[Access] = set()
    outside, unset = set(), set()
    for variable, points in starts.items():
        definitions, meets_entry = values.definitions(variable, points)
        found |= definitions
        is_settled = question.is_whole or all(point.access and point.access.is_captured for point in points)
        if meets_entry and variable.scope == OUTSIDE and (question.variable or not question.is_whole):
            outside.add(variable.name)
        elif meets_entry and inquiry.function.dialect.assignment_declares and not is_settled:
            unset.add(variable.name)
    if outside:
        inquiry.notices.append(f"Set outside {inquiry.function.name}: {_listed(outside)}.")
    if unset:
        inquiry.notices.append(f"Not set on every path: {_listed(unset)}.")
    steps = _access_steps(inquiry, found)
    where = f"the exits of {inquiry.subject()}" if question.is_whole else inquiry.subject()
    return f"Definitions{f' of {question.variable}' if question.variable else ''} that reach {where}", steps, len(steps)


def _reachable_uses(inquiry: _Inquiry) -> _Result:
    values, question = _values(inquiry), inquiry.question
    if question.is_whole:
        starts = {}
        for variable in _variables(inquiry, values):
            writes = values.writes(variable)
            if question.variable:
                starts[variable] = [values.entry, *writes]
            elif parameters := [point for point, access in writes.items() if access.note == PARAMETER]:
                starts[variable] = parameters
    else:
        starts = _starts_on_line(inquiry, values, is_write=True)
    uses = {variable: values.uses(variable, points) for variable, points in starts.items()}
    if unused := {variable.name for variable in uses} - {variable.name for variable in uses if uses[variable]}:
        inquiry.notices.append(f"Not read afterwards in {inquiry.function.name}: {_listed(unused)}.")
    steps = _access_steps(inquiry, {use for found in uses.values() for use in found})
    if question.is_whole:
        return f"Uses of {question.variable or 'the parameters'} in {inquiry.subject()}", steps, len(steps)
    names = _listed({variable.name for variable in starts})
    return f"Uses{f' of {names}' if names else ''} reached from {inquiry.subject()}", steps, len(steps)


def _values(inquiry: _Inquiry) -> Values:
    return Values(inquiry.graph, inquiry.function.dialect.closures_see_changes)


def _variables(inquiry: _Inquiry, values: Values) -> list[Variable]:
    """Those of the name asked for, or all."""
    name = inquiry.question.variable
    if (found := [variable for variable in values.accesses if name in (None, variable.name)]) or not name:
        return found
    written = {variable.name for variable in values.accesses if values.writes(variable)}
    raise bad_argument(
        f"{inquiry.function.name} has no variable {name[:40]!r}",
        f"It has {_listed(written)}." if written else "It sets none.",
    )


def _starts_on_line(inquiry: _Inquiry, values: Values, is_write: bool) -> dict[Variable, list[Point]]:
    """The line's reads or writes; failing those, its whole statement's; failing those, the named variable's state."""
    line, place = inquiry.question.line, inquiry.place()
    if values.live.isdisjoint(place.points):
        inquiry.note_unreachable()
        return {}
    variables = _variables(inquiry, values)
    for last_line in (line, inquiry.graph.last_line(line)):
        starts = defaultdict(list)
        for variable in variables:
            for point, access in values.accesses[variable].items():
                if access.is_write == is_write and line <= access.line <= last_line:
                    starts[variable].append(point)
        # A statement's first line may have nothing but the name of a function.
        if any(variable.scope != OUTSIDE for variable in starts):
            break
    if starts:
        return starts
    if not inquiry.question.variable:
        inquiry.notices.append(f"Line {line} {'writes' if is_write else 'reads'} no variable. Name one to follow it.")
        return {}
    return {_in_scope(variables, values, line): place.points}


def _in_scope(namesakes: list[Variable], values: Values, line: int) -> Variable:
    """The innermost of those mentioned both above and below the line, or else the one that comes first."""

    def rank(variable: Variable) -> tuple[bool, int]:
        lines = [access.line for access in values.accesses[variable].values()]
        return (True, min(lines)) if min(lines) <= line <= max(lines) else (False, -min(lines))

    return max(namesakes, key=rank)


def _access_steps(inquiry: _Inquiry, accesses: set[Access]) -> list[Step]:
    names = defaultdict(set)
    for access in accesses:
        names[access.line, access.note].add(access.variable.name)
    return [inquiry.step(line, ", ".join(sorted(found)), note) for (line, note), found in sorted(names.items())]


def _listed(names: set[str]) -> str:
    more = len(names) - _MAX_NAMES_SHOWN
    return ", ".join(sorted(names)[:_MAX_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")


_VERBS = {
    "paths-through": (_paths_through, False),
    "reaching-definitions": (_reaching_definitions, True),
    "reachable-uses": (_reachable_uses, True),
    "conditions-for": (_conditions_for, False),
}
