"""Gets a model's files in place, by running `codelode.models.prepare` if they are not."""

import json
import subprocess
from collections.abc import Callable

from codelode.contract import paths
from codelode.contract.errors import Code, CodelodeError
from codelode.models.catalog import Model, Precision, known_model


def converted(name: str, precision: Precision, on_start: Callable[[], object] = lambda: None) -> Model:
    if (model := known_model(name)) and model.is_converted(precision):
        return model
    on_start()
    command = paths.module_command("codelode.models.prepare", name, precision)
    # It exits when its input closes, and so never outlives this process.
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        report, status = process.stdout.read().splitlines()[-1:], process.wait()
    if status == 1 and report and report[0].startswith("["):
        raise CodelodeError(Code.MODEL_UNAVAILABLE, *json.loads(report[0]))
    if status or not (model := known_model(name)):
        reason = f"its conversion ended with status {status}" if status else "its files changed while it was converted"
        raise CodelodeError(Code.MODEL_UNAVAILABLE, f"the model {name} cannot be had: {reason}", "Try again.")
    return model
