"""Writes tools.md from the tool declarations: `uv run python docs/make_reference.py`."""

from pathlib import Path

from codelode.contract.tools import TOOLS


def reference():
    lines = [
        "# Tools",
        "",
        "<!-- Written by docs/make_reference.py from codelode/contract/tools.py. -->",
        "",
        "Each tool is also a command: `file_pattern` is `--file-pattern`, and `--json` is `format=json`.",
        "[Usage](usage.md) has examples and the form of the replies.",
    ]
    for tool in TOOLS.values():
        lines += ["", f"## {tool.name}", "", tool.description + ("" if tool.for_agents else " Command line only."), ""]
        lines += ["| Argument | Values | Default | Meaning |", "|---|---|---|---|"]
        for p in tool.parameters:
            values = ", ".join(p.choices) or ("{:,} to {:,}".format(*p.bounds) if p.bounds else p.schema()["type"])
            default = "required" if p.required else "" if p.default is None else str(p.default).lower()
            lines.append(f"| `{p.name}` | {values} | {default} | {p.help or 'The form of the reply.'} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("tools.md").write_text(reference())
