"""Inputs from CrossHair, for what mutation could not reach. Only this uses its private API."""

import inspect
import itertools
from collections.abc import Iterator
from typing import Any

from crosshair.core import deep_realize, explore_paths, proxy_for_type
from crosshair.core_and_libs import NoTracing, ResumedTracing
from crosshair.options import DEFAULT_OPTIONS, AnalysisOptionSet
from crosshair.statespace import RootNode

from casewright.runtime.deadline import Deadline
from casewright.sources.python.synthesis.worker.domains import Domain, Draft, Scalar
from casewright.sources.python.synthesis.worker.loader import Loaded
from casewright.sources.python.synthesis.worker.script_domains import consuming
from casewright.sources.python.synthesis.worker.script_runner import Scene

_MOST_PATHS = 200
_PATH_SECONDS = 1.0
_LONGEST = 4


class _Symbols:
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


def explore(domain: Domain, loaded: Loaded, deadline: Deadline) -> Iterator[Draft]:
    """An input for each path that CrossHair takes. None is trusted before it is replayed."""
    drawn: list[Draft] = []

    def call(arguments: object) -> None:
        drawn[:] = [domain.draw(_Symbols())]
        scene, script = Scene(loaded), drawn[0].made()
        scene.prepare(script)
        result = scene.build(script.call)
        if inspect.isgenerator(result) and (longer := consuming(script, result)):
            scene.build(longer.call)

    def realised(space: Any, *rest: object) -> Draft | None:
        space.detach_path()
        with NoTracing():
            draft = drawn.pop() if drawn else None
            for path, part in draft.places() if draft else ():
                if draft and isinstance(part.domain, Scalar):
                    with ResumedTracing():
                        value = deep_realize(part.value)
                    draft = draft.put(path, part._replace(value=value))
            return draft

    limits = AnalysisOptionSet(
        max_iterations=_MOST_PATHS,
        max_uninteresting_iterations=_MOST_PATHS,
        per_condition_timeout=deadline.remaining,
        per_path_timeout=_PATH_SECONDS,
    )
    found = iter(
        explore_paths(
            call,
            inspect.Signature(),
            DEFAULT_OPTIONS.overlay(limits),
            RootNode(),
            realised,
            lambda: None,
        )
    )
    assert loaded.table is not None
    while not deadline.passed:
        loaded.table.symbolic = True
        loaded.start_log(wanted=False)
        try:
            with loaded.guard.watching(deadline.remaining + _PATH_SECONDS):
                draft = next(found)
        except BaseException:  # It has finished, or has met code that it cannot follow.
            return
        finally:
            loaded.table.symbolic = False
        yield draft
