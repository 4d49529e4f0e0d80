"""Which files a project has: what git would list, through submodules and nested clones.

A scope is a path relative to the root and stands for everything at or under it; the empty scope is the whole tree.
Each folder is handed to the watcher before it is listed, so no change can fall between the two.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from posixpath import join

from codelode.contract import paths
from codelode.contract.project import work_tree
from codelode.daemon.workspace.files import settled_stamp_of, stamp_of
from codelode.daemon.workspace.git import Repository, ancestors, is_linked_worktree

MAX_PATHSPECS = 200
# A change to an entry with one of these names can change what is listed in its whole folder.
FOLDER_RULES = frozenset({".git", ".gitignore", "pyvenv.cfg"})


def is_under(path: str, scopes: Collection[str]) -> bool:
    return "" in scopes or path in scopes or any(folder in scopes for folder in ancestors(path))


@dataclass(slots=True)
class _Mount:
    repository: Repository
    stamps: dict[str, str]


class Tree:
    def __init__(self, root: str) -> None:
        self.root = root
        # Folders and names that are passed over, with reasons. Replaced whole, so that any thread may read it.
        self.skipped: dict[str, str] = {}
        self._mounts: dict[str, _Mount] = {}
        self._folder_stamps: dict[str, str] = {}
        self._own_state = {paths.run_dir(), os.path.realpath(paths.cache_dir())}

    def list(self, scopes: set[str], watch: Callable[[str], None]) -> set[str]:
        """The listed files in the scopes, none of which may lie under another."""
        self._mounts = {folder: mount for folder, mount in self._mounts.items() if not is_under(folder, scopes)}
        skipped = {path: reason for path, reason in self.skipped.items() if not is_under(path, scopes)}
        self._folder_stamps = {path: stamp for path, stamp in self._folder_stamps.items() if not is_under(path, scopes)}
        work: dict[str, set[str]] = defaultdict(set)
        for scope in scopes:
            if not (scope and is_under(scope, skipped)):
                work[next((folder for folder in ancestors(scope) if folder in self._mounts), "")].add(scope)
        found: set[str] = set()
        while work:
            base, own = work.popitem()
            repository, cut = self._repository(base), len(base) + bool(base)
            local = {scope[cut:] for scope in own}
            nested = self._walk(repository, base, local, watch, skipped)
            work.update({folder: {folder} for folder in nested})
            listed = repository.files(local if len(local) <= MAX_PATHSPECS else {""})
            found.update(
                f"{base}/{path}" if base else path for path in listed if path[-1] != "/" and is_under(path, local)
            )
        if skipped:
            found = {path for path in found if not is_under(path, skipped)}
        for path in [path for path in found if not path.isascii() and _is_undecodable(path)]:
            found.remove(path)
            skipped[path] = "name is not valid UTF-8"
        self.skipped = skipped
        return found

    def changed_folders(self) -> set[str]:
        """Those that gained or lost an entry since they were listed; for when events cannot be relied on."""
        return {
            path for path, stamp in self._folder_stamps.items() if stamp_of(f"{self.root}/{path}") != stamp or not stamp
        }

    def git_changed(self) -> bool:
        """Whether git's own files, which are not watched, have changed. Any thread may ask."""
        mounts = list(self._mounts.values())
        return any(stamp_of(path) != stamp for mount in mounts for path, stamp in mount.stamps.items())

    def git_changes(self, folders: set[str]) -> tuple[set[str], bool]:
        """The scopes that those changes, or new ignore rules in `folders`, affect; and whether a HEAD moved."""
        scopes: set[str] = set()
        head_moved = False
        for base, mount in self._mounts.items():
            repository, before = mount.repository, mount.stamps
            mount.stamps = _stamps(before)
            changed = {path for path in before if before[path] != mount.stamps[path]}
            head_moved |= repository.head_file in changed
            if changed - {repository.head_file, repository.index_file}:
                scopes.add(base)
            elif changed or any(is_under(folder, {base}) for folder in folders):
                # The topmost folder, since one that was ignored whole has not been watched.
                scopes.update(join(base, path.partition("/")[0]) for path in repository.refresh_forced())
        return scopes, head_moved

    def _repository(self, base: str) -> Repository:
        if base not in self._mounts:
            folder = os.path.join(self.root, base).removesuffix("/")
            repository = Repository(folder, folder if base else work_tree(folder))
            mount = _Mount(repository, _stamps([repository.head_file, repository.index_file, *repository.rule_files]))
            self._mounts = {**self._mounts, base: mount}
        return self._mounts[base].repository

    def _walk(
        self, repository: Repository, base: str, scopes: set[str], watch: Callable[[str], None], skipped: dict[str, str]
    ) -> set[str]:
        """Watch every folder that git does not ignore, empty ones too. Returns the nested repositories."""
        nested = set()
        level = [scope for scope in scopes if _is_real_folder(os.path.join(repository.folder, scope).removesuffix("/"))]
        while level:
            folders, level = repository.wanted_folders(level), []
            for folder in folders:
                path, absolute = join(base, folder).removesuffix("/"), os.path.join(repository.folder, folder)
                if absolute in self._own_state:
                    skipped[path] = "codelode's own state"
                    continue
                try:
                    self._folder_stamps[path] = settled_stamp_of(absolute)
                    watch(path)
                    with os.scandir(absolute) as scan:
                        entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in scan}
                    if folder and ".git" in entries and is_linked_worktree(absolute):
                        skipped[path] = "nested git worktree"
                    elif folder and ".git" in entries:
                        nested.add(path)
                    elif folder and "pyvenv.cfg" in entries:
                        skipped[path] = "virtual environment"
                    else:
                        level += [join(folder, name) for name, is_dir in entries.items() if is_dir and name != ".git"]
                except (FileNotFoundError, NotADirectoryError):
                    continue
                except OSError as error:
                    skipped[path] = f"unreadable: {error.strerror}"
        return nested


def _stamps(files: Iterable[str]) -> dict[str, str]:
    return {path: stamp_of(path) for path in files}


def _is_real_folder(path: str) -> bool:
    return os.path.isdir(path) and os.path.realpath(path) == path


def _is_undecodable(path: str) -> bool:
    return any("\udc80" <= character <= "\udcff" for character in path)
