"""Waits for a project to reach a state, and shows how far it is."""

import sys
import time
from typing import Any

from codelode.contract.display import progress_line
from codelode.setup_cli.client import Client, error_from

POLL_S, PIPED_EVERY_S = 0.1, 5


def wait_for(client: Client, goal: str) -> dict[str, Any]:
    """`goal` is `embedding` or `ready`. Keyword search needs no model, so only the second fails for want of one."""
    live, shown_at = sys.stderr.isatty(), 0.0
    try:
        while (status := client.data("status"))["state"] not in (goal, "ready"):
            if status["state"] == "error":
                if goal == "embedding" and status["error"].startswith("MODEL_UNAVAILABLE"):
                    break
                raise error_from(status["error"])
            line = f"{status['state']}: {progress_line(status['progress'])}"
            if not status["progress"]["total"]:
                line = f"{status['state']}: looking for files"
            elif status["state"] == "embedding" and status["model_state"] != "ready":
                line = f"embedding: the model is {status['model_state']}"
            if live:
                print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
            elif time.monotonic() - shown_at > PIPED_EVERY_S:
                print(line, file=sys.stderr)
                shown_at = time.monotonic()
            time.sleep(POLL_S)
    finally:
        if live:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
    return status
