"""A second process that compiles into the cache, since one process can use only one core for it."""

from __future__ import annotations

import atexit
import contextlib
import subprocess
import sys
from pathlib import Path


def start_helper(module: str, function: str) -> None:
    """Call a function in another process, which ends with this one. Nothing may depend on it."""
    if not Path(sys.executable or "").name.lower().startswith("python"):
        return  # Python is frozen or embedded in some other program
    path, quiet = [str(entry) for entry in sys.path], subprocess.DEVNULL
    code = f"import sys; sys.path[:] = {path!r}; from {module} import {function}; {function}()"
    with contextlib.suppress(OSError):
        helper = subprocess.Popen(
            [sys.executable, "-c", code], stdin=quiet, stdout=quiet, stderr=quiet
        )
        atexit.register(_end, helper)


def _end(helper: subprocess.Popen[bytes]) -> None:
    helper.kill()  # numba puts a file in the cache only once it is whole
    helper.wait()
