"""Asks the solver what can happen in one abstract run."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from casewright.runtime.deadline import Deadline
from casewright.solve.smt.incremental import Core, Model
from casewright.solve.smt.terms import Term
from casewright.sources.c.program.instructions import Procedure
from casewright.sources.c.proofs.abstract_loops import AbstractExecutor
from casewright.sources.c.proofs.events import (
    Assumption,
    Defined,
    Inductive,
    InvariantPoint,
    Premise,
    Scope,
    Test,
)
from casewright.sources.c.proofs.goals import Goal, Outcomes, Reaching, Witnessed
from casewright.sources.c.proofs.invariants import Atom, Invariant, strongest
from casewright.sources.c.proofs.plans import Context
from casewright.sources.c.symbolic.state import Guard
from casewright.sources.c.symbolic.trace import Arrival

EFFORT = 4_000_000
"""For one query."""


class Occurrence(NamedTuple):
    """One point of a run at which a goal may be met."""

    time: int
    """The number of events before it."""
    guard: Guard
    tests: Sequence[tuple[Test, bool]] = ()


class Found(NamedTuple):
    model: Model
    horizon: int
    """Up to this time, the model meets every assumption."""


class AbstractRun:
    """An assumption binds only what comes after it. So each query has a `time` up to which they do.

    That some behaviour is defined is added only once a model has broken it, as few proofs need it.
    """

    def __init__(self, executor: AbstractExecutor, state_invariants: list[Invariant]) -> None:
        self.executor, self.smt, self.events = executor, executor.smt, executor.events
        self.invariants: dict[Scope, list[Invariant]] = {None: state_invariants}
        """The candidates that have not been refuted. Those of the static state are shared."""
        self.invariants.update(executor.candidates.items())
        self.are_loops_settled = False
        self.witnessed = Witnessed()
        self.points: list[tuple[int, InvariantPoint]] = []
        self._assumptions: list[tuple[int, Assumption]] = []
        self._tests = defaultdict[Procedure, dict[int, list[tuple[int, Test]]]](dict)
        self._arrivals = defaultdict[Procedure, list[tuple[int, Arrival]]](list)
        for time, event in enumerate(self.events):
            match event:
                case Assumption():
                    self._assumptions.append((time, event))
                case InvariantPoint():
                    self.points.append((time, event))
                case Test(site, probe=probe, evaluation=evaluation) if probe:
                    self._tests[site.procedure].setdefault(evaluation, []).append((time, event))
                case Arrival(procedure):
                    self._arrivals[procedure].append((time, event))
        self._time = self.smt.fresh_integer(0, len(self.events))
        self._assumed: dict[Premise, None] = {
            each.premise: None
            for _, each in self._assumptions
            if not isinstance(each.premise, Defined)
        }
        self._undecided: list[set[Term]] = []
        """The conjuncts of each goal that was too hard. One with them all gets little effort."""
        self.reached = cache(self.smt.all_)
        self._premise_term, self._atom_term = cache(self._premise), cache(self._atom)
        self._violations = [
            (time, each.premise, self.smt.and_(self.reached(each.guard), self.smt.not_(each.holds)))
            for time, each in self._assumptions
        ]

    # Terms

    def at(self, time: int, *conjuncts: Term) -> Term:
        """That these hold, and so do the assumptions before a time."""
        return self.smt.and_(self.smt.at_most(time, self._time), *conjuncts)

    def _atom(self, time: int, atom: Atom) -> Term:
        point = self.events[time]
        assert isinstance(point, InvariantPoint)
        return atom.term(self.smt, point.values.__getitem__)

    def holds_at(self, time: int, point: InvariantPoint, invariant: Invariant) -> Term:
        if any(place not in point.values for atom in invariant for place in atom.places):
            return True
        return self.smt.any_(self._atom_term(time, atom) for atom in invariant)

    def _premise(self, premise: Premise) -> Term:
        smt = self.smt
        if isinstance(premise, Inductive):
            broken = [
                (time, smt.and_(self.reached(point.guard), smt.not_(holds)))
                for time, point in self.points
                if not point.is_check and point.scope == premise.scope
                if (holds := self.holds_at(time, point, premise.invariant)) is not True
            ]
        else:
            broken = [(time, term) for time, each, term in self._violations if each == premise]
        return smt.not_(smt.any_(self.at(time + 1, term) for time, term in broken))

    def premises(self) -> dict[Term, Premise]:
        """What is assumed now, by the term that says so."""
        inductive = (Inductive(s, i) for s, all in self.invariants.items() for i in strongest(all))
        terms = {self._premise_term(each): each for each in (*self._assumed, *inductive)}
        return {term: each for term, each in terms.items() if term is not True}

    def occurrences(self, goal: Goal) -> list[Occurrence]:
        if isinstance(goal, Reaching):
            arrivals = self._arrivals[goal.procedure]
            return [
                Occurrence(time, each.guard) for time, each in arrivals if each.probe == goal.probe
            ]
        occurrences, wanted = [], dict(goal.values)
        for evaluation in self._tests[goal.procedure].values():
            tests = [
                (time, test, wanted[test.probe.position])
                for time, test in evaluation
                if test.probe
                and test.probe.decision == goal.decision
                and test.probe.position in wanted
            ]
            if len(tests) == len(wanted):
                time, last, _ = tests[-1]
                occurrences.append(Occurrence(time, last.guard, [each[1:] for each in tests]))
        return occurrences

    def literal(self, test: Test, value: bool) -> Term:
        return test.truth if value else self.smt.not_(test.truth)

    def term_of(self, goal: Goal) -> Term:
        """That the goal is met somewhere in the run."""
        return self.smt.any_(
            self.at(time, self.reached(guard), *(self._evaluates(*each) for each in tests))
            for time, guard, tests in self.occurrences(goal)
        )

    def _evaluates(self, test: Test, value: bool) -> Term:
        return self.smt.and_(self.reached(test.guard), self.literal(test, value))

    # Queries

    def find(
        self,
        term: Term,
        asked: Iterable[Term],
        deadline: Deadline,
        effort: int,
        *,
        may_guess: bool = False,
    ) -> Found | Core | None:
        """A model of a term that `at` has made, or the premises that rule it out."""
        later = [
            (time, self.reached(each.guard)) for time, each in self.points if not each.is_check
        ]
        asked = [self._time, *asked, *(v for _, _, v in self._violations), *(g for _, g in later)]
        while True:
            answer = self.executor.solver.check(
                [term], [*self.premises()], asked, deadline, effort, may_guess=may_guess
            )
            if not isinstance(answer, Model):
                return answer
            violated = [(time, premise) for time, premise, each in self._violations if answer(each)]
            self._assumed |= {premise: None for _, premise in violated}
            now = answer(self._time)
            if not violated or violated[0][0] >= now:
                unchecked = (time for time, each in later if time >= now and answer(each))
                times = (*(time for time, _ in violated), *unchecked, len(self.events))
                return Found(answer, min(times))

    def hides(self, goal: Goal) -> bool:
        """Whether a goal may be met in a call that was neither followed nor otherwise covered."""
        executor = self.executor
        if executor.root is goal.procedure and executor.context is not Context.OUTSIDE_CALL:
            return False
        return any(goal.procedure in executor.graph.reached(each) for each in executor.skipped)

    def refute(self, goal: Goal, deadline: Deadline, effort: int = EFFORT) -> Core | bool | None:
        """The premises that rule a goal out, False if it can be met, or None if that is unknown."""
        if goal in self.witnessed:
            return False
        if (term := self.term_of(goal)) is False:
            return Core([])
        evaluations = self._tests[goal.procedure].values()
        tests, arrivals = [t for each in evaluations for t in each], self._arrivals[goal.procedure]
        guards = (*(each.guard for _, each in tests), *(each.guard for _, each in arrivals))
        asked = map(self.reached, guards)
        needs = [
            {*guard, *(self.literal(*each) for each in own)}
            for _, guard, own in self.occurrences(goal)
        ]
        is_hard = any(all(hard <= each for each in needs) for hard in self._undecided)
        effort = effort // 16 if is_hard else effort
        answer = self.find(term, [*asked, *(test.truth for _, test in tests)], deadline, effort)
        if answer is None:
            self._undecided.append(set.intersection(*needs))
        if not isinstance(answer, Found):
            return answer
        self._learn(goal.procedure, answer)
        return False

    def _learn(self, procedure: Procedure, found: Found) -> None:
        """Note all that a model shows to be possible in a function."""

        def is_reached(time: int, guard: Guard) -> bool:
            return time <= found.horizon and bool(found.model(self.reached(guard)))

        for time, arrival in self._arrivals[procedure]:
            if is_reached(time, arrival.guard):
                self.witnessed.add(Reaching(procedure, arrival.probe))
        for evaluation in self._tests[procedure].values():
            seen = [
                (t.probe, t.truth)
                for time, t in evaluation
                if t.probe and is_reached(time, t.guard)
            ]
            if seen:
                values = frozenset(
                    (probe.position, bool(found.model(truth))) for probe, truth in seen
                )
                self.witnessed.add(Outcomes(procedure, seen[0][0].decision, values))
