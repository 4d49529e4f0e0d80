"""What is known of a local model, the models that the profiles name, and where converted files lie."""

import json
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from codelode.contract import paths
from codelode.contract.files import replace_file

Precision = Literal["int8", "float32"]
GRAPH_FORMAT = 2  # Raise it when a graph that we write changes.
CHECKPOINT, DESCRIPTION = "model.safetensors", "model.json"


@dataclass(frozen=True, slots=True)
class Model:
    name: str  # On the Hub, or a folder's absolute path.
    revision: str  # A commit, or a digest of the folder's files.
    max_tokens: int
    local_window: int = 0
    is_reranker: bool = False
    pooling: str = "cls"
    query_prompt: str = ""
    document_prompt: str = ""
    pools_prompt: bool = True
    lowercases: bool = False
    weights: str = CHECKPOINT  # Or the path of the ONNX file that it ships.

    @property
    def is_local(self) -> bool:
        return self.name.startswith("/")

    @property
    def ships_graph(self) -> bool:
        return self.weights != CHECKPOINT

    @property
    def fingerprint(self) -> str:
        """Vectors are comparable only under one fingerprint. Device, precision and a folder's place are not in it."""
        return f"{'folder' if self.is_local else self.name}@{self.revision}/{self.max_tokens}"

    @property
    def folder(self) -> Path:
        slug = "folder" if self.is_local else self.name.replace("/", "--")
        return Path(paths.models_dir(), f"{slug}-{self.revision[:12]}-v{GRAPH_FORMAT}")

    @property
    def tokenizer_file(self) -> Path:
        return self.folder / "tokenizer.json"

    @property
    def probe_file(self) -> Path:
        return self.folder / "probe.onnx"

    def graph_file(self, precision: Precision) -> Path:
        """A shipped graph runs on the CPU as its makers wrote it."""
        return self.folder / f"{'float32' if self.ships_graph and precision == 'int8' else precision}.onnx"

    def is_converted(self, precision: Precision = "int8") -> bool:
        return all(file.exists() for file in (self.graph_file(precision), self.tokenizer_file, self.probe_file))

    def record(self) -> None:
        replace_file(str(self.folder / DESCRIPTION), json.dumps(asdict(self), indent=2).encode())


EMBEDDER = Model(
    "ibm-granite/granite-embedding-small-english-r2", "2ab6fa8ea2d674564defd37171ae19079b864b33", 384, local_window=128
)
RERANKER = Model(
    "cross-encoder/ms-marco-MiniLM-L6-v2", "233902d25c440f23af6f7d6e94d2946bac0bee0a", 256, is_reranker=True
)
FAST = Model("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41", 256, pooling="mean")
PINNED = {model.name: model for model in (EMBEDDER, RERANKER, FAST)}
PROFILES = {
    "fast": (FAST.name, RERANKER.name),
    "default": (EMBEDDER.name, RERANKER.name),
    "quality": ("Alibaba-NLP/gte-modernbert-base", "Alibaba-NLP/gte-reranker-modernbert-base"),
}


def provider_of(name: str) -> str | None:
    """`openai` for `openai:text-embedding-3-small`."""
    prefix = re.match(r"([\w-]+):", name)
    return prefix[1] if prefix else None


def stored_models() -> list[Model]:
    """Those that are on this machine, oldest first. A damaged description counts as none, and is written again."""
    found = [model for model in PINNED.values() if model.folder.is_dir()]
    for file in sorted(Path(paths.models_dir()).glob(f"*-v{GRAPH_FORMAT}/{DESCRIPTION}"), key=_age):
        with suppress(OSError, ValueError, TypeError):
            found.append(Model(**json.loads(file.read_bytes())))
    return found


def known_model(name: str) -> Model | None:
    """Without the network. A Hub name stays at the commit that was downloaded, while a folder is read again."""
    if name.startswith("/"):
        from codelode.models.sources import Folder

        digest = Folder(name).revision
        return next((replace(model, name=name) for model in stored_models() if model.revision == digest), None)
    repository, _, commit = name.partition("@")
    candidates = [*PINNED.values(), *stored_models()] if name not in PINNED else [PINNED[name]]
    return next((model for model in candidates if model.name == repository and model.revision.startswith(commit)), None)


def _age(file: Path) -> float:
    with suppress(OSError):
        return file.stat().st_mtime
    return 0
