"""The process that holds one model: `python -m codelode.models.host MODEL DEVICE THREADS`.

The daemon ends it to get all of the model's memory back, and never shares its interpreter lock. It reads the pickled
choice of model and then calls from its input, writes events and replies to its output, and exits when its input closes.
"""

import os
import pickle
import queue
import shlex
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from codelode.contract.errors import CodelodeError
from codelode.contract.resources import run_in_background, trim_heap
from codelode.models.catalog import provider_of
from codelode.models.serving import open_model

REMOTE_QUERIES = 8  # At once. They only wait.


class _Output:
    def __init__(self) -> None:
        self._stream, self._lock = os.fdopen(os.dup(1), "wb"), threading.Lock()
        os.dup2(2, 1)  # Libraries print.

    def send(self, label: object, value: object = None) -> None:
        with self._lock:
            pickle.dump((label, value), self._stream)
            self._stream.flush()


def serve(device: str, threads: int) -> None:
    output, (choice, settings, earlier) = _Output(), _next_message()
    # Nothing more arrives before we are ready, so whatever ends this wait earlier is the daemon's death.
    first_call = queue.SimpleQueue[Any]()
    threading.Thread(target=lambda: first_call.put(_next_message()), daemon=True).start()
    try:
        respond, loaded = open_model(choice, settings, device, partial(output.send, "downloading"), earlier)
    except CodelodeError as error:
        return output.send("failed", (error.cause, error.next_step))
    except Exception as error:
        cause, remedy = f"the model {choice.name} does not load: {error}", f"models remove {shlex.quote(choice.name)}"
        return output.send("failed", (cause, f"Run `codelode {remedy}` to have it converted again."))
    trim_heap()
    output.send("ready", loaded)

    def answer(number: int, arguments: tuple[Any, ...]) -> None:
        try:
            output.send(number, respond(*arguments))
        except CodelodeError as error:
            output.send(number, error)
        except Exception as error:
            output.send(number, RuntimeError(f"{choice.name} failed: {error}"))

    is_remote = provider_of(choice.name)
    background = ThreadPoolExecutor(threads, initializer=None if is_remote else run_in_background)
    queries, call = ThreadPoolExecutor(REMOTE_QUERIES), first_call.get()
    while True:
        number, is_urgent, arguments = call
        if is_urgent and not is_remote:
            answer(number, arguments)
        else:
            (queries if is_urgent else background).submit(answer, number, arguments)
        call = _next_message()


def _next_message() -> Any:
    try:
        return pickle.load(sys.stdin.buffer)
    except (EOFError, pickle.UnpicklingError):
        os._exit(0)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    serve(sys.argv[2], int(sys.argv[3]))  # The name is there for `ps`.
    os._exit(0)
