"""Scores `search_docs` beside plain BM25: `python -m benchmarks.docs_quality DOCS [--home DIR] [--use tuning]`

DOCS holds a folder for each file in docs_questions/, with the docs that the file's `source` names. The baseline is
SQLite's BM25 with Porter stemming, over the same chunks, for any of the query's words. `--home` keeps the vectors.
"""

import argparse
import json
import re
import sqlite3
import statistics
import time
from pathlib import Path

from benchmarks.measuring import HOURS, milliseconds, row, scratch_user
from codelode.contract.decoding import decode
from codelode.daemon.parsing.file import parse_file
from codelode.daemon.parsing.languages import language_of
from codelode.setup_cli.bench import ndcg
from tests.conftest import wait_until

WAYS = {"keyword mode": {"mode": "keyword"}, "not reranked": {"rerank": False}, "reranked": {"rerank": True}}


def plain_bm25(folder):
    database = sqlite3.connect(":memory:")
    database.execute(
        "CREATE VIRTUAL TABLE c USING fts5(text, path UNINDEXED, a UNINDEXED, z UNINDEXED, tokenize=porter)"
    )
    for file in sorted(path for path in folder.rglob("*") if path.is_file()):
        path = str(file.relative_to(folder))
        chunks = parse_file(path, decode(file.read_bytes()), language_of(path, {})).chunks
        database.executemany("INSERT INTO c VALUES (?, ?, ?, ?)", [(c.text, path, *c[:2]) for c in chunks])

    def search(query):
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query))
        return database.execute("SELECT path, a, z FROM c WHERE c MATCH ? ORDER BY rank LIMIT 10", [words]).fetchall()

    return search


def measure(user, agent, name, folder, queries):
    def is_ready():
        time.sleep(0.5)
        return agent.data("libraries", action="list", library=name)["libraries"][0]["state"] == "ready"

    def search(query, **options):
        reply = agent.data("search_docs", query=query, library=name, limit=10, **options)
        is_whole = not any(re.search("not reranked|keyword search only|dropped", note) for note in reply["notices"])
        return is_whole and [(hit["path"], hit["start_line"], hit["end_line"]) for hit in reply["results"]]

    user.run("libraries", "add", name, "--source", folder, cwd=agent.root)
    wait_until(is_ready, HOURS)
    baseline = plain_bm25(folder)
    scores = [[ndcg(baseline(q["query"]), q["targets"]) for q in queries]]
    for options in WAYS.values():
        found = (wait_until(lambda q=q, options=options: search(q["query"], **options)) for q in queries)
        scores.append([ndcg(places, q["targets"]) for places, q in zip(found, queries, strict=True)])
    times = [
        statistics.median(
            milliseconds(agent.text, "search_docs", query=q["query"], library=name, rerank=rerank) for q in queries
        )
        for rerank in (False, True)
    ]
    return scores, times


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("docs", type=Path)
    parser.add_argument("--home", type=Path)
    parser.add_argument("--use", choices=["report", "tuning"], default="report")
    arguments = parser.parse_args()
    row("docs", "questions", "plain BM25", *WAYS, "p50 ms", "reranked, p50 ms")
    with scratch_user(**({"home": arguments.home} if arguments.home else {})) as user:
        agent, pooled = user.agent(user.scratch), [[] for _ in range(1 + len(WAYS))]
        for file in sorted(Path(__file__).with_name("docs_questions").glob("*.json")):
            if (questions := json.loads(file.read_bytes()))["use"] == arguments.use:
                scores, times = measure(
                    user, agent, file.stem, arguments.docs.resolve() / file.stem, questions["queries"]
                )
                row(file.stem, len(scores[0]), *(f"{statistics.mean(column):.3f}" for column in scores), *times)
                pooled = [a + b for a, b in zip(pooled, scores, strict=True)]
        row("all", len(pooled[0]), *(f"{statistics.mean(column):.3f}" for column in pooled), "", "")
