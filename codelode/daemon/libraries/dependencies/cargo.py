"""A Rust project's crates, from `Cargo.toml` files and their workspace's `Cargo.lock`."""

import posixpath
import re
import tomllib
from typing import Any, NamedTuple

from codelode.daemon.libraries.dependencies.findings import Findings
from codelode.daemon.libraries.dependencies.folders import beside, members, upwards
from codelode.daemon.libraries.dependencies.formats import strings, table
from codelode.daemon.libraries.dependencies.view import View
from codelode.daemon.libraries.records import DEVELOPMENT, RUNTIME, TRANSITIVE, Dependency

_SECTIONS = {"dependencies": RUNTIME, "dev-dependencies": DEVELOPMENT, "build-dependencies": DEVELOPMENT}
_EXACT = re.compile(r"=\s*(\d+\.\d+\.\d+[\w.+-]*)")


class _Crate(NamedTuple):
    name: str
    versions: str
    path: str
    is_inherited: bool


class _Manifest(NamedTuple):
    name: str
    wanted: list[tuple[str, _Crate, str]]  # The name in the code, the crate and its scope.
    workspaces: list[str]
    shared: dict[str, _Crate]


class _Lock(NamedTuple):
    versions: dict[str, list[str]]
    used: dict[str, list[list[str]]]  # By member: each name, followed by a version where that is ambiguous.


def survey(view: View, folders: list[str], findings: Findings) -> None:
    manifests: dict[str, _Manifest | None] = {}
    pending = list(folders)
    for folder in pending:  # It grows as members are found.
        if folder not in manifests and view.has(folder, "Cargo.toml"):
            path = posixpath.join(folder, "Cargo.toml")
            manifest = manifests[folder] = view.parse(path, _parse_manifest)
            if manifest:
                # A crate that is used by its path is a member without being listed.
                crates = (*manifest.shared.values(), *(crate for _, crate, _ in manifest.wanted))
                paths = [crate.path for crate in crates if crate.path and beside(path, crate.path) is not None]
                pending += members(view, path, paths + manifest.workspaces)
    findings.folders["cargo"] = list(manifests)
    own = {manifest.name for manifest in manifests.values() if manifest}
    paths = [posixpath.join(folder, "Cargo.lock") for folder in manifests if view.has(folder, "Cargo.lock")]
    locks = {path: lock for path in paths if (lock := view.parse(path, _parse_lock))}
    for folder, manifest in manifests.items():
        if manifest is None:
            continue
        path = posixpath.join(folder, "Cargo.toml")
        shared = next((top.shared for above in upwards(folder) if (top := manifests.get(above)) and top.shared), {})
        nearby = (posixpath.join(above, "Cargo.lock") for above in upwards(folder))
        source = next((place for place in nearby if place in locks and manifest.name in locks[place].used), "")
        for alias, crate, scope in manifest.wanted:
            crate = shared.get(alias, crate) if crate.is_inherited else crate
            version = _locked(locks[source], manifest.name, crate) if source else ""
            if crate.path or (crate.name in own and not version):
                continue
            exact = _EXACT.fullmatch(crate.versions)
            pin = (version, source) if version else (exact[1] if exact else "", path)
            findings.add(Dependency("cargo", crate.name, pin[0], scope, pin[1]), path, alias)
    for path, lock in locks.items():
        for name, versions in lock.versions.items():
            for version in versions:
                findings.add(Dependency("cargo", name, version, TRANSITIVE, path))


def _locked(lock: _Lock, member: str, crate: _Crate) -> str:
    """A member may use two versions of a crate, which then differ in their first number that is not zero."""
    known = lock.versions.get(crate.name, [])
    used = [version for name, *rest in lock.used[member] if name == crate.name for version in rest[:1] or known]
    series = re.search(r"(0\.)*\d+|$", crate.versions)
    compatible = (version for version in used if series and f"{version}.".startswith(f"{series[0]}."))
    version = next(compatible, used[-1] if used else "")
    return version if version in known else ""


def _parse_manifest(text: str) -> _Manifest:
    data = tomllib.loads(text)
    wanted = [
        (alias, _crate(alias, entry), scope)
        for part in (data, *table(data, "target").values())
        for section, scope in _SECTIONS.items()
        for alias, entry in (table(part, section) or table(part, section.replace("-", "_"))).items()
    ]
    workspace = table(data, "workspace")
    patterns = strings(workspace.get("members")) + [f"!{path}" for path in strings(workspace.get("exclude"))]
    shared = {alias: _crate(alias, entry) for alias, entry in table(workspace, "dependencies").items()}
    return _Manifest(str(table(data, "package").get("name", "")), wanted, patterns, shared)


def _crate(alias: str, entry: Any) -> _Crate:
    entry = {"version": entry} if isinstance(entry, str) else entry
    name, versions, path = str(entry.get("package", alias)), str(entry.get("version", "")), str(entry.get("path", ""))
    return _Crate(name, versions, path, "workspace" in entry)


def _parse_lock(text: str) -> _Lock:
    lock = _Lock({}, {})
    for package in tomllib.loads(text).get("package", []):
        if "source" in package:
            lock.versions.setdefault(str(package["name"]), []).append(str(package["version"]))
        else:
            lock.used[package["name"]] = [entry.split(" ") for entry in strings(package.get("dependencies"))]
    return lock
