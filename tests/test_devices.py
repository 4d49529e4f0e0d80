"""The choice of device, float16 and batching. The GPU is lavapipe, a software adapter: see docs/gpu.md."""

import ctypes
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser

from codelode.contract.errors import CodelodeError
from codelode.models import session as sessions
from codelode.models.catalog import EMBEDDER, RERANKER
from codelode.models.devices import MIN_COSINE, disagreement, open_session
from codelode.models.drivers import ALLOW_SOFTWARE, CPU, WEBGPU
from codelode.models.embedder import Embedder
from codelode.models.half import halve
from codelode.models.prepare import prepare
from codelode.models.reranker import Reranker

pytestmark = pytest.mark.usefixtures("models")
TEXTS = ["retry with backoff", "def parse_address(text):\n    host, _, port = text.rpartition(':')\n" * 2]
PRODUCT = "(float[n, 2] x) => (float[n, 1] y) { hidden = MatMul(x, first) y = MatMul(hidden, second) }"


def graph_of(text, **weights):
    model = parser.parse_model(f'<ir_version: 9, opset_import: ["": 17, "com.microsoft": 1]> toy {text}')
    model.graph.initializer.extend(numpy_helper.from_array(np.float32(value), name) for name, value in weights.items())
    return model


class Toy(sessions.Session):
    def probe(self):
        return self.run({"x": np.ones((1, 2), np.float32)})[0]


def toy(folder, text, **weights):
    """Makes sessions of a small graph."""
    onnx.save(graph_of(text, **weights), file := folder / "toy.onnx")
    files = {"tokenizer_file": EMBEDDER.tokenizer_file, "probe_file": EMBEDDER.probe_file}
    return partial(Toy, SimpleNamespace(graph_file=lambda precision: file, **files))


def opened(make, device="auto", half=False):
    """`half` gives WebGPU the graph that CUDA gets."""
    with patch.object(sessions, "IN_FLOAT16", {WEBGPU} if half else set()):
        return open_session(make, device, lambda precision: None)


def refusal(make):
    """Why `auto` takes the CPU, which `gpu` must give as its reason for failing."""
    session = opened(make)
    assert (session.device, session.precision) == ("cpu", "int8")
    with pytest.raises(CodelodeError, match="device = gpu cannot be met") as failure:
        opened(make, "gpu")
    assert session.why_no_gpu[-40:] in failure.value.cause
    return session.why_no_gpu


def _use_lavapipe(prefix, allowed):
    [driver] = prefix.glob("share/vulkan/icd.d/lvp*.json")
    os.environ.update({"VK_DRIVER_FILES": str(driver), ALLOW_SOFTWARE: allowed, "CUDA_VISIBLE_DEVICES": ""})
    ctypes.CDLL(str(prefix / "lib/libvulkan.so.1"))


def process(prefix, allowed):
    """A driver stays loaded for as long as its process lasts."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _use_lavapipe, (prefix, allowed))


@pytest.fixture(scope="module")
def lavapipe():
    if "LAVAPIPE" not in os.environ:
        pytest.skip("LAVAPIPE names no folder with the software adapter; see docs/gpu.md")
    return Path(os.environ["LAVAPIPE"])


@pytest.fixture(scope="module")
def on_lavapipe(lavapipe):
    with process(lavapipe, "1") as pool:
        yield lambda check, *arguments: pool.submit(check, *arguments).result()


def _real_model(kind, model, half, arguments):
    session = opened(partial(kind, model), half=half)
    assert (session.device, session.why_no_gpu) == ("webgpu", None), session.why_no_gpu
    answer = session.answer(*arguments)
    assert session.gpu.is_half == half
    assert "MultiHeadAttention" in session.gpu.operators(WEBGPU)
    assert session.gpu.operators(CPU) in ([], ["Sum"]), session.gpu.operators(CPU)  # Of BERT's embeddings.
    return answer


@pytest.mark.parametrize("half", [False, True], ids=["float32", "float16"])
def test_vectors_from_a_gpu_mix_with_those_from_the_cpu(on_lavapipe, half):
    vectors = on_lavapipe(_real_model, Embedder, EMBEDDER, half, [TEXTS])
    assert (vectors * Embedder(EMBEDDER, "int8", CPU).embed(TEXTS)).sum(axis=1).min() >= MIN_COSINE


@pytest.mark.parametrize("half", [False, True], ids=["float32", "float16"])
def test_a_gpu_reranks_as_the_cpu_does(on_lavapipe, half):
    prepare(RERANKER.name, "float32")
    scores = on_lavapipe(_real_model, Reranker, RERANKER, half, ["split host and port", TEXTS])
    assert scores == pytest.approx(Reranker(RERANKER, "int8", CPU).answer("split host and port", TEXTS), abs=0.25)


def _refusal(folder, error):
    """The GPU's answers are off by `error`."""

    def make(precision, provider):
        return toy(folder, PRODUCT, first=np.eye(2), second=[[1], [error * (provider != CPU)]])(precision, provider)

    return refusal(make)


def test_a_software_adapter_is_not_taken_unasked(lavapipe, tmp_path):
    with process(lavapipe, "") as pool:
        assert "only a software adapter: install" in pool.submit(_refusal, tmp_path, 0).result()


