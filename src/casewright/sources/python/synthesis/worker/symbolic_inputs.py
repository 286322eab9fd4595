"""Symbolic execution by CrossHair, for what mutation missed. Only this uses its private API."""

import inspect
import itertools
from collections.abc import Iterator
from typing import Any

from crosshair.core import deep_realize, explore_paths, proxy_for_type
from crosshair.core_and_libs import NoTracing, ResumedTracing
from crosshair.options import DEFAULT_OPTIONS, AnalysisOptionSet
from crosshair.statespace import RootNode

from casewright.runtime.clock_deadline import ClockDeadline
from casewright.sources.python.synthesis.worker.domains import Domain, ScalarDomain, ValueTree
from casewright.sources.python.synthesis.worker.loader import LoadedModule
from casewright.sources.python.synthesis.worker.script_domains import consuming_script
from casewright.sources.python.synthesis.worker.script_runner import ScriptRunner

_MOST_PATHS = 200
_PATH_SECONDS = 1.0
_LONGEST = 4


class _SymbolicSource:
    """Draws symbolic scalars, and makes each choice a branch for CrossHair to explore."""

    def __init__(self) -> None:
        self._numbers = itertools.count()

    def scalar(self, kind: type) -> Any:
        with NoTracing():
            return proxy_for_type(kind, f"input{next(self._numbers)}")

    def choice(self, count: int) -> int:
        return next((at for at in range(count - 1) if self.scalar(bool)), count - 1)

    def length(self) -> int:
        return self.choice(_LONGEST + 1)


def symbolic_inputs(
    domain: Domain, loaded: LoadedModule, deadline: ClockDeadline
) -> Iterator[ValueTree]:
    """An input for each path that CrossHair takes. None is trusted before it is replayed."""
    drawn: list[ValueTree] = []

    def call(arguments: object) -> None:
        drawn[:] = [domain.draw(_SymbolicSource())]
        runner, script = ScriptRunner(loaded), drawn[0].built()
        runner.prepare(script)
        result = runner.build(script.call)
        if inspect.isgenerator(result) and (longer := consuming_script(script, result)):
            runner.build(longer.call)

    def realised(space: Any, *rest: object) -> ValueTree | None:
        space.detach_path()
        with NoTracing():
            tree = drawn.pop() if drawn else None
            for path, part in tree.subtrees() if tree else ():
                if tree and isinstance(part.domain, ScalarDomain):
                    with ResumedTracing():
                        value = deep_realize(part.value)
                    tree = tree.replaced(path, part._replace(value=value))
            return tree

    limits = AnalysisOptionSet(
        max_iterations=_MOST_PATHS,
        max_uninteresting_iterations=_MOST_PATHS,
        per_condition_timeout=deadline.remaining,
        per_path_timeout=_PATH_SECONDS,
    )
    options, signature = DEFAULT_OPTIONS.overlay(limits), inspect.Signature()
    paths = iter(explore_paths(call, signature, options, RootNode(), realised, lambda: None))
    assert loaded.table is not None
    while not deadline.passed:
        loaded.table.symbolic = True
        loaded.start_log(wanted=False)
        try:
            with loaded.limiter.limiting(deadline.remaining + _PATH_SECONDS):
                tree = next(paths)
        except BaseException:  # It has finished, or has met code that it cannot follow.
            return
        finally:
            loaded.table.symbolic = False
        yield tree
