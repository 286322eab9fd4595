"""Carries out a merge on a worksheet in place, so that formats and notes stay with their cells."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from copy import copy
from typing import Any

from openpyxl.cell import Cell
from openpyxl.comments import Comment
from openpyxl.formatting.formatting import ConditionalFormattingList
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.filters import AutoFilter

from casewright.core.diagnostics import Place
from casewright.core.version import VERSION
from casewright.reports.characters import printable
from casewright.reports.sheets.manifest import canonical, is_numeral, unique
from casewright.reports.sheets.worksheet import escaped
from casewright.saving.merging import WHY_RETIRED, Merge
from casewright.saving.outcome import FORCE, would_lose
from casewright.saving.references import Dangling, Moves, followed

_STYLES = ("font", "fill", "border", "alignment", "number_format", "protection")
_WIDTH = 16


def cells_of(sheet: Any) -> dict[tuple[int, int], Any]:
    """The cells that exist, by row and column. `iter_rows` would make those between them too."""
    cells: dict[tuple[int, int], Any] = sheet._cells
    return cells


class Copier:
    """Copies cells from one workbook to another, converting each style once."""

    def __init__(self) -> None:
        self._styles: dict[object, Any] = {}

    def style(self, source: Any, target: Any) -> None:
        if (key := tuple(source._style or ())) not in self._styles:
            for name in _STYLES:
                setattr(target, name, copy(getattr(source, name)))
            self._styles[key] = target._style
        target._style = copy(self._styles[key])

    def sheet(self, source: Any, target: Any) -> None:
        for (row, column), cell in cells_of(source).items():
            self.style(cell, own := target.cell(row, column))
            _assign(own, cell)
        for letter, dimension in source.column_dimensions.items():
            own = target.column_dimensions[letter]
            own.min, own.max, own.width = dimension.min, dimension.max, dimension.width
        for row, dimension in source.row_dimensions.items():
            target.row_dimensions[row].height = dimension.height
        target.freeze_panes, target.auto_filter.ref = source.freeze_panes, source.auto_filter.ref
        target.print_title_rows, target.HeaderFooter = source.print_title_rows, source.HeaderFooter
        target.page_setup.orientation = source.page_setup.orientation


def _assign(target: Any, source: Any | None) -> None:
    """Text stays text, even if it starts with `=`."""
    if source is None:
        target.value = None
    elif str(target.value) != str(source.value) or target.data_type != source.data_type:
        target.value = source.value
        target.data_type = source.data_type


def _enter(cell: Any, text: str) -> None:
    if is_numeral(text) and f"{float(text.replace(',', '.')):.15g}" == text:
        cell.value = float(text)
    else:
        cell.value = printable(text)
        cell.data_type = "s"


def moves_of(plan: Merge) -> Moves | None:
    """Where the cells go, unless the sheet is removed. Notes between the cases go under them."""
    if not (new := plan.new):
        return None
    earlier, header = plan.earlier, plan.earlier.header.number
    last = max((row.number for row in earlier.rows), default=header)
    rows = {row.number: header + 1 + at for at, row in plan.sources.items()}
    end = header + max(len(new.rows), 1)
    for note in (row for row in earlier.notes if row.number < last):
        rows[note.number] = end = end + 1
    columns = {c.old + 1: at for at, c in enumerate(plan.columns, 1) if c.old is not None}
    return Moves(columns, earlier.width, len(plan.columns), rows, header, last, end - last)


@contextlib.contextmanager
def following(what: str, place: Place) -> Iterator[None]:
    """Turn a reference that cannot follow its cells into a refusal."""
    try:
        yield
    except Dangling:
        message = f"{what} refers to cells that would be removed, or moved apart"
        raise would_lose(message, place, f"refer to whole columns; or {FORCE}") from None


def move_rules(sheet: Any, moves: Mapping[str, Moves | None], place: Place) -> None:
    """Move the drop-down lists and the conditional formats, which belong to a sheet's columns."""

    def moved(formula: str) -> str:
        with following("a drop-down list or a conditional format", place):
            return followed(formula, sheet.title, moves, by_position=True)

    def areas(ranges: Any) -> str:
        found = []
        for area in sorted(map(str, ranges.ranges)):
            with contextlib.suppress(Dangling):  # The rule was for a column of ours that is gone.
                found.append(followed(area, sheet.title, moves, by_position=True))
        return " ".join(found)

    for rule in sheet.data_validations.dataValidation:
        if ranges := areas(rule.sqref):
            rule.formula1, rule.formula2 = (f and moved(f) for f in (rule.formula1, rule.formula2))
        rule.sqref = ranges
    formats, sheet.conditional_formatting = (
        sheet.conditional_formatting,
        ConditionalFormattingList(),
    )
    for group in formats:
        for rule in group.rules if (ranges := areas(group.sqref)) else ():
            rule.formula = [*map(moved, rule.formula)]
            sheet.conditional_formatting.add(ranges, rule)


