"""Cuts a file into runs of whole lines that follow its outline. Every line with text lies in exactly one run."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from codelode.daemon.parsing.records import ROUTINES, Definition, Outline, walk

MAX_CHUNK_CHARS = 1200  # Without indentation; about 300 tokens. Only a single line or a joined crumb exceeds it.
MAX_CHUNK_ROWS = 80
SMALL_CHARS = 240
CRUMB_CHARS = 60  # A leftover shorter than this says too little to be found by itself.
# Small definitions of these kinds share a chunk with their neighbours, as all one-line definitions do.
MINOR = frozenset({"variable", "constant", "field", "key", "element", "macro", "declaration"})
_CLOSING = re.compile(r"[\W_]*+(end\b[\W_]*+)*|\s*(#\s*endif\b|\};?\s*/[/*]|\{-# INLIN).*|\s*</\w+>")
_OPENING = re.compile(r"\W*|\s*(<script\b[^>]*>|<\?php)")


class Span(NamedTuple):
    start_row: int
    end_row: int
    owner: Definition | None


def chunk_spans(lines: list[str], outline: Outline) -> list[Span]:
    cutter = _Cutter(lines, outline.cuts)
    starts = [definition.start_row for definition in outline.definitions]
    spans: list[Span] = []
    for start, end in [(0, len(lines))] if outline.regions is None else outline.regions:
        members = outline.definitions[bisect_left(starts, start) : bisect_left(starts, end)]
        spans += cutter.join_crumbs(list(cutter.trimmed(cutter.cover(start, end, None, members))))
    return spans


def _has_parts(definition: Definition) -> bool:
    return any(
        child.kind == "section" or (child.kind in ROUTINES and child.end_row - child.start_row > 1)
        for child in walk(definition.children)
    )


class _Cutter:
    def __init__(self, lines: list[str], cuts: dict[int, int]) -> None:
        self.lines, self.cuts = lines, cuts
        self.offsets = [0, *accumulate(map(len, map(str.lstrip, lines)))]

    def cover(self, start: int, end: int, owner: Definition | None, members: list[Definition]) -> Iterator[Span]:
        """A function stays whole while it fits. Anything else, such as a class, is cut at its larger members."""
        row = start
        merged: list[Definition] = []
        for member in members:
            first, last = max(member.start_row, row), min(member.end_row, end)
            size, rows = self.size(first, last), last - first
            divisible = member.kind not in ROUTINES and _has_parts(member)
            if rows <= 1 or (member.kind in MINOR and size < SMALL_CHARS and not divisible):
                merged.append(member)
                continue
            if self.size(row, first):
                yield from self.between(row, first, owner, merged)
            limit = MAX_CHUNK_CHARS if member.kind in ROUTINES or member.kind in MINOR else SMALL_CHARS
            if size <= limit and rows <= MAX_CHUNK_ROWS and not divisible:
                yield Span(first, last, member)
            else:
                yield from self.cover(first, last, member, member.children)
            row, merged = last, []
        yield from self.between(row, end, owner, merged)

    def trimmed(self, spans: Iterator[Span]) -> Iterator[Span]:
        for start, end, owner in spans:
            first, last = self.offsets[start], self.offsets[end]
            if first < last:  # Blank rows add nothing to the offsets.
                yield Span(bisect_right(self.offsets, first) - 1, bisect_left(self.offsets, last), owner)

    def join_crumbs(self, spans: list[Span]) -> list[Span]:
        """A crumb goes to the neighbour it introduces or concludes, which keeps its name."""
        joined: list[Span] = []
        carried: int | None = None
        for number, span in enumerate(spans, 1):
            if carried is not None:
                span, carried = span._replace(start_row=carried), None
            if joined and self.closes(span) and self.fits(joined[-1], span):
                joined[-1] = joined[-1]._replace(end_row=span.end_row)
            elif not self.is_crumb(span):
                joined.append(span)
            elif number < len(spans) and self.adopts(spans[number], span) and self.fits(span, spans[number]):
                carried = span.start_row
            elif joined and self.adopts(joined[-1], span) and self.fits(joined[-1], span):
                joined[-1] = joined[-1]._replace(end_row=span.end_row)
            else:
                joined.append(span)
        return joined

    def closes(self, span: Span) -> bool:
        start, end, _ = span
        return self.size(start, end) < 2 * CRUMB_CHARS and all(map(_CLOSING.fullmatch, self.lines[start:end]))

    def is_crumb(self, span: Span) -> bool:
        start, end, owner = span
        if self.size(start, end) >= CRUMB_CHARS:
            return False
        return not owner or owner.start_row < start or self.size(end, owner.end_row) > 0

    def adopts(self, neighbour: Span, crumb: Span) -> bool:
        """Part of a definition stays within it. Statements outside all definitions never join a function."""
        if crumb.owner:
            return crumb.owner.start_row < neighbour.end_row and neighbour.start_row < crumb.owner.end_row
        if _OPENING.fullmatch("".join(self.lines[crumb.start_row : crumb.end_row])):
            return True
        return not neighbour.owner or (neighbour.owner.kind not in ROUTINES and neighbour.owner.kind != "section")

    def fits(self, first: Span, last: Span) -> bool:
        return (
            self.size(first.start_row, last.end_row) <= MAX_CHUNK_CHARS + 2 * CRUMB_CHARS
            and last.start_row - first.end_row <= 4
        )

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
        rows = range(last, start + (last - start) // 3, -1)
        # Best is a shallow syntax node, then a blank line above, then little indentation.
        costs = [(self.cuts.get(row, 1000), self.offsets[row] > self.offsets[row - 1]) for row in rows]
        cheapest = min(costs)
        return min((row for row, cost in zip(rows, costs, strict=True) if cost == cheapest), key=self.indent)

    def indent(self, row: int) -> int:
        size = self.size(row, row + 1)
        return len(self.lines[row]) - size if size else 1000

    def size(self, start: int, end: int) -> int:
        return self.offsets[end] - self.offsets[start]
