"""MC/DC: per condition, evaluated from left to right with short-circuit."""

from collections.abc import Iterator

from casewright.core.formulas import Formula
from casewright.core.values import listed
from casewright.logic.boolean_structure import Condition, Structure
from casewright.logic.feasibility.search_space import Feasibility, Infeasible
from casewright.logic.goals import BOOLEANS, Goal, GoalSet, Pair, Point


def unique_cause(structure: Structure) -> Iterator[Goal]:
    """For each condition, a pair with both outcomes that differs in no other that both evaluate."""
    clashes: list[tuple[Formula, Formula]] = []
    for condition in structure.conditions:
        true, false = map(condition.evaluated.__and__, structure.values(condition.clause))
        clashes += (true, false), (false, true)
    outcome, other_outcome = structure.outcome, ~structure.outcome
    for position, condition in enumerate(structure.conditions):
        others = (*clashes[: 2 * position], *clashes[2 * position + 2 :])
        # Cases with different outcomes part somewhere, and this condition is the only place left.
        reached = structure.paired(condition)
        pair = Pair(reached & outcome, reached & other_outcome, others, major=position)
        text = f"{condition.text} decides the outcome"
        reason = "it never changes the outcome while the other conditions evaluated stay the same"
        yield Goal(condition.id, text, pair, (condition.clause,), reason)


def masking(structure: Structure) -> Iterator[Goal]:
    """For each condition, a goal for each value that it can have without being masked."""
    for condition in structure.conditions:
        yield from _unmasked(condition, structure)


def _unmasked(condition: Condition, structure: Structure) -> Iterator[Goal]:
    for value, word in BOOLEANS.items():
        point = Point(
            structure.unmasked(condition) & structure.value(condition.clause).equals(value)
        )
        text = f"{condition.text} is {word} and is not masked"
        reason = f"wherever it is {word}, it is skipped or a later condition decides in its place"
        yield Goal(f"{condition.id}.{word}", text, point, (condition.clause,), reason)


def mcdc(space: Feasibility) -> GoalSet:
    """A unique-cause pair where one exists, and masking where it is proved that none does."""
    structure, goals, masked = space.structure, list[Goal](), []
    for condition, pair in zip(structure.conditions, unique_cause(structure), strict=True):
        if isinstance(space.find(pair.query), Infeasible):
            goals += _unmasked(condition, structure)
            masked.append(condition.id)
        else:
            goals.append(pair)
    note = f"Masking applies to {listed(masked)}, for which no unique-cause pair exists."
    return GoalSet(goals, (note,) if masked else ())
