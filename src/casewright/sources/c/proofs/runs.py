"""Makes the abstract runs of a unit, each once, with their invariants proved."""

from contextlib import suppress

from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend
from casewright.solve.smt.terms import TooLarge, Unsupported
from casewright.sources.c.proofs.abstract_loops import AbstractExecutor
from casewright.sources.c.proofs.abstract_run import AbstractRun
from casewright.sources.c.proofs.facts import UnitFacts
from casewright.sources.c.proofs.houdini import settle_state, true_of
from casewright.sources.c.proofs.invariants import Invariant
from casewright.sources.c.proofs.plans import Context, Plan

GIVING_UP = (TooLarge, Unsupported, RecursionError)
_WORK_OF_A_STEP = 35
"""In microseconds, without that of building its terms."""


class Runs:
    def __init__(self, facts: UnitFacts) -> None:
        self._facts, self._graph = facts, facts.graph
        self._runs: dict[Plan, AbstractRun | None] = {}
        self._state_invariants: list[Invariant] = []
        self.writers: list[AbstractRun] | None = None
        """Once the static state is settled: the runs in which its invariants were checked."""

    def of(self, plan: Plan, deadline: Deadline) -> AbstractRun | None:
        """None if it is too large. A run from outside needs `settle_state` if it uses any state."""
        if plan not in self._runs:
            if deadline.passed:
                return None
            self._runs[plan] = None
            executor = AbstractExecutor(self._facts, plan, deadline)
            with suppress(*GIVING_UP):
                executor.run_root()
                self._runs[plan] = AbstractRun(executor, self._state_invariants)
            spend(_WORK_OF_A_STEP * (executor.steps + executor.smt.size))
        if run := self._runs[plan]:
            run.smt.deadline = deadline
        return run

    def settle_state(self, deadline: Deadline) -> None:
        """Find what holds at the start, and is kept by every call from outside."""
        self.writers, invariants = [], self._state_invariants
        try:
            invariants[:] = self._initially_true(deadline)
            for entry in self._graph.entries:
                changed = set(self._facts.state_near(self._graph.effects(entry).changed))
                if any(each[0].place in changed for each in invariants):
                    run = self.of(Plan(entry, Context.OUTSIDE_CALL), deadline)
                    if run and run.executor.knows_statics:
                        self.writers.append(run)
                    else:
                        invariants[:] = [i for i in invariants if i[0].place not in changed]
            settle_state(self.writers, deadline)
        except GIVING_UP:
            invariants.clear()

    def _initially_true(self, deadline: Deadline) -> list[Invariant]:
        reader = AbstractExecutor(
            self._facts, Plan(self._graph.entries[0], Context.LOCAL), deadline
        )
        start, groups = reader.start(), self._facts.state_groups
        values = {place: reader.read_place(place, start) for group in groups for place in group}
        return true_of(reader.smt, self._facts.state_candidates, values)
