"""Cuts a file into runs of whole lines that follow its outline. Every line with text lies in exactly one run."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from codelode.daemon.parsing.records import Definition, Outline

MAX_CHUNK_CHARS = 1200  # Without indentation; about 300 tokens. Only a single line can exceed it.
MAX_CHUNK_ROWS = 80
SMALL_CHARS = 240
# A function stays whole while it fits. Anything else, such as a class, is cut at its members unless it is small.
ROUTINES = frozenset({"function", "method"})
# Small definitions of these kinds share a chunk with their neighbours, as all one-line definitions do.
MINOR = frozenset({"variable", "constant", "field", "key", "element", "macro", "declaration"})
_CLOSING = re.compile(r"[\W_]*(end\b[\W_]*)*")


class Span(NamedTuple):
    start_row: int
    end_row: int
    owner: Definition | None


def chunk_spans(lines: list[str], outline: Outline) -> list[Span]:
    spans: list[Span] = []
    for start, end, owner in _Cutter(lines, outline.cuts).cover(0, len(lines), None, outline.definitions):
        while start < end and not lines[start].strip():
            start += 1
        while start < end and not lines[end - 1].strip():
            end -= 1
        if start == end:
            continue
        if (
            spans
            and end - spans[-1].end_row <= 4
            and all(len(x) < 80 and _CLOSING.fullmatch(x) for x in lines[start:end])
        ):
            spans[-1] = spans[-1]._replace(end_row=end)
        else:
            spans.append(Span(start, end, owner))
    return spans


class _Cutter:
    def __init__(self, lines: list[str], cuts: dict[int, int]) -> None:
        self.lines, self.cuts = lines, cuts
        self.offsets = [0, *accumulate(map(len, map(str.lstrip, lines)))]

    def cover(self, start: int, end: int, owner: Definition | None, members: list[Definition]) -> Iterator[Span]:
        row = start
        merged: list[Definition] = []
        for member in members:
            size, rows = self.size(member.start_row, member.end_row), member.end_row - member.start_row
            if member.start_row < row or rows == 1 or (member.kind in MINOR and size < SMALL_CHARS):
                merged.append(member)
                continue
            yield from self.between(row, member.start_row, owner, merged)
            limit = MAX_CHUNK_CHARS if member.kind in ROUTINES or member.kind in MINOR else SMALL_CHARS
            has_parts = any(child.kind in ROUTINES or child.kind == "section" for child in member.children)
            if size <= limit and rows <= MAX_CHUNK_ROWS and (member.kind in ROUTINES or not has_parts):
                yield Span(member.start_row, member.end_row, member)
            else:
                yield from self.cover(member.start_row, member.end_row, member, member.children)
            row, merged = member.end_row, []
        yield from self.between(row, end, owner, merged)

    def between(self, start: int, end: int, owner: Definition | None, merged: list[Definition]) -> Iterator[Span]:
        """Windows over rows that belong to no member of their own. A lone definition there still lends its name."""
        if len(merged) == 1 and self.size(merged[0].start_row, merged[0].end_row) == self.size(start, end):
            owner = merged[0]
        while start < end:
            cut = self.best_cut(start, end)
            yield Span(start, cut, owner)
            start = cut

    def best_cut(self, start: int, end: int) -> int:
        fits = bisect_right(self.offsets, self.offsets[start] + MAX_CHUNK_CHARS) - 1
        last = max(start + 1, min(fits, start + MAX_CHUNK_ROWS))
        if last >= end:
            return end
        # Leave no crumb on either side, where that is possible.
        last = max(start + 1, min(last, bisect_left(self.offsets, self.offsets[end] - SMALL_CHARS)))
        return min(range(last, start + (last - start) // 3, -1), key=self.cost)

    def cost(self, row: int) -> tuple[int, bool, int]:
        line = self.lines[row]
        indent = len(line) - len(line.lstrip()) if line.strip() else 1000
        return self.cuts.get(row, 1000), bool(self.lines[row - 1].strip()), indent

    def size(self, start: int, end: int) -> int:
        return self.offsets[end] - self.offsets[start]
