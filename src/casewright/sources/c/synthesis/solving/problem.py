"""The runs of one script within bounds, and the queries about them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from casewright.model.c_scripts import CScript
from casewright.runtime.deadline import Deadline
from casewright.solve.circuits.blasting import InputBuilder
from casewright.solve.circuits.inputs import InputSolver, Solution
from casewright.solve.smt.answers import NoValues
from casewright.solve.smt.terms import Term
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.symbolic.state import State
from casewright.sources.c.synthesis.harness.drafts import StubDraft
from casewright.sources.c.synthesis.harness.harness import Harness
from casewright.sources.c.synthesis.solving.bounds import QUICK_QUERY, Bounds
from casewright.sources.c.synthesis.solving.script_executor import ScriptExecutor
from casewright.sources.c.synthesis.solving.symbolic_script import SymbolicScript

_LEAST_SHARE = 0.3
"""Of the work that is left, for a hard goal."""
Key = TypeVar("Key")
AnyExecutor = TypeVar("AnyExecutor", bound=ScriptExecutor)


class Found(NamedTuple, Generic[Key]):
    script: CScript
    keys: list[Key]
    """Those of the goals that it is the first to meet."""


class Execution(NamedTuple, Generic[AnyExecutor]):
    executor: AnyExecutor
    end: State | None
    """That of the runs that return from the last call."""
    is_test: Sequence[Term]
    """That a run gets there, within the preconditions and with no undefined behaviour."""
    stub_counts: dict[StubDraft, Term]


class Problem:
    def __init__(
        self, unit: Unit, harness: Harness, script: CScript, bounds: Bounds, deadline: Deadline
    ) -> None:
        self._unit, self.deadline = unit, deadline
        self.smt = InputBuilder(deadline)
        self.script = SymbolicScript(script, harness, self.smt, bounds)
        self.solver = InputSolver(self.smt)
        self._ran_out = False
        """Whether the latest execution has run out of work."""
        self.was_too_hard = False
        """Whether an execution or a query has run out of work."""
        self.has_unanswered = False
        """Whether some goal was neither met nor refuted."""
        self.was_bounded = bool(self.script.lengths)
        """Whether wider bounds may allow more runs."""

    def execute(
        self, kind: type[AnyExecutor], settings: Mapping[str, int] | None = None
    ) -> Execution[AnyExecutor]:
        """Follow the script. `settings` are values for some of the unit's variables."""
        executor = kind(self._unit, self.script, self.smt, self.solver)
        end = executor.run_script(executor.start_with(settings or {}))
        self._ran_out = executor.ran_out
        self.was_too_hard |= self._ran_out
        self.was_bounded |= executor.is_cut
        is_test = [*(end.guard if end else [False]), *executor.preconditions, executor.defined]
        return Execution(executor, end, is_test, executor.stubs.counts(end) if end else {})

    def solution(self, facts: Sequence[Term], share: float) -> Solution | None:
        """Inputs for the facts, if some are found with a share of the work that is left."""
        answer = self.solver.solve(facts, self.deadline.work_left * share)
        self.was_too_hard |= answer is NoValues.UNKNOWN
        return None if isinstance(answer, NoValues) else answer

    def tidied(self, facts: Sequence[Term], solution: Solution) -> Solution:
        """A solution that is nearer to the script's own numbers, or else the given one."""
        return self.solver.nearest(facts, 3 * QUICK_QUERY) or solution

    def scripts_for(
        self,
        goals: Mapping[Key, Term],
        facts: Sequence[Term],
        stub_counts: dict[StubDraft, Term],
        most_work: float = math.inf,
    ) -> Iterator[Found[Key]]:
        """Few scripts that meet the goals, and in which the facts hold. `most_work` is for each."""
        unmet = {key: goal for key, goal in goals.items() if goal is not False}
        # One hard goal must not use up the work of easy ones, or that for narrower bounds.
        for is_quick in (True,) if self._ran_out else (True, False):
            for key in [*unmet]:
                if key not in unmet:
                    continue
                share = max(1 / len(unmet), _LEAST_SHARE)
                work = (
                    2 * QUICK_QUERY if is_quick else min(self.deadline.work_left * share, most_work)
                )
                answer = self.solver.solve([*facts, unmet[key]], work)
                if answer is NoValues.IMPOSSIBLE:
                    del unmet[key]
                elif isinstance(answer, Solution):
                    before = [*unmet]
                    script = self.script.solved(self._extended(answer, facts, unmet), stub_counts)
                    yield Found(script, [each for each in before if each not in unmet])
        self.has_unanswered |= bool(unmet)
        self.was_too_hard |= bool(unmet) and most_work == math.inf

    def _extended(
        self, solution: Solution, facts: Sequence[Term], unmet: dict[Key, Term]
    ) -> Solution:
        """A solution that meets the goals that this one does, and more. They leave `unmet`."""
        chosen = [*facts]
        while True:
            chosen += [unmet.pop(key) for key, goal in [*unmet.items()] if solution.holds(goal)]
            better = self.solver.solve([*chosen, self.smt.any_(unmet.values())], QUICK_QUERY)
            if isinstance(better, NoValues):
                return self.tidied(chosen, solution)
            solution = better
