"""A project's Python virtual environments, and the distributions installed in them."""

import base64
import csv
import hashlib
import os
import posixpath
import re
from typing import NamedTuple

import platformdirs

from codelode.daemon.libraries.dependencies.findings import is_name, is_version
from codelode.daemon.libraries.dependencies.folders import is_environment
from codelode.daemon.libraries.dependencies.view import View
from codelode.daemon.libraries.records import Installed, canonical

_USUAL_NAME = re.compile(r"\.?(v|virtual)?env([._-]?\d[\d.]*)?|\.venv.*")


class Environment(NamedTuple):
    folder: str  # That of the project which it serves.
    site_packages: str  # Absolute, without links.


class Distribution(NamedTuple):
    version: str
    folder: str  # Its .dist-info.
    is_editable: bool


def environments_of(view: View, folders: list[str]) -> list[Environment]:
    """Nearest the root first, and `.venv` before its neighbours."""
    found: list[Environment] = []
    walked = set(folders)
    for folder in folders:
        listing = view.listing(folder)
        # The walk for manifests leaves out environments, so at the top any folder that it lacks may be one.
        names = [name for name in listing.folders if "env" in name.lower() or not (folder or name[0] == ".")]
        names += [name for name in listing.files if name != ".env" and _USUAL_NAME.fullmatch(name)]
        for name in sorted(names, key=lambda name: name != ".venv"):
            path = posixpath.join(folder, name)
            if path not in walked and (real := view.resolve(path)) and is_environment(view, real):
                found += [Environment(folder, site) for site in _site_packages(view, real)]
        if view.has(folder, "poetry.lock"):
            for home in _poetry_environments(view, folder):
                found += [Environment(folder, site) for site in _site_packages(view.at(home), "")]
    return found


def distributions_in(view: View, environment: Environment) -> dict[str, Distribution]:
    return view.at(environment.site_packages).remember(_distributions)


def find(view: View, environments: list[Environment], name: str) -> list[Installed]:
    """By a distribution's name, or failing that by the name of a module in it."""
    found = []
    for environment in environments:
        site = view.at(environment.site_packages)
        known = {key: entry for key, entry in distributions_in(view, environment).items() if not entry.is_editable}
        for key in [canonical(name)] if canonical(name) in known else _providers(site, known, name):
            version, folder, _ = known[key]
            if stamp := site.watch(f"{folder}/RECORD") or site.watch(f"{folder}/METADATA"):
                stamps = [stamp, *map(site.watch, stubs_of(site, recorded(site, folder)))]
                found.append(Installed("pypi", key, version, site.absolute(folder), " ".join(stamps)))
    return found


def recorded(site: View, folder: str) -> list[str]:
    """The paths that a distribution claims, which may be anything."""
    try:
        return [row[0] for row in csv.reader((site.text(f"{folder}/RECORD") or "").splitlines()) if row]
    except csv.Error:
        return []


def stubs_of(site: View, paths: list[str]) -> list[str]:
    """The folders of other distributions that hold type stubs for these files."""
    tops = {path.partition("/")[0] for path in paths}
    modules = {top.partition(".")[0] + "-stubs" for top in tops}
    return [name for name in site.listing("").folders if name in modules and name not in tops]


def _providers(site: View, known: dict[str, Distribution], module: str) -> list[str]:
    path = module.lower().replace(".", "/")
    present = {name.lower().partition(".")[0] for names in site.listing("") for name in names}
    if path.partition("/")[0] not in present:
        return []
    claim = re.compile(rf"\n{re.escape(path)}[/.]")
    return [key for key in known if claim.search("\n" + (site.text(f"{known[key].folder}/RECORD") or "").lower())]


def _distributions(site: View) -> dict[str, Distribution]:
    found = {}
    unwatched = View(site.root)  # Installing or removing a distribution changes site-packages itself.
    for folder in site.listing("").folders:
        name, _, version = folder.removesuffix(".dist-info").rpartition("-")
        if folder.endswith(".dist-info") and is_name(name) and is_version(version):
            is_editable = re.search(r'"editable":\s*true', unwatched.text(f"{folder}/direct_url.json") or "")
            found[canonical(name)] = Distribution(version, folder, bool(is_editable))
    return found


def _site_packages(view: View, environment: str) -> list[str]:
    found = []
    for name in view.listing(environment).folders:
        if name in ("lib", "lib64", "Lib"):
            library = posixpath.join(environment, name)
            for parent in (library, *(f"{library}/{python}" for python in view.listing(library).folders)):
                if re.search(r"/(Lib|python[\d.t]*|pypy[\d.]*)$", f"/{parent}"):
                    found += [parent] * ("site-packages" in view.listing(parent).folders)
    return [view.absolute(f"{parent}/site-packages") for parent in found]


def _poetry_environments(view: View, folder: str) -> list[str]:
    """Poetry keeps them in its cache, named after a digest of the project's path."""
    cache = os.environ.get("POETRY_CACHE_DIR") or platformdirs.user_cache_dir("pypoetry")
    home = os.environ.get("POETRY_VIRTUALENVS_PATH") or f"{cache}/virtualenvs"
    digest = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(view.absolute(folder))).digest()).decode()[:8]
    return view.on_machine(f"{home}/*-{digest}-py*")
