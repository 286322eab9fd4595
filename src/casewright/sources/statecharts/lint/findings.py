"""Builds the finding that reports a fault of a diagram."""

from casewright.core.diagnostics import Place
from casewright.core.values import Inputs
from casewright.model.findings import Finding


def finding(
    code: str,
    diagram: str,
    message: str,
    place: Place,
    fix: str,
    *,
    certain: bool = False,
    witness: Inputs | None = None,
) -> Finding:
    """A finding on `diagram`: an error if the fault is `certain`, and otherwise a warning."""
    return Finding(
        code=code,
        severity="error" if certain else "warning",
        subject=diagram,
        message=message,
        place=place,
        fix=fix or None,
        witness=witness,
    )
