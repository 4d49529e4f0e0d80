"""Runs tree-sitter within a time limit: some broken input takes its parser or its queries quadratic time."""

import functools
import importlib
import time
from importlib import resources

import tree_sitter
from tree_sitter import Node

from codelode.daemon.parsing.chunking import MAX_CHUNK_CHARS
from codelode.daemon.parsing.languages import Language

Match = tuple[int, dict[str, list[Node]]]  # A pattern's position in its query, and what it captured.

MAX_CUT_DEPTH = 40
_READ_BYTES = 1 << 16


def parse(source: bytes, language: Language) -> tuple[Node, list[Match]] | None:
    """The tree and the matches of the language's queries, or nothing without a usable grammar or enough time."""
    if not (tools := _tools(language.grammar, language.queries)):
        return None
    grammar, query = tools
    budget_s = 1 + len(source) / 200_000  # About ten times what ordinary code needs.
    deadline, cpu_deadline = time.monotonic() + budget_s, time.thread_time() + budget_s

    def expired(*_: object) -> bool:
        # The wall clock is cheap to read; the CPU clock keeps a busy machine from changing the result.
        return time.monotonic() > deadline and time.thread_time() > cpu_deadline

    try:
        # The progress callback is only honoured when the source comes from a callback too.
        tree = tree_sitter.Parser(grammar).parse(lambda at, _: source[at : at + _READ_BYTES], progress_callback=expired)
    except ValueError:
        return None
    if not query:
        return tree.root_node, []
    cursor = tree_sitter.QueryCursor(query)
    cursor.set_max_start_depth(language.query_depth)
    matches = cursor.matches(tree.root_node, progress_callback=expired)
    return None if expired() else (tree.root_node, matches)


def matches_in(root: Node, grammar_name: str, package: str, queries: str) -> list[Match]:
    """Runs further queries, from another package's `queries/`, on a tree that `parse` gave."""
    tools = _tools(grammar_name, queries, package)
    assert tools and tools[1]
    return tree_sitter.QueryCursor(tools[1]).matches(root)


def cuts(root: Node) -> dict[int, int]:
    """See `Outline.cuts`. A cut between a comment and what it describes is the last resort."""
    found: dict[int, int] = {}
    level = [root]
    for depth in range(MAX_CUT_DEPTH):
        level = [
            child
            for node in level
            if node.end_byte - node.start_byte > MAX_CHUNK_CHARS and node.end_point.row > node.start_point.row
            for child in node.named_children
        ]
        after_comment = False
        for child in level:
            found.setdefault(child.start_point.row, depth + MAX_CUT_DEPTH * after_comment)
            after_comment = child.is_extra
    return found


def text_of(node: Node, source: bytes) -> str:
    """The start of a node's text, on one line."""
    return " ".join(source[node.start_byte : min(node.end_byte, node.start_byte + 600)].decode(errors="ignore").split())


@functools.cache
def _tools(
    grammar_name: str, queries: str, package: str = __package__
) -> tuple[tree_sitter.Language, tree_sitter.Query | None] | None:
    if not grammar_name:
        return None
    module, _, function = grammar_name.partition(":")
    try:
        grammar = tree_sitter.Language(
            getattr(importlib.import_module(f"tree_sitter_{module}"), function or "language")()
        )
        tree_sitter.Parser(grammar)  # Refuses a grammar built for another version of tree-sitter.
    except (ImportError, AttributeError, TypeError, ValueError):
        if queries:  # Only a grammar that the user added may be unusable.
            raise
        return None
    folder = resources.files(package) / "queries"
    source = "\n".join((folder / f"{name}.scm").read_text() for name in queries.split())
    return grammar, tree_sitter.Query(grammar, source) if source else None
