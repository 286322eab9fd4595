"""The trace of each property that fails, in full."""

from casewright.formats.text_escaping import encode_lines
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.reports.terminal import Screen
from casewright.reports.terminal.verdicts import verdict_lines


def render(result: Result, options: ReportOptions) -> bytes:
    failed = (verdict for verdict in result.properties if verdict.verdict == "fails")
    lines = (line for verdict in failed for line in verdict_lines([verdict], Screen(detail="all")))
    return encode_lines(lines)
