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
from codelode.daemon.parsing.masking import MASK, mask_secrets

BINARY_PROBE_CHARS = 8000  # As git does.
MAX_LINE_CHARS = 500_000
_SECRETS_FILE = re.compile(
    r"(^|/)(\.env([._~-][^/]*)?|[^/]*\.env(\.(local|dev|prod|production|staging|test|bak))?|\.envrc|\.flaskenv"
    r"|\.dev\.vars|[._]netrc|\.(npm|pypi|vault-token|s3cfg|boto|dockercfg)(rc)?|\.pgpass|\.my\.cnf|\.htpasswd"
    r"|\.git-credentials|id_(rsa|dsa|ecdsa|ed25519)(_[a-z]+)?|ssh_host_\w+_key|\.(ssh|gnupg|envs)/.*"
    r"|\.aws/credentials|\.docker/config\.json|\.kube/config|kubeconfig|\.(cargo|gem)/credentials(\.toml)?"
    r"|(credentials|client_secret[^/]*|service[_-]?account([_-]?key)?)\.json|\.?secrets?\.(ya?ml|json|toml|ini)"
    r"|[^/]*\.(pem|key|p12|pfx|p8|ppk|jks|keystore|keytab|kdbx|ovpn|tfvars(\.json)?|tfstate(\.backup)?))"
    r"(~|\.(bak|old|orig|backup|save))?$",
    re.IGNORECASE | re.DOTALL,
)
_TEMPLATE = re.compile(r"[._-](example|sample|template|dist)$", re.IGNORECASE)
_PICTURE = re.compile(r'("(?:image/\w+|application/pdf)": ?")[\w+/=\\]{200,}')
_FOLDER_FLAGS = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW


class SkippedError(Exception):
    """The file is there but is not to be indexed. The message is the reason."""


class Content(NamedTuple):
    data: bytes
    digest: str  # Of the bytes, and of how they are to be parsed.
    language: Language


class Text(NamedTuple):
    text: str
    is_masked: bool
    warning: str


@dataclass(frozen=True, slots=True)
class Source:
    """A project's folder with the rules for reading it."""

    root: str
    max_file_bytes: int
    extensions: dict[str, str]

    def read(self, path: str) -> Content:
        """Raises FileNotFoundError or SkippedError."""
        language = language_of(path, self.extensions)
        data = read_within(self.root, path, self.max_file_bytes * language.size_factor)
        forced = extension_of(path) in self.extensions
        return Content(data, f"{xxh3_128_hexdigest(data)}{language.name}{'!' * forced}", language)

    def text(self, path: str, content: Content, *, may_hold_secrets: bool = True) -> Text:
        """Decoded, with secrets masked. Raises SkippedError."""
        text, warning = decode(content.data), ""
        if "\0" in text[:BINARY_PROBE_CHARS] and extension_of(path) not in self.extensions:
            raise SkippedError("binary")
        text = text.replace("\0", " ")
        if content.language.reader == "notebook":
            text = _PICTURE.sub(r"\1…", text)
        if may_hold_secrets:
            text = mask_secrets(text)
        is_masked = MASK in text
        if len(text) > MAX_LINE_CHARS and max(map(len, lines := text.split("\n"))) > MAX_LINE_CHARS:
            text = "\n".join(line[:MAX_LINE_CHARS] for line in lines)
            warning = f"a line is over the limit of {MAX_LINE_CHARS:,} characters, and the rest of it is not indexed"
        return Text(text, is_masked, warning)


def is_secrets_file(path: str) -> bool:
    return bool(_SECRETS_FILE.search(path)) and not _TEMPLATE.search(path)


def read_within(root: str, path: str, limit: int) -> bytes:
    """Raises FileNotFoundError or SkippedError. Each folder is opened from the last, so no swap can divert the read."""
    *folders, name = names = path.split("/")
    opened: list[int] = []
    try:
        if not {"", ".", "..", ".git"}.isdisjoint(names):  # A crafted git index can list such paths.
            raise FileNotFoundError
        opened.append(os.open(root, _FOLDER_FLAGS))
        for folder in folders:
            opened.append(os.open(folder, _FOLDER_FLAGS, dir_fd=opened[-1]))
        details = os.stat(name, dir_fd=opened[-1], follow_symlinks=False)
        if stat.S_ISDIR(details.st_mode):
            raise FileNotFoundError
        if not stat.S_ISREG(details.st_mode):
            raise SkippedError("symbolic link" if stat.S_ISLNK(details.st_mode) else "not a regular file")
        if is_secrets_file(path):
            raise SkippedError("secrets file")
        if details.st_size > limit:
            raise SkippedError(f"over the size limit of {limit:,} bytes")
        with open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=opened[-1]), "rb") as file:
            # To its end, since an editor may have replaced it with a longer one just now.
            return file.read(min(limit, os.fstat(file.fileno()).st_size)) or b""
    except OSError as error:
        if isinstance(error, FileNotFoundError) or error.errno in (errno.ENOTDIR, errno.ELOOP):
            raise FileNotFoundError(errno.ENOENT, "no such file", path) from None
        raise SkippedError(f"unreadable: {error.strerror}") from None
    finally:
        for descriptor in opened:
            os.close(descriptor)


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
