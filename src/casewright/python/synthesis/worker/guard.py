"""Limits what one call of the user's code may do. It catches accidents, and is no sandbox."""

import os
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

TOO_SLOW = "it takes too long"
_MEMORY = 4 << 30
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_TRUNC
_FILES = (
    "chflags chmod chown link mkdir remove removexattr rename rmdir setxattr symlink truncate utime"
)
_PROCESSES = "exec fork forkpty kill killpg posix_spawn spawn startfile system"
_EFFECTS = {
    **{f"os.{name}": "changes files" for name in _FILES.split()},
    **{f"os.{name}": "starts or signals a process" for name in _PROCESSES.split()},
    **dict.fromkeys(["subprocess.Popen", "webbrowser.open"], "starts or signals a process"),
    **dict.fromkeys(["signal.pthread_kill"], "starts or signals a process"),
    **dict.fromkeys(
        ["winreg.CreateKey", "winreg.DeleteKey", "winreg.SetValue"], "changes the registry"
    ),
    "syslog.syslog": "writes to the system's log",
    "builtins.input": "reads the keyboard",
    "builtins.breakpoint": "starts a debugger",
}


class Stopped(BaseException):
    """Not an `Exception`, so that the user's handlers let it pass."""


def _effect(event: str, arguments: tuple[Any, ...]) -> str | None:
    match event:
        case "open":
            path, _, flags = arguments
            return "writes a file" if flags & _WRITING and path != os.devnull else None
        case "sqlite3.connect":
            return None if arguments[0] == ":memory:" else "opens a database"
        case "socket.__new__" if arguments[1] == getattr(socket, "AF_UNIX", None):
            return None  # asyncio wakes itself through a pair of these.
    return (
        "uses the network"
        if event.startswith("socket.") and event != "socket.gethostname"
        else _EFFECTS.get(event)
    )


class Guard:
    def __init__(self, project: Path, *, side_effects: bool) -> None:
        self._project = project
        self.obstacle: str | None = None
        """Why the latest call was stopped, even if it swallowed the exception."""
        self._watching, self._side_effects, self._home = False, side_effects, Path.cwd()
        sys.dont_write_bytecode = True
        sys.addaudithook(self._audit)
        if sys.platform != "win32":
            import resource

            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
            signal.signal(signal.SIGALRM, self._alarm)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        ours = not self._watching and threading.current_thread() is threading.main_thread()
        if ours:
            return
        if not self._side_effects and (effect := _effect(event, arguments)):
            self._stop(f"it {effect}, which needs --allow-side-effects")
        if event in ("open", "os.listdir", "os.scandir") and self._is_projects(arguments[0]):
            self._stop("it reads a file that the project has, and the scratch folder has not")

    def _is_projects(self, path: object) -> bool:
        with suppress(OSError, TypeError, ValueError):
            name = Path(os.fsdecode(path))  # type: ignore[arg-type]
            return (
                not self._side_effects
                and not name.is_absolute()
                and (self._project / name).exists()
            )
        return False

    def _alarm(self, number: int, frame: object) -> None:
        if self._watching:
            self._stop(TOO_SLOW)

    def _stop(self, why: str) -> None:
        self.obstacle = why
        raise Stopped(why)

    def fresh_folder(self) -> None:
        if self._side_effects:
            os.chdir(tempfile.mkdtemp(dir=self._home))

    @contextmanager
    def watching(self, seconds: float) -> Iterator[None]:
        self.obstacle, self._watching = None, True
        try:
            if sys.platform != "win32":
                signal.setitimer(signal.ITIMER_REAL, seconds, 0.05)
            yield
        finally:
            self._watching = False
            if sys.platform != "win32":
                signal.setitimer(signal.ITIMER_REAL, 0)
