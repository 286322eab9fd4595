"""What is hidden or struck through in a worksheet's table, apart from rows that are struck out."""

from collections.abc import Sequence, Set
from dataclasses import replace
from itertools import groupby

from casewright.core.diagnostics import Log
from casewright.core.values import counted
from casewright.formats.tables.rows import Row, Table, column_letters, log_struck
from casewright.formats.tables.worksheet import Worksheet

_MOST_LISTED = 10


def apply(table: Table, sheet: Worksheet, log: Log) -> Table:
    """The table without the columns whose headings are struck, with a warning for each mark."""
    header = table.header
    if struck := {at for at, detail in header.details.items() if detail.struck}:
        for at in sorted(struck):
            heading = header.restored().source(at)
            log_struck(heading.place, f"the column '{heading.text}'", log)
        rows = (_without(row, struck) for row in table.rows)
        table = Table(_without(header, struck), [row for row in rows if row.cells])
    for row in (table.header, *table.rows):
        for at in (at for at, detail in row.details.items() if detail.edited):
            message = "a part of this cell is struck through, and is left out"
            log.warn("struck", message, row.source(at).place)
    _log_hidden(table, sheet, log)
    return table


def _without(row: Row, columns: Set[int]) -> Row:
    cells = ["" if at in columns else text for at, text in enumerate(row.cells)]
    while cells and not cells[-1]:
        cells.pop()
    details = {at: detail for at, detail in row.details.items() if at not in columns}
    return replace(row, cells=cells, details=details)


def _log_hidden(table: Table, sheet: Worksheet, log: Log) -> None:
    """A filter hides rows too, so what is hidden is not withdrawn."""
    place, hint = (
        replace(table.header.place, line=None),
        "strike out or delete what should not count",
    )
    if sheet.hidden:
        message = (
            f"this sheet is hidden, and is read like any other: {counted(len(table.rows), 'row')}"
        )
        log.warn("hidden", message, place, hint)
    rows = [row.number for row in table.rows if row.number in sheet.hidden_rows]
    columns = [at for at in sorted(sheet.hidden_columns) if table.header.text(at)]
    for noun, numbers, name in (("row", rows, str), ("column", columns, column_letters)):
        if numbers:
            spans = [":".join(map(name, span)) for span in _spans(numbers)]
            where = ", ".join(spans[:_MOST_LISTED]) + ", …" * (len(spans) > _MOST_LISTED)
            verb = "is" if len(numbers) == 1 else "are"
            message = (
                f"{counted(len(numbers), f'hidden {noun}')} {verb} read like any other: {where}"
            )
            log.warn("hidden", message, place, hint)


def _spans(numbers: Sequence[int]) -> list[list[int]]:
    """The first and last of each run of consecutive numbers, or its only one."""
    runs = groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0])
    consecutive = ([number for _, number in run] for _, run in runs)
    return [sorted({run[0], run[-1]}) for run in consecutive]
