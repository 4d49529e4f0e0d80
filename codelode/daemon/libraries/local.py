"""Docs that need no network: a folder, a file or a given text."""

import os
from collections.abc import Container, Iterator

from xxhash import xxh3_64_hexdigest

from codelode.contract.decoding import decode
from codelode.contract.tools import bad_argument
from codelode.daemon.libraries.indexes import MAX_PAGE_BYTES
from codelode.daemon.libraries.records import Harvest, Page
from codelode.daemon.parsing.languages import language_of
from codelode.daemon.workspace.files import SkippedError, read_within

MAX_PAGES, MAX_BYTES = 20_000, 200_000_000
_NO_DOCS = ("node_modules", "__pycache__", "_build")


def from_text(name: str, version: str, text: str) -> Harvest:
    page = Page(f"text-{xxh3_64_hexdigest(text.encode())[:6]}.md", text.encode())
    return Harvest(name, version, "text", "", [page], {}, {})


def from_folder(name: str, version: str, place: str, only: Container[str] | None = None) -> Harvest:
    """Its docs and source files, or those whose full paths are in `only`. Links and secrets files stay out."""
    if not os.path.exists(place):
        raise bad_argument(f"{place[:200]} is no URL, folder or file", "Give one, or `registry`.")
    folder, found = (
        (place, _files(place)) if os.path.isdir(place) else (os.path.dirname(place), [os.path.basename(place)])
    )
    pages, failures, size, limit = list[Page](), dict[str, str](), 0, ""
    for path in (path for path in found if only is None or f"{folder}/{path}" in only):
        if len(pages) == MAX_PAGES or size > MAX_BYTES:
            limit = f"stopped at the limit of {MAX_PAGES:,} pages or {MAX_BYTES:,} bytes"
            break
        try:
            content = read_within(folder, path, MAX_PAGE_BYTES)
        except (FileNotFoundError, SkippedError) as reason:
            failures |= {} if str(reason) in ("secrets file", "symbolic link") else {path: str(reason)}
            continue
        if "\0" not in decode(content[:8000]):
            pages.append(Page(path, content))
            size += len(content)
    if not pages:
        raise bad_argument(
            f"{place[:200]} has no docs or source files that may be added", "Give a folder with Markdown, reST or text."
        )
    return Harvest(name, version, "folder", place, pages, {}, failures, limit)


def _files(folder: str) -> Iterator[str]:
    for here, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _NO_DOCS)
        for name in sorted(names):
            path = os.path.relpath(os.path.join(here, name), folder)
            language = language_of(name, {})
            is_text = language.role != "data" and language.name not in ("text", "css")
            if is_text and not name.startswith(".") and path == path.encode(errors="replace").decode():
                yield path
