"""Builds an ONNX graph of fused operators straight from a checkpoint's weights, without PyTorch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

Weights = Mapping[str, NDArray[Any]]
FUSED = "com.microsoft"
BLOCK_SIZE = 128


class Graph:
    """Each method adds nodes and returns the name of their result."""

    def __init__(self, weights: Weights, quantized: bool) -> None:
        self.weights, self.quantized = weights, quantized
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: dict[str, Any] = {}

    def finish(self, output: str) -> ModelProto:
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        return helper.make_model(
            helper.make_graph(self._nodes, "codelode", list(self._inputs.values()), [result], self._constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)],
            ir_version=9,
        )

    def mask(self, name: str) -> str:
        """An input to add to the attention scores."""
        self._inputs[name] = helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", 1, "tokens", "tokens"])
        return name

    def lookup(self, ids: str, table: str) -> str:
        """The rows of a table for an input of ids."""
        self._inputs[ids] = helper.make_tensor_value_info(ids, TensorProto.INT64, ["batch", "tokens"])
        rows = self.add("Gather", self.constant(self.weight(table).astype(np.float16)), ids)
        return self.add("Cast", rows, to=TensorProto.FLOAT)

    def first_token(self, state: str) -> str:
        return self.add("Gather", state, self.constant(np.array([0])), axis=1)

    def linear(self, state: str, weight: NDArray[Any]) -> str:
        if not self.quantized:
            return self.add("MatMul", state, self.constant(weight.T))
        levels, scales = _quantize(weight)
        packed = self.constant(levels.T.astype(np.int8))
        return self.add("DynamicQuantizeMatMul", state, packed, self.constant(scales), domain=FUSED)

    def blockwise_linear(self, state: str, weight: NDArray[Any]) -> str:
        """For inputs with outliers, where one scale for the whole tensor would cost the 0.999 cosine."""
        if not self.quantized:
            return self.linear(state, weight)
        outputs, inputs = weight.shape
        levels, scales = _quantize(weight.reshape(outputs, -1, BLOCK_SIZE))
        packed = self.constant((levels + 128).astype(np.uint8))
        shape = {"K": inputs, "N": outputs, "bits": 8, "block_size": BLOCK_SIZE}
        return self.add("MatMulNBits", state, packed, self.constant(scales), accuracy_level=4, domain=FUSED, **shape)

    def norm(self, state: str, name: str, epsilon: float) -> str:
        parts = [
            self.constant(self.weight(name, part)) for part in ("weight", "bias") if f"{name}.{part}" in self.weights
        ]
        return self.add("LayerNormalization", state, *parts, epsilon=epsilon)

    def weight(self, name: str, part: str = "weight") -> NDArray[np.float32]:
        return self.weights[f"{name}.{part}"].astype(np.float32)

    def constant(self, value: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
        return name

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name


def _quantize(weight: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.float32]]:
    """Symmetric 8-bit levels, with one scale for each run along the last axis."""
    scales = np.maximum(np.abs(weight).max(axis=-1), 1e-12) / 127
    return np.round(weight / scales[..., None]), scales.astype(np.float32)
