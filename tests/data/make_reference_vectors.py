"""Writes reference_vectors.json with sentence-transformers, which the tests compare our ONNX graphs against.

uv run --no-project --with sentence-transformers python tests/data/make_reference_vectors.py
"""

import json
import os
from pathlib import Path

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import sentence_transformers
import torch

NAME, REVISION = "ibm-granite/granite-embedding-small-english-r2", "2ab6fa8ea2d674564defd37171ae19079b864b33"
MAX_TOKENS = 384
TEXTS = [
    "retry",
    "where is an expired coupon rejected",
    "how does the scheduler decide which job runs next when two have the same priority?",
    "def apply_coupon(self, code: str) -> Discount:\n    if coupon.expires_at < now:\n        raise Expired(code)",
    "export async function loadUser(id: string): Promise<User> {\n  return (await fetch(`/users/${id}`)).json();\n}",
    "func (s *Server) Close() error {\n\ts.mu.Lock()\n\tdefer s.mu.Unlock()\n\treturn s.listener.Close()\n}",
    "# 检查用户权限后调用loadAcl函数, déjà vu [SEP] 🙂",
    # Longer than the local attention window, and longer than the token limit.
    " ".join(f"Step {n} copies block {n * n} to the spare disk." for n in range(20)),
    "\n".join(f"    total_{n} = price[{n}] * quantity[{n}] - rebate({n})" for n in range(60)),
]

model = sentence_transformers.SentenceTransformer(NAME, revision=REVISION, model_kwargs={"dtype": torch.float32})
model.max_seq_length = MAX_TOKENS
vectors = model.encode(TEXTS, normalize_embeddings=True)
reranker = sentence_transformers.CrossEncoder(
    "cross-encoder/ms-marco-MiniLM-L6-v2", revision="233902d25c440f23af6f7d6e94d2946bac0bee0a", max_length=256
)
logits = reranker.predict([(TEXTS[1], text) for text in TEXTS], activation_fn=torch.nn.Identity())
reference = {
    "made_with": f"sentence-transformers {sentence_transformers.__version__}",
    "fingerprint": f"{NAME}@{REVISION}/{MAX_TOKENS}",
    "texts": TEXTS,
    "logits": [round(float(logit), 3) for logit in logits],
    "vectors": [[round(float(x), 5) for x in vector] for vector in vectors],
}
Path(__file__).with_name("reference_vectors.json").write_text(json.dumps(reference) + "\n")
