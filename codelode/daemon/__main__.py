"""The daemon's life: take the lock, open the socket, serve, checkpoint and exit.

The socket opens before anything heavy is imported, so clients queue on it and a second daemon leaves at once.
"""

import os
import socket
import sys
import time
from contextlib import suppress

from codelode.contract import paths
from codelode.contract.connection import START_TIMEOUT_S, dial, has_successor, try_lock
from codelode.contract.display import printable
from codelode.contract.environment import recall_environment
from codelode.contract.errors import Code, CodelodeError, explained

MAX_LOG_BYTES = 5_000_000
SYSTEMD_DESCRIPTOR = 3


def main() -> int:
    if sys.getfilesystemencoding() != "utf-8":  # File names must not depend on the locale of whoever came first.
        os.execve(sys.executable, paths.module_command("codelode.daemon"), {**os.environ, "PYTHONUTF8": "1"})
    os.umask(0o077)
    if home := paths.custom_home():
        os.environ["CODELODE_HOME"] = home
    os.chdir("/")
    # numpy's products here are tiny, and its thread pool would only spin.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    try:
        activated = os.environ.pop("LISTEN_PID", "") == str(os.getpid())
        if has_successor() and not activated:
            print("codelode: a newer daemon is starting", file=sys.stderr)
            return 0
        if (lock := _become_the_daemon(activated)) is None:
            print("codelode: a daemon is running already", file=sys.stderr)
            return 0
        recall_environment()
        _run(activated, lock)
    except Exception as error:
        print(printable(f"codelode: {explained(error).message}"), file=sys.stderr)
        return 1
    return 0


def _become_the_daemon(activated: bool) -> int | None:
    """The lock is held until this process has exited. A daemon that is shutting down is waited for."""
    deadline = time.monotonic() + START_TIMEOUT_S
    while activated or not (rival := dial()):
        if (lock := try_lock()) is not None:
            os.ftruncate(lock, 0)
            os.write(lock, str(os.getpid()).encode())
            return lock
        if time.monotonic() > deadline:
            cause = f"another process holds {paths.lock_file()} but does not answer"
            raise CodelodeError(Code.DAEMON_UNAVAILABLE, cause, "End that process.")
        time.sleep(0.02)
    rival.close()
    return None


def _run(activated: bool, lock: int) -> None:
    from codelode.contract.settings import load_settings
    from codelode.daemon.registry import load_registry

    settings, registry = load_settings(), load_registry()
    listener = socket.socket(fileno=SYSTEMD_DESCRIPTOR) if activated else _listen()
    listener.set_inheritable(False)
    _start_log()
    held = {paths.lock_file(): os.fstat(lock).st_ino}
    held |= {} if activated else {paths.socket_file(): os.stat(paths.socket_file()).st_ino}

    def is_reachable() -> bool:
        """Not once the state folder has been deleted: clients would then start a second daemon, or wait for ever."""
        try:
            return all(os.stat(path).st_ino == inode for path, inode in held.items())
        except (FileNotFoundError, NotADirectoryError):
            return False

    import asyncio
    import gc
    import threading

    gc.disable()  # Imports make many objects and no garbage.
    from codelode.daemon.indexing.parsers import Parsers

    parsers = Parsers(settings.affordable_workers, settings.cpu_percent)
    if not registry:  # A build is sure to come, and they can start while we import.
        parsers.for_builds.warm()
    from codelode.daemon.projects import Projects
    from codelode.daemon.server import serve
    from codelode.daemon.upkeep import keep_up

    gc.freeze()
    gc.set_threshold(20_000, 20, 20)
    gc.enable()
    sys.setswitchinterval(0.001)  # SQLite gives up the GIL for every row, and has to win it back.
    projects = Projects(settings, registry, parsers)
    threading.Thread(target=projects.open_registered, daemon=True).start()
    threading.Thread(target=keep_up, args=[projects, is_reachable], name="upkeep", daemon=True).start()
    try:
        asyncio.new_event_loop().run_until_complete(serve(listener, projects))  # `run` would wait for stuck calls.
    finally:
        if not activated and is_reachable():
            _remove_socket()
        listener.close()
        projects.close()


def _listen() -> socket.socket:
    _remove_socket()  # We hold the lock, so it is a dead daemon's.
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(paths.socket_file())
    os.chmod(paths.socket_file(), 0o600)
    listener.listen(128)
    return listener


def _remove_socket() -> None:
    with suppress(FileNotFoundError):
        os.unlink(paths.socket_file())


def _start_log() -> None:
    import logging
    from logging.handlers import RotatingFileHandler

    handlers: list[logging.Handler] = [
        RotatingFileHandler(paths.log_file(), maxBytes=MAX_LOG_BYTES, backupCount=1, errors="replace")
    ]
    if sys.stderr.isatty():
        handlers.append(logging.StreamHandler())
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s", handlers=handlers)
    logging.captureWarnings(True)


if __name__ == "__main__":
    status = main()
    sys.stderr.flush()
    os._exit(status)  # Everything is on disk, and a model may still be loading on another thread.
