"""Makes a GPU provider ready for use, or says what it lacks and how to get that. Neither needs a model."""

import ctypes
import os
import sys
from functools import cache
from typing import Any

import onnxruntime

from codelode.models.vulkan import adapter_kinds

CPU, CUDA, WEBGPU = "CPUExecutionProvider", "CUDAExecutionProvider", "WebGpuExecutionProvider"
CUDA_VERSION = 13
CUDA_LIBRARIES = ("libcudart.so.13", "libcublas.so.13", "libcurand.so.10")
NO_CUDA_LIBRARIES = f"the libraries of CUDA {CUDA_VERSION} did not load: install codelode's `cuda` extra"
ALLOW_SOFTWARE = "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER"


class NoGpuError(Exception):
    """Its message gives the cause and the fix."""


def gpu_providers() -> list[str]:
    """Those that this platform can have, the fastest first."""
    return [CUDA, WEBGPU] if CUDA in onnxruntime.get_available_providers() else [WEBGPU]


def load_driver(provider: str) -> None:
    _load_cuda() if provider == CUDA else webgpu_device()


def _load_cuda() -> None:
    try:
        driver, version = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
    except OSError:
        raise NoGpuError("no NVIDIA driver was found") from None
    if status := driver.cuInit(0):
        raise NoGpuError(f"the NVIDIA driver has no usable GPU (CUDA error {status}): check `nvidia-smi`")
    driver.cuDriverGetVersion(ctypes.byref(version))
    if version.value // 1000 < CUDA_VERSION:
        raise NoGpuError(f"the NVIDIA driver is too old for CUDA {CUDA_VERSION}: update it to 580 or later")
    onnxruntime.preload_dlls()
    try:
        for name in CUDA_LIBRARIES:
            ctypes.CDLL(name)
    except OSError:
        raise NoGpuError(NO_CUDA_LIBRARIES) from None


@cache
def webgpu_device() -> Any:
    """It only selects the provider, which then takes the fastest adapter by itself."""
    try:
        import onnxruntime_ep_webgpu
    except ImportError:
        raise NoGpuError("WebGPU, for other GPUs, is not installed: add codelode's `webgpu` extra") from None
    if sys.platform == "linux":
        _check_vulkan()
    _register(onnxruntime_ep_webgpu.get_library_path())
    for device in onnxruntime.get_ep_devices():
        if device.ep_name == WEBGPU:
            return device
    raise NoGpuError(f"ONNX Runtime lists no GPU for WebGPU: if there is one, set {ALLOW_SOFTWARE}=1")


@cache
def _register(library: str) -> None:
    onnxruntime.register_execution_provider_library(WEBGPU, library)


def _check_vulkan() -> None:
    try:
        kinds = adapter_kinds()
    except OSError:
        raise NoGpuError("WebGPU needs libvulkan.so.1: install it with your GPU's Vulkan driver") from None
    allows_software = os.environ.get(ALLOW_SOFTWARE) == "1"
    if not kinds or not ("hardware" in kinds or allows_software):
        found = "only a software adapter" if kinds else "no GPU"
        raise NoGpuError(f"WebGPU finds {found}: install your GPU's Vulkan driver, and check access to /dev/dri")
    if not allows_software:  # It would be next in line if WebGPU turned the hardware down.
        os.environ.setdefault("VK_LOADER_DRIVERS_DISABLE", "*lvp*,*swiftshader*")
