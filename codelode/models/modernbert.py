"""ModernBERT, as an encoder or with the classification head of a cross-encoder.

Inputs: `ids`, `local_mask` and, in float32, `global_mask`; the int8 graph takes no padding.
Output: a reranker's logit as [batch, 1, 1], or else what `Graph.pooled` gives.
"""

from typing import Any

import numpy as np

from codelode.models.catalog import Model
from codelode.models.graph import FUSED, Graph

_LAYER_TYPES = {"local": "sliding_attention", "global": "full_attention"}


def modernbert(graph: Graph, config: dict[str, Any], model: Model) -> str:
    heads, epsilon, layers = config["num_attention_heads"], config["norm_eps"], config["num_hidden_layers"]
    head_size = config["hidden_size"] // heads

    def rotation(theta: float) -> list[str]:
        """The first position, and the cosine and sine tables."""
        angles = np.outer(np.arange(model.max_tokens), theta ** (-np.arange(0, head_size, 2) / head_size))
        return [graph.constant(x) for x in (np.array([0]), np.cos(angles).astype("f4"), np.sin(angles).astype("f4"))]

    def attention(state: str, name: str, reach: str, only_first: bool) -> str:
        sources = (graph.first_token(state) if only_first else state, state, state)
        query, key, value = (graph.dense(x, f"{name}.Wqkv", part=(n, 3)) for n, x in enumerate(sources))
        query, key = (graph.add("RotaryEmbedding", x, *rotations[reach], domain=FUSED) for x in (query, key))
        mask = None if graph.quantized and reach == "global" else graph.mask(f"{reach}_mask")
        mask = graph.first_token(mask, axis=2) if mask and only_first else mask
        return graph.attention(query, key, value, heads, mask)

    rotations = {reach: rotation(_theta(config, reach)) for reach in _LAYER_TYPES}
    state = graph.norm(graph.lookup("ids", "embeddings.tok_embeddings"), "embeddings.norm", epsilon)
    for number in range(layers):
        name, only_first = f"layers.{number}", number == layers - 1 and model.pooling == "cls"
        normed = graph.norm(state, f"{name}.attn_norm", epsilon) if number else state
        attended = attention(normed, f"{name}.attn", _reach(config, number), only_first)
        state = graph.first_token(state) if only_first else state
        state = graph.add("Add", state, graph.dense(attended, f"{name}.attn.Wo"))
        normed = graph.norm(state, f"{name}.mlp_norm", epsilon)
        value, gate = (graph.dense(normed, f"{name}.mlp.Wi", part=(n, 2)) for n in range(2))
        hidden = graph.add("Mul", graph.activation(value, config.get("hidden_activation", "gelu")), gate)
        state = graph.add("Add", state, graph.dense(hidden, f"{name}.mlp.Wo", uneven=True))
    state = graph.pooled(graph.norm(state, "final_norm", epsilon), model.pooling)
    if not model.is_reranker:
        return state
    state = graph.activation(graph.dense(state, "head.dense"), config.get("classifier_activation", "gelu"))
    return graph.dense(graph.norm(state, "head.norm", epsilon), "classifier")


# transformers 5 writes these two in another form than 4 did.
def _reach(config: dict[str, Any], layer: int) -> str:
    if config.get("layer_types"):
        return "local" if config["layer_types"][layer] == _LAYER_TYPES["local"] else "global"
    return "local" if layer % config["global_attn_every_n_layers"] else "global"


def _theta(config: dict[str, Any], reach: str) -> float:
    if config.get("rope_parameters"):
        return float(config["rope_parameters"][_LAYER_TYPES[reach]]["rope_theta"])
    return float(config.get(f"{reach}_rope_theta") or config["global_rope_theta"])
