"""When to ask a provider, and when to give up. All threads share what is known of an outage."""

import random
import time
from concurrent.futures import Future, wait
from typing import Any, NamedTuple

from codelode.models.providers.account import Account
from codelode.models.providers.connection import Connection
from codelode.models.providers.failures import Kind, ProviderError, no_answer
from codelode.models.providers.services import Call

QUERY_S = 1.8  # A search waits 2 s, and should hear the cause.
OPENING_S = 2
PATIENCE_S = 90  # Outlasts the minute over which rate limits are counted.
FIRST_BACKOFF_S, MAX_BACKOFF_S = 0.5, 15


class Outage(NamedTuple):
    error: ProviderError
    until: float
    backoff_s: float


class Client:
    def __init__(self, account: Account) -> None:
        self.account, self._connection = account, Connection(account)
        self._outage: Outage | None = None
        self._overdue: Future[Any] | None = None

    def urgently(self, call: Call, deadline: float) -> Any:
        """Never sleeps. A late request is left running, because Ollama stops loading a model that nobody awaits."""
        if (outage := self._outage) and time.monotonic() < outage.until:
            raise outage.error.again()
        for is_last in (False, True):  # A kept connection may have been closed meanwhile.
            if (overdue := self._overdue) and not overdue.done():
                break
            reply = self._connection.send(call)
            if not wait([reply], deadline - time.monotonic()).done:
                self._overdue = reply
                break
            try:
                return self._outcome(reply)
            except ProviderError as error:
                if error.kind is Kind.BROKEN and not is_last:
                    continue
                if error.kind in (Kind.BUSY, Kind.BROKEN):
                    self._back_off(error)
                raise
        raise no_answer(self.account, Kind.BUSY, f"did not answer a query within {QUERY_S:g} s")

    def patiently(self, call: Call, *, is_harmless: bool, is_opening: bool = False) -> Any:
        """Waits out a busy service. A broken one too, if the request `is_harmless` and so cannot be the cause."""
        deadline = time.monotonic() + (OPENING_S if is_opening else PATIENCE_S)
        while True:
            while (outage := self._outage) and (left := outage.until - time.monotonic()) > 0:
                if outage.until > deadline:
                    raise outage.error.again()
                time.sleep(left)
            try:
                return self._outcome(self._connection.send(call))
            except ProviderError as error:
                if not (error.kind is Kind.BUSY or (error.kind is Kind.BROKEN and is_harmless)):
                    raise
                self._back_off(error)
                if time.monotonic() > deadline:
                    raise

    def close(self) -> None:
        self._connection.close()

    def _outcome(self, reply: Future[Any]) -> Any:
        value, self._overdue = reply.result(), None
        # A request that was already under way does not lift a wait that another has been told to keep.
        if (outage := self._outage) and outage.until <= time.monotonic():
            self._outage = None
        return value

    def _back_off(self, error: ProviderError) -> None:
        now, last = time.monotonic(), self._outage
        backoff_s = FIRST_BACKOFF_S
        if last:  # Requests that fail side by side count as one.
            backoff_s = last.backoff_s if now < last.until else min(2 * last.backoff_s, MAX_BACKOFF_S)
        until = now + max(error.wait_s or 0, backoff_s * random.uniform(0.75, 1))
        self._outage = Outage(error.again(), max(until, last.until if last else 0), backoff_s)
