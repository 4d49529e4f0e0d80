"""Python requirements: one by one, and in pip's files with their includes."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from codelode.daemon.libraries.dependencies.findings import scope_of
from codelode.daemon.libraries.dependencies.folders import beside
from codelode.daemon.libraries.dependencies.view import View
from codelode.daemon.libraries.records import RUNTIME, TRANSITIVE, canonical

CONSTRAINT = "constraint"  # In place of a scope: it gives a version, and does not ask for the library.
_MAX_FILES = 100
_MAX_MISTAKES = 5
_FILE = re.compile(r"(.*[._-])?requirements([._-].*)?\.(txt|in)", re.IGNORECASE)
_INCLUDE = re.compile(r"(-r|-c|--requirement|--constraint)[\s=]*(.+)")
_LOCATION = re.compile(r"[./\\~$]|[\w+]+:|[\w.-]+[/\\]|[\w.+-]+\.(whl|zip|tar\.gz)\b")
_EGG = re.compile(r"\w+\+\w+://.*[#&]egg=([\w.-]+)")
_ASKED_FOR = re.compile(r"-r |\((\S*/)?(pyproject\.toml|setup\.\w+)")


class Wanted(NamedTuple):
    name: str
    version: str
    scope: str
    path: str = ""


class _File(NamedTuple):
    wanted: list[Wanted]
    includes: list[tuple[str, bool]]  # The path, and whether it holds constraints.
    mistakes: list[str]


def parse_requirement(text: str, scope: str) -> Wanted | None:
    """None for one that is a local path. Raises ValueError."""
    from packaging.requirements import Requirement

    requirement = Requirement(text)
    pins = [pin.version for pin in requirement.specifier if pin.operator in ("==", "===") and "*" not in pin.version]
    is_local = (requirement.url or "").startswith(("file:", ".", "{root", "$"))
    return None if is_local else Wanted(canonical(requirement.name), pins[0] if pins else "", scope)


def requirements_in(view: View, folder: str) -> Iterator[Wanted]:
    paths = [name for name in view.listing(folder).files if _FILE.fullmatch(name)]
    if "requirements" in view.listing(folder).folders:
        names = view.listing(posixpath.join(folder, "requirements")).files
        paths += [f"requirements/{name}" for name in names if name.endswith((".txt", ".in"))]
    pending = [(posixpath.join(folder, path), CONSTRAINT if "constraint" in path else scope_of(path)) for path in paths]
    for path, scope in pending:  # It grows as includes are found.
        file = view.parse(path, _parse_file) or _File([], [], [])
        for mistake in file.mistakes:
            view.complain(path, mistake)
        for wanted in file.wanted:
            yield wanted._replace(
                scope=scope if wanted.scope == RUNTIME or scope == CONSTRAINT else wanted.scope, path=path
            )
        for written, constrains in file.includes:
            target = None if "://" in written or "\0" in written else beside(path, written)
            if target is None:
                view.complain(path, "it includes a URL or a file outside the project, which is not read")
            elif not view.watch(target):
                view.complain(path, f"it includes {written}, which is missing")
            elif len(pending) >= _MAX_FILES:
                view.complain(path, f"includes after the first {_MAX_FILES} files are not read")
            elif (entry := (target, CONSTRAINT if constrains else scope)) not in pending:
                pending.append(entry)


def _parse_file(text: str) -> _File:
    file = _File([], [], [])
    # An entry is a line, its continuations, and the indented comments in which a compiler says who asked for it.
    for entry in re.finditer(r"^[ \t]*([^#\s](?:.*\\\n)*.*)((?:\n[ \t]+#.*)*)", text, re.M):
        line, *comment = re.split(r"\s#", entry[1].replace("\\\n", ""), maxsplit=1)
        before, via, askers = "".join((*comment, entry[2])).partition(" via")
        is_indirect = via and not before.strip("# \n\t") and not _ASKED_FOR.search(askers)
        scope = TRANSITIVE if is_indirect else RUNTIME
        if include := _INCLUDE.fullmatch(line.strip()):
            file.includes.append((include[2].strip("\"'"), include[1] in ("-c", "--constraint")))
        elif egg := _EGG.search(line[:2000]):
            file.wanted.append(Wanted(canonical(egg[1]), "", scope))
        elif not line.startswith("-") and not _LOCATION.match(line):
            try:
                file.wanted.extend(filter(None, [parse_requirement(re.split(r"\s--", line)[0].strip(), scope)]))
            except ValueError:
                # The line is not quoted, since an include can name any file of the project.
                if len(file.mistakes) < _MAX_MISTAKES:
                    file.mistakes.append(f"line {text.count(chr(10), 0, entry.start()) + 1} is not a requirement")
    return file
