"""Diving: a good solution of a large integer program, from its linear relaxation alone.

Each round solves the relaxation and raises some fractions to 1 for good. It suits a network flow
with covering rows: that stays feasible as variables grow, and is whole once bounds meet those rows.
The simplex method keeps its basis from one round to the next, also where rows are added.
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
_SHARE = 1 / 24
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
        highs.setOptionValue("simplex_iteration_limit", deadline.affordable(cost))
        highs.run()
        spend(_ROUND * len(self._columns) + cost * highs.getInfo().simplex_iteration_count)
        if highs.getModelStatus() == highspy.HighsModelStatus.kOptimal:
            return [*highs.getSolution().col_value]
        deadline.record_no_answer()
        return None

    def round_up(self, values: Mapping[int, float]) -> bool:
        """Raises to 1 those of some variables that lack least of it. False if all are whole."""
        assert self._highs
        if all(abs(value - round(value)) <= TOLERANCE for value in values.values()):
            return False
        lacking = sorted((round(1 - v, 6), i) for i, v in values.items() if v < 1 - TOLERANCE)
        first = min(self._passed_over, len(lacking) // 2)
        raised = [index for _, index in lacking[first:][: math.ceil(len(lacking) * _SHARE)]]
        if not raised:  # To round the greater values up could go on for ever, around a cycle.
            raised = [i for i, v in enumerate(self._highs.getSolution().col_value) if v > TOLERANCE]
        for index in raised:
            self._highs.changeColBounds(index, 1, self._ceilings[index])
        return True

    def start_again(self) -> None:
        """Undoes all the rounding, and keeps the rows. The next dive rounds other variables."""
        assert self._highs
        count = len(self._costs)
        self._highs.changeColsBounds(count, [*range(count)], [0] * count, self._ceilings)
        self._passed_over += 1
