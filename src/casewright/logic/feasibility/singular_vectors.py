"""Builds n + 1 vectors with an independence pair for each of n clauses that occur once."""

from casewright.core.expressions import Const, Expr, Gate, Not
from casewright.core.formulas import union
from casewright.logic.boolean_structure import Structure, non_controlling


def independent_vectors(structure: Structure) -> list[int]:
    """The n + 1 vectors, with no regard to coupling; none if the construction does not apply."""
    known = len(structure.clauses) + structure.all_defined.bit_count()
    if not structure.singular or len(structure.atoms) > known:
        return []
    by_outcome = _vectors(structure.decision.predicate, structure)
    return [vector | structure.all_defined for vector in by_outcome[True] + by_outcome[False]]


def _vectors(expr: Expr, structure: Structure) -> dict[bool, list[int]]:
    """The vectors by outcome. Each operand runs through its own while the others let it decide."""
    if not isinstance(expr, (Const, Not, Gate)):
        return {True: [1 << structure.index[expr]], False: [0]}
    match expr:
        case Const():
            return {True: [], False: []}
        case Not(operand):
            return {not value: vectors for value, vectors in _vectors(operand, structure).items()}
        case Gate(kind, operands):
            operand_vectors = [_vectors(operand, structure) for operand in operands]
            parts = list(zip(operand_vectors, non_controlling(expr), strict=True))
            if not all(part[on] for part, on in parts):
                return {True: [], False: []}
            base = union([part[on][0] for part, on in parts])
            resting = kind in ("and", "iff")
            by_outcome = {resting: [base], not resting: []}
            for part, on in parts:
                others = base ^ part[on][0]
                by_outcome[resting] += [others | vector for vector in part[on][1:]]
                by_outcome[not resting] += [others | vector for vector in part[not on]]
            return by_outcome
