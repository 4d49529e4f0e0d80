"""Cuts long text into pages, and gives pages paths that are safe on any file system."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

from codelode.daemon.libraries.fetching.markup import headings, title_of
from codelode.daemon.libraries.records import Page

PAGE_CHARS = 40_000
STUB_CHARS = 200  # A shorter part, such as a lone heading, joins the next.
MAX_PARTS = 5000
MAX_FOLDERS, FOLDER_CHARS, NAME_CHARS = 4, 30, 60
SUFFIX = re.compile(r"(\.(html?|mdx?|markdown|txt|rst))+$", re.IGNORECASE)


def split(text: str, folder: str, url: str) -> list[Page]:
    """Joined in their order, the pages are the text again."""
    text = text.replace("\r", "\n")  # The Markdown parser counts it as a line end.
    line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    marks = [(line_starts[line], level) for line, level, _ in headings(text)]
    cuts, shortest = [0], max(STUB_CHARS, len(text) // MAX_PARTS)
    for cut in _cuts(text, 0, len(text), marks):
        if cut - cuts[-1] >= shortest:
            cuts.append(cut)
    pages, title = [], ""
    for start, end in pairwise([*cuts, len(text)]):
        title = title_of(text[start:end]) or title
        pages.append(Page(f"{folder}/{_safe(title, NAME_CHARS)}.md", text[start:end].encode(), title, url))
    return pages


def with_safe_paths(pages: Iterable[Page]) -> list[Page]:
    """No folder has a dot and every file has one, so no path is a folder of another."""
    taken: set[str] = set()
    repeats: Counter[str] = Counter()
    result = []
    for page in pages:
        *folders, name = page.path.split("/")
        folders = [_safe(part.replace(".", "-"), FOLDER_CHARS).lower() for part in folders if part.strip(".")]
        stem = "/".join([*folders[:MAX_FOLDERS], _safe(SUFFIX.sub("", name) or "index", NAME_CHARS)])
        suffix = ".rst" if name.lower().endswith((".rst", ".rst.txt")) else ".md"
        path = stem + suffix
        while path.lower() in taken:
            repeats[stem.lower()] += 1
            path = f"{stem}-{repeats[stem.lower()] + 1}{suffix}"
        taken.add(path.lower())
        result.append(page._replace(path=path, title=" ".join(page.title.replace("\u200b", "").split())[:200]))
    return result


def _cuts(text: str, start: int, end: int, marks: list[tuple[int, int]]) -> Iterator[int]:
    """Cuts at the top headings, and what is still too long at the next level. Without headings, at a paragraph."""
    if end - start <= PAGE_CHARS:
        return
    if marks := [(at, level) for at, level in marks if start < at < end]:
        top = min(level for _, level in marks)
        for left, right in pairwise([start, *(at for at, level in marks if level == top), end]):
            yield from _cuts(text, left, right, marks)
            if right < end:
                yield right
        return
    while end - start > PAGE_CHARS:
        window = (start + PAGE_CHARS // 2, start + PAGE_CHARS)
        start = text.rfind("\n\n", *window) + 1 or text.rfind("\n", *window) + 1 or window[1]
        yield start


def _safe(name: str, chars: int) -> str:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub(r"\.{2,}|[^\w.]+", "-", plain).strip(".-")[:chars].rstrip(".-") or "page"
