"""Builds the suite of one subject: its goals, the cases to add, and each obligation's status."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from casewright.core.values import Inputs
from casewright.logic.boolean_structure import Structure
from casewright.logic.feasibility.search_space import SearchSpace
from casewright.logic.generation.completion import (
    assign_fewest_rows,
    assign_rows,
    complete,
    require_consistent,
)
from casewright.logic.goals import Goal, GoalSet, RowsByGoal
from casewright.model.existing_tests import SuiteRequest
from casewright.model.suites import Obligation, Status
from casewright.runtime.deadline import Deadline


class SuiteBuilder:
    """The goals of a subject and the cases that meet them, to which a source may add its own.

    Its *rows* are one existing test for each vector that the counted ones have, then the new cases.
    """

    def __init__(
        self,
        request: SuiteRequest,
        structure: Structure,
        goals_for: Callable[[SearchSpace], GoalSet],
        deadline: Deadline,
    ) -> None:
        self.request, self.structure = request, structure
        self.vectors = {test.id: self._replay(test.inputs) for test in request.tests}
        first_with_vector: dict[int, str] = {}
        for test in (test for test in request.tests if test.counts):
            first_with_vector.setdefault(self.vectors[test.id], test.id)
        self.space = SearchSpace(structure, deadline, known=list(first_with_vector))
        require_consistent(self.space)
        self.goal_set = goals_for(self.space)
        self.completion = complete(self.goal_set.goals, self.space, justified=request.justified)
        self.new_cases: dict[str, Inputs] = {}
        self.row_ids = [*first_with_vector.values()]
        for inputs in self.completion.rows:
            self.add(inputs)

    def add(self, inputs: Inputs) -> str:
        """Appends a new case, and returns its id."""
        self.row_ids.append(id := self.request.case_id(len(self.new_cases)))
        self.put(id, inputs)
        return id

    def put(self, id: str, inputs: Inputs) -> None:
        self.new_cases[id], self.vectors[id] = inputs, self._replay(inputs)

    def _replay(self, inputs: Inputs) -> int:
        """The vector that plain evaluation gives, so that nothing rests on a solver's word."""
        problem = self.structure.decision.why_invalid(inputs)
        assert problem is None, f"the case {inputs} is not valid: {problem}"
        return self.structure.vector(inputs)

    def met_and_suggested(self, *, scored: bool) -> tuple[RowsByGoal, RowsByGoal]:
        """The goals that are met; and if only existing tests are `scored`, those that could be."""
        goals = self.goal_set.goals
        table = self.space.tabulate([self.vectors[id] for id in self.row_ids])
        possible = assign_rows(goals, table, self.completion.plan)
        assert not possible.keys() & self.completion.infeasible, "an infeasible obligation is met"
        if not scored:
            return possible, {}
        met = assign_fewest_rows(goals, self.space.known)
        missing = (g for g in possible if g not in met and g.id not in self.request.justified)
        return met, {goal: possible[goal] for goal in missing}

    def obligations(self, met: RowsByGoal, suggested: RowsByGoal) -> list[Obligation]:
        def ids(assigned: RowsByGoal, goal: Goal) -> tuple[str, ...]:
            return tuple(map(self.row_ids.__getitem__, assigned.get(goal, ())))

        return [
            Obligation(id=goal.id, text=goal.text, status=Status.COVERED, cases=ids(met, goal))
            if goal in met
            else with_status(
                Obligation(id=goal.id, text=goal.text, status=Status.UNDECIDED),
                cases=(),
                suggested=ids(suggested, goal),
                infeasible=self.completion.infeasible.get(goal),
                justified=self.request.justified,
                why_undecided=self.space.why_undecided(goal.query),
            )
            for goal in self.goal_set.goals
        ]


def with_status(
    obligation: Obligation,
    *,
    cases: tuple[str, ...],
    suggested: tuple[str, ...],
    infeasible: str | None,
    justified: Mapping[str, str],
    why_undecided: str,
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
    return replace(obligation, status=Status.UNDECIDED, reason=why_undecided)


def obligations_by_case(
    obligations: Iterable[Obligation], *, suggested: bool
) -> dict[str, list[str]]:
    """For each case, the ids of the obligations that it meets, or would meet."""
    covers: dict[str, list[str]] = {}
    for obligation in obligations:
        for id in obligation.suggested if suggested else obligation.cases:
            covers.setdefault(id, []).append(obligation.id)
    return covers
