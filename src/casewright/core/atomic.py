"""Writes a file so that a failure leaves the old one whole."""

import contextlib
import os
import stat
from collections.abc import Callable
from pathlib import Path


def replace_file(path: Path, data: bytes, ready: Callable[[Path], object] | None = None) -> None:
    """`ready` gets the new file just before it takes the old one's place, and may raise."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}.part")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        scratch.write_bytes(data)
        if ready:
            ready(scratch)
        with contextlib.suppress(FileNotFoundError):
            scratch.chmod(stat.S_IMODE(path.stat().st_mode))
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
