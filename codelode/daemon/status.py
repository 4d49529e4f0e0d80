"""What `status` reports, as data and as text."""

import statistics
import time
from collections import defaultdict
from typing import Any

from codelode.contract.display import counted, model_line, progress_line
from codelode.daemon.projects import Project
from codelode.models.catalog import RERANKER
from codelode.models.loader import Loader

PATIENCE_S = 0.1  # For a save that is being indexed just now.
SKIPPED_SHOWN = 3  # For each reason, in text.


def status_of(project: Project, loaders: dict[str, Loader]) -> dict[str, Any]:
    indexer, feed, loader = project.indexer, project.feed, loaders["model"]
    # Before the counts, so that "ready" never outruns them.
    backlog = indexer.refresh(time.monotonic() + PATIENCE_S, may_scan=False)
    if not (is_adopted := feed.is_adopted and feed.model == loader.fingerprint):
        project.prefer([])
    with project.index.reading() as reader:
        totals, skipped = reader.totals, reader.skipped() | indexer.tree.skipped
        warnings = reader.warnings() | indexer.tree.warnings
    done, waiting = (totals.embedded, totals.waiting) if is_adopted else (0, totals.embedded + totals.waiting)
    if not backlog and (loader.error or not loader.loaded):  # "Ready" vouches for the model too.
        loader.get()
    error = indexer.error or (None if backlog else loader.error or feed.error)
    milvus = project.milvus.status() if project.milvus else None
    is_filling = (
        (milvus and milvus["state"] == "behind") or waiting or totals.unlinked or not (loader.loaded and is_adopted)
    )
    state = "error" if error else "indexing" if backlog else "embedding" if is_filling else "ready"
    progress = None
    if backlog and not error:
        seconds = indexer.pace.seconds_for(backlog.files)
        progress = {
            "unit": "files",
            "done": indexer.files_done,
            "total": indexer.files_done + backlog.files,
            "seconds_left": seconds,
        }
    elif state == "embedding":
        progress = {
            "unit": "vectors",
            "done": done,
            "total": done + waiting,
            "seconds_left": feed.pace.seconds_for(totals.waiting_chars),
        }
    times = sorted(project.search_times_ms.copy())
    return {
        "project": project.root,
        "state": state,
        "error": str(error) if error else None,
        "progress": progress,
        "files": sum(totals.languages.values()),
        "chunks": totals.chunks,
        "languages": totals.languages,
        "vectors": {"done": done, "waiting": waiting, "computed": feed.embedded},
        "milvus": milvus,
        "unlinked": totals.unlinked,
        "skipped": [{"path": path, "reason": reason} for path, reason in sorted(skipped.items())],
        "warnings": [{"path": path, "reason": reason} for path, reason in sorted(warnings.items())],
        "ignore": [*project.ignores.setting, *project.ignores.remembered],
        "extensions": project.source.extensions,
        **models_of(loaders),
        "reranker_error": str(loaders["reranker"].error or "") or None,
        "why_polling": indexer.unreliable,
        "searches": {
            "count": project.searches,
            "p50_ms": round(statistics.median(times), 1) if times else None,
            "p95_ms": round(times[int(0.95 * len(times))], 1) if times else None,
        },
    }


def models_of(loaders: dict[str, Loader], asks_providers: bool = False) -> dict[str, Any]:
    """The model for code, the others if there is anything to say of them, and where text is sent."""
    others = {
        setting: _model_of(loader, asks_providers)
        for setting, loader in loaders.items()
        if loader is not loaders["model"] and (loader.choice.name != RERANKER.name or loader.loaded or loader.error)
    }
    notices = (loader.notice for loader in loaders.values() if loader.notice)
    return {
        **_model_of(loaders["model"], asks_providers),
        "other_models": others,
        "uploads": list(dict.fromkeys(notices)),
    }


def other_model_rows(found: dict[str, Any]) -> list[tuple[str, str]]:
    rows = [(setting, model["model_error"] or model_line(model)) for setting, model in found["other_models"].items()]
    return rows + [("notice", notice) for notice in found["uploads"]]


def _model_of(loader: Loader, asks_providers: bool) -> dict[str, Any]:
    loaded, error = loader.loaded, loader.trouble() if asks_providers else loader.error
    return {
        "model": loader.choice.name,
        "model_revision": loaded.revision if loaded else None,
        "model_state": loader.state,
        "model_error": str(error or "") or None,
        "device": loaded.device if loaded else "none",
        "why_no_gpu": loaded.why_no_gpu if loaded else None,
    }


def status_lines(status: dict[str, Any]) -> list[str]:
    progress = f": {progress_line(status['progress'])}" if status["progress"] else ""
    languages = ", ".join(f"{name} {count:,}" for name, count in status["languages"].items())
    searches = status["searches"]
    rows = [
        ("project", status["project"]),
        ("state", status["state"] + progress),
        ("error", status["error"]),
        ("indexed", f"{counted(status['files'], 'file')}, {counted(status['chunks'], 'chunk')}"),
        ("languages", languages),
        ("graph", status["unlinked"] and f"{counted(status['unlinked'], 'file')} still to link"),
        ("ignoring", " ".join(status["ignore"])),
        ("extensions", " ".join(map("=".join, status["extensions"].items()))),
        ("model", model_line(status)),
        *other_model_rows(status),
        ("milvus", status["milvus"] and _milvus_line(status["milvus"])),
        ("watching", status["why_polling"] and f"each search checks the tree: {status['why_polling']}"),
        ("searches", searches["count"] and "{count:,}, p50 {p50_ms} ms, p95 {p95_ms} ms".format(**searches)),
    ]
    by_reason = defaultdict(list)
    for label, key in (("skipped", "skipped"), ("warning", "warnings")):
        for entry in status[key]:
            by_reason[label, entry["reason"]].append(entry["path"])
    for (label, reason), files in by_reason.items():
        more = f" and {len(files) - SKIPPED_SHOWN:,} more" if len(files) > SKIPPED_SHOWN else ""
        rows.append((label, f"{reason}: {', '.join(files[:SKIPPED_SHOWN])}{more}"))
    return [f"{label:10} {value}" for label, value in rows if value]


def _milvus_line(milvus: dict[str, Any]) -> str:
    line = f"{milvus['server']} is {milvus['state']}"
    if milvus["state"] != "current":
        line += ", so vectors are searched locally"
    return line + (f". {milvus['error']}" if milvus["error"] else "")
