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
STARVED_TIMEOUT_S = 300  # By the clock, for a build's parser: on a busy machine it gets next to no CPU time.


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
            # Unhandled, either signal ends the process even inside a native parser.
            signal.setitimer(signal.ITIMER_PROF, FILE_TIMEOUT_S)
            signal.alarm(STARVED_TIMEOUT_S if priority == "background" else FILE_TIMEOUT_S)
            results.append(pickle.dumps(job.run(source, use_syntax)))
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.alarm(0)
        pickle.dump(results, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve(sys.argv[1])
