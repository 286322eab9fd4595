"""Moves new cases onto boundaries where their duties leave room, and adds cases for the rest."""

import itertools
from collections import Counter
from collections.abc import Sequence

from casewright.core import limits
from casewright.core.evaluate import attempt
from casewright.core.expressions import Compare, Const, Expr, Not, disjunction
from casewright.core.values import Inputs
from casewright.logic.boundaries import gap
from casewright.logic.work import Work, settled
from casewright.model.processes import Process
from casewright.model.suites import Obligation, Status
from casewright.runtime.deadline import Deadline
from casewright.solve.smt import Found, Impossible, Unsettled
from casewright.sources.sofl import boundaries, inner
from casewright.sources.sofl.boundaries import Boundary
from casewright.sources.sofl.questions import Questions


def _any_of(ways: Sequence[Boundary], id: str) -> Boundary:
    others = [way.otherwise for way in ways if way.otherwise]
    fact = disjunction(*dict.fromkeys(way.fact for way in ways))
    return Boundary(id, ways[0].text, fact, otherwise=_any_of(others, id) if others else None)


class Edges:
    def __init__(self, process: Process, work: Work, deadline: Deadline) -> None:
        context = work.structure.decision
        self._work, self._deadline = work, deadline
        self._questions = Questions(process, context.assumptions, context.types)
        self._given = {trial.id: trial.inputs for trial in work.task.trials if trial.counts}
        self._cases = itertools.count(1)
        self._boundaries: list[Boundary] = []
        self._doubts: dict[str, Unsettled] = {}
        self._open: dict[Boundary, Found] = {}
        """Those that are possible, and that no case has been given yet."""
        self.notes = boundaries.notes(process)
        every = [*boundaries.of(process), *self._choices(process)]
        for at, boundary in enumerate(every):
            self._settle(boundary, deadline.share(min(0.4, 2 / (len(every) - at))))
        rivals = Counter(boundary.rivals or boundary.id for boundary in self._open)
        self.bound = max(rivals.values(), default=0)
        """No fewer new cases could be at all the boundaries."""
        for id in [*work.new]:
            if self._open:
                work.put(id, self._moved(self._duties(id), work.new[id]))
        while self._open:
            first = next(iter(self._open))
            work.add(self._moved([first.fact], self._open[first].inputs, self._open[first]))

    def _choices(self, process: Process) -> list[Boundary]:
        """One boundary for each choice, whichever way it is reached."""
        ways: dict[str, list[Boundary]] = {}
        finder = inner.ChoiceFinder(process)
        choices = finder.choices()
        for choice in itertools.islice(choices, limits.CHOICES**2):
            ways.setdefault(choice.text, []).append(choice)
        if finder.too_deep:
            depth = inner.DEEPEST_CALL
            self.notes.append(f"Choices that lie more than {depth} calls deep have no cases.")
        if len(ways) > limits.CHOICES or next(choices, None):
            self.notes.append(
                f"Only the first {min(len(ways), limits.CHOICES)} choices inside its expressions "
                "have cases."
            )
        first = itertools.islice(ways.values(), limits.CHOICES)
        return [_any_of(same, f"choice{number}") for number, same in enumerate(first, 1)]

    def _settle(self, boundary: Boundary, deadline: Deadline) -> None:
        met = any(attempt(boundary.fact, inputs) for inputs in self._given.values())
        answer = None if met else self._questions.ask(deadline, boundary.fact)
        if isinstance(answer, Unsettled):
            self._doubts[boundary.id] = answer
        if isinstance(answer, Found) and boundary.id not in self._work.task.justified:
            self._open[boundary] = answer
        if not isinstance(answer, Impossible):  # Or it is no boundary of this process.
            self._boundaries.append(boundary)
        elif boundary.otherwise:
            self._settle(boundary.otherwise, deadline)

    def _duties(self, id: str) -> list[Expr]:
        """That the case keeps its vector, and its place on the boundaries of its conditions."""
        work, structure = self._work, self._work.structure
        facts = [
            atom if work.vectors[id] >> at & 1 else Not(atom)
            for at, atom in enumerate(structure.atoms)
        ]
        goals = (goal for goal, rows in work.completion.plan.items() if work.ids.index(id) in rows)
        clauses = (
            structure.clauses[at] for at in dict.fromkeys(at for goal in goals for at in goal.about)
        )
        for distance in map(gap, filter(structure.is_numeric, clauses)):
            if (now := attempt(distance, work.new[id])) is not None:
                facts.append(Compare("<=", distance, Const(now)))
        return facts

    def _moved(self, facts: list[Expr], inputs: Inputs, found: Found | None = None) -> Inputs:
        taken: set[Expr | None] = set()
        for boundary in [*self._open]:
            if not attempt(boundary.fact, inputs):
                if boundary.rivals and boundary.rivals in taken:
                    continue
                like = [self._open[boundary], *filter(None, [found])]
                if not (
                    answer := self._questions.within(like, self._slice(), *facts, boundary.fact)
                ):
                    continue
                found, inputs = answer, answer.inputs
            facts.append(boundary.fact)
            taken.add(boundary.rivals)
            del self._open[boundary]
        return (
            self._questions.tidy(found, self._slice(), *facts, varied=next(self._cases))
            if found
            else inputs
        )

    def _slice(self) -> Deadline:
        return Deadline(self._deadline.seconds / 8, within=self._deadline)

    def obligations(self, *, scored: bool, busy: Sequence[str]) -> list[Obligation]:
        """Cases that are `busy` already are preferred, so that others can be called redundant."""
        rows = self._given if scored else self._given | self._work.new
        order = dict.fromkeys([*(id for id in busy if id in rows), *rows])

        def first(boundary: Boundary, among: Sequence[str]) -> tuple[str, ...]:
            every = self._given | self._work.new
            return next(((id,) for id in among if attempt(boundary.fact, every[id])), ())

        return [
            settled(
                Obligation(id=boundary.id, text=boundary.text, status=Status.UNDECIDED),
                cases=first(boundary, [*order]),
                suggested=first(boundary, [*self._work.new]),
                infeasible=None,
                justified=self._work.task.justified,
                doubt=str(self._doubts.get(boundary.id, "")),
            )
            for boundary in self._boundaries
        ]
