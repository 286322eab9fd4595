"""Answers the questions that commands ask about one unit."""

from collections.abc import Callable

from casewright.sources.c.building.unit import Unit
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.syntax.tree import Span

Quote = Callable[[str, Span], tuple[str, int]]
"""The source text and the line of a span of the function with this name."""


class Prover:
    """Each `against_` method returns why something cannot happen, or None if it has no proof.

    `seconds` is the time for each function. Reasons quote preprocessed text, unless `quote` is given.
    """

    def __init__(self, unit: Unit, seconds: float, *, quote: Quote | None = None) -> None:
        self._unit = unit

    def note_vector(self, function: str, decision: int, vector: str) -> None:
        """Learn that a run has given a vector, so that no time is spent on what that shows."""

    def against_vector(self, function: str, decision: int, vector: str) -> str | None:
        values = ((at, letter == "T") for at, letter in enumerate(vector) if letter in "TF")
        reasons = (self.against_condition(function, decision, *each) for each in values)
        return next(filter(None, reasons), None)

    def against_condition(
        self, function: str, decision: int, position: int, value: bool
    ) -> str | None:
        for each in ir.walk(self._unit.program.procedures[function].body or ()):
            match each:
                case ir.ConditionProbe(d, p, ir.Constant(_, constant)) if (d, p) == (
                    decision,
                    position,
                ):
                    return "it is a constant" if bool(constant) != value else None
        return None

    def against_statement(self, function: str, kind: str, number: int) -> str | None:
        return None

    def why_undecided(self, function: str) -> str:
        """What was tried in the search for proofs about a function."""
        return "no proof was found among its constants"

    def ran_out(self, function: str) -> bool:
        """Whether the time limit left a question about a function unanswered. `check` says so."""
        return False
