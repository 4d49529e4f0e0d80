"""A name for a project that every clone of its repository shares."""

import re
import socket
from contextlib import suppress

from codelode.contract.errors import CodelodeError
from codelode.contract.git import run_git

# https://user@host:443/owner/name.git, ssh://git@host/owner/name and git@host:owner/name are one repository.
_REMOTE = re.compile(r"(?:\w+://)?(?:[^/]*@)?(?P<host>[^/:]*)(?::\d+(?=/))?[:/]*(?P<path>.*?)(?:\.git)?/*", re.DOTALL)


def repository_name(root: str) -> str:
    """A folder within a repository has other paths, and so another name. Without an origin, the name is local."""
    with suppress(CodelodeError):
        url = run_git(root, "config", "--get", "remote.origin.url").strip()
        if url and (remote := _REMOTE.fullmatch(url)):
            folder = run_git(root, "rev-parse", "--show-prefix").strip()
            return f"{remote['host']}/{remote['path']}".lower() + f" {folder!a}"
    return f"{socket.gethostname()} {root!a}"
