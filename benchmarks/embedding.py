"""Embedding on the CPU beside sentence-transformers: `python -m benchmarks.embedding TREE PYTHON`

PYTHON is an interpreter that has sentence-transformers. Both sides embed the same passages of the tree on every core.
"""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.measuring import Queries, row
from codelode.daemon.parsing.file import parse_file
from codelode.daemon.parsing.languages import language_of
from codelode.daemon.parsing.passages import passage
from codelode.models.catalog import EMBEDDER
from codelode.models.loader import Loader
from codelode.models.session import Session

PASSAGES = 400
WIDTH, HIDDEN, LAYERS = 384, 1536, 12
# The last layer computes keys and values for every token, and the rest for the first alone.
INT8_PRODUCTS_PER_TOKEN = (LAYERS - 1) * (4 * WIDTH + 3 * HIDDEN) * WIDTH + 2 * WIDTH * WIDTH
REFERENCE = """
import json, sys, time
from sentence_transformers import SentenceTransformer
name, revision, limit, precision, texts = json.load(sys.stdin)
model = SentenceTransformer(name, revision=revision, device="cpu", model_kwargs={"dtype": precision})
model.max_seq_length = limit
model.encode(texts[:4])
started = time.perf_counter()
vectors = model.encode(texts, normalize_embeddings=True)
json.dump([time.perf_counter() - started, vectors.tolist()], sys.stdout)
"""


def passages_of(tree):
    found = []
    for file in Queries(tree).files:
        path = str(file.relative_to(tree))
        chunks = parse_file(path, file.read_text(errors="replace"), language_of(path, {})).chunks
        found += [passage(path, chunk.name, chunk.text) for chunk in chunks]
    return random.Random(0).sample(found, PASSAGES)


def ours(texts):
    host = Loader(EMBEDDER, "cpu", os.cpu_count()).get(patience_s=60)
    host.ask(texts[:4], urgent=False).result()
    started = time.perf_counter()
    replies = [host.ask([text], urgent=False) for text in sorted(texts, key=len, reverse=True)]
    vectors = dict(zip(sorted(texts, key=len, reverse=True), (reply.result()[0] for reply in replies), strict=True))
    return time.perf_counter() - started, [vectors[text] for text in texts]


def theirs(python, precision, texts):
    given = json.dumps([EMBEDDER.name, EMBEDDER.revision, EMBEDDER.max_tokens, precision, texts])
    return json.loads(subprocess.run([python, "-c", REFERENCE], input=given, text=True, stdout=subprocess.PIPE).stdout)


def main(tree, python):
    texts = passages_of(Path(tree))
    tokens = sum(map(len, map(Session(EMBEDDER).tokenize, texts)))
    runs = {"codelode, int8": ours(texts)}
    runs |= {f"sentence-transformers, {kind}": theirs(python, kind, texts) for kind in ("float32", "bfloat16")}
    exact = np.array(runs["sentence-transformers, float32"][1])
    row("", "tokens/s", "least cosine to float32")
    for label, (seconds, vectors) in runs.items():
        vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        row(label, f"{tokens / seconds:,.0f}", f"{(exact * vectors).sum(axis=1).min():.4f}")
    rate = tokens * INT8_PRODUCTS_PER_TOKEN / runs["codelode, int8"][0] / os.cpu_count()
    print(f"{tokens / len(texts):.0f} tokens a passage; {rate / 1e9:.0f} billion int8 products a second on each core")


if __name__ == "__main__":
    main(*sys.argv[1:])
