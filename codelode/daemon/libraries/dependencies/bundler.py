"""A Ruby project's gems. `Gemfile` and gemspecs are programs, so only their literal declarations are read."""

import posixpath
import re
from typing import NamedTuple

from codelode.daemon.libraries.dependencies.findings import Findings, scope_of
from codelode.daemon.libraries.dependencies.view import View
from codelode.daemon.libraries.records import DEVELOPMENT, RUNTIME, TRANSITIVE, Dependency

_MAX_NESTING = 20
_GEM = re.compile(
    r"""(?:gem|\w+\.add_(?:runtime_|(development_))?dependency)[\s(]+(?:["']|%q<)([\w.-]+)["'>]"""
    r"""(?:\s*,\s*["']=?\s*(\d[\w.]*)["'])?(.*)"""
)
_GROUP_OPTION = re.compile(r"""\bgroups?(?::|\s*=>)\s*(%[iw][\[(][^\])]*|\[[^\]]*|[:"']\w+)""")
_PATH_OPTION = re.compile(r"\bpath(:|\s*=>)")
_OPENS_BLOCK = re.compile(r"^(if|unless|case|begin|def|while)\b|\bdo( *\|[^|]*\|)?$")
_LOCK_LINE = re.compile(r"( +)([\w.-]+)(?: \(([^)]*)\))?!?")


class _Gem(NamedTuple):
    version: str
    scope: str


class _Lock(NamedTuple):
    versions: dict[str, str]
    direct: set[str]
    own: set[str]


def survey(view: View, folders: list[str], findings: Findings) -> None:
    specs = [name for folder in folders for name in view.listing(folder).files if name.endswith(".gemspec")]
    own = {name.removesuffix(".gemspec") for name in specs}
    for folder in folders:
        files = view.listing(folder).files
        manifests = [name for name in files if name in ("Gemfile", "gems.rb") or name.endswith(".gemspec")]
        locks = [posixpath.join(folder, name) for name in ("Gemfile.lock", "gems.locked") if name in files]
        if not manifests and not locks:
            continue
        findings.folders.setdefault("gem", []).append(folder)
        lock = (view.parse(locks[0], _parse_lock) if locks else None) or _Lock({}, set(), set())
        own |= lock.own
        declared = set()
        for path in (posixpath.join(folder, name) for name in manifests):
            for name, (version, scope) in (view.parse(path, _parse_manifest) or {}).items():
                declared.add(name)
                version, source = (lock.versions[name], locks[0]) if name in lock.versions else (version, path)
                if name not in own:
                    findings.add(Dependency("gem", name, version, scope, source), path)
        for name, version in lock.versions.items():
            scope = RUNTIME if name in lock.direct and name not in declared else TRANSITIVE
            findings.add(Dependency("gem", name, version, scope, locks[0]), locks[0])


def _parse_manifest(text: str) -> dict[str, _Gem]:
    gems: dict[str, _Gem] = {}
    blocks: list[str] = []  # The line that opened each.
    for line in re.sub(r",[ \t]*\n", ", ", re.sub(r"(^|[ \t])#.*", "", text, flags=re.M)).split("\n"):
        line = line.strip()[:1000]
        if gem := _GEM.match(line):
            lists = [
                block[5:] for block in blocks[-_MAX_NESTING:] if re.match(r"group\b", block)
            ] + _GROUP_OPTION.findall(gem[4])
            groups = set(re.findall(r"\w+", " ".join(lists))) - {"do", "i", "w", "optional", "true", "false"}
            is_development = gem[1] or {scope_of(group) for group in groups} == {DEVELOPMENT}
            if not _PATH_OPTION.search(gem[4]) and not (is_development and gem[2] in gems):
                gems[gem[2]] = _Gem(gem[3] or "", DEVELOPMENT if is_development else RUNTIME)
        elif re.match(r"end\b", line):
            del blocks[-1:]
        elif _OPENS_BLOCK.search(line) and not line.endswith(" end"):
            blocks.append(line)
    return gems


def _parse_lock(text: str) -> _Lock:
    lock, section = _Lock({}, set(), set()), ""
    for line in map(str.rstrip, text.split("\n")):
        if line.startswith("<<<<<<<"):
            raise ValueError("it has an unresolved merge conflict")
        if line[:1].isalpha():
            section = line
        elif entry := _LOCK_LINE.fullmatch(line):
            indent, name = len(entry[1]), entry[2]
            if section == "PATH":
                (lock.own if indent == 4 else lock.direct).add(name)
            elif section == "DEPENDENCIES":
                lock.direct.add(name)
            elif section in ("GEM", "GIT") and indent == 4:
                lock.versions[name] = (entry[3] or "").partition("-")[0]  # A platform may follow.
    if text.strip() and not re.search(r"^(GEM|GIT|PATH|DEPENDENCIES)\b", text, re.M):
        raise ValueError("it has no section in Bundler's format")
    return lock
