"""The C header that declares what an adapter must define."""

from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.reports.c_files.interface import Interface
from casewright.reports.c_files.templating import filled


def render(result: Result, options: ReportOptions) -> bytes:
    return filled("adapter.h", Interface.of(result))
