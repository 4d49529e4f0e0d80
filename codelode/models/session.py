"""A model's ONNX Runtime session and tokenizer. Any number of threads may share one."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer, Truncation

from codelode.models.catalog import Model, Precision

CPU, CUDA, WEBGPU = "CPUExecutionProvider", "CUDAExecutionProvider", "WebGpuExecutionProvider"
DEVICES = {CPU: "cpu", CUDA: "cuda", WEBGPU: "webgpu"}
BATCH_TOKENS = 16_384  # Padding included.
MAX_CHARS_PER_TOKEN = 12  # Spares the tokenizer the far end of a huge line.


class Session:
    why_no_gpu: str | None = None
    answer: Callable[..., Any]  # What the daemon calls.

    def __init__(self, model: Model, precision: Precision = "int8", provider: str = CPU) -> None:
        self.model, self.precision = model, precision
        self.batch_tokens = 0 if precision == "int8" else BATCH_TOKENS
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
        self.device = DEVICES[self.provider]
        self.input_names: list[str] = [value.name for value in self._session.get_inputs()]
        self._tokenizer = Tokenizer.from_file(model.tokenizer_file).compile()

    def tokenize(self, *texts: str) -> Encoding:
        """One text or a pair, cut to the model's limit."""
        limit = self.model.max_tokens
        cut = [text[: limit * MAX_CHARS_PER_TOKEN] for text in texts]
        return self._tokenizer.encode(cut if cut[1:] else cut[0], padding=None, truncation=Truncation(limit))

    def run(self, inputs: dict[str, Any]) -> NDArray[np.float32]:
        """The graph's first output."""
        return np.asarray(self._session.run([self._session.get_outputs()[0].name], inputs)[0], np.float32)

    def batched(self, lengths: Sequence[int], run: Callable[[list[int]], NDArray[np.float32]]) -> NDArray[np.float32]:
        """One row for each text, in the order of `lengths`, which are counts of tokens.

        `run` gets the numbers of a batch's texts, longest first, and returns a row for each. An int8 text runs alone:
        it needs no padding, and its scales depend on no other text.
        """
        order = sorted(range(len(lengths)), key=lambda number: -lengths[number])
        parts, done = [], 0
        while done < len(order):
            longest = max(1, lengths[order[done]])
            batch = order[done : done + max(1, self.batch_tokens // longest)]
            parts.append(run(batch))
            done += len(batch)
        return np.concatenate(parts)[np.argsort(order)] if parts else np.empty((0, 0), np.float32)

    def probe(self) -> NDArray[np.float32]:
        """A small, fixed inference by which devices are compared: a unit vector or one score for each of some texts."""
        raise NotImplementedError


def _saturates(model: Model, options: onnxruntime.SessionOptions) -> bool:
    probe = onnxruntime.InferenceSession(str(model.probe_file), options, providers=[CPU])
    return not np.allclose(probe.run(None, {"ids": np.zeros((1, 16), np.int64)})[0], 1, atol=0.01)
