"""Lets searches go first.

Threads of one interpreter share its lock whatever their priority, so bulk work steps aside of its own accord.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

MAX_PAUSE_S = 0.04  # Bulk work still advances under a constant stream of searches.
_state = threading.Condition()
_searches = 0


@contextmanager
def going_first() -> Iterator[None]:
    global _searches
    with _state:
        _searches += 1
    try:
        yield
    finally:
        with _state:
            _searches -= 1
            _state.notify_all()


def give_way() -> None:
    """Call between slices of bulk work."""
    if _searches:
        with _state:
            _state.wait_for(lambda: not _searches, MAX_PAUSE_S)


class Throttle:
    """Keeps a background worker to a share of the time."""

    def __init__(self, percent: int) -> None:
        self._rest_per_second, self._stopped = 100 / percent - 1, threading.Event()

    @contextmanager
    def working(self) -> Iterator[None]:
        started = time.monotonic()
        yield
        if self._rest_per_second:
            self._stopped.wait((time.monotonic() - started) * self._rest_per_second)

    def stop(self) -> None:
        self._stopped.set()
