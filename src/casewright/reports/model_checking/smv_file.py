"""The model for NuSMV."""

from casewright.core.diagnostics import refusal
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result


def render(result: Result, options: ReportOptions) -> bytes:
    if result.smv is None:
        hint = "mend the errors; from Python, also pass smv=True"
        raise refusal("file", "there is no model for NuSMV", hint=hint)
    return result.smv.encode()
