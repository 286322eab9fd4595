"""Keeps two runs that end together from losing each other's data."""

import os
import sys
import time
from _thread import get_ident
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_STALE_SECONDS = 60
"""A lock of this age was left by a process that was killed."""
_POLL_SECONDS = 0.01
_held: set[tuple[int, Path]] = set()
"""A signal handler may save while its thread is saving, and must not wait for itself."""


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Waits until no other process is changing this data file, and keeps others out."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as release:
        if (holder := (get_ident(), path)) not in _held:
            _held.add(holder)
            release.callback(_held.discard, holder)
            if not _lock_by_system(path.parent, release):
                _lock_by_folder(path.with_name(f"{path.name}.lock"), release)
        yield


def _lock_by_system(folder: Path, release: ExitStack) -> bool:
    """Take a lock that ends with the process. Windows and some file servers have none to give."""
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        release.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    except OSError:
        return False
    return True


def _lock_by_folder(lock: Path, release: ExitStack) -> None:
    """Take a lock by making a folder, which only one process can do on any file system."""
    version, since = None, time.monotonic()
    while True:
        try:
            lock.mkdir()
        except (FileExistsError, PermissionError):  # Windows denies it during a removal.
            now = None
            with suppress(OSError):
                now = lock.stat().st_mtime_ns  # Only compared with itself: clocks may differ.
            if now != version:
                version, since = now, time.monotonic()
            elif time.monotonic() - since > (_STALE_SECONDS if now else 1):
                if not now:
                    raise
                with suppress(FileNotFoundError):
                    lock.rmdir()
            time.sleep(_POLL_SECONDS)
        else:
            release.callback(_remove, lock)
            return


def _remove(lock: Path) -> None:
    with suppress(OSError):
        lock.rmdir()
