"""The cases as CSV, in UTF-8 with the mark that makes Excel read it as such."""

import csv
import io

from casewright.core.cells import guarded
from casewright.core.results import Extras, Result
from casewright.core.values import is_number, show_value
from casewright.reports import grids


def render(result: Result, extras: Extras) -> bytes:
    grid, text = grids.cases(result.suites), io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, grid.headings))
    writer.writerows(map(_cell, row) for row in grid.rows)
    return text.getvalue().encode("utf-8-sig", errors="backslashreplace")


def _cell(value: grids.Cell) -> str:
    if value is None:
        return ""
    return show_value(value) if is_number(value) else guarded(show_value(value))
