"""From a task and a criterion to a suite: generated, completed, or only scored."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from casewright.core.deadline import Deadline
from casewright.core.evaluate import evaluate
from casewright.core.suites import Case, Mutant, Obligation, Status, Suite
from casewright.core.trials import Task, Trial
from casewright.core.values import Inputs, Value
from casewright.logic import injection
from casewright.logic.completion import Completion, assign, complete, economical, require_some_case
from casewright.logic.criteria import CRITERIA
from casewright.logic.criteria.operators import constraint_of
from casewright.logic.goals import Duties, Goal
from casewright.logic.minimise import counting_bound
from casewright.logic.space import Space
from casewright.logic.structure import Structure

_UNDECIDED = "no case with decimal values was found, and none was ruled out"


def generate_suite(task: Task, *, criterion: str, seconds: float, faults: bool = False) -> Suite:
    """The task's trials, and the fewest further cases that meet `criterion`."""
    work = _Work(task, task.trials, criterion, seconds)
    duties = work.duties(work.completion.plan)
    suite = work.suite(work.cases(task.trials, duties), work.new_cases(duties), duties, {})
    suite = replace(suite, lower_bound=len(task.trials) + work.completion.bound)
    return _with_mutants(suite, suite.cases, seconds) if faults else suite


def assess_suite(task: Task, *, criterion: str, seconds: float, faults: bool = False) -> Suite:
    """The score of the task's trials, with the cases that would make up for what is missing."""
    work = _Work(task, [each for each in task.trials if each.counts], criterion, seconds)
    duties = economical(work.goals, work.space.known)
    unmet = {g: rows for g, rows in work.duties(work.completion.plan).items() if g not in duties}
    suggested = {goal: rows for goal, rows in unmet.items() if goal.id not in task.justified}
    both = zip(work.cases(task.trials, duties), task.trials, strict=True)
    cases = [case if trial.counts else replace(case, counts=False) for case, trial in both]
    suite = work.suite(cases, (), duties, suggested)
    suite = replace(suite, additions=work.new_cases(suggested))
    if faults:
        suite = _with_mutants(suite, [case for case in cases if case.counts], seconds)
    return _without_idle_shared_rows(suite, task.trials)


