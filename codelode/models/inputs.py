"""Turns tokens into the inputs of a graph, ours or a shipped one."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding

from codelode.models.catalog import Model

HIDDEN = -1e4
_ALIASES = {"input_ids": "ids", "token_type_ids": "segments", "position_ids": "positions"}
SHIPPED_INPUTS = {*_ALIASES, "attention_mask"}


class Inputs:
    def __init__(self, model: Model, names: Collection[str]) -> None:
        self._names = names
        positions = np.arange(model.max_tokens * ("local_mask" in names))
        near = np.abs(positions[:, None] - positions) <= model.local_window // 2
        self._band = np.where(near, 0, HIDDEN).astype(np.float32)[None, None]

    def of(self, batch: Sequence[Encoding], unpooled: int = 0) -> dict[str, NDArray[Any]]:
        """The longest text comes first. A mean leaves out the first `unpooled` tokens."""
        return {name: self._input(_ALIASES.get(name, name), batch, unpooled) for name in self._names}

    def _input(self, name: str, batch: Sequence[Encoding], unpooled: int) -> NDArray[Any]:
        length = len(batch[0])
        match name:
            case "ids" | "segments":
                rows = (encoding.ids if name == "ids" else encoding.type_ids for encoding in batch)
                return np.array([row + [0] * (length - len(row)) for row in rows], np.int64)
            case "positions":
                return np.tile(np.arange(length), (len(batch), 1))
            case "attention_mask":
                return real_tokens(batch).astype(np.int64)
            case "shares":
                pooled = real_tokens(batch, unpooled)
                return np.asarray(pooled / pooled.sum(axis=1, keepdims=True), np.float32)[:, None]
            case "local_mask" if len(batch) == 1:
                return np.ascontiguousarray(self._band[..., :length, :length])
        padding = np.where(real_tokens(batch), 0, HIDDEN).astype(np.float32)[:, None, None]
        return padding + self._band[..., :length, :length] if name == "local_mask" else padding.repeat(length, axis=2)


def real_tokens(batch: Sequence[Encoding], first: int = 0) -> NDArray[np.bool_]:
    """[texts, tokens]: which are no padding, from the `first` on. A text's last token always counts."""
    positions, lengths = np.arange(len(batch[0])), np.array([len(encoding) for encoding in batch])[:, None]
    return np.asarray((positions < lengths) & (positions >= np.minimum(first, lengths - 1)))
