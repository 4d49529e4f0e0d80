"""Downloads from docs sites, as their robots.txt allows (RFC 9309)."""

import threading

from httpx2 import URL
from protego import Protego

from codelode.contract.decoding import decode
from codelode.daemon.libraries.fetching.addresses import Origin, origin_of
from codelode.daemon.libraries.fetching.failures import AbsentError, FetchError
from codelode.daemon.libraries.fetching.web import AGENT, Download, Web


class DisallowedError(AbsentError):
    """The site does not want this page fetched."""


class Robot:
    def __init__(self, web: Web) -> None:
        self._web, self._lock = web, threading.Lock()
        self._rules: dict[Origin, Protego | FetchError] = {}

    def get(self, url: str, max_mb: int | None = None) -> Download:
        return self._web.get(url, headers=self._admit, max_mb=max_mb)

    def _admit(self, url: URL) -> dict[str, str]:
        with self._lock:
            if (origin := origin_of(url)) not in self._rules:
                self._rules[origin] = self._read_rules(url)
        if isinstance(rules := self._rules[origin], FetchError):
            raise rules
        if not rules.can_fetch(str(url), AGENT):
            raise DisallowedError("robots.txt disallows it")
        return {"Accept": "*/*"}

    def _read_rules(self, url: URL) -> Protego | FetchError:
        """A site without the file allows everything, and one that fails to serve it allows nothing."""
        try:
            rules = Protego.parse(decode(self._web.get(str(url.join("/robots.txt")), max_mb=1).content))
        except AbsentError:
            return Protego.parse("")
        except FetchError as error:
            return FetchError(f"{error} for robots.txt", error.status) if error.status else error
        self._web.pace(origin_of(url), rules.crawl_delay(AGENT) or 0)
        return rules
