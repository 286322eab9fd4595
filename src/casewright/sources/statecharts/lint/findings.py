"""The one way in which a fault of a drawing is reported."""

from casewright.core.diagnostics import Place
from casewright.core.values import Inputs
from casewright.model.results import Finding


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
