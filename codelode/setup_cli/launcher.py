"""The path by which other programs should start codelode."""

import os
import shutil
import sys
from pathlib import Path

from codelode.contract.errors import Code, CodelodeError


def launcher() -> str:
    """Links are not resolved: the installer's link survives an upgrade, while what it points at may not."""
    cache = Path(sys.prefix).parent
    if cache.name.startswith("archive-v") and (cache.parent / "CACHEDIR.TAG").exists():
        cause = "this copy of codelode lies in uv's cache, which may be emptied at any time"
        raise CodelodeError(Code.SERVICE_FAILED, cause, "Install it with `uv tool install` first.")
    own, on_path = os.path.abspath(sys.argv[0]), shutil.which("codelode")
    return os.path.abspath(on_path) if on_path and os.path.samefile(on_path, own) else own
