"""The embedding model: download, ONNX graph, devices and inference."""

import os

# These libraries report usage by default, and read the switches only when they are first imported.
os.environ.update(
    ORT_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_UPDATE_CHECK="1",
    HF_HUB_DISABLE_IMPLICIT_TOKEN="1",
)
