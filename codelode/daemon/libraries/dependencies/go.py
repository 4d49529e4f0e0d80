"""A Go project's modules. `go.mod` holds exact versions, and a replaced module is known by its replacement."""

import posixpath
import re
from typing import NamedTuple

from codelode.daemon.libraries.dependencies.findings import Findings
from codelode.daemon.libraries.dependencies.folders import members
from codelode.daemon.libraries.dependencies.view import View
from codelode.daemon.libraries.records import DEVELOPMENT, RUNTIME, TRANSITIVE, Dependency

_TOKEN = re.compile(r'//.*|"[^"]*"|`[^`]*`|=>|[()]|(?:(?!//|=>)[^\s()])+')


class _File(NamedTuple):
    required: list[tuple[str, str, bool]]  # The module, its version, and whether it is indirect.
    replaced: dict[tuple[str, ...], list[str]]  # A module, perhaps with a version, by a folder or a module and version.
    named: dict[str, list[str]]  # The arguments of `module`, `tool` and `use`.


def survey(view: View, folders: list[str], findings: Findings) -> None:
    overrides: dict[str, dict[tuple[str, ...], list[str]]] = {}
    for folder in folders:
        path = posixpath.join(folder, "go.work")
        if view.has(folder, "go.work") and (work := view.parse(path, _parse)):
            overrides |= dict.fromkeys(members(view, path, work.named["use"]), work.replaced)
    modules = [folder for folder in dict.fromkeys((*folders, *overrides)) if view.has(folder, "go.mod")]
    findings.folders["go"] = modules
    files = {folder: file for folder in modules if (file := view.parse(posixpath.join(folder, "go.mod"), _parse))}
    own = {name for file in files.values() for name in file.named["module"]}
    for folder, file in files.items():
        path = posixpath.join(folder, "go.mod")
        for name, version, is_indirect in file.required:
            rules = (overrides.get(folder, {}), file.replaced)
            targets = (rule[key] for rule in rules for key in ((name, version), (name,)) if key in rule)
            target = next(targets, [name, version])
            is_tool = any(f"{tool}/".startswith(f"{name}/") for tool in file.named["tool"])
            scope = RUNTIME if not is_indirect else DEVELOPMENT if is_tool else TRANSITIVE
            if len(target) == 2 and name not in own:
                findings.add(Dependency("go", target[0], target[1], scope, path), path, name)


def _parse(text: str) -> _File:
    file, block = _File([], {}, {"module": [], "tool": [], "use": []}), ""
    for number, line in enumerate(text.split("\n"), 1):
        words = [word.strip('"`') for word in _TOKEN.findall(line)]
        comment = words.pop()[2:].strip() if words and words[-1].startswith("//") else ""
        if words == [")"] or words[1:] == ["(", ")"]:
            block = ""
        elif words[1:] == ["("]:
            block = words[0]
        elif words:
            verb, *arguments = [block, *words] if block else words
            if verb == "require" and len(arguments) == 2:
                file.required.append((arguments[0], arguments[1], comment.partition(";")[0] == "indirect"))
            elif verb == "replace" and "=>" in arguments:
                arrow = arguments.index("=>")
                file.replaced[tuple(arguments[:arrow])] = arguments[arrow + 1 :]
            elif verb in file.named:
                file.named[verb] += arguments
            elif verb in ("require", "replace") or not verb.isalpha():
                raise ValueError(f"line {number} is not a valid directive")
    return file
