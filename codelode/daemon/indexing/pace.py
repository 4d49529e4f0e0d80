"""Estimates the time left from the recent rate of work."""

import time
from collections import deque

WINDOW_S = 30


class Pace:
    def __init__(self) -> None:
        self._steps: deque[tuple[float, float]] = deque(maxlen=200)

    def record(self, amount: float) -> None:
        self._steps.append((time.monotonic(), amount))

    def seconds_for(self, amount: float) -> int | None:
        """None until there is a rate to go by."""
        now = time.monotonic()
        recent = [step for step in self._steps.copy() if now - step[0] < WINDOW_S]
        done = sum(step[1] for step in recent[1:])
        return max(1, round(amount * (now - recent[0][0]) / done)) if done and amount else None
