"""Coupling: which combinations of truth values the atoms can really take, and with what inputs.

Atoms and assumptions that share no variable cannot constrain each other, so a decision falls into
parts that are solved one by one.
"""

from collections.abc import Iterable, Sequence
from functools import partial

from casewright.core.expressions import Expr, constants_in, names_in
from casewright.core.types import Scalar, Variable, close_texts
from casewright.logic.parts.base import Part, Piece
from casewright.logic.parts.listed import ListedPart, candidates
from casewright.logic.parts.solved import SolvedPart
from casewright.logic.parts.whole import WholeFirstPart
from casewright.model.decisions import Assumption
from casewright.runtime.deadline import Deadline

__all__ = ["Part", "Piece", "part_of", "split"]


def split(
    atoms: Sequence[Expr], variables: Iterable[Variable], assumptions: Sequence[Assumption]
) -> list[Piece]:
    by_name = {variable.name: variable for variable in variables}
    exprs = [*atoms, *(assumption.expr for assumption in assumptions)]
    # A group is its variables, and the positions of its expressions.
    groups: list[tuple[set[str], list[int]]] = [({name}, []) for name in by_name]
    for at, expr in enumerate(exprs):
        names, positions, apart = set(names_in(expr)), [at], []
        for group in groups:
            if names.isdisjoint(group[0]):
                apart.append(group)
            else:
                names, positions = names | group[0], positions + group[1]
        groups = [*apart, (names, sorted(positions))]
    return [
        Piece(
            {at: exprs[at] for at in positions if at < len(atoms)},
            tuple(variable for name, variable in by_name.items() if name in names),
            tuple(assumptions[at - len(atoms)] for at in positions if at >= len(atoms)),
        )
        for names, positions in groups
    ]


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
