"""Writes a ModernBERT checkpoint as an ONNX graph of fused operators, with CLS pooling and without PyTorch.

Inputs: `ids` [batch, tokens], and the additive attention masks `local_mask` and (float32 only) `global_mask`, each
[batch, 1, tokens, tokens]. The int8 graph takes no padding. Output: `vector` [batch, width], not normalised.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from codelode.models.catalog import Precision

Weights = dict[str, NDArray[Any]]
FUSED = "com.microsoft"
BLOCK_SIZE = 128


def build_graph(config: dict[str, Any], weights: Weights, max_tokens: int, precision: Precision) -> ModelProto:
    graph = _Graph(config, weights, max_tokens, quantized=precision == "int8")
    table = graph.constant(weights["embeddings.tok_embeddings.weight"].astype(np.float16))
    state = graph.norm(graph.add("Cast", graph.add("Gather", table, "ids"), to=TensorProto.FLOAT), "embeddings.norm")
    for layer in range(config["num_hidden_layers"]):
        state = graph.layer(state, layer)
    pooled = graph.add("Squeeze", graph.norm(state, "final_norm"), graph.constant(np.array([1])))
    graph.nodes.append(helper.make_node("Identity", [pooled], ["vector"]))
    masks = ["local_mask"] if graph.quantized else ["local_mask", "global_mask"]
    inputs = [
        helper.make_tensor_value_info("ids", TensorProto.INT64, ["batch", "tokens"]),
        *(helper.make_tensor_value_info(mask, TensorProto.FLOAT, ["batch", 1, "tokens", "tokens"]) for mask in masks),
    ]
    output = helper.make_tensor_value_info("vector", TensorProto.FLOAT, ["batch", config["hidden_size"]])
    return helper.make_model(
        helper.make_graph(graph.nodes, "modernbert", inputs, [output], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)],
        ir_version=9,
    )


class _Graph:
    def __init__(self, config: dict[str, Any], weights: Weights, max_tokens: int, quantized: bool) -> None:
        self.config, self.weights, self.quantized = config, weights, quantized
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.rotations = {
            reach: self.rotation(config[f"{reach}_rope_theta"], max_tokens) for reach in ("local", "global")
        }

    def layer(self, state: str, number: int) -> str:
        name = f"layers.{number}"
        attended = self.attention(self.norm(state, f"{name}.attn_norm") if number else state, number)
        if number == self.config["num_hidden_layers"] - 1:  # Only the CLS token is read after the last attention.
            first = self.constant(np.array([0]))
            state, attended = (self.add("Gather", value, first, axis=1) for value in (state, attended))
        state = self.add("Add", state, self.linear(attended, self.weight(f"{name}.attn.Wo")))
        normed = self.norm(state, f"{name}.mlp_norm")
        value, gate = (self.linear(normed, part) for part in np.split(self.weight(f"{name}.mlp.Wi"), 2))
        hidden = self.add("Mul", self.add("Gelu", value, domain=FUSED), gate)
        return self.add("Add", state, self.blockwise_linear(hidden, self.weight(f"{name}.mlp.Wo")))

    def attention(self, state: str, number: int) -> str:
        reach = "local" if number % self.config["global_attn_every_n_layers"] else "global"
        heads = self.config["num_attention_heads"]
        projections = np.split(self.weight(f"layers.{number}.attn.Wqkv"), 3)
        query, key, value = (self.blockwise_linear(state, weight) for weight in projections)
        query, key = (self.add("RotaryEmbedding", x, *self.rotations[reach], domain=FUSED) for x in (query, key))
        mask = () if self.quantized and reach == "global" else ("", "", f"{reach}_mask")
        return self.add("MultiHeadAttention", query, key, value, *mask, num_heads=heads, domain=FUSED)

    def rotation(self, theta: float, max_tokens: int) -> tuple[str, ...]:
        """The first position, and the cosine and sine tables."""
        head_size = self.config["hidden_size"] // self.config["num_attention_heads"]
        angles = np.outer(np.arange(max_tokens), theta ** (-np.arange(0, head_size, 2) / head_size))
        tables = (np.array([0]), np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32))
        return tuple(map(self.constant, tables))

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

    def norm(self, state: str, name: str) -> str:
        return self.add("LayerNormalization", state, self.constant(self.weight(name)), epsilon=self.config["norm_eps"])

    def weight(self, name: str) -> NDArray[np.float32]:
        return self.weights[f"{name}.weight"].astype(np.float32)

    def constant(self, value: NDArray[Any]) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
        return name

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name


def _quantize(weight: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.float32]]:
    """Symmetric 8-bit levels, with one scale for each run along the last axis."""
    scales = np.maximum(np.abs(weight).max(axis=-1), 1e-12) / 127
    return np.round(weight / scales[..., None]), scales.astype(np.float32)
