"""What a package's registry says about its docs."""

import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from pydantic import BaseModel

from codelode.daemon.libraries.fetching import markup
from codelode.daemon.libraries.fetching.failures import AbsentError
from codelode.daemon.libraries.fetching.services import Service, segment
from codelode.daemon.libraries.fetching.web import Web
from codelode.daemon.libraries.records import Order, Page

T = TypeVar("T")
NO_NPM_README = "ERROR: No README data found!"


class Readme(NamedTuple):
    version: str
    page: Page


class Package(NamedTuple):
    latest: str
    sites: list[str | None]  # The likeliest first.
    readme: Callable[[], Readme]  # It may cost a download, and is seldom needed.


def look_up(web: Web, order: Order) -> Package:
    """Uses the wanted version's metadata, or the latest's if the registry does not have that version."""
    read = {"pypi": _pypi, "npm": _npm, "gem": _gem, "cargo": _cargo, "go": _go}[order.ecosystem]
    return read(web, Service(web, web.settings.package_hosts[order.ecosystem]), order)


def _wanted(service: Service, order: Order, latest: T, path: str) -> T:
    try:
        return service.ask(type(latest), path) if order.version else latest
    except AbsentError:
        return latest


def _readme(version: str, text: str | None, url: str, path: str = "README.md") -> Readme:
    text = text or ""
    return Readme(version, Page(path, text.encode(), markup.title_of(text) if path.endswith(".md") else "", url))


def _built_docs(web: Web, order: Order, path: str) -> str:
    return f"{Service(web, web.settings.package_hosts[f'{order.ecosystem}_docs']).url}/{path}"


class _PypiInfo(BaseModel):
    version: str
    description: str | None = None
    description_content_type: str | None = None
    docs_url: str | None = None
    home_page: str | None = None
    project_urls: dict[str, str | None] | None = None


class _PypiRelease(BaseModel):
    info: _PypiInfo


def _pypi(web: Web, service: Service, order: Order) -> Package:
    base = f"pypi/{segment(order.name)}"
    latest = service.ask(_PypiRelease, f"{base}/json")
    info = _wanted(service, order, latest, f"{base}/{segment(order.version)}/json").info

    def labelled(pattern: str) -> list[str | None]:
        # An old release may name a site that has since moved.
        links = [*(info.project_urls or {}).items(), *(latest.info.project_urls or {}).items()]
        return [url for label, url in links if re.search(pattern, label, re.IGNORECASE)]

    sites = [*labelled(r"\bdoc(s|umentation)?\b"), info.docs_url, *labelled(r"^home"), info.home_page]
    # Without a content type, a description is reStructuredText.
    path = "README.md" if "markdown" in (info.description_content_type or "") else "README.rst"
    text = "" if (info.description or "").strip() == "UNKNOWN" else info.description
    url = f"{service.url}/project/{segment(order.name)}/{segment(info.version)}/"
    return Package(latest.info.version, sites, lambda: _readme(info.version, text, url, path))


class _NpmDocument(BaseModel):
    version: str = ""
    homepage: str | list[str] | None = None
    readme: str | None = None


def _npm(web: Web, service: Service, order: Order) -> Package:
    name = segment(order.name, safe="@")
    latest = service.ask(_NpmDocument, f"{name}/latest")
    release = _wanted(service, order, latest, f"{name}/{segment(order.version)}")

    def readme() -> Readme:
        if release.readme and release.readme != NO_NPM_README:
            return _readme(release.version, release.readme, f"{service.url}/{name}/{segment(release.version)}")
        # The document of the whole package, which can be many megabytes, has the README of the latest version.
        text = service.ask(_NpmDocument, name).readme
        return _readme(latest.version, "" if text == NO_NPM_README else text, f"{service.url}/{name}")

    return Package(latest.version, [it.homepage for it in (release, latest) if isinstance(it.homepage, str)], readme)


class _Gem(BaseModel):
    version: str
    info: str | None = None
    documentation_uri: str | None = None
    homepage_uri: str | None = None


def _gem(web: Web, service: Service, order: Order) -> Package:
    name = segment(order.name)
    latest = service.ask(_Gem, f"api/v1/gems/{name}.json")
    gem = _wanted(service, order, latest, f"api/v2/rubygems/{name}/versions/{segment(order.version)}.json")
    built = _built_docs(web, order, f"gems/{name}/{segment(gem.version)}")
    url = f"{service.url}/gems/{name}/versions/{segment(gem.version)}"
    sites = [gem.documentation_uri, gem.homepage_uri, built]
    return Package(latest.version, sites, lambda: _readme(gem.version, gem.info, url))


class _CrateInfo(BaseModel):
    max_version: str
    max_stable_version: str | None = None
    documentation: str | None = None
    homepage: str | None = None


class _CrateVersion(BaseModel):
    num: str


class _Crate(BaseModel):
    crate: _CrateInfo
    versions: list[_CrateVersion] | None = None


def _cargo(web: Web, service: Service, order: Order) -> Package:
    name = segment(order.name)
    reply = service.ask(_Crate, f"api/v1/crates/{name}")
    latest = reply.crate.max_stable_version or reply.crate.max_version
    version = order.version if any(order.version == it.num for it in reply.versions or ()) else latest

    def readme() -> Readme:
        url = f"{service.url}/api/v1/crates/{name}/{segment(version)}/readme"
        return _readme(version, markup.read(service.download(url)).text, url)  # It comes rendered as HTML.

    built = _built_docs(web, order, f"{name}/{segment(version)}/")
    return Package(latest, [built, reply.crate.documentation, reply.crate.homepage], readme)


class _GoVersion(BaseModel):
    Version: str


def _go(web: Web, service: Service, order: Order) -> Package:
    def escaped(text: str) -> str:
        return segment(re.sub("[A-Z]", lambda letter: f"!{letter[0].lower()}", text), safe="/!+")

    latest = service.ask(_GoVersion, f"{escaped(order.name)}/@latest")
    path = f"{escaped(order.name)}/@v/v{escaped(order.version.removeprefix('v'))}.info"
    version = _wanted(service, order, latest, path).Version
    # A module proxy serves no README, but the module's page of docs includes it.
    built = _built_docs(web, order, f"{segment(order.name, safe='/')}@{segment(version, safe='+')}")
    return Package(latest.Version, [built], lambda: _readme(version, "", built))
