"""Writes a file so that a failure leaves the old one whole."""

import os
import stat
from collections.abc import Callable
from pathlib import Path

from casewright.runtime.signals import termination_deferred


def replace_file(path: Path, data: bytes, ready: Callable[[Path], object] | None = None) -> None:
    """Write `data` to the file that `path` leads to, keeping its links and its permissions.

    `ready` gets the new file just before it takes the old one's place, and may raise.
    """
    try:
        mode = path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        mode = None
    if mode is not None and not stat.S_ISREG(mode):  # A device or a pipe must stay one.
        path.write_bytes(data)
        return
    target = path.resolve()
    scratch = target.with_name(f".{target.name}.{os.getpid()}.part")
    target.parent.mkdir(parents=True, exist_ok=True)
    with termination_deferred():
        try:
            scratch.touch(0o666 if mode is None else 0o600)
            scratch.write_bytes(data)
            if ready:
                ready(scratch)
            if mode is not None:
                scratch.chmod(stat.S_IMODE(mode))
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
