"""How well each passage answers a query, by a provider."""

import time
from collections.abc import Sequence

from codelode.models.providers import client as clients
from codelode.models.providers.client import Client
from codelode.models.providers.remote import PROBE, QUERY_BYTES, TEXT_BYTES, Remote, clipped
from codelode.models.providers.services import Call


class RemoteReranker(Remote):
    def __init__(self, client: Client, model: str, max_texts: int) -> None:
        super().__init__(client, model, max_texts)
        reply = client.patiently(self._call(PROBE, [PROBE]), is_harmless=True, is_opening=True)
        self._numbers(self._service.logits, reply, rows=1, axes=1)

    def answer(self, query: str, passages: Sequence[str]) -> list[float]:
        logits, deadline = list[float](), time.monotonic() + clients.QUERY_S
        query = clipped(query, QUERY_BYTES)
        # The query's tokens count once for each passage.
        for batch in self._batches((clipped(passage, TEXT_BYTES) for passage in passages), len(query.encode())):
            reply = self._client.urgently(self._call(query, batch), deadline)
            logits += self._numbers(self._service.logits, reply, rows=len(batch), axes=1).tolist()
        return logits

    def _call(self, query: str, passages: list[str]) -> Call:
        assert self._service.rerank
        return self._service.rerank(self._model, query, passages)
