"""What NuSMV printed."""

from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.model.result_parts import DesignPart


def render(result: Result, options: ReportOptions) -> bytes:
    output = result.part.nusmv_output if isinstance(result.part, DesignPart) else None
    return (output or "").encode(errors="backslashreplace")
