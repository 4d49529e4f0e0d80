"""What differs between the providers: addresses, limits, and the shapes of requests and replies.

Truncation is asked for wherever it is offered. Gemini wants an object for each text; the others take a list.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote

Call = tuple[str, dict[str, Any] | None]  # A path, and the JSON to post there. Without any, it is a GET.


class Job(NamedTuple):
    model: str
    texts: list[str]
    is_query: bool
    dimensions: int | None
    prompt_name: str | None  # Of a prompt that the server holds.


@dataclass(frozen=True, slots=True)
class Service:
    name: str
    url: str
    embed: Callable[[Job], Call]
    vectors: Callable[[Any], list[Any]]
    max_texts: int  # In one request. Below the documented limit where that would make for very long requests.
    rerank: Callable[[str, str, list[str]], Call] | None = None
    logits: Callable[[Any], list[Any]] = list
    key_variables: tuple[str, ...] = ()  # Those who have some need a key at their usual URL.
    key_header: tuple[str, str] = ("Authorization", "Bearer ")
    seconds: float = 30  # For one request. A server of the user's own may load a model first, or run it on a CPU.
    if_not_found: str = "Check the model's name"


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _in_order(rows: list[dict[str, Any]], field: str) -> list[Any]:
    """Some compatible servers leave out the index."""
    values = {row.get("index", number): row[field] for number, row in enumerate(rows)}
    return [values[number] for number in range(len(rows))]


def _listed_vectors(reply: Any) -> list[Any]:
    return _in_order(reply["data"], "embedding")


def _openai(job: Job) -> Call:
    return "/embeddings", _given(model=job.model, input=job.texts, encoding_format="float", dimensions=job.dimensions)


def _voyage(job: Job) -> Call:
    mode = "query" if job.is_query else "document"
    return "/embeddings", _given(
        model=job.model, input=job.texts, input_type=mode, truncation=True, output_dimension=job.dimensions
    )


def _voyage_rerank(model: str, query: str, passages: list[str]) -> Call:
    return "/rerank", _given(model=model, query=query, documents=passages, truncation=True)


def _voyage_logits(reply: Any) -> list[float]:
    chances = [min(max(score, 1e-6), 1 - 1e-6) for score in _in_order(reply["data"], "relevance_score")]
    return [math.log(chance / (1 - chance)) for chance in chances]


def _gemini(job: Job) -> Call:
    model = f"models/{job.model.removeprefix('models/')}"
    task = "CODE_RETRIEVAL_QUERY" if job.is_query else "RETRIEVAL_DOCUMENT"
    # The second generation reads its task from the text: see `prompts`.
    options = _given(taskType=None if "embedding-2" in model else task, outputDimensionality=job.dimensions)
    requests = [{"model": model, "content": {"parts": [{"text": text}]}, **options} for text in job.texts]
    return f"/{quote(model)}:batchEmbedContents", {"requests": requests}


def _ollama(job: Job) -> Call:
    return "/api/embed", _given(model=job.model, input=job.texts, truncate=True, dimensions=job.dimensions)


def _tei(job: Job) -> Call:
    return "/embed", _given(inputs=job.texts, truncate=True, dimensions=job.dimensions, prompt_name=job.prompt_name)


def _tei_rerank(model: str, query: str, passages: list[str]) -> Call:
    return "/rerank", _given(query=query, texts=passages, truncate=True, raw_scores=True)


SERVICES = {
    service.name: service
    for service in (
        Service(
            "openai",
            "https://api.openai.com/v1",
            _openai,
            _listed_vectors,
            max_texts=128,
            key_variables=("OPENAI_API_KEY",),
        ),
        Service(
            "voyage",
            "https://api.voyageai.com/v1",
            _voyage,
            _listed_vectors,
            max_texts=128,
            rerank=_voyage_rerank,
            logits=_voyage_logits,
            key_variables=("VOYAGE_API_KEY",),
        ),
        Service(
            "gemini",
            "https://generativelanguage.googleapis.com/v1beta",
            _gemini,
            lambda reply: [row["values"] for row in reply["embeddings"]],
            max_texts=100,
            key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
            key_header=("x-goog-api-key", ""),
        ),
        Service(
            "ollama",
            "http://127.0.0.1:11434",
            _ollama,
            lambda reply: reply["embeddings"],
            max_texts=16,  # A query has to wait for the batch that is running.
            seconds=120,
            if_not_found="Fetch the model with `ollama pull`, or check its name",
        ),
        Service(
            "tei",
            "http://127.0.0.1:8080",
            _tei,
            list,
            max_texts=32,
            rerank=_tei_rerank,
            logits=lambda reply: _in_order(reply, "score"),
            seconds=120,
        ),
    )
}
