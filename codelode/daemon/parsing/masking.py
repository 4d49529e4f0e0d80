"""Masks recognisable credentials before text is stored, embedded or returned. Line numbers are kept."""

import re

MASK = "[masked]"
_VALUE = r"(?=[^\s\"']*\d)(?=[^\s\"']*[A-Za-z])[\w+/=.~!@#%^&*-]{16,}"

# Each pattern begins with a literal, which makes scanning fast. Group 1 is the secret.
_TOKENS = [
    re.compile(pattern)
    for pattern in (
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----"
        r"((?:(?!-----)[\s\S]){0,400}?[A-Za-z0-9+/]{32}(?:(?!-----)[\s\S]){0,20000})-----END",
        r"gh[pousr]_([A-Za-z0-9]{30,})",
        r"github_pat_(\w{30,})",
        r"glpat-([\w-]{20,})",
        r"A(?:KIA|SIA|Iza)([A-Z0-9]{16}\b|[\w-]{35})",
        r"xox[abeprs]-([A-Za-z0-9-]{10,})",
        r"sk(?<!\wsk)(?:-|_live_|_test_)((?=[\w-]*\d)[\w-]{24,})",
        r"hf_([A-Za-z0-9]{30,})",
        r"npm_([A-Za-z0-9]{36})",
        r"pypi-(Ag[\w-]{50,})",
        r"eyJ(?<![\w-]eyJ)([\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})",
        r"://[^\s/:@\"']{0,100}:([^\s/@\"'{}$<>]{6,200})@",
        rf"Bearer ({_VALUE})",
    )
]
# Matched against the text in lower case: a value given to a name that says it is secret. Notebooks escape quotes.
_ASSIGNMENTS = [
    re.compile(
        rf"{word}(?:_?key)?(?:\\?[\"'])?\]?(?:[ \t]*:[ \t]*\w+)?[ \t]*(?::=|=>|=|:)[ \t]*"
        rf"(?P<quote>\\?[\"'])?(?P<value>{_VALUE})(?=[\s\"';,\\]|$)"
    )
    for word in ("secret", "token", "passw(?:or)?d", "key(?:(?<=apikey)|(?<=api[_-]key)|(?<=access_key))")
]
_WORD = r"(?:[A-Z]?[a-z]+|[A-Z]+)\d{0,3}"
_SEPARATED_WORDS = re.compile(rf"{_WORD}(?:[-_./](?:{_WORD}|\d{{1,3}})){{2,}}")
_EXPRESSION = re.compile(r"[&*!]?[A-Za-z_][\w.]*")
_PIECES = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_SHELL_ASSIGNMENT = re.compile(r"[A-Z_]+=")


def mask_secrets(text: str) -> str:
    for pattern in _TOKENS:
        text = _masked(text, [match.span(1) for match in pattern.finditer(text)])
    lowered = text.replace("\u0130", "I").lower()  # The one letter whose lower case is longer.
    matches = (match for pattern in _ASSIGNMENTS for match in pattern.finditer(lowered))
    return _masked(text, sorted({match.span("value") for match in matches if _is_secret(text, match)}))


def _is_secret(text: str, match: re.Match[str]) -> bool:
    """Not if the value is a phrase such as `X-CSRF-Token-v2`, or a variable such as `base64EncodedToken`."""
    value = text[match.start("value") : match.end("value")]
    if _SEPARATED_WORDS.fullmatch(value):
        return False
    if match["quote"] or _SHELL_ASSIGNMENT.fullmatch(text, match.start(), match.start("value")):
        return True
    return not (_EXPRESSION.fullmatch(value) and len(value) > 3.5 * len(_PIECES.findall(value)))


def _masked(text: str, spans: list[tuple[int, int]]) -> str:
    pieces, position = [], 0
    for start, end in spans:
        if start >= position:
            pieces += [text[position:start], re.sub(r"\S[^\n]*", MASK, text[start:end])]
            position = end
    return "".join([*pieces, text[position:]])
