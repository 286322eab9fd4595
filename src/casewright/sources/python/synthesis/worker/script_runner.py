"""Runs one script: builds its inputs, checks preconditions, and makes its call within limits."""

import dis
import importlib
import inspect
import sys
from dataclasses import dataclass, field
from functools import cache, reduce
from typing import Any, assert_never

from casewright.coverage.items import Coverage, CoverageItem
from casewright.model import call_scripts
from casewright.sources.python.synthesis.worker.call_limits import Stopped
from casewright.sources.python.synthesis.worker.captured_output import CapturedOutput
from casewright.sources.python.synthesis.worker.fixture_stand_ins import baseline_of
from casewright.sources.python.synthesis.worker.loader import LoadedModule
from casewright.sources.python.synthesis.worker.standard_streams import STDIN


class InvalidInput(Exception):
    """The inputs cannot be built, or break a precondition."""


@cache
def resolve(name: call_scripts.Imported) -> Any:
    return reduce(getattr, filter(None, name.path.split(".")), importlib.import_module(name.module))


_signature = cache(inspect.signature)
_RAISE = dis.opmap["RAISE_VARARGS"]


class ScriptRunner:
    """Builds the values of one script's recipes, and keeps its inputs by name."""

    def __init__(self, loaded: LoadedModule) -> None:
        self._loaded, self.values = loaded, dict[str, Any]()
        self.output = CapturedOutput()
        self.provided = dict(self.output.fixtures)
        """What a script may name beside its inputs: fixtures, and in the end the result."""
        self.checking = bool(loaded.preconditions)
        self.broken: list[CoverageItem] = []
        """The conjuncts that the refused call would break."""

    def prepare(self, script: call_scripts.Script) -> None:
        for name, recipe in script.inputs:
            self.values[name] = self.build(recipe)
        for step in script.steps:
            self.build(step)

    def build(self, recipe: call_scripts.Recipe) -> Any:
        match recipe:
            case call_scripts.Literal(value):
                return value
            case call_scripts.ScriptVariable(name):
                if name in self.values:
                    return self.values[name]
                if name in self.provided:
                    return self.provided[name]
                return baseline_of(self._loaded).fixtures[name]
            case call_scripts.Imported():
                return sys.stdin if recipe == STDIN else resolve(recipe)
            case call_scripts.Attribute(of, name):
                owner = self.build(of)
                if self.checking:
                    self._check(getattr, [owner, name], {})
                return getattr(owner, name)
            case call_scripts.Display(kind, items):
                built = [self.build(item) for item in items]
                if kind is dict:
                    return dict(zip(built[::2], built[1::2], strict=True))
                return kind(built)
            case call_scripts.ScriptCall(function, arguments, keywords):
                called = self.build(function)
                given = [self.build(argument) for argument in arguments]
                named = {keyword: self.build(value) for keyword, value in keywords}
                if self.checking:
                    self._check(called, given, named)
                return called(*given, **named)
            case _:
                assert_never(recipe)

    def _check(self, called: Any, given: list[Any], named: dict[str, Any]) -> None:
        if called is setattr or called is getattr:
            accessors = inspect.getattr_static(type(given[0]), given[1], None)
            called = getattr(accessors, "fset" if called is setattr else "fget", None)
            given = [given[0], *given[2:]]
        elif isinstance(called, type):
            called, given = called.__init__, [None, *given]  # type: ignore[misc]
        elif inspect.ismethod(called):
            called, given = called.__func__, [called.__self__, *given]
        if id(called) not in self._loaded.preconditions:
            return
        entry, conjuncts = self._loaded.preconditions[id(called)]
        bound = _signature(called).bind(*given, **named)
        bound.apply_defaults()
        names = vars(self._loaded.module) | bound.arguments
        for at, code in enumerate(conjuncts):
            try:
                if not eval(code, names):
                    self.broken.append(CoverageItem("broken", str(entry), str(at)))
            except Exception:  # As in `x is not None and x > 0`, once the first is broken.
                if not self.broken:
                    raise InvalidInput from None
        if self.broken:
            raise InvalidInput


@dataclass(slots=True)
class CallOutcome:
    output: CapturedOutput
    result: Any = None
    error: BaseException | None = None
    coverage: Coverage = frozenset()
    usable: bool = False
    """Whether the call was made, and ran to its end."""
    runner: ScriptRunner | None = None
    broken: list[CoverageItem] = field(default_factory=list)

    @property
    def crashed(self) -> bool:
        """Whether the call raised, and not by a `raise` or `sys.exit` of the user's."""
        is_exit = isinstance(self.error, SystemExit)
        return self.error is not None and not is_exit and not self.raised_explicitly

    @property
    def raised_explicitly(self) -> bool:
        last = None if self.error is None else self.error.__traceback__
        while last and last.tb_next:
            last = last.tb_next
        return bool(last and last.tb_frame.f_code.co_code[last.tb_lasti] == _RAISE)


def run(
    script: call_scripts.Script,
    loaded: LoadedModule,
    seconds: float,
    *,
    checked: bool,
    confined: bool = False,
    cpu_seconds: float = 0,
) -> CallOutcome:
    """The outcome of a script. Without `checked`, its call may break a precondition.

    It starts from the state that the import left, and its set-up stays in force until the next run.
    If it is `confined`, it may have no side effects even where the user allows them.
    """
    baseline_of(loaded).restore()
    runner = ScriptRunner(loaded)
    outcome = CallOutcome(runner.output)
    loaded.limiter.blocks_effects |= confined
    try:
        with loaded.limiter.limiting(seconds, cpu_seconds), runner.output.capturing():
            for step in script.setup:
                runner.build(step)
            loaded.limiter.scratch.forget()
            runner.prepare(script)
            outcome.runner = runner
            runner.checking &= checked
            loaded.take_coverage()
            try:
                outcome.result = runner.build(script.call)
                runner.provided[call_scripts.RESULT.name] = outcome.result
            except (InvalidInput, Stopped, MemoryError, RecursionError, KeyboardInterrupt):
                outcome.broken = runner.broken
                raise
            except BaseException as error:
                outcome.error = error
            outcome.usable = True
    except BaseException as error:
        if isinstance(error, MemoryError):
            loaded.limiter.obstacle = "it takes too much memory"
        outcome.error = error
    outcome.usable &= not loaded.limiter.obstacle
    outcome.coverage = loaded.take_coverage()
    return outcome
