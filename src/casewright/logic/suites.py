"""From a decision and a criterion to a suite, replayed before it is returned."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from casewright.core.deadline import Deadline
from casewright.core.decisions import Decision
from casewright.core.diagnostics import InputError, refusal
from casewright.core.evaluate import evaluate
from casewright.core.formulas import Cube
from casewright.core.suites import Case, Obligation, Status, Suite
from casewright.core.values import Inputs, Value, listed
from casewright.logic.boundaries import choose_inputs, spread
from casewright.logic.criteria import CRITERIA
from casewright.logic.goals import Duties, Goal
from casewright.logic.minimise import fewest_vectors
from casewright.logic.reasons import Reasons, premises
from casewright.logic.space import Impossible, Space
from casewright.logic.structure import Structure
from casewright.logic.table import Table

_SEARCH_SHARE = 0.9
"""The rest of the time is kept for moving values to their boundaries."""


def build_suite(decision: Decision, criterion: str, seconds: float) -> Suite:
    """The smallest suite found in `seconds`. Raises `InputError` for a decision that has none."""
    try:
        return _build(decision, criterion, Deadline(seconds))
    except InputError as error:
        message = f"{decision.subject}: {error.diagnostic.message}"
        raise InputError(replace(error.diagnostic, place=decision.place, message=message)) from None


def _build(decision: Decision, criterion: str, deadline: Deadline) -> Suite:
    space = Space(Structure(decision, orders=CRITERIA[criterion].orders), deadline)
    _require_some_case(space)
    demand = CRITERIA[criterion].demand(space)
    found = {goal: space.find(goal.need) for goal in demand.goals}
    reasons = Reasons(space)
    infeasible = {
        goal: reasons.why(proof, goal.hopeless)
        for goal, proof in found.items()
        if isinstance(proof, Impossible)
    }
    witnesses = {goal.need: each for goal, each in found.items() if isinstance(each, tuple)}
    vectors, bound = fewest_vectors(witnesses, space, deadline.share(_SEARCH_SHARE))
    feasible = [goal for goal in demand.goals if goal.need in witnesses]
    table = space.tabulate(vectors)
    vectors, duties = _in_reading_order(vectors, spread(_assign(feasible, table), table, space))
    rows = choose_inputs(vectors, duties, space)

    table = _replay(rows, space)
    duties = _assign(demand.goals, table, duties)
    assert not duties.keys() & infeasible, "a case meets an obligation that was proved infeasible"
    ids = [f"{decision.subject}-{number}" for number in range(1, len(rows) + 1)]
    return Suite(
        decision=decision,
        criterion=criterion,
        conditions=tuple(space.structure.names[each.clause] for each in space.structure.conditions),
        cases=_cases(ids, rows, duties, table, space.structure),
        obligations=tuple(_settle(goal, duties, infeasible, ids) for goal in demand.goals),
        lower_bound=bound,
        notes=demand.notes,
    )


def _require_some_case(space: Space) -> None:
    """Under assumptions that contradict each other, everything would be infeasible."""
    for part in space.coupling.parts:
        if part.admits(Cube()) is False:
            given = listed(premises(part.piece, Cube(), space.deadline))
            hint = "check the ranges and the assumptions"
            raise refusal("contradiction", f"no case is possible, given {given}", hint=hint)


def _assign(goals: Sequence[Goal], table: Table, planned: Duties | None = None) -> Duties:
    """Find the rows that meet each goal, keeping to the planned ones where they do."""
    duties = {}
    for goal in goals:
        among = sum(1 << row for row in (planned or {}).get(goal, ()))
        if rows := (among and table.witness(goal.need, among)) or table.clearest(goal.need):
            duties[goal] = rows
    return duties


def _in_reading_order(vectors: Sequence[int], duties: Duties) -> tuple[list[int], Duties]:
    """Put the vectors in the order in which the goals first use them, and drop any unused."""
    used = dict.fromkeys(row for rows in duties.values() for row in rows)
    new = {row: at for at, row in enumerate(used)}
    moved = {goal: tuple(new[row] for row in rows) for goal, rows in duties.items()}
    return [vectors[row] for row in used], moved


def _replay(rows: Sequence[Inputs], space: Space) -> Table:
    """The vectors that plain evaluation gives, so that nothing rests on a solver's word."""
    for inputs in rows:
        objection = space.structure.decision.objection(inputs)
        assert objection is None, f"the case {inputs} is not valid: {objection}"
    return space.tabulate([space.structure.vector(inputs) for inputs in rows])


def _cases(
    ids: Sequence[str], rows: Sequence[Inputs], duties: Duties, table: Table, structure: Structure
) -> tuple[Case, ...]:
    covers: list[list[str]] = [[] for _ in rows]
    for goal, used in duties.items():
        for row in used:
            covers[row].append(goal.id)
    evaluated = [(each.clause, table.where(each.evaluated)) for each in structure.conditions]

    def case(row: int) -> Case:
        outcome = evaluate(structure.decision.predicate, rows[row])
        expected: dict[str, Value] = {"outcome": outcome}
        if outcome and structure.decision.action:
            expected["action"] = structure.decision.action
        vector = "".join(
            ("FT" if where >> row & 1 else "ft")[table.vectors[row] >> clause & 1]
            for clause, where in evaluated
        )
        covered = tuple(covers[row])
        return Case(id=ids[row], inputs=rows[row], expected=expected, covers=covered, vector=vector)

    return tuple(map(case, range(len(rows))))


def _settle(
    goal: Goal, duties: Duties, infeasible: Mapping[Goal, str], ids: Sequence[str]
) -> Obligation:
    if goal in duties:
        cases = tuple(ids[row] for row in duties[goal])
        return Obligation(id=goal.id, text=goal.text, status=Status.COVERED, cases=cases)
    if goal in infeasible:
        status, reason = Status.INFEASIBLE, infeasible[goal]
    else:
        status = Status.UNDECIDED
        reason = "no case with decimal values was found in the time limit, and none was ruled out"
    return Obligation(id=goal.id, text=goal.text, status=status, reason=reason)
