"""Writes reference_models.json: what sentence-transformers gives for MiniLM and for the models of tiny_models.py.

uv run --no-project --with sentence-transformers python tests/data/make_reference_models.py
"""

import json
import os
import runpy
import tempfile
from pathlib import Path

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import sentence_transformers
import torch
from huggingface_hub import hf_hub_download

HERE = Path(__file__).parent
TINY = runpy.run_path(HERE.parent / "tiny_models.py")
TEXTS = json.loads((HERE / "reference_vectors.json").read_text())["texts"]
TOKENIZER = hf_hub_download(
    "cross-encoder/ms-marco-MiniLM-L6-v2", "tokenizer.json", revision="233902d25c440f23af6f7d6e94d2946bac0bee0a"
)


def rounded(values):
    return values.astype(float).round(4).tolist()


def vectors(model):
    """Of the second text as a query, and then of all as documents."""
    query = model.encode_query(TEXTS[1:2], normalize_embeddings=True)
    return rounded(query) + rounded(model.encode_document(TEXTS, normalize_embeddings=True))


fast = sentence_transformers.SentenceTransformer(
    "sentence-transformers/all-MiniLM-L6-v2", revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
)
reference = {"made_with": f"sentence-transformers {sentence_transformers.__version__}", "fast": vectors(fast)}
for name, recipe in (TINY["EMBEDDERS"] | TINY["RERANKERS"]).items():
    with tempfile.TemporaryDirectory() as folder:
        TINY["write_model"](Path(folder), TOKENIZER, **recipe)
        if name in TINY["EMBEDDERS"]:
            reference[name] = vectors(sentence_transformers.SentenceTransformer(folder))
        else:
            pairs, reranker = [(TEXTS[1], text) for text in TEXTS], sentence_transformers.CrossEncoder(folder)
            reference[name] = rounded(reranker.predict(pairs, activation_fn=torch.nn.Identity()))
(HERE / "reference_models.json").write_text(json.dumps(reference, separators=(",", ":")) + "\n")
