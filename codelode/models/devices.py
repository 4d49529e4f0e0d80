"""Chooses the device. A GPU is taken only after a real inference on it agrees with the CPU."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from codelode.contract.errors import Code, CodelodeError
from codelode.models.catalog import Precision
from codelode.models.drivers import CPU, NoGpuError, gpu_providers, load_driver
from codelode.models.session import DEVICES, Session

MIN_COSINE = 0.999
MAX_SCORE_ERROR = 0.1  # In logits.
MAX_QUOTED_CHARS = 160
S = TypeVar("S", bound=Session)
log = logging.getLogger(__name__)


def open_session(make: Callable[[Precision, str], S], device: str, provide: Callable[[Precision], None]) -> S:
    """`make` builds a session for a precision and a provider, and `provide` puts a graph file in place."""
    # The same graph on both sides: against int8, a sound GPU would be blamed for what a model loses in 8 bits.
    expected = cache(lambda: make("float32", CPU).probe())
    obstacles = []
    for provider in [] if device == "cpu" else gpu_providers():
        try:
            load_driver(provider)
            provide("float32")
            return _verified(expected(), make("float32", provider))
        except CodelodeError as error:  # The graph cannot be had, for this GPU or the next.
            if device == "gpu":
                raise
            obstacles.append(error.message)
            break
        except NoGpuError as error:
            obstacles.append(str(error))
        except Exception as error:  # ONNX Runtime's exceptions share no base class.
            log.exception("%s failed", provider)
            quoted = " ".join(str(error).split())[-MAX_QUOTED_CHARS:]
            obstacles.append(f"{DEVICES[provider]} failed ({quoted}): update the GPU's driver, or free its memory")
    why_no_gpu = "; ".join(obstacles) or None
    if device == "gpu":
        cause = f"the setting device = gpu cannot be met: {why_no_gpu}"
        raise CodelodeError(Code.MODEL_UNAVAILABLE, cause, "Or set device to auto or cpu.")
    provide("int8")
    on_cpu = make("int8", CPU)
    on_cpu.why_no_gpu = why_no_gpu
    return on_cpu


def _verified(expected: NDArray[np.float32], session: S) -> S:
    assert session.gpu
    if session.gpu.is_half:
        with suppress(Exception):  # What is not float16's fault shows again below.
            if not disagreement(session.probe(), expected):
                return session
        session.gpu.use_float32()
    if gap := disagreement(session.probe(), expected):
        raise NoGpuError(f"{session.device} disagrees with the CPU ({gap}): update the GPU's driver")
    return session


def disagreement(found: NDArray[np.float32], expected: NDArray[np.float32]) -> str | None:
    """Between two probes, of unit vectors or of scores. None if they agree, which NaN never does."""
    if expected.ndim == 2:
        cosine = (found * expected).sum(axis=1).min()
        return None if cosine >= MIN_COSINE else f"cosine {cosine:.4f}"
    error = np.abs(found - expected).max()
    return None if error <= MAX_SCORE_ERROR else f"a score is off by {error:.2f}"
