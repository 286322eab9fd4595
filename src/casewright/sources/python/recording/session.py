"""One process's share of a measured run."""

import copyreg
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

from casewright.coverage import data
from casewright.coverage.locking import locked
from casewright.coverage.selection import name_for
from casewright.sources.python.recording import hooks, main_script, shadowed_modules
from casewright.sources.python.recording.code_cache import AstRewrite, instrumented_code
from casewright.sources.python.recording.hit_table import HitTable, bind
from casewright.sources.python.recording.probe_plan import PackedPlan
from casewright.sources.python.recording.selection import PythonSelection

VARIABLE = "CASEWRIGHT_RUN"
"""In the environment, it holds the settings. casewright.pth looks for it as Python starts."""
_ABANDONED_SECONDS = 7 * 24 * 3600
"""Another run's part of this age was left by a crash. A younger one's run may still be going."""
_NO_REWRITING = AstRewrite()
_BYPASSED = "it was imported before measuring began, or by another tool's import hook"


class RunSettings(NamedTuple):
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


def _file_version(path: Path) -> tuple[int, int] | None:
    """What changes each time a file is written. A file server's clock may differ from ours."""
    with suppress(OSError):
        return (status := path.stat()).st_ino, status.st_mtime_ns
    return None


class Recorder:
    """Instruments the files that this process loads, and saves what their probes store."""

    def __init__(self, settings: RunSettings) -> None:
        self.is_main = not settings.run
        """Whether this process started the run, and so writes the data file."""
        self.settings = settings._replace(run=settings.run or os.urandom(6).hex())
        self.selection = PythonSelection(Path(settings.root), settings.sources, settings.omit)
        self._tables: dict[tuple[str, str, PackedPlan], HitTable] = {}
        self._data, self._started, self._saved = data.CoverageData(), time.time(), False
        self._version_at_start = _file_version(Path(settings.data_file))
        self._context, self._process = self._inherited_context(), os.urandom(6).hex()

    def _inherited_context(self) -> str:
        test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0]
        return test if "contexts" in self.settings.options and not self.is_main else ""

    def table(self, name: str, digest: str, plan: PackedPlan) -> HitTable:
        return self._tables.setdefault((name, digest, plan), HitTable(name, digest, plan))

    def code_for(
        self, file: str, module: str, rewriting: AstRewrite = _NO_REWRITING
    ) -> CodeType | None:
        """A file's instrumented code. None leaves it to Python, even to report a syntax error."""
        self.selection.note_module(module, file)
        if not (path := self.selection.measured_path(file)):
            return None
        _offered.add(path)
        try:
            source = SourceFileLoader(module, file).get_data(file)
        except OSError:
            return None
        name, digest = name_for(path, self.selection.root), data.digest_of(source)
        try:
            code, plan = instrumented_code(source, file, digest, self.settings.options, rewriting)
        except Exception as error:
            self._data.files[name, digest].problems.add(f"it cannot be instrumented: {error!r}")
            return None
        return bind(code, self.table(name, digest, plan))

    def switch_context(self, context: str) -> None:
        """Credit what runs from now on to this test."""
        for table in filter(HitTable.stored, list(self._tables.values())):
            table.drain(self._data.files[table.path, table.digest], self._context)
        self._context = context

    def forked(self) -> None:
        """Start afresh in a forked child. The parent will save what came before."""
        self.is_main, self._data, self._process = False, data.CoverageData(), os.urandom(6).hex()
        for table in self._tables.values():
            table.stored()
            table.clear()

    def save(self) -> None:
        """Write the data. It may be called again, even from a signal handler while it runs."""
        for frame in sys._current_frames().values():
            _note_stack(frame)
        self.switch_context(self._context)
        settings, recorded = self.settings, self._data
        if self.is_main:
            self._note_unmeasured()
        recorded.runs, recorded.omit = {settings.run}, {*settings.omit}
        recorded.options = {*settings.options}
        recorded.sources = {name_for(place, self.selection.root) for place in self.selection.places}
        recorded.sources.update(self.selection.unseen if self.is_main else ())
        path = Path(settings.data_file)
        try:
            if self.is_main:
                self._write_data_file(path)
            elif recorded.files:
                recorded.write(data.part_path(path, settings.run, self._process))
        except (OSError, data.DataError) as error:
            print(f"{path}: error[data]: the coverage was not saved: {error}", file=sys.__stderr__)

    def _write_data_file(self, path: Path) -> None:
        """Write the run's data, with what it or a run inside it has written since it began."""
        whole, append = data.CoverageData(), self.settings.append
        with locked(path):
            written = self._saved or _file_version(path) != self._version_at_start
            if path.exists() and (append or written):
                whole.merge(data.read_file(path))
            whole.merge(self._data)
            taken = data.merge_parts(whole, path)
            whole.write(path)
            self._saved = True
            for part in data.part_files(path):
                with suppress(OSError):
                    if part in taken or part.stat().st_mtime < self._started - _ABANDONED_SECONDS:
                        part.unlink()

    def _note_unmeasured(self) -> None:
        """Find the modules that ran without probes, and the packages that nothing imported."""
        for module, file in _modules():
            self.selection.note_module(module, file)
            if (path := self.selection.measured_path(file)) and path not in _offered:
                with suppress(OSError):
                    key = name_for(path, self.selection.root), data.digest_of(path.read_bytes())
                    self._data.files[key].problems.add(_BYPASSED)
        for name in filter(str.isidentifier, self.selection.unseen):
            if (spec := PathFinder.find_spec(name)) and spec.origin:
                self.selection.note_module(name, spec.origin)


