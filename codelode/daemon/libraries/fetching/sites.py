"""Gathers docs from a site: from its llms-full.txt, else its llms.txt and the links in it, else its pages."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable
from urllib.parse import unquote, urljoin, urlsplit

from codelode.daemon.libraries.fetching import markup, pages, versions
from codelode.daemon.libraries.fetching.failures import AbsentError, FetchError
from codelode.daemon.libraries.fetching.gathering import Gathering
from codelode.daemon.libraries.fetching.markup import Document
from codelode.daemon.libraries.fetching.robots import DisallowedError, Robot
from codelode.daemon.libraries.records import Page, canonical

FULL, INDEX, SITE, PAGE = "llms-full.txt", "llms.txt", "site", "page"
HTML_MB = 10
MAX_META_REDIRECTS = 2
CODE_HOSTS = re.compile(
    r"https?://(www\.)?(github\.com|gitlab\.com|bitbucket\.org|codeberg\.org|npmjs\.com|pypi\.org)\b"
)
NOT_TEXT = re.compile(
    r"\.(png|jpe?g|gif|svg|webp|ico|mp[34]|webm|woff2?|css|pdf|epub|zip|gz|tgz|bz2|xz|whl|jar|exe|dmg|inv)$", re.I
)
# Indexes, source listings, news and data, which a crawl leaves out.
NOT_DOCS = re.compile(
    r"(^|/)(_(sources|modules|static|downloads|images)/|blog(/|$)|(genindex|py-modindex|search|print)(\.html|/)$)"
    r"|\.(json|xml|rss|atom|ya?ml|ipynb|py|txt)$"
)
GENERIC_FOLDER = re.compile(r"docs?|documentation|guides?|manual|reference|api|learn|en([-_]\w\w)?|")


class Site:
    def __init__(self, robot: Robot, gathering: Gathering, name: str) -> None:
        self._robot, self._gathering, self._name = robot, gathering, name

    def visit(self, url: str) -> Document:
        max_mb = None if _is_llms_file(url) else HTML_MB
        document = markup.read(self._robot.get(url, max_mb), url)
        for _ in range(MAX_META_REDIRECTS):
            if document.moved_to:
                document = markup.read(self._robot.get(document.moved_to, HTML_MB))
        return document

    def gather(self, url: str, landing: Document | FetchError, *, is_latest: bool) -> tuple[str, str]:
        """`landing` is what a visit to the URL gave. Returns the kind of source and its URL."""
        if isinstance(landing, Document) and not landing.is_html:
            return self._take_text(url, landing), url
        root = self._root(url, landing.links if isinstance(landing, Document) else [])
        for llms_url in self._llms_urls(root, is_latest):
            try:
                source = self._take_text(llms_url, self.visit(llms_url))
            except AbsentError:
                continue
            except FetchError as error:
                self._gathering.fail(llms_url, error)
                continue
            if self._gathering.pages:
                return source, llms_url
        if isinstance(landing, Document):
            self._crawl(landing, root)
        else:
            self._gathering.fail(url, landing)
        return SITE, url

    def _root(self, url: str, links: list[str]) -> str:
        """The folder that the docs lie in. Without a final slash, a URL may name that folder or a page in it."""
        url = url.partition("?")[0]
        parent, _, last = urlsplit(url).path.rpartition("/")
        is_folder = not pages.SUFFIX.search(last) and (
            not parent
            or canonical(last) == canonical(self._name)
            or versions.label_of(f"/{last}")
            or any(link.startswith(f"{url}/") and link != f"{url}/" for link in links)
        )
        return f"{url}/" if last and is_folder else urljoin(url, ".")

    def _llms_urls(self, root: str, is_latest: bool) -> list[str]:
        """Files further up are used only if they cannot be another package's or another version's."""
        folders = [root]
        while (path := urlsplit(folders[-1]).path) != "/":
            name = posixpath.basename(path[:-1])
            if not (GENERIC_FOLDER.fullmatch(name) or (is_latest and versions.LABEL.fullmatch(name))):
                break
            folders.append(folders[-1][: -len(name) - 1])
        return [folder + name for name in (FULL, INDEX) for folder in folders]

    def _take_text(self, url: str, document: Document) -> str:
        if links := _index_links(url, document):
            self._gathering.raw[document.download.url] = document.download.content
            self._follow(links, url)
            return INDEX
        self._keep(document, urljoin(document.download.url, "."))
        return next((name for name in (FULL, INDEX) if urlsplit(url).path.endswith(name)), PAGE)

    def _follow(self, links: list[str], index_url: str) -> None:
        known, kept = {index_url, *links}, set()
        for url, document in self._gathering.each(links, self.visit):
            if nested := _index_links(url, document):
                self._gathering.raw[document.download.url] = document.download.content
                links += [link for link in nested if link not in known]
                known.update(nested)
            elif not document.text.strip():
                self._gathering.fail(url, FetchError("it has no text"))
            elif document.download.url not in kept:
                kept.add(document.download.url)
                self._keep(document, urljoin(index_url, "."))

    def _crawl(self, landing: Document, root: str) -> None:
        start = landing.download.url
        # Other versions often lie beneath the current one's folder.
        labels = {versions.label_of(start), commonest_label(link for link in landing.links if link.startswith(root))}

        def belongs(url: str) -> bool:
            inside = f"{url}/".startswith(root) and not NOT_DOCS.search(url[len(root) :])
            return inside and not NOT_TEXT.search(url) and versions.label_of(url) in labels

        def visit(url: str) -> Document | None:
            try:
                return landing if url == start else self.visit(url)
            except DisallowedError:
                return None  # The site has left it out of what it offers, so the docs are whole without it.

        urls, known, texts = [start], {_page_key(start)}, {""}
        for url, document in self._gathering.each(urls, visit):
            if not document or not (url == start or belongs(document.download.url.partition("?")[0])):
                continue
            if document.text not in texts:
                texts.add(document.text)
                self._keep(document, root)
            for link in (link.partition("?")[0] for link in document.links):
                if _page_key(link) not in known and belongs(link):
                    known.add(_page_key(link))
                    urls.append(link)

    def _keep(self, document: Document, root: str) -> None:
        url = document.download.url
        if not document.text.strip():
            return
        path = unquote(urlsplit(url).path.removeprefix(urlsplit(root).path if f"{url}/".startswith(root) else "/"))
        path = ("" if f"{url}/" == root else path.strip("/")) or "index"
        if _is_llms_file(url) and len(document.text) > pages.PAGE_CHARS:
            found = pages.split(document.text, posixpath.dirname(path), url)
        else:
            found = [Page(path, document.text.encode(), document.title, url)]
        self._gathering.pages += found
        if found[0].content != document.download.content:
            self._gathering.raw[url] = document.download.content


def commonest_label(urls: Iterable[str]) -> str:
    return next((label for label, _ in Counter(map(versions.label_of, urls)).most_common(1)), "")


def _is_llms_file(url: str) -> bool:
    return re.search(r"llms[^/]*\.txt$", urlsplit(url).path) is not None


def _index_links(url: str, document: Document) -> list[str]:
    """The pages that an llms.txt lists. None if it holds the docs itself, as some do."""
    if not urlsplit(url).path.endswith(f"/{INDEX}"):
        return []
    links = [link for link in markup.markdown_links(document) if link not in (url, document.download.url)]
    if len(document.text) > pages.PAGE_CHARS and len(document.text) > 1000 * len(links):
        return []
    links = [link for link in links if not (CODE_HOSTS.match(link) or NOT_TEXT.search(urlsplit(link).path))]
    # Beside single pages, a file such as llms-small.txt only repeats them.
    return [link for link in links if link.endswith(f"/{INDEX}") or not _is_llms_file(link)] or links


def _page_key(url: str) -> str:
    return url.removesuffix("index.html").rstrip("/")
