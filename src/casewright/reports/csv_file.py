"""The cases as CSV, in UTF-8 with the mark that makes Excel read it as such."""

import csv
import io

from casewright.core.suites import Result
from casewright.core.values import show_value
from casewright.reports import grids

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'", "＝", "＋", "－", "＠")
"""Text that starts with one of these gets an apostrophe, so that no spreadsheet runs it."""


def render(result: Result) -> bytes:
    grid, text = grids.cases(result.suites), io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, grid.headings))
    writer.writerows(map(_cell, row) for row in grid.rows)
    return text.getvalue().encode("utf-8-sig", errors="backslashreplace")


def _cell(value: grids.Cell) -> str:
    if isinstance(value, str):
        return f"'{value}" if value.startswith(FORMULA_STARTS) else value
    return "" if value is None else show_value(value)
