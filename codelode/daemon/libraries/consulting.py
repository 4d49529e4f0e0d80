"""Searches and reads editions, and marks each hit with where it is from. Nothing here uses the network."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from codelode.contract.display import counted
from codelode.contract.errors import CodelodeError
from codelode.contract.tools import bad_argument
from codelode.daemon.libraries.archive import INSTALLED, Edition
from codelode.daemon.libraries.choosing import Choice
from codelode.daemon.libraries.indexes import LibraryIndex
from codelode.daemon.libraries.library import Library
from codelode.daemon.libraries.versions import covers
from codelode.daemon.parsing.records import HEADING_SEPARATOR
from codelode.daemon.search.hits import Answer, Disk, Hit
from codelode.daemon.search.locating import read_target
from codelode.daemon.search.merging import merged
from codelode.daemon.search.pipeline import Models, Request, Search
from codelode.daemon.store.database import ReopenError
from codelode.daemon.store.reader import Reader
from codelode.daemon.turns import going_first

PATIENCE_S = 8  # For an edition that is indexed on first use.


@dataclass(frozen=True, slots=True)
class _Open:
    edition: Edition
    index: LibraryIndex
    used: str


class Consultation:
    def __init__(self, library: Library, choices: list[Choice]) -> None:
        self.library, self.choices = library, choices
        self.notices = [notice for choice in choices for notice in choice.notices]

    def search(self, models: Models, request: Request) -> Answer:
        request, answers, is_named = replace(request, in_docs=True), [], len(self.choices) == 1
        for found in self._opened():
            asked = replace(request, indexed_with=found.index.feed.model)
            answer = self._asked(found, partial(_search, models=models, request=asked))
            # All the dependencies of a project could take hours, so a package is embedded once it is asked for by name.
            if is_named or found.edition.source != INSTALLED:
                found.index.embed([hit.file.path for hit in answer.hits[:3]] if answer.is_partly_embedded else [])
            answers.append(answer)
        return self._with_notices(merged(answers, request))

    def read(self, target: str, context: int) -> Answer:
        """Two editions may have a page of one path, and then both are shown."""
        answers, errors = [], []
        for found in self._opened():
            try:
                answers.append(
                    self._asked(found, partial(_read, edition=found.edition, target=target.strip(), context=context))
                )
            except CodelodeError as error:
                errors.append(error)
        if answers:
            hits = [hit for answer in answers for hit in answer.hits]
            return self._with_notices(Answer(hits, [notice for answer in answers for notice in answer.notices]))
        likeliest = sorted(errors, key=lambda error: "no indexed file" in error.cause)[:1]
        cause = "; ".join([*(error.cause for error in likeliest), *self.notices])
        steps = (error.next_step for error in likeliest if error.next_step.startswith("Nearest"))
        raise bad_argument(cause, next(steps, "Give a path and lines as `search_docs` shows them."))

    def _opened(self) -> Iterator[_Open]:
        deadline, library, waiting = time.monotonic() + PATIENCE_S, self.library, []
        sources = [(source, choice.used) for choice in self.choices for source in choice.sources]
        coming = [source if isinstance(source, Edition) else library.copy_of(source) for source, _ in sources]
        for (source, used), copy in zip(sources, coming, strict=True):
            try:
                edition = copy if isinstance(copy, Edition) else copy.result(max(0, deadline - time.monotonic()))
            except TimeoutError:
                waiting.append(source.name)
                continue
            except CodelodeError as error:
                if len(sources) == 1:
                    raise
                self.notices.append(f"{source.name} was not searched: {error.cause}")
                continue
            index = library.index_of(edition)
            if not index.built.wait(max(0, deadline - time.monotonic())):
                waiting.append(edition.name)
            if index.error:
                raise index.error
            yield _Open(edition, index, used)
        if waiting:
            self.notices.insert(0, f"indexing is still pending for {', '.join(waiting[:10])}")

    def _asked(self, found: _Open, find: Callable[[Reader, Disk], Answer]) -> Answer:
        try:
            return self._marked(found, find)
        except ReopenError:  # It proved corrupt, and is built again.
            index = self.library.index_of(found.edition)
            index.built.wait(PATIENCE_S)
            self.notices += [f"indexing is still pending for {found.edition.name}"] * (not index.built.is_set())
            return self._marked(replace(found, index=index), find)

    def _marked(self, found: _Open, find: Callable[[Reader, Disk], Answer]) -> Answer:
        edition, disk = found.edition, Disk(found.index.source, lambda path: None)
        with going_first(), found.index.index.reading() as reader:
            answer = find(reader, disk)
            for hit in answer.hits:
                title, url = edition.pages[hit.file.path]
                hit.origin = {
                    "library": edition.name,
                    "version": edition.version,
                    "title": title or _title(reader, hit),
                }
                hit.origin |= {
                    "heading": hit.name if hit.kind == "section" else "",
                    "url": url,
                    "source": edition.source,
                }
                if found.used and not covers(edition.version, found.used):
                    hit.origin["project_version"] = found.used
        if disk.stale:
            self.library.indexes.drop(edition.folder)
            self.notices.append(f"{counted(len(disk.stale), 'page')} of {edition.label} changed on disk and is pending")
        if edition.shortfall and len(self.choices) == 1:
            self.notices.append(f"{edition.label} is partial: {edition.shortfall}")
        return answer

    def _with_notices(self, answer: Answer) -> Answer:
        mismatches = [
            f"{o['library']}: these hits are for {o['version'] or 'no stated version'}, but the project uses {used}"
            for o in (hit.origin for hit in answer.hits)
            if (used := o.get("project_version"))
        ]
        answer.notices = list(dict.fromkeys([*self.notices, *mismatches, *answer.notices]))
        return answer


def _title(reader: Reader, hit: Hit) -> str:
    first = next((chunk.name for chunk in reader.chunks_of(hit.file.id, 3) if chunk.kind == "section"), "")
    return first.partition(HEADING_SEPARATOR)[0] or hit.file.path


def _search(reader: Reader, disk: Disk, models: Models, request: Request) -> Answer:
    return Search(reader, disk, models, request).run("/")


def _read(reader: Reader, disk: Disk, edition: Edition, target: str, context: int) -> Answer:
    """A page may also be named by its URL."""
    if "://" in target:
        url, mark, heading = target.partition("#")
        target = next((path + mark + heading for path, (_, own) in edition.pages.items() if own == url), target)
    return read_target(reader, disk, "/", target, context)
