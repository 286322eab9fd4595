"""Imports the user's module, with probes, and with a log of what its comparisons compare."""

import ast
import builtins
import importlib
import inspect
import itertools
import pickle
import sys
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, TypeVar

from casewright.coverage.data import FileData
from casewright.sources.python.probes import instrument
from casewright.sources.python.recording import hooks
from casewright.sources.python.recording.hit_table import HitTable, bind, placeholders
from casewright.sources.python.recording.probe_plan import Key
from casewright.sources.python.synthesis.jobs import IMPORT_SECONDS, Entry, Items, Module, items_of
from casewright.sources.python.synthesis.worker.call_limits import Guard, Stopped
from casewright.sources.python.synthesis.worker.fake_environment import Environment

T = TypeVar("T")
_NOTE = "__casewright_note__"
_LONGEST_LOG = 600


class _SearchTable(HitTable):
    symbolic = False

    def value(self, result: T, number: int) -> T:  # type: ignore[override]
        if self.symbolic:
            bool(result)  # So that CrossHair tries both values of a last operand.
            return result
        return super().value(result, number)

    def peek(self, decision: str, tests: Any, depth: int = 2) -> bool:
        return self.symbolic or super().peek(decision, tests, depth)


class Loaded:
    def __init__(
        self, job: Module, guard: Guard, environment: Environment, *, probed: bool
    ) -> None:
        self.environment = environment
        self.job, self.guard, file = job, guard, Path(job.file)
        self.source = file.read_bytes()
        self._slots, self._log, self._room = itertools.count(), list[tuple[int, Any]](), 0
        self._decode = cache(self._decoded)
        self.table: _SearchTable | None = None
        vars(builtins)[_NOTE] = self._note
        if probed:
            code, self._plan = instrument(
                self.source, job.file, placeholders("-"), clauses=job.clauses, finish=self._logging
            )
            self.table = table = _SearchTable("", "-", (sys.maxsize, pickle.dumps(None)))
            hooks.on_load(
                lambda path, name: bind(code, table) if Path(path).resolve() == file else None
            )
        sys.path[:0] = job.search_path
        with guard.watching(IMPORT_SECONDS):
            self.module = self._imported()
        environment.keep()
        if Path(getattr(self.module, "__file__", None) or "").resolve() != file:
            raise Stopped(f"the name '{job.name}' belongs to another module")
        names = vars(self.module)
        classes = {name: value for name, value in names.items() if isinstance(value, type)}
        members = {f"{c}.{n}": e for c, own in classes.items() for n, e in vars(own).items()}
        self._caches = {
            name: value
            for name, value in (names | members).items()
            if isinstance(value, type(self._decode))
        }
        self.preconditions = {
            id(function): (entry, [self._compiled(text) for text in texts])
            for entry, texts in job.preconditions.items()
            if (function := self._function(entry))
        }
        """By the identity of the function, since a decorator may have taken its name."""

    def _imported(self) -> ModuleType:
        """It is tried again with a made-up value for each variable that it cannot do without."""
        while True:
            try:
                return importlib.import_module(self.job.name)
            except (Exception, SystemExit) as error:
                if isinstance(error, ImportError) or not self.environment.supply(error):
                    if names := ", ".join(self.environment.required):
                        error.add_note(f"a made-up value stood for {names}")
                    raise

    def clear_caches(self) -> None:
        """Those of `functools`. The tests that are written clear them too."""
        for cached in self._caches.values():
            cached.cache_clear()

    def filled_caches(self) -> tuple[str, ...]:
        return (*(name for name, cached in self._caches.items() if cached.cache_info().currsize),)

    def _function(self, entry: Entry) -> Any:
        found: Any = self.module
        for name in entry.name.split("."):
            found = inspect.getattr_static(found, name, None)
        if isinstance(found, property):
            return found.fset if entry.setter else found.fget
        return found.__func__ if isinstance(found, staticmethod | classmethod) else found

    def _compiled(self, text: str) -> CodeType:
        self._logging(tree := ast.parse(text, mode="eval"))
        return compile(tree, "<precondition>", "eval")

    def _logging(self, tree: ast.AST) -> None:
        """Operands that are compared get neighbouring slots."""
        skipped = {
            n
            for node in ast.walk(tree)
            for f in ("annotation", "returns")
            if (a := getattr(node, f, None))
            for n in ast.walk(a)
        }
        for node in list(ast.walk(tree)):
            if isinstance(node, ast.Compare) and node.lineno > 0 and node not in skipped:
                node.left = self._noting(node.left)
                node.comparators = [self._noting(right) for right in node.comparators]
                next(self._slots)

    def _noting(self, operand: ast.expr) -> ast.expr:
        at: dict[str, Any] = {name: getattr(operand, name) for name in operand._attributes}
        slot = ast.Constant(next(self._slots), **at)
        return ast.Call(ast.Name(_NOTE, ast.Load(), **at), [slot, operand], [], **at)

    def _note(self, slot: int, value: T) -> T:
        if len(self._log) < self._room:
            self._log.append((slot, value))
        return value

    def start_log(self, *, wanted: bool = True) -> None:
        self._log, self._room = [], _LONGEST_LOG * wanted

    def comparisons(self) -> list[tuple[int, Any, Any]]:
        latest, found = {}, []
        for slot, value in self._log:
            latest[slot] = value
            if slot - 1 in latest:
                found.append((slot, latest[slot - 1], value))
        return found

    def take_items(self) -> Items:
        """What has run since they were last taken."""
        if not self.table:
            return frozenset()
        keys = list(self.table)
        self.table.clear()
        return frozenset().union(*map(self._decode, keys))

    def _decoded(self, key: Key) -> Items:
        self._plan.decode(key, facts := FileData(), "")
        return items_of(facts)
