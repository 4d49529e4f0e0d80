"""Asks git which files belong to a folder.

Outside a repository git answers too, through an empty repository of ours, so the ignore rules are the same everywhere.
"""

import os
from collections.abc import Collection, Sequence

from codelode.contract import paths
from codelode.contract.errors import CodelodeError
from codelode.contract.git import run_git
from codelode.daemon.workspace.files import stamp_of
from codelode.daemon.workspace.scopes import ancestors


class Repository:
    """Git's view of `folder`, which lies in the work tree `top`, or in none. Paths are relative to `folder`."""

    def __init__(self, folder: str, top: str | None) -> None:
        self.folder = folder
        self.forced: set[str] = set()
        self.trouble = ""  # Why git cannot use the repository, if so.
        self.stamps: dict[str, str] = {}  # Of git's own files and outside rules, taken before git read them.
        try:
            self._attach(os.path.join(top or folder, ".git") if top else _empty_repository(), top or folder)
            # A folder that its enclosing repository ignores whole was still chosen as a project.
            usable = top in (folder, None) or bool(self.forced) or not self._is_ignored_whole()
        except CodelodeError as error:
            if not top:
                raise
            usable, self.trouble = False, f"only .gitignore files choose what is indexed, because {error.cause}"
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

    def rule_for(self, path: str, base: str) -> str:
        """The pattern that ignores the path, and where it stands as seen from above `base`."""
        found = self._paths("check-ignore", "-z", "--stdin", "--no-index", "--verbose", given=f"./{path}\0")
        if not found or found[2].startswith("!"):
            return ""
        return f"`{found[2]}` in {os.path.join(base, found[0])}:{found[1]}"

    def _attach(self, git_dir: str, top: str) -> None:
        self._arguments = (f"--git-dir={git_dir}", f"--work-tree={top}")
        located = self._run("rev-parse", "--git-path", "HEAD", "--git-path", "index", "--git-path", "info/exclude")
        self.head_file, self.index_file, exclude = (os.path.join(self.folder, x) for x in located.split("\n")[:3])
        global_rules = self._run("config", "--path", "core.excludesFile").strip() or _in_git_home("ignore")
        above = ancestors(os.path.relpath(self.folder, top)) if self.folder != top else []
        # Files with ignore rules that lie outside the folder, where the watcher does not look.
        rule_files = [exclude, global_rules, *(os.path.join(top, folder, ".gitignore") for folder in above)]
        rule_files += [*map(os.path.realpath, rule_files), *_user_configuration()]
        self.stamps |= {path: stamp_of(path) for path in (self.head_file, self.index_file, *rule_files)}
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


def is_linked_worktree(folder: str) -> bool:
    link = os.path.join(folder, ".git")
    if not os.path.isfile(link):
        return False
    with open(link, "rb") as file:
        target = os.fsdecode(file.read(4096).removeprefix(b"gitdir:").strip())
    return os.path.exists(os.path.join(folder, target, "commondir"))


def _in_git_home(name: str) -> str:
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git", name)


def _user_configuration() -> list[str]:
    """These can name another global ignore file."""
    return [os.environ.get("GIT_CONFIG_GLOBAL") or os.path.expanduser("~/.gitconfig"), _in_git_home("config")]


def _empty_repository() -> str:
    folder = os.path.join(paths.private_dir(paths.cache_dir()), "empty.git")
    for part in ("objects", "refs"):
        paths.private_dir(os.path.join(folder, part))
    with open(os.path.join(folder, "HEAD"), "a") as head:
        head.write("" if head.tell() else "ref: refs/heads/main\n")
    return folder
