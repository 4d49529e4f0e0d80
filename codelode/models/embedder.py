"""Text to unit vectors."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from codelode.models.catalog import Model, Precision
from codelode.models.session import Session

PADDED_BATCH_TOKENS = 16_384
HIDDEN = -1e4


class Embedder(Session):
    def __init__(self, model: Model, precision: Precision, provider: str) -> None:
        super().__init__(model, precision, provider)
        self._padded = precision == "float32"
        positions = np.arange(model.max_tokens)
        near = np.abs(positions[:, None] - positions) <= model.local_window // 2
        self._band = np.where(near, 0, HIDDEN).astype(np.float32)[None, None]

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        tokens = [self.tokenize(text).ids for text in texts]
        vectors = np.empty((len(texts), self.model.dimensions), np.float32)
        for batch in self._batches(tokens):
            vectors[batch] = self.run(self._inputs([tokens[number] for number in batch]))
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    answer = embed

    def _batches(self, tokens: list[list[int]]) -> Iterator[list[int]]:
        """Longest first. An int8 text runs alone: it needs no padding, and its scales depend on no other text."""
        order = sorted(range(len(tokens)), key=lambda number: -len(tokens[number]))
        while order:
            size = PADDED_BATCH_TOKENS // len(tokens[order[0]]) if self._padded else 1
            yield order[:size]
            order = order[size:]

    def _inputs(self, batch: list[list[int]]) -> dict[str, object]:
        length = len(batch[0])
        ids = np.array([row + [0] * (length - len(row)) for row in batch], np.int64)
        band = np.ascontiguousarray(self._band[..., :length, :length])
        if not self._padded:
            return {"ids": ids, "local_mask": band}
        real = np.arange(length) < np.array([len(row) for row in batch])[:, None]
        padding = np.where(real, 0, HIDDEN).astype(np.float32)[:, None, None].repeat(length, axis=2)
        return {"ids": ids, "local_mask": band + padding, "global_mask": padding}
