"""A parser process: `python -m codelode.daemon.indexing.worker PRIORITY`. It ends when the daemon closes its input."""

import gc
import os
import pickle
import resource
import signal
import sys
from contextlib import suppress
from typing import NamedTuple

from codelode.contract.resources import run_in_background
from codelode.daemon.parsing.file import parse_file
from codelode.daemon.parsing.roles import role_of
from codelode.daemon.parsing.update import FileUpdate, entry_of
from codelode.daemon.workspace.files import SkippedError, Source, settled_stamp_of

FILE_TIMEOUT_S, MAX_MEMORY_BYTES = 20, 2 << 30
NO_SYNTAX = "its parser crashed or reached a limit on time, memory or nesting, so it has text but no symbols"


class Job(NamedTuple):
    path: str
    known_digest: str
    use_syntax: bool = True


def examine(source: Source, job: Job) -> FileUpdate:
    stamp = settled_stamp_of(os.path.join(source.root, job.path))  # Before the read: a later write must differ.
    try:
        content = source.read(job.path)
        if content.digest == job.known_digest:
            return FileUpdate(job.path, stamp, content.digest)
        text, is_masked, warning = source.text(job.path, content)
        parsed = parse_file(job.path, text, content.language, job.use_syntax)
    except FileNotFoundError:
        return FileUpdate(job.path)
    except SkippedError as reason:
        return FileUpdate(job.path, stamp, skipped=str(reason))
    entry = entry_of(job.path, role_of(job.path, content.language, text), parsed, is_masked)
    if not (job.use_syntax and parsed.has_syntax):
        warning = "; ".join(filter(None, (warning, NO_SYNTAX)))
    return FileUpdate(job.path, stamp, content.digest, entry=entry, warning=warning)


def serve(priority: str) -> None:
    if priority == "background":
        run_in_background()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for kind, limit in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_AS, MAX_MEMORY_BYTES)):
        with suppress(ValueError, OSError):  # A lower one is in force already, or macOS has none.
            resource.setrlimit(kind, (limit, resource.getrlimit(kind)[1]))
    gc.set_threshold(50_000)
    while True:
        try:
            source, jobs = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        updates = []
        for job in jobs:
            signal.alarm(FILE_TIMEOUT_S)  # Unhandled, it ends the process even inside a native parser.
            updates.append(pickle.dumps(examine(source, Job(*job))))
        signal.alarm(0)
        pickle.dump(updates, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve(sys.argv[1])
