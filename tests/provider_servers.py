"""Loopback stand-ins for the providers, which enforce what each one documents.

    with ProviderServer("openai") as server:
        user.environment |= server.environment  # Or Settings(**server.settings).

Texts that share words get close vectors. A token is counted as one byte, which is the worst case.
"""

import json
import math
import re
import socket
import threading
import zlib
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import numpy as np

KEY = "sk-made-up-7Qw9-Zx4T-k2Lm"
WIDTH = 512
MODELS = {
    "openai": "text-embedding-3-small",
    "voyage": "voyage-code-3",
    "gemini": "gemini-embedding-001",
    "ollama": "all-minilm:latest",
    "tei": "acme/embedder",
}
RERANKERS = {"voyage": "rerank-2.5", "tei": "acme/reranker"}
BASE_PATHS = {"openai": "/v1", "voyage": "/v1", "gemini": "/v1beta"}


def vector(text, width=WIDTH):
    """Not of unit length. Any start of it is a vector of the same kind, as with a Matryoshka model."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()) or [text]
    return sum(np.random.default_rng(zlib.crc32(word.encode())).standard_normal(width) for word in sorted(set(words)))


def logit(query, passage):
    first, second = vector(query), vector(passage)
    return float(16 * first @ second / np.linalg.norm(first) / np.linalg.norm(second) - 8)


def tokens(*texts):
    return sum(len(text.encode()) for text in texts)


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict


class Reply(Exception):
    """Raised, or put in a server's `script`. A body that is a string is an error message in the provider's form."""

    def __init__(self, status, body="it failed", headers=(), **details):
        self.status, self.body, self.headers, self.details = status, body, dict(headers), details


def require(condition, status, message, **details):
    if not condition:
        raise Reply(status, message, **details)


class ProviderServer:
    def __init__(self, provider, model=None, *, is_reranker=False, key=KEY, width=WIDTH, max_texts=None, prompts=()):
        self.provider, self.is_reranker, self.width, self.prompts = provider, is_reranker, width, dict(prompts)
        self.model = model or (RERANKERS if is_reranker else MODELS)[provider]
        self.key = None if provider == "ollama" else key
        self.max_texts = max_texts or {"openai": 2048, "voyage": 1000, "gemini": 100, "tei": 32}.get(provider, math.inf)
        self.requests, self.statuses, self.embedded = [], [], []
        self.script = deque()  # For the next requests: a Reply, a function that is given the handler, or None.
        self.outage = None  # The same, for every request.
        self.judge = lambda texts: None  # May raise a Reply.
        self.released = threading.Event()  # Ends a `stall`.
        self.port, self._http, self._sockets = 0, None, set()
        self.start()
        self.url = f"http://127.0.0.1:{self.port}{BASE_PATHS.get(provider, '')}"
        self.spec = f"{provider}:{self.model}"

    @property
    def settings(self):
        keys = {self.provider: self.key} if self.key else {}
        return {"provider_urls": {self.provider: self.url}, "provider_keys": keys}

    @property
    def environment(self):
        return {
            "CODELODE_RERANKER" if self.is_reranker else "CODELODE_MODEL": self.spec,
            "CODELODE_PROVIDER_URLS": f"{self.provider}={self.url}",
            "CODELODE_PROVIDER_KEYS": f"{self.provider}={self.key}" if self.key else "",
        }

    def start(self):
        """After `stop`, on the same port."""
        self._http = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
        self._http.owner, self.port = self, self._http.server_port
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        if self._http:
            self._http.shutdown()
            self._http.server_close()
            self._http = None
        for connection in list(self._sockets):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.released.set()
        self.stop()

    def error_body(self, reply):
        if self.provider in ("openai", "gemini"):
            return {"error": {"message": reply.body, **reply.details}}
        return {"detail" if self.provider == "voyage" else "error": reply.body, **reply.details}

    def answer(self, path, headers, body):
        if self.provider == "gemini":
            details = [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}]
            require(headers.get("x-goog-api-key") == self.key, 400, "API key not valid.", details=details)
        elif self.key:
            given = headers.get("authorization", "")
            require(given == f"Bearer {self.key}", 401, f"Incorrect API key provided: {given}")
        return getattr(self, f"_{self.provider}")(path, body)

    def _embed(self, texts, dimensions, status=400, prompt=""):
        require(0 < len(texts) <= self.max_texts, status, f"batch size {len(texts)} > maximum {self.max_texts}")
        require(all(texts), 400, "an input is empty")
        require((dimensions or 0) <= self.width, status, "`dimensions` is larger than the model's")
        self.judge(texts)
        self.embedded += texts
        return [vector(prompt + text, self.width)[:dimensions].round(4).tolist() for text in texts]

    def _listing(self, vectors):
        rows = [{"object": "embedding", "index": number, "embedding": row} for number, row in enumerate(vectors)]
        return {"object": "list", "data": rows[::-1], "model": self.model}

    def _ranking(self, query, texts, field, scale, status=400):
        require(0 < len(texts) <= self.max_texts and all(texts), status, "bad batch")
        rows = [{"index": number, field: scale(logit(query, text))} for number, text in enumerate(texts)]
        return sorted(rows, key=lambda row: -row[field])

    def _openai(self, path, body):
        require(path == "/v1/embeddings", 404, "Invalid URL")
        _only(body, "model input encoding_format dimensions user")
        require(body["model"] == self.model, 404, f"The model `{body['model']}` does not exist", code="model_not_found")
        require(all(tokens(text) <= 8192 for text in body["input"]), 400, "maximum context length is 8192 tokens")
        require(tokens(*body["input"]) <= 300_000, 400, "max 300000 tokens per request")
        return self._listing(self._embed(body["input"], body.get("dimensions")))

    def _voyage(self, path, body):
        require(path in ("/v1/embeddings", "/v1/rerank"), 404, "Not Found")
        is_known = body["model"] == self.model and path.endswith("rerank") == self.is_reranker
        require(is_known, 400, f"Model {body['model']} is not supported.")
        if self.is_reranker:
            _only(body, "model query documents top_k return_documents truncation")
            query, texts = body["query"], body["documents"]
            require(tokens(query) * len(texts) + tokens(*texts) <= 600_000, 400, "too many tokens in the batch")
            return {"object": "list", "data": self._ranking(query, texts, "relevance_score", _sigmoid)}
        _only(body, "model input input_type truncation output_dimension output_dtype encoding_format")
        require(body.get("input_type") in (None, "query", "document"), 400, "bad input_type")
        require(body.get("output_dimension") in (None, 256, 512, 1024, 2048), 400, "bad output_dimension")
        require(tokens(*body["input"]) <= 120_000, 400, "The max allowed tokens per submitted batch is 120000.")
        return self._listing(self._embed(body["input"], body.get("output_dimension")))

    def _gemini(self, path, body):
        name = f"models/{self.model}"
        require(path == f"/v1beta/{name}:batchEmbedContents", 404, f"{path} is not found for API version v1beta")
        tasks = (None, "RETRIEVAL_DOCUMENT", "RETRIEVAL_QUERY", "CODE_RETRIEVAL_QUERY")
        for request in body["requests"]:
            _only(request, "model content taskType title outputDimensionality")
            require(request["model"] == name and request.get("taskType") in tasks, 400, "invalid argument")
        texts = [request["content"]["parts"][0]["text"] for request in body["requests"]]
        vectors = self._embed(texts, body["requests"][0].get("outputDimensionality"))
        return {"embeddings": [{"values": row} for row in vectors]}

    def _ollama(self, path, body):
        require(path == "/api/embed", 404, b"404 page not found")
        require(body["model"] == self.model, 404, f'model "{body["model"]}" not found, try pulling it first')
        dimensions = min(body.get("dimensions", self.width), self.width)
        return {"model": self.model, "embeddings": self._embed(body["input"], dimensions)}

    def _tei(self, path, body):
        if path == "/info":
            return {"model_id": self.model, "served_model_name": self.model, "max_client_batch_size": self.max_texts}
        require(path in ("/embed", "/rerank"), 404, b"")
        require(tokens(json.dumps(body, ensure_ascii=False)) <= 2_000_000, 413, b"length limit exceeded")
        kind = "a re-ranker" if path == "/rerank" else "an embedding"
        require((path == "/rerank") == self.is_reranker, 424, f"model is not {kind} model", error_type="Backend")
        texts = body["texts" if self.is_reranker else "inputs"]
        require(body.get("truncate") or all(tokens(text) <= 512 for text in texts), 422, "must have less than 512")
        if self.is_reranker:
            return self._ranking(body["query"], texts, "score", float if body.get("raw_scores") else _sigmoid, 422)
        name = body.get("prompt_name")
        require(name is None or name in self.prompts, 422, f"`{name}` was not found", error_type="Validation")
        return self._embed(texts, body.get("dimensions"), 422, self.prompts.get(name, ""))


def stall(handler):
    """Answers as usual, once the server is `released`."""
    handler.server.owner.released.wait()
    handler.reply()


def hang_up(handler):
    handler.close_connection = True


def _only(body, fields):
    require(body.keys() <= set(fields.split()), 400, f"unknown fields among {sorted(body)}")


def _sigmoid(value):
    return 1 / (1 + math.exp(-value))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.owner._sockets.add(self.connection)
        with suppress(OSError):
            super().handle()
        self.server.owner._sockets.discard(self.connection)

    def do_POST(self):
        owner, content = self.server.owner, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.asked = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, json.loads(content or "{}"))
        owner.requests.append(self.asked)
        step = owner.script.popleft() if owner.script else owner.outage
        step(self) if callable(step) else self.reply(step)

    do_GET = do_POST

    def reply(self, reply=None):
        owner = self.server.owner
        try:
            reply = reply or Reply(200, owner.answer(*self.asked))
        except Reply as refusal:
            reply = refusal
        body = owner.error_body(reply) if isinstance(reply.body, str) else reply.body
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        owner.statuses.append(reply.status)
        self.send_response(reply.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **reply.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
