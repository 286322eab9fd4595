"""Chooses the writer of a pytest file by the form of the cases."""

from typing import assert_never

from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.model.result_parts import SpecificationPart
from casewright.reports.pytest_files.calls import render_scripts
from casewright.reports.pytest_files.rows import render_rows
from casewright.reports.pytest_files.sequences import render_sequences
from casewright.reports.pytest_files.sofl_processes import render_processes


def render(result: Result, options: ReportOptions) -> bytes:
    against = str(options.against)
    match result.traits.case_form:
        case "row":
            if isinstance(result.part, SpecificationPart):
                return render_processes(result, result.part, against)
            return render_rows(result, against)
        case "sequence":
            return render_sequences(result, against)
        case "call":
            return render_scripts(result)
        case unknown:
            assert_never(unknown)
