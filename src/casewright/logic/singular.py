"""Builds n + 1 vectors with an independence pair for each of n clauses that occur once."""

from casewright.core.expressions import Const, Expr, Gate, Not
from casewright.core.formulas import union
from casewright.logic.structure import Structure, passing


def independent_vectors(structure: Structure) -> list[int]:
    """The vectors, with no regard to coupling; none if the construction does not apply."""
    if not structure.singular or len(structure.atoms) > len(structure.clauses):
        return []
    by_outcome = _vectors(structure.decision.predicate, structure)
    return by_outcome[True] + by_outcome[False]


def _vectors(expr: Expr, structure: Structure) -> dict[bool, list[int]]:
    """By outcome. Each operand runs through its own vectors while the others let it decide."""
    match expr:
        case Const():
            return {True: [], False: []}
        case Not(operand):
            return {not value: vectors for value, vectors in _vectors(operand, structure).items()}
        case Gate(kind, operands):
            operand_vectors = [_vectors(operand, structure) for operand in operands]
            parts = list(zip(operand_vectors, passing(expr), strict=True))
            if not all(part[on] for part, on in parts):
                return {True: [], False: []}
            base = union(part[on][0] for part, on in parts)
            resting = kind in ("and", "iff")
            found = {resting: [base], not resting: []}
            for part, on in parts:
                others = base ^ part[on][0]
                found[resting] += [others | vector for vector in part[on][1:]]
                found[not resting] += [others | vector for vector in part[not on]]
            return found
        case _:
            return {True: [1 << structure.index[expr]], False: [0]}
