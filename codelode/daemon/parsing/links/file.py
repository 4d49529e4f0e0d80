"""One file's text to its facts: by syntax where its language has link queries, and otherwise by spelling."""

import re
from collections import defaultdict
from contextlib import suppress
from typing import Any

from codelode.daemon.parsing.file import outline_of
from codelode.daemon.parsing.languages import Language
from codelode.daemon.parsing.links.dialects import DIALECTS
from codelode.daemon.parsing.links.extraction import Extraction
from codelode.daemon.parsing.links.facts import CALLS, NO_FACTS, REFERENCES, UNKNOWN, Declared, Facts
from codelode.daemon.parsing.records import Definition, walk
from codelode.daemon.parsing.syntax import matches_in

_WORD = re.compile(r"([^\W\d]\w{0,119})(\s*[(<{]|[!?]\()?")
_COMMENT = re.compile(r"\s*(//|/\*|\*\s|#\s|--\s)")
_WITHOUT_BRACKETS = ("bash", "haskell", "elixir", "erb", "scala", "vue", "svelte")  # Any mention may be a call.


def facts_of(text: str, language: Language, use_syntax: bool = True) -> Facts:
    structure, dialect = outline_of(text, language, use_syntax), DIALECTS.get(language.name)
    definitions = [definition for definition in walk(structure.definitions) if definition.name and definition.is_symbol]
    if structure.tree and dialect and dialect.queries:
        root, source = structure.tree
        with suppress(RecursionError):
            matches = matches_in(root, language.grammar, __package__, dialect.queries)
            return _with_hidden(Extraction(source, dialect, definitions, matches).facts(), text, source, definitions)
    return _by_spelling(structure.content or text.split("\n"), definitions, language.name in _WITHOUT_BRACKETS)


def _with_hidden(facts: Facts, text: str, source: bytes, definitions: list[Definition]) -> Facts:
    """Macros and `#else` branches are kept from the parser. The names in them count by their spelling."""
    if (parsed := source[:-1].decode()) != text:
        lines, seen = text.split("\n"), parsed.split("\n")
        hidden = [line if line != other else "" for line, other in zip(lines, seen, strict=True)]
        for name, rows in _by_spelling(hidden, definitions, False).uses.items():
            if lost := [row for row in rows if name not in seen[row[0] - 1]]:
                facts.uses.setdefault(name, []).extend(lost)
    return facts


def _by_spelling(lines: list[str], definitions: list[Definition], is_any_a_call: bool) -> Facts:
    declared, owners = list(NO_FACTS.definitions), [0] * len(lines)
    for number, d in enumerate(definitions, 1):
        declared.append(
            Declared(d.qualified_name, d.kind, d.name_row + 1, owners[d.name_row], 0, -1, 0, True, False)[:]
        )
        owners[d.start_row : d.end_row] = [number] * (d.end_row - d.start_row)
    unseen = {(definition.name_row, definition.name) for definition in definitions}
    uses: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
    for row, line in enumerate(lines):
        for word, bracket in () if _COMMENT.match(line) else _WORD.findall(line):
            if (row, word) in unseen:
                unseen.remove((row, word))
            else:
                uses[word].append((row + 1, CALLS if bracket or is_any_a_call else REFERENCES, UNKNOWN, owners[row]))
    return NO_FACTS._replace(definitions=declared, uses=dict(uses))
