"""Writes a file so that a failure leaves the old one whole."""

import contextlib
import os
import signal
import stat
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

_FATAL = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


def replace_file(path: Path, data: bytes, check: Callable[[Path], object] | None = None) -> None:
    """Write `data` to the file that `path` leads to, keeping its links and its permissions.

    `check` gets the new file just before it takes the old one's place, and may raise.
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
    with _termination_deferred():
        try:
            scratch.touch(0o666 if mode is None else 0o600)
            scratch.write_bytes(data)
            if check:
                check(scratch)
            if mode is not None:
                scratch.chmod(stat.S_IMODE(mode))
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


@contextlib.contextmanager
def _termination_deferred() -> Iterator[None]:
    """Holds back SIGTERM and SIGHUP until the block ends. Only the main thread can do that."""
    is_main = threading.current_thread() is threading.main_thread()
    deferred = [n for n in _FATAL if is_main and signal.getsignal(n) == signal.SIG_DFL]
    received: list[int] = []
    for number in deferred:
        signal.signal(number, lambda number, frame: received.append(number))
    try:
        yield
    finally:
        for number in deferred:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
