"""Lays down a flow graph point by point, and routes jumps through the loops, handlers and cleanups around them."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from tree_sitter import Node

from codelode.contract.tools import bad_argument
from codelode.daemon.flow.graph import Branch, Guard, Jump, Place, Point
from codelode.daemon.flow.variables import Accesses

MAX_POINTS = 60_000
MAX_NESTING = 100  # Each level takes up to six Python frames.


@dataclass(slots=True)
class Handler:
    header: str
    start: Point
    catches_all: bool


@dataclass(slots=True)
class Frame:
    """A statement that is being built, as far as it matters to a jump from inside it."""

    targets: dict[tuple[str, str], Point] = field(default_factory=dict)  # By the jump's word and label.
    handlers: list[Handler] = field(default_factory=list)
    cleanup: Callable[[], None] | None = None  # Builds a copy of a `finally` block.
    thrown: Point | None = None  # Where values go when any statement throws.


class Builder:
    def __init__(self, name: str, accesses: Accesses) -> None:
        self.name, self.accesses = name, accesses
        self.size = self.depth = 0
        self.entry = self.here = self.point()  # After a jump, `here` is a point that nothing leads to.
        self.frames: list[Frame] = []
        self.guards: tuple[Guard, ...] = ()
        self.places: dict[int, Place] = {}

    def point(self, jump: Jump | None = None) -> Point:
        self.size += 1
        if self.size > MAX_POINTS:
            raise bad_argument(f"{self.name} is over the limit of {MAX_POINTS:,} flow points", "Read it in parts.")
        return Point(jump=jump)

    def go(self, target: Point | None = None) -> Point:
        """Move on to a point, by default a new one."""
        target = target or self.point()
        self.here.lead_to(target)
        self.here = target
        return target

    def fork(self, branch: Branch, *outcomes: str) -> list[Point]:
        """The start of each outcome. `here` stays at the branch."""
        head, starts = self.go(), [self.point() for _ in outcomes]
        head.branch = branch
        for outcome, start in zip(outcomes, starts, strict=True):
            head.lead_to(start, outcome)
        return starts

    def mark(self, node: Node, is_simple: bool = False) -> None:
        line = node.start_point.row + 1
        place = self.places.get(line)
        if not place or is_simple > place.is_simple:
            self.places[line] = Place(node.id, is_simple, node.end_point.row + 1, [self.here], self.guards)
        elif place.node_id == node.id:
            place.points.append(self.here)

    def touch(self, node: Node) -> None:
        for access in self.accesses.get(node.id, ()):
            self.go().access = access

    def may_throw(self) -> None:
        if thrown := next((frame.thrown for frame in reversed(self.frames) if frame.thrown), None):
            self.here.flows.append(thrown)

    def jump(self, jump: Jump, label: str = "", kind: str = "") -> None:
        """Leave for the innermost frame that takes this kind of jump, or else out of the function."""
        frames = self.frames
        self.go(self.point(jump))
        for depth in reversed(range(len(frames))):
            frame, self.frames = frames[depth], frames[:depth]
            if target := frame.targets.get((kind, label)):
                self.go(target)
                break
            if kind == "raise" and frame.handlers and self._is_caught(frame.handlers, jump, label):
                break
            if frame.cleanup and kind != "abort":
                frame.cleanup()
        else:
            self.go(self.point(jump))
        self.frames, self.here = frames, self.point()

    def _is_caught(self, handlers: list[Handler], jump: Jump, thrown: str) -> bool:
        """Class hierarchies are unknown, so any handler may take it, up to one that surely does."""
        head = self.go()
        head.branch = Branch(jump.line, f"{jump.word} {thrown}".strip(), jump.line)
        for handler in handlers:
            head.lead_to(handler.start, handler.header)
            if handler.catches_all or thrown in re.findall(r"\w+", handler.header):
                return True
        head.lead_to(onward := self.point(), "not caught")
        self.here = onward
        return False

    @contextmanager
    def within(self, frame: Frame) -> Iterator[None]:
        outer, self.frames = self.frames, [*self.frames, frame]
        yield
        self.frames = outer

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise bad_argument(f"{self.name} is over the limit of {MAX_NESTING} levels of nesting", "Read it in parts.")
        yield
        self.depth -= 1
