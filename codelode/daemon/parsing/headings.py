"""Outlines of Markdown and reStructuredText. Headings can be told line by line, which is far faster than parsing."""

import html
import re
from itertools import compress, count

from codelode.daemon.parsing.nesting import nest
from codelode.daemon.parsing.records import MAX_NAME_CHARS, Definition, Outline

_ATX = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_SETEXT = re.compile(r" {0,3}(=+|--+)\s*")
_FENCE = re.compile(r"\s*(?:[-*+] +|\d+\. +)?(`{3,}+(?!.*`)|~{3,})(.*)")
_NO_PARAGRAPH = re.compile(r"\s*([-*+] |\d+\. |[>|<])|    |\t|\W*$")
_ADORNMENT = re.compile(r"([=\-~^\"'`#*+_:.])\1+\s*")
_CODE = re.compile(r"(?::[\w:]+:)?`+([^`]*)`+_{0,2}")
_MAY_BE_MARKUP = re.compile(r"[`\[<{#*_~\\&]")
_MARKUP = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"!\[[^\]]*\](\([^)]*\)|\[[^\]]*\])", ""),
        (r"\[([^\]]*)\](\([^)]*\)|\[[^\]]*\])", r"\1"),
        (r"(?<!\\)(</?[a-z][^>]*>|<!--.*?-->|\{ ?[#:/][^}]*\})|\s#+\s*$", ""),
        (r"(?<![\w\\])(\*{1,3}|_(?!_)|~~)(?=\S)(.+?)\1(?!\w)", r"\2"),
        (r"\\(\W|_)", r"\1"),
    )
]


def markdown_outline(text: str) -> Outline:
    lines = text.split("\n")
    headings: list[tuple[int, Definition]] = []
    fence, in_comment, body = "", False, _after_front_matter(lines)
    fenced: dict[int, int] = {}
    for row, line in enumerate(lines[body:], body):
        marker = _FENCE.match(line)
        if fence:
            fenced[row] = 2000  # Dearer than any other place to cut.
            if marker and marker[1].startswith(fence) and not marker[2].strip():
                fence = ""
        elif in_comment or line.startswith("<!--"):
            in_comment = "-->" not in line
        elif marker:
            fence = marker[1]
        elif atx := _ATX.match(line):
            headings.append((len(atx[1]), _section(atx[2], row, row)))
        elif (
            row > body
            and _SETEXT.fullmatch(line)
            and not _NO_PARAGRAPH.match(lines[row - 1])
            and not _ATX.match(lines[row - 1])
            and (row - 1 == body or not lines[row - 2].strip())
        ):
            headings.append((1 if "=" in line else 2, _section(lines[row - 1], row - 1, row - 1)))
    return Outline(_sections(headings, lines), fenced)


def rst_outline(text: str) -> Outline:
    """A heading's level is the order in which its style of adornment first appears."""
    lines = text.split("\n")
    headings: list[tuple[int, Definition]] = []
    levels: dict[tuple[str, bool], int] = {}
    for row in compress(count(), map(_ADORNMENT.fullmatch, lines[1:])):
        title, rule = lines[row].rstrip(), lines[row + 1].rstrip()
        overlined = row > 0 and lines[row - 1].rstrip() == rule
        start = row - overlined
        if not title or _ADORNMENT.fullmatch(title) or len(rule) < min(len(title), 4):
            continue
        if not overlined and (
            title[0].isspace() or (row and lines[row - 1].strip() and not _ADORNMENT.fullmatch(lines[row - 1]))
        ):
            continue
        if start >= 2 and not lines[start - 1].strip() and re.fullmatch(r"\.\. _.*:", lines[start - 2]):
            start -= 2  # The label by which other pages refer to this section.
        headings.append((levels.setdefault((rule[0], overlined), len(levels)), _section(title, row, start)))
    return Outline(_sections(headings, lines))


def _after_front_matter(lines: list[str]) -> int:
    if lines[0] in ("---", "+++") and lines[0] in lines[1:]:
        return lines.index(lines[0], 1) + 1
    return 0


def _section(title: str, name_row: int, start_row: int) -> Definition:
    name = _without_markup(title[:500]) if _MAY_BE_MARKUP.search(title) else title
    return Definition(" ".join(name.split())[:MAX_NAME_CHARS], "section", name_row, start_row, 0)


def _without_markup(title: str) -> str:
    # Code spans are set aside, because `Vec<t>` and `*args` look like markup.
    code = _CODE.findall(title)
    title = _CODE.sub("\0", title)
    for pattern, replacement in _MARKUP:
        title = pattern.sub(replacement, title)
    for span in code:
        title = title.replace("\0", span, 1)
    return html.unescape(title)


def _sections(headings: list[tuple[int, Definition]], lines: list[str]) -> list[Definition]:
    """A section runs from its heading to the next one of the same or a higher rank."""
    headings = [(level, section) for level, section in headings if section.name]
    unfinished: list[tuple[int, Definition]] = []
    for level, section in headings:
        while unfinished and unfinished[-1][0] >= level:
            unfinished.pop()[1].end_row = section.start_row
        section.end_row = len(lines)
        unfinished.append((level, section))
    for _, section in headings:
        while section.end_row > section.name_row + 1 and not lines[section.end_row - 1].strip():
            section.end_row -= 1
    return nest([section for _, section in headings])
