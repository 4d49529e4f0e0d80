"""A cross-encoder: how well a passage answers a query."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from codelode.models.catalog import Model, Precision
from codelode.models.embedder import PROBES
from codelode.models.inputs import Inputs
from codelode.models.session import CPU, Session


class Reranker(Session):
    def __init__(self, model: Model, precision: Precision = "int8", provider: str = CPU) -> None:
        super().__init__(model, precision, provider)
        self._inputs = Inputs(model, self.input_names)

    def answer(self, query: str, passages: Sequence[str]) -> list[float]:
        pairs = [self.tokenize(query, passage) for passage in passages]
        logits = self.batched(list(map(len, pairs)), lambda batch: self.run(self._inputs.of([pairs[n] for n in batch])))
        return list(logits.ravel().tolist())

    def probe(self) -> NDArray[np.float32]:
        return np.array(self.answer(PROBES[0], PROBES), np.float32)
