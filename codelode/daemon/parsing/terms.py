"""Text to search terms, the same way for code and for queries.

`loadUserPrefs` and `load_user_prefs` both give the stems of load, user, prefs and loaduserprefs. Chinese, Japanese
and Korean give each character and each pair. Terms hold no ASCII punctuation, so none can be FTS5 syntax.
"""

import re
import threading
import unicodedata

import Stemmer

MAX_WORD_CHARS = 80  # Longer runs are encoded data.
MAX_REMEMBERED_WORDS = 200_000
_SEPARATORS = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == ord("_") else 32 for byte in range(256))
_PARTS = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+|\d+")
_UNSPACED = re.compile("([\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff]+)")
_ACCENTS = re.compile("[\u0300-\u036f]")
# Vowel signs of Indic scripts and Thai are no letters to `\w`, though they stand inside words.
_WORDS = re.compile(r"[\w\u0900-\u0963\u0966-\u0e7f]+")
_stemmer, _stemmer_lock = Stemmer.Stemmer("english", 0), threading.Lock()


def terms(text: str) -> str:
    """All terms in order, separated by spaces."""
    return " ".join(map(_memo.__getitem__, text.encode(errors="replace").translate(_SEPARATORS).split()))


def fold(name: str) -> str:
    """A name without its case style."""
    return name.replace("_", "").replace("-", "").lower()


def name_token(folded: str) -> str:
    """One term that stands for a whole folded name, whatever punctuation it holds."""
    return folded if folded.isalnum() else "0" + "".join(filter(str.isalnum, folded))


def parts(text: str) -> list[str]:
    """The stems of the words in a name or phrase, without the terms for whole identifiers."""
    return " ".join([_memo[piece.encode(errors="replace")] for piece in _PARTS.findall(text)]).split()


def forget_words() -> None:
    _memo.clear()


def _word_terms(word: str) -> list[str]:
    if len(word) > MAX_WORD_CHARS:
        return []
    pieces = _PARTS.findall(word)
    if len(pieces) > 1:
        pieces.append(word.replace("_", ""))
    with _stemmer_lock:
        return list(_stemmer.stemWords([piece.lower() for piece in pieces]))


def _unicode_terms(run: str) -> list[str]:
    found: list[str] = []
    plain = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", run)))
    for word in _WORDS.findall(plain):
        for number, piece in enumerate(_UNSPACED.split(word)):
            found += [*piece, *map(str.__add__, piece, piece[1:])] if number % 2 else _word_terms(piece)
    return found


class _Memo(dict[bytes, str]):
    def __missing__(self, run: bytes) -> str:
        found = " ".join(_word_terms(run.decode()) if run.isascii() else _unicode_terms(run.decode()))
        if len(self) > MAX_REMEMBERED_WORDS:
            self.clear()
        if len(run) <= MAX_WORD_CHARS:
            self[run] = found
        return found


_memo = _Memo()
