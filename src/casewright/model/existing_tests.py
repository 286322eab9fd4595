"""Tests that exist already, and what the user says of the obligations that they leave."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from casewright.core.diagnostics import Place
from casewright.core.values import Inputs
from casewright.model.decisions import Decision


@dataclass(frozen=True, slots=True)
class Trial:
    """A row of the user's table, as a valid case of one decision."""

    id: str
    inputs: Inputs
    place: Place
    counts: bool = True
    """False if it expects the wrong outcome or action."""
    shared: bool = False
    """Whether it serves other decisions too. Then it is listed only where it is of use."""


@dataclass(frozen=True, slots=True)
class Task:
    """A decision, with what is there to start from."""

    decision: Decision
    trials: tuple[Trial, ...] = ()
    justified: Mapping[str, str] = field(default_factory=dict)
    """Reasons, by the id of the obligation."""
    first_number: int = 1
    """For the id of the first new case."""

    def case_id(self, earlier: int) -> str:
        """For a new case that has so many new ones before it."""
        return f"{self.decision.subject}-{self.first_number + earlier}"
