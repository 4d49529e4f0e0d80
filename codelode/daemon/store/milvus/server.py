"""The connection to Milvus, and its failures in words that hold no secret."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from codelode.contract import paths
from codelode.contract.errors import Code, CodelodeError
from codelode.contract.settings import HIDDEN, without_login

CONNECT_S = 5
MAX_CAUSE_CHARS = 300
_GRPC_OPTIONS = {"grpc.max_reconnect_backoff_ms": 5000}  # By default it comes to wait two minutes.


class Server:
    def __init__(self, uri: str, token: str) -> None:
        if not find_spec("pymilvus"):
            next_step = (
                "Run `uv tool install '.[milvus]'` in codelode's folder, "
                f"or remove `milvus_uri` from {paths.settings_file()}."
            )
            raise CodelodeError(Code.NOT_INSTALLED, "`milvus_uri` is set, but pymilvus is not installed", next_step)
        self.address, self._uri, self._token = without_login(uri), uri, token
        self.writing = threading.Lock()  # Milvus Lite takes one writer at a time.
        self._client: Any = None
        self._connecting = threading.Lock()

    @contextmanager
    def client(self) -> Iterator[Any]:
        """A `MilvusClient`, which reconnects by itself."""
        try:
            with self._connecting:
                self._client = self._client or self._connect()
            yield self._client
        except Exception as error:
            raise self._explained(error) from None  # The original may quote a secret.

    def close(self) -> None:
        if self._client:
            self._client.close()

    def _connect(self) -> Any:
        # Otherwise the import loads the nearest `.env` above the installation, which may be a project's.
        os.environ["PYTHON_DOTENV_DISABLED"] = "1"
        from pymilvus import MilvusClient

        for name in ("pymilvus", "pymilvus.milvus_client"):  # They print each failure raw, with a traceback.
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
        return MilvusClient(self._uri, token=self._token, timeout=CONNECT_S, dedicated=True, grpc_options=_GRPC_OPTIONS)

    def _explained(self, error: Exception) -> CodelodeError:
        status = _grpc_status(error)
        if status in ("UNAUTHENTICATED", "PERMISSION_DENIED"):
            cause, next_step = "refused the credentials", "Check `milvus_token` and its rights, and restart the daemon."
        elif status in ("UNAVAILABLE", "DEADLINE_EXCEEDED"):
            cause, next_step = "does not answer", "Check that it runs, and that `milvus_uri` is right."
        else:
            said, login = str(getattr(error, "message", error)), urlsplit(self._uri)
            for secret in filter(None, (self._token, self._token.partition(":")[2], login.password, login.username)):
                said = said.replace(secret, HIDDEN)
            cause, next_step = f"failed: {said[:MAX_CAUSE_CHARS]}", "If that lasts, see the server's log."
        return CodelodeError(Code.SERVICE_FAILED, f"Milvus at {self.address} {cause}", next_step)


def _grpc_status(error: BaseException | None) -> str:
    """pymilvus wraps gRPC's error in its own, and re-raises errors from themselves."""
    seen = set[int]()
    while error and id(error) not in seen:
        seen.add(id(error))
        if callable(code := getattr(error, "code", None)):
            return str(code().name)
        error = error.__context__ if error.__cause__ in (None, error) else error.__cause__
    return ""
