"""What the daemon and its processes do to be good neighbours."""

import os
import sys
from contextlib import suppress


def run_in_background() -> None:
    """The calling thread gets only time that nothing else wants. Off Linux, priority is the whole process's."""
    if sys.platform == "linux":
        with suppress(OSError):  # A sandbox may forbid it.
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


def trim_heap() -> None:
    """glibc keeps freed pages unless it is told."""
    import ctypes

    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
