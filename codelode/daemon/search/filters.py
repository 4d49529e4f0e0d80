"""Turns `file_pattern` and `language` into the set of files that a search may draw on."""

import posixpath

from wcmatch import glob

from codelode.contract.tools import bad_argument
from codelode.daemon.parsing.languages import LANGUAGES, language_named
from codelode.daemon.store.reader import Reader

_File = tuple[int, str, str]
_ALSO = {"typescript": (".tsx",), "c": (".h",)}
_FLAGS = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB


def allowed_files(reader: Reader, root: str, pattern: str | None, language: str | None) -> list[int] | None:
    """None stands for all."""
    if not (pattern or language):
        return None
    files = reader.paths()
    if pattern:
        files = _matching(files, relative_path(root, pattern))
    if language:
        if not (found := language_named(language)):
            raise bad_argument(f"there is no language {language[:40]!r}", f"Use one of {', '.join(sorted(LANGUAGES))}.")
        files = [file for file in files if _is_in(*file[1:], found.name)]
    return [file[0] for file in files]


def relative_path(root: str, spelt: str) -> str:
    """However it was spelt: absolute, with `./`, with backslashes or with a slash at the end."""
    path = posixpath.normpath(spelt.strip().replace("\\", "/"))
    return "" if path in (".", root) else path.removeprefix(f"{root}/")


def _is_in(path: str, language: str, wanted: str) -> bool:
    return language == wanted or path.endswith(_ALSO.get(wanted, ()))


def _matching(files: list[_File], pattern: str) -> list[_File]:
    """A literal path first, since names may hold brackets; then a glob from the root; then one at any depth."""
    if not pattern:
        return files
    pattern = pattern.lstrip("/")
    inside = f"{pattern}/"
    if literal := [file for file in files if file[1] == pattern or file[1].startswith(inside)]:
        return literal
    for prefix in ("", "**/") if "/" in pattern else ("**/",):
        folder = [] if pattern.endswith("*") and "/" in pattern else [f"{prefix}{pattern}/**"]
        try:
            matcher = glob.compile([prefix + pattern, *folder], flags=_FLAGS)
        except Exception as error:  # wcmatch raises several unrelated kinds.
            raise bad_argument(f"`file_pattern` is no usable glob: {error}", "Simplify it.") from None
        if found := [file for file in files if matcher.match(file[1])]:
            return found
    return []
