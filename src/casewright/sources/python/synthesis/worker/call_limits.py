"""Limits what one call of the user's code may do. It catches accidents, and is no sandbox.

Python's audit events name an effect, on any system. Below them, `seccomp` stops what has none.
"""

import _socket
import builtins
import functools
import inspect
import io
import multiprocessing
import os
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import Any

from casewright.runtime.seccomp import WRITING, install_filter
from casewright.sources.python.synthesis.jobs import REFUSED
from casewright.sources.python.synthesis.worker.scratch_folder import (
    STAT_EVENT,
    ScratchFolder,
)

TOO_SLOW = "it takes too long"
READ_EVENTS = ("open", "os.listdir", "os.scandir")
_MEMORY, _LARGEST_FILE = 4 << 30, 256 << 20
_WRITES, _CHANGES = "writes a file outside its temporary folder", "changes files"
_EMULATED_PAIR = (
    getattr(socket.socketpair, "__code__", None) if not hasattr(_socket, "socketpair") else None
)
"""The code that connects a pair of sockets over loopback, where the system cannot make one."""
_FILES = "chflags chmod chown link mkdir remove removexattr rename rmdir setxattr symlink truncate"
_UNAUDITED = ("mkfifo", "mknod")
_PROCESSES = "exec fork forkpty kill killpg posix_spawn spawn startfile system"
_STARTS = "starts or signals a process"
_EFFECTS = {
    **{f"os.{name}": _CHANGES for name in (*_FILES.split(), "utime", *_UNAUDITED)},
    **{f"os.{name}": _STARTS for name in _PROCESSES.split()},
    **dict.fromkeys(["subprocess.Popen", "webbrowser.open", "signal.pthread_kill"], _STARTS),
    **{f"winreg.{name}": "changes the registry" for name in ("CreateKey", "DeleteKey", "SetValue")},
    "syslog.syslog": "writes to the system's log",
    "builtins.breakpoint": "starts a debugger",
}


class Stopped(BaseException):
    """Ends a call that met a limit. It is no `Exception`, so the user's handlers let it pass."""


def _effect(event: str, arguments: tuple[Any, ...]) -> str | None:
    match event:
        case "open":
            path, _, flags = arguments
            return _WRITES if flags & WRITING and path != os.devnull else None
        case "sqlite3.connect":
            return None if arguments[0] == ":memory:" else "opens a database"
        case "socket.__new__" if arguments[1] == getattr(socket, "AF_UNIX", None):
            return None  # asyncio wakes itself through a pair of these.
    is_network = event.startswith("socket.") and event != "socket.gethostname"
    if is_network and _EMULATED_PAIR:
        callers = (frame.f_code for frame, _ in traceback.walk_stack(sys._getframe()))
        is_network = _EMULATED_PAIR not in callers
    return "uses the network" if is_network else _EFFECTS.get(event)


def _is_finalising() -> bool:
    """Whether a `__del__` is running, as one of the user's may when its call is long over."""
    return any(f.f_code.co_name == "__del__" for f, _ in traceback.walk_stack(sys._getframe()))


def importing_frame(frame: FrameType) -> FrameType | None:
    """The frame of the innermost module or class being defined, if an import is under way."""
    files = (f for f, _ in traceback.walk_stack(frame) if not f.f_code.co_filename.startswith("<"))
    defining = [f for f in files if not f.f_code.co_flags & inspect.CO_OPTIMIZED]
    return defining[0] if any(f.f_code.co_name == "<module>" for f in defining) else None


def open_as_null(is_redirected: Callable[[str], bool]) -> None:
    """Have `open` and `os.open` give the null device for some paths, without opening it anew."""
    null, open_file, open_descriptor = os.open(os.devnull, os.O_RDWR), io.open, os.open

    def is_null(path: Any) -> bool:
        return isinstance(path, str | bytes | os.PathLike) and is_redirected(os.fsdecode(path))

    @functools.wraps(open_file)
    def file_or_null(file: Any, *arguments: Any, **options: Any) -> Any:
        if is_null(file):
            options["opener"] = lambda *_: os.dup(null)
        return open_file(file, *arguments, **options)

    @functools.wraps(open_descriptor)
    def descriptor_or_null(path: Any, *arguments: Any, **options: Any) -> int:
        return os.dup(null) if is_null(path) else open_descriptor(path, *arguments, **options)

    builtins.open = io.open = file_or_null
    os.open = descriptor_or_null


def _confine(scratch: ScratchFolder, may_fork: bool) -> bool:
    for name in (name for name in _UNAUDITED if hasattr(os, name)):
        setattr(os, name, functools.partial(_audited, f"os.{name}"))
    # Two harmless things that the filter would take for writing: a lock is a file in /dev/shm.
    open_as_null(lambda path: path == os.devnull)
    vars(multiprocessing).update(Lock=threading.Lock, RLock=threading.RLock)
    return install_filter(
        scratch.open_descriptor, may_fork=may_fork, may_listen=bool(_EMULATED_PAIR)
    )


