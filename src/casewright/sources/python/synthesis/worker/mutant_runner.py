"""Puts one mutant at a time in place of the user's function, and runs tests against it.

A function keeps its identity and only its code is swapped, so every reference to it is mutated.
"""

import ast
import gc
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from types import CodeType, FunctionType
from typing import Any, Literal

from casewright.model.call_scripts import Script
from casewright.sources.python.syntax.outline import Function, blocks_of, first_line
from casewright.sources.python.synthesis.jobs import MutantVerdict, MutationJob, PythonMutant
from casewright.sources.python.synthesis.mutation_operators import MutationSite, mutation_sites
from casewright.sources.python.synthesis.worker import assertions
from casewright.sources.python.synthesis.worker.call_limits import Stopped
from casewright.sources.python.synthesis.worker.fixture_stand_ins import baseline_of
from casewright.sources.python.synthesis.worker.loader import LoadedModule
from casewright.sources.python.synthesis.worker.script_runner import InvalidInput, run

TestResult = Literal["passes", "fails", "fails in set-up", "hangs", "unknown"]
_Assignment = tuple[FunctionType, str, Any]
_CONTROL_SECONDS = 3.0
_HANG_SECONDS = 0.3
_HANG_FACTOR = 200
"""A mutant hangs if it takes this many times as long as the original, and `_HANG_SECONDS`."""
_NEGATION_HANG_SECONDS = 3.0
"""An obligation rests on a negation, and one that only skips a shortcut ends if given time."""
_MOST_WAITING = 30
"""A run that takes this many times its limit by the clock is asleep, and gets no verdict."""


class MutantRunner:
    def __init__(self, loaded: LoadedModule) -> None:
        self._loaded, module = loaded, ast.parse(loaded.source)
        self._futures = [n for n in module.body if getattr(n, "module", "") == "__future__"]
        self._definitions = dict(_definitions(module.body, ()))
        self._functions = defaultdict[tuple[str, int], list[FunctionType]](list)
        for each in gc.get_objects():
            if type(each) is FunctionType and each.__code__.co_filename == loaded.target.file:
                self._functions[_identity(each.__code__)].append(each)
        self._sites, self._assignments = cache(mutation_sites), cache(self._assignments_for)

    def result(self, script: Script, mutant: PythonMutant | None, seconds: float) -> TestResult:
        """How a script's test ends on a mutant, or on the original. `seconds` are of CPU time."""
        with self._applied(mutant):
            result = self._result(script, seconds, confined=mutant is not None)
        return "hangs" if self._loaded.limiter.is_cpu_time_spent else result

    def _result(self, script: Script, seconds: float, *, confined: bool) -> TestResult:
        loaded, waiting = self._loaded, _MOST_WAITING * seconds
        loaded.start_log(wanted=False)
        outcome = run(
            script, loaded, waiting, cpu_seconds=seconds, checked=False, confined=confined
        )
        if loaded.limiter.obstacle or isinstance(outcome.error, InvalidInput):
            return "unknown"
        if not outcome.usable:
            return "fails" if outcome.runner else "fails in set-up"
        try:
            with loaded.limiter.limiting(waiting, seconds):
                passes = assertions.would_pass(script, outcome)
        except Stopped:
            return "unknown"
        return "unknown" if loaded.limiter.obstacle else "passes" if passes else "fails"

    @contextmanager
    def _applied(self, mutant: PythonMutant | None) -> Iterator[None]:
        assignments = self._assignments(mutant) if mutant else []
        baseline = baseline_of(self._loaded)
        baseline.tear_down()  # A test may have patched the same default arguments.
        originals = [(function, name, getattr(function, name)) for function, name, _ in assignments]
        try:
            for assignment in assignments:
                setattr(*assignment)
            yield
        finally:
            baseline.tear_down()
            for assignment in originals:
                setattr(*assignment)

    def _assignments_for(self, mutant: PythonMutant) -> list[_Assignment]:
        """What to set on the module's functions to get a mutant."""
        definition, classes = self._definitions[mutant.function_line]
        sites = [self._sites(definition)[at] for at in mutant.sites]
        if sites[0].statement is definition:
            name = ".".join([*classes, definition.name])
            functions = self._functions[name, first_line(definition)]
            return [*_new_default(functions, definition.args, sites[0], mutant.replacement)]
        try:
            with _replaced(sites, mutant.replacement):
                module = self._compiled(definition, classes)
        except (SyntaxError, ValueError):
            return []
        return [
            (function, "__code__", code)
            for code in _codes_in(module)
            for function in self._functions.get(_identity(code), ())
            if code.co_name != "<lambda>" and code.co_freevars == function.__code__.co_freevars
        ]

    def _compiled(self, definition: ast.stmt, classes: tuple[str, ...]) -> CodeType:
        """A module of one function, inside its classes, on which its private names depend."""
        for name in reversed(classes):
            owner = ast.parse(f"class {name}: pass").body[0]
            vars(owner)["body"], definition = [definition], owner
        module = ast.Module([*self._futures, definition], [])
        return compile(module, self._loaded.target.file, "exec", dont_inherit=True)


