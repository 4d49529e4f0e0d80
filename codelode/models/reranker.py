"""A cross-encoder: how well one passage answers one query."""

import numpy as np

from codelode.models.session import Session


class Reranker(Session):
    def score(self, query: str, passage: str) -> float:
        encoding = self.tokenize(query, passage)
        rows = {"ids": encoding.ids, "positions": range(len(encoding)), "segments": encoding.type_ids}
        return float(self.run({name: np.array([row], np.int64) for name, row in rows.items()})[0, 0])

    def answer(self, query: str, passages: list[str]) -> list[float]:
        return [self.score(query, passage) for passage in passages]
