"""The process that holds one model: `python -m codelode.models.host MODEL DEVICE THREADS`.

The daemon ends it to get all of the model's memory back, and never shares its interpreter lock. It reads pickled calls
from its input, writes events and replies to its output, and exits when its input closes.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from codelode.contract import paths
from codelode.contract.errors import Code, CodelodeError
from codelode.contract.resources import run_in_background, trim_heap
from codelode.models.catalog import MODELS, RERANKER, Model, Precision
from codelode.models.devices import open_embedder
from codelode.models.reranker import Reranker
from codelode.models.session import Session


class _Output:
    def __init__(self) -> None:
        self._stream, self._lock = os.fdopen(os.dup(1), "wb"), threading.Lock()
        os.dup2(2, 1)  # Libraries print.

    def send(self, label: object, value: object = None) -> None:
        with self._lock:
            pickle.dump((label, value), self._stream)
            self._stream.flush()


def serve(model: Model, device: str, threads: int) -> None:
    output = _Output()
    try:
        session = _load(model, device, output)
    except CodelodeError as error:
        return output.send("failed", (error.cause, error.next_step))
    except Exception as error:
        cause = f"the model {model.name} does not load: {error}"
        return output.send("failed", (cause, f"Delete {model.folder} to fetch it again."))
    trim_heap()
    output.send("ready", (session.device, session.why_no_gpu))

    def answer(number: int, arguments: tuple[Any, ...]) -> None:
        try:
            output.send(number, session.answer(*arguments))
        except Exception as error:
            output.send(number, RuntimeError(f"{model.name} failed: {error}"))

    background = ThreadPoolExecutor(threads, initializer=run_in_background)
    while True:
        try:
            number, is_urgent, arguments = pickle.load(sys.stdin.buffer)
        except EOFError:
            return None
        if is_urgent:
            answer(number, arguments)
        else:
            background.submit(answer, number, arguments)


def _load(model: Model, device: str, output: _Output) -> Session:
    provide = partial(_provide, model, output)
    if model != RERANKER:
        return open_embedder(model, device, provide)
    provide("int8")
    return Reranker(model)


def _provide(model: Model, output: _Output, precision: Precision) -> None:
    if model.graph_file(precision).exists() and model.tokenizer_file.exists():
        return
    output.send("downloading")
    # It inherits our input, on which nothing arrives before we are ready, and exits when that closes.
    done = subprocess.run(
        paths.module_command("codelode.models.prepare", model.name, precision), stdout=subprocess.PIPE, text=True
    )
    if done.returncode:
        cause = f"the model {model.name} cannot be had: {done.stdout[-300:] or f'exit status {done.returncode}'}"
        next_step = "Check the network, or set HF_ENDPOINT to a mirror and run `codelode --setup` again."
        raise CodelodeError(Code.MODEL_UNAVAILABLE, cause, next_step)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    serve(MODELS[sys.argv[1]], sys.argv[2], int(sys.argv[3]))
    os._exit(0)
