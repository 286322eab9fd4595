"""Holds back the signals that would end this process in the middle of writing a file."""

import contextlib
import signal
import threading
from collections.abc import Iterator

_FATAL = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


@contextlib.contextmanager
def termination_deferred() -> Iterator[None]:
    """SIGTERM and SIGHUP take effect after the block. Only the main thread can arrange that."""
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
