"""Puts a model's cosines or scores on the scale of the default model's, for which the ranker was fitted.

One model calls unrelated texts 0.7 alike and another 0.05. A few questions and their answers show both where a model
puts a pair that does not match, and how far above that it puts one that does.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from codelode.contract.errors import CodelodeError

PAIRS = {
    "how is a session kept alive": "net/session.py Session.heartbeat\ndef heartbeat(self):\n"
    "    while self.open:\n        self.socket.send(PING)\n        sleep(self.interval)",
    "where are amounts rounded to cents": "billing/money.rb Money#round\ndef round\n"
    "  Money.new((value * 100).round / 100.0, currency)\nend",
    "remove old log files": "cmd/rotate.go prune\nfunc prune(dir string, age time.Duration) {\n"
    "\tfor _, f := range list(dir) {\n\t\tif time.Since(f.ModTime()) > age {\n\t\t\tos.Remove(f.Path)\n\t\t}\n\t}\n}",
    "close the dialog when escape is pressed": "ui/Modal.tsx onKeyDown\n"
    "const onKeyDown = (event: KeyboardEvent) => {\n  if (event.key === 'Escape') setOpen(false);\n};",
    "check whether a user may edit a post": "auth/Policy.java Policy.canUpdate\n"
    "boolean canUpdate(Account who, Article it) {\n  return who.isAdmin() || it.authorId() == who.id();\n}",
    "shortest route between two nodes": "src/graph.rs dijkstra\nfn dijkstra(g: &Graph, from: Id) -> Vec<u32> {\n"
    "    let mut heap = BinaryHeap::from([(0, from)]);\n    while let Some((d, v)) = heap.pop() { relax(g, v, d); }\n}",
    "how do I upgrade the database schema": "docs/operating.md Migrations\n## Migrations\n\n"
    "Run `manage migrate` after each release. It applies the pending changes to the tables in order.",
    "read options from the command line": "src/main.c parse_args\nvoid parse_args(int argc, char **argv) {\n"
    '    while ((c = getopt(argc, argv, "vo:")) != -1)\n        flags[c] = optarg;\n}',
}
# The first two again, in words that any reranker finds in them. Each is a request to a provider.
PLAIN_QUERIES = ("session heartbeat that sends a ping on the socket", "round a money value in its currency")
MIN_GAP = 0.02  # A model that can hardly tell them apart must not have its noise blown up.


class Levels(NamedTuple):
    unrelated: float
    related: float


class Scale(NamedTuple):
    factor: float = 1
    offset: float = 0


# What the default models give; a test keeps these true.
COSINES, LOGITS = Levels(0.728, 0.846), Levels(-11.4, 5.1)


def cosine_levels(embed: Callable[[list[str], bool], Any]) -> Levels:
    try:
        queries = embed(list(PAIRS), True)
    except CodelodeError:  # A provider gives queries little time, and a slow server may need more for so many.
        queries = embed(list(PAIRS), False)
    return _levels((queries @ embed(list(PAIRS.values()), False).T).tolist())


def score_levels(score: Callable[[str, list[str]], Any]) -> Levels:
    return _levels([list(score(query, list(PAIRS.values()))) for query in PLAIN_QUERIES])


def scale_between(own: Levels, default: Levels) -> Scale:
    factor = (default.related - default.unrelated) / max(own.related - own.unrelated, MIN_GAP)
    return Scale(factor, default.unrelated - factor * own.unrelated)


def _levels(rows: list[list[float]]) -> Levels:
    related = sum(row[number] for number, row in enumerate(rows))
    return Levels(float(sum(map(sum, rows)) - related) / (len(rows) * (len(PAIRS) - 1)), float(related) / len(rows))
