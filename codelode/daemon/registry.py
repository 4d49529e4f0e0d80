"""The project list. It is the user's data: a file that cannot be understood is refused, never overwritten."""

import json
import os
from dataclasses import asdict, dataclass, field

from codelode.contract import paths
from codelode.contract.errors import Code, CodelodeError
from codelode.contract.files import read_json_object, refuse_newer, replace_file

FORMAT = 1


@dataclass(frozen=True, slots=True)
class Choices:
    """What `reindex` was told to remember for one project."""

    ignore: list[str] = field(default_factory=list)
    extensions: dict[str, str] = field(default_factory=dict)


def load_registry() -> dict[str, Choices]:
    path = paths.projects_file()
    content = read_json_object(path) or {"format": FORMAT, "projects": {}}
    try:
        refuse_newer(path, content["format"], FORMAT)
        return {root: Choices(**choices) for root, choices in content["projects"].items()}
    except (KeyError, TypeError, AttributeError) as error:
        raise CodelodeError(Code.BAD_FILE, f"{path} is no project list ({error})", "Correct or delete it.") from None


def save_registry(projects: dict[str, Choices]) -> None:
    path = paths.projects_file()
    paths.private_dir(os.path.dirname(path))
    content = {"format": FORMAT, "projects": {root: asdict(choices) for root, choices in sorted(projects.items())}}
    replace_file(path, json.dumps(content, indent=2).encode() + b"\n")
