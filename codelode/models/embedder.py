"""Text to unit vectors, on one ONNX Runtime session that any number of threads may share."""

from collections.abc import Iterator, Sequence

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from codelode.models.catalog import Model, Precision

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
PADDED_BATCH_TOKENS = 16_384
MAX_CHARS_PER_TOKEN = 12  # Spares the tokenizer the far end of a huge line.
HIDDEN = -1e4


class Embedder:
    def __init__(self, model: Model, precision: Precision, provider: str) -> None:
        self.model = model
        self._padded = precision == "float32"
        options = onnxruntime.SessionOptions()
        # Callers bring the threads: separate runs scale better than one split run, and keep their own priority.
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # It keeps a plan for every input length.
        # Without VNNI, x86 sums of 8-bit products saturate unless the weights are made unsigned.
        options.add_session_config_entry("session.x64quantprecision", "1")
        self._session = onnxruntime.InferenceSession(str(model.graph_file(precision)), options, providers=[provider])
        self.provider: str = self._session.get_providers()[0]
        self._tokenizer = Tokenizer.from_file(model.tokenizer_file).compile()
        positions = np.arange(model.max_tokens)
        near = np.abs(positions[:, None] - positions) <= model.local_window // 2
        self._band = np.where(near, 0, HIDDEN).astype(np.float32)[None, None]

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        tokens = [self._tokenize(text) for text in texts]
        vectors = np.empty((len(texts), self.model.dimensions), np.float32)
        for batch in self._batches(tokens):
            vectors[batch] = self._run([tokens[number] for number in batch])
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    def _tokenize(self, text: str) -> list[int]:
        limit = self.model.max_tokens
        return self._tokenizer.encode(
            text[: limit * MAX_CHARS_PER_TOKEN], padding=None, truncation=Truncation(limit)
        ).ids

    def _batches(self, tokens: list[list[int]]) -> Iterator[list[int]]:
        """Longest first. An int8 text runs alone: it needs no padding, and its scales depend on no other text."""
        order = sorted(range(len(tokens)), key=lambda number: -len(tokens[number]))
        while order:
            size = PADDED_BATCH_TOKENS // len(tokens[order[0]]) if self._padded else 1
            yield order[:size]
            order = order[size:]

    def _run(self, batch: list[list[int]]) -> NDArray[np.float32]:
        length = len(batch[0])
        ids = np.array([row + [0] * (length - len(row)) for row in batch], np.int64)
        inputs = {"ids": ids, "local_mask": np.ascontiguousarray(self._band[..., :length, :length])}
        if self._padded:
            real = np.arange(length) < np.array([len(row) for row in batch])[:, None]
            padding = np.where(real, 0, HIDDEN).astype(np.float32)[:, None, None].repeat(length, axis=2)
            inputs |= {"local_mask": inputs["local_mask"] + padding, "global_mask": padding}
        return np.asarray(self._session.run(None, inputs)[0])
