"""Lays a grid out on a worksheet, for reading and for printing."""

import math
import re
from fractions import Fraction
from typing import Any

from casewright.core.diagnostics import refusal
from casewright.core.values import Value, show_value
from casewright.core.version import VERSION
from casewright.reports.sheets.grids import Sheet
from casewright.reports.text_escaping import width

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 1_048_576, 16_384, 32_767
_WIDEST_COLUMN = 60
_LINE_HEIGHT = 15
NO_ROWS = "none"
GUARD = "\ufdd0"
"""A noncharacter that hides our escapes from XlsxWriter. It is deleted from what that writes."""
_NEEDS_ESCAPE = re.compile(f"_(?=x[0-9A-Fa-f]{{4}}[_\0-\x1f{GUARD}\ufffe\uffff])|{GUARD}")


def add_sheet(book: Any, grid: Sheet) -> None:
    """Add a sheet with a frozen header, a filter, and a rule wherever the first column changes."""
    name, rows, frozen = grid.name, grid.rows, grid.frozen
    if len(rows) >= _MOST_ROWS or len(grid.headings) > _MOST_COLUMNS:
        message = f"the sheet '{name}' would have more rows or columns than a workbook can hold"
        raise refusal("too-large", message, hint="write JSON, or choose requirements with --only")
    sheet = book.add_worksheet(name)
    header = book.add_format({"bold": True, "font_color": "white", "bg_color": "#24476B"})
    look = {"valign": "top", "align": "left", "text_wrap": True}
    rule = {"top": 1, "top_color": "#B8C4D0"}
    truth = {"num_format": '"TRUE";"TRUE";"FALSE"'}  # Or LibreOffice shows some as 1 and 0.
    inside, opening = (
        [book.add_format({**look, **edge, **kind}) for kind in ({}, truth)] for edge in ({}, rule)
    )
    headings = grid.shown_headings
    widths = [width(heading) + 4 for heading in headings]  # With room for the filter's button.
    for row in rows:
        for column, cell in row.items():
            widths[column] = max(widths[column], min(_WIDEST_COLUMN, width(show_value(cell)) + 2))
    for column, heading in enumerate(headings):
        sheet.set_column(column, column, widths[column])
        _write(sheet, 0, column, str(heading), header)
    for number, row in enumerate(rows, 1):
        style = inside if number > 1 and row.get(0) == rows[number - 2].get(0) else opening
        lines = max(_line_count(show_value(cell), widths[i]) for i, cell in row.items())
        sheet.set_row(number, min(lines, 20) * _LINE_HEIGHT, style[False])
        for column, cell in row.items():
            _write(sheet, number, column, cell, style[isinstance(cell, bool)])
    if not rows:
        sheet.write_string(1, 0, NO_ROWS)
    sheet.freeze_panes(1, frozen)
    sheet.autofilter(0, 0, len(rows), len(widths) - 1)
    sheet.repeat_rows(0)
    sheet.repeat_columns(0, frozen - 1)
    sheet.set_landscape()
    sheet.fit_to_pages(math.ceil(sum(widths) / 280), 0)
    sheet.set_footer(f"&Lcasewright {VERSION}&C&A&R&P / &N")


def _line_count(text: str, columns: int) -> int:
    return sum(math.ceil((width(line) + 1) / columns) for line in text.split("\n"))


def _write(sheet: Any, row: int, column: int, cell: Value, style: Any) -> None:
    """Text is always written as text. So is a number that a spreadsheet would round."""
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell, style)
    elif isinstance(cell, int | Fraction) and Fraction(f"{float(cell):.15g}") == cell:
        sheet.write_number(row, column, float(cell), style)
    else:
        text = show_value(cell).encode(errors="backslashreplace").decode()
        if len(text) > _LONGEST_TEXT:
            text = text[: _LONGEST_TEXT - 1] + "…"
        # XlsxWriter misses escapes that overlap, and can take `<r>` for rich-text markup.
        text = GUARD * text.startswith("<r>") + escaped(text, GUARD)
        sheet.write_string(row, column, text, style)


def escaped(text: str, guard: str = "") -> str:
    """`text` as a workbook stores it, so that a literal `_x0041_` is not read as `A`."""
    return _NEEDS_ESCAPE.sub(lambda match: f"_{guard}x{ord(match[0]):04X}_{guard}", text)
