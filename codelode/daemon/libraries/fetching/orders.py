"""Carries out an order for docs. Nothing is written to disk, so a failure leaves nothing behind."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from codelode.contract.errors import Code, CodelodeError
from codelode.contract.settings import HIDDEN, Settings
from codelode.daemon.libraries.fetching.addresses import parse
from codelode.daemon.libraries.fetching.contextqmd import Registry
from codelode.daemon.libraries.fetching.discovery import discover
from codelode.daemon.libraries.fetching.failures import AbsentError, FetchError, LimitError, RefusedError
from codelode.daemon.libraries.fetching.gathering import Gathering
from codelode.daemon.libraries.fetching.markup import Document
from codelode.daemon.libraries.fetching.robots import Robot
from codelode.daemon.libraries.fetching.sites import Site
from codelode.daemon.libraries.fetching.web import Web
from codelode.daemon.libraries.records import ECOSYSTEMS, Harvest, Order


def harvest(order: Order, settings: Settings, report: Callable[[int, int], None]) -> Harvest:
    """Calls `report` with the pages done and the pages known. Raises unless at least one page came."""
    _check(order)
    gathering = Gathering(settings, report)
    with _online(settings, f"No docs for {order.name} could be fetched") as web:
        if order.way == "discover":
            return discover(web, order, gathering)
        if order.way == "registry":
            return Registry(web).install(order, gathering)
        return _from_url(web, order, gathering)


def catalogue(query: str, settings: Settings) -> list[dict[str, Any]]:
    """The ContextQMD registry's best matches, each with its name, description and versions."""
    with _online(settings, "The registry could not be searched") as web:
        return Registry(web).search(query)


def _check(order: Order) -> None:
    if order.way not in ("discover", "url", "registry"):
        raise CodelodeError(
            Code.BAD_ARGUMENT, f"Docs cannot be fetched by {order.way!r}", "Use discover, url or registry."
        )
    if not order.name.strip():
        raise CodelodeError(Code.BAD_ARGUMENT, "The library has no name", "Give its name.")
    if order.way == "discover" and order.ecosystem not in ECOSYSTEMS:
        cause = f"It is not known which ecosystem {order.name} belongs to"
        raise CodelodeError(Code.BAD_ARGUMENT, cause, f"Name one of {', '.join(ECOSYSTEMS)}.")
    if order.way == "url":
        try:
            parse(order.url)
        except FetchError as error:
            raise CodelodeError(
                Code.BAD_ARGUMENT, f"That is {error}", "Give a URL that begins with https://."
            ) from None


def _from_url(web: Web, order: Order, gathering: Gathering) -> Harvest:
    site, url = Site(Robot(web), gathering, order.name), str(parse(order.url))
    landing: Document | FetchError
    try:
        landing = site.visit(url)
        url = landing.download.url if landing.is_html else url
    except AbsentError as error:
        if not (url.endswith("/") or parse(url).path == "/"):
            raise
        landing = error  # A folder without a page of its own may still have an llms file.
    source, _ = site.gather(url, landing, is_latest=False)
    return gathering.harvest(order.name, order.version, source, str(parse(order.url)))


@contextmanager
def _online(settings: Settings, failure: str) -> Iterator[Web]:
    try:
        with closing(Web(settings)) as web:
            yield web
    except FetchError as error:
        # A server can put the token into a name or a redirect that the reason then mentions.
        reason = str(error).replace(settings.registry_token, HIDDEN) if settings.registry_token else str(error)
        raise CodelodeError(Code.FETCH_FAILED, f"{failure}: {reason}", _next_step(error)) from None


def _next_step(error: FetchError) -> str:
    if isinstance(error, RefusedError):
        return "If you trust that host, add it to `allow_hosts` in settings.toml."
    if isinstance(error, LimitError):
        return "Raise that limit in settings.toml."
    if error.status == 401:
        return "Check `registry_token`, or the login in the mirror's URL, in settings.toml."
    if isinstance(error, AbsentError):
        return "Check the name, the version or the URL, or add the docs from a folder."
    return "Try again later, or add the docs from another URL or a folder."
