"""A model's ONNX Runtime session and tokenizer. Any number of threads may share one."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer, Truncation

from codelode.models.catalog import Model, Precision

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
MAX_CHARS_PER_TOKEN = 12  # Spares the tokenizer the far end of a huge line.


class Session:
    why_no_gpu: str | None = None
    answer: Callable[..., Any]  # What the daemon calls.

    def __init__(self, model: Model, precision: Precision = "int8", provider: str = CPU) -> None:
        self.model = model
        options = onnxruntime.SessionOptions()
        # Callers bring the threads: separate runs scale better than one split run, and keep their own priority.
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # It keeps a plan for every input length.
        # The arena spares each run its page faults, but would never give back what loading the weights takes.
        options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
        if _saturates(model, options):  # As on x86 without VNNI. The cure, unsigned weights, halves the speed with it.
            options.add_session_config_entry("session.x64quantprecision", "1")
        self._session = onnxruntime.InferenceSession(str(model.graph_file(precision)), options, providers=[provider])
        self.provider: str = self._session.get_providers()[0]
        self.device = "cuda" if self.provider == CUDA else "cpu"
        self._tokenizer = Tokenizer.from_file(model.tokenizer_file).compile()

    def tokenize(self, *texts: str) -> Encoding:
        """One text or a pair, cut to the model's limit."""
        limit = self.model.max_tokens
        cut = [text[: limit * MAX_CHARS_PER_TOKEN] for text in texts]
        return self._tokenizer.encode(cut if cut[1:] else cut[0], padding=None, truncation=Truncation(limit))

    def run(self, inputs: dict[str, Any]) -> NDArray[np.float32]:
        return np.asarray(self._session.run(None, inputs)[0][:, 0])


def _saturates(model: Model, options: onnxruntime.SessionOptions) -> bool:
    probe = onnxruntime.InferenceSession(str(model.probe_file), options, providers=[CPU])
    return not np.allclose(probe.run(None, {"ids": np.zeros((1, 16), np.int64)})[0], 1, atol=0.01)
