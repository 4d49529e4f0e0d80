"""Checkpoints with small random weights, one for each way in which we run a model."""

import json
import shutil
import zlib

import numpy as np
from safetensors.numpy import save_file

WIDTH, INNER, LAYERS, VOCABULARY = 32, 48, 4, 30522
_SIZES = {
    "hidden_size": WIDTH,
    "intermediate_size": INNER,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": 2,
    "vocab_size": VOCABULARY,
    "max_position_embeddings": 128,
    "pad_token_id": 0,
}
BERT = _SIZES | {"model_type": "bert", "architectures": ["BertModel"], "layer_norm_eps": 1e-12}
MODERN = _SIZES | {"model_type": "modernbert", "architectures": ["ModernBertModel"], "norm_eps": 1e-5}
MODERN |= {"local_attention": 16, "bos_token_id": 101, "cls_token_id": 101, "eos_token_id": 102, "sep_token_id": 102}
# As transformers 4 writes them, and as 5 does.
OLD_FORM = {"global_attn_every_n_layers": 3, "global_rope_theta": 160000.0, "local_rope_theta": 10000.0}
NEW_FORM = {
    "layer_types": ["full_attention", "sliding_attention"] * 2,
    "rope_parameters": {
        kind: {"rope_type": "default", "rope_theta": theta}
        for kind, theta in (("full_attention", 80000.0), ("sliding_attention", 100.0))
    },
}
BIASED = {"attention_bias": True, "mlp_bias": True, "norm_bias": True, "classifier_bias": True}
HEAD = {"architectures": ["ModernBertForSequenceClassification"], "id2label": {"0": "LABEL_0"}}
PROMPTS = {"query": "find the code for: ", "document": "code: "}
EMBEDDERS = {
    "bert-cls": {"config": BERT, "pooling": {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}},
    "bert-max": {"config": BERT | {"hidden_act": "gelu_new"}, "pooling": {"pooling_mode": "max"}, "limit": 40},
    "bert-prompts": {"config": BERT, "pooling": {"pooling_mode": "mean", "include_prompt": False}, "prompts": PROMPTS},
    "modern-cls": {"config": MODERN | OLD_FORM, "pooling": {"pooling_mode": "cls"}, "prompts": PROMPTS},
    "modern-last": {"config": MODERN | OLD_FORM, "pooling": {"pooling_mode": "lasttoken"}},
    "modern-bare": {"config": MODERN | NEW_FORM | BIASED},
}
RERANKERS = {
    "modern-rerank-mean": {"config": MODERN | OLD_FORM | HEAD | {"classifier_pooling": "mean"}},
    "modern-rerank-cls": {"config": MODERN | NEW_FORM | HEAD | BIASED | {"classifier_pooling": "cls"}},
}


def write_model(folder, tokenizer_file, config, pooling=None, prompts=None, limit=None, seed=0):
    special = {f"{name}_token": f"[{name.upper()}]" for name in ("pad", "unk", "cls", "sep")}
    files = {"config.json": config, "tokenizer_config.json": {"tokenizer_class": "PreTrainedTokenizerFast", **special}}
    if pooling:
        files["modules.json"] = [
            {"idx": number, "name": str(number), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for number, (path, kind) in enumerate([("", "Transformer"), ("1_Pooling", "Pooling")])
        ]
        files["1_Pooling/config.json"] = {"word_embedding_dimension": WIDTH, **pooling}
        files["sentence_bert_config.json"] = {"max_seq_length": limit or 128}
        files["config_sentence_transformers.json"] = {"prompts": prompts or {}}
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    shutil.copyfile(tokenizer_file, folder / "tokenizer.json")
    shapes = _bert() if config["model_type"] == "bert" else _modernbert(config)
    weights = {name: _drawn(name, shape, seed) for name, shape in shapes.items()}
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return folder


def _drawn(name, shape, seed):
    """`RandomState` gives the same numbers in every release of numpy."""
    values = np.random.RandomState(zlib.crc32(name.encode(), seed)).standard_normal(shape)
    if len(shape) == 1:
        return (name.endswith("weight") + values / 10).astype(np.float32)
    return (values / shape[1] ** 0.5).astype(np.float32)


def _shapes(layers, has_bias):
    biases = {f"{name}.bias": shape[:1] for name, shape in layers.items() if has_bias(name)}
    return {f"{name}.weight": shape for name, shape in layers.items()} | biases


def _bert():
    tables = {"word": VOCABULARY, "position": 128, "token_type": 2}
    layers = {f"embeddings.{name}_embeddings": (rows, WIDTH) for name, rows in tables.items()}
    layers |= {"embeddings.LayerNorm": (WIDTH,), "pooler.dense": (WIDTH, WIDTH)}
    block = {f"attention.{name}": (WIDTH, WIDTH) for name in ("self.query", "self.key", "self.value", "output.dense")}
    block |= {"attention.output.LayerNorm": (WIDTH,), "output.LayerNorm": (WIDTH,)}
    block |= {"intermediate.dense": (INNER, WIDTH), "output.dense": (WIDTH, INNER)}
    layers |= {f"encoder.layer.{n}.{name}": shape for n in range(LAYERS) for name, shape in block.items()}
    return _shapes(layers, lambda name: not name.endswith("_embeddings"))


def _modernbert(config):
    layers = {"embeddings.tok_embeddings": (VOCABULARY, WIDTH), "embeddings.norm": (WIDTH,), "final_norm": (WIDTH,)}
    block = {"attn_norm": (WIDTH,), "attn.Wqkv": (3 * WIDTH, WIDTH), "attn.Wo": (WIDTH, WIDTH)}
    block |= {"mlp_norm": (WIDTH,), "mlp.Wi": (2 * INNER, WIDTH), "mlp.Wo": (WIDTH, INNER)}
    layers |= {f"layers.{n}.{name}": shape for n in range(LAYERS) for name, shape in block.items()}
    del layers["layers.0.attn_norm"]
    if "id2label" in config:
        layers = {f"model.{name}": shape for name, shape in layers.items()}
        layers |= {"head.dense": (WIDTH, WIDTH), "head.norm": (WIDTH,), "classifier": (1, WIDTH)}
    return _shapes(layers, lambda name: name == "classifier" or ("mlp_bias" in config and "tok_" not in name))
