"""A Python project's dependencies. A version comes from its lock file, else a pin, else its virtual environment."""

import os
import posixpath
import re
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

from codelode.daemon.libraries.dependencies.environments import Environment, distributions_in
from codelode.daemon.libraries.dependencies.findings import Findings, scope_of
from codelode.daemon.libraries.dependencies.folders import members, upwards
from codelode.daemon.libraries.dependencies.formats import strings, table
from codelode.daemon.libraries.dependencies.requirements import CONSTRAINT, Wanted, parse_requirement, requirements_in
from codelode.daemon.libraries.dependencies.view import View
from codelode.daemon.libraries.records import DEVELOPMENT, RUNTIME, TRANSITIVE, Dependency, canonical

_Pins = dict[str, list[tuple[str, str]]]  # By name, each version with the file that gives it.
_POETRY_EXACT = re.compile(r"=*\s*(\d[\w.+!-]*)")


class _Project(NamedTuple):
    wanted: list[Wanted]
    own: set[str]  # Its name, and those that it takes from folders.
    workspaces: list[str]
    mistakes: list[str]


class _Lock(NamedTuple):
    versions: list[tuple[str, str]]
    own: set[str]


def survey(view: View, folders: list[str], environments: list[Environment], findings: Findings) -> None:
    wanted: dict[str, list[Wanted]] = {}
    locked: dict[str, _Pins] = {}
    installed: dict[str, _Pins] = {}
    own: set[str] = set()
    pending = list(folders)
    for folder in pending:  # It grows as workspaces are found.
        if folder in wanted:
            continue
        wanted[folder], path = [], posixpath.join(folder, "pyproject.toml")
        if view.has(folder, "pyproject.toml") and (project := view.parse(path, _parse_project)):
            wanted[folder] += [entry._replace(path=path) for entry in project.wanted]
            own |= project.own
            pending += members(view, path, project.workspaces)
            for mistake in project.mistakes:
                view.complain(path, mistake)
        if posixpath.basename(folder) != "requirements":
            wanted[folder] += requirements_in(view, folder)
        for name in ("uv.lock", "poetry.lock"):
            path = posixpath.join(folder, name)
            if folder not in locked and view.has(folder, name) and (lock := view.parse(path, _parse_lock)):
                own |= lock.own
                for library, version in lock.versions:
                    locked.setdefault(folder, {}).setdefault(library, []).append((version, path))
    for environment in environments:
        for name, (version, info, is_editable) in distributions_in(view, environment).items():
            if not is_editable:
                path = os.path.relpath(f"{environment.site_packages}/{info}", view.root)
                installed.setdefault(environment.folder, {}).setdefault(name, [(version, path)])
    for folder, entries in wanted.items():
        for dependency in _resolved(folder, entries, locked, installed):
            if dependency.name not in own:
                findings.add(dependency, posixpath.join(folder, "pyproject.toml"))


def _resolved(
    folder: str, entries: list[Wanted], locks: dict[str, _Pins], environments: dict[str, _Pins]
) -> Iterator[Dependency]:
    locked, installed = (
        next((pins[above] for above in upwards(folder) if above in pins), {}) for pins in (locks, environments)
    )
    pinned = {entry.name: [(entry.version, entry.path)] for entry in reversed(entries) if entry.version}
    for name, version, scope, path in entries:
        if scope == CONSTRAINT:
            continue
        # A lock file above this folder need not cover it, so a pin here outranks that one.
        exact = [(version, path)] if version and not (folder in locks and name in locked) else None
        pins = exact or (folder not in locks and pinned.get(name)) or locked.get(name) or pinned.get(name)
        present = installed.get(name, [("", path)])
        # A lock file may hold a version for each Python or platform, of which the installed one is in use.
        for pin in sorted(pins or present, key=lambda pin: pin[0] != present[0][0]):
            yield Dependency("pypi", name, pin[0], scope, pin[1])
    declared = {entry.name for entry in entries if entry.scope != CONSTRAINT}
    for name, pins in (environments.get(folder, {}) | locks.get(folder, {})).items():
        if name not in declared:
            yield from (Dependency("pypi", name, version, TRANSITIVE, path) for version, path in pins)


def _parse_project(text: str) -> _Project:
    data = tomllib.loads(text)
    standard, uv, poetry = table(data, "project"), table(data, "tool", "uv"), table(data, "tool", "poetry")
    workspace = table(uv, "workspace")
    patterns = strings(workspace.get("members")) + [f"!{pattern}" for pattern in strings(workspace.get("exclude"))]
    project = _Project([], {canonical(part["name"]) for part in (standard, poetry) if "name" in part}, patterns, [])
    lists = [(standard.get("dependencies"), RUNTIME), (uv.get("dev-dependencies"), DEVELOPMENT)]
    lists += [(items, scope_of(extra)) for extra, items in table(standard, "optional-dependencies").items()]
    lists += [(items, DEVELOPMENT) for items in table(data, "dependency-groups").values()]
    for items, scope in lists:
        for item in strings(items):
            try:
                project.wanted.extend(filter(None, [parse_requirement(item, scope)]))
            except ValueError:
                project.mistakes.append(f"{item.partition('@')[0]!r} is not a requirement")
    for name, source in table(uv, "sources").items():
        if any("workspace" in option or "path" in option for option in _options(source)):
            project.own.add(canonical(name))
    groups = {"main": table(poetry, "dependencies"), "": table(poetry, "dev-dependencies")}
    for group in table(poetry, "group"):
        groups[group] = groups.get(group, {}) | table(poetry, "group", group, "dependencies")
    for group, entries in groups.items():
        for name in entries.keys() - {"python"}:
            for option in _options(entries[name]):
                exact = _POETRY_EXACT.fullmatch(option.get("version", ""))
                scope = RUNTIME if group == "main" else DEVELOPMENT
                if "path" not in option:
                    project.wanted.append(Wanted(canonical(name), exact[1] if exact else "", scope))
    return project


def _options(value: Any) -> list[dict[str, Any]]:
    """uv and Poetry take a table or a list of them, and Poetry a bare range too."""
    return value if isinstance(value, list) else [{"version": value} if isinstance(value, str) else value]


def _parse_lock(text: str) -> _Lock:
    lock = _Lock([], set())
    for package in reversed(tomllib.loads(text).get("package", [])):  # The newest version of each comes first.
        name, source = canonical(package["name"]), table(package, "source")
        if source.get("type") == "directory" or source.keys() & {"editable", "virtual", "directory"}:
            lock.own.add(name)
        else:
            lock.versions.append((name, str(package.get("version", ""))))
    return lock
