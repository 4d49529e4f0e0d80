"""Loopback stand-ins for a docs site, the package registries and the ContextQMD registry.

Each is a context manager with a `url` and the `requests` that it saw. `Internet` starts one of each, and gives settings
under which no real host is named.
"""

import base64
import hashlib
import io
import json
import re
import tarfile
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from codelode.contract.settings import PACKAGE_HOSTS, Settings


class Request(NamedTuple):
    method: str
    target: str
    path: str
    query: dict
    headers: dict  # With lower-case names.
    body: bytes


class Reply(NamedTuple):
    body: object = b""  # Text, bytes, or a dict to send as JSON.
    status: int = 200
    headers: dict | None = None


class Wire(NamedTuple):
    """Pieces of bytes to send as they are, in place of a well-formed reply."""

    pieces: object


def redirect(url):
    return Reply(status=302, headers={"Location": url})


def html(title, body="", links=()):
    """A page with the navigation and footer that are not to be indexed."""
    menu = "".join(f'<a href="{link}">Menu entry</a>' for link in links)
    return (
        f"<!doctype html><html><head><title>{title} | Site</title></head><body><nav>{menu}</nav>"
        f"<main><h1>{title}</h1>{body}</main><footer>Copyright</footer></body></html>"
    )


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def tar_gz(entries):
    """From pairs of a name or a TarInfo, and bytes."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as tar:
        for name, content in entries:
            info = tarfile.TarInfo(name) if isinstance(name, str) else name
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # A client hangs up on what it refuses.
            super().handle()

    def do_GET(self):
        parts, headers = urlsplit(self.path), {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        request = Request(self.command, self.path, unquote(parts.path), dict(parse_qsl(parts.query)), headers, body)
        reply = self.server.mock.reply_to(request)
        if isinstance(reply, Wire):
            self.close_connection = True
            for piece in reply.pieces:
                self.wfile.write(piece)
            return
        content, media_type = reply.body, "text/plain; charset=utf-8"
        if isinstance(content, dict):
            content, media_type = json.dumps(content), "application/json"
        content = content.encode() if isinstance(content, str) else content
        media_type = "text/html" if content.startswith(b"<") else media_type
        self.send_response(reply.status)
        for name, value in {
            "Content-Type": media_type,
            "Content-Length": len(content),
            **(reply.headers or {}),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_CONNECT = do_GET

    def log_message(self, *_):
        pass


class DocsSite:
    """Serves `routes`, by path: a body, a status, a Reply, a Wire, or a function from the Request to one of those."""

    def __init__(self, routes=None, tls=None):
        self.routes, self.requests = dict(routes or {}), []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self._server.mock, self.port = self, self._server.server_port
        self.host = f"127.0.0.1:{self.port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def reply_to(self, request):
        self.requests.append(request)
        reply = self.routes.get(request.path, self.unrouted)
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, int):
            return Reply(status=reply)
        return reply if isinstance(reply, Reply | Wire) else Reply(reply)

    def unrouted(self, request):
        return 404

    def llms(self, pages, folder="/"):
        """Serves the pages, given by name, and an llms.txt that lists them."""
        self.routes |= {folder + name: page for name, page in pages.items()}
        self.routes[f"{folder}llms.txt"] = "# Docs\n\n" + "".join(f"- [{name}]({name})\n" for name in pages)


class PackageRegistry(DocsSite):
    """PyPI, npm, RubyGems, crates.io and a Go proxy, each under /<its key in `mirrors`>."""

    def __init__(self):
        super().__init__()
        self._crates = {}

    def publish(self, ecosystem, name, version, docs=None, readme=""):
        """The version published last is the latest."""
        if ecosystem == "pypi":
            info = {"version": version, "description": readme, "description_content_type": "text/markdown"}
            info |= {"home_page": None, "docs_url": None, "project_urls": docs and {"Documentation": docs}}
            routes = {f"pypi/{name}/{path}": {"info": info} for path in ("json", f"{version}/json")}
        elif ecosystem == "npm":
            release = {"name": name, "version": version} | ({"homepage": docs} if docs else {})
            whole = {"name": name, "dist-tags": {"latest": version}, "readme": readme}
            routes = {f"{name}/latest": release, f"{name}/{version}": release, name: whole}
        elif ecosystem == "gem":
            gem = {"name": name, "version": version, "info": readme, "documentation_uri": docs, "homepage_uri": None}
            routes = {f"api/v1/gems/{name}.json": gem, f"api/v2/rubygems/{name}/versions/{version}.json": gem}
        elif ecosystem == "cargo":
            self._crates.setdefault(name, []).insert(0, {"num": version})
            crate = {"max_version": version, "max_stable_version": version, "documentation": docs, "homepage": None}
            routes = {
                f"api/v1/crates/{name}": {"crate": crate, "versions": self._crates[name]},
                f"api/v1/crates/{name}/{version}/readme": f"<p>{readme}</p>" if readme else 403,
            }
        else:
            module = "".join(f"!{letter.lower()}" if letter.isupper() else letter for letter in name)
            routes = {f"{module}/{path}": {"Version": version} for path in ("@latest", f"@v/{version}.info")}
        self.routes |= {f"/{ecosystem}/{path}": reply for path, reply in routes.items()}


class Release:
    """A version in the ContextQMD registry. Set `bundle` to None for none, or to other bytes for a bad one."""

    def __init__(self, slug, version, pages):
        self.slug, self.version, self.pages = slug, version, {f"uid/{path}": text for path, text in pages.items()}
        self.index = [
            {
                "page_uid": f"uid/{path}",
                "path": path,
                "title": text.partition("\n")[0].lstrip("# "),
                "url": f"https://{slug}.example.invalid/{path}",
                "checksum": sha256(text.encode()),
            }
            for path, text in pages.items()
        ]
        self.bundle = tar_gz(self.entries())
        self.checksum = self.bundle_url = None  # For the manifest, in place of the true ones.

    def entries(self):
        index = [entry | {"bundle_path": f"{sha256(entry['page_uid'].encode())}.md"} for entry in self.index]
        folder = tarfile.TarInfo("pages")
        folder.type = tarfile.DIRTYPE
        return [
            (folder, b""),
            (
                "manifest.json",
                json.dumps({"schema_version": "1.0", "slug": self.slug, "version": self.version}).encode(),
            ),
            ("page-index.json", json.dumps(index).encode()),
            *((f"pages/{entry['bundle_path']}", self.pages[entry["page_uid"]].encode()) for entry in index),
        ]


class ContextQmd(DocsSite):
    """Lists come 20 at a time and 100 at most, versions match exactly, and `resolve` falls back to a text search.

    With a `token`, every request has to carry it. `routes` override the API.
    """

    def __init__(self, token=""):
        super().__init__()
        self.token, self.libraries = token, {}

    def publish(self, slug, version, pages, bundle=True):
        """`pages` maps paths to Markdown. The version published last is the default."""
        release = self.libraries.setdefault(slug, {})[version] = Release(slug, version, pages)
        release.bundle = release.bundle if bundle else None
        return release

    def unrouted(self, request):
        if self.token and request.headers.get("authorization") != f"Token {self.token}":
            return Reply("HTTP Token: Access denied.", 401)
        try:
            return self._post(request) if request.method == "POST" else self._get(request)
        except LookupError:
            return Reply({"error": {"code": "not_found", "message": "Not found"}}, 404)

    def _post(self, request):
        if request.path != "/api/v1/resolve":
            raise LookupError
        asked = json.loads(request.body) if request.headers.get("content-type") == "application/json" else {}
        if not asked.get("query"):
            return Reply({"error": {"code": "bad_request", "message": "query is missing"}}, 400)
        slug = asked["query"] if asked["query"] in self.libraries else self._search(asked["query"])[0]
        release = self._release(slug, asked.get("version_hint") or "latest")
        return _data({"library": self._summary(slug), "version": {"version": release.version, "channel": "stable"}})

    def _get(self, request):
        if request.path == "/api/v1/libraries":
            found = [self._summary(slug) for slug in self._search(request.query.get("query", ""))]
            return _data(_paged(found, request)["data"])
        if not (match := re.fullmatch(r"/api/v1/libraries/([a-z0-9-]+)/versions(?:/([^/]+)/(.+))?", request.path)):
            raise LookupError
        slug, version, rest = match.groups()
        if not version:
            return _paged([{"version": name, "channel": "stable"} for name in self.libraries[slug]], request)
        release = self._release(slug, version)
        if rest == "manifest":
            return _data({"slug": slug, "version": release.version, "profiles": _profiles(release)})
        if rest == "page-index":
            return _paged(release.index, request)
        if rest == "bundles/full" and release.bundle:
            return Reply(release.bundle, headers={"Content-Type": "application/octet-stream"})
        return _data({"content_md": {f"pages/{uid}": text for uid, text in release.pages.items()}[rest]})

    def _search(self, query):
        return [slug for slug in self.libraries if query.lower() in slug]

    def _release(self, slug, version):
        releases = self.libraries[slug]
        return [*releases.values()][-1] if version in ("latest", "stable") else releases[version]

    def _summary(self, slug):
        return {"slug": slug, "display_name": slug.title(), "aliases": [], "homepage_url": None}


def _profiles(release):
    if not release.bundle:
        return {}
    checksum = release.checksum or f"sha256:{sha256(release.bundle)}"
    url = f"/api/v1/libraries/{release.slug}/versions/{release.version}/bundles/full?sha256={checksum}"
    return {"full": {"bundle": {"format": "tar.gz", "url": release.bundle_url or url, "sha256": checksum}}}


def _data(data, cursor=None):
    return {"data": data, "meta": {"cursor": cursor}}


def _paged(items, request):
    start = int(base64.urlsafe_b64decode(request.query.get("cursor", "MA") + "=="))
    end = start + max(1, min(100, int(request.query.get("per_page", 20))))
    return _data(items[start:end], base64.urlsafe_b64encode(b"%d" % end).decode().rstrip("=") if items[end:] else None)


class Internet(ExitStack):
    def __init__(self, token=""):
        super().__init__()
        self.site = self.enter_context(DocsSite())
        self.packages = self.enter_context(PackageRegistry())
        self.registry = self.enter_context(ContextQmd(token))

    def settings(self, **changes):
        mirrors = {key: f"{self.packages.url}/{key}" for key in PACKAGE_HOSTS}
        values = {"registry_url": self.registry.url, "registry_token": self.registry.token, "mirrors": mirrors}
        return Settings(**values | {"allow_hosts": [self.site.host]} | changes)

    def environment(self):
        """The same settings, as variables for a daemon."""
        settings = self.settings()
        return {
            "CODELODE_REGISTRY_URL": settings.registry_url,
            "CODELODE_REGISTRY_TOKEN": settings.registry_token,
            "CODELODE_MIRRORS": ",".join(f"{key}={url}" for key, url in settings.mirrors.items()),
            "CODELODE_ALLOW_HOSTS": ",".join(settings.allow_hosts),
        }
