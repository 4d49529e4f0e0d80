"""Finds a package's docs from its metadata: a site for the wanted version, else any site, else the README."""

from contextlib import suppress
from typing import NamedTuple

from codelode.daemon.libraries.fetching import packages, versions
from codelode.daemon.libraries.fetching.addresses import parse
from codelode.daemon.libraries.fetching.failures import FetchError
from codelode.daemon.libraries.fetching.gathering import Gathering
from codelode.daemon.libraries.fetching.markup import Document
from codelode.daemon.libraries.fetching.robots import Robot
from codelode.daemon.libraries.fetching.sites import CODE_HOSTS, Site, commonest_label
from codelode.daemon.libraries.fetching.web import Web
from codelode.daemon.libraries.records import Harvest, Order

MAX_SITES = 4
NO_SUCH_LABEL = "0.0.0-absent"


class _Entrance(NamedTuple):
    url: str
    landing: Document | FetchError
    version: str


def discover(web: Web, order: Order, gathering: Gathering) -> Harvest:
    package = packages.look_up(web, order)
    site, wanted = Site(Robot(web), gathering, order.name), order.version or package.latest

    def gather(entrance: _Entrance) -> Harvest | None:
        is_latest = entrance.version == versions.described("", wanted, package.latest)
        source, origin = site.gather(entrance.url, entrance.landing, is_latest=is_latest)
        if not gathering.pages:
            return None
        # The pages decide, since an llms file may redirect or link to another version than that of its folder.
        label = commonest_label(page.url for page in gathering.pages)
        return gathering.harvest(order.name, versions.described(label, wanted, package.latest), source, origin)

    others = []
    for url in _site_urls(package):
        if (entrance := _enter(site, url, wanted, package.latest)).version != wanted:
            others.append(entrance)
        elif harvest := gather(entrance):
            return harvest
    for entrance in others:
        if harvest := gather(entrance):
            return harvest
    try:
        version, page = package.readme()
    except FetchError as error:
        raise FetchError("; ".join([*gathering.failures.values(), f"the README: {error}"][-3:])) from None
    gathering.pages.append(page)
    return gathering.harvest(order.name, versions.described("", wanted, version), "readme", page.url)


def _site_urls(package: packages.Package) -> list[str]:
    """A repository's page is not a docs site: it shows the README of the newest commit."""
    urls = []
    for text in filter(None, package.sites):
        with suppress(FetchError):
            urls.append(str(parse(text)))
    return [url for url in dict.fromkeys(urls) if not CODE_HOSTS.match(url)][:MAX_SITES]


def _enter(site: Site, url: str, wanted: str, latest: str) -> _Entrance:
    """Goes to the site, and from there to the wanted version's docs if it has them."""

    def at(url: str) -> _Entrance:
        landing: Document | FetchError
        try:
            landing = site.visit(url)
            url = landing.download.url
        except FetchError as error:
            landing = error
        return _Entrance(url, landing, versions.described(versions.label_of(url), wanted, latest))

    def serves(label: str) -> _Entrance | None:
        other = at(versions.relabelled(first.url, label))
        return other if isinstance(other.landing, Document) and versions.label_of(other.url) == label else None

    first = at(url)
    label = versions.label_of(first.url)
    # On Read the Docs, `latest` is the main branch, which may be ahead of every release.
    is_right = first.version == wanted and label != "latest" and isinstance(first.landing, Document)
    if is_right or not wanted or versions.relabelled(first.url, NO_SUCH_LABEL) == first.url:
        return first
    labels = versions.labels_for(wanted)
    if wanted == latest:
        labels.insert(0, "stable")
    found = next(filter(None, map(serves, labels)), None)
    # A site that answers for any version at all says nothing by answering for this one.
    return found if found and not serves(NO_SUCH_LABEL) else first
