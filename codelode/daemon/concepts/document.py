"""A payload as Markdown with a Mermaid diagram. Prose is Markdown; labels, paths and symbols always stay text.

It has no line numbers, dates or counts of edges, so that the file changes only when the layout does.
"""

import re
from typing import Any
from urllib.parse import quote

from codelode.contract.display import as_text, counted

DRAWN_PARTS, DRAWN_USES = 20, 2  # More make a tangle.
_Part = dict[str, Any]


def markdown(payload: dict[str, Any], notices: list[str]) -> str:
    parts: list[_Part] = payload["parts"]
    labels = {part["id"]: _plain(part["label"]) for part in parts}
    size = f"{counted(sum(part['file_count'] for part in parts), 'source file')} in {counted(len(parts), 'part')}"
    blocks = [
        ["# Architecture"],
        payload["summary"].splitlines(),
        [f"> {_plain('; '.join(notices))}."] if notices else [],
        [f"{size}, each with its leading files and symbols by PageRank."],
    ]
    if parts:
        scope = f" The diagram has the first {DRAWN_PARTS}." * (len(parts) > DRAWN_PARTS)
        blocks[-1].append(f"An arrow leads from a part to those that it uses most.{scope}")
        blocks.append(["```mermaid", *_diagram(parts[:DRAWN_PARTS]), "```"])
    for part in parts:
        place = f", mainly in {_code(part['folder'])}" if part["folder"] else ""
        uses = "; ".join(labels[use["id"]] for use in part["uses"])
        blocks += [
            [f"## {labels[part['id']]}"],
            part["description"].splitlines(),
            [f"{counted(part['file_count'], 'file')}{place}." + f" Uses: {uses}." * bool(uses)],
            list(map(_file_line, part["files"])),
        ]
    return "\n\n".join(as_text(block) for block in blocks if block) + "\n"


def _diagram(parts: list[_Part]) -> list[str]:
    nodes = {part["id"]: f"p{number}" for number, part in enumerate(parts, 1)}
    lines = [f'{nodes[p["id"]]}["{_entities(p["label"])}<br/>{counted(p["file_count"], "file")}"]' for p in parts]
    for part in parts:
        drawn = [nodes[use["id"]] for use in part["uses"] if use["id"] in nodes]
        lines += [f"{nodes[part['id']]} --> {used}" for used in drawn[:DRAWN_USES]]
    return ["flowchart LR", *(f"    {line}" for line in lines)]


def _file_line(file: dict[str, Any]) -> str:
    symbols = ", ".join(map(_code, file["symbols"]))
    return f"- [{_code(file['path'])}]({quote(file['path'])})" + f": {symbols}" * bool(symbols)


def _plain(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&#|~$@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", text)


def _code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    space = " " * (len(fence) > 1)
    return f"{fence}{space}{text}{space}{fence}"


def _entities(text: str) -> str:
    return "".join(c if c.isalnum() or c in " /," else f"#{ord(c)};" for c in text)
