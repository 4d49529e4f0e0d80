"""Which model is used, and where its converted files lie."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from codelode.contract import paths

Precision = Literal["int8", "float32"]
GRAPH_FORMAT = 1  # Raise it when the graph that modernbert.py writes changes.


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    revision: str
    dimensions: int
    max_tokens: int
    local_window: int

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

    def graph_file(self, precision: Precision) -> Path:
        return self.folder / f"{precision}.onnx"


GRANITE = Model(
    name="ibm-granite/granite-embedding-small-english-r2",
    revision="2ab6fa8ea2d674564defd37171ae19079b864b33",
    dimensions=384,
    max_tokens=384,
    local_window=128,
)
