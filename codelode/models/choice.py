"""Which models the settings ask for."""

import os
from typing import NamedTuple

from codelode.contract.settings import Settings
from codelode.models.catalog import PROFILES


class Choice(NamedTuple):
    name: str  # A Hub name, a folder's absolute path, or PROVIDER:NAME.
    is_reranker: bool = False
    dimensions: int = 0  # All if 0.


def choices_of(settings: Settings) -> dict[str, Choice]:
    """By the name of the setting."""
    embedder, reranker = PROFILES[settings.profile]
    code = Choice(spelt_out(settings.model or embedder), dimensions=settings.dimensions)
    docs = spelt_out(settings.docs_model or code.name)
    return {
        "model": code,
        "docs_model": code if docs == code.name else Choice(docs),
        "reranker": Choice(spelt_out(settings.reranker or reranker), is_reranker=True),
    }


def spelt_out(name: str) -> str:
    return os.path.abspath(os.path.expanduser(name)) if name.startswith(("/", "~", ".")) else name
