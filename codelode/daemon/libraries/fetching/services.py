"""A JSON API at a URL from the settings. Its credentials go to that origin alone, and only with requests made here."""

from base64 import b64encode
from typing import Any, TypeVar
from urllib.parse import quote

from httpx2 import URL
from pydantic import TypeAdapter, ValidationError

from codelode.daemon.libraries.fetching.addresses import origin_of, parse
from codelode.daemon.libraries.fetching.failures import FetchError
from codelode.daemon.libraries.fetching.web import Download, Web

T = TypeVar("T")


class Service:
    def __init__(self, web: Web, url: str, token: str = "") -> None:
        self.url, self._web, self._origin = str(parse(url)).rstrip("/"), web, origin_of(parse(url))
        self._credentials = {}
        if token:
            self._credentials["Authorization"] = f"Token {token}"
        elif (login := URL(url)).userinfo:
            pair = f"{login.username}:{login.password}".encode()
            self._credentials["Authorization"] = f"Basic {b64encode(pair).decode()}"

    def ask(self, shape: type[T], path: str, body: Any = None) -> T:
        return validated(shape, self._web.get(f"{self.url}/{path}", headers=self._headers, body=body).content)

    def download(self, link: str) -> Download:
        return self._web.get(str(parse(link, f"{self.url}/")), headers=self._headers)

    def _headers(self, url: URL) -> dict[str, str]:
        return self._credentials if origin_of(url) == self._origin else {}


def validated(shape: type[T], content: bytes) -> T:
    try:
        return TypeAdapter(shape).validate_json(content)
    except ValidationError:
        raise FetchError("the reply is not the JSON that was expected") from None


def segment(text: str, safe: str = "") -> str:
    """Text as a part of a URL's path, which it cannot climb out of."""
    if {".", ".."} & set(text.split("/")):
        raise FetchError("a name has `.` or `..` as a part")
    return quote(text, safe=safe)
