"""Cuts a tree into a given number of folders, finest where it weighs most. A folder is "" or ends in a slash."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping

from codelode.daemon.workspace.scopes import ancestors


def folder_of(path: str) -> str:
    return path[: path.rfind("/") + 1]


def shared_folder(paths: Iterable[str]) -> str:
    return folder_of(posixpath.commonprefix(list(paths)))


def main_folder(paths: Collection[str]) -> str:
    """The deepest that holds more than half of the files."""
    counts = Counter(above for path in paths for above in ancestors(path))
    deepest = max((above for above, count in counts.items() if 2 * count > len(paths)), key=len)
    return deepest and f"{deepest}/"


def split(weights: Mapping[str, float], count: int) -> dict[str, list[str]]:
    """Gives each of the files to one of at most `count` folders, which keeps whatever no deeper one has taken."""
    groups = {shared_folder(weights): list(weights)} if weights else {}
    offers = {folder: _heaviest_child(folder, files, weights) for folder, files in groups.items()}
    while len(groups) < count and (open_to := [folder for folder in offers if offers[folder][1]]):
        parent = max(open_to, key=lambda folder: (offers[folder][0], folder))
        taken = offers[parent][1]
        child = shared_folder(taken)
        groups[child], groups[parent] = taken, [path for path in groups[parent] if not path.startswith(child)]
        offers |= {folder: _heaviest_child(folder, groups[folder], weights) for folder in (parent, child)}
        if not groups[parent]:
            del groups[parent]
    return dict(sorted(groups.items()))


def owner_of(folder: str, folders: Collection[str]) -> str | None:
    """The deepest of the `folders` that holds this one."""
    return next((found for above in ancestors(folder) if (found := above and f"{above}/") in folders), None)


def _heaviest_child(folder: str, files: list[str], weights: Mapping[str, float]) -> tuple[float, list[str]]:
    children = defaultdict(list)
    for path in files:
        name, slash, _ = path[len(folder) :].partition("/")
        if slash:
            children[name].append(path)
    return max(((sum(map(weights.__getitem__, own)), own) for own in children.values()), default=(0, []))
