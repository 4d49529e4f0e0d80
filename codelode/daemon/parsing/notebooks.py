"""Outlines of Jupyter notebooks. Rows are those of the JSON file, and only the cells' sources are indexed."""

import json
import re
from dataclasses import dataclass, field

from codelode.daemon.parsing.headings import markdown_outline
from codelode.daemon.parsing.languages import LANGUAGES, Language, language_named
from codelode.daemon.parsing.nesting import place
from codelode.daemon.parsing.outline import outline
from codelode.daemon.parsing.records import Definition, Outline

# A JSON parser gives no positions, and would refuse a notebook that masking or a merge conflict has damaged.
_TOKEN = re.compile(r'"((?:[^"\\\n]++|\\.)*+)"?(\s*:)?|[\[\]{}]')
_CELL_PATHS = (["", "cells", ""], ["", "worksheets", "", "cells", ""])
_KERNEL_PATHS = (["", "metadata", "kernelspec", "language"], ["", "metadata", "language_info", "name"])
_MAGIC = re.compile(r"^[%!].*", re.MULTILINE)


@dataclass(slots=True)
class _Cell:
    kind: str = "code"
    pieces: list[tuple[int, str]] = field(default_factory=list)  # Each string of the source, with its row.


def notebook_outline(text: str, use_syntax: bool = True) -> Outline:
    cells, kernel = _scan(text)
    if not cells and '"outputs"' not in text:
        return Outline()
    language = language_named(kernel) or LANGUAGES["text"]
    definitions: list[Definition] = []
    regions: list[tuple[int, int]] = []
    pieces: dict[int, list[str]] = {}
    for number, cell in enumerate(cells, 1):
        if not cell.pieces:
            continue
        start, end = cell.pieces[0][0], cell.pieces[-1][0] + 1
        definitions.append(Definition(f"cell {number}", "cell", start, start, end, is_symbol=False))
        if use_syntax:
            definitions[-1].children = _members(cell, definitions[-1], language)
        if regions and start < regions[-1][1]:  # In a minified notebook, cells share a row.
            start = regions.pop()[0]
        regions.append((start, end))
        for row, piece in cell.pieces:
            pieces.setdefault(row, []).append(piece.removesuffix("\n"))
    content = ["\n".join(pieces.get(row, ())) for row in range(text.count("\n") + 1)]
    return Outline(definitions, regions=regions, content=content)


def _scan(text: str) -> tuple[list[_Cell], str]:
    cells: list[_Cell] = []
    path: list[str] = []  # The key under which each open bracket stands.
    key, kernel, row, position, cell_depth = "", "python", 0, 0, 0
    for token in _TOKEN.finditer(text):
        if token[2]:
            key = token[1]
            continue
        if token[1] is not None:
            if cell_depth and len(path) <= cell_depth + 1:
                member = path[cell_depth] if len(path) > cell_depth else key
                if member in ("source", "input"):
                    row, position = row + text.count("\n", position, token.start()), token.start()
                    cells[-1].pieces.append((row, _decoded(token[1])))
                elif member == "cell_type":
                    cells[-1].kind = token[1]
            elif len(path) == 3 and [*path, key] in _KERNEL_PATHS:
                kernel = token[1]
        elif token[0] in "[{":
            path.append(key)
            if path in _CELL_PATHS:
                cells.append(_Cell())
                cell_depth = len(path)
        elif path:
            cell_depth = 0 if len(path) == cell_depth else cell_depth
            path.pop()
        key = ""
    return cells, kernel


def _decoded(string: str) -> str:
    try:
        return str(json.loads(f'"{string}"', strict=False)).encode(errors="replace").decode()
    except ValueError:
        return string


def _members(cell: _Cell, parent: Definition, language: Language) -> list[Definition]:
    source = "".join(piece for _, piece in cell.pieces)
    rows = [row for row, piece in cell.pieces for _ in range(piece.count("\n"))] + [parent.end_row - 1]

    def move(members: list[Definition], owner: Definition) -> list[Definition]:
        for member in members:
            member.name_row, member.start_row = rows[member.name_row], rows[member.start_row]
            member.end_row = rows[member.end_row - 1] + 1
            place(member, owner if member.kind == "section" else parent)
            move(member.children, member)
        return members

    if cell.kind == "markdown":
        return move(markdown_outline(source).definitions, parent)
    return move(outline(_MAGIC.sub("", source), language).definitions, parent) if cell.kind == "code" else []
