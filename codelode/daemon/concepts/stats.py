"""What `stats` reports, as data and as text."""

from collections import Counter
from collections.abc import Callable
from itertools import islice
from typing import Any

from codelode.contract.display import counted
from codelode.daemon.concepts.layout import Layout
from codelode.daemon.store.reader import FileRow

LEADING = 10


def stats_of(layout: Layout) -> dict[str, Any]:
    survey, made = layout.survey, layout.survey.made
    symbols = islice(layout.confirmed(survey.symbols_under("", 10 * LEADING)), LEADING)
    return {
        "project": layout.root,
        "files": len(layout.files),
        "chunks": layout.reader.totals.chunks,
        "languages": _counts(layout, lambda file: file.language),
        "roles": _counts(layout, lambda file: file.role),
        "symbols": survey.count_under(""),
        "edges": made.edges if made else 0,
        "leading_symbols": [
            {"path": s.path, "line": s.line, "symbol": s.name, "rank": s.rank, "users": s.users} for s in symbols
        ],
        "concepts": [{"label": concept.label, "files": len(concept.members)} for concept in layout.concepts],
        "files_in_no_concept": sum(len(part.members) for part in layout.parts if not part.is_concept),
    }


def stats_lines(stats: dict[str, Any]) -> list[str]:
    concepts, inside = stats["concepts"], sum(concept["files"] for concept in stats["concepts"])
    clustered = f"{inside:,} of {counted(inside + stats['files_in_no_concept'], 'source file')}"
    rows = [
        ("project", stats["project"]),
        ("indexed", f"{counted(stats['files'], 'file')}, {counted(stats['chunks'], 'chunk')}"),
        ("languages", ", ".join(f"{name} {count:,}" for name, count in stats["languages"].items())),
        ("roles", ", ".join(f"{name} {count:,}" for name, count in stats["roles"].items())),
        ("graph", f"{counted(stats['symbols'], 'symbol')}, {counted(stats['edges'], 'edge')}"),
        *(
            ("leading" * (not number), "{symbol} ({path}:{line}), used by {users:,}".format(**symbol))
            for number, symbol in enumerate(stats["leading_symbols"])
        ),
        ("concepts", f"{len(concepts):,}, with {clustered}" if concepts else "none"),
        *(("", f"{concept['label']} ({concept['files']:,})") for concept in concepts[:LEADING]),
    ]
    return [f"{label:10} {value}" for label, value in rows if value] + list(stats["notices"])


def _counts(layout: Layout, key: Callable[[FileRow], str]) -> dict[str, int]:
    return dict(Counter(sorted(map(key, layout.files.values()))).most_common())
