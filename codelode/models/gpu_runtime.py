"""Runs a float32 graph on a GPU: in float16 where asked, for as long as that gives finite results."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from codelode.models.drivers import CPU, CUDA, NO_CUDA_LIBRARIES, WEBGPU, NoGpuError, webgpu_device
from codelode.models.graph import FUSED
from codelode.models.half import SUFFIX, halve

log = logging.getLogger(__name__)


class GpuRuntime:
    def __init__(self, file: Path, provider: str, half: bool, make_options: Callable[[], Any]) -> None:
        self._file, self._provider, self._make_options = file, provider, make_options
        self._loading = threading.Lock()
        try:
            self._load(half)
        except Exception as error:  # ONNX Runtime's exceptions share no base class.
            if not half or isinstance(error, NoGpuError):
                raise
            log.warning("%s does not load in float16: %s", file, error)
            self._load(half=False)

    def run(self, inputs: dict[str, Any]) -> Any:
        was_half = self.is_half
        output = self.session.run(self._outputs, inputs)[0]
        if np.isfinite(output).all():
            return output
        if not was_half:
            raise FloatingPointError("the GPU returned values that are not finite")
        self.use_float32()  # An overflow ends as NaN in the next norm, and attention carries that to every token.
        return self.run(inputs)

    def use_float32(self) -> None:
        with self._loading:
            if self.is_half:
                log.warning("%s fails in float16, and now runs in float32", self._file)
                self._load(half=False)

    def operators(self, provider: str) -> list[str]:
        """The type of each node that runs there. What a GPU has no kernel for runs on the CPU."""
        parts = self.session.get_provider_graph_assignment_info()
        return [node.op_type for part in parts if part.ep_name == provider for node in part.get_nodes()]

    def _load(self, half: bool) -> None:
        model = onnx.load(self._file, load_external_data=False)
        is_half = half and halve(model.graph)
        options = self._make_options()
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(self._file.parent))
        if self._provider == WEBGPU:
            _avoid_flash_attention(model.graph)
            options.add_provider_for_devices([webgpu_device()], {"enableMatmulFp32Accumulation": "1"})
        providers = [CUDA, CPU] if self._provider == CUDA else None
        # With the fallback, an error in a run would move the session to the CPU for good, unreported.
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers, enable_fallback=0)
        if self._provider == CUDA and CUDA not in session.get_providers():  # This happens without an error.
            raise NoGpuError(NO_CUDA_LIBRARIES)
        self.session, self.is_half, self._outputs = session, is_half, [session.get_outputs()[0].name]
        if not self.operators(self._provider):
            raise NoGpuError("the GPU supports none of this model's operators: choose another model")


def _avoid_flash_attention(graph: onnx.GraphProto) -> None:
    """WebGPU's flash kernel is wrong on lavapipe, so it is untested. Asking for the scores selects the plain one."""
    for node in graph.node:
        if (node.domain, node.op_type) == (FUSED, "MultiHeadAttention") and len(node.output) == 1:
            kind = onnx.TensorProto.FLOAT16 if node.output[0].endswith(SUFFIX) else onnx.TensorProto.FLOAT
            node.output.extend(["", "", f"{node.output[0]}/scores"])
            graph.value_info.append(onnx.helper.make_tensor_value_info(node.output[-1], kind, None))
