"""Where a model's own files come from: a folder, or a repository on the Hub."""

import os
from functools import cached_property
from pathlib import Path

import xxhash

from codelode.contract.errors import Code, CodelodeError

MIRROR = "set HF_ENDPOINT to a mirror and run `codelode --setup` again"
_DECIDING = (".json", ".safetensors", ".onnx", ".onnx_data", ".data")


class Folder:
    def __init__(self, name: str) -> None:
        if not os.path.isfile(os.path.join(name, "config.json")):
            problem = "has no config.json" if os.path.isdir(name) else "is not a folder"
            next_step = "Name the folder that holds the model's config.json, tokenizer.json and weights."
            raise CodelodeError(Code.MODEL_UNAVAILABLE, f"the model {name} {problem}", next_step)
        self.name, self.repair = name, "Copy the model's files into the folder again."

    @cached_property
    def files(self) -> list[str]:
        """Not those further down, such as a training run's checkpoints."""
        root = Path(self.name)
        found = (file for pattern in ("*", "onnx/*", "[0-9]*_*/*") for file in root.glob(pattern))
        return sorted(str(file.relative_to(root)) for file in found if file.is_file())

    @cached_property
    def revision(self) -> str:
        digest = xxhash.xxh3_128()
        for name in self.files:
            if name.endswith(_DECIDING):
                digest.update(os.fsencode(name))
                with open(self.fetch(name), "rb") as file:
                    while block := file.read(1 << 20):
                        digest.update(block)
        return digest.hexdigest()

    def fetch(self, file: str) -> Path:
        return Path(self.name, file)


class Repository:
    def __init__(self, name: str, commit: str | None) -> None:
        self.name, self._commit = name, commit

    @property
    def download(self) -> Path:
        """In the Hub's cache, which other programs share."""
        from huggingface_hub.constants import HF_HUB_CACHE

        return Path(HF_HUB_CACHE, f"models--{self.name.replace('/', '--')}")

    @property
    def repair(self) -> str:
        return f"Delete {self.download} to have it fetched again."

    @property
    def files(self) -> list[str]:
        return self._listing[1]

    @property
    def revision(self) -> str:
        return self._commit if self._commit and len(self._commit) == 40 else self._listing[0]

    def fetch(self, file: str) -> Path:
        from huggingface_hub import hf_hub_download

        revision = self.revision
        try:
            return Path(hf_hub_download(self.name, file, revision=revision))
        except Exception as error:
            raise self._explained(error) from error

    @cached_property
    def _listing(self) -> tuple[str, list[str]]:
        from huggingface_hub import model_info

        try:
            info = model_info(self.name, revision=self._commit, timeout=60)
        except Exception as error:
            raise self._explained(error) from error
        return str(info.sha), [sibling.rfilename for sibling in info.siblings or ()]

    def _explained(self, error: Exception) -> CodelodeError:
        from huggingface_hub.errors import HFValidationError

        reason = error.__cause__ or error
        status = getattr(getattr(reason, "response", None), "status_code", None)
        if status in (401, 403, 404):  # The Hub answers 401 for a name that does not exist.
            cause = f"the Hub has no such model or revision, or will not give it out (HTTP {status})"
            next_step = (
                f"Check the name. Download a private or gated model yourself and name its folder; or else {MIRROR}."
            )
        elif isinstance(reason, HFValidationError):
            cause, next_step = "that is no name on the Hub", "Use OWNER/NAME, or a folder's path from / or ~/."
        elif isinstance(reason, OSError) and reason.errno:
            cause, next_step = str(reason), "Check the free disk space and the permissions of the cache."
        else:
            cause = f"the download failed or was cut off ({type(reason).__name__}: {str(reason)[:200]})"
            next_step = f"Check the network and try again, or {MIRROR}."
        return CodelodeError(Code.MODEL_UNAVAILABLE, f"the model {self.name} cannot be had: {cause}", next_step)


Source = Folder | Repository


def source_of(name: str, commit: str | None = None) -> Source:
    repository, _, asked = name.partition("@")
    return Folder(name) if name.startswith("/") else Repository(repository, commit or asked or None)
