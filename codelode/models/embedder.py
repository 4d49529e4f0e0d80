"""Text to unit vectors."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding

from codelode.models.catalog import Model, Precision
from codelode.models.inputs import Inputs, real_tokens
from codelode.models.session import CPU, Session

PROBES = ("where is the cache emptied", "def evict(cache):\n    cache.entries.clear()\n" * 12)


class Embedder(Session):
    def __init__(self, model: Model, precision: Precision = "int8", provider: str = CPU) -> None:
        super().__init__(model, precision, provider)
        self._inputs = Inputs(model, self.input_names)

    def embed(self, texts: Sequence[str], is_query: bool = False) -> NDArray[np.float32]:
        model = self.model
        prompt = model.query_prompt if is_query else model.document_prompt
        tokens = [self.tokenize((prompt + text).lower() if model.lowercases else prompt + text) for text in texts]
        unpooled = len(self.tokenize(prompt)) - 1 if prompt and not model.pools_prompt else 0
        return unit(self.batched(list(map(len, tokens)), lambda batch: self._run([tokens[n] for n in batch], unpooled)))

    answer = embed

    def probe(self) -> NDArray[np.float32]:
        return self.embed(PROBES)

    def _run(self, batch: list[Encoding], unpooled: int) -> NDArray[np.float32]:
        states = self.run(self._inputs.of(batch, unpooled))
        if states.ndim == 2:  # This and the next are pooled already.
            return states
        if states.shape[1] == 1 or self.model.pooling == "cls":
            return states[:, 0]
        if self.model.pooling == "lasttoken":
            return states[np.arange(len(batch)), [len(encoding) - 1 for encoding in batch]]
        pooled = real_tokens(batch, unpooled)[..., None]
        if self.model.pooling == "max":
            return np.asarray(states.max(axis=1, where=pooled, initial=-np.inf))
        return np.asarray(states.mean(axis=1, where=pooled))


def unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12), np.float32)
