"""Finds scripts of a given shape that cover wanted items. Each is a guess until it is replayed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from casewright.coverage.items import CoverageItem
from casewright.coverage.paths import deep_stack
from casewright.model.c_scripts import CScript
from casewright.runtime.work_budget import WorkBudget
from casewright.solve.smt.terms import TooLarge, Unsupported
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.synthesis.harness.harness import Harness
from casewright.sources.c.synthesis.solving.bounds import DEEPENING, NARROW, Bounds
from casewright.sources.c.synthesis.solving.goals import goals_for
from casewright.sources.c.synthesis.solving.problem import Problem
from casewright.sources.c.synthesis.solving.script_executor import ScriptExecutor
from casewright.sources.c.synthesis.solving.sequences import with_earlier_calls

_EARLIER_CALLS = (6, 20)
_STAGE_SHARE = 0.7


@contextmanager
def giving_up() -> Iterator[None]:
    """Room to recurse through long chains of terms. What is too large even so is abandoned."""
    with deep_stack(), suppress(TooLarge, Unsupported, RecursionError):
        yield


class CoverageSearch:
    """A search that widens its bounds only while items are open and the bounds have mattered."""

    def __init__(
        self, unit: Unit, harness: Harness, wanted: Iterable[CoverageItem], budget: WorkBudget
    ) -> None:
        self._unit, self._harness, self._budget = unit, harness, budget
        self._open = sorted(wanted)
        self.scripts: list[CScript] = []

    def explore(self, script: CScript) -> None:
        for bounds in DEEPENING:
            was_too_hard, was_bounded = self._attempt(script, bounds)
            if was_too_hard:
                self._attempt(script, NARROW, is_last=True)
                return
            if bounds is DEEPENING[0]:
                self._explore_sequences(script, _EARLIER_CALLS[0])
            if not was_bounded:
                break
        self._explore_sequences(script, _EARLIER_CALLS[1])

    def _explore_sequences(self, script: CScript, calls: int) -> None:
        if self._open and (longer := with_earlier_calls(self._harness, script, calls)):
            sequence, added = longer
            self._attempt(
                sequence, DEEPENING[0]._replace(free_calls=len(added) + 1, optional_calls=added)
            )

    def _attempt(
        self, script: CScript, bounds: Bounds, *, is_last: bool = False
    ) -> tuple[bool, bool]:
        """Solve within bounds. Returns whether that was too hard, and whether they mattered."""
        if not (self._open and self._budget.left):
            return False, False
        budget = self._budget.share(1 if is_last else _STAGE_SHARE)
        with giving_up():
            problem = Problem(self._unit, self._harness, script, bounds, budget)
            executor, _, is_test, stub_counts = problem.execute(ScriptExecutor)
            goals = goals_for(problem.smt, executor.trace, self._open)
            attempts = [(is_test, stub_counts)]
            if problem.was_too_hard or (is_last and executor.is_cut):
                attempts.append(
                    ([*executor.preconditions, executor.defined], {})
                )  # It may end well.
            for facts, counts in attempts:
                for found, items in problem.scripts_for(goals, facts, counts):
                    self.scripts.append(found)
                    self._open = [each for each in self._open if each not in items]
                goals = {item: goals[item] for item in self._open if item in goals}
            was_too_hard = problem.was_too_hard or not budget.left
            return was_too_hard, executor.is_cut or bool(problem.script.lengths)
        return True, True


def scripts_reaching(
    unit: Unit,
    harness: Harness,
    shapes: Iterable[CScript],
    wanted: Iterable[CoverageItem],
    budget: WorkBudget,
) -> list[CScript]:
    """Few scripts that cover wanted vectors and statements. The shapes are tried in turn."""
    search = CoverageSearch(unit, harness, wanted, budget)
    for shape in shapes:
        search.explore(shape)
    return search.scripts
