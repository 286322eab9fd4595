"""Turns vectors into inputs that sit on the boundaries of the conditions they are about."""

from collections.abc import Sequence

from casewright.core.formulas import Cube, set_bits, union
from casewright.core.values import Inputs, Value
from casewright.logic.edges import boundary_distance
from casewright.logic.feasibility.search_space import SearchSpace
from casewright.logic.goals import Goal, Point, RowsByGoal
from casewright.logic.theory_solvers import TheorySolver
from casewright.logic.vector_table import VectorTable
from casewright.runtime.work import spend

_MOST_SEPARATED = 200
"""With more goals than this about one component, its boundaries have cases enough."""


def separate_boundaries(plan: RowsByGoal, table: VectorTable, space: SearchSpace) -> RowsByGoal:
    """Move goals off rows that already serve another boundary of the same variables.

    A case can be at only one of `x > 500` and `x > 650`, so the two should not share it.
    """
    moved = dict(plan)
    for theory in space.coupling.theories:
        if (numeric := theory.mask & space.structure.numeric).bit_count() < 2:
            continue
        clauses = list(set_bits(numeric))
        goals = [goal for goal in plan if len(goal.about) == 1 and goal.about[0] in clauses]
        for goal in goals if len(goals) <= _MOST_SEPARATED else ():
            others = (other for other in goals if other.about != goal.about)
            busy = union(1 << row for other in others for row in moved[other])
            if not any(busy >> row & 1 for row in moved[goal]):
                continue
            for among in (~busy, *(~busy | 1 << row for row in moved[goal])):
                if rows := table.closest_rows_for(goal.query, among):
                    moved[goal] = rows
                    break
    return moved


def choose_inputs(
    vectors: Sequence[int], plan: RowsByGoal, space: SearchSpace, *, fixed: int = 0
) -> list[Inputs]:
    """Inputs for each vector after the first `fixed`, such that each row still meets its goals."""
    structure, vectors = space.structure, list(vectors)
    distances = {i: boundary_distance(structure.clauses[i]) for i in set_bits(structure.numeric)}
    goals_of: list[list[Goal]] = [[] for _ in vectors]
    for goal, rows in plan.items():
        for row in rows:
            goals_of[row].append(goal)

    known: dict[tuple[TheorySolver, int, int, tuple[int, ...]], Inputs] = {}

    def choose(theory: TheorySolver, vector: int, mask: int, about: tuple[int, ...]) -> Inputs:
        if (inputs := known.get(key := (theory, mask, vector & mask, about))) is None:
            wanted = [*map(distances.__getitem__, about)]
            inputs = known[key] = theory.choose(Cube(mask, vector & mask), wanted)
        return inputs

    def still_meets_goals(row: int, vector: int) -> bool:
        rows = sorted({other for goal in goals_of[row] for other in plan[goal]})
        table = space.tabulate([vector if other == row else vectors[other] for other in rows])
        return all(
            table.rows_for(goal.query, among=union(1 << rows.index(other) for other in plan[goal]))
            for goal in goals_of[row]
        )

    def inputs_for(row: int, theory: TheorySolver, about: tuple[int, ...]) -> Inputs:
        # A condition that is skipped need not overflow or divide by zero.
        defined = vectors[row] | structure.all_defined & theory.mask
        if (
            defined != vectors[row]
            and theory.admits(Cube.of(defined, theory.mask))
            and still_meets_goals(row, defined)
        ):
            vectors[row] = defined
        exact = choose(theory, vectors[row], theory.mask, about)
        if not about or len(about) == theory.mask.bit_count():
            return exact
        focus = sum([1 << clause for clause in about])
        # An atom that matters to no goal of this row should not keep it off the boundary.
        free = choose(theory, vectors[row], focus, about)
        vector = vectors[row] & ~theory.mask | (theory.pattern(free) or 0)
        if vector != vectors[row] and still_meets_goals(row, vector):
            vectors[row] = vector
            return free
        return exact

    theories, chosen = space.coupling.theories, list[Inputs]()
    theory_of = {c: theory for theory in theories for c in distances if theory.mask >> c & 1}
    for row, goals in enumerate(goals_of[fixed:], fixed):
        targets: dict[TheorySolver, tuple[int, ...]] = {}
        for clause in {c: None for goal in goals for c in goal.about if c in theory_of}:
            targets[theory_of[clause]] = (*targets.get(theory_of[clause], ()), clause)
        inputs: dict[str, Value] = {}
        for theory in theories:
            if theory in targets or structure.all_defined:
                inputs |= inputs_for(row, theory, targets.get(theory, ()))
            else:
                inputs |= choose(theory, vectors[row], theory.mask, ())
        chosen.append({v.name: inputs[v.name] for v in structure.decision.variables})
        spend(3 * len(theories))
    return chosen


def inputs_of(vector: int, space: SearchSpace, point: Point, about: tuple[int, ...]) -> Inputs:
    """Inputs that meet `point`, as `vector` does, on the boundaries of the clauses `about`."""
    [inputs] = choose_inputs([vector], {Goal("", "", point, about, ""): (0,)}, space)
    assert space.tabulate([space.structure.vector(inputs)]).rows_for(point)
    return inputs