def test_a_gpu_that_disagrees_with_the_cpu_is_not_taken(on_lavapipe, tmp_path):
    assert "webgpu disagrees with the CPU (a score is off by 0.50): update" in on_lavapipe(_refusal, tmp_path, 0.5)


def _overflow(folder):
    session = opened(toy(folder, PRODUCT, first=np.eye(2) * 1024, second=[[1 / 1024], [0]]), half=True)
    assert session.gpu.is_half
    return session.run({"x": np.full((1, 2), 100, np.float32)}), session.device, session.gpu.is_half


def test_an_overflow_in_float16_is_run_again_in_float32(on_lavapipe, tmp_path):
    assert on_lavapipe(_overflow, tmp_path) == (100, "webgpu", False)


def _inexact(folder):
    session = opened(toy(folder, PRODUCT, first=[[4097, 0], [0, 4096]], second=[[1], [-1]]), half=True)
    return session.probe(), session.device, session.gpu.is_half


def test_a_model_that_float16_cannot_hold_stays_on_the_gpu_in_float32(on_lavapipe, tmp_path):
    assert on_lavapipe(_inexact, tmp_path) == (1, "webgpu", False)


def test_norms_and_the_residual_stream_stay_in_float32():
    model = onnx.load(EMBEDDER.graph_file("float32"), load_external_data=False)
    before = {node.name: list(node.input) for node in model.graph.node}
    assert halve(model.graph)
    halved = {node.op_type for node in model.graph.node if node.name and list(node.input) != before[node.name]}
    assert halved == {"MatMul", "RotaryEmbedding", "MultiHeadAttention", "Gelu", "Mul"}


def test_a_graph_with_a_branch_is_not_halved():
    branch = "g () => (float[n, 2] z) { z = Identity(hidden) }"
    body = f"hidden = MatMul(x, weight) y = If <then_branch = {branch}, else_branch = {branch}> (which)"
    model = graph_of(f"(float[n, 2] x, bool which) => (float[n, 2] y) {{ {body} }}", weight=np.eye(2))
    before = model.SerializeToString()
    assert not halve(model.graph)
    assert model.SerializeToString() == before


def test_nan_never_agrees():
    assert disagreement(np.array([[np.nan, 0], [1, 0]]), np.array([[1, 0], [1, 0]]))
    assert disagreement(np.array([np.nan, 1]), np.array([1, 1]))


@pytest.mark.skipif(sys.platform != "linux", reason="a Mac's GPU cannot be hidden")
def test_a_machine_without_a_gpu_says_why_and_prepares_nothing_for_one():
    script = """
import sys
from functools import partial
from codelode.models import catalog, devices, embedder
session = devices.open_session(partial(embedder.Embedder, catalog.EMBEDDER), "auto", print)
print(session.device, "onnx" in sys.modules, session.why_no_gpu)
"""
    hidden = {"CUDA_VISIBLE_DEVICES": "", "VK_DRIVER_FILES": os.devnull}
    output = subprocess.check_output([sys.executable, "-c", script], env=os.environ | hidden, text=True)
    assert output.startswith("int8\ncpu False ")
    assert "Vulkan driver" in output


@pytest.mark.parametrize(("precision", "batches"), [("int8", [[1], [3], [2], [0]]), ("float32", [[1], [3, 2], [0]])])
def test_batches_are_sized_by_tokens_and_rows_come_back_in_order(tmp_path, precision, batches):
    session, seen = toy(tmp_path, PRODUCT, first=np.eye(2), second=[[1], [1]])(precision, CPU), []
    rows = session.batched([5, 20_000, 10, 8000], lambda batch: seen.append(batch) or np.array(batch))
    assert (seen, rows.tolist()) == (batches, [0, 1, 2, 3])


def _short_of_memory(folder, provider, too_wide, complaint):
    """A batch of more than `room` texts asks the device for a buffer that it cannot give."""
    body = "wide = Expand(x, shape) y = ReduceMax<axes=[1]>(wide)"
    session = toy(folder, f"(float[n, 1] x, int64[2] shape) => (float[n, 1] y) {{ {body} }}")("float32", provider)

    def run(room, batch):
        shape = np.array([1, too_wide if len(batch) > room else 4])
        return session.run({"x": np.float32(batch)[:, None], "shape": shape})

    rows, tokens = session.batched([10] * 16, partial(run, 5)).ravel().tolist(), session.batch_tokens
    with pytest.raises(Exception, match=complaint):
        session.batched([10] * 4, partial(run, 0))
    return rows, tokens, session.batch_tokens


def test_batches_shrink_when_the_cpu_runs_out_of_memory(tmp_path):
    assert _short_of_memory(tmp_path, CPU, 1 << 55, "Failed to allocate") == (list(range(16)), 40, 40)


def test_batches_shrink_when_a_gpu_runs_out_of_memory(on_lavapipe, tmp_path):
    assert on_lavapipe(_short_of_memory, tmp_path, WEBGPU, 1 << 31, "free the GPU's") == (list(range(16)), 40, 40)
