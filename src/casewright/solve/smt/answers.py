"""What a query can come to."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from casewright.core.evaluate import attempt
from casewright.core.expressions import (
    Expr,
)
from casewright.core.operators import Unevaluable
from casewright.core.values import Inputs
from casewright.solve.smt.slots import Room


class NoValues(Enum):
    IMPOSSIBLE = auto()
    """Proved."""
    UNKNOWN = auto()
    """The time ran out, or the only values found are irrational."""


@dataclass(frozen=True, slots=True)
class Found:
    inputs: Inputs
    room: Room


@dataclass(frozen=True, slots=True)
class Impossible:
    """Proved, for collections of any size."""


@dataclass(frozen=True, slots=True)
class Unsettled:
    size: int = 0
    """There is no solution whose collections, inner ones included, have this size or less."""
    why: str = "the solver found no answer within the time limit"

    def __str__(self) -> str:
        return f"none up to size {self.size}" if self.size else self.why


def replays(constraints: Sequence[Expr], inputs: Inputs) -> bool:
    try:
        return all(attempt(constraint, inputs) for constraint in constraints)
    except Unevaluable:
        return False
