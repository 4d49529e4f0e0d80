"""The parts of a project as data, for an agent to name and describe, and the applying of what comes back."""

import json
import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from codelode.contract import paths
from codelode.contract.errors import Code, CodelodeError
from codelode.contract.files import read_json_object, replace_file
from codelode.daemon.concepts.annotations import Annotation, Annotations, matched, revise_annotations
from codelode.daemon.concepts.layout import Layout

NAMED_FILES, NAMED_SYMBOLS, NAMED_USES = 6, 5, 4
MAX_LABEL_CHARS, MAX_PROSE_CHARS, MAX_FILE_BYTES = 80, 10_000, 10_000_000
INSTRUCTIONS = (
    "Each part is a group of this project's source files. Read enough of each to give it a `label` of two to four "
    "words and a `description` of a few sentences in Markdown, and write a `summary` of the project. Save this object "
    'with your changes, or only {"summary": ..., "parts": [{"id": ..., "label": ..., "description": ...}]}, as plain '
    "JSON, and run `codelode architecture --apply FILE`."
)
_KEYS = ("summary", "parts"), ("instructions", "notices")  # Those that are applied, and those that are passed over.
_PART_KEYS = ("id", "label", "description"), ("folder", "file_count", "files", "uses")


class _Offer(NamedTuple):
    computed_label: str
    members: list[str]


def payload_of(layout: Layout) -> dict[str, Any]:
    ids, uses = {part.number: part.id for part in layout.parts}, defaultdict(list)
    for user, used, weight in sorted(layout.survey.part_uses(), key=lambda use: (-use[2], use)):
        if used in ids:
            uses[user].append({"id": ids[used], "weight": round(weight, 1)})
    parts = [
        {
            "id": part.id,
            "label": part.label,
            "description": part.annotation.description,
            "folder": part.folder,
            "file_count": len(part.members),
            "files": [
                {
                    "path": path,
                    "symbols": list(dict.fromkeys(s.name for s in layout.leading_symbols(path, NAMED_SYMBOLS))),
                }
                for path in filter(layout.is_current, part.members[:NAMED_FILES])
            ],
            "uses": uses[part.number][:NAMED_USES],
        }
        for part in layout.parts
    ]
    return {"instructions": INSTRUCTIONS, "summary": layout.annotations.summary, "parts": parts}


def remember_offer(layout: Layout) -> None:
    """An agent takes minutes to answer, and the parts may have shifted by then."""
    replace_file(_offer_file(layout.root), json.dumps(_offers(layout)).encode())


def apply_answer(layout: Layout, path: str) -> int:
    """All of it or nothing. A key that is left out keeps its value, and "" takes one back. Counts the parts."""
    summary, entries = _read_answer(path)
    offers = _offers(layout)
    if not entries.keys() <= offers.keys():
        with suppress(CodelodeError, TypeError):
            earlier = {key: _Offer(*offer) for key, offer in read_json_object(_offer_file(layout.root)).items()}
            offers = max(offers, earlier, key=lambda some: len(entries.keys() & some.keys()))
    if unknown := sorted(entries.keys() - offers.keys()):
        raise _refusal(path, f"no part has the id {unknown[0][:40]!r}", "`codelode architecture --payload` lists them.")

    def change(before: Annotations) -> Annotations:
        kept, present = list(before.parts), matched(before.parts, [o.members for o in offers.values()], layout.files)
        for number, (key, offer) in enumerate(offers.items()):
            if key in entries:
                if number in present:
                    kept.remove(present[number])
                new = replace(present.get(number, Annotation()), members=sorted(offer.members), **entries[key])
                new = replace(new, label="") if new.label == offer.computed_label else new
                kept += [new] if new.label or new.description else []
        return Annotations(before.summary if summary is None else summary, kept)

    revise_annotations(layout.root, change)
    return len(entries)


def _offers(layout: Layout) -> dict[str, _Offer]:
    return {part.id: _Offer(part.computed_label, part.members) for part in layout.parts}


def _offer_file(root: str) -> str:
    return os.path.join(paths.index_dir(root), "offered.json")


def _read_answer(path: str) -> tuple[str | None, dict[str, dict[str, Any]]]:
    if not os.path.isfile(path) or os.path.getsize(path) > MAX_FILE_BYTES:
        raise _refusal(path, f"it is not a regular file of at most {MAX_FILE_BYTES:,} bytes", "Check its path.")
    answer = _object(path, "it", read_json_object(path), _KEYS)
    if not answer or not isinstance(parts := answer.get("parts", []), list):
        raise _refusal(path, "it has neither a `summary` nor a list of `parts`")
    entries: dict[str, dict[str, Any]] = {}
    for number, part in enumerate(parts, 1):
        given = _object(path, where := f"part {number}", part, _PART_KEYS)
        entry = {key: _text(path, f"the `{key}` of {where}", value) for key, value in given.items()}
        if not (key := entry.pop("id", "").lower()) or key in entries:
            raise _refusal(path, f"{where} has {'the `id` of an earlier one' if key else 'no `id`'}")
        if label := " ".join(entry.get("label", "").split()):
            if len(label) > MAX_LABEL_CHARS:
                raise _refusal(path, f"the `label` of {where} is over the limit of {MAX_LABEL_CHARS} characters")
            if any(label.casefold() == other.get("label", "").casefold() for other in entries.values()):
                raise _refusal(path, f"{where} has the `label` of an earlier one")
            entry["label"] = label
        entries[key] = entry
    return _text(path, "the `summary`", answer["summary"]) if "summary" in answer else None, entries


def _object(path: str, what: str, value: Any, keys: tuple[tuple[str, ...], tuple[str, ...]]) -> dict[str, Any]:
    """An unknown key is refused, since it is more likely misspelt than meant to be lost."""
    applied, passed_over = keys
    if not isinstance(value, dict):
        raise _refusal(path, f"{what} is not an object")
    if unknown := sorted(value.keys() - {*applied, *passed_over}):
        raise _refusal(path, f"{what} has the unknown key {unknown[0][:40]!r}", f"Use {', '.join(applied)}.")
    return {key: value[key] for key in applied if value.get(key) is not None}


def _text(path: str, what: str, value: Any) -> str:
    if not isinstance(value, str) or len(value) > MAX_PROSE_CHARS:
        raise _refusal(path, f"{what} is not a string of at most {MAX_PROSE_CHARS:,} characters")
    return "\n".join(value.splitlines()).strip()


def _refusal(path: str, why: str, next_step: str = "Correct the file and try again.") -> CodelodeError:
    return CodelodeError(Code.BAD_FILE, f"nothing of {path} was applied: {why}", next_step)
