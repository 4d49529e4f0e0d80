"""A scope is a path relative to the root and stands for everything at or under it; the empty one is the whole tree."""

from collections.abc import Collection


def is_under(path: str, scopes: Collection[str]) -> bool:
    return "" in scopes or path in scopes or any(folder in scopes for folder in ancestors(path))


def ancestors(path: str) -> list[str]:
    """Nearest first, down to the empty path."""
    found = []
    while path:
        found.append(path := path.rpartition("/")[0])
    return found


def all_under(paths: set[str], scopes: set[str]) -> set[str]:
    if "" in scopes or len(scopes) > 50:
        return {path for path in paths if is_under(path, scopes)}
    folders = tuple(f"{scope}/" for scope in scopes)
    return (paths & scopes) | {path for path in paths if path.startswith(folders)}
