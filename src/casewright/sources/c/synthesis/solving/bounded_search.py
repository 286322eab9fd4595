"""Widens the bounds on a script while goals are open, and narrows them where that is too hard."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from enum import Enum, auto
from typing import Generic

from casewright.coverage.paths import deep_stack
from casewright.model.c_scripts import CScript
from casewright.runtime.deadline import Deadline
from casewright.solve.smt.terms import TooLarge, Unsupported
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.synthesis.harness.harness import Harness
from casewright.sources.c.synthesis.solving.bounds import DEEPENING, NARROW, Bounds
from casewright.sources.c.synthesis.solving.problem import Found, Key, Problem
from casewright.sources.c.synthesis.solving.sequences import with_earlier_calls

_FEW_CALLS, _MANY_CALLS = 6, 20
_ATTEMPT_SHARE = 0.9
_MOST_INSTRUCTIONS = 1200
"""With more in the functions that a script may call, there is no hope of following all its runs."""


class _Outcome(Enum):
    EXHAUSTIVE = auto()
    """Wider bounds would add no run."""
    BOUNDED = auto()
    TOO_HARD = auto()


class BoundedSearch(ABC, Generic[Key]):
    """A subclass says what its goals are. Each has a key."""

    fallback = NARROW
    """The bounds for code that is too much for the usual ones."""

    def __init__(self, unit: Unit, harness: Harness, deadline: Deadline) -> None:
        self._unit, self._harness, self._deadline = unit, harness, deadline
        self.scripts: list[CScript] = []
        self.met: dict[Key, CScript] = {}
        self.gave_up = False
        """Whether some bounds were too much for the time."""

    @abstractmethod
    def solve(self, problem: Problem) -> Iterable[Found[Key]]:
        """Scripts for the goals that are not met yet."""

    @abstractmethod
    def is_done(self) -> bool: ...

    def explore(self, shapes: Iterable[CScript]) -> None:
        for shape in shapes:
            self._explore(shape)

    def _explore(self, shape: CScript) -> None:
        if self._size_of(shape) > _MOST_INSTRUCTIONS:
            self._fall_back(shape)
            self.gave_up = True
            return
        for bounds in DEEPENING:
            if (outcome := self._attempt(shape, bounds)) is _Outcome.TOO_HARD:
                self._fall_back(shape)
                return
            if bounds is DEEPENING[0]:
                few_calls = self._attempt_sequence(shape, _FEW_CALLS)
            if outcome is _Outcome.EXHAUSTIVE:
                break
        if few_calls is not _Outcome.TOO_HARD:
            self._attempt_sequence(shape, _MANY_CALLS)

    def _fall_back(self, shape: CScript) -> None:
        """Each script that is found has a run of its own, from which more may be within reach."""
        pending = [shape]
        while pending:
            known = len(self.scripts)
            self._attempt(pending.pop(), self.fallback, share=1)
            pending += self.scripts[known:] if self.fallback.is_concolic else ()

    def _size_of(self, shape: CScript) -> int:
        interface = self._harness.interface
        entries = (interface.program.procedures[call.function] for call in shape.calls)
        reached = {each for entry in entries for each in interface.calls.reached_from(entry)}
        return sum(1 for procedure in reached for _ in ir.walk(procedure.body or ()))

    def _attempt_sequence(self, shape: CScript, calls: int) -> _Outcome:
        if self.is_done() or not (longer := with_earlier_calls(self._harness, shape, calls)):
            return _Outcome.EXHAUSTIVE
        script, added = longer
        return self._attempt(
            script, DEEPENING[0]._replace(free_calls=len(added) + 1, optional_calls=added)
        )

    def _attempt(self, shape: CScript, bounds: Bounds, share: float = _ATTEMPT_SHARE) -> _Outcome:
        if self.is_done():
            return _Outcome.EXHAUSTIVE
        deadline = self._deadline.share(share)
        with deep_stack(), suppress(TooLarge, Unsupported, RecursionError):
            if deadline.work_left:
                problem = Problem(self._unit, self._harness, shape, bounds, deadline)
                for script, keys in self.solve(problem):
                    self.scripts.append(script)
                    self.met |= dict.fromkeys(keys, script)
                self.gave_up |= problem.has_unanswered
                if deadline.work_left and not problem.was_too_hard:
                    return _Outcome.BOUNDED if problem.was_bounded else _Outcome.EXHAUSTIVE
        self.gave_up = True
        return _Outcome.TOO_HARD


class SearchForKeys(BoundedSearch[Key], ABC):
    """A search whose goals are known from the start."""

    def __init__(
        self, unit: Unit, harness: Harness, wanted: Sequence[Key], deadline: Deadline
    ) -> None:
        super().__init__(unit, harness, deadline)
        self._wanted = wanted

    @property
    def open(self) -> list[Key]:
        return [key for key in self._wanted if key not in self.met]

    def is_done(self) -> bool:
        return not self.open
