"""Finds scripts whose checks a mutant fails."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from casewright.model.c_scripts import CScript
from casewright.runtime.work_budget import WorkBudget
from casewright.solve.smt.answers import NoValues
from casewright.solve.smt.terms import Term
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.synthesis.harness.harness import Harness
from casewright.sources.c.synthesis.solving.bounded_search import SearchForKeys
from casewright.sources.c.synthesis.solving.differences import observably_differ
from casewright.sources.c.synthesis.solving.problem import Found, Problem
from casewright.sources.c.synthesis.solving.script_executor import ScriptExecutor

_MUTANTS_AT_ONCE = 8


class Schema(NamedTuple):
    """A unit that has mutant n while its global variable `switch` is n."""

    unit: Unit
    switch: str
    original: int = 0
    """The value with which it has none."""


class _MutantSearch(SearchForKeys[int]):
    def __init__(
        self, schema: Schema, harness: Harness, mutants: Sequence[int], budget: WorkBudget
    ) -> None:
        super().__init__(schema.unit, harness, mutants, budget)
        self._schema = schema

    def solve(self, problem: Problem) -> Iterator[Found[int]]:
        switch, pending = self._schema.switch, self.open
        original = problem.execute(ScriptExecutor, {switch: self._schema.original})
        while pending and original.end and problem.budget.left:
            goals: dict[int, Term] = {}
            while pending and len(goals) < _MUTANTS_AT_ONCE and not problem.was_too_hard:
                mutant = problem.execute(ScriptExecutor, {switch: (number := pending.pop(0))})
                goals[number] = observably_differ(problem.script, original, mutant)
            if not goals:
                return
            yield from problem.scripts_for(goals, original.is_test, original.stub_counts)


def scripts_distinguishing(
    schema: Schema,
    harness: Harness,
    shapes: Iterable[CScript],
    mutants: Sequence[int],
    budget: WorkBudget,
) -> dict[int, CScript | NoValues]:
    """For each mutant, a test in which it gives other results, outputs or calls of stubs.

    That for a changed comparison or limit has boundary values where they decide. `IMPOSSIBLE`
    means that there is none of these shapes within the bounds, which proves no equivalence.
    """
    (search := _MutantSearch(schema, harness, mutants, budget)).explore(shapes)
    otherwise = NoValues.UNKNOWN if search.gave_up else NoValues.IMPOSSIBLE
    return {number: search.met.get(number, otherwise) for number in mutants}
