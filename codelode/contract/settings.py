"""The user's settings: `settings.toml`, overridden by CODELODE_<NAME> variables. The daemon reads them at its start."""

import os
import tomllib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from codelode.contract import paths
from codelode.contract.errors import Code, CodelodeError
from codelode.contract.tools import MODES

BASE_MB, WORKER_MB = 300, 150  # What the daemon and the model need, and what a parser may on a large file.
CHOICES = {"device": ("auto", "gpu", "cpu"), "mode": tuple(mode for mode in MODES if mode != "regex")}


@dataclass(frozen=True, slots=True)
class Settings:
    max_file_bytes: int = 1_500_000
    device: str = "auto"
    workers: int = min(os.cpu_count() or 1, 4)
    cpu_percent: int = 100
    memory_mb: int = 2000
    idle_seconds: int = 120
    mode: str = "auto"
    extensions: dict[str, str] = field(default_factory=dict)
    ignore: list[str] = field(default_factory=list)

    @property
    def affordable_workers(self) -> int:
        return max(1, min(self.workers, (self.memory_mb - BASE_MB) // WORKER_MB))


def load_settings() -> Settings:
    path, defaults = paths.settings_file(), asdict(Settings())
    values = {name: _checked(name, value, path) for name, value in _read(path).items()}
    for name in defaults:
        if text := os.environ.get(variable := f"CODELODE_{name.upper()}"):
            items = [item.strip() for item in text.replace("\n", ",").split(",") if item.strip()]
            if name == "ignore":
                values[name] = [*values.get(name, ()), *items]
            elif name == "extensions":
                values[name] = values.get(name, {}) | extension_table(items)
            else:
                values[name] = _checked(name, int(text) if text.isdecimal() else text, variable)
    return Settings(**values)


def extension_table(entries: list[str]) -> dict[str, str]:
    """From entries such as `.pyx=python` and `.dat`."""
    return {extension: language for extension, _, language in (entry.partition("=") for entry in entries)}


def _read(path: str) -> dict[str, Any]:
    if not os.path.exists(path):
        return {}
    from codelode.contract.decoding import decode

    try:
        return tomllib.loads(decode(Path(path).read_bytes()))
    except tomllib.TOMLDecodeError as error:
        raise CodelodeError(Code.BAD_FILE, f"{path} is not valid TOML: {error}", "Correct the file.") from None


def _checked(name: str, value: Any, origin: str) -> Any:
    defaults = asdict(Settings())
    is_list = type(value) is list and all(type(item) is str for item in value)
    if name == "extensions" and is_list:
        return extension_table(value)
    if name not in defaults:
        next_step = f"The settings are {', '.join(defaults)}."
    elif name in CHOICES and value not in CHOICES[name]:
        next_step = f"Use one of {', '.join(CHOICES[name])}."
    elif name == "extensions" and not (type(value) is dict and all(type(item) is str for item in value.values())):
        next_step = 'Use a table in settings.toml with lines such as ".pyx" = "python".'
    elif name == "ignore" and not is_list:
        next_step = 'Use a list of gitignore patterns, such as ["generated/", "*.min.js"].'
    elif isinstance(defaults[name], int) and not (type(value) is int and value > 0):
        next_step = "Use a whole number above 0."
    elif name == "cpu_percent" and value > 100:
        next_step = "Use a number from 1 to 100; it holds for each of the `workers`."
    else:
        return value
    raise CodelodeError(Code.BAD_FILE, f"{origin} has a bad setting: {name} = {value!r}", next_step)
