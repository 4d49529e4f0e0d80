"""The dependencies in `package.json` files, with versions from their workspace's lock file."""

import posixpath
import re
from typing import NamedTuple

from codelode.daemon.libraries.dependencies import npm_locks
from codelode.daemon.libraries.dependencies.findings import Findings, is_name
from codelode.daemon.libraries.dependencies.folders import members, upwards
from codelode.daemon.libraries.dependencies.formats import load_json, load_yaml, strings, table
from codelode.daemon.libraries.dependencies.node_modules import package_at
from codelode.daemon.libraries.dependencies.npm_locks import LOCAL, SECTIONS, Lock, install_path, unalias
from codelode.daemon.libraries.dependencies.view import View
from codelode.daemon.libraries.records import DEVELOPMENT, RUNTIME, TRANSITIVE, Dependency

_LOCKS = (
    ("npm", "npm-shrinkwrap.json", npm_locks.parse_package_lock),
    ("pnpm", "pnpm-lock.yaml", npm_locks.parse_pnpm_lock),
    ("yarn", "yarn.lock", npm_locks.parse_yarn_lock),
    ("npm", "package-lock.json", npm_locks.parse_package_lock),
)
_EXACT = re.compile(r"[=v ]*(\d+\.\d+\.\d+([-+][\w.+-]+)?)")


class _Manifest(NamedTuple):
    name: str
    manager: str
    wanted: list[tuple[str, str, str]]  # Name, range and scope.
    workspaces: list[str]
    catalogs: dict[tuple[str, str], str]  # By catalog and name.


class _Locked(NamedTuple):
    path: str
    lock: Lock


def survey(view: View, folders: list[str], findings: Findings) -> None:
    seen: dict[str, None] = {}
    for root in folders:
        names = ("package.json", "pnpm-workspace.yaml", *(name for _, name, _ in _LOCKS))
        if root not in seen and any(view.has(root, name) for name in names):
            seen |= dict.fromkeys(_survey_workspace(view, root, findings))
    findings.folders["npm"] = list(seen)


def _survey_workspace(view: View, root: str, findings: Findings) -> list[str]:
    patterns: list[str] = []
    catalogs: dict[tuple[str, str], str] = {}
    for name in ("package.json", "pnpm-workspace.yaml", ".yarnrc.yml"):
        parser = _parse_manifest if name == "package.json" else _parse_settings
        if view.has(root, name) and (settings := view.parse(posixpath.join(root, name), parser)):
            patterns += settings.workspaces
            catalogs |= settings.catalogs
    manifests = {
        folder: view.parse(posixpath.join(folder, "package.json"), _parse_manifest)
        for folder in (root, *members(view, posixpath.join(root, "package.json"), patterns))
        if folder == root or view.has(folder, "package.json")
    }
    own = {manifest.name for manifest in manifests.values() if manifest and len(manifests) > 1}
    manager = top.manager if (top := manifests[root]) else ""
    shared = _lock_in(view, root, manager)
    locks = {shared.path: shared.lock} if shared else {}
    for folder, manifest in manifests.items():
        path = posixpath.join(folder, "package.json")
        # pnpm can be told to keep a lock file in each member.
        locked = shared if shared or folder == root else _lock_in(view, folder, manager)
        locks |= {locked.path: locked.lock} if locked else {}
        for alias, wanted, scope in manifest.wanted if manifest else ():
            if wanted.startswith("catalog:"):
                wanted = catalogs.get((wanted.removeprefix("catalog:").strip() or "default", alias), wanted)
            if not wanted.startswith(LOCAL) and (pin := _pin(view, folder, alias, wanted, locked, own)):
                findings.add(Dependency("npm", pin[0], pin[1], scope, pin[2]), path, alias)
    for path, lock in locks.items():
        for name, version in lock.packages:
            findings.add(Dependency("npm", name, version, TRANSITIVE, path))
    return list(manifests)


def _lock_in(view: View, folder: str, manager: str) -> _Locked | None:
    """A project that changed its package manager often keeps the old lock file too."""
    for _, name, parser in sorted(_LOCKS, key=lambda row: row[0] != manager):
        path = posixpath.join(folder, name)
        if view.has(folder, name) and (lock := view.parse(path, parser)):
            return _Locked(path, lock)
    return None


def _pin(
    view: View, folder: str, alias: str, wanted: str, locked: _Locked | None, own: set[str]
) -> tuple[str, str, str] | None:
    """The name, the version and the file that gives it. None for a member of the workspace."""
    name, versions = unalias(alias, wanted)
    if locked:
        within = folder.removeprefix(posixpath.dirname(locked.path)).lstrip("/")
        places = (install_path(above, alias) for above in upwards(within))
        for key in (f"{alias}@{wanted}", f"{alias}@npm:{wanted}", *places):
            if key in locked.lock.resolved:
                package = locked.lock.resolved[key]
                return package and (*package, locked.path)
    if alias in own:
        return None
    # Yarn lists a range that `resolutions` overrides under the override alone.
    if locked and len(same := {package for package in locked.lock.packages if package[0] == name}) == 1:
        return (*same.pop(), locked.path)
    manifest = posixpath.join(folder, "package.json")
    if exact := _EXACT.fullmatch(versions):
        return name, exact[1], manifest
    for above in upwards(folder) if is_name(alias) else ():
        path = install_path(above, alias)
        if "node_modules" in view.listing(above).folders and (installed := package_at(view, path)):
            return installed.name, installed.version, f"{path}/package.json"
    return name, "", manifest


def _parse_manifest(text: str) -> _Manifest:
    data = table(load_json(text))
    wanted = [
        (name, str(versions), DEVELOPMENT if section == "devDependencies" else RUNTIME)
        for section in SECTIONS
        for name, versions in table(data, section).items()
    ]
    workspaces = data.get("workspaces")
    patterns = strings(workspaces.get("packages") if isinstance(workspaces, dict) else workspaces)
    return _Manifest(str(data.get("name")), str(data.get("packageManager")).partition("@")[0], wanted, patterns, {})


def _parse_settings(text: str) -> _Manifest:
    """`pnpm-workspace.yaml` and `.yarnrc.yml` spell catalogs alike. The latter's tokens are not kept."""
    data = table(load_yaml(text))
    catalogs = {"default": table(data, "catalog")} | table(data, "catalogs")
    entries = {
        (catalog, name): versions
        for catalog in catalogs
        for name, versions in table(catalogs, catalog).items()
        if isinstance(versions, str)
    }
    return _Manifest("", "", [], strings(data.get("packages")), entries)
