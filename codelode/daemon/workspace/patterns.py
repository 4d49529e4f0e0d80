"""One list of gitignore patterns, other than git's own. RE2 matches them, so no pattern can take long."""

import re
import unicodedata
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

import re2
from pathspec import GitIgnoreSpec
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

MAX_PATTERNS, MAX_PATTERN_CHARS = 10_000, 1000
_BATCH_CHARS, _PATTERN_OVERHEAD = 4000, 20
_UNCLOSED = re.compile(r"(?<!\\)\[[^\]]*$")
_QUIET = re2.Options()
_QUIET.log_errors = False


class Verdict(NamedTuple):
    excludes: bool
    forces: bool  # Brings the path in even if git ignores it.
    rule: str  # The pattern and where it stands.


class _Matcher:
    """RE2 compiles a set of patterns within a fixed amount of memory, so a long list is matched in batches."""

    def __init__(self, texts: list[str]) -> None:
        self._batches: list[tuple[int, GitIgnoreSpec]] = []
        start = size = 0
        for end, text in enumerate(texts, 1):
            size += len(text) + _PATTERN_OVERHEAD
            if size >= _BATCH_CHARS or end == len(texts):
                self._batches.append((start, GitIgnoreSpec.from_lines(texts[start:end], backend="re2")))
                start, size = end, 0

    def deciding(self, path: str) -> int | None:
        for start, spec in reversed(self._batches):
            if (index := spec.check_file(path, separators=()).index) is not None:
                return start + index
        return None


class Patterns:
    """Paths are relative to the folder that the patterns are for. A folder's path ends with a slash."""

    def __init__(self, origin: str, lines: Iterable[str], *, may_force: bool = False) -> None:
        self.origin, self.problems = origin, list[str]()
        self._lines: list[tuple[int, str]] = []
        for number, line in enumerate(lines, 1):
            if not line.strip() or line.startswith("#"):
                continue
            if len(self._lines) == MAX_PATTERNS:
                self.problems.append(f"patterns past the limit of {MAX_PATTERNS:,} are not used")
                break
            if problem := problem_with(line):
                self.problems.append(f"line {number} {problem} and is not used")
            else:
                self._lines.append((number, composed(line if line.endswith("\\ ") else line.rstrip())))
        texts = [text for _, text in self._lines]
        self._for_files = _Matcher(texts)
        # pathspec ranks a match of the last name above one of a folder on the way, so a folder is asked as a file is.
        self._for_folders = _Matcher([text.removesuffix("/") for text in texts])
        negations = [text[1:] for text in texts if text.startswith("!")]
        self.may_force = may_force and bool(negations)
        exclusions = [text for text in texts if self.may_force and not text.startswith("!")]
        self._exclusions = _Matcher(exclusions)
        self._routes = [_route(text) for text in negations if self.may_force and _is_anchored(text)]

    def __bool__(self) -> bool:
        return bool(self._lines)

    def verdict(self, path: str) -> Verdict | None:
        path = composed(path)
        index = (self._for_folders if path.endswith("/") else self._for_files).deciding(path.rstrip("/"))
        if index is None:
            return None
        number, text = self._lines[index]
        excludes = not text.startswith("!")
        forces = self.may_force and not excludes and self._forces(text[1:], path)
        return Verdict(excludes, forces, f"`{text}` in {self.origin}:{number}")

    def leads_into(self, folder: str) -> bool:
        """Whether a `!` pattern spells out a way through this folder."""
        names = composed(folder).rstrip("/").split("/")
        return any(_follows(names, route) for route in self._routes)

    def _forces(self, text: str, path: str) -> bool:
        """`/*` and then `!/src` only narrows the project; it does not ask for `src/node_modules`."""
        if self._exclusions.deciding(path) is None:
            return True
        name = text.rpartition("/")[2]
        return _is_anchored(text) and bool(name.strip("*")) and fnmatchcase(path.rpartition("/")[2], name)


def problem_with(pattern: str) -> str:
    if len(pattern) > MAX_PATTERN_CHARS:
        return f"is over the limit of {MAX_PATTERN_CHARS:,} characters"
    if "\0" in pattern or "\n" in pattern:
        return "has a NUL or a line break"
    if has_unclosed_bracket(pattern):
        return "has an unclosed ["
    try:
        expression, _ = GitIgnoreSpecPattern.pattern_to_regex(pattern)
        if expression and ("[" in pattern or "\\" in pattern or not pattern.isascii()):
            re2.compile(re.compile(expression).pattern, _QUIET)
    except (ValueError, re.error, re2.error):
        return "is no gitignore pattern"
    return "" if expression else "matches nothing"


def has_unclosed_bracket(pattern: str) -> bool:
    return "[" in pattern and not pattern.startswith("#") and bool(_UNCLOSED.search(pattern[:MAX_PATTERN_CHARS]))


def composed(text: str) -> str:
    """An accented letter may be stored as one character and typed as two."""
    return text if text.isascii() else unicodedata.normalize("NFC", text.encode(errors="replace").decode())


def _is_anchored(text: str) -> bool:
    return "/" in text.rstrip("/") and not text.startswith("**/")


def _route(text: str) -> list[str]:
    names = text.strip("/").split("/")
    while names and not names[-1].strip("*"):
        names.pop()
    return names


def _follows(names: list[str], route: list[str]) -> bool:
    for name, step in zip(names, route, strict=False):
        if step == "**":
            return True
        if not fnmatchcase(name, step):
            return False
    return len(names) <= len(route)