def _audited(event: str, *arguments: object, **options: object) -> None:
    sys.audit(event, *arguments)


class CallLimiter:
    def __init__(self, project: Path, *, side_effects: bool, may_fork: bool) -> None:
        self._project = project
        self.obstacle: str | None = None
        """Why the latest call was stopped, even if it swallowed the exception."""
        self.is_cpu_time_spent = False
        """Whether it was too slow by the processor's time, and not just by the clock."""
        self._limiting, self._side_effects, self._is_wary = False, side_effects, False
        self.blocks_effects = not side_effects
        self.scratch = ScratchFolder(has_links=side_effects)
        self.scratch.is_watching = lambda: self._limiting and not importing_frame(sys._getframe())
        self.folder = self.scratch.start
        """The current folder when a run starts."""
        sys.dont_write_bytecode = True
        sys.addaudithook(self._audit)
        if sys.platform != "win32":
            import resource

            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_FSIZE, (_LARGEST_FILE, _LARGEST_FILE))
            signal.signal(signal.SIGXFSZ, self._overflowed)
            signal.signal(signal.SIGALRM, self._alarm)
            signal.signal(signal.SIGPROF, self._alarm)
            signal.signal(signal.SIGSYS, self._refused)
        self.is_confined = not side_effects and _confine(self.scratch, may_fork)
        """Whether the kernel keeps this process from changing files outside the scratch folder."""

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        ours = not self._limiting and threading.current_thread() is threading.main_thread()
        if ours and not (_effect(event, arguments) and _is_finalising()):
            return
        if event in READ_EVENTS or event == "os.chdir":
            self.scratch.note_lookup("." if arguments[0] is None else arguments[0])
        if event == "os.chdir":  # Its test has to change folder too, so as to be taken back.
            self.scratch.note_lookup(".")
        if not self.blocks_effects:
            return
        effect = _effect(event, arguments)
        if effect and not (effect in (_WRITES, _CHANGES) and self.scratch.is_vetted):
            if self._side_effects:
                self._stop(f"it {effect}, which a made-up variable, file or time may not cause")
            self._stop(f"it {effect}, which needs --allow-side-effects")
        if (event in READ_EVENTS or event == STAT_EVENT) and self._is_foreign_descriptor(
            arguments[0]
        ):
            self._stop("it takes a number for a file descriptor")
        if event in READ_EVENTS and self._is_project_relative(arguments[0]):
            self._stop("it reads a file that the project has, and the scratch folder has not")

    def _is_foreign_descriptor(self, file: object) -> bool:
        """Whether a file is given by a number, which could stand for one of pytest's."""
        is_foreign = isinstance(file, int) and file not in self.scratch.opened
        return is_foreign and self.scratch.is_watching()

    def _is_project_relative(self, path: object) -> bool:
        with suppress(OSError, TypeError, ValueError):
            name = Path(os.fsdecode(path))  # type: ignore[arg-type]
            is_made_up = self.scratch.path and ".." not in name.parts and self.scratch.is_watching()
            return not (name.is_absolute() or is_made_up) and (self._project / name).exists()
        return False

    def _alarm(self, number: int, frame: object) -> None:
        if self._limiting:
            self.is_cpu_time_spent |= number != signal.SIGALRM
            self._stop(TOO_SLOW)

    def _overflowed(self, number: int, frame: object) -> None:
        if self._limiting:
            self._stop("it writes too large a file")

    def _refused(self, number: int, frame: object) -> None:
        self.obstacle = self.obstacle or REFUSED
        if self._limiting:
            raise Stopped(self.obstacle)

    def _stop(self, why: str) -> None:
        self.obstacle = why
        raise Stopped(why)

    def reset(self) -> None:
        """Make ready for another run."""
        self.blocks_effects = self._is_wary or not self._side_effects
        os.chdir(self.folder)
        self.scratch.remove()
        if self._side_effects:
            os.chdir(self.scratch.create())

    @contextmanager
    def confining(self, wanted: bool) -> Iterator[None]:
        """Block the side effects of the runs within, even if the user allows them."""
        self._is_wary = wanted
        try:
            yield
        finally:
            self._is_wary = False

    @contextmanager
    def limiting(self, seconds: float, cpu_seconds: float = 0) -> Iterator[None]:
        """Stop the code within after `seconds` by the clock, or any `cpu_seconds` of work."""
        self.obstacle, self._limiting, self.is_cpu_time_spent = None, True, False
        try:
            if sys.platform != "win32":
                signal.setitimer(signal.ITIMER_REAL, seconds, 0.05)
                signal.setitimer(signal.ITIMER_PROF, cpu_seconds, 0.05)
            yield
        finally:
            self._limiting = False
            if sys.platform != "win32":
                signal.setitimer(signal.ITIMER_REAL, 0)
                signal.setitimer(signal.ITIMER_PROF, 0)
