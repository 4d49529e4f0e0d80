"""Makes users' text safe to show: it can neither move a terminal's cursor nor pose as another line of a reply."""

import json
import re

_UNPRINTABLE = r"\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff"


def printable(line: str) -> str:
    return line if line.isprintable() else re.sub(rf"[\x00-\x08\x0a-\x1f{_UNPRINTABLE}]", _escape, line)


def as_text(lines: list[str]) -> str:
    return "\n".join(map(printable, lines))


def as_json(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text if text.isprintable() else re.sub(f"[{_UNPRINTABLE}]", _escape, text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith(('ch', 'x')) else 's'}"


def first_of(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + (", ..." if len(names) > most else "")


def progress_line(progress: dict[str, object]) -> str:
    """The `progress` of a status reply in words."""
    line = f"{progress['done']:,} of {progress['total']:,} {progress['unit']}"
    seconds = progress["seconds_left"]
    if not isinstance(seconds, int):
        return line
    return f"{line}, about {f'{seconds} s' if seconds < 120 else f'{round(seconds / 60)} min'} left"


def model_line(model: dict[str, object]) -> str:
    """A model of a status reply in words."""
    where = f"on {model['device']}" if model["device"] != "none" else model["model_state"]
    return f"{model['model']} {where}" + (f" ({model['why_no_gpu']})" if model["why_no_gpu"] else "")


def _escape(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"
