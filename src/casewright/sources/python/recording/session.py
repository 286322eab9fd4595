"""One process's share of a measured run."""

import json
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import NamedTuple

from casewright.sources.python.recording import data, hooks, script, shadowing
from casewright.sources.python.recording.compiling import Rewriting, compiled
from casewright.sources.python.recording.plan import Packed
from casewright.sources.python.recording.selection import Selection, name_for
from casewright.sources.python.recording.table import Table, bind

VARIABLE = "CASEWRIGHT_RUN"
"""In the environment, it holds the settings. casewright.pth looks for it as Python starts."""
_NO_REWRITING = Rewriting()
_BYPASSED = "it was imported before measuring began, or by another tool's import hook"


class Settings(NamedTuple):
    root: str
    data_file: str
    sources: Sequence[str]
    omit: Sequence[str]
    options: Sequence[str]
    append: bool
    run: str = ""
    """Names the run, once its first process has started."""

    def __str__(self) -> str:
        return json.dumps(self._asdict())


def _stamp(path: Path) -> tuple[int, int] | None:
    """It changes with each writing. A file server's clock may be ahead of ours, or behind."""
    with suppress(OSError):
        return (status := path.stat()).st_ino, status.st_mtime_ns
    return None


class Recording:
    def __init__(self, settings: Settings) -> None:
        self.leads = not settings.run
        """Whether this process started the run, and so writes the data file."""
        self.settings = settings._replace(run=settings.run or os.urandom(6).hex())
        self.selection = Selection(Path(settings.root), settings.sources, settings.omit)
        self._tables: dict[tuple[str, str, Packed], Table] = {}
        self._data, self._started, self._saved = data.Data(), time.time(), False
        self._found = _stamp(Path(settings.data_file))
        self._context, self._process = self._inherited_context(), os.urandom(6).hex()

    def _inherited_context(self) -> str:
        test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0]
        return test if "contexts" in self.settings.options and not self.leads else ""

    def table(self, name: str, digest: str, plan: Packed) -> Table:
        return self._tables.setdefault((name, digest, plan), Table(name, digest, plan))

    def code_for(
        self, file: str, module: str, rewriting: Rewriting = _NO_REWRITING
    ) -> CodeType | None:
        """None leaves the file to Python, which will also be the one to report a syntax error."""
        self.selection.note_module(module, file)
        if not (path := self.selection.chosen(file)):
            return None
        _offered.add(path)
        try:
            source = SourceFileLoader(module, file).get_data(file)
        except OSError:
            return None
        name, digest = name_for(path, self.selection.root), data.digest_of(source)
        try:
            code, plan = compiled(source, file, digest, set(self.settings.options), rewriting)
        except Exception as error:
            self._data.files[name, digest].problems.add(f"it cannot be instrumented: {error!r}")
            return None
        return bind(code, self.table(name, digest, plan))

    def switch(self, context: str) -> None:
        """What runs from now on belongs to this test."""
        for table in filter(Table.stored, list(self._tables.values())):
            table.drain(self._data.files[table.path, table.digest], self._context)
        self._context = context

    def forked(self) -> None:
        """The parent will save what came before."""
        self.leads, self._data, self._process = False, data.Data(), os.urandom(6).hex()
        for table in self._tables.values():
            table.stored()
            table.clear()

    def save(self) -> None:
        """It may be called again, even from a signal handler while it runs."""
        for frame in sys._current_frames().values():
            _note_stack(frame)
        self.switch(self._context)
        settings, mine = self.settings, self._data
        if self.leads:
            self._note_what_escaped()
        mine.runs, mine.omit, mine.options = {settings.run}, {*settings.omit}, {*settings.options}
        mine.sources = {name_for(place, self.selection.root) for place in self.selection.places}
        mine.sources.update(self.selection.unseen if self.leads else ())
        path = Path(settings.data_file)
        try:
            if self.leads:
                self._conclude(path)
            elif mine.files:
                mine.write(data.part_path(path, settings.run, self._process))
        except (OSError, data.DataError) as error:
            print(f"{path}: error[data]: the coverage was not saved: {error}", file=sys.__stderr__)

    def _conclude(self, path: Path) -> None:
        """Data that was written since this run began is its own, or that of a run inside it."""
        whole, append = data.Data(), self.settings.append
        with data.locked(path):
            if path.exists() and (append or self._saved or _stamp(path) != self._found):
                whole.absorb(data.read_file(path))
            whole.absorb(self._data)
            taken = data.take_parts(whole, path)
            whole.write(path)
            self._saved = True
            for part in data.parts_of(path):
                with suppress(OSError):  # Those of an earlier run were left by its crash.
                    if part in taken or (not append and part.stat().st_mtime < self._started):
                        part.unlink()

    def _note_what_escaped(self) -> None:
        """Find the modules that ran without probes, and the packages that nothing imported."""
        for module, file in _modules():
            self.selection.note_module(module, file)
            if (path := self.selection.chosen(file)) and path not in _offered:
                with suppress(OSError):
                    key = name_for(path, self.selection.root), data.digest_of(path.read_bytes())
                    self._data.files[key].problems.add(_BYPASSED)
        for name in filter(str.isidentifier, self.selection.unseen):
            if (spec := PathFinder.find_spec(name)) and spec.origin:
                self.selection.note_module(name, spec.origin)


def _modules() -> Iterator[tuple[str, str]]:
    """Each with its file. Reading an attribute in the usual way would load a lazy module."""
    names_of = vars(ModuleType)["__dict__"].__get__
    for name, module in list(sys.modules.items()):
        file = names_of(module).get("__file__") if issubclass(type(module), ModuleType) else None
        if isinstance(file, str) and file.endswith(".py"):
            yield name, file


def _note_stack(frame: FrameType | None) -> None:
    while frame:
        for table in (constant for constant in frame.f_code.co_consts if type(constant) is Table):
            table.note_running(frame)
        frame = frame.f_back


_stack: list[Recording] = []
"""The last is the one that measures. There are several only where pytest runs inside a run."""
_offered: set[Path] = set()
"""The files that some recording had the chance to instrument."""
_hooked = False


def current() -> Recording | None:
    return _stack[-1] if _stack else None


def start(settings: Settings) -> Recording:
    """Measure the files that are loaded from now on, here and in the processes that this starts."""
    global _hooked
    if not _hooked:
        _hooked = True
        hooks.on_load(lambda file, module: _stack[-1].code_for(file, module) if _stack else None)
        hooks.on_exit(_save)
        if sys.platform != "win32":
            hooks.on_fork(_forked)
    _stack.append(recording := Recording(settings))
    os.environ[VARIABLE] = str(recording.settings)
    return recording


def stop(recording: Recording) -> None:
    if recording not in _stack:
        return
    recording.save()
    _stack.remove(recording)
    os.environ.pop(VARIABLE, None)
    if _stack:
        os.environ[VARIABLE] = str(_stack[-1].settings)


def join() -> None:
    """Take part in the run that the environment names. Called as Python starts."""
    if not _stack:
        recording = start(Settings(**json.loads(os.environ[VARIABLE])))
        script.take_over(lambda file: recording.code_for(file, ""))
        hooks.on_termination(_save)
        shadowing.unload_shadowed_modules()


def table_for(name: str, digest: str, plan: Packed) -> Table:
    """For code that was pickled. Outside a run, what it stores goes nowhere."""
    return _stack[-1].table(name, digest, plan) if _stack else Table(name, digest, plan)


def _save() -> None:
    for recording in _stack:
        recording.save()


def _forked() -> None:
    for recording in _stack:
        recording.forked()
    if _stack:
        hooks.on_termination(_save)
