"""The folder that stands for a test's `tmp_path`: the only place where a call may change files.

The functions of `os` and `io` that change files are wrapped. A wrapper vets its paths, and only
then do the audit hook and the seccomp filter let the call pass: the first by `is_vetted`, and the
second by a descriptor that no other code knows. No link can be made, so a path says where it leads.
"""

# `pathlib` would call the wrappers again, and would tidy the paths that they have to pass on.
# ruff: noqa: PTH100, PTH102, PTH106, PTH109, PTH112, PTH115, PTH117, PTH118

import builtins
import functools
import io
import itertools
import os
import re
import shutil
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, Self

from casewright.runtime.seccomp import WRITING

SpecialFolder = Literal["current", "home", "temporary"]
MADE_UP_HOME = "/home/someone"
STAT_EVENT = "casewright.stat"
"""The audit event for a look at a file that is given by its descriptor."""
LINK = ".moved"
"""The name, beside the scratch folder, of a link to the project."""
_FIRST_DESCRIPTOR = 200
_WRAPPERS = 8
"""At most this many frames lie between the vetting of a path and the code that gave it."""
_ONE_PATH, _TWO_PATHS = ("dir_fd",), ("src_dir_fd", "dst_dir_fd")
_CHANGING: dict[str, tuple[str, ...]] = {"rename": _TWO_PATHS, "replace": _TWO_PATHS}
_CHANGING |= dict.fromkeys(
    ["open", "mkdir", "remove", "unlink", "rmdir", "chmod", "utime"], _ONE_PATH
)
"""The functions of `os` that may change the folder, with the keywords for their paths' folders."""
_LEADS_OUT = re.compile(r"(^|[/\\])\.\.($|[/\\])" + r"|\\|^.:" * (os.name != "nt"))
"""A path that can lead out of the folder, here or on Windows."""
_realpath, _listdir, _scandir, _lstat = os.path.realpath, os.listdir, os.scandir, os.lstat


class _Entries:
    """What `os.scandir` returns, for entries that have been read already."""

    def __init__(self, entries: list[os.DirEntry[Any]]) -> None:
        self._entries = iter(entries)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> os.DirEntry[Any]:
        return next(self._entries)

    def close(self, *exception: object) -> None:
        self._entries = iter(())

    __enter__, __exit__ = __iter__, close


