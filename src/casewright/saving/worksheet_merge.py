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
from casewright.formats.text_escaping import printable
from casewright.reports.sheets.manifest import canonical, is_numeral, unique
from casewright.reports.sheets.worksheet import escaped
from casewright.saving.cell_references import DanglingReference, Relocation, Relocations, relocated
from casewright.saving.merge_plan import WHY_RETIRED, MergePlan
from casewright.saving.replacement import would_lose

_STYLES = ("font", "fill", "border", "alignment", "number_format", "protection")
_WIDTH = 16


def cells_of(sheet: Any) -> dict[tuple[int, int], Any]:
    """The cells that exist, by row and column. `iter_rows` would make those between them too."""
    cells: dict[tuple[int, int], Any] = sheet._cells
    return cells


class CellCopier:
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
            self.style(cell, twin := target.cell(row, column))
            _copy_value(twin, cell)
        for letter, dimension in source.column_dimensions.items():
            twin = target.column_dimensions[letter]
            twin.min, twin.max, twin.width = dimension.min, dimension.max, dimension.width
        for row, dimension in source.row_dimensions.items():
            target.row_dimensions[row].height = dimension.height
        target.freeze_panes, target.auto_filter.ref = source.freeze_panes, source.auto_filter.ref
        target.print_title_rows, target.HeaderFooter = source.print_title_rows, source.HeaderFooter
        target.page_setup.orientation = source.page_setup.orientation


def _copy_value(target: Any, source: Any) -> None:
    """Copy a cell's value and type, so that text stays text even if it starts with `=`."""
    if str(target.value) != str(source.value) or target.data_type != source.data_type:
        target.value, target.data_type = source.value, source.data_type


def _enter_text(cell: Any, text: str) -> None:
    """Put text in a cell: as a number if that keeps its spelling, and never as a formula."""
    if is_numeral(text) and f"{float(text.replace(',', '.')):.15g}" == text:
        cell.value = float(text)
    else:
        cell.value = printable(text)
        cell.data_type = "s"


def relocation_of(plan: MergePlan) -> Relocation | None:
    """Where the cells go, unless the sheet is removed. Notes between the cases go under them."""
    if not (new := plan.new):
        return None
    table, header = plan.table, plan.table.header.number
    last = max((row.number for row in table.rows), default=header)
    rows = {row.number: header + 1 + n for n, row in plan.continued.items()}
    end = header + max(len(new.rows), 1)
    for note in (row for row in table.notes if row.number < last):
        rows[note.number] = end = end + 1
    columns = {c.old + 1: n for n, c in enumerate(plan.columns, 1) if c.old is not None}
    return Relocation(columns, table.width, len(plan.columns), rows, header, last, end - last)


@contextlib.contextmanager
def refusing_dangling(what: str, place: Place) -> Iterator[None]:
    """Turn a reference that cannot follow its cells into a refusal."""
    try:
        yield
    except DanglingReference:
        message = f"{what} refers to cells that would be removed, or moved apart"
        raise would_lose(message, place, "refer to whole columns") from None


def move_rules(sheet: Any, relocations: Relocations, place: Place) -> None:
    """Move the drop-down lists and the conditional formats, which belong to a sheet's columns."""

    def moved(formula: str) -> str:
        with refusing_dangling("a drop-down list or a conditional format", place):
            return relocated(formula, sheet.title, relocations, by_position=True)

    def areas(ranges: Any) -> str:
        kept = []
        for area in sorted(map(str, ranges.ranges)):
            with contextlib.suppress(DanglingReference):  # Its column of ours is gone.
                kept.append(relocated(area, sheet.title, relocations, by_position=True))
        return " ".join(kept)

    for rule in sheet.data_validations.dataValidation:
        if ranges := areas(rule.sqref):
            rule.formula1 = rule.formula1 and moved(rule.formula1)
            rule.formula2 = rule.formula2 and moved(rule.formula2)
        rule.sqref = ranges
    formats = sheet.conditional_formatting
    sheet.conditional_formatting = ConditionalFormattingList()
    for group in formats:
        for rule in group.rules if (ranges := areas(group.sqref)) else ():
            rule.formula = [*map(moved, rule.formula)]
            sheet.conditional_formatting.add(ranges, rule)


def move_links(sheet: Any, relocations: Relocations) -> None:
    """Move the print area and the targets of links. One whose cells are gone stays as it is."""
    with contextlib.suppress(DanglingReference):
        if sheet.print_area:
            sheet.print_area = relocated(sheet.print_area, "", relocations, by_position=True)
    for link in (cell.hyperlink for cell in cells_of(sheet).values() if cell.hyperlink):
        with contextlib.suppress(DanglingReference):
            link.location = link.location and relocated(link.location, sheet.title, relocations)


