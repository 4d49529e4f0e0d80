"""Chooses the device. A GPU is taken only after a real inference on it agrees with the CPU."""

import ctypes
from collections.abc import Callable
from typing import TypeVar

import onnxruntime

from codelode.contract.errors import Code, CodelodeError
from codelode.models.catalog import Model, Precision
from codelode.models.embedder import Embedder
from codelode.models.session import CPU, CUDA, Session

MIN_AGREEMENT = 0.995
PROBES = ("where is the cache emptied", "def evict(cache):\n    cache.entries.clear()\n" * 12)


S = TypeVar("S", bound=Session)


def open_session(make: Callable[[Precision, str], S], device: str, provide: Callable[[Precision], None]) -> S:
    """`make` builds a session for a precision and a provider, and `provide` puts a graph file in place."""
    provide("int8")
    on_cpu = make("int8", CPU)
    if device == "cpu":
        return on_cpu
    try:
        _load_cuda()
        provide("float32")
        on_gpu = make("float32", CUDA)
        if on_gpu.provider != CUDA or not abs(on_gpu.probe() - on_cpu.probe()).max() < 0.5:
            raise RuntimeError("CUDA 13 or cuDNN 9 did not load; install codelode with its `cuda` extra")
        return on_gpu
    except Exception as error:  # ONNX Runtime's exceptions share no base class.
        if device == "gpu":
            cause = f"the setting device = gpu cannot be met: {error}"
            raise CodelodeError(Code.MODEL_UNAVAILABLE, cause, "Set device to auto or cpu.") from error
        on_cpu.why_no_gpu = str(error)
        return on_cpu


def open_embedder(model: Model, device: str, provide: Callable[[Precision], None]) -> Embedder:
    """`provide` puts a graph file in place."""
    provide("int8")
    on_cpu = Embedder(model, "int8", CPU)
    if device == "cpu":
        return on_cpu
    try:
        _load_cuda()
        provide("float32")
        return verified(Embedder(model, "float32", CUDA), on_cpu)
    except Exception as error:  # ONNX Runtime's exceptions share no base class.
        if device == "gpu":
            cause = f"the setting device = gpu cannot be met: {error}"
            raise CodelodeError(Code.MODEL_UNAVAILABLE, cause, "Set device to auto or cpu.") from error
        on_cpu.why_no_gpu = str(error)
        return on_cpu


def verified(on_gpu: Embedder, on_cpu: Embedder) -> Embedder:
    if on_gpu.provider != CUDA:  # A session whose libraries are missing falls back to the CPU without an error.
        raise RuntimeError("CUDA 13 or cuDNN 9 did not load; install codelode with its `cuda` extra")
    agreement = float((on_gpu.embed(PROBES) * on_cpu.embed(PROBES)).sum(axis=1).min())
    if not agreement >= MIN_AGREEMENT:
        raise RuntimeError(f"the GPU's vectors differ from the CPU's (cosine {agreement:.3f})")
    return on_gpu


def _load_cuda() -> None:
    if CUDA not in onnxruntime.get_available_providers():
        raise RuntimeError("ONNX Runtime has no CUDA provider on this platform")
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise RuntimeError("no NVIDIA driver was found") from None
    if status := driver.cuInit(0):
        raise RuntimeError(f"the NVIDIA driver has no usable GPU (CUDA error {status})")
    onnxruntime.preload_dlls()
