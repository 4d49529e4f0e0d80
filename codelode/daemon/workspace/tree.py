"""Which files a project has: what git would list, through submodules and nested clones, amended by `Rules`.

Each folder is handed to the watcher before it is listed, so no change can fall between the two.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from posixpath import join

from codelode.contract import paths
from codelode.contract.project import work_tree
from codelode.daemon.workspace.files import settled_stamp_of, stamp_of
from codelode.daemon.workspace.git import Repository, is_linked_worktree
from codelode.daemon.workspace.rules import IGNORE_FILES, Ignores, Rules
from codelode.daemon.workspace.scopes import ancestors, is_under

MAX_PATHSPECS, MAX_FOLDER_DEPTH = 200, 200
# A change to an entry with one of these names can change what is listed in its whole folder.
FOLDER_RULES = frozenset({".git", ".gitignore", "pyvenv.cfg", *IGNORE_FILES})


@dataclass(slots=True)
class _Mount:
    repository: Repository
    stamps: dict[str, str]


@dataclass(slots=True)
class _Listing:
    watch: Callable[[str], None]
    skipped: dict[str, str]
    forced: set[str] = field(default_factory=set)


class Tree:
    def __init__(self, root: str, ignores: Ignores) -> None:
        self.root, self.rules = root, Rules(root, ignores)
        # Folders and names that are passed over, with reasons. Replaced whole, so that any thread may read it.
        self.skipped: dict[str, str] = {}
        self._mounts: dict[str, _Mount] = {}
        self._folder_stamps: dict[str, str] = {}
        self._forced_only: set[str] = set()  # Folders that are entered only for what a `!` pattern asks for.
        self._own_state = {os.path.realpath(folder) for folder in paths.state_dirs()}

    def list(self, scopes: set[str], watch: Callable[[str], None]) -> set[str]:
        """The listed files in the scopes, none of which may lie under another."""
        listing, found = _Listing(watch, self._forget(scopes)), set[str]()
        barred = listing.skipped.keys() - self._forced_only
        work: dict[str, set[str]] = defaultdict(set)
        for scope in scopes:
            folder, _, name = scope.rpartition("/")
            if not (scope and is_under(scope, barred)):
                work[self._base_of(scope)].add(scope)
                if name and folder in self._folder_stamps and not _is_real_folder(f"{self.root}/{scope}"):
                    self._force(folder, [name], listing)
        while work:
            base, own = work.popitem()
            repository, cut = self._repository(base), len(base) + bool(base)
            local = {scope[cut:] for scope in own}
            work.update({folder: {folder} for folder in self._walk(repository, base, local, listing)})
            listed = repository.files(local if len(local) <= MAX_PATHSPECS else {""})
            found.update(
                f"{base}/{path}" if base else path for path in listed if path[-1] != "/" and is_under(path, local)
            )
        if hidden := listing.skipped.keys() | self._forced_only:
            found = {path for path in found if not is_under(path, hidden)}
        if self.rules:
            found = {path for path in found if not ((verdict := self.rules.verdict(path)) and verdict.excludes)}
        found |= listing.forced
        for path in [path for path in found if not path.isascii() and _is_undecodable(path)]:
            found.remove(path)
            listing.skipped[path] = "name is not valid UTF-8"
        self.skipped = listing.skipped
        return found

    @property
    def warnings(self) -> dict[str, str]:
        troubled = {join(base, ".git"): mount.repository.trouble for base, mount in self._mounts.items()}
        return self.rules.warnings | {path: trouble for path, trouble in troubled.items() if trouble}

    def git_rule_for(self, path: str) -> str:
        """The pattern by which git ignores the path, if any. Any thread may ask."""
        mount = self._mounts.get(base := self._base_of(path))
        return mount.repository.rule_for(path[len(base) + bool(base) :], base) if mount else ""

    def changed_folders(self) -> set[str]:
        """Those that gained or lost an entry since they were listed; for when events cannot be relied on."""
        return {
            path for path, stamp in self._folder_stamps.items() if stamp_of(f"{self.root}/{path}") != stamp or not stamp
        }

    def has_unwatched_changes(self) -> bool:
        """Whether git's own files or rules outside the tree have changed. Any thread may ask."""
        stamps = [item for mount in self._mounts.values() for item in mount.stamps.items()]
        return any(stamp_of(path) != stamp for path, stamp in stamps) or bool(self.rules.changed_folders())

    def unwatched_changes(self, folders: set[str]) -> tuple[set[str], bool]:
        """The scopes that those changes, or new ignore rules in `folders`, affect; and whether a HEAD moved."""
        scopes, head_moved = self.rules.changed_folders(), False
        for base, mount in self._mounts.items() if "" not in folders else ():
            repository, before = mount.repository, mount.stamps
            mount.stamps = _stamps(before)
            changed = {path for path in before if before[path] != mount.stamps[path]}
            head_moved |= repository.head_file in changed
            is_whole = is_under(base, folders) or not os.path.isdir(repository.folder)
            if is_whole or changed - {repository.head_file, repository.index_file} or (changed and repository.trouble):
                scopes.add(base)
            elif changed or any(is_under(folder, {base}) for folder in folders):
                # The topmost folder, since one that was ignored whole has not been watched.
                scopes.update(join(base, path.partition("/")[0]) for path in repository.refresh_forced())
        return scopes, head_moved

    def _forget(self, scopes: set[str]) -> dict[str, str]:
        """Returns what stays skipped."""
        self.rules.forget(scopes)
        self._mounts = {folder: mount for folder, mount in self._mounts.items() if not is_under(folder, scopes)}
        self._folder_stamps = {path: stamp for path, stamp in self._folder_stamps.items() if not is_under(path, scopes)}
        self._forced_only = {folder for folder in self._forced_only if not is_under(folder, scopes)}
        return {path: reason for path, reason in self.skipped.items() if not is_under(path, scopes)}

    def _base_of(self, path: str) -> str:
        return next((folder for folder in ancestors(path) if folder in self._mounts), "")

    def _repository(self, base: str) -> Repository:
        if base not in self._mounts:
            folder = os.path.join(self.root, base).removesuffix("/")
            repository = Repository(folder, folder if base else work_tree(folder))
            self._mounts = {**self._mounts, base: _Mount(repository, repository.stamps)}
        return self._mounts[base].repository

    def _walk(self, repository: Repository, base: str, scopes: set[str], listing: _Listing) -> set[str]:
        """Watch every folder in which a file can be listed, empty ones too. Returns the nested repositories."""
        nested = set[str]()
        level = [scope for scope in scopes if _is_real_folder(os.path.join(repository.folder, scope).removesuffix("/"))]
        while level:
            folders, unignored, level = level, set(repository.wanted_folders(level)), []
            for folder in folders:
                path = join(base, folder).removesuffix("/")
                is_unwanted = folder not in unignored or (self._forced_only and is_under(path, self._forced_only))
                if (self.rules and self.rules.closing(path)) or (is_unwanted and not self.rules.asks_for(path)):
                    continue
                if is_unwanted:
                    self._forced_only.add(path)
                try:
                    inner = self._enter(path, listing, nested if folder else None)
                except (FileNotFoundError, NotADirectoryError):
                    continue
                except OSError as error:
                    listing.skipped[path] = f"unreadable: {error.strerror}"
                else:
                    level += [join(folder, name) for name in inner]
        return nested

    def _enter(self, path: str, listing: _Listing, nested: set[str] | None) -> Iterable[str]:
        """Returns the folders to go on with. Without `nested`, this is the top of the repository being walked."""
        absolute = os.path.join(self.root, path).removesuffix("/")
        if path and absolute in self._own_state:
            listing.skipped[path] = "codelode's own state"
            return ()
        if path.count("/") >= MAX_FOLDER_DEPTH:
            listing.skipped[path] = f"nested deeper than the limit of {MAX_FOLDER_DEPTH} folders"
            return ()
        self._folder_stamps[path] = settled_stamp_of(absolute)
        listing.watch(path)
        with os.scandir(absolute) as scan:
            entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in scan}
        if nested is not None and entries.pop(".git", None) is not None:
            if is_linked_worktree(absolute):
                listing.skipped[path] = "nested git worktree"
                self._forced_only.discard(path)
            else:
                nested.add(path)
            return ()
        if nested is not None and "pyvenv.cfg" in entries:
            listing.skipped[path] = "virtual environment"
            if not self.rules.asks_for(path):
                return ()
            self._forced_only.add(path)
        self.rules.load(path, entries)
        self._force(path, (name for name, is_dir in entries.items() if not is_dir), listing)
        return [name for name, is_dir in entries.items() if is_dir and name != ".git"]

    def _force(self, folder: str, names: Iterable[str], listing: _Listing) -> None:
        if self.rules.may_force_in(folder):
            files = (join(folder, name) for name in names if name != ".git")
            listing.forced.update(path for path in files if (verdict := self.rules.verdict(path)) and verdict.forces)


def _stamps(files: Iterable[str]) -> dict[str, str]:
    return {path: stamp_of(path) for path in files}


def _is_real_folder(path: str) -> bool:
    return os.path.isdir(path) and os.path.realpath(path) == path


def _is_undecodable(path: str) -> bool:
    return any("\udc80" <= character <= "\udcff" for character in path)
