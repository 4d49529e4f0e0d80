"""Single HTTP exchanges with a provider.

They run on an event loop of their own. httpx's timeouts start afresh with each byte and leave out the name look-up,
while a task can be given a true deadline, and can go on after its caller has stopped waiting.
"""

import asyncio
import json
import logging
import threading
from concurrent.futures import Future
from typing import Any

import httpx2

from codelode import __version__
from codelode.contract.errors import Code, CodelodeError
from codelode.models.providers.account import Account
from codelode.models.providers.failures import Kind, bad_answer, error_answer, no_answer
from codelode.models.providers.services import Call

CONNECT_S = 10
MAX_REPLY_BYTES = 64_000_000

for library in ("httpx2", "httpcore2"):  # Below this level they log a reply's headers, which may echo the key.
    logging.getLogger(library).setLevel(logging.WARNING)


class Connection:
    def __init__(self, account: Account) -> None:
        self._account = account
        try:
            self._client = httpx2.AsyncClient(
                headers={"User-Agent": f"codelode/{__version__}", **account.headers},
                timeout=httpx2.Timeout(None, connect=CONNECT_S),
                follow_redirects=False,
                # With a transport of its own, a client takes no proxy from the environment.
                transport=httpx2.AsyncHTTPTransport() if account.is_loopback else None,
            )
        except (ValueError, ImportError, OSError, httpx2.InvalidURL):
            cause = "the proxy or the certificates named in the environment cannot be used"
            next_step = "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE; a proxy has to be an http or https one."
            raise CodelodeError(Code.MODEL_UNAVAILABLE, cause, next_step) from None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="provider", daemon=True)
        self._thread.start()

    def send(self, call: Call) -> Future[Any]:
        """The reply's JSON, or a ProviderError."""
        return asyncio.run_coroutine_threadsafe(self._exchange(*call), self._loop)

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._finish(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _finish(self) -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._client.aclose()

    async def _exchange(self, path: str, body: dict[str, Any] | None) -> Any:
        account, seconds, content = self._account, self._account.service.seconds, bytearray()
        try:
            async with (
                asyncio.timeout(seconds),
                self._client.stream("POST" if body else "GET", account.url + path, json=body) as response,
            ):
                async for piece in response.aiter_bytes():
                    content += piece
                    if len(content) > MAX_REPLY_BYTES:
                        raise bad_answer(account)
        except TimeoutError:
            raise no_answer(account, Kind.BROKEN, f"did not answer within {seconds:g} s", status=408) from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            raise no_answer(account, Kind.BUSY, f"cannot be reached ({self._reason(error)})") from None
        except (httpx2.HTTPError, OSError) as error:
            raise no_answer(account, Kind.BROKEN, f"broke off its reply ({self._reason(error)})") from None
        if response.status_code != 200:
            raise error_answer(account, response.status_code, response.headers, content.decode(errors="replace"))
        try:
            return json.loads(content)
        except (ValueError, RecursionError):
            raise bad_answer(account) from None

    def _reason(self, error: Exception) -> str:
        return self._account.quoted(str(error)) or type(error).__name__
