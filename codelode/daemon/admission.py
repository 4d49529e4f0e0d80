"""Shares the call threads between projects, so that one which is stuck or flooded cannot hold up the others."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from codelode.contract.errors import Code, CodelodeError

CALL_THREADS = 64  # Calls mostly wait, for a refresh or for SQLite.
RUNNING_PER_PROJECT, MAX_CALLS_PER_PROJECT = 8, 256


@dataclass(slots=True)
class _Line:
    length: int = 0
    places: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(RUNNING_PER_PROJECT))


class Admission:
    def __init__(self) -> None:
        self._lines: dict[str, _Line] = {}

    @asynccontextmanager
    async def turn(self, root: str) -> AsyncIterator[None]:
        line = self._lines.setdefault(root, _Line())
        if line.length >= MAX_CALLS_PER_PROJECT:
            cause = f"the project has reached the limit of {MAX_CALLS_PER_PROJECT} unanswered calls"
            raise CodelodeError(Code.BUSY, cause, "Wait for some answers, then ask again.")
        line.length += 1
        try:
            async with line.places:
                yield
        finally:
            line.length -= 1
            if not line.length:
                del self._lines[root]
