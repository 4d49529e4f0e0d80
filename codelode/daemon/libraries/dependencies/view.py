"""Looks at an untrusted folder and notes each path consulted, so that a result stands until one of them changes.

Paths are relative, with "" for the folder itself. A link is followed only if it stays inside.
"""

import os
import posixpath
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, TypeVar, cast

from cachetools import LRUCache

from codelode.contract.decoding import decode
from codelode.daemon.workspace.files import SkippedError, read_within, settled_stamp_of, stamp_of

MAX_FILE_BYTES = 32_000_000
_CACHE_BYTES = 32_000_000  # Counted in input read, of which a result keeps a fraction.
_STAMP_BYTES = 300
_UNSETTLED = "too new to trust"  # Equal to no stamp.
T = TypeVar("T")


class Listing(NamedTuple):
    files: list[str]  # Whatever is not a real folder, links included.
    folders: list[str]


@dataclass(slots=True)
class _Trace:
    stamps: dict[str, str] = field(default_factory=dict)
    problems: dict[str, None] = field(default_factory=dict)
    read_bytes: int = 0


def _weight(entry: tuple[Any, _Trace]) -> int:
    return min(_CACHE_BYTES // 8, entry[1].read_bytes + _STAMP_BYTES * (len(entry[1].stamps) + 1))


_results: LRUCache[Hashable, tuple[Any, _Trace]] = LRUCache(_CACHE_BYTES, _weight)
_lock = threading.Lock()


class View:
    def __init__(self, root: str, trace: _Trace | None = None) -> None:
        self.root, self._trace = root, trace or _Trace()
        self._listings: dict[str, Listing] = {}

    @classmethod
    def of(cls, root: str) -> "View":
        return cls(os.path.realpath(root))

    def at(self, root: str) -> "View":
        """Another real folder, on whose contents the result depends too."""
        return self if root == self.root else View(root, self._trace)

    @property
    def problems(self) -> list[str]:
        return list(self._trace.problems)

    def complain(self, path: str, cause: str) -> None:
        self._trace.problems[f"{path or '.'}: {' '.join(cause.split())[:300]}"] = None

    def remember(self, compute: Callable[..., T], *arguments: Hashable) -> T:
        """`compute(view, *arguments)`, unless all it looked at last time is unchanged. Callers share the result."""
        key = (self.root, compute, arguments)
        with _lock:
            entry = _results.get(key)
        if entry is None or any(stamp_of(path) != stamp for path, stamp in entry[1].stamps.items()):
            inner = View(self.root)
            entry = compute(inner, *arguments), inner._trace
            with _lock:
                _results[key] = entry
        result, trace = entry
        # Where two looks disagree, the earlier stamp stays, and so the outer result is made again.
        for path, stamp in trace.stamps.items():
            self._trace.stamps.setdefault(path, stamp)
        self._trace.problems |= trace.problems
        self._trace.read_bytes += trace.read_bytes
        return cast(T, result)

    def absolute(self, path: str) -> str:
        return posixpath.join(self.root, path) if path else self.root

    def watch(self, path: str) -> str:
        """The path's stamp, or empty if nothing is there. To be called before the path is read."""
        whole = self.absolute(path)
        if whole not in self._trace.stamps:
            self._trace.stamps[whole] = settled_stamp_of(whole) or (stamp_of(whole) and _UNSETTLED)
        stamp = self._trace.stamps[whole]
        return stamp_of(whole) if stamp == _UNSETTLED else stamp

    def resolve(self, path: str) -> str | None:
        """The path without links, or None if it is absent or leads outside."""
        if "\0" in path or not self.watch(path):
            return None
        real = os.path.realpath(self.absolute(path))
        if real != self.root and not real.startswith(self.root.rstrip("/") + "/"):
            self.complain(path, "it leads outside the project and is not followed")
            return None
        inside = real[len(self.root) :].lstrip("/")
        return inside if self.watch(inside) else None

    def listing(self, folder: str) -> Listing:
        """Of a path without links. Sorted, and empty if it cannot be listed."""
        if folder not in self._listings:
            listing = self._listings[folder] = Listing([], [])
            self.watch(folder)
            try:
                with os.scandir(self.absolute(folder)) as entries:
                    for entry in entries:
                        (listing.folders if entry.is_dir(follow_symlinks=False) else listing.files).append(entry.name)
            except OSError:
                pass
            listing.files.sort()
            listing.folders.sort()
        return self._listings[folder]

    def has(self, folder: str, name: str) -> bool:
        return name in self.listing(folder).files

    def text(self, path: str) -> str | None:
        """None if the file is absent, or cannot be read, which is a problem."""
        try:
            data = read_within(self.root, self.resolve(path) or "", MAX_FILE_BYTES)
        except FileNotFoundError:
            return None
        except SkippedError as reason:
            self.complain(path, str(reason))
            return None
        self._trace.read_bytes += len(data)
        return decode(data)

    def parse(self, path: str, parser: Callable[[str], T]) -> T | None:
        """None if the file is absent or broken. A parser may take the file's structure for granted."""
        return self.remember(_parsed, path, parser)

    def on_machine(self, pattern: str) -> list[str]:
        """Real folders that match an absolute pattern. Links are followed, so it must not come from a repository."""
        top = self.at("/")
        start, star, rest = os.path.expanduser(pattern).partition("*")
        parent, _, prefix = start.rpartition("/") if star else (start, "", "")
        # With the dot, the stamp is that of a link's target.
        if not posixpath.isabs(parent) or not top.watch(f"{parent}/."):
            return []
        if not star:
            return [os.path.realpath(parent)]
        suffix, _, rest = rest.partition("/")
        names = [name for part in top.listing(parent) for name in part if fnmatchcase(name, f"{prefix}*{suffix}")]
        return [found for name in names for found in self.on_machine(f"{parent}/{name}/{rest}")]


def _parsed(view: View, path: str, parser: Callable[[str], T]) -> T | None:
    text = view.text(path)
    try:
        return None if text is None else parser(text)
    except ValueError as error:
        view.complain(path, str(error))
    except (AttributeError, LookupError, TypeError, RecursionError):
        view.complain(path, "it does not have the structure of such a file")
    return None
