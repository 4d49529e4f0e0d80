"""Single HTTP exchanges. A host is resolved and judged once, and only those addresses are ever connected to.

httpx's own transport would resolve the name again, and its timeouts start afresh with each byte that arrives. So this
uses the connection pool beneath it, with sockets that keep to a deadline.
"""

import ssl
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import httpcore2
import httpx2

from codelode.contract.settings import Settings
from codelode.daemon.libraries.fetching import addresses
from codelode.daemon.libraries.fetching.addresses import Origin
from codelode.daemon.libraries.fetching.failures import FetchError

CONNECT_SECONDS = 10


class Connections:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._deadline, self._lock = settings, _Deadline(), threading.Lock()
        self._routes: dict[Origin, tuple[httpcore2.ConnectionPool, str]] = {}

    @contextmanager
    def exchange(self, request: httpx2.Request, seconds: float) -> Iterator[httpx2.Response]:
        """The reply has to be read to its end within `seconds`."""
        self._deadline.at = time.monotonic() + seconds
        origin = addresses.origin_of(request.url)
        with self._lock:
            if origin not in self._routes:
                self._routes[origin] = self._route(origin)
        pool, host = self._routes[origin]
        url = httpcore2.URL(scheme=origin.scheme, host=host, port=origin.port, target=request.url.raw_path)
        extensions = {"sni_hostname": origin.host}
        try:
            with pool.stream(
                request.method, url, headers=request.headers.raw, content=request.content, extensions=extensions
            ) as reply:
                yield httpx2.Response(reply.status, headers=reply.headers, content=reply.iter_stream())
        except httpcore2.TimeoutException:
            raise FetchError("it took too long") from None
        except httpcore2.NetworkError as error:
            raise FetchError(f"the connection to {origin.authority} failed: {error}") from None
        except httpcore2.ProxyError:
            raise FetchError(f"the proxy refused to connect to {origin.authority}") from None
        except (httpcore2.ProtocolError, httpx2.DecodingError):
            raise FetchError("the reply is broken or cut short") from None

    def close(self) -> None:
        for pool, _ in self._routes.values():
            pool.close()

    def _route(self, origin: Origin) -> tuple[httpcore2.ConnectionPool, str]:
        """A pool for this origin alone, and the host to ask it for."""
        pinned = [] if addresses.is_trusted(origin, self._settings) else addresses.public_addresses(origin)
        proxy = _proxy_for(origin)
        backend = _Backend(self._deadline, [] if proxy else pinned)
        tls = self._tls if origin.scheme == "https" else None
        # A proxy is given the address, since it might resolve the name to another.
        host = pinned[0] if proxy and pinned else origin.host
        return httpcore2.ConnectionPool(ssl_context=tls, proxy=proxy, network_backend=backend), host

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return httpx2.create_ssl_context()


def _proxy_for(origin: Origin) -> httpcore2.Proxy | None:
    proxies = urllib.request.getproxies()
    url = proxies.get(origin.scheme) or proxies.get("all")
    if not url or origin.host in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(origin.authority):
        return None
    url = url if "://" in url else f"http://{url}"
    try:
        return httpcore2.Proxy(str(addresses.parse(url)), auth=httpx2.Proxy(url).raw_auth)
    except FetchError:
        raise FetchError("the proxy in the environment is not an http or https proxy") from None


class _Deadline(threading.local):
    at = 0.0

    def seconds_left(self) -> float:
        if (left := self.at - time.monotonic()) <= 0:
            raise httpcore2.TimeoutException
        return left


class _Stream(httpcore2.NetworkStream):
    def __init__(self, stream: httpcore2.NetworkStream, deadline: _Deadline) -> None:
        self._stream, self._deadline = stream, deadline

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, self._deadline.seconds_left())

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._stream.write(buffer, self._deadline.seconds_left())

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore2.NetworkStream:
        secured = self._stream.start_tls(ssl_context, server_hostname, self._deadline.seconds_left())
        return _Stream(secured, self._deadline)

    def close(self) -> None:
        self._stream.close()

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)


class _Backend(httpcore2.NetworkBackend):
    def __init__(self, deadline: _Deadline, pinned: list[str]) -> None:
        self._deadline, self._pinned = deadline, pinned

    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore2.NetworkStream:
        *others, last = self._pinned or addresses.resolve(host, port)
        for address in others:
            try:
                return self._connect(address, port)
            except (httpcore2.ConnectError, httpcore2.ConnectTimeout):
                continue
        return self._connect(last, port)

    def _connect(self, address: str, port: int) -> httpcore2.NetworkStream:
        seconds = min(CONNECT_SECONDS, self._deadline.seconds_left())
        return _Stream(httpcore2.SyncBackend().connect_tcp(address, port, seconds), self._deadline)
