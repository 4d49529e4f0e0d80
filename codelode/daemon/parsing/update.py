"""The outcome of looking at one file, as it travels from a parser process to the store."""

from typing import NamedTuple

from codelode.daemon.parsing.records import ParsedFile


class FileUpdate(NamedTuple):
    """With nothing but its path, it says that the file is gone."""

    path: str
    stamp: str = ""
    digest: str = ""
    skipped: str = ""  # The reason.
    role: str = ""
    parsed: ParsedFile | None = None

    @property
    def is_unchanged(self) -> bool:
        return bool(self.digest) and not (self.parsed or self.skipped)

    @property
    def is_gone(self) -> bool:
        return not (self.digest or self.skipped)
