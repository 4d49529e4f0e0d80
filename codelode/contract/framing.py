"""Cuts a stream of JSON-RPC into messages, and refuses an oversized request without holding it in memory."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from codelode.contract.errors import Code, CodelodeError

MAX_REQUEST_BYTES = 4_000_000
INVALID_REQUEST, INTERNAL_ERROR = -32600, -32603
_KEPT_BYTES = 500  # At each end of an oversized message, where clients put its id.
_ID = rb'"id"\s*:\s*(-?\d+|"[^"\\]*")'


class Refusal(NamedTuple):
    reply: bytes


class Framer:
    def __init__(self, limit: float = MAX_REQUEST_BYTES) -> None:
        self._limit, self._rest, self._is_oversized = limit, bytearray(), False

    def feed(self, data: bytes) -> list[bytes | Refusal]:
        """The messages that are complete now."""
        messages: list[bytes | Refusal] = []
        for number, piece in enumerate(data.split(b"\n")):
            if number:
                line, self._rest = bytes(self._rest), bytearray()
                if self._is_oversized or line.strip():
                    messages.append(_refusal(line) if self._is_oversized else line + b"\n")
                self._is_oversized = False
            self._rest += piece
            if self._is_oversized or len(self._rest) > self._limit:
                self._is_oversized = True
                del self._rest[_KEPT_BYTES:-_KEPT_BYTES]
        return messages


def encode(message: dict[str, Any]) -> bytes:
    return json.dumps(message).encode() + b"\n"


def error_reply(request_id: object, code: int, error: CodelodeError) -> bytes:
    return encode({"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": str(error)}})


def _refusal(ends: bytes) -> Refusal:
    request_id, head, tail = None, ends[:_KEPT_BYTES].partition(b'"params"')[0], ends[-_KEPT_BYTES:]
    if found := re.search(_ID, head) or re.search(_ID + rb"[^{}]*\}\s*$", tail):
        with suppress(ValueError):
            request_id = json.loads(found[1])
    cause = f"the request is over the limit of {MAX_REQUEST_BYTES:,} bytes"
    return Refusal(error_reply(request_id, INVALID_REQUEST, CodelodeError(Code.BAD_ARGUMENT, cause, "Shorten it.")))
