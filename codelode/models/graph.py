"""Builds an ONNX graph of fused operators straight from a checkpoint's weights, without PyTorch."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

Weights = Mapping[str, NDArray[Any]]
FUSED = "com.microsoft"
ACTIVATIONS = {"gelu": "Gelu", "gelu_new": "FastGelu", "gelu_pytorch_tanh": "FastGelu", "relu": "Relu"}
# An orthogonal Hadamard matrix of size 16. It spreads an outlier over its neighbours, so 8 bits lose less of the rest.
_MIXER = reduce(np.kron, [np.array([[1, 1], [1, -1]], np.float32)] * 4) / 4


class Graph:
    """Each method adds nodes and returns the name of their result. A quantized graph takes one text at a time."""

    def __init__(self, weights: Weights, quantized: bool) -> None:
        self.weights, self.quantized = weights, quantized
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: dict[str, Any] = {}
        self._mixed: dict[str, str] = {}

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

    def first_token(self, state: str, axis: int = 1) -> str:
        return self.add("Gather", state, self.constant(np.array([0])), axis=axis)

    def pooled(self, state: str, pooling: str) -> str:
        """[batch, 1, width] for a mean, which takes the input `shares`; else `state`, for the caller to pool."""
        if pooling != "mean":
            return state
        self._inputs["shares"] = helper.make_tensor_value_info("shares", TensorProto.FLOAT, ["batch", 1, "tokens"])
        return self.add("MatMul", "shares", state)

    def attention(self, query: str, key: str, value: str, heads: int, mask: str | None) -> str:
        masking = ("", "", mask) if mask else ()
        return self.add("MultiHeadAttention", query, key, value, *masking, num_heads=heads, domain=FUSED)

    def activation(self, state: str, name: str) -> str:
        return self.add(ACTIVATIONS[name], state, domain="" if name == "relu" else FUSED)

    def dense(self, state: str, name: str, *, uneven: bool = False, part: tuple[int, int] = (0, 1)) -> str:
        """A checkpoint's linear layer. `part` picks one of several that it holds end to end, as (which, of)."""
        product = self.linear(state, np.split(self.weight(name), part[1])[part[0]], uneven=uneven)
        if f"{name}.bias" not in self.weights:
            return product
        return self.add("Add", product, self.constant(np.split(self.weight(name, "bias"), part[1])[part[0]]))

    def linear(self, state: str, weight: NDArray[Any], *, uneven: bool = False) -> str:
        """`uneven` is for an input in which some tokens are far larger than others: each then gets its own scale."""
        if not self.quantized:
            return self.add("MatMul", state, self.constant(weight.T))
        if weight.shape[1] % len(_MIXER) == 0:
            state = self._mix(state, weight.shape[1])
            weight = (weight.reshape(-1, len(_MIXER)) @ _MIXER).reshape(weight.shape)
        if not uneven:
            return self.int8_product(state, weight)
        high, low = (self.add(operator, state, axes=[-1]) for operator in ("ReduceMax", "ReduceMin"))
        peak = self.add("Max", high, self.add("Neg", low), self.constant(np.array(1e-12, np.float32)))
        return self.add("Mul", self.int8_product(self.add("Mul", state, self.add("Reciprocal", peak)), weight), peak)

    def int8_product(self, state: str, weight: NDArray[Any]) -> str:
        scales = np.maximum(np.abs(weight).max(axis=1), 1e-12).astype(np.float32) / 127
        levels = np.round(weight.T / scales).astype(np.int8)
        return self.add("DynamicQuantizeMatMul", state, self.constant(levels), self.constant(scales), domain=FUSED)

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

    def _mix(self, state: str, width: int) -> str:
        if state not in self._mixed:
            runs = self.add("Reshape", state, self.constant(np.array([1, -1, len(_MIXER)])))
            mixed = self.add("MatMul", runs, self.constant(_MIXER))
            self._mixed[state] = self.add("Reshape", mixed, self.constant(np.array([1, -1, width])))
        return self._mixed[state]


def saturation_probe() -> ModelProto:
    """For an input `ids` of zeros, every output is 1, unless this processor's sums of 8-bit products saturate."""
    graph = Graph({"ones.weight": np.ones((1, 64))}, quantized=True)
    return graph.finish(graph.int8_product(graph.lookup("ids", "ones"), np.full((64, 64), 1 / 64)))
