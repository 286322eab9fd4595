"""One line for each property: its verdict, a tab, and its text."""

from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.reports.characters import inert


def render(result: Result, options: ReportOptions) -> bytes:
    return "".join(f"{each.verdict}\t{inert(each.text)}\n" for each in result.properties).encode()
