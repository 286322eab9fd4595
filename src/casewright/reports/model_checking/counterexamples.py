"""The trace of each property that fails, in full."""

from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.reports.terminal import Screen
from casewright.reports.terminal.verdicts import verdict_lines


def render(result: Result, options: ReportOptions) -> bytes:
    failed = (each for each in result.properties if each.verdict == "fails")
    lines = (line for each in failed for line in verdict_lines(each, Screen(detail="all")))
    return "".join(f"{line}\n" for line in lines).encode()
