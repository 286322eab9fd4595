"""The hooks by which a recorder acts as code is loaded, and as the process forks or ends."""

import atexit
import functools
import os
import runpy
import signal
import sys
import time
from _thread import get_ident, start_new_thread
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType
from typing import Any

Measure = Callable[[str, str], CodeType | None]
"""From a file and the name of its module to instrumented code, if that file is measured."""


def on_load(measure: Measure) -> None:
    """Instrument on import. The loader is changed, so that `spec_from_file_location` counts too."""
    get_code = SourceFileLoader.get_code
    standard = {name: getattr(SourceFileLoader, name) for name in ("get_data", "source_to_code")}

    @functools.wraps(get_code)
    def measured_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        plain = all(getattr(getattr(self, n), "__func__", None) is f for n, f in standard.items())
        return (plain and measure(os.fspath(self.path), fullname)) or get_code(self, fullname)

    def measured_compile(source: bytes, filename: str, mode: str) -> Any:
        return measure(os.fsdecode(filename), "") or compile(source, filename, mode)

    SourceFileLoader.get_code = measured_code  # type: ignore[method-assign, assignment]
    # `run_path` has no loader, and is how multiprocessing runs a script in a spawned process.
    vars(runpy)["compile"] = measured_compile


def on_exit(save: Callable[[], None]) -> None:
    """Save at exit, and before `os._exit` and `os.exec*`."""
    atexit.register(save)

    def saving_first(leave: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(leave)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            with suppress(BaseException):  # Whatever happens, a forked child must not live on.
                save()
            return leave(*arguments, **keywords)

        wrapper.__module__ = "os"  # Where pickle will find it.
        return wrapper

    for name in ("_exit", "execv", "execve"):
        setattr(os, name, saving_first(getattr(os, name)))


def on_termination(save: Callable[[], None]) -> None:
    """Save on SIGTERM, which ends pools and servers. The program's own handler is left alone."""

    def terminated(number: int, frame: FrameType | None) -> None:
        with suppress(BaseException):
            save()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, terminated)
    if util := sys.modules.get("multiprocessing.util"):  # It calls back only in its own workers.
        util.register_after_fork(_wake_on_termination, lambda wake: wake())
    elif "--multiprocessing-fork" in sys.orig_argv and sys.platform != "win32":
        _wake_on_termination()


def _ignore(number: int, frame: FrameType | None) -> None:
    """A handler that does nothing. Unlike `SIG_IGN`, it interrupts a wait."""


def _wake_on_termination() -> None:
    """After SIGTERM, interrupt the main thread with a harmless signal, so that its handler runs.

    Python misses a signal that comes just as it starts or resumes a wait, as a pool's workers do on
    a lock that the pool takes to end them. Only such workers get this thread and wake-up file,
    since `os.fork` and event loops warn of them.
    """

    def watch() -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        with suppress(OSError):
            while numbers := os.read(reading, 512):
                for attempt in range(10 if signal.SIGTERM in numbers else 0):
                    time.sleep(0.05 * 2**attempt)
                    if signal.getsignal(signal.SIGURG) is _ignore:
                        signal.pthread_kill(main, signal.SIGURG)

    main, (reading, writing) = get_ident(), os.pipe()
    os.set_blocking(writing, False)
    signal.set_wakeup_fd(writing, warn_on_full_buffer=False)
    if signal.getsignal(signal.SIGURG) == signal.SIG_DFL:
        signal.signal(signal.SIGURG, _ignore)
    start_new_thread(watch, ())


def on_fork(in_child: Callable[[], None]) -> None:
    """Call this in each forked child. SIGTERM waits: Python forgets one that a new child caught."""
    masks: dict[int, set[int | signal.Signals]] = {}

    def hold() -> None:
        masks[get_ident()] = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])

    def release() -> None:
        if signal.SIGTERM not in masks.pop(get_ident(), [signal.SIGTERM]):
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])

    os.register_at_fork(after_in_child=in_child)
    os.register_at_fork(before=hold, after_in_parent=release, after_in_child=release)
