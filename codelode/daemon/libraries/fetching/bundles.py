"""Opens a ContextQMD bundle in memory: a tar.gz with manifest.json, page-index.json and pages/. One flaw refuses it."""

import gzip
import hashlib
import io
import re
import tarfile
import zlib

from pydantic import BaseModel

from codelode.daemon.libraries.fetching.failures import FetchError
from codelode.daemon.libraries.fetching.services import validated
from codelode.daemon.libraries.fetching.web import MB
from codelode.daemon.libraries.records import Page

MAX_ENTRIES = 50_000
ESCAPING = re.compile(r"^/|^\w:|\\|(^|/)\.\.(/|$)")


class Entry(BaseModel):
    """A page in the index of a bundle or of the page API."""

    page_uid: str
    path: str
    title: str | None = None
    url: str | None = None
    checksum: str | None = None
    bundle_path: str | None = None

    def page(self, content: bytes) -> Page:
        # The registry has turned every page into Markdown, whatever its path says.
        return Page(f"{self.path.strip('/')}.md", content, self.title or "", self.url or "")


class Identity(BaseModel):
    slug: str
    version: str


def matches(content: bytes, checksum: str) -> bool:
    return hashlib.sha256(content).hexdigest() == checksum.lower().removeprefix("sha256:")


def unpack(bundle: bytes, checksum: str, expected: Identity, max_mb: int) -> list[Page]:
    if not matches(bundle, checksum):
        raise FetchError("its SHA-256 is not the one in the manifest")
    try:
        files = _files(bundle, max_mb)
    except (tarfile.TarError, OSError, EOFError, zlib.error, ValueError, RecursionError):
        raise FetchError("it is not a sound tar.gz archive") from None

    def take(name: str) -> bytes:
        if name not in files:
            raise FetchError("a file is missing from it, or is listed twice")
        return files.pop(name)

    if validated(Identity, take("manifest.json")) != expected:
        raise FetchError("it is for another library or version")
    entries = validated(list[Entry], take("page-index.json"))
    if any(ESCAPING.search(entry.path.lstrip("/")) for entry in entries):
        raise FetchError("a page's path leads out of it")
    return [entry.page(take(f"pages/{entry.bundle_path or f'{entry.page_uid}.md'}")) for entry in entries]


def _files(bundle: bytes, max_mb: int) -> dict[str, bytes]:
    # Inflating first bounds tar's own headers too, which can claim any size.
    archive = gzip.GzipFile(fileobj=io.BytesIO(bundle)).read(max_mb * MB + 1)
    if len(archive) > max_mb * MB:
        raise FetchError(f"it expands to more than {max_mb} MB (`fetch_mb`)")
    files: dict[str, bytes] = {}
    with tarfile.open(fileobj=io.BytesIO(archive), mode="r:") as tar:
        for count, member in enumerate(tar, 1):
            name = member.name.removeprefix("./")
            if count > MAX_ENTRIES:
                raise FetchError(f"it has more than {MAX_ENTRIES} entries")
            if ESCAPING.search(name):
                raise FetchError("an entry's path leads out of it")
            if member.isdir():
                continue
            if not member.isfile() or member.issparse() or member.size < 0 or not (file := tar.extractfile(member)):
                raise FetchError("an entry is a link or a special file")
            if name in files:
                raise FetchError("two entries have the same path")
            files[name] = file.read()
    return files
