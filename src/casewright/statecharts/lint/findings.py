"""The one way in which a fault of a drawing is reported."""

from casewright.core.diagnostics import Place
from casewright.core.results import Finding
from casewright.core.values import Inputs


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
    return Finding(
        code=code,
        severity="error" if certain else "warning",
        subject=diagram,
        message=message,
        place=place,
        fix=fix or None,
        witness=witness,
    )
