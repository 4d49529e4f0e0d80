"""Python's scopes and bindings, from libcst. It is slow to import and to run, so it sees one function, on demand."""

from typing import NamedTuple

from tree_sitter import Node

OUTSIDE = -1
MAX_LINES = 500  # libcst takes about 0.4 ms a line.
_MAX_DEPTH = 80  # Its parser is native and recursive: too deep a tree would kill the process.
_WRAPPER = b"def _():\n"


class Binding(NamedTuple):
    scope: int  # That which owns the variable, or OUTSIDE.
    is_write: bool


def python_bindings(function: Node, source: bytes) -> dict[int, Binding] | None:
    """By the first byte of each name that is a variable. Nothing if libcst cannot read the function."""
    if function.has_error or function.end_point.row - function.start_point.row > MAX_LINES or _is_deep(function):
        return None
    import libcst
    from libcst import metadata

    start, prefix, suffix = function.start_byte, b"", b"\n"
    if function.type == "lambda":
        prefix, suffix = b"(", b")\n"
    elif column := function.start_point.column:
        start, prefix = start - column, _WRAPPER
    try:
        module = libcst.parse_module((prefix + source[start : function.end_byte] + suffix).decode())
        wrapper = metadata.MetadataWrapper(module, unsafe_skip_copy=True)
        scope_of = wrapper.resolve(metadata.ScopeProvider)
        spans = wrapper.resolve(metadata.ByteSpanPositionProvider)
    except (libcst.ParserSyntaxError, libcst.CSTValidationError, RecursionError, NotImplementedError):
        return None

    scopes = list(dict.fromkeys(scope for scope in scope_of.values() if scope))
    for node, around in scope_of.items():  # libcst takes the names that a `case` binds for reads.
        if around and isinstance(node, libcst.MatchAs | libcst.MatchStar) and node.name:
            around.record_assignment(node.name.value, node.name)
        elif around and isinstance(node, libcst.MatchMapping) and node.rest:
            around.record_assignment(node.rest.value, node.rest)

    def is_ours(scope: metadata.Scope) -> bool:
        if isinstance(scope, metadata.GlobalScope):
            return function.parent is None
        return not (prefix == _WRAPPER and getattr(scope, "node", None) is module.body[0])

    numbers = {scope: number for number, scope in enumerate(scopes) if is_ours(scope)}
    found = {}

    def record(node: libcst.CSTNode, owner: metadata.Scope | None, is_write: bool) -> None:
        if node in spans:  # What is quoted in an annotation has no position.
            number = numbers.get(owner, OUTSIDE) if owner else OUTSIDE
            found[spans[node].start + start - len(prefix)] = Binding(number, is_write)

    for scope in scopes:
        for access in scope.accesses:
            # Not `access.referents`, which leaves out assignments further down.
            name = getattr(access.node, "value", None)
            candidates = scope[name] if isinstance(name, str) else access.referents
            record(access.node, next((assignment.scope for assignment in candidates), None), False)
    for scope in scopes:
        for assignment in scope.assignments:
            if isinstance(assignment, metadata.ImportAssignment):
                record(assignment.as_name, scope, True)
            elif isinstance(assignment, metadata.Assignment):
                record(getattr(assignment.node, "name", assignment.node), scope, True)
    return found


def _is_deep(node: Node) -> bool:
    level = [node]
    for _ in range(_MAX_DEPTH):
        level = [child for parent in level for child in parent.named_children]
    return bool(level)
