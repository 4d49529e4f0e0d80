"""ModernBERT with CLS pooling.

Inputs: `ids`, `local_mask` and, in float32, `global_mask`; the int8 graph takes no padding.
Output: [batch, 1, width], not normalised.
"""

from typing import Any

import numpy as np

from codelode.models.graph import FUSED, Graph


def modernbert_encoder(graph: Graph, config: dict[str, Any], max_tokens: int) -> str:
    heads, epsilon, layers = config["num_attention_heads"], config["norm_eps"], config["num_hidden_layers"]
    head_size = config["hidden_size"] // heads

    def rotation(theta: float) -> list[str]:
        """The first position, and the cosine and sine tables."""
        angles = np.outer(np.arange(max_tokens), theta ** (-np.arange(0, head_size, 2) / head_size))
        return [graph.constant(x) for x in (np.array([0]), np.cos(angles).astype("f4"), np.sin(angles).astype("f4"))]

    def attention(state: str, name: str, reach: str, only_first: bool) -> str:
        sources = (graph.first_token(state) if only_first else state, state, state)
        query, key, value = map(graph.linear, sources, np.split(graph.weight(f"{name}.Wqkv"), 3))
        query, key = (graph.add("RotaryEmbedding", x, *rotations[reach], domain=FUSED) for x in (query, key))
        if graph.quantized and reach == "global":
            return graph.add("MultiHeadAttention", query, key, value, num_heads=heads, domain=FUSED)
        mask = graph.mask(f"{reach}_mask")
        mask = graph.first_token(mask, axis=2) if only_first else mask
        return graph.add("MultiHeadAttention", query, key, value, "", "", mask, num_heads=heads, domain=FUSED)

    rotations = {reach: rotation(config[f"{reach}_rope_theta"]) for reach in ("local", "global")}
    state = graph.norm(graph.lookup("ids", "embeddings.tok_embeddings"), "embeddings.norm", epsilon)
    for number in range(layers):
        name, reach = f"layers.{number}", "local" if number % config["global_attn_every_n_layers"] else "global"
        is_last = number == layers - 1  # Only the CLS token is read from it.
        normed = graph.norm(state, f"{name}.attn_norm", epsilon) if number else state
        attended = attention(normed, f"{name}.attn", reach, is_last)
        state = graph.first_token(state) if is_last else state
        state = graph.add("Add", state, graph.linear(attended, graph.weight(f"{name}.attn.Wo")))
        normed = graph.norm(state, f"{name}.mlp_norm", epsilon)
        value, gate = (graph.linear(normed, part) for part in np.split(graph.weight(f"{name}.mlp.Wi"), 2))
        hidden = graph.add("Mul", graph.add("Gelu", value, domain=FUSED), gate)
        state = graph.add("Add", state, graph.linear(hidden, graph.weight(f"{name}.mlp.Wo"), uneven=True))
    return graph.norm(state, "final_norm", epsilon)
