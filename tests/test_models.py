"""Our ONNX graphs against reference outputs, and the choice of device."""

import json
from pathlib import Path

import numpy as np
import pytest

from codelode.contract.errors import CodelodeError
from codelode.models import devices
from codelode.models.catalog import EMBEDDER, RERANKER
from codelode.models.embedder import Embedder
from codelode.models.reranker import Reranker
from codelode.models.session import CPU, CUDA

REFERENCE = json.loads((Path(__file__).parent / "data/reference_vectors.json").read_text())
pytestmark = pytest.mark.usefixtures("models")


@pytest.mark.parametrize(("precision", "least"), [("int8", 0.999), ("float32", 0.9999)])
def test_vectors_match_sentence_transformers(precision, least):
    """float32 is the GPU's graph, and takes all texts in one padded batch."""
    assert REFERENCE["fingerprint"] == EMBEDDER.fingerprint
    vectors = Embedder(EMBEDDER, precision, CPU).embed(REFERENCE["texts"])
    assert (vectors * np.array(REFERENCE["vectors"])).sum(axis=1).min() >= least


def test_the_reranker_matches_sentence_transformers():
    reranker = Reranker(RERANKER)
    logits = [reranker.score(REFERENCE["texts"][1], text) for text in REFERENCE["texts"]]
    assert logits == pytest.approx(REFERENCE["logits"], abs=0.25)


def test_auto_names_the_device_really_in_use_and_gpu_insists():
    embedder = devices.open_embedder(EMBEDDER, "auto", lambda precision: None)
    if embedder.device == "cuda":
        assert (embedder.provider, embedder.why_no_gpu) == (CUDA, None)
    else:
        assert embedder.provider == CPU
        with pytest.raises(CodelodeError, match="device = gpu cannot be met") as failure:
            devices.open_embedder(EMBEDDER, "gpu", lambda precision: None)
        assert embedder.why_no_gpu in str(failure.value)


def test_a_session_that_fell_back_to_the_cpu_is_not_taken_for_a_gpu():
    on_cpu = Embedder(EMBEDDER, "int8", CPU)
    with pytest.raises(RuntimeError, match="did not load"):
        devices.verified(on_cpu, on_cpu)
