"""A parser process: `python -m codelode.daemon.indexing.worker PRIORITY`. It ends when the daemon closes its input."""

import gc
import pickle
import resource
import signal
import sys
from contextlib import suppress

from codelode.contract.resources import run_in_background
from codelode.daemon.indexing.jobs import Job

FILE_TIMEOUT_S, MAX_MEMORY_BYTES = 20, 2 << 30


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
            source, jobs, use_syntax = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        results = []
        job: Job[object]
        for job in jobs:
            signal.alarm(FILE_TIMEOUT_S)  # Unhandled, it ends the process even inside a native parser.
            results.append(pickle.dumps(job.run(source, use_syntax)))
        signal.alarm(0)
        pickle.dump(results, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve(sys.argv[1])
