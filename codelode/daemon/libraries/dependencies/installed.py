"""The copies of a library that are already on this machine, and the pages to index from one."""

import re

from codelode.daemon.libraries.dependencies import caches, environments, node_modules
from codelode.daemon.libraries.dependencies.findings import is_name
from codelode.daemon.libraries.dependencies.pages import pages_of
from codelode.daemon.libraries.dependencies.survey import Survey, survey
from codelode.daemon.libraries.dependencies.view import View
from codelode.daemon.libraries.records import ECOSYSTEMS, Dependency, Installed, canonical

__all__ = ["find_installed", "pages_of"]
_GO_MAJOR = re.compile(r"[/.]v\d+$")


def find_installed(root: str, name: str, ecosystem: str = "") -> list[Installed]:
    """One copy of each version that the project can see, those that it depends on first.

    The machine's shared caches are searched only for an ecosystem that the project uses or the caller names.
    """
    name = name.strip()
    return list(View.of(root).remember(_find, name, ecosystem)) if is_name(name) else []


def _find(view: View, name: str, only: str) -> list[Installed]:
    project = view.remember(survey)
    copies: dict[tuple[str, str, str], Installed] = {}
    for ecosystem in ECOSYSTEMS:
        if ecosystem == only or (not only and (ecosystem == "pypi" or project.folders.get(ecosystem))):
            meant = _meant(project, ecosystem, name)
            for spelling in dict.fromkeys([dependency.name for dependency in meant] or [name]):
                for package in _copies(view, project, ecosystem, spelling, meant):
                    copies.setdefault(package[:3], package)
    used = [entry[:3] for entry in project.found if entry[:3] in copies]
    return [copies[key] for key in dict.fromkeys((*used, *copies))]


def _meant(project: Survey, ecosystem: str, name: str) -> list[Dependency]:
    """The dependencies with this name, or else this alias, or for Go this short name or import path."""
    wanted = canonical(name)
    known = [entry for entry in project.found if entry.ecosystem == ecosystem]
    spelled = [entry for entry in known if entry.name == name]
    if named := spelled or [entry for entry in known if canonical(entry.name) == wanted]:
        return named
    aliased = [entry for entry in known if wanted in map(canonical, project.aliases.get(entry[:2], ()))]
    if aliased or ecosystem != "go":
        return aliased
    holders = sorted((entry for entry in known if name.startswith(f"{entry.name}/")), key=lambda e: -len(e.name))
    return holders[:1] or [e for e in known if f"/{canonical(_GO_MAJOR.sub('', e.name))}".endswith(f"/{wanted}")]


def _copies(view: View, project: Survey, ecosystem: str, name: str, meant: list[Dependency]) -> list[Installed]:
    folders = project.folders.get(ecosystem, [])
    match ecosystem:
        case "pypi":
            return environments.find(view, project.environments, name)
        case "npm":
            locked = {dependency.version for dependency in meant if dependency.version}
            return node_modules.find(view, folders or [""], name, project.aliases.get(("npm", name), []), locked)
        case "gem":
            return caches.find_gems(view, folders or [""], name)
        case "cargo":
            return caches.find_crates(view, name)
        case _:
            return caches.find_modules(view, folders, name)
