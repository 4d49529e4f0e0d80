"""Where a provider's requests go, and the secrets that go with them and nowhere else."""

import ipaddress
import os
import re
from base64 import b64encode

from httpx2 import URL, InvalidURL

from codelode.contract import paths
from codelode.contract.errors import Code, CodelodeError
from codelode.contract.settings import BASE_URL, HIDDEN, Settings
from codelode.models.providers.services import Service

QUOTED_CHARS = 300
TELLING_CHARS = 6  # A word that shares so many characters in a row with a secret may be a part of it.
ENCODED = re.compile(r"[A-Za-z0-9+=%]{20}")


class Account:
    def __init__(self, service: Service, settings: Settings) -> None:
        self.service = service
        self.url_setting, self.key_setting = f"provider_urls.{service.name}", f"provider_keys.{service.name}"
        given = self._parsed(settings.provider_urls.get(service.name) or service.url)
        url = given.copy_with(username=None, password=None)
        self.url, self.is_loopback = str(url).rstrip("/"), _is_loopback(url.host)
        self.label = f"{service.name} at {url.netloc.decode()}"
        key, self.key_origin = self._key(settings)

        self.headers: dict[str, str] = {}
        self._secrets = [key, given.username, given.password]
        if given.userinfo:
            login = b64encode(f"{given.username}:{given.password}".encode()).decode()
            self.headers["Authorization"] = f"Basic {login}"
            self._secrets.append(login)
        if key:
            self.headers[service.key_header[0]] = service.key_header[1] + key

    @property
    def notice(self) -> str | None:
        if self.is_loopback:
            return None
        how = "" if self.url.startswith("https:") else ", unencrypted"
        return f"code and queries leave this machine: they are sent to {self.label}{how}"

    def quoted(self, text: str) -> str:
        """Another's words, made safe to show. Servers echo keys whole, in part and encoded."""
        pieces = {
            secret[start : start + TELLING_CHARS]
            for secret in filter(None, self._secrets)
            for start in range(max(1, len(secret) - TELLING_CHARS + 1))
        }
        words = "".join(char if char.isprintable() else " " for char in text[: 10 * QUOTED_CHARS]).split()
        safe = (HIDDEN if ENCODED.search(word) or any(piece in word for piece in pieces) else word for word in words)
        return " ".join(safe)[:QUOTED_CHARS]

    def _parsed(self, text: object) -> URL:
        try:
            if isinstance(text, str) and BASE_URL.fullmatch(text) and ((url := URL(text)).port or 0) < 2**16:
                return url
        except InvalidURL:
            pass
        next_step = f"Use one such as {self.service.url}, with no query."
        raise CodelodeError(Code.MODEL_UNAVAILABLE, f"`{self.url_setting}` is not a base URL", next_step)

    def _key(self, settings: Settings) -> tuple[str, str]:
        """With the place that it came from. A key in the environment was meant for the provider's own URL only."""
        variables = self.service.key_variables if self.url == self.service.url else ()
        places = {f"`{self.key_setting}`": settings.provider_keys.get(self.service.name, "")}
        places |= {variable: os.environ.get(variable, "") for variable in variables}
        for origin, text in places.items():
            if key := text.strip():
                if not re.fullmatch(r"[!-~]+", key):
                    cause = f"the key in {origin} has spaces or characters outside ASCII"
                    raise CodelodeError(Code.MODEL_UNAVAILABLE, cause, "Copy it again, then restart the daemon.")
                return key, origin
        if variables:
            next_step = f"Set `{self.key_setting}` in {paths.settings_file()}, or {variables[0]}; restart the daemon."
            raise CodelodeError(Code.MODEL_UNAVAILABLE, f"{self.service.name} needs a key", next_step)
        return "", ""


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
