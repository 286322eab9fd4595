"""The model for NuSMV."""

from casewright.core.diagnostics import refusal
from casewright.model.results import Extras, Result


def render(result: Result, extras: Extras) -> bytes:
    if result.smv is None:
        raise refusal(
            "file", "there is no model for NuSMV", hint="mend the errors, or pass smv=True"
        )
    return result.smv.encode()
