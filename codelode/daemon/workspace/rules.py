"""What is left out of git's listing, and what is added to it.

The strongest list that has a pattern for a path decides. From the strongest: the patterns that `reindex` remembers,
`.codelodeignore` files, agents' ignore files, the `ignore` setting, and the user's global ignore file. Among files of
one name, the deeper is the stronger.
"""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from posixpath import join

from codelode.contract import paths
from codelode.contract.decoding import decode
from codelode.contract.errors import Code, CodelodeError
from codelode.daemon.workspace.files import SkippedError, read_within, stamp_of
from codelode.daemon.workspace.patterns import Patterns, Verdict, has_unclosed_bracket
from codelode.daemon.workspace.scopes import ancestors, is_under

OWN_FILE = ".codelodeignore"
IGNORE_FILES = (OWN_FILE, ".aiignore", ".contextignore", ".cursorignore")
MAX_IGNORE_FILE_BYTES = 1_000_000


@dataclass(frozen=True, slots=True)
class Ignores:
    """The patterns that the user gave outside the project."""

    remembered: Sequence[str] = ()
    setting: Sequence[str] = ()


class Rules:
    """The indexer's thread changes them. Containers are replaced whole, so any thread may ask."""

    def __init__(self, root: str, ignores: Ignores) -> None:
        self.root, self.warnings = root, dict[str, str]()
        self._remembered = Patterns("the patterns given to reindex", ignores.remembered)
        self._setting = Patterns("the ignore setting", ignores.setting)
        self._global, self._global_file = Patterns("", ()), paths.ignore_file()
        self._files: dict[str, dict[str, Patterns]] = {}  # By folder and name.
        self._unwatched: dict[str, tuple[str, str]] = {}  # By ignore file: where its text lies, and that file's stamp.
        self._lists: dict[str, list[tuple[int, Patterns]]] = {}
        self._closed: dict[str, Verdict | None] = {}

    def __bool__(self) -> bool:
        return bool(self._files or self._remembered or self._setting or self._global)

    def forget(self, scopes: Collection[str]) -> None:
        """Call before the scopes are walked again."""
        self._files = {folder: files for folder, files in self._files.items() if not is_under(folder, scopes)}
        self.warnings = {path: text for path, text in self.warnings.items() if not is_under(path, scopes)}
        self._unwatched = {path: seen for path, seen in self._unwatched.items() if not is_under(path, scopes)}
        if "" in scopes:
            self._load_global()
        self._lists, self._closed = {}, {}

    def load(self, folder: str, names: Collection[str]) -> None:
        """Read the ignore files among a folder's entries."""
        if ".gitignore" in names:
            self._check_gitignore(join(folder, ".gitignore"))
        read = {name: self._read(join(folder, name), name) for name in IGNORE_FILES if name in names}
        if found := {name: patterns for name, patterns in read.items() if patterns}:
            self._files, self._lists, self._closed = {**self._files, folder: found}, {}, {}

    def changed_folders(self) -> set[str]:
        """Those whose rules changed where no watcher looks."""
        stale = (path for path, (target, stamp) in self._unwatched.items() if stamp_of(target) != stamp)
        return {path.rpartition("/")[0] for path in stale}

    def verdict(self, path: str) -> Verdict | None:
        """For a file, or for a folder whose path ends with a slash."""
        folder = path.rstrip("/").rpartition("/")[0]
        if closed := self.closing(folder):
            return closed
        return next(filter(None, (rules.verdict(path[cut:]) for cut, rules in self._lists_in(folder))), None)

    def closing(self, folder: str) -> Verdict | None:
        """The rule that keeps everything in the folder out, if one does."""
        closed = self._closed
        for step in reversed([folder, *ancestors(folder)][:-1]) if folder not in closed else ():
            if step not in closed:
                verdict = self.verdict(f"{step}/")
                is_closed = verdict and verdict.excludes and not self._leads_into(step)
                closed[step] = verdict if is_closed else None
        return closed.get(folder)

    def asks_for(self, folder: str) -> bool:
        """Whether a `!` pattern may bring in files from a folder that git ignores."""
        if not self.may_force_in(folder.rpartition("/")[0]):
            return False
        return self._leads_into(folder) or bool((verdict := self.verdict(f"{folder}/")) and verdict.forces)

    def may_force_in(self, folder: str) -> bool:
        return bool(self._files) and any(rules.may_force for _, rules in self._lists_in(folder))

    def _leads_into(self, folder: str) -> bool:
        parent = folder.rpartition("/")[0]
        if self.closing(parent) or ((own := self._remembered.verdict(f"{folder}/")) and own.excludes):
            return False
        return any(rules.leads_into(folder[cut:]) for cut, rules in self._lists_in(parent) if rules.may_force)

    def _lists_in(self, folder: str) -> list[tuple[int, Patterns]]:
        """Strongest first, each with the length of the prefix that paths lose for it."""
        known, files = self._lists, self._files

        def all_lists() -> Iterator[tuple[int, Patterns]]:
            yield 0, self._remembered
            around = [base for base in (folder, *ancestors(folder)) if base in files]
            for name in IGNORE_FILES:
                yield from ((len(base) + bool(base), files[base][name]) for base in around if name in files[base])
            yield from ((0, self._setting), (0, self._global))

        if folder not in known:
            known[folder] = [(cut, rules) for cut, rules in all_lists() if rules]
        return known[folder]

    def _load_global(self) -> None:
        file = Path(self._global_file)
        self._unwatched = {
            "": (str(file.resolve()), stamp_of(str(file.resolve()))),
            "/": (str(file), stamp_of(str(file))),
        }
        self._global = Patterns(str(file), decode(file.read_bytes()).splitlines() if file.is_file() else ())
        self._warn(str(file), self._global.problems)

    def _read(self, path: str, name: str) -> Patterns | None:
        """A link within the project is followed, since people link these files to each other."""
        target = os.path.realpath(absolute := f"{self.root}/{path}")
        if target != absolute:
            self._unwatched = {**self._unwatched, path: (target, stamp_of(target))}
        if not target.startswith(f"{self.root}/"):
            self._warn(path, ["links outside the project and is not used"])
            return None
        try:
            data = read_within(self.root, target[len(self.root) + 1 :], MAX_IGNORE_FILE_BYTES)
        except FileNotFoundError:
            return None
        except SkippedError as reason:  # To go on would index what it is there to keep out.
            raise CodelodeError(Code.BAD_FILE, f"{absolute} cannot be used: {reason}", "Mend or remove it.") from None
        patterns = Patterns(path, decode(data).splitlines(), may_force=name == OWN_FILE)
        self._warn(path, patterns.problems)
        return patterns

    def _check_gitignore(self, path: str) -> None:
        """Git passes over what it cannot read in silence."""
        try:
            data = read_within(self.root, path, MAX_IGNORE_FILE_BYTES)
        except FileNotFoundError:
            return
        except SkippedError as reason:
            self._warn(path, [f"git may not use it: {reason}"])
            return
        text = os.fsdecode(data)
        problems = {
            "has NUL bytes, as in UTF-16, so git misreads it; save it as UTF-8": "\0" in text,
            "is not valid UTF-8": text != data.decode(errors="replace"),
            "has lines that end in a CR alone, which git runs together": "\r" in text.replace("\r\n", "").rstrip(),
            "has an unclosed [, and git does not use that line": any(map(has_unclosed_bracket, text.splitlines())),
        }
        self._warn(path, [problem for problem, holds in problems.items() if holds])

    def _warn(self, path: str, problems: list[str]) -> None:
        if problems:
            self.warnings = {**self.warnings, path: "; ".join(problems[:3])}
