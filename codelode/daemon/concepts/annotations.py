"""The labels and prose that a user gave a project's parts.

They are the user's data: a file that cannot be understood is refused, never overwritten. A part has no lasting
identity, so an annotation remembers the files that it was written about, and goes to the part most like them.
"""

import json
import math
import os
import threading
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from codelode.contract import paths
from codelode.contract.errors import Code, CodelodeError
from codelode.contract.files import read_json_object, refuse_newer, replace_file

FORMAT = 1
MIN_OVERLAP = 0.5  # The cosine of the two sets: a part may lose half of its files and gain as many.
_saving = threading.Lock()


@dataclass(frozen=True, slots=True)
class Annotation:
    label: str = ""
    description: str = ""
    members: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Annotations:
    summary: str = ""
    parts: list[Annotation] = field(default_factory=list)


def load_annotations(root: str) -> Annotations:
    return _load_all().get(root, Annotations())


def revise_annotations(root: str, change: Callable[[Annotations], Annotations]) -> None:
    with _saving:
        projects = _load_all()
        projects[root] = change(projects.get(root, Annotations()))
        content = {"format": FORMAT, "projects": {path: asdict(kept) for path, kept in sorted(projects.items())}}
        paths.private_dir(os.path.dirname(paths.labels_file()))
        replace_file(paths.labels_file(), json.dumps(content, indent=2).encode() + b"\n")


def matched(
    annotations: Sequence[Annotation], groups: Sequence[Collection[str]], existing: Collection[str]
) -> dict[int, Annotation]:
    """By position in `groups`, the closest pairs first. A file that no longer exists counts for nothing."""
    owners = {path: number for number, group in enumerate(groups) for path in group}
    pairs = []
    for position, annotation in enumerate(annotations):
        members = {path for path in annotation.members if path in existing or path in owners}
        for number, shared in Counter(owners[path] for path in members if path in owners).items():
            pairs.append((shared / math.sqrt(len(members) * len(groups[number])), position, number))
    taken: dict[int, int] = {}
    for overlap, position, number in sorted(pairs, reverse=True):  # Of equals, the one that was applied last.
        if overlap >= MIN_OVERLAP and number not in taken and position not in taken.values():
            taken[number] = position
    return {number: annotations[position] for number, position in taken.items()}


def _load_all() -> dict[str, Annotations]:
    path = paths.labels_file()
    content = read_json_object(path) or {"format": FORMAT, "projects": {}}
    try:
        refuse_newer(path, content["format"], FORMAT)
        if content.keys() != {"format", "projects"} or content["format"] != FORMAT:
            raise TypeError("it has an unknown key or format")
        return {root: _checked(**kept) for root, kept in content["projects"].items()}
    except (KeyError, TypeError, AttributeError) as error:
        cause = f"{path} is no list of labels and was left as it is ({error})"
        raise CodelodeError(Code.BAD_FILE, cause, "Correct or move it.") from None


def _checked(summary: Any, parts: Any) -> Annotations:
    found = [Annotation(**part) for part in parts]
    texts = [summary, *(text for part in found for text in (part.label, part.description, *part.members))]
    if {type(text) for text in texts} != {str} or {type(parts), *(type(part.members) for part in found)} != {list}:
        raise TypeError("a value has the wrong type")
    return Annotations(summary, found)
