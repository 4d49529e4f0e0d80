"""Downloads a model and writes its ONNX graph: `python -m codelode.models.prepare MODEL int8|float32`.

It is a process of its own so that the daemon never carries the converter's memory and can end a stalled download.
"""

import json
import os
import shutil
import sys
import tempfile
import threading
from pathlib import Path, PurePosixPath

import ml_dtypes  # noqa: F401  (teaches numpy the checkpoint's bfloat16)
import onnx
from safetensors.numpy import load_file

from codelode.contract.errors import Code, CodelodeError, explained
from codelode.contract.files import replace_file
from codelode.models.bert import bert
from codelode.models.catalog import Model, Precision, known_model
from codelode.models.describing import USE_ANOTHER, describe
from codelode.models.graph import Graph, saturation_probe
from codelode.models.inputs import SHIPPED_INPUTS
from codelode.models.modernbert import modernbert
from codelode.models.sources import Source, source_of

ARCHITECTURES = {"bert": (bert, "bert."), "modernbert": (modernbert, "model.")}  # With the prefix of a body's weights.


def prepare(name: str, precision: Precision) -> Model:
    known = known_model(name)
    source = source_of(name, known.revision if known else None)
    model = known or describe(source)
    if not model.is_converted(precision):
        model.folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=model.folder.parent, prefix=".draft-") as drafts:
            graph_file = Path(drafts, model.graph_file(precision).name)
            _draft(source, model, precision, graph_file)
            model.folder.mkdir(exist_ok=True)
            # The graph comes last, so that it vouches for the others.
            for file in sorted(Path(drafts).iterdir(), key=graph_file.__eq__):
                with open(file, "rb") as written:
                    os.fsync(written.fileno())
                file.replace(model.folder / file.name)
    if not known:
        model.record()
    return model


def _draft(source: Source, model: Model, precision: Precision, graph_file: Path) -> None:
    config, tokenizer, weights = map(source.fetch, ("config.json", "tokenizer.json", model.weights))
    replace_file(str(graph_file.with_name(model.tokenizer_file.name)), tokenizer.read_bytes())
    replace_file(str(graph_file.with_name(model.probe_file.name)), saturation_probe().SerializeToString())
    try:
        if model.ships_graph:
            return _copy_graph(source, model, graph_file)
        settings = json.loads(config.read_bytes())
        build, prefix = ARCHITECTURES[settings["model_type"]]
        graph = Graph({_plain(key, prefix): value for key, value in load_file(weights).items()}, precision == "int8")
        finished = graph.finish(build(graph, settings, model))
    except (CodelodeError, OSError):
        raise
    except KeyError as error:
        cause = f"the model {model.name} is not supported: it lacks {error}"
        raise CodelodeError(Code.MODEL_UNAVAILABLE, cause, USE_ANOTHER) from None
    except Exception as error:  # The errors of safetensors and protobuf share no base class.
        cause = f"{model.weights} of the model {model.name} is cut off or damaged: {error}"
        raise CodelodeError(Code.MODEL_UNAVAILABLE, cause, source.repair) from None
    # Weights in a file of their own are mapped, so the rows of the vocabulary that no text uses take no memory.
    return onnx.save(finished, graph_file, save_as_external_data=True, location=f"{precision}.weights")


def _plain(key: str, prefix: str) -> str:
    """Early BERT checkpoints call a norm's weights gamma and beta."""
    return key.removeprefix(prefix).replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")


def _copy_graph(source: Source, model: Model, graph_file: Path) -> None:
    """A copy, since a folder's files may change and ONNX Runtime does not follow the links in the Hub's cache."""
    shipped = onnx.load(source.fetch(model.weights), format="protobuf", load_external_data=False)
    graph = shipped.graph
    if unknown := {value.name for value in graph.input} - {value.name for value in graph.initializer} - SHIPPED_INPUTS:
        cause = f"the model {model.name} is not supported: its ONNX graph wants the input {min(unknown)}"
        raise CodelodeError(Code.MODEL_UNAVAILABLE, cause, "Export it for feature extraction, without a cache.")
    graph.output.sort(key=lambda value: value.name != "sentence_embedding")
    copies: dict[str, str] = {}
    for entry in (entry for tensor in graph.initializer for entry in tensor.external_data if entry.key == "location"):
        if entry.value not in copies:
            copies[entry.value] = f"float32.weights{len(copies) or ''}"
            beside = PurePosixPath(model.weights).with_name(PurePosixPath(entry.value).name)
            shutil.copyfile(source.fetch(str(beside)), graph_file.with_name(copies[entry.value]))
        entry.value = copies[entry.value]
    graph_file.write_bytes(shipped.SerializeToString())


def _exit_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        prepare(sys.argv[1], "int8" if sys.argv[2] == "int8" else "float32")
    except Exception as error:
        print(json.dumps([explained(error).cause, explained(error).next_step]))
        sys.exit(1)
