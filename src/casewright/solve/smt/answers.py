"""The answers to a query: a solution, a proof that there is none, or neither."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from casewright.core.expressions import Expr
from casewright.core.operators import Unevaluable
from casewright.core.values import Inputs
from casewright.runtime.counted_evaluation import try_evaluate_counted
from casewright.solve.smt.bounded import SizeBound


class NoValues(Enum):
    """Why a query gave no values."""

    IMPOSSIBLE = auto()
    """It is proved that there are none."""
    UNKNOWN = auto()
    """The time ran out, or the only values found are irrational."""


@dataclass(frozen=True, slots=True)
class Sat:
    """A solution, and the size bound within which it was found."""

    inputs: Inputs
    bound: SizeBound


@dataclass(frozen=True, slots=True)
class Unsat:
    """It is proved that there is no solution, with collections of any size."""


@dataclass(frozen=True, slots=True)
class Inconclusive:
    """The search ended with neither a solution nor a proof."""

    size: int = 0
    """There is no solution whose collections, inner ones included, have this size or less."""
    why: str = "the solver found no answer within the time limit"

    def __str__(self) -> str:
        return f"none up to size {self.size}" if self.size else self.why


Answer = Sat | Unsat | Inconclusive


def replays(constraints: Sequence[Expr], inputs: Inputs) -> bool:
    """Whether plain evaluation finds each constraint true of the inputs."""
    try:
        return all(try_evaluate_counted(constraint, inputs) for constraint in constraints)
    except Unevaluable:
        return False


class CachedReplays:
    """`replays`, which evaluates each constraint only once on the same inputs."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, int], tuple[bool, Expr, Inputs]] = {}
        """Keyed by identity, to spare hashing whole trees. An entry keeps both objects alive."""

    def __call__(self, constraints: Sequence[Expr], inputs: Inputs) -> bool:
        return all(self._holds(constraint, inputs) for constraint in constraints)

    def _holds(self, constraint: Expr, inputs: Inputs) -> bool:
        if (key := (id(constraint), id(inputs))) not in self._known:
            self._known[key] = replays([constraint], inputs), constraint, inputs
        return self._known[key][0]
