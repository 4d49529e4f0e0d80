"""Text to unit vectors, by a provider."""

import logging
import threading
import time
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from cachetools import LRUCache

from codelode.models.providers import client as clients
from codelode.models.providers.client import Client
from codelode.models.providers.failures import Kind, ProviderError, bad_answer
from codelode.models.providers.prompts import Prompts, prompts_for
from codelode.models.providers.remote import PROBE, QUERY_BYTES, TEXT_BYTES, Array, Remote, clipped
from codelode.models.providers.services import Call, Job

TRIES_ALONE = 3  # Before a failure of the server is blamed on the text.
SHORTEST_CHARS = 16
KEPT_VECTORS = 1024
TOO_MUCH = (400, 408, 413, 422, 504)  # The statuses with which servers meet a batch that is too large for them.
log = logging.getLogger(__name__)


class RemoteEmbedder(Remote):
    def __init__(
        self, client: Client, model: str, max_texts: int, dimensions: int, prompt_names: Prompts | None = None
    ) -> None:
        super().__init__(client, model, max_texts)
        self._asked_dimensions, self._prompts = dimensions, prompts_for(model)
        self._prompt_names, self._refusals = prompt_names or Prompts(), 0
        # What a call that failed had already been given, so that it is not paid for twice.
        self._kept, self._keeping = LRUCache[str, Array](KEPT_VECTORS), threading.Lock()
        reply = client.patiently(self._call([PROBE], False), is_harmless=True, is_opening=True)
        self._width = self._numbers(self._service.vectors, reply, rows=1, axes=2).shape[1]
        self.dimensions: int = dimensions or self._width
        if self._width < self.dimensions:
            cause = f"{model} has {self._width} dimensions, and the setting `dimensions` asks for {dimensions}"
            raise ProviderError(Kind.HOPELESS, cause, "Lower it or remove it, then restart the daemon.")
        self._vectors(reply, 1)

    def answer(self, texts: Sequence[str], is_query: bool = False) -> Array:
        texts = [clipped(text, QUERY_BYTES if is_query else TEXT_BYTES) for text in texts]
        made = self._queries(texts) if is_query else self._documents(texts)
        return np.array([made[text] for text in texts], np.float32).reshape(len(texts), self.dimensions)

    def _queries(self, texts: list[str]) -> dict[str, Array]:
        made, deadline = dict[str, Array](), time.monotonic() + clients.QUERY_S
        for batch in self._batches(texts):
            reply = self._client.urgently(self._call(batch, True), deadline)
            made.update(zip(batch, self._vectors(reply, len(batch)), strict=True))
        return made

    def _documents(self, texts: list[str]) -> dict[str, Array]:
        with self._keeping:
            made = {text: self._kept.pop(text) for text in texts if text in self._kept}
        try:
            self._fill(made, [text for text in dict.fromkeys(texts) if text not in made])
        except ProviderError:
            with self._keeping:
                self._kept.update(made)
            raise
        return made

    def _fill(self, made: dict[str, Array], texts: list[str]) -> None:
        """Halves a batch that is refused, until it is small enough or the text to blame stands alone."""
        for batch in self._batches(texts):
            outcome = self._attempt(batch)
            if not isinstance(outcome, ProviderError):
                made.update(zip(batch, outcome, strict=True))
            elif len(batch) == 1:
                made[batch[0]] = self._substitute(batch[0], outcome)
            else:
                refusals, half = self._refusals, (len(batch) + 1) // 2
                self._fill(made, batch[:half])
                self._fill(made, batch[half:])
                if refusals == self._refusals and outcome.status in TOO_MUCH:
                    self._max_texts = min(self._max_texts, half)

    def _attempt(self, batch: list[str]) -> Array | ProviderError:
        """Returns the error if the service works for other texts, and raises it if not."""
        for _ in range(TRIES_ALONE):
            try:
                return self._vectors(self._client.patiently(self._call(batch, False), is_harmless=False), len(batch))
            except ProviderError as error:
                if error.kind is Kind.BUSY and error.status == 429 and (error.wait_s or 0) < clients.PATIENCE_S:
                    # Waiting did not help, so the batch may hold more than a minute's allowance.
                    size = min(self._max_bytes, sum(len(text.encode()) for text in batch))
                    self._max_bytes = max(size // 2, TEXT_BYTES)
                if error.kind in (Kind.BUSY, Kind.HOPELESS):
                    raise
                failure = error
            self._vectors(self._client.patiently(self._call([PROBE], False), is_harmless=True), 1)
            if len(batch) > 1 or failure.kind is Kind.REFUSED:
                break
        return failure

    def _substitute(self, text: str, refusal: ProviderError) -> Array:
        """The vector of as much of the text's start as is accepted; failing that, one that is close to nothing."""
        self._refusals += 1
        start, title = text, self._client.account.quoted(text.partition("\n")[0])
        while len(start) > SHORTEST_CHARS:
            start = clipped(start[: len(start) // 2], TEXT_BYTES)
            if not isinstance(outcome := self._attempt([start]), ProviderError):
                log.warning("only %d characters of %r are embedded: %s", len(start), title, refusal.cause)
                return np.asarray(outcome[0])
        log.warning("%r can be found by keyword only: %s", title, refusal.cause)
        noise = np.random.default_rng(zlib.crc32(text.encode())).standard_normal(self.dimensions, np.float32)
        return np.asarray(noise / np.linalg.norm(noise))

    def _call(self, texts: list[str], is_query: bool) -> Call:
        texts, prompt_name = [self._prompts[is_query] + text for text in texts], self._prompt_names[is_query]
        return self._service.embed(
            Job(self._model, texts, is_query, self._asked_dimensions or None, prompt_name or None)
        )

    def _vectors(self, reply: Any, count: int) -> Array:
        vectors = self._numbers(self._service.vectors, reply, rows=count, axes=2)
        if vectors.shape[1] != self._width:
            cause = f"{self._client.account.label} now gives {vectors.shape[1]} dimensions in place of {self._width}"
            raise ProviderError(Kind.HOPELESS, cause, "Name the model that it now runs in the settings.")
        vectors = vectors[:, : self.dimensions]  # Older servers ignore the request for fewer.
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not lengths.all():
            raise bad_answer(self._client.account)
        return np.asarray(vectors / lengths)
