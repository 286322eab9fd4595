"""A part with numbers that may be whole: proofs allow them fractions, and cases avoid those."""

from collections.abc import Callable, Sequence
from functools import cached_property

from casewright.core.expressions import Expr
from casewright.core.formulas import Cube
from casewright.core.values import Inputs
from casewright.logic.parts.base import Part, Piece
from casewright.logic.parts.listed import ListedPart
from casewright.runtime.deadline import Deadline


class WholeFirstPart(Part):
    """Asks about integers first, and about real numbers only where no integers will do."""

    def __init__(self, piece: Piece, solver_for: Callable[[Piece], Part]) -> None:
        super().__init__(piece)
        self._solver_for = solver_for
        self._whole = solver_for(piece.with_whole_numbers())

    @cached_property
    def _real(self) -> Part:
        return self._solver_for(self.piece)

    def admits(self, cube: Cube) -> bool | None:
        return self._whole.admits(cube) or self._real.admits(cube)

    def patterns(self, deadline: Deadline) -> list[int] | None:
        if isinstance(self._whole, ListedPart) and isinstance(self._real, ListedPart):
            both = [*self._whole.patterns(deadline), *self._real.patterns(deadline)]
            return list(dict.fromkeys(both))
        return super().patterns(deadline)

    def choose(self, cube: Cube, gaps: Sequence[Expr]) -> Inputs:
        if self._whole.admits(cube):
            return self._whole.choose(cube, gaps)
        part = self._real
        for variable in self.piece.variables:  # Not all of them need a fraction.
            if variable.prefers_whole:
                narrower = self._solver_for(part.piece.with_whole_numbers(only=variable.name))
                part = narrower if narrower.admits(cube) else part
        return part.choose(cube, gaps)
