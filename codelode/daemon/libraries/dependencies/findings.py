"""Collects what the readers of manifests find, and keeps one entry for each version of a library."""

import posixpath
import re

from codelode.daemon.libraries.records import DEVELOPMENT, RUNTIME, TRANSITIVE, Dependency, canonical

_SCOPES = (RUNTIME, DEVELOPMENT, TRANSITIVE)
_NAME = re.compile(r"@?\w[\w.~+-]*(/[\w~-][\w.~+-]*)*", re.ASCII)
_VERSION = re.compile(r"v?\d[\w.+!-]{0,127}", re.ASCII)
_FOR_DEVELOPERS = re.compile(
    r"(?<![a-z])(dev|develop|development|local|tests?|testing|e2e|docs?|documentation|lint|linting|ci|typing|mypy"
    r"|examples?|samples?|bench|benches|benchmarks?)(?![a-z])",
    re.IGNORECASE,
)


def is_name(name: str) -> bool:
    """Whether a library could be called this. If so it is safe as a relative path."""
    return len(name) < 250 and bool(_NAME.fullmatch(name))


def is_version(version: str) -> bool:
    return bool(_VERSION.fullmatch(version))


def scope_of(label: str) -> str:
    """By the name of a group, file or folder, such as `test` or `requirements-dev.txt`."""
    return DEVELOPMENT if _FOR_DEVELOPERS.search(label) else RUNTIME


class Findings:
    def __init__(self) -> None:
        self._versions: dict[tuple[str, str], dict[str, Dependency]] = {}
        self.aliases: dict[tuple[str, str], list[str]] = {}  # By ecosystem and name, the project's other names for it.
        self.folders: dict[str, list[str]] = {}  # By ecosystem, those with a manifest.

    def add(self, dependency: Dependency, manifest: str = "", alias: str = "") -> None:
        """What only the project's docs, examples or tests need to run is for development."""
        ecosystem, name, version, scope, _ = dependency
        if not is_name(name):
            return
        if version and not is_version(version):
            dependency = dependency._replace(version="")
        if scope == RUNTIME:
            dependency = dependency._replace(scope=scope_of(posixpath.dirname(manifest)))
        versions = self._versions.setdefault((ecosystem, name), {})
        known = versions.get(dependency.version)
        if known is None or _rank(dependency) < _rank(known):
            versions[dependency.version] = dependency
        if alias != name and is_name(alias) and alias not in self.aliases.setdefault((ecosystem, name), []):
            self.aliases[ecosystem, name].append(alias)

    def dependencies(self) -> list[Dependency]:
        """By scope and name. Of one library's versions, the one declared nearest the root is first."""
        found: list[Dependency] = []
        for versions in self._versions.values():
            pinned = sorted((entry for entry in versions.values() if entry.version), key=_rank)
            if loose := versions.get(""):
                # Only a version that the project chose itself can stand for a mention without one.
                if pinned and (pinned[0].scope != TRANSITIVE or loose.scope == TRANSITIVE):
                    pinned[0] = pinned[0]._replace(scope=min(loose, pinned[0], key=_rank).scope)
                else:
                    pinned.append(loose)
            found += pinned
        return sorted(found, key=lambda entry: (_rank(entry), entry.ecosystem, canonical(entry.name)))


def _rank(dependency: Dependency) -> int:
    return _SCOPES.index(dependency.scope)
