"""Which models are used, and where their converted files lie."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from codelode.contract import paths

Precision = Literal["int8", "float32"]
GRAPH_FORMAT = 2  # Raise it when a graph that we write changes.


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    revision: str
    max_tokens: int
    dimensions: int = 1
    local_window: int = 0

    @property
    def fingerprint(self) -> str:
        """Vectors are comparable only under one fingerprint. Device and precision are no part of it."""
        return f"{self.name}@{self.revision}/{self.max_tokens}"

    @property
    def folder(self) -> Path:
        return Path(paths.models_dir(), f"{self.name.replace('/', '--')}-{self.revision[:12]}-v{GRAPH_FORMAT}")

    @property
    def tokenizer_file(self) -> Path:
        return self.folder / "tokenizer.json"

    @property
    def probe_file(self) -> Path:
        return self.folder / "probe.onnx"

    def graph_file(self, precision: Precision) -> Path:
        return self.folder / f"{precision}.onnx"


EMBEDDER = Model(
    "ibm-granite/granite-embedding-small-english-r2",
    "2ab6fa8ea2d674564defd37171ae19079b864b33",
    max_tokens=384,
    dimensions=384,
    local_window=128,
)
RERANKER = Model("cross-encoder/ms-marco-MiniLM-L6-v2", "233902d25c440f23af6f7d6e94d2946bac0bee0a", max_tokens=256)
MODELS = {model.name: model for model in (EMBEDDER, RERANKER)}
