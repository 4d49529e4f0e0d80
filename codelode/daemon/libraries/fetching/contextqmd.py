"""A client of the ContextQMD registry's API, version 1."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, Generic, TypeVar
from urllib.parse import urlencode

from pydantic import BaseModel

from codelode.daemon.libraries.fetching import bundles, versions
from codelode.daemon.libraries.fetching.bundles import Entry, Identity
from codelode.daemon.libraries.fetching.failures import FetchError
from codelode.daemon.libraries.fetching.gathering import Gathering
from codelode.daemon.libraries.fetching.services import Service, segment
from codelode.daemon.libraries.fetching.web import Web
from codelode.daemon.libraries.records import Harvest, Order, Page, canonical

T = TypeVar("T")
PER_PAGE = 100  # The most that the registry gives.
MAX_RESULTS, MAX_VERSIONS = 10, 1000
CHANNELS = ("latest", "stable", "canary", "snapshot")
NO_BUNDLE = (404, 409, 503)  # Gone, still being built, or its build failed.


class _Meta(BaseModel):
    cursor: str | None = None


class _Reply(BaseModel, Generic[T]):
    data: T
    meta: _Meta = _Meta()


class _Library(BaseModel):
    slug: str
    display_name: str | None = None
    aliases: list[str] | None = None
    homepage_url: str | None = None


class _Version(BaseModel):
    version: str


class _Resolved(BaseModel):
    library: _Library
    version: _Version


class _Bundle(BaseModel):
    format: str
    url: str
    sha256: str | None = None


class _Profile(BaseModel):
    bundle: _Bundle | None = None


class _Manifest(BaseModel):
    profiles: dict[str, _Profile] = {}


class _Content(BaseModel):
    content_md: str | None


class Registry:
    def __init__(self, web: Web) -> None:
        self._settings = web.settings
        self._service = Service(web, web.settings.registry_url, web.settings.registry_token)

    def search(self, query: str) -> list[dict[str, Any]]:
        """The registry keeps no description, so a library's full name and home page stand for one."""
        path = f"api/v1/libraries?{urlencode({'query': query, 'per_page': MAX_RESULTS})}"
        return [
            {
                "name": library.slug,
                "description": ", ".join(filter(None, [library.display_name, library.homepage_url])),
                "versions": self._versions(library.slug),
            }
            for library in self._service.ask(_Reply[list[_Library]], path).data[:MAX_RESULTS]
        ]

    def install(self, order: Order, gathering: Gathering) -> Harvest:
        identity = self._resolve(order)
        base = f"api/v1/libraries/{segment(identity.slug)}/versions/{segment(identity.version)}"
        manifest = self._service.ask(_Reply[_Manifest], f"{base}/manifest").data
        if (pages := self._from_bundle(manifest, identity)) is None:
            self._from_page_api(base, gathering)
        else:
            gathering.pages += pages
        version = versions.described(identity.version, order.version, latest="")
        return gathering.harvest(order.name, version, "registry", f"{self._service.url}/{base}/manifest")

    def _resolve(self, order: Order) -> Identity:
        hint = order.version if order.version in CHANNELS else "latest"
        found = self._service.ask(_Reply[_Resolved], "api/v1/resolve", {"query": order.name, "version_hint": hint}).data
        # For a name that it does not know, the registry answers with the best hit of a text search.
        library = found.library
        names = [library.slug, library.display_name or "", *(library.aliases or ())]
        if _slug(order.name) not in map(_slug, names):
            raise FetchError(f"the registry has no library of that name; the nearest is {library.slug}")
        is_numbered = order.version and order.version not in CHANNELS
        nearest = versions.nearest(self._versions(library.slug), order.version) if is_numbered else ""
        return Identity(slug=library.slug, version=nearest or found.version.version)

    def _versions(self, slug: str) -> list[str]:
        listed = self._listing(_Reply[list[_Version]], f"api/v1/libraries/{segment(slug)}/versions")
        return [item.version for item in islice(listed, MAX_VERSIONS)]

    def _from_bundle(self, manifest: _Manifest, identity: Identity) -> list[Page] | None:
        """None if there is no bundle. A bad one is an error: the page API would come from the same doubtful source."""
        offered = [manifest.profiles[name].bundle for name in sorted(manifest.profiles, key=lambda it: it != "full")]
        if not (bundle := next((it for it in offered if it and it.format.lower() in ("tar.gz", "tgz")), None)):
            return None
        try:
            content = self._service.download(bundle.url).content
            return bundles.unpack(content, bundle.sha256 or "", identity, self._settings.fetch_mb)
        except FetchError as error:
            if error.status in NO_BUNDLE:
                return None
            raise type(error)(f"the bundle was refused: {error}", error.status) from None

    def _from_page_api(self, base: str, gathering: Gathering) -> None:
        # One more than the limit, so that reaching it is noticed.
        listed = islice(self._listing(_Reply[list[Entry]], f"{base}/page-index"), self._settings.fetch_pages + 1)
        prefix = f"{self._service.url}/"
        entries = {f"{prefix}{base}/pages/{segment(entry.page_uid, safe='/')}": entry for entry in listed}

        def fetch(url: str) -> Page:
            content = (self._service.ask(_Reply[_Content], url.removeprefix(prefix)).data.content_md or "").encode()
            if (checksum := entries[url].checksum) and not bundles.matches(content, checksum):
                raise FetchError("its SHA-256 is not the one in the page index")
            return entries[url].page(content)

        gathering.pages += [page for _, page in gathering.each(list(entries), fetch)]

    def _listing(self, shape: type[_Reply[list[T]]], path: str) -> Iterator[T]:
        query: dict[str, int | str] = {"per_page": PER_PAGE}
        seen = set()
        while True:
            reply = self._service.ask(shape, f"{path}?{urlencode(query)}")
            yield from reply.data
            if not (cursor := reply.meta.cursor) or not reply.data:
                return
            if cursor in seen:
                raise FetchError("the registry's list goes round in a circle")
            seen.add(cursor)
            query["cursor"] = cursor


def _slug(name: str) -> str:
    return canonical(name.lstrip("@").replace("/", "-").replace(" ", "-"))
