"""Outlines of files that mix languages. Each is parsed from a shadow: the same rows, with the others blanked."""

import re
from collections.abc import Iterator
from itertools import pairwise

from codelode.daemon.parsing.languages import LANGUAGES, Language
from codelode.daemon.parsing.nesting import nest
from codelode.daemon.parsing.outline import outline
from codelode.daemon.parsing.records import MAX_NAME_CHARS, Definition, Outline
from codelode.daemon.parsing.syntax import cuts, parse, text_of

_SCRIPT = re.compile(
    r"""<!--.*?(?:-->|\Z)|<script\b(?:[^<>"']|"[^"]*"|'[^']*')*+(?<!/)>(.*?)(?:</script\s*>|\Z)""", re.DOTALL
)
_FRONT_MATTER = re.compile(r"\s*---(.*?\n)---", re.DOTALL)
_ERB_TAG = re.compile(r"<%(?!%)([#=-]*)(.*?)(?:-?%>|\Z)", re.DOTALL)
_ID = re.compile(r"""\sid=["']([\w-]+)["']""")
_ERB_CODE = Language("erb", "", "ruby", "erb_blocks")
_ERB_MARKUP = Language("erb", "", "html", "erb_elements")


def component_outline(text: str, has_front_matter: bool) -> Outline:
    """Vue, Svelte and Astro: scripts are read as TypeScript, and share no chunk with the markup around them."""
    front = _FRONT_MATTER.match(text) if has_front_matter else None
    scripts = [front] if front else []
    scripts += (match for match in _SCRIPT.finditer(text, front.end() if front else 0) if match[1])
    shadow, borders, position, row = [], {0, text.count("\n") + 1}, 0, 0
    for script in scripts:
        skipped = text.count("\n", position, script.start(1))
        shadow += ["\n" * skipped or ";", script[1]]
        row += skipped
        first = row - text.count("\n", script.start(), script.start(1))
        row, position = row + script[1].count("\n"), script.end(1)
        if row > first:
            borders |= {first, row + 1}
    structure = outline("".join(shadow), LANGUAGES["typescript"])
    structure.regions = list(pairwise(sorted(borders)))
    return structure


def erb_outline(text: str) -> Outline:
    """Ruby blocks and HTML elements of several lines. An element with an id is a symbol."""
    code, markup, position = [], [], 0
    for tag in _ERB_TAG.finditer(text):
        between, blank = text[position : tag.start()], "\n" * tag[0].count("\n")
        # A Ruby comment would hide the tags that follow on its line.
        is_comment = "#" in tag[1] or (tag[2].lstrip().startswith("#") and not blank)
        code += ["\n" * between.count("\n"), blank if is_comment else f"{tag[2]};"]
        markup += [between, f"?{blank}"]
        position = tag.end()
    structure = Outline()
    found = [
        *_parts("".join(code), _ERB_CODE, structure),
        *_parts("".join(markup) + text[position:], _ERB_MARKUP, structure),
    ]
    structure.definitions = nest(found)
    return structure


def _parts(shadow: str, language: Language, structure: Outline) -> Iterator[Definition]:
    source = shadow.encode(errors="replace")
    if not (parsed := parse(source, language)):
        return
    structure.cuts.update(cuts(parsed[0]))
    for _, captures in parsed[1]:
        node = captures["element"][0]
        start, end = node.start_point.row, node.end_point.row + 1
        if end - start == 1:
            continue
        if "tag" in captures:
            identifier = _ID.search(text_of(captures["start"][0], source))
            name = identifier[1] if identifier else f"<{text_of(captures['tag'][0], source)}>"
        else:
            identifier, name = None, text_of(node, source).partition(";")[0].strip()
        yield Definition(name[:MAX_NAME_CHARS], "element", start, start, end, is_symbol=bool(identifier))
