"""Reports the paths in a tree that may have changed. Events are hints; the indexer decides by looking."""

import os
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Protocol

from watchdog import events
from watchdog.observers import Observer

Report = Callable[[str], None]  # Takes a path relative to the root; the empty one means that anything may have changed.
_CHANGES = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileDeletedEvent, events.FileMovedEvent),
    *(events.DirCreatedEvent, events.DirDeletedEvent, events.DirMovedEvent, events.EventsLostEvent),
]


class Watcher(Protocol):
    def flush(self) -> str | None:
        """Report every change made before this call. If that cannot be promised, return why."""

    def rewatching(self, scopes: Collection[str]) -> AbstractContextManager[Callable[[str], None]]:
        """Gives a function to call with each folder that is to be watched in the scopes."""

    def close(self) -> None: ...


def open_watcher(root: str, report: Report) -> Watcher:
    if sys.platform == "linux":
        from codelode.daemon.workspace.inotify import InotifyWatcher

        return InotifyWatcher(root, report)
    return RecursiveWatcher(root, report)


class RecursiveWatcher(events.FileSystemEventHandler):
    """watchdog's ordinary observer, as on macOS. It cannot be flushed, so each search checks the tree as well."""

    def __init__(self, root: str, report: Report) -> None:
        self._root, self._report = root, report
        self._observer = Observer()
        self._observer.start()
        with suppress(OSError):
            self._observer.schedule(self, root, recursive=True, event_filter=_CHANGES)

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        for absolute in filter(None, (event.src_path, event.dest_path)):
            path = os.fsdecode(absolute).removeprefix(self._root).lstrip("/")
            if ".git" not in path.split("/")[:-1]:
                self._report(path)

    def flush(self) -> str | None:
        return "this platform's file events cannot be flushed"

    @contextmanager
    def rewatching(self, scopes: Collection[str]) -> Iterator[Callable[[str], None]]:
        yield lambda folder: None

    def close(self) -> None:
        self._observer.stop()
