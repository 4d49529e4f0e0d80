"""Asks the Vulkan loader what it drives.

ONNX Runtime lists a card even when it has no driver, and WebGPU then takes a software adapter without a word.
"""

import ctypes

INSTANCE_CREATE_INFO, SOFTWARE_TYPE = 1, 4
MAX_ADAPTERS = 64


class _InstanceInfo(ctypes.Structure):
    _fields_ = (("type", ctypes.c_int), ("unused", ctypes.c_void_p * 7))


class _Properties(ctypes.Structure):
    _fields_ = (("versions_and_ids", ctypes.c_uint32 * 4), ("type", ctypes.c_int), ("unused", ctypes.c_uint64 * 256))


def adapter_kinds() -> set[str]:
    """Any of `hardware` and `software`. Raises OSError if there is no loader."""
    loader, instance = ctypes.CDLL("libvulkan.so.1"), ctypes.c_void_p()
    if loader.vkCreateInstance(ctypes.byref(_InstanceInfo(INSTANCE_CREATE_INFO)), None, ctypes.byref(instance)):
        return set()
    try:
        count, adapters = ctypes.c_uint32(MAX_ADAPTERS), (ctypes.c_void_p * MAX_ADAPTERS)()
        if loader.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), adapters) < 0:
            return set()
        kinds, properties = set(), _Properties()
        for adapter in adapters[: count.value]:
            loader.vkGetPhysicalDeviceProperties(ctypes.c_void_p(adapter), ctypes.byref(properties))
            kinds.add("software" if properties.type == SOFTWARE_TYPE else "hardware")
        return kinds
    finally:
        loader.vkDestroyInstance(instance, None)
