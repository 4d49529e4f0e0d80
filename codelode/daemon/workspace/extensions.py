"""Checks the extensions that a user maps to languages."""

import re
from collections.abc import Mapping

from codelode.contract.tools import bad_argument
from codelode.daemon.parsing.languages import LANGUAGES, language_named, language_of


def checked_extensions(mapping: Mapping[str, str], present: Mapping[str, str]) -> dict[str, str]:
    """`pyx`, `.PYX` and `*.pyx` all become `.pyx`. Without a language, an extension keeps the one that it has."""
    checked = {}
    for spelt, name in mapping.items():
        if not (match := re.fullmatch(r"\*?\.?([\w+-]+)", spelt.strip())):
            raise bad_argument(f"{spelt[:40]!r} is no file extension", "Give one such as .pyx.")
        extension = f".{match[1].lower()}"
        if not (language := language_named(name) if name else language_of(f"file{extension}", present)):
            known = ", ".join(sorted(LANGUAGES))
            raise bad_argument(
                f"there is no language {name[:40]!r}", f"Install tree-sitter-{name[:40]}, or use one of {known}."
            )
        checked[extension] = language.name
    return checked
