"""Downloads for one order, within its limits of time and size. Follows redirects, and waits when a server asks."""

import threading
import time
from collections.abc import Callable
from email.utils import mktime_tz, parsedate_tz
from typing import Any, NamedTuple

from httpx2 import URL, Request, Response

from codelode import __version__
from codelode.contract.settings import Settings
from codelode.daemon.libraries.fetching.addresses import Origin, origin_of, parse
from codelode.daemon.libraries.fetching.connections import Connections
from codelode.daemon.libraries.fetching.failures import AbsentError, FetchError, LimitError

AGENT = "codelode"
MB = 1_000_000
MAX_REDIRECTS = 8
DOWNLOAD_SECONDS = 120
MAX_WAIT_SECONDS = 120
# For a 429 that names no time. Together they outlast the minute over which the ContextQMD registry counts requests.
BACKOFF_SECONDS = (1, 4, 16, 45)


class Download(NamedTuple):
    url: str  # After redirects.
    content: bytes
    media_type: str
    charset: str | None


class Web:
    """Safe to use from several threads."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self._connections, self._lock = settings, Connections(settings), threading.Lock()
        self._ends_at, self._bytes_left = time.monotonic() + settings.fetch_seconds, settings.fetch_mb * MB
        self._not_before: dict[Origin, float] = {}
        self._gap_seconds: dict[Origin, float] = {}

    def get(
        self,
        url: str,
        *,
        headers: Callable[[URL], dict[str, str]] = lambda _: {},
        max_mb: int | None = None,
        body: Any = None,
    ) -> Download:
        """`headers` is asked again at each redirect, and may refuse it by raising. With a `body`, posts it as JSON."""
        target = parse(url)
        for _ in range(MAX_REDIRECTS + 1):
            sent = {"User-Agent": f"{AGENT}/{__version__}", "Accept-Encoding": "gzip", **headers(target)}
            request = Request("GET" if body is None else "POST", target, headers=sent, json=body)
            response, content = self._send(request, max_mb)
            if not response.has_redirect_location:
                if (status := response.status_code) != 200:
                    raise (AbsentError if 400 <= status < 500 and status != 429 else FetchError)(
                        f"HTTP {status}", status
                    )
                media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
                return Download(str(target), content, media_type, response.charset_encoding)
            target = parse(response.headers["Location"], str(target))
        raise FetchError(f"more than {MAX_REDIRECTS} redirects")

    def pace(self, origin: Origin, gap_seconds: float) -> None:
        self._gap_seconds[origin] = gap_seconds

    def close(self) -> None:
        self._connections.close()

    def _send(self, request: Request, max_mb: int | None) -> tuple[Response, bytes]:
        origin = origin_of(request.url)
        for backoff in (*BACKOFF_SECONDS, 0):
            self._await_turn(origin)
            try:
                with self._connections.exchange(request, min(DOWNLOAD_SECONDS, self._seconds_left())) as response:
                    content = self._read(response, max_mb) if response.status_code == 200 else b""
            except FetchError:
                self._seconds_left()  # If the whole fetch ran out of time, that is the better reason.
                raise
            asked = _retry_after(response)
            if not (response.status_code == 429 or (response.status_code == 503 and asked is not None)):
                break
            with self._lock:
                until = time.monotonic() + (backoff if asked is None else asked)
                self._not_before[origin] = max(until, self._not_before[origin])
        return response, content

    def _await_turn(self, origin: Origin) -> None:
        while True:
            with self._lock:
                now, left = time.monotonic(), self._seconds_left()
                if (wait := self._not_before.get(origin, now) - now) <= 0:
                    self._not_before[origin] = now + self._gap_seconds.get(origin, 0)
                    return
            if wait > min(MAX_WAIT_SECONDS, left):
                raise FetchError(f"{origin.authority} asks for a wait of {wait:.0f} s")
            time.sleep(wait)

    def _seconds_left(self) -> float:
        if (left := self._ends_at - time.monotonic()) <= 0:
            raise LimitError(f"the limit of {self.settings.fetch_seconds} s (`fetch_seconds`)")
        return left

    def _read(self, response: Response, max_mb: int | None) -> bytes:
        # Nested encodings could expand without end between two pieces of output.
        if "," in response.headers.get("Content-Encoding", ""):
            raise FetchError("it is compressed more than once")
        content = bytearray()
        for piece in response.iter_bytes():  # httpx inflates at most 1 MiB at a time.
            with self._lock:
                self._bytes_left -= len(piece)
            if self._bytes_left < 0:
                raise LimitError(f"the limit of {self.settings.fetch_mb} MB (`fetch_mb`)")
            content += piece
            if max_mb and len(content) > max_mb * MB:
                raise FetchError(f"it is larger than {max_mb} MB")
        return bytes(content)


def _retry_after(response: Response) -> float | None:
    text = response.headers.get("Retry-After", "").strip()
    if text.isdecimal():
        return float(text)
    try:
        return max(0, mktime_tz(date) - time.time()) if (date := parsedate_tz(text)) else None
    except (ValueError, OverflowError):
        return None
