"""A question about the flow in a function, and its answer. Both cross processes, so this imports nothing heavy."""

from typing import NamedTuple


class FlowQuestion(NamedTuple):
    verb: str
    line: int  # Counted from 1.
    variable: str | None
    limit: int
    is_whole: bool  # A function was named rather than a line, and `line` is that of its name.


class Step(NamedTuple):
    line: int
    symbol: str
    note: str
    text: str


class FlowAnswer(NamedTuple):
    heading: str
    steps: list[Step]  # At most the question's limit.
    total: int
    notices: list[str]
