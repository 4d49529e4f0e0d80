"""Reads a project's files, and only those: no link is followed, and no device or pipe is opened for long."""

import errno
import os
import re
import stat
import time
from dataclasses import dataclass
from typing import NamedTuple

from xxhash import xxh3_128_hexdigest

from codelode.contract.decoding import decode
from codelode.daemon.parsing.languages import Language, extension_of, language_of
from codelode.daemon.parsing.masking import mask_secrets

BINARY_PROBE_CHARS = 8000  # As git does.
_SECRETS_FILE = re.compile(
    r"(^|/)(\.env([._-].*)?|.*\.env|\.envrc|[._]netrc|\.npmrc|\.pypirc|\.pgpass|\.htpasswd|\.git-credentials"
    r"|id_(rsa|dsa|ecdsa|ed25519)(_sk)?|\.aws/credentials|credentials\.json|secrets?\.(ya?ml|json|toml)"
    r"|.*\.(pem|key|p12|pfx|p8|ppk|jks|keystore|kdbx|tfvars|tfstate(\.backup)?))$",
    re.IGNORECASE | re.DOTALL,
)
_TEMPLATE = re.compile(r"\.(example|sample|template|dist)$", re.IGNORECASE)


class SkippedError(Exception):
    """The file is there but is not to be indexed. The message is the reason."""


class Content(NamedTuple):
    data: bytes
    digest: str  # Of the bytes, and of how they are to be parsed.
    language: Language


@dataclass(frozen=True, slots=True)
class Source:
    """A project's folder with the rules for reading it."""

    root: str
    max_file_bytes: int
    extensions: dict[str, str]

    def read(self, path: str) -> Content:
        """Raises FileNotFoundError or SkippedError."""
        absolute, language = os.path.join(self.root, path), language_of(path, self.extensions)
        limit = self.max_file_bytes * language.size_factor
        try:
            details = os.lstat(absolute)
            if stat.S_ISDIR(details.st_mode) or self._passes_a_link(absolute):
                raise FileNotFoundError(errno.ENOENT, "no such file", path)
            if not stat.S_ISREG(details.st_mode):
                raise SkippedError("symbolic link" if stat.S_ISLNK(details.st_mode) else "not a regular file")
            if _SECRETS_FILE.search(path) and not _TEMPLATE.search(path):
                raise SkippedError("secrets file")
            if details.st_size > limit:
                raise SkippedError(f"over the size limit of {limit:,} bytes")
            with open(os.open(absolute, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                data = file.read(details.st_size)
        except (FileNotFoundError, NotADirectoryError):
            raise FileNotFoundError(errno.ENOENT, "no such file", path) from None
        except OSError as error:
            raise SkippedError(f"unreadable: {error.strerror}") from None
        forced = extension_of(path) in self.extensions
        return Content(data, f"{xxh3_128_hexdigest(data)}{language.name}{'!' * forced}", language)

    def text(self, path: str, content: Content, *, may_hold_secrets: bool = True) -> str:
        """Decoded, with secrets masked. Raises SkippedError."""
        text = decode(content.data)
        if "\0" in text[:BINARY_PROBE_CHARS] and extension_of(path) not in self.extensions:
            raise SkippedError("binary")
        text = text.replace("\0", " ")
        return mask_secrets(text) if may_hold_secrets else text

    def _passes_a_link(self, absolute: str) -> bool:
        while len(absolute := absolute.rpartition("/")[0]) >= len(self.root):
            if stat.S_ISLNK(os.lstat(absolute).st_mode):
                return True
        return False


def stamp_of(path: str) -> str:
    """Changes when the file does; empty if there is none."""
    try:
        details = os.lstat(path)
    except OSError:
        return ""
    return _stamp(details)


def settled_stamp_of(path: str) -> str:
    """Empty also for a file so new that another write could fall in the same tick of the file system's clock."""
    try:
        details = os.lstat(path)
    except OSError:
        return ""
    tick_ns = 20_000_000 if details.st_ctime_ns % 1_000_000_000 else 2_000_000_000
    return _stamp(details) if abs(time.time_ns() - details.st_ctime_ns) > tick_ns else ""


def _stamp(details: os.stat_result) -> str:
    return f"{details.st_size} {details.st_mtime_ns} {details.st_ctime_ns} {details.st_ino}"
