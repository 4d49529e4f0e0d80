"""What went wrong with a request: the cause and the next step for the user, and whether to try again."""

import json
import re
import time
from email.utils import mktime_tz, parsedate_tz
from enum import Enum, auto
from typing import Any

from httpx2 import Headers

from codelode.contract.errors import Code, CodelodeError
from codelode.models.providers.account import Account

MAX_WAIT_S = 3600
RESTART = "then restart the daemon."
RETRIED = "It is tried again by itself."


class Kind(Enum):
    BUSY = auto()  # The same request may succeed later.
    BROKEN = auto()  # So may this, unless the request itself is what breaks the server.
    REFUSED = auto()  # For what it holds, or as every request would be.
    HOPELESS = auto()  # Until the user acts.


class ProviderError(CodelodeError):
    def __init__(self, kind: Kind, cause: str, next_step: str, status: int = 0, wait_s: float | None = None) -> None:
        super().__init__(Code.MODEL_UNAVAILABLE, cause, next_step)
        self.kind, self.status, self.wait_s = kind, status, wait_s

    def again(self) -> "ProviderError":
        """An exception that is raised many times keeps every traceback."""
        return ProviderError(self.kind, self.cause, self.next_step, self.status, self.wait_s)


def no_answer(account: Account, kind: Kind, what: str, status: int = 0) -> ProviderError:
    next_step = f"Check the server, the network and `{account.url_setting}`. {RETRIED}"
    return ProviderError(kind, f"{account.label} {what}", next_step, status)


def bad_answer(account: Account) -> ProviderError:
    next_step = f"Check that `{account.url_setting}` is the base URL of the API, and that the model suits the task."
    return ProviderError(Kind.REFUSED, f"{account.label} gave a reply that its API does not provide for", next_step)


def error_answer(account: Account, status: int, headers: Headers, body: str) -> ProviderError:
    label, url_setting = account.label, f"`{account.url_setting}`"
    cause = f"{label} answered HTTP {status}" + (f": {said}" if (said := account.quoted(_message(body))) else "")
    wait_s = _asked_wait(headers, body)
    if 300 <= status < 400:
        kind, cause = Kind.HOPELESS, f"{label} redirects (HTTP {status}), and neither code nor key follows a redirect"
        next_step = f"Set {url_setting} to the final address, {RESTART}"
    elif status == 401 or "API_KEY_INVALID" in body:  # Gemini's status for this is 400.
        kind, next_step = Kind.HOPELESS, f"Put a valid key in `{account.key_setting}`, {RESTART}"
        cause = f"{label} " + (f"rejects the key in {account.key_origin}" if account.key_origin else "wants a key")
    elif status == 402 or (status == 429 and "insufficient_quota" in body):
        kind, next_step = Kind.HOPELESS, "Check the account's credit and spending limit."
    elif status in (429, 503) or (status >= 500 and wait_s is not None):
        kind, next_step = Kind.BUSY, f"It asks for a wait of {wait_s:.0f} s. {RETRIED}" if wait_s else RETRIED
    elif status == 408 or status >= 500:
        kind, next_step = Kind.BROKEN, RETRIED
    elif status in (404, 405):
        kind, next_step = Kind.HOPELESS, f"{account.service.if_not_found} and {url_setting}, {RESTART}"
    elif status == 403:  # A firewall in front of the service may take some code for an attack.
        kind, next_step = Kind.REFUSED, f"Check that the key in `{account.key_setting}` may use this model."
    else:
        kind, next_step = Kind.REFUSED, f"Check the model's name, its kind and the setting `dimensions`, {RESTART}"
    return ProviderError(kind, cause, next_step, status, wait_s)


def _message(body: str) -> str:
    """From `error.message` (OpenAI, Gemini), `detail` (Voyage), `error` (Ollama, TEI) or plain text."""
    found: Any
    try:
        found = json.loads(body)
    except (ValueError, RecursionError):
        return "" if body.lstrip().startswith("<") else body
    while isinstance(found, dict):
        found = found.get("error") or found.get("message") or found.get("detail")
    return str(found or "")


def _asked_wait(headers: Headers, body: str) -> float | None:
    number, after = r"\d+(?:\.\d+)?", headers.get("Retry-After", "").strip()
    if re.fullmatch(number, milliseconds := headers.get("Retry-After-Ms", "")):
        seconds = float(milliseconds) / 1000
    elif re.fullmatch(number, after):
        seconds = float(after)
    elif delay := re.search(rf'"retryDelay":\s*"({number})s"', body):  # Gemini's way.
        seconds = float(delay[1])
    elif (date := parsedate_tz(after)) and 0 < date[0] < 10_000:
        seconds = mktime_tz(date) - time.time()
    else:
        return None
    return min(max(seconds, 0), MAX_WAIT_S)
