"""The texts that the embedder sees: one card for a file, and one passage for each chunk."""

import re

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
    paragraphs = [
        p for p in "\n".join(x[:300] for x in lines[:80]).split("\n\n") if p.strip() and not _BOILERPLATE.search(p)
    ]
    comments = [p for p in paragraphs if _COMMENT.match(p)] or (paragraphs if anything else [])
    return _clipped(" ".join(re.findall(r"\w[\w'.,]*", " ".join(comments[:2]))), CARD_COMMENT_CHARS)


def _clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit].rpartition(" ")[0]
