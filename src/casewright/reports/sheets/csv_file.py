"""The cases as CSV, in UTF-8 with the mark that makes Excel read it as such."""

import csv
import io
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain

from casewright.core.values import Value, is_number, show_value
from casewright.formats.cells import escape_formula
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.reports.outputs import NOT_SET
from casewright.reports.sheets import case_grids, grids
from casewright.reports.sheets.grids import CHECKSUM, Sheet
from casewright.reports.sheets.manifest import Manifest


def render(result: Result, options: ReportOptions) -> bytes:
    return render_sheet(sheet(result))


def sheet(result: Result) -> Sheet:
    """The cases, with the manifest in the last column."""
    cases = Sheet.of("", case_grids.cases(result.suites))
    pairs = zip(cases.rows, Manifest.of(cases).as_cells(), strict=False)
    rows = [{**row, len(cases.headings): checksum} for row, checksum in pairs]
    return replace(cases, headings=[*cases.headings, CHECKSUM], rows=rows)


def render_sheet(cases: Sheet) -> bytes:
    def texts(row: Mapping[int, Value]) -> list[str]:
        cells = [""] * len(cases.headings)
        for column, cell in row.items():
            cells[column] = cell_text(cell)
        return cells

    return encoded(chain([map(cell_text, cases.shown_headings)], map(texts, cases.rows)))


def encoded(rows: Iterable[Iterable[str]]) -> bytes:
    """The rows as the bytes of a CSV file."""
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode("utf-8-sig", errors="backslashreplace")


def cell_text(value: grids.Cell) -> str:
    if value is None:
        return ""
    return (
        show_value(value)
        if is_number(value) or value == NOT_SET
        else escape_formula(show_value(value))
    )
