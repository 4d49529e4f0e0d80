"""The texts that the embedder sees: one card for a file, and one passage for each chunk."""

import re
from collections.abc import Callable
from itertools import filterfalse, islice

from codelode.daemon.parsing.records import Definition

CARD_COMMENT_CHARS, CARD_NAMES_CHARS = 200, 220  # With the path, about 80 tokens.
_COMMENT = re.compile(r"\s*(#(?![!\w\[])|//|/\*|\*|--|\{-|\"\"\"|'''|@moduledoc|<!--)")
_BOILERPLATE = re.compile(r"copyright|licen[sc]e|spdx|frozen_string|coding[:=]|eslint|\{-#|shellcheck", re.IGNORECASE)
_RULES = re.compile(r"([^\w\s])\1{3,}")


def passage(path: str, name: str, text: str) -> str:
    """Indentation, blank lines and ruled lines cost tokens and carry no meaning."""
    body = "\n".join(filter(None, map(str.strip, text.split("\n"))))
    return f"{path} {name}\n" + _RULES.sub(r"\1\1", body)


def card(path: str, lines: list[str], definitions: list[Definition]) -> str:
    level, names = definitions, list[str]()
    while level and len(names) < 40:
        names += (d.name for d in sorted(level, key=lambda d: d.start_row - d.end_row) if not d.name.startswith("_"))
        level = [child for d in level if d.kind not in ("function", "method") for child in d.children]
    listed = _clipped(", ".join(dict.fromkeys(names)), CARD_NAMES_CHARS)
    return "\n".join(filter(None, (path, _header(lines, anything=not names), listed)))


def _header(lines: list[str], anything: bool) -> str:
    """The first comment that is no licence or pragma; in a file without symbols, failing that, the first paragraph."""
    paragraphs = "\n".join([line[:300] for line in lines[:80]]).split("\n\n")

    def first_two(is_wanted: Callable[[str], object]) -> list[str]:
        return list(islice(filterfalse(_BOILERPLATE.search, filter(is_wanted, paragraphs)), 2))

    comments = first_two(_COMMENT.match) or (first_two(str.strip) if anything else [])
    return _clipped(" ".join(re.findall(r"\w[\w'.,]*", " ".join(comments))), CARD_COMMENT_CHARS)


def _clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit].rpartition(" ")[0]
