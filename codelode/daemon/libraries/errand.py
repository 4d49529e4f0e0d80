"""Everything that uses the network runs in a process of its own, which ends with its task or with the daemon.

So the daemon loads no HTTP or HTML library, and a hostile page can at worst end that process.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any

from codelode.contract import paths
from codelode.contract.errors import Code, CodelodeError, explained
from codelode.contract.settings import Settings
from codelode.daemon.libraries.records import Order

GRACE_S = 60


def run_errand(task: Order | str, settings: Settings, report: Callable[[int, int], None]) -> Any:
    """A `Harvest` for an order, and the catalogue's entries for a query."""
    command = paths.module_command(__name__)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        # Name lookups and the conversion of a page are beyond the fetch's own deadline.
        watchdog = threading.Timer(settings.fetch_seconds + GRACE_S, process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            pickle.dump((task, settings), process.stdin)
            process.stdin.flush()
            while (message := pickle.load(process.stdout))[0] == "progress":
                report(*message[1])
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            cause = f"the fetch crashed or ran over the limit of {settings.fetch_seconds} s"
            raise CodelodeError(Code.FETCH_FAILED, cause, "Try again, or raise `fetch_seconds`.") from None
        finally:
            watchdog.cancel()
    if message[0] == "error":
        raise CodelodeError(*message[1])
    return message[1]


def _serve() -> None:
    from codelode.daemon.libraries.fetching.orders import catalogue, harvest

    task, settings = pickle.load(sys.stdin.buffer)
    threading.Thread(target=lambda: (os.read(0, 1), os._exit(0)), daemon=True).start()
    sending = threading.Lock()

    def send(*message: object) -> None:
        with sending:
            pickle.dump(message, sys.stdout.buffer)
            sys.stdout.buffer.flush()

    try:
        if isinstance(task, str):
            send("done", catalogue(task, settings))
        else:
            send("done", harvest(task, settings, lambda done, known: send("progress", (done, known))))
    except Exception as error:
        problem = explained(error)
        send("error", (problem.code, problem.cause, problem.next_step))


if __name__ == "__main__":
    _serve()
