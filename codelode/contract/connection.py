"""Connect to the daemon, starting it if none runs.

A connection opens with one JSON line each way: the client names its project, and the daemon gives its version and
process id. MCP follows, one message a line.
"""

import json
import os
import socket
import time
from typing import Any

from codelode import __version__
from codelode.contract import paths
from codelode.contract.errors import Code, CodelodeError

START_TIMEOUT_S = 30
MAX_STARTS = 3


def connect(project: str, *, admin: bool = False) -> socket.socket:
    """`admin` opens the tools that are for the command line only."""
    for _ in range(MAX_STARTS):  # A daemon that is shutting down accepts and then hangs up.
        connection = dial() or _start_daemon()
        greeting = greet(connection, {"project": project, "admin": admin})
        if greeting and not _is_outdated(greeting["version"]):
            return connection
        connection.close()
        if greeting:  # After an upgrade it would start parser processes from the new code.
            stop_daemon()
    raise _cannot_start(_last_log_line())


def stop_daemon() -> bool:
    """Returns once it has exited; False if none ran. It is asked through the socket, so no process id is trusted."""
    deadline, asked = time.monotonic() + 2 * START_TIMEOUT_S, None
    while (lock := try_lock()) is None:
        if not asked and (connection := dial()):
            with connection:
                asked = greet(connection, {"stop": True}).get("pid")
        elif asked and _lock_holder() != str(asked):
            return True
        if time.monotonic() > deadline:
            raise CodelodeError(Code.DAEMON_UNAVAILABLE, "the daemon did not stop", f"See {paths.log_file()}.")
        time.sleep(0.01)
    os.close(lock)
    return bool(asked)


def _lock_holder() -> str:
    """Changes when a busy client has started the next daemon before we saw the lock free."""
    with open(paths.lock_file()) as file:
        return file.read()


def _is_outdated(version: str) -> bool:
    theirs, ours = ([int(part) for part in text.split(".") if part.isdecimal()] for text in (version, __version__))
    return theirs < ours


def dial() -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(paths.socket_file())
    except OSError:
        connection.close()
        return None
    return connection


def greet(connection: socket.socket, hello: dict[str, Any]) -> dict[str, Any]:
    """The daemon's greeting, which is empty if it hung up."""
    try:
        connection.settimeout(START_TIMEOUT_S)
        connection.sendall(encode({"version": __version__, **hello}))
        with connection.makefile("rb") as stream:
            greeting: dict[str, Any] = json.loads(stream.readline() or "{}")
        connection.settimeout(None)
    except TimeoutError:
        cause = f"the daemon did not answer within {START_TIMEOUT_S} s"
        raise CodelodeError(Code.DAEMON_UNAVAILABLE, cause, f"See {paths.log_file()}.") from None
    except ConnectionError:
        return {}
    return greeting


def encode(message: dict[str, Any]) -> bytes:
    return json.dumps(message).encode() + b"\n"


def try_lock() -> int | None:
    """Take the lock that the running daemon holds until it has exited. Closing the descriptor releases it."""
    import fcntl

    paths.private_dir(paths.run_dir())
    descriptor = os.open(paths.lock_file(), os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def _start_daemon() -> socket.socket:
    import subprocess

    home = {"CODELODE_HOME": paths.run_dir()} if paths.custom_home() else {}  # It may have been relative.
    try:
        paths.private_dir(paths.run_dir())
        with open(paths.log_file(), "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as log:
            daemon = subprocess.Popen(
                paths.module_command("codelode.daemon"),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                env={**os.environ, **home},
                start_new_session=True,
            )
    except OSError as error:
        raise _cannot_start(str(error), "Make that folder writable, or set CODELODE_HOME to another.") from None
    deadline = time.monotonic() + START_TIMEOUT_S
    while not (connection := dial()):
        if daemon.poll():  # One that lost the race to another daemon exits with 0.
            raise _cannot_start(_last_log_line())
        if time.monotonic() > deadline:
            raise _cannot_start(f"it did not open its socket within {START_TIMEOUT_S} s")
        time.sleep(0.005)
    return connection


def _last_log_line() -> str:
    try:
        with open(paths.log_file(), errors="replace") as log:
            return log.read().strip().rpartition("\n")[2].removeprefix("codelode: ") or "it exited without a word"
    except OSError as error:
        return str(error)


def _cannot_start(cause: str, next_step: str = "") -> CodelodeError:
    next_step = next_step or f"Run `codelode doctor` or see {paths.log_file()}."
    return CodelodeError(Code.DAEMON_UNAVAILABLE, f"the daemon cannot start: {cause}", next_step)
