"""Finds gems, crates and Go modules, which are kept a folder per version, mostly outside the project."""

import os
import posixpath
import re
from collections.abc import Iterator

from codelode.daemon.libraries.dependencies.findings import is_name, is_version
from codelode.daemon.libraries.dependencies.folders import beside
from codelode.daemon.libraries.dependencies.formats import load_yaml
from codelode.daemon.libraries.dependencies.view import View
from codelode.daemon.libraries.records import Installed, canonical

_GEM_HOMES = (
    "~/.gem/*/*",
    "~/.local/share/gem/*/*",
    "~/.rbenv/versions/*/lib/ruby/gems/*",
    "~/.rubies/*/lib/ruby/gems/*",
    "~/.rvm/gems/*",
    "~/.asdf/installs/ruby/*/lib/ruby/gems/*",
    "~/.local/share/mise/installs/ruby/*/lib/ruby/gems/*",
    "/opt/homebrew/lib/ruby/gems/*",
    "/usr/local/bundle",
    "/usr/local/lib/ruby/gems/*",
    "/usr/lib/ruby/gems/*",
    "/usr/share/gems",
    "/usr/share/rubygems-integration/*",
    "/var/lib/gems/*",
    "/Library/Ruby/Gems/*",
)
_GEM_FOLDER = re.compile(r"(.+?)-(\d+(?:\.\w+)+|\d+$)(?:-.+)?")  # A platform may follow the version.
_CRATE_FOLDER = re.compile(r"(.+?)-(\d+\.\d+\.\d+.*)")
_VENDORED_MODULE = re.compile(r"^# (\S+)(?: (v\S+))?(?: => (\S+)(?: (\S+))?)?$", re.M)


def find_gems(view: View, folders: list[str], name: str) -> list[Installed]:
    homes = [home for folder in folders for home in _bundles(view, folder)]
    patterns = [os.environ.get("GEM_HOME", ""), *os.environ.get("GEM_PATH", "").split(":"), *_GEM_HOMES]
    if bundle := os.environ.get("BUNDLE_PATH"):
        patterns.insert(0, f"{bundle}/*/*")
    homes += [home for pattern in patterns if pattern for home in view.on_machine(f"{pattern}/gems")]
    return [package for home in homes for package in _versions_in(view.at(home), "gem", _GEM_FOLDER, name)]


def find_crates(view: View, name: str) -> list[Installed]:
    registries = view.on_machine(f"{os.environ.get('CARGO_HOME') or '~/.cargo'}/registry/src/*")
    return [package for home in registries for package in _versions_in(view.at(home), "cargo", _CRATE_FOLDER, name)]


def find_modules(view: View, folders: list[str], name: str) -> list[Installed]:
    found = [package for folder in folders for package in _vendored(view, posixpath.join(folder, "vendor"), name)]
    cache = os.environ.get("GOMODCACHE") or f"{os.environ.get('GOPATH', '').split(':')[0] or '~/go'}/pkg/mod"
    # The cache writes a capital as `!` and the small letter, for file systems that ignore case.
    parent, base = posixpath.split(re.sub(r"[A-Z]", lambda capital: f"!{capital[0].lower()}", name))
    for home in view.on_machine(f"{cache}/{parent}"):
        packages = _versions_in(view.at(home), "go", re.compile(r"(.+)@(.+)"), base)
        for package in (package for package in packages if package.name == base):
            found.append(package._replace(name=name))
    return found


def _versions_in(home: View, ecosystem: str, pattern: re.Pattern[str], name: str) -> list[Installed]:
    """The newest first."""
    found = []
    for folder in home.listing("").folders:
        match = pattern.fullmatch(folder) if folder[:1].lower() == name[:1].lower() else None
        if match and canonical(match[1]) == canonical(name):
            version = re.sub(r"!([a-z])", lambda escape: escape[1].upper(), match[2])
            if is_version(version):
                found.append(Installed(ecosystem, match[1], version, home.absolute(folder), home.watch(folder)))
    return sorted(found, key=lambda package: [*map(int, re.findall(r"\d+", package.version))], reverse=True)


def _bundles(view: View, folder: str) -> Iterator[str]:
    configured = view.parse(posixpath.join(folder, ".bundle/config"), _parse_bundle_path)
    for place in filter(None, (configured, "vendor/bundle", ".bundle")):
        path = beside(posixpath.join(folder, "Gemfile"), place)
        if path and (ruby := view.resolve(f"{path}/ruby")):
            homes = (view.resolve(f"{ruby}/{version}/gems") for version in view.listing(ruby).folders)
            yield from map(view.absolute, filter(None, homes))


def _parse_bundle_path(text: str) -> str:
    path = load_yaml(text).get("BUNDLE_PATH")
    return path if isinstance(path, str) else ""


def _vendored(view: View, vendor: str, name: str) -> Iterator[Installed]:
    index = f"{vendor}/modules.txt"
    for module, version, replacement, its_version in _VENDORED_MODULE.findall(view.text(index) or ""):
        # A replacement is vendored under the path that it replaces.
        real, version = (replacement, its_version) if replacement else (module, version)
        if real == name and is_name(module) and is_version(version) and (path := view.resolve(f"{vendor}/{module}")):
            yield Installed("go", real, version, view.absolute(path), view.watch(index))