def _modules() -> Iterator[tuple[str, str]]:
    """The name and file of each loaded module. Reading an attribute would load a lazy one."""
    names_of = vars(ModuleType)["__dict__"].__get__
    for name, module in list(sys.modules.items()):
        file = names_of(module).get("__file__") if issubclass(type(module), ModuleType) else None
        if isinstance(file, str) and file.endswith(".py"):
            yield name, file


def _note_stack(frame: FrameType | None) -> None:
    while frame:
        for table in (c for c in frame.f_code.co_consts if type(c) is HitTable):
            table.note_running(frame)
        frame = frame.f_back


_stack: list[Recorder] = []
"""The last is the one that measures. There are several only where pytest runs inside a run."""
_offered: set[Path] = set()
"""The files that some recording had the chance to instrument."""
_hooked = False


def current() -> Recorder | None:
    return _stack[-1] if _stack else None


def start(settings: RunSettings) -> Recorder:
    """Measure the files that are loaded from now on, here and in the processes that this starts."""
    global _hooked
    if not _hooked:
        _hooked = True
        hooks.on_load(lambda file, module: _stack[-1].code_for(file, module) if _stack else None)
        hooks.on_exit(_save)
        if sys.platform != "win32":
            hooks.on_fork(_forked)
    _stack.append(recorder := Recorder(settings))
    os.environ[VARIABLE] = str(recorder.settings)
    return recorder


def stop(recorder: Recorder) -> None:
    if recorder not in _stack:
        return
    recorder.save()
    _stack.remove(recorder)
    os.environ.pop(VARIABLE, None)
    if _stack:
        os.environ[VARIABLE] = str(_stack[-1].settings)


def join() -> None:
    """Take part in the run that the environment names. Called as Python starts."""
    if not _stack:
        recorder = start(RunSettings(**json.loads(os.environ[VARIABLE])))
        main_script.intercept(lambda file: recorder.code_for(file, ""))
        hooks.on_termination(_save)
        shadowed_modules.unload_shadowed_modules()


def table_for(name: str, digest: str, plan: PackedPlan) -> HitTable:
    """The hit table for code that was pickled. Outside a run, what it stores goes nowhere."""
    return _stack[-1].table(name, digest, plan) if _stack else HitTable(name, digest, plan)


# cloudpickle sends a function's constants along with it, and its table is one.
copyreg.pickle(HitTable, lambda table: (table_for, (table.path, table.digest, table.packed_plan)))


def _save() -> None:
    for recorder in _stack:
        recorder.save()


def _forked() -> None:
    for recorder in _stack:
        recorder.forked()
    if _stack:
        hooks.on_termination(_save)