def _definitions(
    block: list[ast.stmt], classes: tuple[str, ...]
) -> Iterator[tuple[int, tuple[Function, tuple[str, ...]]]]:
    """The outermost functions by their lines, each with the names of the classes around it."""
    for node in block:
        if isinstance(node, Function):
            yield node.lineno, (node, classes)
            continue
        inside = (*classes, node.name) if isinstance(node, ast.ClassDef) else classes
        for inner in blocks_of(node):
            yield from _definitions(inner, inside)


def _identity(code: CodeType) -> tuple[str, int]:
    return code.co_qualname, code.co_firstlineno


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _codes_in(constant)


@contextmanager
def _replaced(sites: Sequence[MutationSite], source: str) -> Iterator[None]:
    """Put the code of `source` at these sites for a while."""
    originals = [(site.slot, site.slot.get()) for site in sites]
    try:
        for slot, original in originals:
            slot.put(_replacing(original, source))
        yield
    finally:
        for slot, original in originals:
            slot.put(original)


def _replacing(original: ast.AST, source: str) -> Any:
    """The node for `source`. The original stays as dead code, so that no name changes its scope."""
    is_statement, always = isinstance(original, ast.stmt), ast.Constant(True)
    new = ast.parse(source).body[0] if is_statement else ast.parse(f"({source})", mode="eval").body
    for node in (always, *ast.walk(new)):
        ast.copy_location(node, original)
    if isinstance(original, ast.Constant):
        return new
    parts: Any = ([new], [original]) if is_statement else (new, original)
    return ast.copy_location((ast.If if is_statement else ast.IfExp)(always, *parts), original)


def _new_default(
    functions: Sequence[FunctionType], arguments: ast.arguments, site: MutationSite, source: str
) -> Iterator[_Assignment]:
    """What to set to get a mutant of a default argument, which is made of constants alone."""
    defaults = [*arguments.defaults, *arguments.kw_defaults]
    at = next(at for at, node in enumerate(defaults) if node and site.slot.get() in ast.walk(node))
    try:
        with _replaced([site], source):
            default: Any = [*arguments.defaults, *arguments.kw_defaults][at]
            value = eval(ast.unparse(default), {})
    except (ArithmeticError, MemoryError, TypeError, ValueError):
        return
    for function in functions:
        if at < len(arguments.defaults):
            old = enumerate(function.__defaults__ or ())
            yield function, "__defaults__", tuple(value if n == at else v for n, v in old)
        else:
            name = arguments.kwonlyargs[at - len(arguments.defaults)].arg
            yield function, "__kwdefaults__", {**(function.__kwdefaults__ or {}), name: value}


def judge_mutants(job: MutationJob, loaded: LoadedModule) -> Iterator[MutantVerdict]:
    """A verdict on each mutant, until one leaves the module so that a test fails without it."""
    runner = MutantRunner(loaded)

    def hang_limit(number: int) -> float | None:
        """The seconds that a test may take on a mutant. None if it fails on the original."""
        start = time.process_time()
        passes = runner.result(job.scripts[number], None, _CONTROL_SECONDS) == "passes"
        seconds = _HANG_FACTOR * (time.process_time() - start)
        return min(max(_HANG_SECONDS, seconds), _CONTROL_SECONDS) if passes else None

    limits = {n: hang_limit(n) for n in sorted({n for _, numbers in job.trials for n in numbers})}
    for mutant, numbers in job.trials:
        detectors = []
        for number in numbers:
            script, limit = job.scripts[number], limits[number]
            result = runner.result(script, mutant, limit) if limit else "unknown"
            may_be_slow = result == "hangs" and mutant.decision
            if may_be_slow and runner.result(script, mutant, _NEGATION_HANG_SECONDS) == "passes":
                continue
            if result not in ("passes", "unknown"):
                if runner.result(script, None, _CONTROL_SECONDS) != "passes":
                    return
                detectors.append(number)
                is_wanted_whole = job.exhaustive or mutant.decision
                if result == "hangs" or not is_wanted_whole:
                    break
        yield MutantVerdict(mutant.id, tuple(detectors))
