"""The order in which a decision evaluates its conditions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from casewright.sources.c.syntax.tree import Decision

if TYPE_CHECKING:
    from casewright.coverage.outline import Shape

FALSE, TRUE = -1, -2
"""The outcomes, where a condition's position could stand."""


class EvaluationGraph:
    """For each condition that can be evaluated, what comes after its false and its true."""

    def __init__(self, decision: Decision) -> None:
        self.size = len(decision.conditions)
        self._edges: dict[int, tuple[int, int]] = {}
        self.start = self._link(decision.shape, FALSE, TRUE)
        self.ways_to = {self.start: 1}
        """The number of ways to reach each condition and outcome that can be reached."""
        for position in range(self.size):
            for successor in self._edges[position] if position in self.ways_to else ():
                self.ways_to[successor] = self.ways_to.get(successor, 0) + self.ways_to[position]
        self.successors = {n: self._edges[n] for n in range(self.size) if n in self.ways_to}

    def _link(self, shape: Shape, on_false: int, on_true: int) -> int:
        """Where the evaluation of a shape starts, given where it goes on."""
        if isinstance(shape, int):
            self._edges[shape] = (on_false, on_true)
            return shape
        if isinstance(shape, str):
            return on_true if shape == "T" else on_false
        if shape[0] == "not":
            return self._link(shape[1], on_true, on_false)
        for operand in reversed(shape[1:]):
            start = self._link(operand, on_false, on_true)
            on_false, on_true = (on_false, start) if shape[0] == "and" else (start, on_true)
        return start

    def outcome_of(self, marks: str) -> bool:
        """The outcome, given `T` or `F` for each condition."""
        position = self.start
        while position not in (FALSE, TRUE):
            position = self._edges[position][marks[position] == "T"]
        return position == TRUE

    def vectors_to(self, outcome: bool) -> Iterator[str]:
        """The vectors that give an outcome, such as `TF-`."""
        pending = [(self.start, "")]
        while pending:
            position, marks = pending.pop()
            if position == (TRUE if outcome else FALSE):
                yield marks.ljust(self.size, "-")
            elif position >= 0:
                successors = zip(self._edges[position], "FT", strict=True)
                pending += (
                    (after, marks.ljust(position, "-") + mark) for after, mark in successors
                )

    @property
    def vector_count(self) -> int:
        return self.ways_to.get(FALSE, 0) + self.ways_to.get(TRUE, 0)

    @property
    def fixed_outcome(self) -> bool | None:
        """The one outcome that constants leave it, if they do."""
        return None if {FALSE, TRUE} <= self.ways_to.keys() else TRUE in self.ways_to
