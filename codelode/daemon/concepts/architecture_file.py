"""Writes a project's ARCHITECTURE.md. Its first line holds a digest of the rest, by which we know our own work."""

import os
import stat
from pathlib import Path

import xxhash

from codelode.contract.decoding import decode
from codelode.contract.errors import Code, CodelodeError
from codelode.contract.files import replace_file

NAME = "ARCHITECTURE.md"
_OPENING = "<!-- Written by `codelode architecture`, which leaves this file alone once it has been edited."


def write_document(root: str, document: str) -> bool:
    """False if nothing had to change."""
    path = Path(root, NAME)
    if path.is_symlink() or (path.exists() and not path.is_file()):  # A cloned repository may aim a link anywhere.
        raise _refusal(path, "it is not a regular file")
    if path.exists():
        first_line, _, body = decode(path.read_bytes()).partition("\n")
        if first_line != _seal(body):
            raise _refusal(
                path, "it has been edited" if first_line.startswith(_OPENING) else "codelode did not write it"
            )
        if body == document:
            return False
    # The daemon's umask is private, and would be wrong for a file that is to be shared like its folder.
    replace_file(str(path), f"{_seal(document)}\n{document}".encode(), stat.S_IMODE(os.stat(root).st_mode) & 0o664)
    return True


def _seal(body: str) -> str:
    return f"{_OPENING} {xxhash.xxh3_64_hexdigest(body.encode())} -->"


def _refusal(path: Path, why: str) -> CodelodeError:
    next_step = "Move it away, or use --print to put the document elsewhere."
    return CodelodeError(Code.BAD_FILE, f"{path} was left as it is, because {why}", next_step)
