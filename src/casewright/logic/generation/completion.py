"""Settles each goal that the known vectors leave unmet, and finds the fewest cases to add."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from casewright.core.diagnostics import refusal
from casewright.core.formulas import Cube, lowest_bit, union
from casewright.core.values import Inputs, listed
from casewright.logic.feasibility.infeasibility_reasons import Reasons, premises
from casewright.logic.feasibility.search_space import Answer, Infeasible, SearchSpace
from casewright.logic.generation.boundary_values import choose_inputs, separate_boundaries
from casewright.logic.goals import Goal, Point, RowsByGoal
from casewright.logic.minimise import fewest_vectors
from casewright.logic.vector_table import VectorTable

_SEARCH_SHARE = 0.9
"""The rest of the time is kept for moving values to their boundaries."""


@dataclass(frozen=True, slots=True)
class Completion:
    """The inputs of the cases to add, and the reason for each goal that is infeasible."""

    rows: list[Inputs]
    bound: int
    """No fewer rows would do."""
    plan: RowsByGoal
    """Which rows are meant for which goal, counting the known vectors first."""
    infeasible: Mapping[Goal, str]


def require_consistent(space: SearchSpace) -> None:
    """Raises `InputError` if the assumptions admit no case, which would make all infeasible."""
    empty = Cube()
    for theory in space.coupling.theories:
        if theory.admits(empty) is False:
            given = listed(premises(theory.component, empty, space.deadline).texts)
            hint = "check the ranges and the assumptions"
            raise refusal("contradiction", f"no case is possible, given {given}", hint=hint)


def complete(
    goals: Sequence[Goal], space: SearchSpace, *, justified: Collection[str]
) -> Completion:
    """The fewest rows found that meet the goals, except those whose ids are in `justified`."""
    answers = _solve_unmet(goals, space)
    infeasible = {}
    if proofs := [(g, proof) for g, proof in answers.items() if isinstance(proof, Infeasible)]:
        reasons = Reasons(space)
        infeasible = {g: reasons.why(proof, g.structural_reason) for g, proof in proofs}
    feasible = (goal for goal, answer in answers.items() if isinstance(answer, tuple))
    wanted = [goal for goal in feasible if goal.id not in justified]
    rows, bound, plan = _fewest_rows(wanted, space)
    decision = space.structure.decision
    has_unusual = any(variable.has_unusual_values for variable in decision.variables)
    if has_unusual and any(map(decision.has_unusual_value, rows)):
        rows, plan = _with_fewest_unusual_values(wanted, space) or (rows, plan)
    return Completion(rows, bound, plan, infeasible)


def _solve_unmet(goals: Sequence[Goal], space: SearchSpace) -> dict[Goal, Answer]:
    """What the search finds for each goal that the known vectors do not meet."""
    known = space.known
    return {g: space.find(g.query) for g in goals if not (known.all and known.rows_for(g.query))}


def _with_fewest_unusual_values(
    goals: Sequence[Goal], space: SearchSpace
) -> tuple[list[Inputs], RowsByGoal] | None:
    """Rows of whole and finite numbers for all the goals that allow it, then rows for the others.

    A number with no type may well be a count, and nobody can run a case that gives it a fraction.
    Returns None if the time does not suffice to meet every goal again.
    """
    structure, known = space.structure, space.known.vectors
    usual = SearchSpace(structure.with_usual_values(), space.deadline.share(0.5), known)
    first, _, first_plan = _fewest_rows(goals, usual)
    rest = SearchSpace(structure, space.deadline, [*known, *map(structure.vector, first)])
    second, _, second_plan = _fewest_rows(goals, rest)
    table = space.tabulate([*rest.known.vectors, *map(structure.vector, second)])
    if not all(table.rows_for(goal.query) for goal in goals):
        return None
    return first + second, {**first_plan, **second_plan}


def _fewest_rows(goals: Sequence[Goal], space: SearchSpace) -> tuple[list[Inputs], int, RowsByGoal]:
    """The rows to add for the goals that can be met, a bound on their number, and their plan."""
    known = space.known.vectors
    answers = _solve_unmet(goals, space)
    wanted = {goal: answer for goal, answer in answers.items() if isinstance(answer, tuple)}
    witnesses = {goal.query: witness for goal, witness in wanted.items()}
    added, bound = fewest_vectors(witnesses, space, space.deadline.share(_SEARCH_SHARE))
    table = space.tabulate([*known, *added])
    plan = separate_boundaries(assign_rows(list(wanted), table), table, space)
    # New rows go in the order in which the goals first use them.
    order = [*dict.fromkeys([*range(len(known)), *(row for rows in plan.values() for row in rows)])]
    renumbered = {row: index for index, row in enumerate(order)}
    plan = {goal: tuple(renumbered[row] for row in rows) for goal, rows in plan.items()}
    rows = choose_inputs([table.vectors[row] for row in order], plan, space, fixed=len(known))
    return rows, bound, plan


def assign_rows(
    goals: Sequence[Goal], table: VectorTable, plan: RowsByGoal | None = None
) -> RowsByGoal:
    """The rows that meet each goal, keeping to the planned ones where they do."""
    assigned: dict[Goal, tuple[int, ...]] = {}
    for goal in goals:
        planned, query = plan and plan.get(goal), goal.query
        if isinstance(query, Point):
            if able := table.where(query.formula):
                row = planned[0] if planned and able >> planned[0] & 1 else lowest_bit(able)
                assigned[goal] = (row,)
            continue
        planned = planned and table.rows_for(query, union([1 << row for row in planned]))
        if rows := planned or table.closest_rows_for(query):
            assigned[goal] = rows
    return assigned


def assign_fewest_rows(goals: Sequence[Goal], table: VectorTable) -> RowsByGoal:
    """As `assign_rows`, but no row that is used can be spared. Earlier rows are preferred."""
    assigned = {goal: rows for goal in goals if (rows := table.rows_for(goal.query))}
    used = {row for rows in assigned.values() for row in rows}
    for row in sorted(used, reverse=True):
        others, moved = union(1 << other for other in used if other != row), {}
        for goal in (goal for goal, rows in assigned.items() if row in rows):
            if not (rows := table.rows_for(goal.query, others)):
                break
            moved[goal] = rows
        else:
            used.remove(row)
            assigned |= moved
    return assigned
