"""Reads a download as a document: Markdown as it is, and of HTML the main content, as Markdown."""

import re
import warnings
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from bs4 import BeautifulSoup, Tag, UnusualUsageWarning
from markdown_it import MarkdownIt
from markdownify import MarkdownConverter

from codelode.contract.decoding import decode
from codelode.daemon.libraries.fetching.addresses import parse
from codelode.daemon.libraries.fetching.failures import AbsentError, FetchError
from codelode.daemon.libraries.fetching.web import Download
from codelode.daemon.parsing.headings import markdown_outline

warnings.filterwarnings("ignore", category=UnusualUsageWarning)  # XHTML read as HTML, which is meant.

TEXT_SUFFIXES = (".md", ".mdx", ".markdown", ".txt", ".rst")
# The first that matches exactly one element is the content.
MAIN = ("#main-content", "main article", "[role=main]", "main", "article", "#docs-content", "#content", "body")
CHROME = (
    "script, style, noscript, template, svg, img, iframe, button, nav, [role=navigation], [role=search], "
    "body > header, body > aside, footer, [role=contentinfo], .sidebar, .sphinxsidebar, .breadcrumbs, "
    ".headerlink, .hash-link, .header-anchor, .doc-anchor, .viewcode-link, a.src, .linenos"
)
NOT_FOUND = re.compile(
    r"\W*(error\W*)?404\b|\W*(oops\W*)?(page |file |document )?not found\W*$"
    r"|.*\bpage (was |is |could |can)?(not |n.t )(be )?found\b|.*\bpage does(n.t| not) exist",
    re.IGNORECASE,
)
NOT_FOUND_CHARS = 600  # A longer page with such a title is about the error.


class Document(NamedTuple):
    download: Download
    text: str
    title: str
    links: list[str]  # Of HTML only. They include those of the navigation.
    is_html: bool = False
    moved_to: str = ""  # Static hosts redirect by a meta tag.


def read(download: Download, asked_for: str = "") -> Document:
    text = _decoded(download)
    if "\0" in text or download.media_type.startswith(("image/", "audio/", "video/", "font/", "application/pdf")):
        raise AbsentError("it is not text")
    start = text[:1000].lstrip().lower()
    if start.startswith(("<!doctype html", "<html")) or ("html" in download.media_type and start.startswith("<")):
        if urlsplit(asked_for).path.lower().endswith(TEXT_SUFFIXES):
            raise AbsentError("an HTML page came in place of text")
        try:
            document = _from_html(download, text)
        except RecursionError:
            raise FetchError("its HTML is nested too deeply") from None
    else:
        document = Document(download, text, title_of(text), [])
    headlines = (document.title, document.text.strip().partition("\n")[0])
    if len(document.text) < NOT_FOUND_CHARS and any(map(NOT_FOUND.match, headlines)):
        raise AbsentError("it is a not-found page")
    return document


def title_of(markdown: str) -> str:
    return next((section.name for section in markdown_outline(markdown[:5000]).definitions), "")


def markdown_links(document: Document) -> list[str]:
    inline = [child for token in MarkdownIt().parse(document.text) for child in token.children or ()]
    return _absolute([str(token.attrs["href"]) for token in inline if token.type == "link_open"], document.download.url)


def _decoded(download: Download) -> str:
    if download.charset and download.charset.lower() not in ("utf-8", "iso-8859-1"):  # Both are often mere defaults.
        with suppress(LookupError, ValueError):
            return decode(download.content.decode(download.charset).encode())
    return decode(download.content)


def _absolute(links: list[str], base: str) -> list[str]:
    found = {}
    for link in dict.fromkeys(link.partition("#")[0] for link in links):
        with suppress(FetchError):
            found[str(parse(link, base))] = True
    return list(found)


def _from_html(download: Download, html: str) -> Document:
    soup = BeautifulSoup(html, "lxml")
    base = next(iter(_absolute([str(tag["href"]) for tag in soup.select("base[href]")], download.url)), download.url)
    links = _absolute([str(tag["href"]) for tag in soup.select("a[href]")], base)
    refresh = soup.select_one("head > meta[http-equiv=refresh i][content], head > noscript > meta[content]")
    moved = _absolute(re.findall(r"(?i)url\s*=\s*['\"]?([^'\"]+)", str(refresh["content"])) if refresh else [], base)
    title = soup.title.get_text() if soup.title else ""
    main = next((found[0] for selector in MAIN if len(found := soup.select(selector)) == 1), soup)
    _tidy(main)
    converter = _Converter(heading_style="atx", bullets="-", escape_underscores=False, escape_asterisks=False)
    text = converter.convert_soup(main).strip()
    title = heading.get_text() if (heading := main.find("h1")) else title
    return Document(download, text and f"{text}\n", title.strip(), links, True, moved[0] if moved else "")


def _tidy(main: Tag) -> None:
    for tag in main.select(CHROME):
        tag.extract()
    for tag in main.find_all("a"):
        # Links within the site lead nowhere offline, and their paths would match searches.
        if not str(tag.get("href")).startswith(("http://", "https://")) or tag.find_parent(("h1", "h2", "h3", "h4")):
            tag.name = "span"  # Unwrapping it would take time that grows with the number of its siblings.
    for tag in main.select("dt.sig[id]"):  # Sphinx's signatures, which can then be opened as sections.
        tag.name, tag.string = "h4", f"`{' '.join(tag.get_text().split())}`"
    # Markdown has no definition lists, and no code blocks inside tables.
    for tag in main.select("dd, table:has(pre), table:has(pre) :is(tr, td)"):
        tag.name = "div"
    for tag in main.select("pre div, pre span.line"):  # Highlighters that leave the line ends to CSS.
        if not (tag.find("br") or tag.get_text().endswith("\n") or str(tag.next_sibling).startswith("\n")):
            tag.append("\n")
    for tag in main.select("pre br"):
        tag.replace_with("\n")


class _Converter(MarkdownConverter):
    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Names the language, and makes the fence longer than any inside the code."""
        code = el.get_text().strip("\n")
        nearby = [*el.find_all("code", limit=1), el, *el.find_parents(limit=2)]
        classes = " ".join(name for tag in nearby for name in tag.get_attribute_list("class") if name)
        language = re.search(r"\b(?:language|lang|highlight)-([\w+#]+)", classes)
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
        return f"\n\n{fence}{language[1] if language else ''}\n{code}\n{fence}\n\n" if code else ""
