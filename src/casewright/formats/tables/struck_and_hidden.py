"""Leaves out the struck columns of a worksheet, and warns of what is hidden or partly struck."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING

from casewright.core.diagnostics import Log
from casewright.core.values import counted
from casewright.formats.tables.rows import Row, Table, column_letters, log_struck

if TYPE_CHECKING:
    from casewright.formats.tables.worksheet import Worksheet

_MOST_LISTED = 10


def without_struck_columns(table: Table, sheet: Worksheet | None, log: Log) -> Table:
    """The table without the columns whose headings are struck, with a warning for each mark."""
    header = table.header
    if struck := {column for column, detail in header.details.items() if detail.struck}:
        for column in sorted(struck):
            heading = header.restored().source(column)
            log_struck(heading.place, f"the column '{heading.text}'", log)
        rows = (_without_columns(row, struck) for row in table.rows)
        table = Table(_without_columns(header, struck), [row for row in rows if row.cells])
    warn_of_marks(table, sheet, log)
    return table


def warn_of_marks(table: Table, sheet: Worksheet | None, log: Log) -> None:
    """Warns of each cell of which a part is struck through, and of what is hidden."""
    for row in (table.header, *table.rows):
        if not any(map(attrgetter("edited"), row.details.values())):
            continue
        for column in (column for column, detail in row.details.items() if detail.edited):
            message = "a part of this cell is struck through, and is left out"
            log.warn("struck", message, row.source(column).place)
    if sheet:
        _log_hidden(table, sheet, log)


def _without_columns(row: Row, columns: Set[int]) -> Row:
    cells = ["" if i in columns else text for i, text in enumerate(row.cells)]
    while cells and not cells[-1]:
        cells.pop()
    details = {i: detail for i, detail in row.details.items() if i not in columns}
    return replace(row, cells=cells, details=details)


def _log_hidden(table: Table, sheet: Worksheet, log: Log) -> None:
    """Warns that what is hidden is read. A filter hides rows too, so hiding withdraws nothing."""
    place = replace(table.header.place, line=None)
    hint = "strike out or delete what should not count"
    if sheet.hidden:
        size = counted(len(table.rows), "row")
        message = f"this sheet is hidden, and is read like any other: {size}"
        log.warn("hidden", message, place, hint)
    rows = [row.number for row in table.rows if row.number in sheet.hidden_rows]
    columns = [column for column in sorted(sheet.hidden_columns) if table.header.text(column)]
    for noun, numbers, name in (("row", rows, str), ("column", columns, column_letters)):
        if numbers:
            spans = [":".join(map(name, span)) for span in _spans(numbers)]
            where = ", ".join(spans[:_MOST_LISTED]) + ", …" * (len(spans) > _MOST_LISTED)
            subject = counted(len(numbers), f"hidden {noun}") + (" are" if numbers[1:] else " is")
            log.warn("hidden", f"{subject} read like any other: {where}", place, hint)


def _spans(numbers: Sequence[int]) -> list[list[int]]:
    """The first and last of each run of consecutive numbers, or its only one."""
    runs = groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0])
    consecutive = ([number for _, number in run] for _, run in runs)
    return [sorted({run[0], run[-1]}) for run in consecutive]
