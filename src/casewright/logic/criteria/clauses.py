"""The semantic criteria, per clause (Ammann and Offutt, Introduction to Software Testing)."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from casewright.core import limits
from casewright.core.diagnostics import refusal
from casewright.core.formulas import Formula, all_of
from casewright.logic.goals import BOTH, Goal, Pair, Point
from casewright.logic.structure import Structure

_IDLE = "the clause never determines the outcome"


class _Clause(NamedTuple):
    at: int
    id: str
    text: str


def _clauses(structure: Structure) -> list[_Clause]:
    ids, names = structure.clause_ids, structure.names
    return [_Clause(at, id, f"`{names[at]}`") for at, id in enumerate(ids)]


def others_equal(structure: Structure, clause: int) -> tuple[tuple[Formula, Formula], ...]:
    """The clashes that let two cases differ in no clause but this one."""
    others = (structure.values(at) for at in range(len(structure.clauses)) if at != clause)
    return tuple(clash for true, false in others for clash in ((true, false), (false, true)))


def _ends(structure: Structure, clause: int, where: Formula) -> tuple[Formula, Formula]:
    return where & structure.shows(clause, True), where & structure.shows(clause, False)


def pc(structure: Structure) -> Iterator[Goal]:
    everything = tuple(range(len(structure.clauses)))
    for value, word in BOTH.items():
        point = Point(structure.outcome.equals(value), alone=True)
        hopeless = f"the predicate is always {BOTH[not value]}"
        yield Goal(word, f"the outcome is {word}", point, everything, hopeless)


def cc(structure: Structure) -> Iterator[Goal]:
    for (at, id, text), (value, word) in itertools.product(_clauses(structure), BOTH.items()):
        point = Point(structure.shows(at, value))
        yield Goal(f"{id}.{word}", f"{text} is {word}", point, (at,), f"it is never {word}")


def coc(structure: Structure) -> Iterator[Goal]:
    clauses = _clauses(structure)
    if 2 ** len(clauses) > limits.COC_ROWS:
        message = f"{len(clauses)} clauses have more than {limits.COC_ROWS:,} combinations"
        raise refusal("too-large", message, hint="use mcdc, which needs about one case a clause")
    literals = [{value: structure.shows(clause.at, value) for value in BOTH} for clause in clauses]
    everything = tuple(range(len(clauses)))
    for values in itertools.product(BOTH, repeat=len(clauses)):
        point = Point(all_of(literals[at][value] for at, value in enumerate(values)), alone=True)
        id = "".join("T" if value else "F" for value in values) or "any"
        text = ", ".join(f"{clauses[at].text} {BOTH[value]}" for at, value in enumerate(values))
        yield Goal(id, text or "any case", point, everything, "the values contradict each other")


def gacc(structure: Structure) -> Iterator[Goal]:
    for at, id, text in _clauses(structure):
        ends = _ends(structure, at, structure.determines(at))
        for end, word in zip(ends, BOTH.values(), strict=True):
            wanted = f"{text} is {word} and determines the outcome"
            yield Goal(f"{id}.{word}", wanted, Point(end), (at,), _IDLE)


def cacc(structure: Structure) -> Iterator[Goal]:
    true, false = structure.outcome, ~structure.outcome
    for at, id, text in _clauses(structure):
        pair = Pair(*_ends(structure, at, structure.determines(at)), ((true, true), (false, false)))
        yield Goal(id, f"{text} determines both outcomes", pair, (at,), _IDLE)


def racc(structure: Structure) -> Iterator[Goal]:
    for at, id, text in _clauses(structure):
        ends = _ends(structure, at, structure.determines(at))
        pair = Pair(*ends, others_equal(structure, at), pivot=at)
        yield Goal(id, f"{text} alone changes the outcome", pair, (at,), _IDLE)


def _inactive(structure: Structure) -> Iterator[tuple[_Clause, str, tuple[Formula, Formula], str]]:
    """For each clause and outcome: where the clause is true and false without determining it."""
    for clause in _clauses(structure):
        idle = ~structure.determines(clause.at)
        for outcome, word in BOTH.items():
            ends = _ends(structure, clause.at, idle & structure.outcome.equals(outcome))
            yield clause, word, ends, f"wherever the outcome is {word}, the clause determines it"


def gicc(structure: Structure) -> Iterator[Goal]:
    for (at, id, text), outcome, ends, hopeless in _inactive(structure):
        for end, word in zip(ends, BOTH.values(), strict=True):
            wanted = f"{text} is {word} and does not determine the outcome, which is {outcome}"
            yield Goal(f"{id}.{word}.p-{outcome}", wanted, Point(end), (at,), hopeless)


def ricc(structure: Structure) -> Iterator[Goal]:
    for (at, id, text), outcome, ends, hopeless in _inactive(structure):
        pair = Pair(*ends, others_equal(structure, at), pivot=at, family=outcome)
        wanted = f"{text} alone changes, and the outcome stays {outcome}"
        yield Goal(f"{id}.p-{outcome}", wanted, pair, (at,), hopeless)
