"""The semantic criteria, per clause (Ammann and Offutt, Introduction to Software Testing)."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from casewright.core import limits
from casewright.core.diagnostics import refusal
from casewright.core.formulas import Formula, all_of
from casewright.logic.boolean_structure import Structure
from casewright.logic.goals import BOOLEANS, Goal, Pair, Point

_NEVER_DETERMINES = "the clause never determines the outcome"


class _NamedClause(NamedTuple):
    number: int
    id: str
    text: str


def _clauses(structure: Structure) -> list[_NamedClause]:
    ids, names = structure.clause_ids, structure.names
    return [_NamedClause(i, id, f"`{names[i]}`") for i, id in enumerate(ids)]


def others_equal(structure: Structure, clause: int) -> tuple[tuple[Formula, Formula], ...]:
    """The clashes that let two cases differ in no clause but this one."""
    others = (structure.values(i) for i in range(len(structure.clauses)) if i != clause)
    return tuple(clash for true, false in others for clash in ((true, false), (false, true)))


def _active(structure: Structure, clause: int) -> tuple[Formula, Formula]:
    """The formulas for the clause being true, and false, while it determines the outcome."""
    where = structure.determines(clause)
    return where & structure.literal(clause, True), where & structure.literal(clause, False)


def pc(structure: Structure) -> Iterator[Goal]:
    """Predicate coverage: a goal for each outcome."""
    everything = tuple(range(len(structure.clauses)))
    for value, word in BOOLEANS.items():
        point = Point(structure.outcome.equals(value), exclusive=True)
        reason = f"the predicate is always {BOOLEANS[not value]}"
        yield Goal(word, f"the outcome is {word}", point, everything, reason)


def cc(structure: Structure) -> Iterator[Goal]:
    """Clause coverage: a goal for each value of each clause."""
    for clause, id, text in _clauses(structure):
        for value, word in BOOLEANS.items():
            point, reason = Point(structure.literal(clause, value)), f"it is never {word}"
            yield Goal(f"{id}.{word}", f"{text} is {word}", point, (clause,), reason)


def coc(structure: Structure) -> Iterator[Goal]:
    """Combinatorial coverage: a goal for each combination of the clauses' values."""
    clauses = _clauses(structure)
    if 2 ** len(clauses) > limits.COC_ROWS:
        message = f"{len(clauses)} clauses have more than {limits.COC_ROWS:,} combinations"
        raise refusal("too-large", message, hint="use mcdc, which needs about one case a clause")
    everything = tuple(range(len(clauses)))
    literals = [{value: structure.literal(i, value) for value in BOOLEANS} for i in everything]
    for values in itertools.product(BOOLEANS, repeat=len(clauses)):
        point = Point(all_of(literals[i][value] for i, value in enumerate(values)), exclusive=True)
        id = "".join("T" if value else "F" for value in values) or "any"
        text = ", ".join(f"{clauses[i].text} {BOOLEANS[value]}" for i, value in enumerate(values))
        yield Goal(id, text or "any case", point, everything, "the values contradict each other")


def gacc(structure: Structure) -> Iterator[Goal]:
    """General active clause coverage: each clause is true, and false, while it determines."""
    for clause, id, text in _clauses(structure):
        for end, word in zip(_active(structure, clause), BOOLEANS.values(), strict=True):
            wanted = f"{text} is {word} and determines the outcome"
            yield Goal(f"{id}.{word}", wanted, Point(end), (clause,), _NEVER_DETERMINES)


def cacc(structure: Structure) -> Iterator[Goal]:
    """Correlated active clause coverage: as `gacc`, in a pair with different outcomes."""
    true, false = structure.outcome, ~structure.outcome
    for clause, id, text in _clauses(structure):
        pair = Pair(*_active(structure, clause), ((true, true), (false, false)))
        yield Goal(id, f"{text} determines both outcomes", pair, (clause,), _NEVER_DETERMINES)


def racc(structure: Structure) -> Iterator[Goal]:
    """Restricted active clause coverage: as `gacc`, in a pair that differs in no other clause."""
    for clause, id, text in _clauses(structure):
        pair = Pair(*_active(structure, clause), others_equal(structure, clause), major=clause)
        yield Goal(id, f"{text} alone changes the outcome", pair, (clause,), _NEVER_DETERMINES)


def _inactive(structure: Structure) -> Iterator[tuple[_NamedClause, str, list[Formula], str]]:
    """For each clause and outcome: where the clause is true and false without determining it."""
    for clause in _clauses(structure):
        inactive = ~structure.determines(clause.number)
        for outcome, word in BOOLEANS.items():
            where = inactive & structure.outcome.equals(outcome)
            ends = [where & structure.literal(clause.number, value) for value in BOOLEANS]
            yield clause, word, ends, f"wherever the outcome is {word}, the clause determines it"


def gicc(structure: Structure) -> Iterator[Goal]:
    """General inactive clause coverage: both values with both outcomes, while not determining."""
    for (clause, id, text), outcome, ends, reason in _inactive(structure):
        for end, word in zip(ends, BOOLEANS.values(), strict=True):
            wanted = f"{text} is {word} and does not determine the outcome, which is {outcome}"
            yield Goal(f"{id}.{word}.p-{outcome}", wanted, Point(end), (clause,), reason)


def ricc(structure: Structure) -> Iterator[Goal]:
    """Restricted inactive clause coverage: as `gicc`, in pairs that differ in no other clause."""
    for (clause, id, text), outcome, (true, false), reason in _inactive(structure):
        pair = Pair(true, false, others_equal(structure, clause), major=clause, family=outcome)
        wanted = f"{text} alone changes, and the outcome stays {outcome}"
        yield Goal(f"{id}.p-{outcome}", wanted, pair, (clause,), reason)
