"""What a parser process can be asked to do with one file."""

import os
from typing import NamedTuple, Protocol, TypeVar

from codelode.contract.errors import CodelodeError
from codelode.daemon.flow.records import FlowAnswer, FlowQuestion
from codelode.daemon.parsing.file import outline_of, parse_file
from codelode.daemon.parsing.languages import Language, language_of
from codelode.daemon.parsing.links.facts import NO_FACTS, Packed, pack
from codelode.daemon.parsing.records import walk
from codelode.daemon.parsing.roles import role_of
from codelode.daemon.parsing.update import FileUpdate, entry_of
from codelode.daemon.workspace.files import SkippedError, Source, settled_stamp_of

T_co = TypeVar("T_co", covariant=True)
NO_SYNTAX = "its parser crashed or reached a limit on time, memory or nesting, so it has text but no symbols"


class Job(Protocol[T_co]):
    @property
    def path(self) -> str: ...

    def run(self, source: Source, use_syntax: bool) -> T_co:
        """Without `use_syntax`, this is a second try after the first ended the process."""

    def failed(self) -> T_co:
        """The result when the second try ended it too."""


class Examine(NamedTuple):
    path: str
    known_digest: str

    def run(self, source: Source, use_syntax: bool) -> FileUpdate:
        path = self.path
        stamp = settled_stamp_of(os.path.join(source.root, path))  # Before the read: a later write must differ.
        try:
            content = source.read(path)
            if content.digest == self.known_digest:
                return FileUpdate(path, stamp, content.digest)
            text, is_masked, warning = source.text(path, content)
            parsed = parse_file(path, text, content.language, use_syntax)
        except FileNotFoundError:
            return FileUpdate(path)
        except SkippedError as reason:
            return FileUpdate(path, stamp, skipped=str(reason))
        entry = entry_of(path, role_of(path, content.language, text), parsed, is_masked)
        if not (use_syntax and parsed.has_syntax):
            warning = "; ".join(filter(None, (warning, NO_SYNTAX)))
        return FileUpdate(path, stamp, content.digest, entry=entry, warning=warning)

    def failed(self) -> FileUpdate:
        return FileUpdate(self.path, skipped="the parser process failed on it")


class Link(NamedTuple):
    """Gives nothing if the file is no longer the one that was indexed."""

    path: str
    digest: str

    def run(self, source: Source, use_syntax: bool) -> Packed | None:
        from codelode.daemon.parsing.links.file import facts_of

        found = _as_indexed(source, self.path, self.digest)
        return found and pack(facts_of(*found, use_syntax))

    def failed(self) -> Packed:
        return pack(NO_FACTS)


class Names(NamedTuple):
    """The qualified names that a text, such as an earlier version of the file, defines."""

    path: str
    text: str

    def run(self, source: Source, use_syntax: bool) -> set[str]:
        outline = outline_of(self.text, language_of(self.path, source.extensions), use_syntax)
        return {definition.qualified_name for definition in walk(outline.definitions) if definition.is_symbol}

    def failed(self) -> set[str]:
        return set()


class Trace(NamedTuple):
    """Gives the answer, or the cause of a refusal and the next step, or nothing if the file has changed."""

    path: str
    digest: str
    question: FlowQuestion

    def run(self, source: Source, use_syntax: bool) -> FlowAnswer | tuple[str, str] | None:
        from codelode.daemon.flow.verbs import trace

        if not use_syntax:
            return self.failed()
        try:
            found = _as_indexed(source, self.path, self.digest)
            return found and trace(*found, self.question)
        except CodelodeError as error:
            return error.cause, error.next_step

    def failed(self) -> tuple[str, str]:
        return f"the analysis of {self.path} crashed or reached a limit on time or memory", "Use `read` instead."


def _as_indexed(source: Source, path: str, digest: str) -> tuple[str, Language] | None:
    try:
        content = source.read(path)
        return (source.text(path, content).text, content.language) if content.digest == digest else None
    except (FileNotFoundError, SkippedError):
        return None
