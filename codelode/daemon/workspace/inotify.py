"""Watching on Linux, with watchdog's inotify reader but without its emitter threads.

The kernel queues an event before the write that caused it returns. Draining the queue is therefore an exact barrier:
it costs one poll, needs no cookie file, and escapes the emitter's 500 ms hold after a move. Watches are set folder by
folder, so ignored trees use none.
"""

import errno
import functools
import itertools
import os
import select
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from posixpath import join

from watchdog.observers.inotify_c import CallbackId, InotifyConstants, InotifyEvent, InotifyFD, Mask, WatchDescriptor

from codelode.daemon.workspace.scopes import is_under

_IN = InotifyConstants
_MASK = Mask(
    _IN.IN_MODIFY | _IN.IN_ATTRIB | _IN.IN_CLOSE_WRITE | _IN.IN_CREATE | _IN.IN_DELETE | _IN.IN_MOVE
    | _IN.IN_DELETE_SELF | _IN.IN_MOVE_SELF | _IN.IN_DONT_FOLLOW | _IN.IN_ONLYDIR
)  # fmt: skip
# Changes made from the other side of these never reach inotify.
_REMOTE = ("nfs", "cifs", "smb", "9p", "drvfs", "fuse", "virtiofs", "vboxsf", "ceph", "lustre", "afs", "fakeowner")
_ids = itertools.count()
_opening = threading.Lock()


class _Reader(InotifyFD):
    def __init__(self) -> None:
        super().__init__()
        self._draining = threading.Lock()

    def run(self) -> None:
        poller = select.poll()
        poller.register(self._inotify_fd, select.POLLIN)
        while poller.poll():
            self.drain()

    def drain(self) -> None:
        with self._draining:
            while self._check_inotify_fd(0):
                for event in self.read_events():
                    self.handle_event(event)


@functools.cache
def _reader() -> _Reader:
    reader = _Reader()
    reader.start()
    return reader


class _Folder:
    """watchdog's callback for one folder."""

    def __init__(self, path: str, report: Callable[[str], None]) -> None:
        self.path, self.report = path, report
        self.id = CallbackId(next(_ids))
        self.descriptor: WatchDescriptor | None = None

    def on_event(self, event: InotifyEvent) -> None:
        self.report(join(self.path, os.fsdecode(event.name)) if event.name else self.path)

    def on_watch_deleted(self, wd: WatchDescriptor) -> None:
        self.descriptor = None
        self.report(self.path)

    def on_queue_overflow(self) -> None:
        self.report("")

    def on_events_lost(self) -> None:
        self.report("")


class InotifyWatcher:
    def __init__(self, root: str, report: Callable[[str], None]) -> None:
        self._root, self._report = root, report
        self._folders: dict[str, _Folder] = {}
        self._remote, self._failure = _remote_file_system(root), ""

    def flush(self) -> str | None:
        if self._folders:
            _reader().drain()
        return self._remote or self._failure or None

    @contextmanager
    def rewatching(self, scopes: Collection[str]) -> Iterator[Callable[[str], None]]:
        """Old watches go only after the new ones are set, so that nothing is missed in between."""
        old = [folder for path, folder in self._folders.items() if is_under(path, scopes)]
        failures = []

        def watch(path: str) -> None:
            folder = _Folder(path, self._report)
            try:
                with _opening:
                    reader = _reader()
                folder.descriptor = reader.add_callback(os.fsencode(join(self._root, path)), _MASK, folder, folder.id)
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EMFILE):
                    raise
                self._failure = f"{error.strerror}; raise it in /proc/sys/fs/inotify"
                failures.append(path)
            else:
                if path in self._folders:
                    old.append(self._folders[path])
                self._folders[path] = folder

        try:
            yield watch
            if "" in scopes and not failures:
                self._failure = ""
        finally:
            self._remove(old)

    def close(self) -> None:
        self._remove(list(self._folders.values()))

    def _remove(self, folders: list[_Folder]) -> None:
        for folder in folders:
            if self._folders.get(folder.path) is folder:
                del self._folders[folder.path]
            descriptor, folder.descriptor = folder.descriptor, None
            if descriptor is not None:
                _reader().remove_callbacks([(descriptor, folder.id)])


def _remote_file_system(root: str) -> str:
    with open("/proc/self/mounts", errors="surrogateescape") as table:
        mounts = {row[1].replace("\\040", " ").rstrip("/"): row[2] for row in map(str.split, table)}
    kind = mounts.get(max((point for point in mounts if f"{root}/".startswith(f"{point}/")), key=len, default=""), "")
    return f"changes on a {kind} file system can go unreported" if kind.startswith(_REMOTE) else ""
