"""The goals of one subject, and their fate among the cases that exist and those that are added."""

from collections.abc import Callable, Iterable, Mapping, Sequence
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
    """Its *rows* are one counted trial for each vector that they have, and then the new cases."""

    def __init__(
        self,
        task: Task,
        structure: Structure,
        demand: Callable[[Space], Demand],
        deadline: Deadline,
    ) -> None:
        self.task, self.structure = task, structure
        self.vectors = {trial.id: self._replay(trial.inputs) for trial in task.trials}
        first: dict[int, str] = {}
        for trial in (trial for trial in task.trials if trial.counts):
            first.setdefault(self.vectors[trial.id], trial.id)
        self.space = Space(structure, deadline, known=list(first))
        require_some_case(self.space)
        self.demand = demand(self.space)
        self.completion = complete(self.demand.goals, self.space, waived=task.justified)
        self.new: dict[str, Inputs] = {}
        self.ids = [*first.values()]
        """Of the rows."""
        for inputs in self.completion.rows:
            self.add(inputs)

    def add(self, inputs: Inputs) -> str:
        self.ids.append(id := self.task.case_id(len(self.new)))
        self.put(id, inputs)
        return id

    def put(self, id: str, inputs: Inputs) -> None:
        self.new[id], self.vectors[id] = inputs, self._replay(inputs)

    def _replay(self, inputs: Inputs) -> int:
        """The vector that plain evaluation gives, so that nothing rests on a solver's word."""
        objection = self.structure.decision.objection(inputs)
        assert objection is None, f"the case {inputs} is not valid: {objection}"
        return self.structure.vector(inputs)

    def duties(self, *, scored: bool) -> tuple[Duties, Duties]:
        """The goals that are met; and if only the trials are `scored`, those that could be."""
        goals, table = self.demand.goals, self.space.tabulate([self.vectors[id] for id in self.ids])
        possible = assign(goals, table, self.completion.plan)
        assert not possible.keys() & self.completion.infeasible, "an infeasible obligation is met"
        if not scored:
            return possible, {}
        met, waived = economical(goals, self.space.known), self.task.justified
        return met, {g: rows for g, rows in possible.items() if g not in met and g.id not in waived}

    def obligations(self, met: Duties, suggested: Duties) -> list[Obligation]:
        def ids(duties: Duties, goal: Goal) -> tuple[str, ...]:
            return tuple(self.ids[row] for row in duties.get(goal, ()))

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
    if cases:
        return replace(obligation, status=Status.COVERED, cases=cases)
    if infeasible:
        return replace(obligation, status=Status.INFEASIBLE, reason=infeasible)
    if reason := justified.get(obligation.id):
        return replace(obligation, status=Status.JUSTIFIED, reason=reason)
    if suggested:
        return replace(obligation, status=Status.MISSING, suggested=suggested)
    return replace(obligation, status=Status.UNDECIDED, reason=doubt)


def covers_of(obligations: Iterable[Obligation], *, suggested: bool) -> Mapping[str, Sequence[str]]:
    """For each case, the ids of the obligations that it meets, or would meet."""
    covers: dict[str, list[str]] = {}
    for obligation in obligations:
        for id in obligation.suggested if suggested else obligation.cases:
            covers.setdefault(id, []).append(obligation.id)
    return covers
