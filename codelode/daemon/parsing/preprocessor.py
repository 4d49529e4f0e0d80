"""Rewrites what a grammar cannot read, mostly macros, before it is parsed. Every row stays where it is."""

import re
from collections.abc import Callable

_MACRO = r"[A-Z][A-Z0-9]*_[A-Z0-9_]++(?:\((?:[^()\n/]|\([^()\n/]*\))*+\))?+"
_KEYWORDS = (
    "static|inline|extern|const|constexpr|explicit|virtual|friend|template|struct|class|void|bool|int|char|unsigned"
)
# Alone on its line, with no semicolon: an attribute, or the opening of a namespace. As a comment it stays attached
# to the definition below.
_ALONE = re.compile(rf"\n(?<!\\\n)[ \t]*+{_MACRO}[ \t]*+(?=\n(?![ \t]*[{{:]))")
# Group 1 is kept and the rest is dropped.
_ATTRIBUTES = [
    re.compile(pattern)
    for pattern in (
        rf"(\n[ \t]*+(?:(?:static|inline|extern|constexpr) )*+)(?:{_MACRO} +(?=(?:{_KEYWORDS})\b|[\w:]++[ *&]+\w+\())+",
        r"((?:class|struct) )[A-Z][A-Z0-9_]++(?:\([^()\n]*\))? +(?=(?!final\b)\w+\s*(?:final\s*)?[:{])",
        r"( )(?=[A-Z]+_[A-Z_]*(?:ATTRIBUTE_|GUARDED_BY|NOEXCEPT|NOTHROW"
        r"|LOCKS?_(?:REQUIRED|EXCLUDED|FUNCTION|RETURNED)))"
        rf"(?<!define )(?<!def )(?<!if ){_MACRO}",
    )
]
_LAST_BRANCH = re.compile(r"\n[ \t]*#[ \t]*el(?:se|if)\b.*+((?:\n(?![ \t]*#[ \t]*(?:if|el|endif)).*+)*+)")
_ITEM_MACRO = re.compile(
    r"^( *)\w+! \{(?=\n\s*(?:///|#!?\[|(?:pub|fn|async|impl|struct|enum|mod|use)\b))", re.MULTILINE
)
_DIRECTIVE = re.compile(r"^# *(?:if|el|endif).*", re.MULTILINE)
_WRAPPED_CONSTRUCTOR = re.compile(r"(\bclass \w+(?:<[^\n{]*>)?)\n *((?:@?\w+ )*constructor\()")


def prepared(text: str, language_name: str) -> str:
    return _REWRITES.get(language_name, str)(text)


def _without_macros(text: str) -> str:
    text = _ALONE.sub("\n//", text)
    for pattern in _ATTRIBUTES:
        text = pattern.sub(r"\1", text)
    return _LAST_BRANCH.sub(_balanced, text)


def _balanced(branch: re.Match[str]) -> str:
    """When each branch of an `#if` opens the same block, only the first may be seen."""
    return branch[0] if branch[1].count("{") == branch[1].count("}") else "\n" * branch[0].count("\n")


_REWRITES: dict[str, Callable[[str], str]] = {
    "c": _without_macros,
    "cpp": _without_macros,
    # The grammar skips every `#else` branch.
    "haskell": lambda text: _DIRECTIVE.sub("", text),
    # A primary constructor that begins on the line after its class's name loses the rest of the file.
    "kotlin": lambda text: _WRAPPED_CONSTRUCTOR.sub(r"\1 \2\n", text),
    # The grammar sees only tokens in `cfg_unix! { ... }`, but reads items in an `extern` block.
    "rust": lambda text: _ITEM_MACRO.sub(r"\1extern {", text),
}
