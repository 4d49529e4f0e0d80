"""What an embedder and a reranker behind an API share: their face to the host, and the sizes of requests.

Sizes are in bytes of UTF-8. No token is shorter than a byte, so the limits hold without the provider's tokenizer.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codelode.models.providers.client import Client
from codelode.models.providers.failures import bad_answer

Array = NDArray[np.float32]
TEXT_BYTES = 8000  # OpenAI refuses more than 8,192 tokens.
QUERY_BYTES = 2000
BATCH_BYTES = 100_000  # Voyage's larger models take 120,000 tokens, its own prompts included.
PROBE = "Is anybody there?"


class Remote:
    why_no_gpu = None

    def __init__(self, client: Client, model: str, max_texts: int) -> None:
        self._client, self._service, self._model = client, client.account.service, model
        self._max_texts, self._max_bytes = max_texts, BATCH_BYTES
        self.device, self.notice = self._service.name, client.account.notice

    def close(self) -> None:
        self._client.close()

    def _batches(self, texts: Iterable[str], bytes_beside_each: int = 0) -> Iterator[list[str]]:
        batch, total = list[str](), 0
        for text in texts:
            size = len(text.encode()) + bytes_beside_each
            if batch and (len(batch) >= self._max_texts or total + size > self._max_bytes):
                yield batch
                batch, total = [], 0
            batch.append(text)
            total += size
        if batch:
            yield batch

    def _numbers(self, read: Callable[[Any], list[Any]], reply: Any, rows: int, axes: int) -> Array:
        try:
            numbers = np.array(read(reply), np.float32)
            if numbers.ndim == axes and len(numbers) == rows and np.isfinite(numbers).all():
                return numbers
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
            pass
        raise bad_answer(self._client.account)


def clipped(text: str, max_bytes: int) -> str:
    """Never blank and always valid UTF-8, since services refuse anything else."""
    start = text[:max_bytes].encode(errors="replace")[:max_bytes].decode(errors="ignore")
    return start if start.strip() else "."