def apply_plan(
    sheet: Any, fresh: Any, plan: MergePlan, moves: Relocation, copier: CellCopier
) -> None:
    """Move the cells of `sheet`, and then fill our columns from the worksheet `fresh`."""
    place = plan.table.sheet.place
    with refusing_dangling("a merged cell", place):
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
            cell_place = Place(place.file, old_row, sheet=place.sheet, cell=cell.coordinate)
            raise would_lose(message, cell_place, "move it to another column")
    _resize(sheet, fresh, plan, moves)
    _fill(sheet, fresh, plan, moves.header, copier)
    for area in merged:
        sheet.merge_cells(area)
    last = moves.header + fresh.max_row - 1
    sheet.auto_filter = AutoFilter(f"A{moves.header}:{get_column_letter(len(plan.columns))}{last}")
    footer = sheet.oddFooter.left
    footer.text = footer.text and re.sub(r"casewright \S+", f"casewright {VERSION}", footer.text)


def _resize(sheet: Any, fresh: Any, plan: MergePlan, moves: Relocation) -> None:
    """Let rows and columns keep their sizes. What a filter hid is shown, as it is cleared."""
    is_filtered = bool(sheet.auto_filter.filterColumn)
    rows, columns = dict(sheet.row_dimensions), _column_dimensions(sheet)
    sheet.row_dimensions.clear()
    sheet.column_dimensions.clear()
    for old, dimension in rows.items():
        if row := moves.row(old):
            dimension.index, dimension.hidden = row, dimension.hidden and not is_filtered
            sheet.row_dimensions[row] = dimension
    for row in range(2, fresh.max_row + 1):
        if row - 2 not in plan.continued:
            sheet.row_dimensions[moves.header + row - 1].height = fresh.row_dimensions[row].height
    widths = _column_dimensions(fresh)
    for number, column in enumerate(plan.columns, 1):
        letter = get_column_letter(number)
        if column.old is not None and column.old + 1 in columns:
            dimension = sheet.column_dimensions[letter] = copy(columns[column.old + 1])
            dimension.index, dimension.min, dimension.max = letter, number, number
        elif column.old is None:
            width = _WIDTH if column.new is None else widths[column.new + 1].width
            sheet.column_dimensions[letter].width = width


def _column_dimensions(sheet: Any) -> dict[int, Any]:
    """The dimension of each column by number. The file has one for a run of like columns."""
    dimensions = sheet.column_dimensions.values()
    return {number: run for run in dimensions if run.min for number in range(run.min, run.max + 1)}


def _fill(sheet: Any, fresh: Any, plan: MergePlan, header: int, copier: CellCopier) -> None:
    """Write our cells from `fresh`, and the headings and entries that `--keep` brings."""
    cells, new = cells_of(sheet), cells_of(fresh)
    ours = {c.new + 1: n for n, c in enumerate(plan.columns, 1) if c.new is not None}
    origins = {n: column for column, n in ours.items() if plan.columns[n - 1].is_ours}
    rows = range(header, header + fresh.max_row)
    for (row, column), cell in cells.items():
        if row in rows and column in origins and (row - header + 1, origins[column]) not in new:
            cell.value = None
    for (row, column), source in new.items():
        if (key := (header + row - 1, ours[column])) not in cells:
            copier.style(source, cells.setdefault(key, Cell(sheet, *key)))
        if key[1] in origins or (row == 1 and not plan.columns[key[1] - 1].keeps_heading):
            _copy_value(cells[key], source)
    for column, merged in enumerate(plan.columns, 1):
        if merged.old is None and merged.new is None:
            copier.style(new[1, 1], cell := sheet.cell(header, column))
            _enter_text(cell, escaped(merged.heading))
    for row, entries in plan.entries.items():
        for column, text in entries.items():
            _enter_text(sheet.cell(header + 1 + row, column + 1), escaped(text))


def retire(sheet: Any, results: Mapping[Any, Any], plan: MergePlan, archive: Any) -> None:
    """Copy the retired rows to the end of `archive`. A formula becomes its result, and a note."""
    saved: dict[str, int] = {canonical(str(c.value)): c.column for c in archive[1] if c.value}

    def column(heading: str) -> int:
        if (key := canonical(heading)) not in saved:
            saved[key] = archive.max_column + 1 if saved else 1
            _enter_text(cell := archive.cell(1, saved[key]), heading)
            cell.font, archive.column_dimensions[cell.column_letter].width = Font(bold=True), _WIDTH
        return saved[key]

    headings = [WHY_RETIRED, "retired from", *plan.table.shown_headings]
    why_heading, from_heading, *names = unique(headings)
    why_column, sheet_column = column(why_heading), column(from_heading)
    columns = {index: column(names[index]) for index in plan.table.used_columns}
    for number, (row, why) in enumerate(plan.retired, archive.max_row + 1):
        _enter_text(archive.cell(number, why_column), why)
        _enter_text(archive.cell(number, sheet_column), sheet.title)
        for index in sorted({*row.cells, *row.annotations}):
            source, target = sheet.cell(row.number, index + 1), archive.cell(number, columns[index])
            target._style, target.hyperlink = copy(source._style), copy(source.hyperlink)
            notes = [source.comment.text] if source.comment else []
            if index in row.formulas:
                notes.append(f"Was the formula {getattr(source.value, 'text', source.value)}")
            _copy_value(target, results.get(source, source))
            if notes:
                author = source.comment.author if source.comment else "casewright"
                target.comment = Comment("\n".join(notes), author)
