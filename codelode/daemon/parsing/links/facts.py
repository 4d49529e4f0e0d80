"""The stored form of a file's links. It depends on that file alone, so a save changes no other file's.

An expression is a tuple in the file's table, and refers to others by position:

    ("unknown",)  ("foreign",)          anything; something from outside the project, such as a literal
    ("name", text, scope)               a name that no local variable explains
    ("defined", definition)  ("body", scope)  ("function", scope)
    ("module", spelling)  ("default", module)
    ("member", of, text)  ("call", of)  ("either", *of)
    ("instance", type)  ("type", instance)  ("super", instance)
    ("list", of)  ("element", list)  ("inside", of)     the last is an element of a list, or else the thing itself
"""

import marshal
import zlib
from typing import Any, NamedTuple

Expression = tuple[Any, ...]
UNKNOWN = 0  # The first of every table.
CALLS, REFERENCES, IMPORTS, INHERITS = "calls", "references", "imports", "inherits"
DEFAULT = "default"  # The member under which a JavaScript module exports itself.


class Declared(NamedTuple):
    """A definition. The first of a file is the file itself."""

    name: str  # Qualified.
    kind: str
    line: int
    parent: int  # The definition around it.
    home: int  # The scope that it is a name of.
    scope: int  # The one that holds its members or its result, or -1.
    value: int  # What a variable or an alias stands for, or UNKNOWN.
    is_exported: bool
    is_getter: bool


class Scope(NamedTuple):
    kind: str  # file, module, namespace, type, object or function.
    parent: int
    definition: int  # Or -1.
    names: dict[str, list[int]]
    bases: list[int]  # Supertypes, or what is imported whole.
    extends: int  # The type defined elsewhere that these names belong to, or UNKNOWN.
    result: int
    namespace: str


class Use(NamedTuple):
    line: int
    kind: str
    expression: int
    owner: int  # The definition that it lies in.


class Facts(NamedTuple):
    """Rows are plain tuples, which load many times faster."""

    definitions: list[tuple[Any, ...]]
    scopes: list[tuple[Any, ...]]
    expressions: list[Expression]
    uses: dict[str, list[tuple[Any, ...]]]  # By the name as written; a module by `module_key`.
    aliases: dict[str, list[tuple[Any, ...]]]  # By the name that they stand for: name, expression and kind of scope.
    attached: dict[str, list[int]]  # By member, the scopes that add it to something else.


NO_FACTS = Facts(
    [Declared("", "file", 1, 0, 0, 0, UNKNOWN, True, False)[:]],
    [Scope("file", -1, 0, {}, [], UNKNOWN, UNKNOWN, "")[:]],
    [("unknown",)],
    {},
    {},
    {},
)


class Packed(NamedTuple):
    data: bytes
    mentions: str


def pack(facts: Facts) -> Packed:
    names = {*facts.uses, *facts.aliases}
    return Packed(zlib.compress(marshal.dumps(tuple(facts), 4), 1), " ".join(map(mention, names)))


def unpack(data: bytes) -> Facts:
    return Facts(*marshal.loads(zlib.decompress(data)))


def mention(name: str) -> str:
    """A full-text token for exactly this spelling. A collision only adds a file to look at."""
    return f"{zlib.crc32(name.encode(errors='replace')):x}"


def module_stem(spelling: str) -> str:
    """The word that an import's spelling shares with the file or folder that it means."""
    *folders, last = spelling.rstrip("/").split("/")
    stem = last.rpartition(".")[0] if folders and "." in last else last.rpartition(".")[2]
    is_version = stem[:1] == "v" and stem[1:].isdigit()
    return module_stem("/".join(folders)) if folders and (is_version or stem == "index") else stem.strip(".")


def module_key(stem: str) -> str:
    return f"/{stem}"
