"""Lays a grid out on a worksheet, for reading and for printing."""

import math
import re
from fractions import Fraction
from typing import Any

from casewright.core.diagnostics import refusal
from casewright.core.types import Boolean, Enumeration, Type
from casewright.core.values import Value, show_value
from casewright.core.version import VERSION
from casewright.formats.text_escaping import width
from casewright.reports.outputs import NOT_RUN, NOT_SET
from casewright.reports.sheets import computed_verdict
from casewright.reports.sheets.grids import ACTUAL, COMPUTED_VERDICT, EXPECTED, Sheet

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 1_048_576, 16_384, 32_767
_WIDEST_COLUMN = 60
_LINE_HEIGHT = 15
_LONGEST_LIST = 255
_PLAIN_OPTION = re.compile(r"-?[0-9.]+|\w[\w ./+-]*")
"""A value that is no formula when it is picked, and has none of a list's own punctuation."""
_BOXED = {"valign": "top", "align": "left", "border": 1, "border_color": "#B8C4D0"}
_VERDICT_COLOURS = {"passed": "#C6EFCE", "failed": "#FFC7CE"}
LIST_TITLE = "casewright"
"""The title of the warning of each drop-down list of ours, by which a merge knows it."""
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
    if grid.entries and rows:
        _add_entry_cells(book, sheet, grid)
    if not rows:
        sheet.write_string(1, 0, NO_ROWS)
    sheet.freeze_panes(1, frozen)
    sheet.autofilter(0, 0, len(rows), len(widths) - 1)
    sheet.repeat_rows(0)
    sheet.repeat_columns(0, frozen - 1)
    sheet.set_landscape()
    sheet.fit_to_pages(math.ceil(sum(widths) / 280), 0)
    sheet.set_footer(f"&Lcasewright {VERSION}&C&A&R&P / &N")


def _add_entry_cells(book: Any, sheet: Any, grid: Sheet) -> None:
    """Shade the cells that the tester fills in, list their values, and compute the verdicts."""
    shaded, last = book.add_format({**_BOXED, "bg_color": "#FFF9E5"}), len(grid.rows)
    for heading, declared in grid.entries.items():
        column = grid.headings.index(heading)
        for number in range(1, last + 1) if heading != COMPUTED_VERDICT else ():
            sheet.write_blank(number, column, None, shaded)
        if options := _listed_values(grid, heading, declared):
            # What the rig shows may be no allowed value, so the list only warns.
            warning = {"error_type": "warning", "error_title": LIST_TITLE}
            warning["error_message"] = "This is none of the listed values."
            rule = {"validate": "list", "source": options, **warning}
            sheet.data_validation(1, column, last, column, rule)
    if COMPUTED_VERDICT in grid.entries:
        _add_computed_verdicts(book, sheet, grid)


def _add_computed_verdicts(book: Any, sheet: Any, grid: Sheet) -> None:
    from xlsxwriter.utility import xl_col_to_name

    column, style = grid.headings.index(COMPUTED_VERDICT), book.add_format(_BOXED)
    letters = [*map(xl_col_to_name, range(len(grid.headings)))]
    for number, formula in enumerate(computed_verdict.formulas(grid, letters, 2), 1):
        if formula:
            sheet.write_formula(number, column, formula, style, NOT_RUN)
    for verdict, colour in _VERDICT_COLOURS.items():
        fill = book.add_format({"bg_color": colour})
        rule = {"type": "cell", "criteria": "==", "value": f'"{verdict}"', "format": fill}
        sheet.conditional_format(1, column, _MOST_ROWS - 1, column, rule)


def _listed_values(grid: Sheet, heading: str, declared: Type) -> list[str]:
    """The values for a column's drop-down list, or none if no list can hold them."""
    if not isinstance(declared, Boolean | Enumeration):
        return []
    values = declared.values if isinstance(declared, Enumeration) else ("TRUE", "FALSE")
    options = [*map(show_value, values)]
    if heading.startswith(ACTUAL):
        column = grid.headings.index(EXPECTED + heading.removeprefix(ACTUAL))
        expected = {str(row.get(column)) for row in grid.rows}
        if any(text.startswith("[") for text in expected):
            return []
        options += [NOT_SET] * (NOT_SET in expected)
    is_plain = all(text == NOT_SET or _PLAIN_OPTION.fullmatch(text) for text in options)
    return options if is_plain and len(",".join(options)) <= _LONGEST_LIST else []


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
