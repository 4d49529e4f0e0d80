"""The pages of one order as they come in, with what went wrong."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from codelode.contract.settings import Settings
from codelode.daemon.libraries.fetching.failures import FetchError, LimitError
from codelode.daemon.libraries.fetching.pages import with_safe_paths
from codelode.daemon.libraries.records import Harvest, Page

T = TypeVar("T")
AT_ONCE = 4


class Gathering:
    def __init__(self, settings: Settings, report: Callable[[int, int], None]) -> None:
        self.pages: list[Page] = []
        self.raw: dict[str, bytes] = {}
        self.failures: dict[str, str] = {}
        self.limit = ""
        self._max_pages, self._report = settings.fetch_pages, report

    def each(self, urls: list[str], fetch: Callable[[str], T]) -> Iterator[tuple[str, T]]:
        """Fetches a few at a time, and yields in order those that succeed. The caller may add to `urls` meanwhile."""
        done = 0
        with ThreadPoolExecutor(AT_ONCE) as pool:
            while not self.limit and (batch := urls[done : min(done + AT_ONCE, self._max_pages)]):
                for url, future in [(url, pool.submit(fetch, url)) for url in batch]:
                    try:
                        yield url, future.result()
                    except FetchError as error:
                        self.fail(url, error)
                    done += 1
                    self._report(done, min(len(urls), self._max_pages))
        if done < len(urls) and not self.limit:
            self.limit = f"the limit of {self._max_pages} pages (`fetch_pages`)"

    def fail(self, url: str, error: FetchError) -> None:
        if isinstance(error, LimitError):
            self.limit = str(error)
        else:
            self.failures[url] = str(error)

    def harvest(self, name: str, version: str, source: str, origin: str) -> Harvest:
        if not (pages := with_safe_paths(page for page in self.pages if page.content.strip())):
            reasons = [f"{url}: {reason}" for url, reason in list(self.failures.items())[:3]]
            raise FetchError("; ".join(filter(None, [self.limit, *reasons])) or "there are no pages")
        self._report(len(pages), len(pages) + len(self.failures))
        return Harvest(name, version, source, origin, pages, self.raw, self.failures, self.limit)
