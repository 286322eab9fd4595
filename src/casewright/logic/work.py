"""Builds the suite of one subject: its goals, the cases to add, and each obligation's status."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from casewright.core.values import Inputs
from casewright.logic.completion import assign, complete, economical, require_some_case
from casewright.logic.goals import Demand, Duties, Goal
from casewright.logic.space import Space
from casewright.logic.structure import Structure
from casewright.model.existing_tests import Task
from casewright.model.suites import Obligation, Status
from casewright.runtime.deadline import Deadline


class Work:
    """The goals of a subject and the cases that meet them, to which a source may add its own.

    Its *rows* are one existing test for each vector that the counted ones have, then the new cases.
    """

    def __init__(
        self,
        request: Task,
        structure: Structure,
        goals_for: Callable[[Space], Demand],
        deadline: Deadline,
    ) -> None:
        self.task, self.structure = request, structure
        self.vectors = {test.id: self._replay(test.inputs) for test in request.trials}
        first_with_vector: dict[int, str] = {}
        for test in (test for test in request.trials if test.counts):
            first_with_vector.setdefault(self.vectors[test.id], test.id)
        self.space = Space(structure, deadline, known=list(first_with_vector))
        require_some_case(self.space)
        self.demand = goals_for(self.space)
        self.completion = complete(self.demand.goals, self.space, justified=request.justified)
        self.new: dict[str, Inputs] = {}
        self.ids = [*first_with_vector.values()]
        for inputs in self.completion.rows:
            self.add(inputs)

    def add(self, inputs: Inputs) -> str:
        """Appends a new case, and returns its id."""
        self.ids.append(id := self.task.case_id(len(self.new)))
        self.put(id, inputs)
        return id

    def put(self, id: str, inputs: Inputs) -> None:
        self.new[id], self.vectors[id] = inputs, self._replay(inputs)

    def _replay(self, inputs: Inputs) -> int:
        """The vector that plain evaluation gives, so that nothing rests on a solver's word."""
        problem = self.structure.decision.objection(inputs)
        assert problem is None, f"the case {inputs} is not valid: {problem}"
        return self.structure.vector(inputs)

    def duties(self, *, scored: bool) -> tuple[Duties, Duties]:
        """The goals that are met; and if only existing tests are `scored`, those that could be."""
        goals = self.demand.goals
        table = self.space.tabulate([self.vectors[id] for id in self.ids])
        possible = assign(goals, table, self.completion.plan)
        assert not possible.keys() & self.completion.infeasible, "an infeasible obligation is met"
        if not scored:
            return possible, {}
        met = economical(goals, self.space.known)
        missing = (g for g in possible if g not in met and g.id not in self.task.justified)
        return met, {goal: possible[goal] for goal in missing}

    def obligations(self, met: Duties, suggested: Duties) -> list[Obligation]:
        def ids(assigned: Duties, goal: Goal) -> tuple[str, ...]:
            return tuple(self.ids[row] for row in assigned.get(goal, ()))

        return [
            settled(
                Obligation(id=goal.id, text=goal.text, status=Status.UNDECIDED),
                cases=ids(met, goal),
                suggested=ids(suggested, goal),
                infeasible=self.completion.infeasible.get(goal),
                justified=self.task.justified,
                doubt=self.space.doubt(goal.need),
            )
            for goal in self.demand.goals
        ]


def settled(
    obligation: Obligation,
    *,
    cases: tuple[str, ...],
    suggested: tuple[str, ...],
    infeasible: str | None,
    justified: Mapping[str, str],
    doubt: str,
) -> Obligation:
    """The obligation with the first status that applies, and the cases or reason for it."""
    if cases:
        return replace(obligation, status=Status.COVERED, cases=cases)
    if infeasible:
        return replace(obligation, status=Status.INFEASIBLE, reason=infeasible)
    if reason := justified.get(obligation.id):
        return replace(obligation, status=Status.JUSTIFIED, reason=reason)
    if suggested:
        return replace(obligation, status=Status.MISSING, suggested=suggested)
    return replace(obligation, status=Status.UNDECIDED, reason=doubt)


def covers_of(obligations: Iterable[Obligation], *, suggested: bool) -> dict[str, list[str]]:
    """For each case, the ids of the obligations that it meets, or would meet."""
    covers: dict[str, list[str]] = {}
    for obligation in obligations:
        for id in obligation.suggested if suggested else obligation.cases:
            covers.setdefault(id, []).append(obligation.id)
    return covers
