"""Imports the user's module, with probes, and with a log of what its comparisons compare."""

import ast
import builtins
import importlib
import inspect
import itertools
import pickle
import sys
from functools import cache, partial
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, TypeVar

from casewright.coverage.data import FileData
from casewright.coverage.items import Coverage, coverage_of
from casewright.sources.python.probes import instrument
from casewright.sources.python.recording import hooks
from casewright.sources.python.recording.hit_table import HitTable, bind, placeholders
from casewright.sources.python.recording.probe_plan import Key
from casewright.sources.python.syntax.ast_queries import find_all
from casewright.sources.python.synthesis import jobs
from casewright.sources.python.synthesis.worker.call_limits import CallLimiter, Stopped
from casewright.sources.python.synthesis.worker.fake_environment import FakeEnvironment

T = TypeVar("T")
_NOTE = "__casewright_note__"
_LONGEST_LOG = 600


def _is_same(path: str, file: Path) -> bool:
    """Whether a path leads to a file. Resolving it would count as a use of the scratch folder."""
    return Path(path).is_file() and file.samefile(path)


class _SearchTable(HitTable):
    symbolic = False

    def value(self, result: T, number: int) -> T:  # type: ignore[override]
        if self.symbolic:
            bool(result)  # So that CrossHair tries both values of a last operand.
            return result
        return super().value(result, number)

    def store_clauses(self, key: str, tests: Any, depth: int = 2) -> bool:
        return self.symbolic or super().store_clauses(key, tests, depth)


class LoadedModule:
    def __init__(
        self,
        target: jobs.ModuleUnderTest,
        limiter: CallLimiter,
        environment: FakeEnvironment,
        *,
        probed: bool,
    ) -> None:
        self.environment = environment
        self.target, self.limiter, file = target, limiter, Path(target.file)
        self.source = file.read_bytes()
        self._slots, self._log, self._room = itertools.count(), list[tuple[int, Any]](), 0
        self._decode = cache(self._decoded)
        self.table: _SearchTable | None = None
        vars(builtins)[_NOTE] = self._note
        if probed:
            probe = partial(instrument, clauses=target.clauses, finish=self._log_comparisons)
            code, self._plan = probe(self.source, target.file, placeholders("-"))
            self.table = table = _SearchTable("", "-", (sys.maxsize, pickle.dumps(None)))
            hooks.on_load(lambda path, name: bind(code, table) if _is_same(path, file) else None)
        sys.path[:0] = target.search_path
        with limiter.limiting(jobs.IMPORT_SECONDS):
            self.module = self._imported()
        environment.set_baseline()
        if Path(getattr(self.module, "__file__", None) or "").resolve() != file:
            raise Stopped(f"the name '{target.name}' belongs to another module")
        self.preconditions = {
            id(function): (entry, [self._compiled(text) for text in texts])
            for entry, texts in target.preconditions.items()
            if (function := self._function(entry))
        }
        """The compiled conjuncts by each function's identity, as a decorator may hide its name."""

    def _imported(self) -> ModuleType:
        """The module, imported again with a made-up value for each variable that it needs."""
        while True:
            try:
                return importlib.import_module(self.target.name)
            except (Exception, SystemExit) as error:
                if isinstance(error, ImportError) or not self.environment.supply_missing(error):
                    if names := ", ".join(self.environment.required):
                        error.add_note(f"a made-up value stood for {names}")
                    raise

    def _function(self, entry: jobs.EntryFunction) -> Any:
        member: Any = self.module
        for name in entry.name.split("."):
            member = inspect.getattr_static(member, name, None)
        if isinstance(member, property):
            return member.fset if entry.setter else member.fget
        return member.__func__ if isinstance(member, staticmethod | classmethod) else member

    def _compiled(self, text: str) -> CodeType:
        self._log_comparisons(tree := ast.parse(text, mode="eval"))
        return compile(tree, "<precondition>", "eval")

    def _log_comparisons(self, tree: ast.AST) -> None:
        """Rewrite each comparison to log its operands, which get neighbouring slots."""
        hints = (getattr(n, key, None) for n in ast.walk(tree) for key in ("annotation", "returns"))
        skipped = {node for hint in hints if hint for node in ast.walk(hint)}
        for node in find_all(tree, ast.Compare):
            if node.lineno > 0 and node not in skipped:
                node.left = self._logged(node.left)
                node.comparators = [self._logged(right) for right in node.comparators]
                next(self._slots)

    def _logged(self, operand: ast.expr) -> ast.expr:
        place: dict[str, Any] = {name: getattr(operand, name) for name in operand._attributes}
        slot = ast.Constant(next(self._slots), **place)
        return ast.Call(ast.Name(_NOTE, ast.Load(), **place), [slot, operand], [], **place)

    def _note(self, slot: int, value: T) -> T:
        if len(self._log) < self._room:
            self._log.append((slot, value))
        return value

    def start_log(self, *, wanted: bool = True) -> None:
        self._log, self._room = [], _LONGEST_LOG * wanted

    def comparisons(self) -> list[tuple[int, Any, Any]]:
        latest, pairs = {}, []
        for slot, value in self._log:
            latest[slot] = value
            if slot - 1 in latest:
                pairs.append((slot, latest[slot - 1], value))
        return pairs

    def take_coverage(self) -> Coverage:
        """What has been covered since the last call of this."""
        if not self.table:
            return frozenset()
        keys = list(self.table)
        self.table.clear()
        return frozenset().union(*map(self._decode, keys))

    def _decoded(self, key: Key) -> Coverage:
        self._plan.decode(key, facts := FileData(), "")
        return coverage_of(facts)
