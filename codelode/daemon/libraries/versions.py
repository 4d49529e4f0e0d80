"""Compares versions of any ecosystem, as far as choosing docs needs."""

import re


def covers(docs: str, exact: str) -> bool:
    """Whether docs are those of a version. The docs of 5.2 are those of 5.2.1, as are those of 5.x."""
    own, wanted = _parts(docs), _parts(exact)
    start = [part for part in own if part != "x"]
    return bool(start) and (own == wanted or (len(own) > 1 and wanted[: len(start)] == start))


def satisfies(version: str, asked: str) -> bool:
    """To ask for 5 or 5.x is to ask for any 5.*."""
    wanted = [part for part in _parts(asked) if part not in ("x", "*")]
    return _parts(version)[: len(wanted)] == wanted or covers(version, asked)


def is_same_series(first: str, second: str) -> bool:
    """The first number that is not 0 is the one whose change may break programs."""
    length = 2 if _parts(first)[:1] == ["0"] else 1
    return _parts(first)[:length] == _parts(second)[:length]


def in_order(version: str) -> list[int]:
    return [int(number[:18]) for number in re.findall(r"\d+", version)]


def _parts(version: str) -> list[str]:
    return [part for part in version.strip().lower().removeprefix("v").split(".") if part]
