"""Relays MCP between stdio and the daemon, and hides a daemon restart from the agent.

Every tool is safe to repeat, so after a restart the handshake and the unanswered requests are simply sent again.
"""

import json
import os
import select
import socket
import sys
from contextlib import suppress
from typing import Any

from codelode.contract.connection import connect
from codelode.contract.errors import Code, CodelodeError, explained
from codelode.contract.framing import INTERNAL_ERROR, MAX_REQUEST_BYTES, Framer, Refusal, encode, error_reply

MAX_RESENDS = 5
FAREWELL_S = 10  # How long answers may still arrive once the agent has closed our input.
REPLAY_ID = "codelode-replay"


def serve_stdio(project: str) -> None:
    with suppress(BrokenPipeError):
        _Relay(project).run()


class _Lines:
    def __init__(self, descriptor: int, limit: float = float("inf")) -> None:
        self.descriptor, self._framer = descriptor, Framer(limit)

    def fileno(self) -> int:
        return self.descriptor

    def read(self) -> list[bytes] | None:
        """The lines that are complete now, or None at the end of the stream."""
        try:
            data = os.read(self.descriptor, 1 << 20)
        except ConnectionError:
            data = b""
        lines = []
        for message in self._framer.feed(data):
            if isinstance(message, Refusal):
                _write(message.reply)
            else:
                lines.append(message)
        return lines if data else None


class _Relay:
    def __init__(self, project: str) -> None:
        self.project = project
        self.daemon: tuple[socket.socket, _Lines] | None = None
        self.handshake: list[bytes] = []
        self.unanswered: dict[str, dict[str, Any]] = {}
        self.resends = 0

    def run(self) -> None:
        agent: _Lines | None = _Lines(0, MAX_REQUEST_BYTES)
        while agent or self.awaited():
            sources = [source for source in (agent, self.daemon and self.daemon[1]) if source]
            ready = select.select(sources, [], [], None if agent else FAREWELL_S)[0]
            if not ready:
                return
            lines = ready[0].read()
            if ready[0] is agent:
                agent = agent if lines is not None else None
                for line in lines or ():
                    self.from_agent(line)
            elif lines is None:
                self.lost_daemon()
            else:
                for line in lines:
                    self.from_daemon(line)

    def awaited(self) -> bool:
        """A subscription stays open for good, and is no reason to revive a daemon that was stopped."""
        return any(request["method"] != "subscriptions/listen" for request in self.unanswered.values())

    def from_agent(self, line: bytes) -> None:
        message = _parsed(line)
        if "method" in message and type(message.get("id")) in (int, str):
            self.unanswered[repr(message["id"])] = message
            if not self.daemon:
                return self.reconnect()
        elif message.get("method") == "notifications/cancelled" and isinstance(message.get("params"), dict):
            self.unanswered.pop(repr(message["params"].get("requestId")), None)
        return self.send(line)

    def from_daemon(self, line: bytes) -> None:
        message = _parsed(line)
        if message.get("id") == REPLAY_ID:
            return
        if "method" not in message and (request := self.unanswered.pop(repr(message.get("id")), None)):
            self.resends = 0
            if request["method"] == "initialize" and "result" in message:
                initialized = {"jsonrpc": "2.0", "method": "notifications/initialized"}
                self.handshake = [encode({**request, "id": REPLAY_ID}), encode(initialized)]
        _write(line)

    def lost_daemon(self) -> None:
        if self.daemon:
            self.daemon[0].close()
        self.daemon = None
        if self.awaited():
            self.resends += 1
            if self.resends <= MAX_RESENDS:
                self.reconnect()
            else:
                self.fail(CodelodeError(Code.DAEMON_UNAVAILABLE, "the daemon keeps exiting", "Run `codelode doctor`."))

    def reconnect(self) -> None:
        try:
            connection = connect(self.project)
        except (CodelodeError, OSError) as error:
            self.fail(explained(error))
        else:
            self.daemon = connection, _Lines(connection.fileno())
            self.send(b"".join([*self.handshake, *map(encode, self.unanswered.values())]))

    def send(self, data: bytes) -> None:
        if self.daemon:
            with suppress(ConnectionError):  # The next read reports it.
                self.daemon[0].sendall(data)

    def fail(self, error: CodelodeError) -> None:
        print(f"codelode: {error}", file=sys.stderr)
        for request in self.unanswered.values():
            _write(error_reply(request["id"], INTERNAL_ERROR, error))
        self.unanswered.clear()
        self.resends = 0


def _parsed(line: bytes) -> dict[str, Any]:
    """Judging a malformed line is left to the daemon."""
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) else {}


def _write(line: bytes) -> None:
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()
