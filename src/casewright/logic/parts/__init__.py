"""Coupling: which combinations of truth values the atoms can really take, and with what inputs.

Atoms and assumptions that share no variable cannot constrain each other, so a decision falls into
parts that are solved one by one.
"""

from functools import partial

from casewright.core.components import components
from casewright.core.expressions import constants_in, names_in
from casewright.core.types import Scalar, close_texts
from casewright.logic.parts.base import Part, Piece
from casewright.logic.parts.listed import ListedPart, candidates
from casewright.logic.parts.solved import SolvedPart
from casewright.logic.parts.whole import WholeFirstPart
from casewright.logic.structure import Structure
from casewright.runtime.deadline import Deadline

__all__ = ["Part", "Piece", "part_of", "split"]


def split(structure: Structure) -> list[Piece]:
    """The connected components of a decision's atoms and assumptions, linked by their variables."""
    atoms, decision = structure.atoms, structure.decision
    exprs = [*atoms, *(assumption.expr for assumption in decision.assumptions)]

    def component(indices: list[int]) -> Piece:
        names = set(names_in(*(exprs[i] for i in indices)))
        return Piece(
            {i: atoms[i] for i in indices if i < len(atoms)},
            tuple(variable for variable in decision.variables if variable.name in names),
            tuple(decision.assumptions[i - len(atoms)] for i in indices if i >= len(atoms)),
        )

    groups, used = components(range(len(exprs)), lambda i: names_in(exprs[i])), names_in(*exprs)
    unused = [Piece({}, (v,), ()) for v in decision.variables if v.name not in used]
    return unused + [component(indices) for indices in sorted(groups, key=max)]


def part_of(piece: Piece, deadline: Deadline) -> Part:
    """Try the values one by one where few are enough, and otherwise ask the SMT solver."""
    if not piece.is_scalar:
        from casewright.logic.parts.structured import StructuredPart

        return StructuredPart(piece, deadline)
    if any(variable.prefers_whole for variable in piece.variables):
        return WholeFirstPart(piece, partial(_scalar_part, deadline=deadline))
    return _scalar_part(piece, deadline)


def _scalar_part(piece: Piece, deadline: Deadline) -> Part:
    scalars = {v.name: v.type for v in piece.variables if isinstance(v.type, Scalar)}
    types = close_texts(scalars, constants_in(*piece.exprs))
    if (values := candidates(piece, types)) is not None:
        return ListedPart(piece, types, values)
    return SolvedPart(piece, types, deadline)
