"""Reads how a model wants to be run from its own files, as transformers and sentence-transformers write them."""

import json
from typing import Any

from codelode.contract.errors import Code, CodelodeError
from codelode.models.catalog import CHECKPOINT, Model
from codelode.models.graph import ACTIVATIONS
from codelode.models.sources import Source

MAX_TOKENS = 512  # A chunk is about that long, and attention costs the square of it.
GRAPHS = ("onnx/model.onnx", "model.onnx")
POOLINGS = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max", "lasttoken": "lasttoken"}
USE_ANOTHER = "Use a BERT or ModernBERT model with model.safetensors, or export this one to onnx/model.onnx."


def describe(source: Source) -> Model:
    config, limits = _read(source, "config.json"), _read(source, "sentence_bert_config.json")
    if "tokenizer.json" not in source.files:
        raise _unsupported(source, "it has no tokenizer.json", "Save it with a fast tokenizer, or use another model.")
    _read(source, "tokenizer.json")
    is_reranker = any(name.endswith("ForSequenceClassification") for name in config.get("architectures") or ())
    if is_reranker and len(config.get("id2label", "01")) != 1:
        raise _unsupported(source, "it is a classifier with several labels", "Use a cross-encoder with one score.")
    modules = {module["type"].rpartition(".")[2]: module["path"] for module in _read(source, "modules.json")}
    pooling = _read(source, f"{modules['Pooling']}/config.json") if "Pooling" in modules else {}
    default_pooling = config.get("classifier_pooling", "cls") if is_reranker else "mean"
    own = _read(source, "config_sentence_transformers.json")
    prompts = own.get("prompts") or {}
    fallback = prompts.get(own.get("default_prompt_name")) or ""
    tokens = (
        limits.get("max_seq_length") or _read(source, "tokenizer_config.json").get("model_max_length"),
        config.get("max_position_embeddings"),
    )
    return Model(
        source.name,
        source.revision,
        int(min(MAX_TOKENS, *(count or MAX_TOKENS for count in tokens))),
        local_window=config.get("local_attention", 0) if config.get("model_type") == "modernbert" else 0,
        is_reranker=is_reranker,
        pooling=_pooling(source, pooling) if pooling else default_pooling,
        query_prompt=prompts.get("query") or fallback,
        document_prompt=next(filter(None, map(prompts.get, ("document", "passage", "corpus"))), fallback),
        pools_prompt=pooling.get("include_prompt", True),
        lowercases=bool(limits.get("do_lower_case")),
        weights=_weights(source, config, sorted(modules.keys() - {"Transformer", "Pooling", "Normalize"})),
    )


def _weights(source: Source, config: dict[str, Any], further_modules: list[str]) -> str:
    """Our own graph where we can write one, since it is the faster."""
    activation = config.get("hidden_activation") or config.get("hidden_act") or "gelu"
    if config.get("model_type") not in ("bert", "modernbert") or config.get("auto_map"):
        obstacle = f"its architecture is {(config.get('architectures') or [config.get('model_type')])[0]}"
    elif config.get("position_embedding_type", "absolute") != "absolute" and config["model_type"] == "bert":
        obstacle = f"its positions are {config['position_embedding_type']}"
    elif activation not in ACTIVATIONS:
        obstacle = f"its activation is {activation}"
    elif further_modules:
        obstacle = f"it has a {further_modules[0]} module"
    elif CHECKPOINT not in source.files:
        obstacle = f"it has no {CHECKPOINT}"
    else:
        return CHECKPOINT
    if not (graph := next((name for name in GRAPHS if name in source.files), None)):
        raise _unsupported(source, f"{obstacle}, and it ships no ONNX graph", USE_ANOTHER)
    if further_modules and b"sentence_embedding" not in source.fetch(graph).read_bytes():
        raise _unsupported(source, f"its ONNX graph leaves out its {further_modules[0]} module", "Use another model.")
    return graph


def _pooling(source: Source, config: dict[str, Any]) -> str:
    flagged = [key.removeprefix("pooling_mode_") for key, on in config.items() if on and "pooling_mode_" in key]
    named = config.get("pooling_mode") or flagged
    modes = [POOLINGS.get(mode, mode) for mode in ([named] if isinstance(named, str) else named)]
    if len(modes) != 1 or modes[0] not in POOLINGS.values():
        next_step = f"Use a model that pools by one of {', '.join(POOLINGS.values())}."
        raise _unsupported(source, f"it pools by {' and '.join(modes) or 'nothing'}", next_step)
    return str(modes[0])


def _read(source: Source, file: str) -> Any:
    try:
        return json.loads(source.fetch(file).read_bytes()) if file in source.files else {}
    except ValueError as error:
        cause = f"{file} of the model {source.name} is damaged: {error}"
        raise CodelodeError(Code.MODEL_UNAVAILABLE, cause, source.repair) from None


def _unsupported(source: Source, reason: str, next_step: str) -> CodelodeError:
    return CodelodeError(Code.MODEL_UNAVAILABLE, f"the model {source.name} is not supported: {reason}", next_step)
