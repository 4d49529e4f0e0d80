"""Cuts long text into pages, and gives pages paths that are safe on any file system."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

from codelode.daemon.libraries.records import Page
from codelode.daemon.parsing.headings import markdown_outline
from codelode.daemon.parsing.records import Definition

PAGE_CHARS = 40_000
STUB_CHARS = 200  # A shorter part, such as a lone heading, joins the next.
MAX_PARTS = 5000
MAX_FOLDERS, FOLDER_CHARS, NAME_CHARS = 4, 30, 60
SUFFIX = re.compile(r"(\.(html?|mdx?|markdown|txt|rst))+$", re.IGNORECASE)


def split(text: str, folder: str, url: str) -> list[Page]:
    """Joined in their order, the pages are the text again."""
    line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]

    def starts(start: int, end: int, title: str, sections: list[Definition]) -> Iterator[tuple[int, str]]:
        """Cuts at the top headings, and what is still too long at the next level. Without headings, at a paragraph."""
        if sections and end - start > PAGE_CHARS:
            edges = [*(line_starts[section.start_row] for section in sections), end]
            if start < edges[0]:
                yield from starts(start, edges[0], title, [])
            for section, (left, right) in zip(sections, pairwise(edges), strict=True):
                yield from starts(left, right, section.name, section.children)
            return
        yield start, title
        while end - start > PAGE_CHARS:
            window = (start + PAGE_CHARS // 2, start + PAGE_CHARS)
            start = text.rfind("\n\n", *window) + 1 or text.rfind("\n", *window) + 1 or window[1]
            yield start, title

    titles: list[str] = []
    pages, start, shortest = [], 0, max(STUB_CHARS, len(text) // MAX_PARTS)
    for at, next_title in [*starts(0, len(text), "", markdown_outline(text).definitions), (len(text), "")]:
        if at - start >= shortest or at == len(text):
            title = next(filter(None, titles), "")
            pages.append(Page(f"{folder}/{_safe(title, NAME_CHARS)}.md", text[start:at].encode(), title, url))
            start, titles = at, []
        titles.append(next_title)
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


def _safe(name: str, chars: int) -> str:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub(r"\.{2,}|[^\w.]+", "-", plain).strip(".-")[:chars].rstrip(".-") or "page"
