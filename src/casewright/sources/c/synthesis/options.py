"""The options with which the tests of C functions are generated."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from casewright.runtime.deadline import Deadline, WorkAccount

_USUAL_SECONDS = 10
_LEAST_SHARES = 2
_GREED = 1.5
"""A function may take more than an equal part of a pool, as others will leave some of theirs."""


@dataclass(frozen=True, kw_only=True)
class SynthesisOptions:
    criterion: str
    seconds: float
    """The time limit for each function. It scales the work that each search may count."""
    faults: bool = False
    """Whether to find every case that detects a mutant, and not only one."""
    side_effects: bool = False
    advance: Callable[[float], object] = lambda share: None
    """Called with the share of one function's work that has just been done."""

    def runs(self, usual: int) -> int:
        """A number of runs, given what it is under the usual time limit."""
        return max(1, round(usual * self.seconds / _USUAL_SECONDS))

    def deadline(self, share: float) -> Deadline:
        """A share of one function's time limit, for the solver."""
        return Deadline(share * self.seconds)

    def pool(self, share: float, functions: int) -> "WorkPool":
        """The same for each function of a file. Few need it all, so they get half between them."""
        for_one = share * self.seconds
        return WorkPool(for_one, WorkAccount(for_one * max(_LEAST_SHARES, functions / 2)))


@dataclass(frozen=True)
class WorkPool:
    most_for_one: float
    whole: WorkAccount

    def drawn(self, waiting: int) -> AbstractContextManager[Deadline]:
        """The deadline of the next function, if so many still need one."""
        fair = self.whole.remaining * _GREED / max(waiting, _GREED)
        return self.whole.drawn(min(fair, self.most_for_one))
