"""The lock files of npm, pnpm and Yarn, reduced to one shape."""

import posixpath
import re
from typing import Any, NamedTuple

from codelode.daemon.libraries.dependencies.formats import load_json, table, yaml_documents

Package = tuple[str, str]  # Name and version.
SECTIONS = ("dependencies", "optionalDependencies", "peerDependencies", "devDependencies")
LOCAL = ("workspace:", "link:", "portal:", "file:", "./", "../", "/")
_PNPM_5_KEY = re.compile(r"[^/]*/((?:@[^/]+/)?[^/@]+)/(\d[^_/]*)(_.*)?")
_YARN_ENTRY = re.compile(r"^([^\s#].*):[ \t]*\n((?:[ \t].*\n)*)", re.M)
_YARN_FIELD = re.compile(r'^  "?(version|resolution)"?:? +"?([^"\s]+)', re.M)


class Lock(NamedTuple):
    packages: list[Package]
    # By `folder/node_modules/name`, or for Yarn by `name@range`. None is a folder of the project's own.
    resolved: dict[str, Package | None]


def split_name(descriptor: str) -> tuple[str, str]:
    """`@scope/name@rest` as its name and the rest."""
    name, _, rest = descriptor[1:].partition("@")
    return descriptor[:1] + name, rest


def unalias(name: str, wanted: str) -> tuple[str, str]:
    """The real name and range behind `npm:name@range`. Yarn also writes a plain range as `npm:range`."""
    if not wanted.startswith("npm:"):
        return name, wanted
    target, rest = split_name(wanted[4:])
    return (target, rest) if rest or re.fullmatch(r"[@a-z][\w./-]*", target) else (name, target)


def install_path(folder: str, name: str) -> str:
    return posixpath.join(folder, "node_modules", name)


def parse_package_lock(text: str) -> Lock:
    data = load_json(text)
    resolved: dict[str, Package | None] = {}
    for path, entry in table(data, "packages").items():
        _, separator, name = path.rpartition("node_modules/")
        if separator:
            package = str(entry.get("name") or name), str(entry.get("version", ""))
            resolved[path] = None if entry.get("link") else package
    pending = [] if table(data, "packages") else [("", data)]  # Version 1 has only the nested form.
    for folder, parent in pending:
        for name, entry in table(parent, "dependencies").items():
            path, version = install_path(folder, name), str(entry.get("version", ""))
            resolved[path] = None if version.startswith(LOCAL) else unalias(name, version)
            pending.append((path, entry))
    return Lock(list(filter(None, resolved.values())), resolved)


def parse_pnpm_lock(text: str) -> Lock:
    data = table((yaml_documents(text) or [{}])[-1])  # An earlier document locks pnpm itself.
    is_5 = data.get("lockfileVersion", "").startswith("5")
    packages = {key: _pnpm_package(key, table(entry), is_5) for key, entry in table(data, "packages").items()}
    resolved: dict[str, Package | None] = {}
    for folder, importer in (table(data, "importers") or {".": data}).items():
        for section in SECTIONS:
            for name, entry in table(importer, section).items():
                reference = entry if isinstance(entry, str) else entry["version"]
                plain = reference.partition("(")[0]
                keys = (reference, plain, f"{name}@{plain}", f"/{name}{'/' if is_5 else '@'}{reference}")
                fallback = None if reference.startswith(LOCAL) else (name, plain.partition("_")[0])
                package = next((packages[key] for key in keys if key in packages), fallback)
                resolved[install_path("" if folder == "." else folder, name)] = package
    return Lock(list(filter(None, packages.values())), resolved)


def _pnpm_package(key: str, entry: dict[str, Any], is_5: bool) -> Package | None:
    """Keys are `/name/1.0.0_peers` in version 5, `/name@1.0.0(peers)` in 6 and `name@1.0.0` in 9."""
    if table(entry, "resolution").get("type") == "directory":
        return None
    match = _PNPM_5_KEY.fullmatch(key) if is_5 else None
    name, version = (match[1], match[2]) if match else split_name(key.lstrip("/").partition("(")[0])
    return str(entry.get("name", name)), str(entry.get("version", version))


def parse_yarn_lock(text: str) -> Lock:
    """Classic files are not YAML, but share their layout with those of later versions."""
    if re.search(r"^<{7} ", text, re.M):
        raise ValueError("it has an unresolved merge conflict")
    resolved: dict[str, Package | None] = {}
    entries = _YARN_ENTRY.findall(text + "\n")
    if not entries and re.search(r"^[^\s#]", text, re.M):
        raise ValueError("it has no entry in Yarn's format")
    for heading, body in entries:
        if heading == "__metadata":
            continue
        fields = dict(_YARN_FIELD.findall(body))
        descriptors = [descriptor.strip(' "') for descriptor in heading.split(",")]
        name, source = split_name(fields.get("resolution", descriptors[0]))
        package = None if source.startswith(LOCAL) else (unalias(name, source)[0], fields.get("version", ""))
        for descriptor in descriptors:
            resolved[descriptor.partition("::")[0]] = package
    return Lock(list(dict.fromkeys(filter(None, resolved.values()))), resolved)
