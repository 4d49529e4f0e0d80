"""Answers from a project's survey: three verbs of `relate`, a search's `expand`, `stats` and `architecture`."""

import os
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from codelode.contract.display import counted
from codelode.contract.errors import CodelodeError
from codelode.daemon.concepts.annotations import load_annotations
from codelode.daemon.concepts.architecture_file import NAME, write_document
from codelode.daemon.concepts.document import markdown
from codelode.daemon.concepts.kinship import kin_of
from codelode.daemon.concepts.layout import Layout
from codelode.daemon.concepts.overview import overview
from codelode.daemon.concepts.payload import apply_answer, payload_of, remember_offer
from codelode.daemon.concepts.stats import stats_of
from codelode.daemon.concepts.surveyor import Surveyor, surveyor_of
from codelode.daemon.concepts.verbs import concept_cluster, pagerank_top
from codelode.daemon.graph.results import Question, Related
from codelode.daemon.projects import Project
from codelode.daemon.search.expansion import Kinship
from codelode.daemon.search.hits import Answer, Disk

T = TypeVar("T")
COMMAND_PATIENCE_S = 60  # Someone at a terminal would rather wait than be shown an old survey.
BUILD_PATIENCE_S = 15  # Before a project's first survey, for its files to be indexed.
VERBS = {"overview": overview, "pagerank-top": pagerank_top, "concept-cluster": concept_cluster}


def surveyed(project: Project, question: Question) -> Related:
    """Call it after a refresh and outside any transaction: it may wait for the survey."""
    related, notices = _with_layout(project, lambda layout: VERBS[question.verb](layout, question))
    related.notices += notices
    return related


def expanded(project: Project, measure: str, search: Callable[[Kinship], Answer]) -> Answer:
    """A search waits for a project's first survey, but never for a later one."""
    project.refresh()
    with _surveyor(project).reading(patience_s=0) as (survey, notices):
        answer = search(partial(kin_of, survey, measure))
    answer.notices += notices if answer.is_expanded else ["not expanded: that needs a question, keywords and vectors"]
    return answer


def stats(project: Project) -> dict[str, Any]:
    found, notices = _for_command(project, stats_of)
    return found | {"notices": notices}


def offer(project: Project) -> dict[str, Any]:
    """The payload for an agent."""

    def make(layout: Layout) -> dict[str, Any]:
        remember_offer(layout)
        return payload_of(layout)

    load_annotations(project.root)  # If they cannot be read, nothing could be applied.
    payload, notices = _for_command(project, make)
    return payload | {"notices": notices}


def architecture(project: Project, answer_file: str | None, write: bool) -> dict[str, Any]:
    load_annotations(project.root)  # A document without them would pass for their loss.
    applied = _for_command(project, lambda layout: apply_answer(layout, answer_file))[0] if answer_file else None
    (payload, unplaced), notices = _for_command(project, lambda layout: (payload_of(layout), layout.unplaced))
    document = markdown(payload, notices)
    try:
        is_changed = write and write_document(project.root, document)
    except CodelodeError as error:
        saved = "the labels were saved, but " * bool(answer_file)
        raise CodelodeError(error.code, saved + error.cause, error.next_step) from None
    if unplaced:
        notices.append(f"kept but not shown, since no part is like theirs now: {counted(unplaced, 'label')}")
    place = {"path": os.path.join(project.root, NAME), "changed": is_changed} if write else {"document": document}
    return place | {"parts": len(payload["parts"]), "applied": applied, "notices": notices}


def _for_command(project: Project, work: Callable[[Layout], T]) -> tuple[T, list[str]]:
    project.refresh()
    found, notices = _with_layout(project, work, COMMAND_PATIENCE_S)
    return found, project.pending(project.refresh(), 0) + notices


def _with_layout(project: Project, work: Callable[[Layout], T], patience_s: float | None = None) -> tuple[T, list[str]]:
    disk = Disk(project.source, project.indexer.report)
    with _surveyor(project).reading(patience_s) as (survey, notices), project.index.reading() as reader:
        found = work(Layout(project.root, survey, reader, disk, notices))
    if disk.stale:
        notices.append(f"left out, with changes pending: {counted(len(disk.stale), 'file')}")
    return found, notices


def _surveyor(project: Project) -> Surveyor:
    if not (surveyor := surveyor_of(project.index)).has_survey:
        project.indexer.refresh(time.monotonic() + BUILD_PATIENCE_S)
    return surveyor
