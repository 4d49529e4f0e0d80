"""Which version some docs are for. A label is how a site names it in a URL: `2.4.1`, `v2.4`, `2.x` or `stable`."""

import re
from urllib.parse import unquote, urlsplit

NUMBERED = r"v?\d+(?:\.(?:\d+|x))+(?:[-+][\w.+-]+|\.?(?:a|b|rc|alpha|beta|pre|post|dev)\.?\d+)?|v\d+"
RELEASED = ("", "stable", "latest", "current")
LABEL = re.compile(rf"{NUMBERED}|stable|latest|current|dev|devel|next|nightly|main|master")


def label_of(url: str) -> str:
    parts = urlsplit(url)
    path = unquote(parts.path)
    # Go's `module/v2@v2.1.0` comes first, and a host such as v2.example.org last.
    places = [*re.findall(r"@([^/]+)", path), *path.split("/"), *re.findall(r"^v\d+(?=\.)", parts.netloc)]
    return next(filter(LABEL.fullmatch, places), "")


def relabelled(url: str, label: str) -> str:
    """The same page of another version. Unchanged if its path has no label."""
    old = re.escape(label_of(url))
    return re.sub(rf"(?<=[^/][/@]){old}(?=/|$)", lambda _: label, url, count=1) if old else url


def labels_for(version: str) -> list[str]:
    """The labels that a site might use, the most exact first."""
    exact, (major, *rest) = version.removeprefix("v"), _parts(version)
    series = [f"{major}.{rest[0]}.x", f"{major}.{rest[0]}", f"v{major}.{rest[0]}"] if rest else []
    return list(dict.fromkeys([version, exact, f"v{exact}", *series, f"{major}.x", f"v{major}"]))


def described(label: str, wanted: str, latest: str) -> str:
    """The version that docs with this label are for. Those of a series such as 2.4 hold for each of its patches."""
    if label in RELEASED:
        return wanted if wanted and _same(wanted, latest) else latest
    if not re.match(r"v?\d", label):
        return ""
    series = _parts(label)
    if wanted and (_same(label, wanted) or (len(series) > 1 and _within(wanted, series))):
        return wanted
    if _within(latest, series):
        return latest
    return f"{series[0]}.x" if len(series) == 1 else label


def nearest(labels: list[str], wanted: str) -> str:
    """The wanted version, else its series, else the highest of its minor or major version. Empty if there is none."""

    def closeness(label: str) -> tuple[bool, bool, bool, list[int]]:
        numbers = [int(digits[:9]) for digits in re.findall(r"\d+", label)]
        is_series = described(label, wanted, "") == wanted
        return _same(label, wanted), is_series, _within(label, _parts(wanted)[:2]), numbers

    return max((label for label in labels if _within(label, _parts(wanted)[:1])), key=closeness, default="")


def _parts(version: str) -> list[str]:
    return version.removeprefix("v").removesuffix(".x").split(".")


def _within(version: str, series: list[str]) -> bool:
    return _parts(version)[: len(series)] == series


def _same(one: str, other: str) -> bool:
    """`2.4` is `2.4.0`, but `v2` is a whole series."""
    first, second = (re.sub(r"^(\d+\.\d+)\.0$", r"\1", version.removeprefix("v")) for version in (one, other))
    return first == second
