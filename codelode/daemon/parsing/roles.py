"""What a file is for, by its path, language and first lines. It orders embedding and ranking, and hides nothing."""

import re

from codelode.daemon.parsing.languages import Language

ROLES = ("source", "docs", "example", "test", "vendored", "data")  # Most useful first.
_BY_PATH = {
    "vendored": re.compile(
        r"(^|/)(vendor|vendored|third[_-]?party|node_modules|dist|generated)/"
        r"|\.min\.\w+$|\.pb\.\w+$|_pb2\.py$|[._]generated\.\w+$|[.-]lock\.\w+$"
    ),
    "test": re.compile(
        r"(^|/|[._-])(?i:tests?|specs?|e2e|testdata|fixtures?|mocks?)_*/|[a-z]Tests?/"
        r"|(^|/)(test_[^/]*|conftest\.py|tests?\.\w+)$|[._-](test|tests|spec|unittest)\.\w+$"
        r"|[a-z](Tests?|Spec|Suite)\.\w+$|\.bats$"
    ),
    "example": re.compile(r"(^|/)_?(?i:examples?|samples?|demos?|bench|benches|benchmarks?)/|[._-]bench(mark)?\.\w+$"),
}


_GENERATED = re.compile(
    r"^\W*(?:Code |Th\w+ file (?:is|was) )?(?:Auto-?|automatically )?generated (?:by|from)\b"
    r"|@generated\b|generated.{0,80}do not edit",
    re.I | re.M,
)


def role_of(path: str, language: Language, text: str) -> str:
    if language.role == "data":
        return "data"
    if _GENERATED.search(text, 0, 400):
        return "vendored"
    return next((role for role, pattern in _BY_PATH.items() if pattern.search(path)), language.role)
