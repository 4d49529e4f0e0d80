"""BERT with a classification head, as cross-encoders use it.

Inputs: `ids`, `positions` and `segments`, without padding. Output: the logit, as [batch, 1, 1].
"""

from typing import Any

from codelode.models.graph import FUSED, Graph


def bert_classifier(graph: Graph, config: dict[str, Any], max_tokens: int) -> str:
    epsilon, layers = config["layer_norm_eps"], config["num_hidden_layers"]

    def dense(state: str, name: str) -> str:
        return graph.add(
            "Add", graph.linear(state, graph.weight(name), uneven=True), graph.constant(graph.weight(name, "bias"))
        )

    def merged(state: str, change: str, name: str) -> str:
        return graph.norm(graph.add("Add", state, dense(change, f"{name}.dense")), f"{name}.LayerNorm", epsilon)

    tables = {"ids": "word", "positions": "position", "segments": "token_type"}
    rows = (graph.lookup(ids, f"bert.embeddings.{table}_embeddings") for ids, table in tables.items())
    state = graph.norm(graph.add("Sum", *rows), "bert.embeddings.LayerNorm", epsilon)
    for number in range(layers):
        name = f"bert.encoder.layer.{number}"
        projections = (dense(state, f"{name}.attention.self.{part}") for part in ("query", "key", "value"))
        attended = graph.add("MultiHeadAttention", *projections, num_heads=config["num_attention_heads"], domain=FUSED)
        if number == layers - 1:
            state, attended = graph.first_token(state), graph.first_token(attended)
        state = merged(state, attended, f"{name}.attention.output")
        hidden = graph.add("Gelu", dense(state, f"{name}.intermediate.dense"), domain=FUSED)
        state = merged(state, hidden, f"{name}.output")
    return dense(graph.add("Tanh", dense(state, "bert.pooler.dense")), "classifier")
