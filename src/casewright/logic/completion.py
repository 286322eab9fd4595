"""Settles each goal that the known vectors leave unmet, and finds the fewest cases to add."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from casewright.core.diagnostics import refusal
from casewright.core.formulas import Cube, union
from casewright.core.values import Inputs, listed
from casewright.logic.boundaries import choose_inputs, spread
from casewright.logic.goals import Duties, Goal
from casewright.logic.minimise import fewest_vectors
from casewright.logic.reasons import Reasons, premises
from casewright.logic.space import Impossible, Space
from casewright.logic.table import Table

_SEARCH_SHARE = 0.9
"""The rest of the time is kept for moving values to their boundaries."""


@dataclass(frozen=True, slots=True)
class Completion:
    rows: list[Inputs]
    bound: int
    """No fewer rows would do."""
    plan: Duties
    """Which rows are meant for which goal, counting the known vectors first."""
    infeasible: Mapping[Goal, str]


def require_some_case(space: Space) -> None:
    """Under assumptions that contradict each other, everything would be infeasible."""
    for part in space.coupling.parts:
        if part.admits(Cube()) is False:
            given = listed(premises(part.piece, Cube(), space.deadline).texts)
            hint = "check the ranges and the assumptions"
            raise refusal("contradiction", f"no case is possible, given {given}", hint=hint)


def complete(goals: Sequence[Goal], space: Space, *, waived: Collection[str]) -> Completion:
    """No row is added for the sake of a goal whose id is in `waived`."""
    known = space.known.vectors
    found = {goal: space.find(goal.need) for goal in goals if not space.known.witness(goal.need)}
    reasons = Reasons(space)
    infeasible = {
        goal: reasons.why(proof, goal.hopeless)
        for goal, proof in found.items()
        if isinstance(proof, Impossible)
    }
    wanted = {
        g: each for g, each in found.items() if isinstance(each, tuple) and g.id not in waived
    }
    witnesses = {goal.need: each for goal, each in wanted.items()}
    added, bound = fewest_vectors(witnesses, space, space.deadline.share(_SEARCH_SHARE))
    table = space.tabulate([*known, *added])
    plan = spread(assign(list(wanted), table), table, space)
    # New rows go in the order in which the goals first use them.
    order = [*dict.fromkeys([*range(len(known)), *(row for rows in plan.values() for row in rows)])]
    moved = {row: at for at, row in enumerate(order)}
    plan = {goal: tuple(moved[row] for row in rows) for goal, rows in plan.items()}
    rows = choose_inputs([table.vectors[row] for row in order], plan, space, fixed=len(known))
    return Completion(rows, bound, plan, infeasible)


def assign(goals: Sequence[Goal], table: Table, plan: Duties | None = None) -> Duties:
    """Find the rows that meet each goal, keeping to the planned ones where they do."""
    duties = {}
    for goal in goals:
        among = union(1 << row for row in (plan or {}).get(goal, ()))
        if rows := (among and table.witness(goal.need, among)) or table.clearest(goal.need):
            duties[goal] = rows
    return duties


def economical(goals: Sequence[Goal], table: Table) -> Duties:
    """As `assign`, using rows of which none can be spared. Earlier rows are preferred."""
    duties = {goal: rows for goal in goals if (rows := table.witness(goal.need))}
    used = {row for rows in duties.values() for row in rows}
    for row in sorted(used, reverse=True):
        others, moved = union(1 << each for each in used if each != row), {}
        for goal in (goal for goal, rows in duties.items() if row in rows):
            if not (rows := table.witness(goal.need, others)):
                break
            moved[goal] = rows
        else:
            used.remove(row)
            duties |= moved
    return duties