def rearrange(sheet: Any, fresh: Any, plan: Merge, moves: Moves, copier: Copier) -> None:
    """Move the cells of `sheet`, and then fill our columns from the worksheet `fresh`."""
    place = plan.earlier.sheet.place
    with following("a merged cell", place):
        merged = [moves.area(str(area)) for area in sheet.merged_cells.ranges]
    for area in [*sheet.merged_cells.ranges]:
        sheet.unmerge_cells(str(area))
    cells, sheet._cells = cells_of(sheet), {}
    for (old_row, old_column), cell in cells.items():
        row, column = moves.row(old_row), moves.column(old_column)
        if row and column:
            cell.row, cell.column = row, column
            cells_of(sheet)[row, column] = cell
            if cell.hyperlink:
                cell.hyperlink.ref = cell.coordinate
        elif row and (cell.comment or cell.hyperlink or (row < moves.header and cell.value)):
            message = "this is in a column that is no longer written"
            at = Place(place.file, old_row, sheet=place.sheet, cell=cell.coordinate)
            raise would_lose(message, at, f"move it to another column; or {FORCE}")
    _resize(sheet, fresh, plan, moves)
    _fill(sheet, fresh, plan, moves.header, copier)
    for area in merged:
        sheet.merge_cells(area)
    last = moves.header + fresh.max_row - 1
    sheet.auto_filter = AutoFilter(f"A{moves.header}:{get_column_letter(len(plan.columns))}{last}")
    footer = sheet.oddFooter.left
    footer.text = footer.text and re.sub(r"casewright \S+", f"casewright {VERSION}", footer.text)


def _resize(sheet: Any, fresh: Any, plan: Merge, moves: Moves) -> None:
    """Rows and columns keep their sizes. What a filter hid is shown, as the filter is cleared."""
    is_filtered = bool(sheet.auto_filter.filterColumn)
    rows, columns = dict(sheet.row_dimensions), _by_column(sheet)
    sheet.row_dimensions.clear()
    sheet.column_dimensions.clear()
    for old, dimension in rows.items():
        if row := moves.row(old):
            dimension.index, dimension.hidden = row, dimension.hidden and not is_filtered
            sheet.row_dimensions[row] = dimension
    for row in range(2, fresh.max_row + 1):
        if row - 2 not in plan.sources:
            sheet.row_dimensions[moves.header + row - 1].height = fresh.row_dimensions[row].height
    widths = _by_column(fresh)
    for at, column in enumerate(plan.columns, 1):
        letter = get_column_letter(at)
        if column.old is not None and column.old + 1 in columns:
            own = sheet.column_dimensions[letter] = copy(columns[column.old + 1])
            own.index, own.min, own.max = letter, at, at
        elif column.old is None:
            width = _WIDTH if column.new is None else widths[column.new + 1].width
            sheet.column_dimensions[letter].width = width


def _by_column(sheet: Any) -> dict[int, Any]:
    """The file has one dimension for a run of columns that are alike."""
    dimensions = sheet.column_dimensions.values()
    return {at: own for own in dimensions if own.min for at in range(own.min, own.max + 1)}


def _fill(sheet: Any, fresh: Any, plan: Merge, header: int, copier: Copier) -> None:
    cells, new = cells_of(sheet), cells_of(fresh)
    ours = {c.new + 1: at for at, c in enumerate(plan.columns, 1) if c.new is not None}
    origins, last = {at: column for column, at in ours.items()}, fresh.max_row
    for (row, at), cell in cells.items():
        if (
            0 <= row - header < last
            and at in origins
            and (row - header + 1, origins[at]) not in new
        ):
            cell.value = None
    for (row, column), source in new.items():
        if (key := (header + row - 1, ours[column])) not in cells:
            copier.style(source, cells.setdefault(key, Cell(sheet, *key)))
        _assign(cells[key], source)
    for at, brought in enumerate(plan.columns, 1):
        if brought.old is None and brought.new is None:
            copier.style(new[1, 1], cell := sheet.cell(header, at))
            _enter(cell, escaped(brought.heading))
    for row, entries in plan.entries.items():
        for at, text in entries.items():
            _enter(sheet.cell(header + 1 + row, at + 1), escaped(text))


def retire(sheet: Any, results: Mapping[Any, Any], plan: Merge, aside: Any) -> None:
    """Copy the retired rows to the end of `aside`. A formula becomes its result, and a note."""
    saved: dict[str, int] = {canonical(str(c.value)): c.column for c in aside[1] if c.value}

    def column(heading: str) -> int:
        if (key := canonical(heading)) not in saved:
            saved[key] = aside.max_column + 1 if saved else 1
            _enter(cell := aside.cell(1, saved[key]), heading)
            cell.font, aside.column_dimensions[cell.column_letter].width = Font(bold=True), _WIDTH
        return saved[key]

    why_heading, sheet_heading, *headings = unique(
        [WHY_RETIRED, "retired from", *plan.earlier.headings]
    )
    why_at, sheet_at = column(why_heading), column(sheet_heading)
    columns = {at: column(headings[at]) for at in plan.earlier.used}
    for number, (row, why) in enumerate(plan.retired, aside.max_row + 1):
        _enter(aside.cell(number, why_at), why)
        _enter(aside.cell(number, sheet_at), sheet.title)
        for at in sorted({*row.cells, *row.remarks}):
            source, target = sheet.cell(row.number, at + 1), aside.cell(number, columns[at])
            target._style, target.hyperlink = copy(source._style), copy(source.hyperlink)
            notes = [source.comment.text] if source.comment else []
            if at in row.formulas:
                notes.append(f"Was the formula {getattr(source.value, 'text', source.value)}")
            _assign(target, results.get(source, source))
            if notes:
                author = source.comment.author if source.comment else "casewright"
                target.comment = Comment("\n".join(notes), author)
