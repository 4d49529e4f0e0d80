"""Turns a function's syntax into its flow graph: one method for each role that a dialect can give a node.

A method is called with `is_tail` if the node's value is what the function returns.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from tree_sitter import Node

from codelode.daemon.flow.builder import Builder, Frame, Handler
from codelode.daemon.flow.dialect import Mode, is_among, take
from codelode.daemon.flow.functions import FUNCTION_ROLES, Function
from codelode.daemon.flow.graph import NO_EXCEPTION, REPEAT, Branch, Edge, Graph, Jump, Point, clipped, loop_free_order
from codelode.daemon.flow.loops import loop_of
from codelode.daemon.flow.variables import Accesses

_MAX_OUTCOME_CHARS = 50
_SEQUENCES = ("block", "else", "finally")
_COMPOUND = (*_SEQUENCES, "if", "unless", "while", "until", "do", "each", "switch", "arm", "try", "label")
_JUMPS = ("return", "raise", "break", "continue", "yield", "retry", "fallthrough")
_STEERING = {*_COMPOUND, *_JUMPS, "propagate"} - {*_SEQUENCES}
# When the right operand runs.
_SHORT_CIRCUITS = {"&&": "true", "and": "true", "||": "false", "or": "false", "??": "null"}
_THROWN_CLASS = re.compile(r"\w+[ (](?:new )?(?:\w+(?:\.|::))*?([A-Z]\w*|\w+(?=[({]))(?!\w|::)")


def graph_of(function: Function, accesses: Accesses) -> Graph:
    walker = _Walker(function, accesses)
    node, body, dialect = function.node, function.body, function.dialect
    if body != node:
        walker.mark(node)
        walker.visit(p.node for p in dialect.parts(node) if p.node != body and p.field != "name")
    if dialect.role(body) == "callback":  # Ruby's lambda holds its code in a block.
        walker.sequence(body, True)
    else:
        walker.statement(body, body != node and (dialect.has_tail_values or dialect.role(body) not in ("block", "try")))
    last_line = function.source.count(b"\n", 0, len(function.source[: node.end_byte].rstrip())) + 1
    walker.go(walker.point(Jump(last_line, "end")))
    return Graph(loop_free_order(walker.entry), walker.places, walker.statement_lines)


@dataclass(slots=True)
class _Switch:
    head: Point
    frame: Frame
    after: Point
    is_tail: bool
    is_exhaustive: bool


class _Walker(Builder):
    def __init__(self, function: Function, accesses: Accesses) -> None:
        super().__init__(function.name, accesses)
        self.function, self.dialect, self.role = function, function.dialect, function.dialect.role
        self.children, self.unwrapped = self.dialect.children, self.dialect.unwrapped
        self.labels: dict[str, Point] = {}
        self.statement_lines: set[int] = set()
        self.switches: list[_Switch] = []
        self.current: Node | None = None  # The statement that was entered last.
        self.methods: dict[str, Callable[[Node, bool], None]] = {
            **dict.fromkeys(FUNCTION_ROLES, self.nested_function),
            **dict.fromkeys(_SEQUENCES, self.sequence),
            **dict.fromkeys(_JUMPS, self.jump_statement),
            **dict.fromkeys(("if", "unless"), self.conditional),
            **dict.fromkeys(("while", "until", "do", "each", "callback"), self.loop),
            "comprehension": self.comprehension,
            "switch": self.switch,
            "arm": self.arm,
            "try": self.attempt,
            "label": self.label,
            "goto": self.goto,
            "assert": self.assertion,
            "let": self.let,
            "propagate": self.propagate,
            "defer": self.defer,
        }

    def statement(self, node: Node, is_tail: bool = False) -> None:
        if self.dialect.has_tail_values and self.function.source[node.end_byte - 1] == ord(";"):
            is_tail = is_tail and self.role(node) in _COMPOUND
        inner = self.current = self.unwrapped(node)
        role = self.role(inner)
        if role not in _SEQUENCES:
            self.may_throw()
        self.go()
        self.statement_lines.add(_line(node))
        if role not in ("arm", "label"):
            self.mark(node, role not in _COMPOUND)
        self.visit([inner], is_tail and role in _COMPOUND)
        if is_tail and role not in _COMPOUND:
            self.jump(Jump(_line(inner), "return"))

    def statements(self, nodes: list[Node], is_tail: bool) -> None:
        for node in sorted(nodes, key=lambda node: not is_among(node, self.dialect.hoisted)):
            gate = node.prev_named_sibling if self.dialect.gate else None
            skipped = None
            if gate and self.function.text(gate).startswith(self.dialect.gate):
                self.here, skipped = self.fork(self.branch(gate, gate.end_byte, node), "true", "false")
            self.statement(node, is_tail and node == nodes[-1])
            if skipped:
                self.go(skipped)

    def visit(self, nodes: Iterable[Node], is_tail: bool = False) -> None:
        """Only control structures recurse, so that a long chain of operators or calls is no deep nesting."""
        pending = list(nodes)[::-1]
        while pending:
            role = self.role(node := pending.pop())
            method = self.methods.get(role)
            if role == "logic" and _runs_right_when(node):
                method = self.short_circuit
            elif role == "call" and self.departure(node):
                method = self.jump_statement
            if role not in ("arm", "label"):
                self.mark(node)
            self.touch(node)
            if method:
                with self.nested():
                    method(node, is_tail)
            elif node.named_child_count:
                pending += reversed(self.children(node))

    def nested_function(self, node: Node, _: bool) -> None:
        """It is not run here. What it captures has been touched; its name is bound."""
        if name := node.child_by_field_name("name"):
            self.touch(name)

    def sequence(self, node: Node, is_tail: bool) -> None:
        after = self.point()
        with self.within(Frame({("break", label): after for label in self.own_labels(node)})):
            self.statements(self.children(node), is_tail)
        self.go(after)

    def conditional(self, node: Node, is_tail: bool) -> None:
        """A chain of `else if` is followed in a loop, however long it is."""
        after, clauses = self.point(), [node]
        while clauses and self.role(clause := self.unwrapped(clauses[0])) in ("if", "unless"):
            self.mark(clauses.pop(0))
            parts = self.dialect.parts(clause)
            self.visit(take(parts, "initializer"))
            condition, others = take(parts, "condition", "name"), take(parts, "alternative")
            body = [part.node for part in parts]
            if not condition and len(body) == 3:  # Python's `a if b else c` has no fields.
                body, condition, others = body[:1], body[1:2], body[2:]
            if not condition:
                self.statements(body + others, False)
                continue
            yes, no = self.test(condition[0], node, self.role(clause) == "unless")
            self.here = yes
            self.statements(body, is_tail)
            self.go(after)
            self.here, clauses = no, others + clauses
        self.statements(clauses, is_tail)
        self.go(after)

    def test(self, condition: Node, steered: Node, is_negated: bool = False) -> tuple[Point, Point]:
        """Where control goes if the condition holds, and if not."""
        self.mark(condition)
        condition = self.unwrapped(condition)
        when = _runs_right_when(condition) if self.role(condition) == "logic" else ""
        if when in ("true", "false") and self.has_effects((operands := _operands(condition))[1:]):
            cut_short = self.point()
            for operand in operands:
                with self.nested():
                    onward, self.here = self.test(operand, steered, when == "false")
                self.go(cut_short)
                self.here = onward
            yes, no = (onward, cut_short) if when == "true" else (cut_short, onward)
        else:
            self.current = None
            self.visit([condition])
            yes, no = self.fork(self.branch(condition, condition.end_byte, steered), "true", "false")
        return (no, yes) if is_negated else (yes, no)

    def short_circuit(self, node: Node, _: bool) -> None:
        """It makes paths only if it does more than yield a value; otherwise each `and` would double their number."""
        when, operands, outer, after = _runs_right_when(node), _operands(node), self.guards, self.point()
        is_fork = node == self.current or self.has_effects(operands[1:])
        for operand in operands[:-1]:
            self.visit([operand])
            if is_fork:
                otherwise = {"true": "false", "false": "true", "null": "not null"}[when]
                onward, self.here = self.fork(self.branch(operand, operand.end_byte, node), when, otherwise)
                self.go(after)
                self.here = onward
            else:
                self.guards = (*outer, (self.branch(node, operand.end_byte, node), when))
        self.visit(operands[-1:])
        self.guards = outer
        self.go(after)

    def comprehension(self, node: Node, _: bool) -> None:
        outer = self.guards
        for part in self.dialect.parts(node):
            self.visit([part.node])
            outcome = "true" if part.node.type == "if_clause" else "loops"
            self.guards = (*self.guards, (self.branch(part.node, part.node.end_byte, node), outcome))
        self.guards = outer

    def loop(self, node: Node, _: bool) -> None:
        loop = loop_of(node, self.function)
        self.visit(loop.setup)
        top = self.go(self.point(Jump(_line(node), REPEAT)))
        again, done, after = self.point(), self.point(), self.point()
        if not loop.is_endless and not loop.tests_last:
            self.may_throw()
            if loop.iterates:
                self.visit(loop.condition)
                branch = self.branch(loop.header, loop.body[0].start_byte if loop.body else node.end_byte, node)
                self.here, done = self.fork(branch, "loops", "no loop")
            else:
                self.here, done = self.test(loop.condition[0], node, self.role(node) == "until")
        self.visit(loop.targets)
        labels, targets = ["", *self.own_labels(node)], {"break": after, "continue": again}
        with self.within(Frame({(word, label): targets[word] for word in targets for label in labels})):
            self.statements(loop.body, False)
        self.go(again)
        self.visit(loop.updates + (loop.condition if loop.tests_last else []))
        if loop.is_endless:
            self.go(top)
        else:
            # A path goes on after one round, while values go round again.
            self.here.edges.append(Edge("", done))
            self.here.flows += [done] * loop.tests_last + [top] * loop.repeats
        self.here = done
        self.statements(loop.otherwise, False)
        self.go(after)

    def switch(self, node: Node, is_tail: bool) -> None:
        is_value = node != self.current
        parts = self.dialect.parts(node)
        inside = [child for body in take(parts, "body") for child in self.children(body)]
        inside += [part.node for part in parts if self.role(part.node) in ("arm", "else")]
        subjects = [part.node for part in parts if self.role(part.node) not in ("arm", "else")]
        self.visit(subjects)
        self.fork(self.branch(node, max((s.end_byte for s in subjects), default=node.children[0].end_byte), node))
        after = self.point()
        words = ["break"] * self.dialect.breaks_switch + ["yield"] * is_value
        frame = Frame({(word, ""): after for word in words})
        # Where a switch can be a statement or a value, the value must cover every case.
        is_exhaustive = is_among(node, self.dialect.exhaustive) or (is_value and self.dialect.breaks_switch)
        self.switches.append(switch := _Switch(self.here, frame, after, is_tail, is_exhaustive))
        self.here = self.point()
        with self.within(frame):
            for child in sorted(inside, key=lambda child: child.start_byte):
                if self.role(child) in ("arm", "else"):
                    self.arm(child, is_tail)
                else:
                    self.statement(child)
        self.switches.pop()
        self.go(after)
        if not switch.is_exhaustive or not switch.head.edges:
            switch.head.lead_to(after, "no case")

    def arm(self, node: Node, _: bool) -> None:
        if not self.switches:
            self.sequence(node, False)
            return
        switch, children = self.switches[-1], self.children(node)
        marks = [child for child in node.children if child.type in (":", "=>", "->", "then", "else")]
        split = marks[-1].start_byte if marks else node.end_byte
        outcome = self.outcome(node, split) or "else"
        switch.is_exhaustive |= re.fullmatch(self.dialect.default_arm, outcome) is not None
        fallen, self.here = self.here, self.point()
        switch.head.lead_to(self.here, outcome)
        self.mark(node)
        self.visit(child for child in children if child.start_byte < split)
        fallen.lead_to(self.go(switch.frame.targets.setdefault(("goto", outcome), self.point())))
        onward = switch.frame.targets["fallthrough", ""] = self.point()
        self.statements([child for child in children if child.start_byte >= split], switch.is_tail)
        self.go(onward if is_among(node, self.dialect.falls_through) else switch.after)
        self.here = onward

    def attempt(self, node: Node, is_tail: bool) -> None:
        parts = self.dialect.parts(node)
        catches = [p.node for p in parts if self.role(p.node) == "catch" or p.field == "handler"]
        otherwise, cleanup = ([p.node for p in parts if self.role(p.node) == role] for role in ("else", "finally"))
        body = [p.node for p in parts if p.node not in catches + otherwise + cleanup]
        if not catches and not cleanup:
            self.statements(body + otherwise, is_tail)
            return
        start, after = self.go(self.point(Jump(_line(node), REPEAT))), self.point()
        thrown, unhandled = self.point(), self.point()
        handlers = [self.handler(catch) for catch in catches]
        if handlers:
            (first,) = self.fork(Branch(_line(node), "try", node.end_point.row + 1), NO_EXCEPTION)
            for handler in handlers:
                self.here.lead_to(handler.start, handler.header)
            self.here = first
        thrown.flows += [*(handler.start for handler in handlers), unhandled]
        with self.within(Frame(cleanup=lambda: self.statements(cleanup, False), thrown=unhandled)):
            with self.within(Frame(handlers=handlers, thrown=thrown)):
                self.statements(body, is_tail and not otherwise)
            self.statements(otherwise, is_tail)
            self.go(after)
            for catch, handler in zip(catches, handlers, strict=True):
                self.here = handler.start
                self.mark(catch)
                with self.within(Frame({("retry", ""): start})):
                    inside = self.children(catch) if self.role(catch) == "catch" else [catch]
                    self.visit(inside[:-1])
                    self.statements(inside[-1:], is_tail)
                self.go(after)
        self.here = unhandled  # Only values come this way: an exception that passes through on its way out.
        self.statements(cleanup, False)
        self.may_throw()
        self.here = after
        self.statements(cleanup, False)

    def handler(self, catch: Node) -> Handler:
        header = "rescue"
        if self.role(catch) == "catch":
            blocks = [child for child in catch.named_children if self.role(child) == "block"]
            ends = [c.end_byte for c in catch.children if c not in blocks and not c.is_extra]
            header = self.outcome(catch, max(ends))
        return Handler(header, self.point(), re.search(self.dialect.catches_all, header) is not None)

    def jump_statement(self, node: Node, _: bool) -> None:
        kind, text, label = self.departure(node) or self.role(node), self.function.text(node), ""
        if kind in ("break", "continue"):
            label = self.label_in(node)
        elif kind == "raise" and (thrown := _THROWN_CLASS.match(text)):
            label = thrown[1]
        self.visit(self.children(node))
        if kind == "raise" or node.named_child_count:
            self.may_throw()
        word = re.match(r"yield break|[\w.:]*!?", text)
        self.jump(Jump(_line(node), word[0] if word else kind), label, kind)

    def departure(self, node: Node) -> str:
        """The kind of jump that a call amounts to, if any."""
        if self.role(node) != "call":
            return ""
        start = self.function.source[node.start_byte : node.start_byte + 40].decode(errors="ignore")
        kinds = {"raise": self.dialect.raises, "abort": self.dialect.aborts, "return": self.dialect.returns}
        kind = next((kind for kind, pattern in kinds.items() if re.match(pattern, start)), "")
        if kind and node.type == "identifier" and node != self.current:
            # Ruby's bare `raise` is a name like any other, unless it is a statement or follows `or`.
            return kind if node.prev_sibling and node.prev_sibling.type in _SHORT_CIRCUITS else ""
        return kind

    def label(self, node: Node, is_tail: bool) -> None:
        name, after = self.label_in(node), self.point()
        self.go(self.labels.setdefault(name, self.point())).jump = Jump(_line(node), REPEAT)
        self.mark(node)
        with self.within(Frame({("break", name): after})):
            self.statements(self.children(node)[1:], is_tail)
        self.go(after)

    def goto(self, node: Node, _: bool) -> None:
        jump, label = Jump(_line(node), "goto"), self.function.text(node).removeprefix("goto").strip(" ;")
        if self.switches and re.match(r"(case|default)\b", label):
            self.switches[-1].frame.targets.setdefault(("goto", label), self.point(jump))
            self.jump(jump, label, "goto")
        else:
            self.go(self.point(jump))
            self.go(self.labels.setdefault(label, self.point(jump)))
            self.here = self.point()

    def assertion(self, node: Node, _: bool) -> None:
        condition, *message = self.children(node)
        holds, self.here = self.test(condition, node)
        self.visit(message)
        self.jump(Jump(_line(node), "assert"), "AssertionError", "raise")
        self.here = holds

    def let(self, node: Node, _: bool) -> None:
        parts = self.dialect.parts(node)
        otherwise, pattern = take(parts, "alternative"), take(parts, "pattern")
        self.visit(part.node for part in parts)
        if otherwise and parts:
            matches, self.here = self.fork(self.branch(node, parts[-1].node.end_byte, otherwise[0]), "true", "false")
            self.statements(otherwise, False)
            self.here.jump = Jump(node.end_point.row + 1, "else")  # It cannot run on, even if its jump is hidden.
            self.here = matches
        self.visit(pattern)

    def propagate(self, node: Node, _: bool) -> None:
        self.visit(self.children(node))
        line = node.end_point.row + 1
        onward, self.here = self.fork(self.branch(node, node.end_byte, node)._replace(line=line), "ok", "fails")
        self.jump(Jump(line, "?"))
        self.here = onward

    def defer(self, node: Node, _: bool) -> None:
        self.visit(child for call in self.children(node) for child in self.children(call))
        (self.here,) = self.fork(self.branch(node, node.end_byte, node), "defers")

    def has_effects(self, nodes: list[Node]) -> bool:
        """Whether running these may assign, branch or jump."""
        pending = list(nodes)
        while pending:
            role = self.role(node := pending.pop())
            if role in _STEERING or self.departure(node):
                return True
            if role not in (*FUNCTION_ROLES, "comprehension"):
                parts = self.dialect.parts(node)
                if any(part.mode in (Mode.ASSIGN, Mode.UPDATE) for part in parts):
                    return True
                pending += [part.node for part in parts]
        return False

    def label_in(self, node: Node) -> str:
        first = node.named_child(0) if node.named_child_count else None
        return self.function.text(first) if first and is_among(first, self.dialect.labels) else ""

    def own_labels(self, node: Node) -> list[str]:
        holder = node.parent if self.labels and node.parent and self.role(node.parent) == "label" else node
        return [label] if (label := self.label_in(holder)) else []

    def branch(self, first: Node, end_byte: int, steered: Node) -> Branch:
        return Branch(_line(first), self.excerpt(first, end_byte), steered.end_point.row + 1)

    def outcome(self, node: Node, end_byte: int) -> str:
        return clipped(self.excerpt(node, end_byte), _MAX_OUTCOME_CHARS)

    def excerpt(self, node: Node, end_byte: int) -> str:
        raw = self.function.source[node.start_byte : min(end_byte, node.start_byte + 600)]
        return " ".join(raw.decode(errors="ignore").split()).rstrip(" :{")


def _line(node: Node) -> int:
    return node.start_point.row + 1


def _runs_right_when(node: Node) -> str:
    operator = node.child_by_field_name("operator")
    return _SHORT_CIRCUITS.get(operator.type, "") if operator else ""


def _operands(node: Node) -> list[Node]:
    """All three of `a and b and c`."""
    found, when, kind = [], _runs_right_when(node), node.type
    while node.type == kind and _runs_right_when(node) == when:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        if not left or not right:
            break
        node = left
        found.append(right)
    return [node, *reversed(found)]
