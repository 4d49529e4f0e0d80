"""Masks recognisable credentials before text is stored, embedded or returned. Line numbers are kept."""

import re

import re2

MASK = "[masked]"
_VALUE = r"(?=[^\s\"']*\d)(?=[^\s\"']*[A-Za-z])[\w+/=.~!@#%^&*-]{16,}"
# Between quotes it may hold any punctuation, unless it begins as a placeholder does.
_QUOTED = r"(?![{<]|[$%#][{(]|\$[A-Z_]+\b)(?=[^\s\"']*\d)(?=[^\s\"']*[A-Za-z])[^\s\"'`\\]"

# Issuers' formats: the prefix, which stays, and the secret. RE2 finds them all in one pass.
_FORMATS = {
    r"gh[pousr]_": r"[A-Za-z0-9]{30,}",
    r"github_pat_": r"\w{30,}",
    r"gl(?:pat|ptt|rt|dt|cbt)-": r"[\w-]{20,}",
    r"A[KS]IA": r"[A-Z0-9]{16}\b",
    r"AIza": r"[\w-]{35}",
    r"GOCSPX-|ya29\.": r"[\w-]{24,}",
    r"xox[abceprs]-|xapp-": r"[A-Za-z0-9-]{10,}",
    r"hooks\.slack\.com/services/": r"T\w+/B\w+/\w{16,}",
    r"discord(?:app)?\.com/api/webhooks/": r"\d+/[\w-]{30,}",
    r"\b[sr]k_(?:live|test)_|whsec_": r"[A-Za-z0-9]{16,}",
    r"hf_|gsk_|r8_|xai-|pplx-|lin_api_|dckr_pat_|sq0(?:atp|csp)-": r"[A-Za-z0-9]{30,}",
    r"npm_": r"[A-Za-z0-9]{36}",
    r"pypi-": r"Ag[\w-]{50,}",
    r"shp(?:at|ca|pa|ss)_|do[opr]_v1_|\bdapi|rubygems_|sbp_|pul-|\bkey-|PMAK-": r"[a-f0-9]{24}[a-f0-9-]{8,}",
    r"\bSG\.": r"[\w-]{16,}\.[\w-]{30,}",
    r"\bhv[sb]\.": r"[A-Z][\w-]{23,}",
    r"AGE-SECRET-KEY-": r"[A-Z0-9]{50,}",
    r"\b\d{8,10}:AA": r"[\w-]{33}",
    r"(?:Account|SharedAccess)Key=": r"[A-Za-z0-9+/]{40,}=*",
    r"Authorization[\"']?[:=,] ?[\"']?Basic ": r"[A-Za-z0-9+/]{12,}=*",
}
_ISSUED = re2.compile("|".join(f"(?:{prefix})({secret})" for prefix, secret in _FORMATS.items()))
# Those that need to look around. Each begins with a literal, which makes scanning fast. Group 1 is the secret.
_TOKENS = [
    re.compile(pattern)
    for pattern in (
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----"
        r"((?:(?!-----)[\s\S]){0,400}?[A-Za-z0-9+/]{32}(?:(?:(?!-----)[\s\S]){0,20000}(?=-----END)|[A-Za-z0-9+/=\n]*))",
        r"sk-(?<!\wsk-)((?=[\w-]*\d)[\w-]{24,})",
        r"eyJ(?<![\w-]eyJ)([\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})",
        r"://[^\s/:@\"']{0,100}:([^\s/@\"'{}$<>]{6,200})@",
        rf"Bearer ({_VALUE})",
    )
]
_KEY_KINDS = ("api", "access", "private", "signing", "encryption", "master")
# Matched against the text in lower case: a value given to a name that says it is secret. Notebooks escape quotes.
_ASSIGNMENTS = [
    re.compile(
        rf"{word}(?:_?key(?:_base)?)?(?:\\?[\"'])?\]?(?:[ \t]*:[ \t]*\w+)?[ \t]*(?::=|=>|=|:)[ \t]*"
        rf"(?P<quote>b?\\?[\"'`])?(?P<value>(?(quote){_QUOTED}{{{shortest},}}|{_VALUE}))(?=[\s\"'`;,\\]|$)"
    )
    for word, shortest in (
        ("secret", 16),
        ("token", 16),
        ("pass(?:w(?:or)?d|phrase)", 8),
        (f"key(?:{'|'.join(f'(?<={kind}key)|(?<={kind}[_-]key)' for kind in _KEY_KINDS)})", 16),
    )
]
_WORD = r"(?:[A-Z]?[a-z]+|[A-Z]+)\d{0,3}"
_SEPARATED_WORDS = re.compile(rf"{_WORD}(?:[-_./](?:{_WORD}|\d{{1,3}})){{2,}}")
_EXPRESSION = re.compile(r"[&*!]?[A-Za-z_][\w.]*")
_PIECES = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_SHELL_ASSIGNMENT = re.compile(r"[A-Z_]+=")


def mask_secrets(text: str) -> str:
    text = _masked(text, [match.span(match.lastindex) for match in _ISSUED.finditer(text)])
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
