"""Asks git which files belong to a folder.

Outside a repository git answers too, through an empty repository of ours, so the ignore rules are the same everywhere.
"""

import os
from collections.abc import Collection, Sequence

from codelode.contract import paths
from codelode.contract.errors import CodelodeError
from codelode.contract.git import run_git


class Repository:
    """Git's view of `folder`, which lies in the work tree `top`, or in none. Paths are relative to `folder`."""

    def __init__(self, folder: str, top: str | None) -> None:
        self.folder = folder
        self.forced: set[str] = set()
        try:
            self._attach(os.path.join(top or folder, ".git") if top else _empty_repository(), top or folder)
            # A folder that its enclosing repository ignores whole was still chosen as a project.
            usable = top in (folder, None) or bool(self.forced) or not self._is_ignored_whole()
        except CodelodeError:
            if not top:
                raise
            usable = False
        if not usable:
            self._attach(_empty_repository(), folder)

    def files(self, scopes: Collection[str]) -> list[str]:
        """Tracked and unignored files at or under the scopes. A nested repository comes as one entry."""
        pathspecs = () if "" in scopes else [f":(literal){scope}" for scope in scopes]
        return self._paths("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *pathspecs)

    def wanted_folders(self, folders: Sequence[str]) -> list[str]:
        """Those in which a file can be listed."""
        ignored = self._ignored([folder for folder in folders if folder and folder not in self._forced_folders])
        return [folder for folder in folders if folder not in ignored]

    def refresh_forced(self) -> set[str]:
        """Find the files that are tracked although ignored, and return those that began or ceased to be."""
        before = self.forced
        self.forced = set(self._paths("ls-files", "-z", "--cached", "--ignored", "--exclude-standard"))
        self._forced_folders = {folder for path in self.forced for folder in (path, *ancestors(path))}
        return before ^ self.forced

    def _attach(self, git_dir: str, top: str) -> None:
        self._arguments = (f"--git-dir={git_dir}", f"--work-tree={top}")
        located = self._run("rev-parse", "--git-path", "HEAD", "--git-path", "index", "--git-path", "info/exclude")
        self.head_file, self.index_file, exclude = (os.path.join(self.folder, x) for x in located.split("\n")[:3])
        global_rules = self._run("config", "--path", "core.excludesFile").strip() or os.path.join(
            os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git/ignore"
        )
        above = ancestors(os.path.relpath(self.folder, top)) if self.folder != top else []
        # Files with ignore rules that lie outside the folder, where the watcher does not look.
        self.rule_files = [exclude, global_rules, *(os.path.join(top, folder, ".gitignore") for folder in above)]
        self.refresh_forced()

    def _is_ignored_whole(self) -> bool:
        """Asked by its absolute path, since `app/*` would match it as `.`."""
        return bool(self._paths("check-ignore", "-z", "--stdin", "--no-index", given=f"{self.folder}\0"))

    def _ignored(self, candidates: Sequence[str]) -> set[str]:
        if not candidates:
            return set()
        # The prefix keeps a name that begins with a colon from being read as pathspec magic.
        given = "".join(f"./{path}\0" for path in candidates)
        return {path[2:] for path in self._paths("check-ignore", "-z", "--stdin", "--no-index", given=given)}

    def _paths(self, *arguments: str, given: str = "") -> list[str]:
        return self._run(*arguments, given=given).split("\0")[:-1]

    def _run(self, *arguments: str, given: str = "") -> str:
        return run_git(self.folder, *self._arguments, *arguments, given=given)


def ancestors(path: str) -> list[str]:
    """Nearest first, down to the empty path."""
    found = []
    while path:
        found.append(path := path.rpartition("/")[0])
    return found


def is_linked_worktree(folder: str) -> bool:
    link = os.path.join(folder, ".git")
    if not os.path.isfile(link):
        return False
    with open(link, "rb") as file:
        target = os.fsdecode(file.read(4096).removeprefix(b"gitdir:").strip())
    return os.path.exists(os.path.join(folder, target, "commondir"))


def _empty_repository() -> str:
    folder = os.path.join(paths.private_dir(paths.cache_dir()), "empty.git")
    for part in ("objects", "refs"):
        paths.private_dir(os.path.join(folder, part))
    with open(os.path.join(folder, "HEAD"), "a") as head:
        head.write("" if head.tell() else "ref: refs/heads/main\n")
    return folder
