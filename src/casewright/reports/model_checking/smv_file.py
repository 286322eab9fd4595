"""The model for NuSMV."""

from casewright.core.diagnostics import refusal
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result


def render(result: Result, options: ReportOptions) -> bytes:
    if result.smv is None:
        raise refusal(
            "file", "there is no model for NuSMV", hint="mend the errors, or pass smv=True"
        )
    return result.smv.encode()
