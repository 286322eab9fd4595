"""Diving: a good solution of a large integer program, from its linear relaxation alone.

Each round solves the relaxation and rounds some fractions up for good. Nothing is undone, so it
suits programs that stay feasible when a variable grows. The simplex method keeps its basis from
one round to the next, also where rows are added between them.
"""

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend
from casewright.solve.integer_program import IntegerProgram

if TYPE_CHECKING:
    import highspy

TOLERANCE = 1e-6
_ROUNDED_AT_ONCE = 1 / 24
"""The share of the fractions that a round fixes, so that the rounds grow slowly with the size."""
_ROUND, _ITERATION = 0.5, 0.005
"""What each costs for each entry of the matrix, in microseconds."""


class Dive(IntegerProgram):
    """An integer program whose variables are all known before the first round."""

    def __init__(self) -> None:
        super().__init__()
        self._highs: highspy.Highs | None = None
        self._passed_over = 0

    def at_least(self, floor: int, plus: Iterable[int], minus: Iterable[int] = ()) -> None:
        super().at_least(floor, plus, minus)
        if self._highs:
            columns, weights = self._columns[self._starts[-2] :], self._weights[self._starts[-2] :]
            self._highs.addRow(floor, math.inf, len(columns), columns, weights)

    def relaxed_values(self, deadline: Deadline) -> list[float] | None:
        """The best values that need not be whole. None if there are none, or time runs out."""
        import highspy

        highs = self._highs = self._highs or self._load(whole=False)
        cost = 5 + _ITERATION * len(self._columns)
        affordable = int(min(deadline.remaining * 1e6 / cost + 1, highspy.kHighsIInf))
        highs.setOptionValue("simplex_iteration_limit", affordable)
        highs.run()
        spend(_ROUND * len(self._columns) + cost * highs.getInfo().simplex_iteration_count)
        if highs.getModelStatus() == highspy.HighsModelStatus.kOptimal:
            return [*highs.getSolution().col_value]
        deadline.record_no_answer()
        return None

    def round_up(self, values: Mapping[int, float]) -> bool:
        """Rounds up those of some variables that lack least. False if they are all whole."""
        assert self._highs
        lacking = ((round(math.ceil(v) - v, 6), index) for index, v in values.items())
        fractions = sorted(pair for pair in lacking if TOLERANCE < pair[0] < 1 - TOLERANCE)
        first = min(self._passed_over, len(fractions) // 2)
        for _, index in fractions[first:][: math.ceil(len(fractions) * _ROUNDED_AT_ONCE)]:
            self._highs.changeColBounds(index, math.ceil(values[index]), self._ceilings[index])
        return bool(fractions)

    def start_again(self) -> None:
        """Undoes all the rounding, and keeps the rows. The next dive rounds other variables."""
        assert self._highs
        count = len(self._costs)
        self._highs.changeColsBounds(count, range(count), [0] * count, self._ceilings)
        self._passed_over += 1
