"""The options with which the tests of C functions are generated."""

from collections.abc import Callable
from dataclasses import dataclass

from casewright.runtime.work_budget import WorkBudget

_USUAL_SECONDS = 10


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

    def work(self, share: float) -> WorkBudget:
        """A share of one function's time limit, for the solver."""
        return WorkBudget.of_seconds(share * self.seconds)
