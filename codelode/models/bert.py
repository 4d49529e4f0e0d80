"""BERT, as an encoder or with the classification head of a cross-encoder.

Inputs: `ids`, `positions`, `segments` and, in float32, `global_mask`; the int8 graph takes no padding.
Output: a reranker's logit as [batch, 1, 1], or else what `Graph.pooled` gives.
"""

from typing import Any

from codelode.models.catalog import Model
from codelode.models.graph import Graph


def bert(graph: Graph, config: dict[str, Any], model: Model) -> str:
    epsilon, layers = config.get("layer_norm_eps", 1e-12), config["num_hidden_layers"]

    def dense(state: str, name: str) -> str:
        return graph.dense(state, name, uneven=True)

    def merged(state: str, change: str, name: str) -> str:
        return graph.norm(graph.add("Add", state, dense(change, f"{name}.dense")), f"{name}.LayerNorm", epsilon)

    tables = {"ids": "word", "positions": "position", "segments": "token_type"}
    rows = (graph.lookup(ids, f"embeddings.{table}_embeddings") for ids, table in tables.items())
    state = graph.norm(graph.add("Sum", *rows), "embeddings.LayerNorm", epsilon)
    for number in range(layers):
        name = f"encoder.layer.{number}"
        query, key, value = (dense(state, f"{name}.attention.self.{part}") for part in ("query", "key", "value"))
        mask = None if graph.quantized else graph.mask("global_mask")
        attended = graph.attention(query, key, value, config["num_attention_heads"], mask)
        if number == layers - 1 and model.pooling == "cls":
            state, attended = graph.first_token(state), graph.first_token(attended)
        state = merged(state, attended, f"{name}.attention.output")
        hidden = graph.activation(dense(state, f"{name}.intermediate.dense"), config.get("hidden_act", "gelu"))
        state = merged(state, hidden, f"{name}.output")
    state = graph.pooled(state, model.pooling)
    return dense(graph.add("Tanh", dense(state, "pooler.dense")), "classifier") if model.is_reranker else state
