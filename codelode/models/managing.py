"""`codelode models`, run as `python -m codelode.models.managing text|json list|download|remove [NAME...]`.

It needs no daemon, and is a program of its own so that the command line stays free of the models' libraries.
"""

import os
import shutil
import signal
import sys
from collections.abc import Iterable
from functools import partial
from typing import Any

from codelode.contract.display import as_json, as_text, printable
from codelode.contract.environment import recall_environment
from codelode.contract.errors import Code, explained
from codelode.contract.settings import load_settings
from codelode.contract.tools import bad_argument
from codelode.models.catalog import PROFILES, Model, known_model, provider_of, stored_models
from codelode.models.choice import choices_of, spelt_out
from codelode.models.converting import converted
from codelode.models.sources import Repository

Reply = tuple[dict[str, Any], list[str]]


def list_models(names: list[str]) -> Reply:
    if names:
        raise bad_argument("`models list` takes no name", "Leave it out.")
    chosen = {setting: choice.name for setting, choice in choices_of(load_settings()).items()}
    stored = stored_models()
    rows = [_row(model.name, model, [s for s, name in chosen.items() if _is(model, name)]) for model in stored]
    for name in dict.fromkeys([*chosen.values(), *_of_profiles(PROFILES)]):
        if not any(_is(model, name) for model in stored):
            rows.append(_row(name, None, [setting for setting, other in chosen.items() if other == name]))
    return {"models": rows}, [_line(row) for row in rows]


def download(names: list[str]) -> Reply:
    chosen = [choice.name for choice in choices_of(load_settings()).values() if not provider_of(choice.name)]
    rows = []
    for name in _of_profiles(names) or dict.fromkeys(chosen):
        if provider := provider_of(name):
            raise bad_argument(f"{name} runs at {provider}, so there is nothing to download", "Name a local model.")
        rows.append(_row(name, converted(name, "int8", partial(print, f"fetching {name}", file=sys.stderr)), []))
    return {"models": rows}, [_line(row) for row in rows] or ["the settings name no local model"]


def remove(names: list[str]) -> Reply:
    if not names:
        raise bad_argument("`models remove` needs a name", "`codelode models list` shows them.")
    stored, lines = stored_models(), []
    doomed = [model for model in stored if any(_is(model, spelt_out(name)) for name in names)]
    for name in map(spelt_out, names):
        if not any(_is(model, name) for model in doomed):
            raise bad_argument(
                f"the model {name} is not on this machine", "`codelode models list` shows those that are."
            )
    for model in doomed:
        shutil.rmtree(model.folder)
        rest = f"its download stays in {Repository(model.name, None).download}, which other programs may use"
        lines.append(f"removed the converted {model.name}; {'the folder is untouched' if model.is_local else rest}")
    return {"removed": [model.name for model in doomed]}, lines


def _of_profiles(names: Iterable[str]) -> list[str]:
    """A profile stands for its two models."""
    return list(dict.fromkeys(spelt_out(model) for name in names for model in PROFILES.get(name, [name])))


def _is(model: Model, name: str) -> bool:
    repository, _, commit = name.partition("@")
    if model.name == name or (model.name == repository and model.revision.startswith(commit)):
        return True
    # Copies of a folder share one conversion.
    is_folder = model.is_local and os.path.isfile(f"{name}/config.json")
    return is_folder and (twin := known_model(name)) is not None and twin.revision == model.revision


def _row(name: str, model: Model | None, settings: list[str]) -> dict[str, Any]:
    return {
        "name": name,
        "revision": model and model.revision,
        "downloaded": bool(model and model.is_converted()),
        "bytes": sum(file.stat().st_size for file in model.folder.iterdir()) if model else 0,
        "used_as": settings,
        "profiles": [profile for profile, models in PROFILES.items() if name in models],
    }


def _line(row: dict[str, Any]) -> str:
    size = f"{row['bytes'] / 1e6:,.0f} MB" if row["downloaded"] else "remote" if provider_of(row["name"]) else "absent"
    notes = [
        f"{label} {', '.join(row[key])}" for key, label in (("used_as", "used as"), ("profiles", "in")) if row[key]
    ]
    return f"{size:>8}  {row['name']}" + (f" ({'; '.join(notes)})" if notes else "")


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        recall_environment()
        data, text = {"list": list_models, "download": download, "remove": remove}[sys.argv[2]](sys.argv[3:])
        print(as_json(data) if sys.argv[1] == "json" else as_text(text))
    except Exception as error:
        print(printable(f"codelode: {explained(error).message}"), file=sys.stderr)
        sys.exit(2 if explained(error).code == Code.BAD_ARGUMENT else 1)