class _Work:
    """Its *rows* are one counted trial for each vector that they have, and then the new cases."""

    def __init__(
        self, task: Task, counted: Iterable[Trial], criterion: str, seconds: float
    ) -> None:
        self._task, self._criterion = task, criterion
        self._structure = Structure(task.decision, orders=CRITERIA[criterion].orders)
        self._vectors = {trial.id: self._replay(trial.inputs) for trial in task.trials}
        first: dict[int, str] = {}
        for trial in counted:
            first.setdefault(self._vectors[trial.id], trial.id)
        self.space = Space(self._structure, Deadline(seconds), known=list(first))
        require_some_case(self.space)
        demand = CRITERIA[criterion].demand(self.space)
        self.goals, self._notes = demand.goals, demand.notes
        self.completion: Completion = complete(self.goals, self.space, waived=task.justified)
        self._new = {
            f"{task.decision.subject}-{number}": inputs
            for number, inputs in enumerate(self.completion.rows, task.first_number)
        }
        self._vectors |= {id: self._replay(inputs) for id, inputs in self._new.items()}
        self._ids = [*first.values(), *self._new]

    def _replay(self, inputs: Inputs) -> int:
        """The vector that plain evaluation gives, so that nothing rests on a solver's word."""
        objection = self._task.decision.objection(inputs)
        assert objection is None, f"the case {inputs} is not valid: {objection}"
        return self._structure.vector(inputs)

    def duties(self, plan: Duties) -> Duties:
        duties = assign(
            self.goals, self.space.tabulate([self._vectors[id] for id in self._ids]), plan
        )
        assert not duties.keys() & self.completion.infeasible, "an infeasible obligation is met"
        return duties

    def cases(self, trials: Sequence[Trial], duties: Duties) -> tuple[Case, ...]:
        return self._cases({trial.id: trial.inputs for trial in trials}, duties, given=True)

    def new_cases(self, duties: Duties) -> tuple[Case, ...]:
        return self._cases(self._new, duties, given=False)

    def _cases(self, rows: dict[str, Inputs], duties: Duties, *, given: bool) -> tuple[Case, ...]:
        decision, table = (
            self._task.decision,
            self.space.tabulate([self._vectors[id] for id in rows]),
        )
        evaluated = [(c.clause, table.where(c.evaluated)) for c in self._structure.conditions]
        covers: dict[str, list[str]] = {}
        for goal, used in duties.items():
            for row in used:
                covers.setdefault(self._ids[row], []).append(goal.id)

        def case(at: int, id: str) -> Case:
            outcome = evaluate(decision.predicate, rows[id])
            expected: dict[str, Value] = {"outcome": outcome}
            if outcome and decision.action:
                expected["action"] = decision.action
            vector = "".join(
                ("FT" if where >> at & 1 else "ft")[table.vectors[at] >> clause & 1]
                for clause, where in evaluated
            )
            constraint = None
            if self._criterion in ("bor", "bro"):
                relations = self._criterion == "bro"
                constraint = constraint_of(table.vectors[at], self._structure, relations=relations)
            return Case(
                id=id,
                inputs=rows[id],
                expected=expected,
                covers=tuple(covers.get(id, ())),
                vector=vector,
                constraint=constraint,
                given=given,
            )

        return tuple(case(at, id) for at, id in enumerate(rows))

    def suite(
        self, given: Sequence[Case], new: Sequence[Case], duties: Duties, suggested: Duties
    ) -> Suite:
        structure = self._structure
        return Suite(
            decision=self._task.decision,
            criterion=self._criterion,
            conditions=tuple(structure.names[each.clause] for each in structure.conditions),
            cases=(*given, *new),
            obligations=tuple(self._settle(goal, duties, suggested) for goal in self.goals),
            lower_bound=counting_bound(goal.need for goal in duties),
            notes=self._notes,
        )

    def _settle(self, goal: Goal, duties: Duties, suggested: Duties) -> Obligation:
        def ids(rows: Iterable[int]) -> tuple[str, ...]:
            return tuple(self._ids[row] for row in rows)

        undecided = Obligation(id=goal.id, text=goal.text, status=Status.UNDECIDED)
        if goal in duties:
            return replace(undecided, status=Status.COVERED, cases=ids(duties[goal]))
        if reason := self.completion.infeasible.get(goal):
            return replace(undecided, status=Status.INFEASIBLE, reason=reason)
        if reason := self._task.justified.get(goal.id):
            return replace(undecided, status=Status.JUSTIFIED, reason=reason)
        if goal in suggested:
            return replace(undecided, status=Status.MISSING, suggested=ids(suggested[goal]))
        return replace(undecided, reason=_UNDECIDED)


def _with_mutants(suite: Suite, cases: Sequence[Case], seconds: float) -> Suite:
    mutants, notes = injection.inject(suite.decision, cases, suite.criterion, Deadline(seconds))
    return replace(suite, mutants=mutants, notes=(*suite.notes, *notes))


def _without_idle_shared_rows(suite: Suite, trials: Sequence[Trial]) -> Suite:
    """Leave out rows that belong to no one requirement and do nothing for this one."""
    listed = {trial.id for trial in trials if not trial.shared}
    listed |= {id for each in suite.obligations for id in (*each.cases, *each.suggested)}
    # Two detectors are enough to show that a mutant does not depend on one.
    listed |= {id for each in suite.mutants or () for id in each.detected_by[:2]}

    def trimmed(mutant: Mutant) -> Mutant:
        return replace(mutant, detected_by=tuple(id for id in mutant.detected_by if id in listed))

    return replace(
        suite,
        cases=tuple(case for case in suite.cases if case.id in listed),
        mutants=suite.mutants and tuple(map(trimmed, suite.mutants)),
    )
