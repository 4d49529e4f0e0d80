"""What a query asks for, worked out by fixed rules."""

import re
from dataclasses import dataclass

from codelode.daemon.parsing.terms import fold, parts, terms

MAX_TERMS, MAX_NAMES = 48, 96
_FILLER = frozenset(
    terms(
        "a about an and any are as at be been being by can could did do does done for from had has have how i "
        "if in into is it its me my of on or our s should so such than that the their them then there these they this "
        "those to under us via was we were what when where which while who why will with within would you your"
    ).split()
)
# Words that say what is being done to the code more than which code it is.
VAGUE = frozenset(
    terms(
        "add all allow also avoid better case change code correct correctly don drop ensure fix function handle "
        "implement improve instead logic make method missing more move new no not now only prevent properly refactor "
        "remove rename replace simplify some support t unused update use work"
    ).split()
)
_NAME = re.compile(r"[$@]?[^\W\d][\w$]*(?:(?:\.|::|:|#|->|\\|-)[\w$]+)*[?!']?")
_LOOKS_LIKE_CODE = re.compile(r"_|\$|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}|\w(\.|::|#|->)\w")
QUALIFIER = re.compile(r"\.|::|:|#|->|\\")
_ASKS_FOR_TESTS = re.compile(
    r"(?i:\b(unit)?(tests?|specs?|tested|testing)\b|\btest_|_test\b)|\b[Tt]est[A-Z]|[a-z]Tests?\b"
)
_FILE_NAME = re.compile(r"[\w./-]*\w\.[A-Za-z]\w{0,7}\b")


@dataclass(frozen=True, slots=True)
class Name:
    text: str
    pieces: tuple[str, ...]  # Folded; the last is the bare name, and the others qualify it.
    is_code: bool  # Written as only an identifier is, so that it is no ordinary word.


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    terms: tuple[str, ...]  # Distinct, without filler words.
    sequence: tuple[str, ...]  # The words as they follow each other.
    names: tuple[Name, ...]  # Whatever might name a symbol: each word, and each two or three together.
    is_identifier: bool
    asks_for_tests: bool
    file_names: tuple[str, ...]


def analyse(text: str) -> Query:
    text = text.strip()
    bare = text.strip("`'\"").removesuffix("()")
    is_identifier = bool(_NAME.fullmatch(bare)) and (bare.isascii() or bool(_LOOKS_LIKE_CODE.search(bare)))
    everything = terms(text).split()
    wanted = everything if is_identifier else [term for term in everything if term not in _FILLER] or everything
    return Query(
        text,
        tuple(dict.fromkeys(wanted))[:MAX_TERMS],
        tuple(parts(text))[: 4 * MAX_TERMS],
        (name_of(bare, is_code=True),) if is_identifier else _names(text),
        is_identifier,
        bool(_ASKS_FOR_TESTS.search(text)),
        tuple(name.lower().removeprefix("./") for name in _FILE_NAME.findall(text[:2000])[:8]),
    )


def name_of(text: str, is_code: bool = True) -> Name:
    return Name(text, tuple(fold(piece) for piece in QUALIFIER.split(text)), is_code)


def is_plain_word(query: Query) -> bool:
    return query.text.isalpha() and not _LOOKS_LIKE_CODE.search(query.text)


def _names(text: str) -> tuple[Name, ...]:
    words = [word.rstrip("?!'") for word in _NAME.findall(text)[:MAX_NAMES]]
    names = []
    for number, word in enumerate(words):
        is_code = bool(_LOOKS_LIKE_CODE.search(word)) or f"`{word}`" in text or f"{word}(" in text
        if is_code or terms(word) not in _FILLER:
            names.append(name_of(word, is_code))
        runs = ("".join(words[number : number + size]) for size in (2, 3) if number + size <= len(words))
        names += [Name(run, (fold(run),), False) for run in runs]
    return tuple(names[:MAX_NAMES])
