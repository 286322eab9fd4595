"""One line for each property: its verdict, a tab, and its text."""

from casewright.formats.text_escaping import encode_lines, inert
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result


def render(result: Result, options: ReportOptions) -> bytes:
    return encode_lines(f"{p.verdict}\t{inert(p.text)}" for p in result.properties)
