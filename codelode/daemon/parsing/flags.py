"""Decides whether a definition is exported, async or abstract, from its own words and from what surrounds it."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from codelode.daemon.parsing.languages import Language
from codelode.daemon.parsing.records import ROUTINES, Definition

FLAGS = ("exported", "async", "abstract")
# Strings and comments.
_NOT_MODIFIERS = re.compile(r'"[^"\n]*"|//.*|/\*.*?\*/')
_MODIFIERS = re.compile(r"\b(async|suspend|abstract)\s")
_ASYNC_VALUE = re.compile(rb"\s*(:[^=]*)?[=:]\s*async\b")
_compiled: Callable[[str], re.Pattern[str]] = functools.cache(re.compile)


@dataclass(slots=True)
class Marks:
    """What a file says about visibility away from the definitions themselves."""

    hidden_from: dict[int, bool] = field(default_factory=dict)  # By the row of a `private:` or `public:`.
    exports: set[str] = field(default_factory=set)
    exports_are_complete: bool = False


def written_flags(head: str, tail: bytes, language: Language) -> set[str]:
    """`head` ends with the name and `tail` follows it. The result may hold `private`, which `settle_flags` removes."""
    head = _NOT_MODIFIERS.sub("", head).rpartition("{")[2].rpartition(";")[2]
    flags = {"async" if word == "suspend" else word for word in _MODIFIERS.findall(head)}
    if _ASYNC_VALUE.match(tail):
        flags.add("async")
    if _compiled(language.private).search(head):
        flags.add("private")
    elif _compiled(language.exported).search(head):
        flags.add("exported")
    return flags


def settle_flags(members: list[Definition], parent: Definition | None, marks: Marks, language: Language) -> None:
    hidden, row = False, parent.name_row if parent else 0
    for member in members:
        flags = set(member.flags.split())
        if parent is None:
            if member.name in marks.exports:
                flags.add("exported")
            elif marks.exports_are_complete and member.kind != "implementation":
                flags.add("private")
        else:
            for between in range(row, member.name_row + 1) if marks.hidden_from else ():
                hidden = marks.hidden_from.get(between, hidden)
            row = member.end_row
            if parent.kind in language.open_kinds.split() and "exported" in parent.flags:
                flags.add("exported")
            if parent.kind in ROUTINES or (hidden and "public" not in flags):
                flags.add("private")
            if member.kind == "declaration" and parent.kind in ("interface", "trait"):
                flags.add("abstract")
        if "private" in flags:
            flags.discard("exported")
        member.flags = " ".join(filter(flags.__contains__, FLAGS))
        if member.children:
            settle_flags(member.children, member, marks, language)