class ScratchFolder:
    def __init__(self, *, has_links: bool) -> None:
        """With `has_links`, calls may have other effects, and so may have made a symbolic link."""
        self.start = os.getcwd()
        """The current folder during the import."""
        self._root, self._has_links = os.path.join(self.start, "scratch"), has_links
        os.mkdir(self._root)
        self.path: str | None = None
        """The folder of this run. Each has its own, so a path that a call keeps leads outside."""
        self.looked_up: dict[str, None] = {}
        """The relative names that the call has used, in order."""
        self.wanted: set[SpecialFolder] = set()
        """The folders that it has used, and for which this one can stand."""
        self.written: dict[str, bool] = {}
        """The names that it may have changed, each with whether it existed before."""
        self.opened: dict[int, bool] = {}
        """The descriptors that it has opened, each with whether it may write there."""
        self.is_watching: Callable[[], bool] = bool
        """Whether the code that runs is a call's, and not an import's or ours."""
        self.lists_backwards = False
        """The order of a folder's entries depends on the file system, so replays try two."""
        self.descriptor: int | None = None
        """What to pass as the folder of a path, for the seccomp filter to let a change pass."""
        self._temporary: list[str] = []
        self._numbers, self._thread, self._is_ours = itertools.count(), threading.local(), False
        self._wrap()

    def open_descriptor(self) -> int:
        if sys.platform != "win32":
            import fcntl

            folder = os.open(self._root, os.O_RDONLY)
            self.descriptor = fcntl.fcntl(folder, fcntl.F_DUPFD_CLOEXEC, _FIRST_DESCRIPTOR)
        assert self.descriptor is not None
        return self.descriptor

    @property
    def is_vetted(self) -> bool:
        """Whether this thread is making a change that is known to stay inside the folder."""
        return getattr(self._thread, "is_vetted", False)

    def create(self) -> Path:
        """The folder of this run, which is made when it is first asked for."""
        with self._as_ours():
            while self.path is None:
                with suppress(FileExistsError):  # A forked process may have left it.
                    os.mkdir(path := os.path.join(self._root, str(next(self._numbers))))
                    self.path = path
        return Path(self.path)

    def remove(self) -> None:
        """Remove the folder of the latest run, if it had one."""
        if self.path:
            with self._as_ours():
                try:
                    os.rmdir(self.path)
                except OSError:
                    shutil.rmtree(self.path, ignore_errors=True)
        self.path = None
        self.forget()

    def forget(self) -> None:
        """Start the record of what is looked up and written anew."""
        self.looked_up, self.wanted, self.written = {}, set(), {}
        self.opened, self._temporary = {}, []

    @contextmanager
    def _as_ours(self) -> Iterator[None]:
        self._is_ours = True
        try:
            yield
        finally:
            self._is_ours = False

    def note_lookup(self, path: object) -> None:
        """Record the use of a path, if where it leads depends on the current folder."""
        if (text := _text(path)) is None or self._is_ours:
            return
        if text.startswith(MADE_UP_HOME) and self.is_watching():
            self.wanted.add("home")
        is_near = not os.path.isabs(text) or text.startswith(self.start)
        if is_near and not text.startswith(os.path.join(self.start, LINK)) and self.is_watching():
            self.wanted.add("current")
            with suppress(OSError):  # The current folder may be gone.
                if not os.path.abspath(text).startswith(tuple(self._temporary)):
                    self.looked_up[_name_in(self.path or os.getcwd(), text) or "."] = None

    def _note_temporary(self, path: str) -> None:
        """Record a path whose name `tempfile` has just drawn, and which so cannot be an input."""
        callers = itertools.islice(traceback.walk_stack(sys._getframe()), _WRAPPERS)
        if any(frame.f_code.co_name in ("_mkstemp_inner", "mkdtemp") for frame, _ in callers):
            self._temporary.append(os.path.abspath(path))

    def _vetted(self, path: object, folder: int | None, *, may_be_whole: bool) -> str | None:
        """A path in its absolute form, if the file may be changed."""
        if (text := _text(path)) is None or _LEADS_OUT.search(text):
            return None
        try:
            start = os.getcwd() if folder is None else os.readlink(f"/proc/self/fd/{folder}")
        except OSError:
            return None
        whole = os.path.join(start, text) if text else text
        if self._is_ours:
            return whole if _name_in(self._root, whole) else None
        self._note_temporary(whole)
        self.note_lookup(whole)
        name = self.path and _name_in(self.path, _realpath(whole) if self._has_links else whole)
        if not name or (name == "." and not may_be_whole) or not self.is_watching():
            return None
        if name != "." and name not in self.written:
            self.written[name] = _exists(whole)
        return whole

    def _passing(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        was_vetted, self._thread.is_vetted = self.is_vetted, True
        try:
            return function(*arguments, **options)
        finally:
            self._thread.is_vetted = was_vetted

    def _wrap(self) -> None:
        for name, keywords in _CHANGING.items():
            setattr(os, name, self._changing(getattr(os, name), name, keywords))
        os.open = self._noting_descriptor(os.open)
        builtins.open = io.open = self._opening(io.open)
        for name in ("stat", "lstat", "access"):
            setattr(os, name, self._looking(getattr(os, name)))
        for name in ("exists", "lexists", "isfile", "isdir") if os.name == "nt" else ():
            setattr(os.path, name, self._looking(getattr(os.path, name)))
        tempfile.gettempdir = self._asking_for_temporary(tempfile.gettempdir)
        vars(os).update(listdir=self._listdir, scandir=self._scandir)

    def _changing(self, function: Callable[..., Any], name: str, keywords: tuple[str, ...]) -> Any:
        @functools.wraps(function)
        def changing(*arguments: Any, **options: Any) -> Any:
            given, rest = arguments[: len(keywords)], arguments[len(keywords) :]
            if name == "open" and not (rest[0] if rest else options.get("flags", 0)) & WRITING:
                return function(*arguments, **options)
            paths = [
                self._vetted(path, options.get(keyword), may_be_whole=name in ("open", "mkdir"))
                for path, keyword in zip(given, keywords, strict=False)
            ]
            mode = rest[0] if rest else options.get("mode", 0o700)
            is_fit = len(paths) == len(keywords) and None not in paths
            if not is_fit or (name in ("mkdir", "chmod") and not _is_open(mode, name, paths[0])):
                self._thread.is_vetted = False
                return function(*arguments, **options)
            if self.descriptor is None:
                return self._passing(function, *arguments, **options)
            options |= dict.fromkeys(keywords, self.descriptor)
            try:
                return self._passing(function, *paths, *rest, **options)
            except OSError as error:
                for attribute, path in zip(("filename", "filename2"), given, strict=False):
                    setattr(error, attribute, os.fspath(path))
                raise

        return changing

    def _noting_descriptor(self, function: Callable[..., int]) -> Any:
        @functools.wraps(function)
        def opening(path: Any, flags: int, *arguments: Any, **options: Any) -> int:
            descriptor = function(path, flags, *arguments, **options)
            self.opened[descriptor] = bool(flags & WRITING)
            return descriptor

        return opening

    def _opening(self, function: Callable[..., Any]) -> Any:
        def opener(path: Any, flags: int) -> int:
            return os.open(path, flags, 0o666)

        @functools.wraps(function)
        def opening(file: Any, mode: Any = "r", *arguments: Any, **options: Any) -> Any:
            if type(file) is int and self.opened.get(file):
                return self._passing(function, file, mode, *arguments, **options)
            writes = isinstance(mode, str) and not set(mode).isdisjoint("wax+")
            if not writes or self._vetted(file, None, may_be_whole=True) is None:
                return function(file, mode, *arguments, **options)
            options["opener"] = options.get("opener") or opener
            return self._passing(function, file, mode, *arguments, **options)

        return opening

    def _looking(self, function: Callable[..., Any]) -> Any:
        @functools.wraps(function)
        def looking(path: Any, *arguments: Any, **options: Any) -> Any:
            self.note_lookup(path)
            if isinstance(path, int):
                sys.audit(STAT_EVENT, path)
            return function(path, *arguments, **options)

        for capable in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            capable |= {looking} if function in capable else set()
        return looking

    def _asking_for_temporary(self, function: Callable[[], str]) -> Any:
        @functools.wraps(function)
        def asking() -> str:
            if self.is_watching():
                self.wanted.add("temporary")
            return function()

        return asking

    def _listdir(self, path: Any = None) -> list[Any]:
        return sorted(_listdir(path), reverse=self.lists_backwards)

    def _scandir(self, path: Any = None) -> _Entries:
        with _scandir(path) as entries:
            return _Entries(sorted(entries, key=lambda e: e.name, reverse=self.lists_backwards))


def _text(path: object) -> str | None:
    """A path as text. None for a descriptor, and for a symbolic string."""
    with suppress(TypeError):
        text = os.fsdecode(path)  # type: ignore[arg-type]
        return text if type(text) is str and "\0" not in text else None
    return None


def _name_in(folder: str, path: str) -> str | None:
    """The name that a path has in a folder, with slashes. None if it is outside."""
    whole = os.path.abspath(path)
    if whole.startswith(folder + os.sep):
        return whole[len(folder) + 1 :].replace(os.sep, "/")
    return "." if whole == folder else None


def _exists(path: str) -> bool:
    with suppress(OSError, ValueError):
        return bool(_lstat(path))
    return False


def _is_open(mode: object, function: str, path: str | None) -> bool:
    """Whether permissions leave the owner full use of a file. Others do not hold for root."""
    needed = 0o700 if function == "mkdir" or os.path.isdir(path or "") else 0o600
    return not isinstance(mode, int) or mode & needed == needed
