"""A model's ONNX Runtime session and tokenizer. Any number of threads may share one."""

import logging
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer, Truncation

from codelode.models.catalog import Model, Precision
from codelode.models.drivers import CPU, CUDA, WEBGPU, NoGpuError

if TYPE_CHECKING:
    from codelode.models.gpu_runtime import GpuRuntime

__all__ = ["CPU", "CUDA", "WEBGPU", "Session"]

DEVICES = {CPU: "cpu", CUDA: "cuda", WEBGPU: "webgpu"}
IN_FLOAT16 = {CUDA}  # Not every WebGPU adapter has the type.
# Padding included. WebGPU holds a batch's attention scores in one buffer, and its GPU often draws the screen too.
BATCH_TOKENS = {CPU: 16_384, CUDA: 16_384, WEBGPU: 4096}
MAX_CHARS_PER_TOKEN = 12  # Spares the tokenizer the far end of a huge line.
log = logging.getLogger(__name__)


class Session:
    why_no_gpu: str | None = None
    gpu: "GpuRuntime | None" = None
    answer: Callable[..., Any]  # What the daemon calls.

    def __init__(self, model: Model, precision: Precision = "int8", provider: str = CPU) -> None:
        self.model, self.precision, self.provider, self.device = model, precision, provider, DEVICES[provider]
        self.batch_tokens = 0 if precision == "int8" else BATCH_TOKENS[provider]
        self._run_graph: Callable[[dict[str, Any]], Any]
        if provider == CPU:
            session = _on_cpu(model, precision)
            first_output = [session.get_outputs()[0].name]
            self._run_graph = lambda inputs: session.run(first_output, inputs)[0]
        else:
            from codelode.models.gpu_runtime import GpuRuntime  # It brings `onnx`, which the CPU does without.

            self.gpu = GpuRuntime(model.graph_file(precision), provider, provider in IN_FLOAT16, _options)
            session, self._run_graph = self.gpu.session, self.gpu.run
        self.input_names: list[str] = [value.name for value in session.get_inputs()]
        self._tokenizer = Tokenizer.from_file(model.tokenizer_file).compile()

    def tokenize(self, *texts: str) -> Encoding:
        """One text or a pair, cut to the model's limit."""
        limit = self.model.max_tokens
        cut = [text[: limit * MAX_CHARS_PER_TOKEN] for text in texts]
        return self._tokenizer.encode(cut if cut[1:] else cut[0], padding=None, truncation=Truncation(limit))

    def run(self, inputs: dict[str, Any]) -> NDArray[np.float32]:
        """The graph's first output."""
        return np.asarray(self._run_graph(inputs), np.float32)

    def batched(self, lengths: Sequence[int], run: Callable[[list[int]], NDArray[np.float32]]) -> NDArray[np.float32]:
        """One row for each text, in the order of `lengths`, which are counts of tokens.

        `run` gets the numbers of a batch's texts, longest first, and returns a row for each. An int8 text runs alone:
        it needs no padding, and its scales depend on no other text. A failed batch is halved, as are later ones.
        """
        order = sorted(range(len(lengths)), key=lambda number: -lengths[number])
        parts, done, tokens = [], 0, self.batch_tokens
        while done < len(order):
            longest = max(1, lengths[order[done]])
            batch = order[done : done + max(1, tokens // longest)]
            try:
                parts.append(run(batch))
                done += len(batch)
            except Exception as error:
                # A lack of memory has no exception of its own: WebGPU only logs it, and then fails on the bad buffer.
                if len(batch) > 1:
                    tokens = len(batch) // 2 * longest
                elif self.gpu:
                    cause = f"{self.device} fails even on one text of {longest} tokens ({error})"
                    raise NoGpuError(f"{cause}: free the GPU's memory, or set device to cpu") from error
                else:
                    raise
        if tokens < self.batch_tokens:  # Only now is it clear that the size was to blame.
            log.warning("%s ran out of memory; batches now hold %d tokens", self.device, tokens)
            self.batch_tokens = tokens
        return np.concatenate(parts)[np.argsort(order)] if parts else np.empty((0, 0), np.float32)

    def probe(self) -> NDArray[np.float32]:
        """A small, fixed inference by which devices are compared: a unit vector or one score for each of some texts."""
        raise NotImplementedError


def _options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    # Callers bring the threads: separate runs scale better than one split run, and keep their own priority.
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # It keeps a plan for every input length.
    # The arena spares each run its page faults, but would never give back what loading the weights takes.
    options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
    return options


def _on_cpu(model: Model, precision: Precision) -> onnxruntime.InferenceSession:
    options = _options()
    if _saturates(model, options):  # As on x86 without VNNI. The cure, unsigned weights, halves the speed with it.
        options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(str(model.graph_file(precision)), options, providers=[CPU])


def _saturates(model: Model, options: onnxruntime.SessionOptions) -> bool:
    probe = onnxruntime.InferenceSession(str(model.probe_file), options, providers=[CPU])
    return not np.allclose(probe.run(None, {"ids": np.zeros((1, 16), np.int64)})[0], 1, atol=0.01)
