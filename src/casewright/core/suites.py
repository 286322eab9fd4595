"""What a run produces: cases, the fate of each obligation, and the diagnostics beside them."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from casewright.core.decisions import Decision
from casewright.core.diagnostics import Diagnostic
from casewright.core.values import Value


class Status(StrEnum):
    COVERED = "covered"
    INFEASIBLE = "infeasible"
    UNDECIDED = "undecided"


@dataclass(frozen=True, slots=True, kw_only=True)
class Obligation:
    """One thing that a criterion asks of a suite."""

    id: str
    text: str
    status: Status
    cases: tuple[str, ...] = ()
    """The case that meets it, or the two of an independence pair."""
    reason: str | None = None
    """Why it is not covered."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Case:
    id: str
    inputs: Mapping[str, Value]
    expected: Mapping[str, Value]
    """`outcome`, and the requirement's `action` where the outcome is true."""
    covers: tuple[str, ...]
    vector: str
    """`T` or `F` for each condition, in lower case where short-circuit skips it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Suite:
    """The cases for one subject under one criterion."""

    decision: Decision
    criterion: str
    conditions: tuple[str, ...]
    cases: tuple[Case, ...]
    obligations: tuple[Obligation, ...]
    lower_bound: int
    """No suite with fewer cases meets the obligations that this one covers."""
    notes: tuple[str, ...] = ()

    @property
    def subject(self) -> str:
        return self.decision.subject

    @property
    def minimal(self) -> bool:
        """Whether the suite is complete, and proved to be as small as any."""
        return len(self.cases) == self.lower_bound and not self.having(Status.UNDECIDED)

    def having(self, status: Status) -> list[Obligation]:
        return [each for each in self.obligations if each.status == status]


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """Everything that one call found. Bad input is in `diagnostics`; the rest was processed."""

    suites: tuple[Suite, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()

    @property
    def exit_code(self) -> int:
        """2 for bad input, else 3 if something is undecided, else 0."""
        if any(each.severity == "error" for each in self.diagnostics):
            return 2
        return 3 if any(suite.having(Status.UNDECIDED) for suite in self.suites) else 0
