"""Reads an installed package's docs and source. No read leaves its folder, or for Python its site-packages."""

import email.parser
import os
import posixpath
import re
from typing import NamedTuple

from xxhash import xxh3_128_digest

from codelode.contract.decoding import decode
from codelode.daemon.libraries.dependencies.environments import recorded, stubs_of
from codelode.daemon.libraries.dependencies.folders import upwards
from codelode.daemon.libraries.dependencies.node_modules import types_of
from codelode.daemon.libraries.dependencies.selection import SKIPPED_FOLDER, Kind, kind_of, without_duplicate_builds
from codelode.daemon.libraries.dependencies.view import View
from codelode.daemon.libraries.records import Harvest, Installed, Page
from codelode.daemon.workspace.files import BINARY_PROBE_CHARS, SkippedError, read_within

MAX_FILES = 3000
MAX_BYTES = 16_000_000
MAX_FILE_BYTES = 2_500_000  # TypeScript's declarations of the DOM are about 2 MB.
MAX_LISTED_FILES = 100_000
_MINIFIED_LINE_BYTES = 300  # On average.
_INLINE_MAP = b"//# sourceMappingURL=data:"


class _File(NamedTuple):
    path: str  # As it is shown.
    root: str
    within: str


def pages_of(package: Installed) -> Harvest:
    """The most useful first, up to the limits."""
    pages, files = _distribution(package) if package.ecosystem == "pypi" else ([], _folder(package))
    kinds = {file: kind for file in files if (kind := kind_of(file.path, package.ecosystem)) is not None}
    ordered = sorted(kinds, key=lambda file: (kinds[file], _is_private(file.path), file.path.count("/"), file.path))
    room = MAX_BYTES - sum(len(page.content) for page in pages)
    seen: set[bytes] = set()
    unread = over_limits = 0
    for file in ordered:
        if len(pages) >= MAX_FILES or room <= 0:
            over_limits += 1
            continue
        try:
            content = read_within(file.root, file.within, MAX_FILE_BYTES)
        except FileNotFoundError:
            continue
        except SkippedError as reason:
            unread += str(reason).startswith(("over", "unreadable"))
            continue
        content = _useful_part(content, file.path, kinds[file])
        if not content.strip() or (digest := xxh3_128_digest(content)) in seen:
            continue
        seen.add(digest)
        room -= len(content)
        if room < 0:
            over_limits += 1
        else:
            pages.append(Page(file.path, content))
    limits = {
        f"the limit of {MAX_FILES:,} files or {MAX_BYTES:,} bytes left out {over_limits:,} more": over_limits,
        f"of its files, those unreadable or over {MAX_FILE_BYTES:,} bytes were left out: {unread:,}": unread,
        f"only the first {MAX_LISTED_FILES:,} files were considered": len(files) >= MAX_LISTED_FILES,
    }
    limit = "; ".join(words for words, applies in limits.items() if applies)
    return Harvest(package.name, package.version, "installed", package.location, pages, {}, {}, limit)


def _distribution(package: Installed) -> tuple[list[Page], list[_File]]:
    root, info = posixpath.split(package.location)
    site = View(root)
    claimed = recorded(site, info)[:MAX_LISTED_FILES]
    folders = {
        folder
        for folder in set(map(posixpath.dirname, claimed))
        if not any(map(SKIPPED_FOLDER.search, upwards(folder)))
    }
    paths = [path for path in dict.fromkeys(claimed) if posixpath.dirname(path) in folders]
    for stubs in stubs_of(site, claimed):
        # Distributions that share a namespace, such as `google`, share its folder of stubs too.
        paths += [p for p in _walk(site, stubs) if posixpath.dirname(p).replace("-stubs", "", 1) in folders]
    return _description(site, info), [_File(path, root, path) for path in paths]


def _description(site: View, info: str) -> list[Page]:
    head, _, body = (site.text(f"{info}/METADATA") or "")[:MAX_FILE_BYTES].partition("\n\n")
    fields = email.parser.HeaderParser().parsestr(head)
    # Before metadata 2.1 the description was a header, with its lines indented.
    text = body.strip() or re.sub(r"\n {7}[ |]", "\n", str(fields.get("Description", fields.get("Summary", ""))))
    name = "README.md" if "markdown" in str(fields.get("Description-Content-Type", "")).lower() else "README.rst"
    return [Page(name, f"{text}\n".encode(errors="replace"))] if text not in ("", "UNKNOWN") else []


def _folder(package: Installed) -> list[_File]:
    view = View(package.location)
    paths = _walk(view, "") if os.path.realpath(package.location) == package.location else []
    if package.ecosystem != "npm":
        return [_File(path, view.root, path) for path in paths]
    if len(paths) < MAX_LISTED_FILES:
        sizes = {path: _size(view.absolute(path)) for path in paths if kind_of(path, "npm") is not None}
        paths = without_duplicate_builds(sizes)
    files = [_File(path, view.root, path) for path in paths]
    if types := types_of(view, package):
        declarations = (path for path in _walk(View(types.location), "") if kind_of(path, "npm") == Kind.TYPES)
        files += [_File(f"{types.name}/{path}", types.location, path) for path in declarations]
    return files


def _walk(view: View, top: str) -> list[str]:
    paths: list[str] = []
    pending = [top]
    for folder in pending:  # It grows as it is walked.
        files, folders = view.listing(folder)
        paths += [posixpath.join(folder, name) for name in files]
        if len(paths) >= MAX_LISTED_FILES or len(pending) >= MAX_LISTED_FILES:
            break
        pending += [path for name in folders if not SKIPPED_FOLDER.search(path := posixpath.join(folder, name))]
    return paths[:MAX_LISTED_FILES]


def _useful_part(content: bytes, path: str, kind: Kind) -> bytes:
    """Nothing of a binary or minified file."""
    probe = content[:BINARY_PROBE_CHARS]
    if b"\0" in probe and "\0" in decode(probe):
        return b""
    if kind == Kind.TYPES or not path.endswith(("js", ".css")):
        return content
    content = content.partition(b"\n" + _INLINE_MAP)[0]
    return b"" if len(content) > _MINIFIED_LINE_BYTES * (content.count(b"\n") + 2) else content


def _is_private(path: str) -> bool:
    return bool(re.search(r"(^|/)(_(?!_init__)|internal/)", path))


def _size(path: str) -> int:
    try:
        return os.lstat(path).st_size
    except OSError:
        return 0
