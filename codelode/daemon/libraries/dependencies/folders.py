"""The folders of a project in which to look for manifests."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from codelode.daemon.libraries.dependencies.view import View

MAX_FOLDERS = 2000
_DEPTH = 2
_MAX_PATTERNS = 500
_NOT_OWN = re.compile(
    r"\..*|node_modules|bower_components|site-packages|__pycache__|vendor|third[_-]?party|target|dist|tmp"
    r"|_*fixtures_*|testdata"
)


def project_folders(view: View) -> list[str]:
    """The root and two levels below it, nearest first."""
    found = level = [""]
    for _ in range(_DEPTH):
        level = [child for folder in level for child in _children(view, folder)]
        if len(found) + len(level) > MAX_FOLDERS:
            view.complain("", f"only the first {MAX_FOLDERS:,} folders were searched for manifests")
        level = [folder for folder in level[: MAX_FOLDERS - len(found)] if not is_environment(view, folder)]
        found = found + level
    return found


def is_environment(view: View, folder: str) -> bool:
    return view.has(folder, "pyvenv.cfg") or "conda-meta" in view.listing(folder).folders


def members(view: View, manifest: str, patterns: Iterable[str]) -> list[str]:
    """The folders that a workspace's globs name. One that starts with `!` takes folders away."""
    import bracex

    included: dict[str, None] = {}
    excluded: set[str] = set()
    allowance = _MAX_PATTERNS
    for pattern in patterns:
        try:
            spellings = bracex.expand(pattern.removeprefix("!"), limit=_MAX_PATTERNS) if len(pattern) < 1000 else []
        except (bracex.ExpansionLimitException, RecursionError):
            spellings = []
        allowance -= len(spellings)
        if pattern and (allowance < 0 or not spellings):
            view.complain(manifest, f"its workspace patterns are read only up to {_MAX_PATTERNS} alternatives")
            break
        for spelling in spellings:
            whole = beside(manifest, spelling)
            if whole is None:
                view.complain(manifest, f"the workspace {spelling} is outside the project and is not read")
            elif pattern.startswith("!"):
                excluded.update(_matching(view, whole))
            else:
                included |= dict.fromkeys(_matching(view, whole))
    return [folder for folder in included if folder not in excluded]


def beside(file: str, path: str) -> str | None:
    """Where a path that is written in a file points, or None if that is outside the project."""
    whole = posixpath.normpath(posixpath.join(posixpath.dirname(file), path.replace("\\", "/")))
    return None if whole.split("/")[0] in ("", "..") else "" if whole == "." else whole


def upwards(folder: str) -> Iterator[str]:
    """The folder, then each above it, up to the root."""
    while folder.strip("/"):
        yield folder
        folder = posixpath.dirname(folder)
    yield folder


def _matching(view: View, pattern: str) -> list[str]:
    found = [""]
    for part in filter(None, pattern.split("/")):
        if part == "**":
            seen = set(found)
            for folder in found:  # It grows as it is walked.
                if len(found) < MAX_FOLDERS:
                    found += [child for child in _children(view, folder) if child not in seen]
        else:
            found = [
                posixpath.join(folder, name)
                for folder in found
                for name in view.listing(folder).folders
                if name == part or (fnmatchcase(name, part) and name != "node_modules" and name[0] != ".")
            ]
    return found


def _children(view: View, folder: str) -> list[str]:
    return [posixpath.join(folder, name) for name in view.listing(folder).folders if not _NOT_OWN.fullmatch(name)]
