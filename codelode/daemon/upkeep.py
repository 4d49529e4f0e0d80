"""Gives memory back: whatever has lain unused for `idle_seconds`, or all that is not in use when over `memory_mb`."""

import gc
import logging
import time
from contextlib import suppress

from codelode.contract.resources import trim_heap
from codelode.daemon.parsing.terms import forget_words
from codelode.daemon.projects import Projects

TICK_S = 5
log = logging.getLogger(__name__)


def keep_up(projects: Projects) -> None:
    """Runs for as long as the daemon does."""
    settings, is_resting = projects.settings, False
    tick = min(TICK_S, settings.idle_seconds / 2)
    while True:
        time.sleep(tick)
        try:
            is_over = not is_resting and resident_mb() > settings.memory_mb
            was_resting = is_resting
            is_resting = projects.rest(time.monotonic() - (tick if is_over else settings.idle_seconds))
            if is_over or (is_resting and not was_resting):
                forget_words()
                gc.collect()
                trim_heap()
        except Exception:
            log.exception("upkeep failed")


def resident_mb() -> float:
    """Of the daemon and its processes."""
    import psutil

    daemon, total = psutil.Process(), 0
    for process in (daemon, *daemon.children()):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 2**20
