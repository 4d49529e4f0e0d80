"""Downloads a model and writes its ONNX graph: `python -m codelode.models.prepare MODEL int8|float32`.

It is a process of its own so that the daemon never carries the converter's memory and can end a stalled download.
"""

import json
import os
import sys
import tempfile
import threading
from pathlib import Path

import ml_dtypes  # noqa: F401  (teaches numpy the checkpoint's bfloat16)
import onnx
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from codelode.contract.files import replace_file
from codelode.models.bert import bert_classifier
from codelode.models.catalog import MODELS, Model, Precision
from codelode.models.graph import Graph, saturation_probe
from codelode.models.modernbert import modernbert_encoder

ARCHITECTURES = {"ModernBertModel": modernbert_encoder, "BertForSequenceClassification": bert_classifier}


def prepare(model: Model, precision: Precision) -> None:
    config, tokenizer, weights = (
        Path(hf_hub_download(model.name, name, revision=model.revision))
        for name in ("config.json", "tokenizer.json", "model.safetensors")
    )
    settings, graph = json.loads(config.read_bytes()), Graph(load_file(weights), quantized=precision == "int8")
    output = ARCHITECTURES[settings["architectures"][0]](graph, settings, model.max_tokens)
    model.folder.mkdir(parents=True, exist_ok=True)
    replace_file(str(model.tokenizer_file), tokenizer.read_bytes())
    replace_file(str(model.probe_file), saturation_probe().SerializeToString())
    # Weights in a file of their own are mapped, so the rows of the vocabulary that no text uses take no memory.
    target, weights_name = model.graph_file(precision), f"{precision}.weights"
    with tempfile.TemporaryDirectory(dir=model.folder) as drafts:
        onnx.save(graph.finish(output), Path(drafts, target.name), save_as_external_data=True, location=weights_name)
        for name in (weights_name, target.name):
            replace_file(str(model.folder / name), Path(drafts, name).read_bytes())


def _exit_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        prepare(MODELS[sys.argv[1]], "int8" if sys.argv[2] == "int8" else "float32")
    except Exception as error:
        print(f"{type(error).__name__}: {error.__cause__ or error}")
        sys.exit(1)
