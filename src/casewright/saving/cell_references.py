"""Adjusts the cell references in formulas when a merge moves cells, as a spreadsheet would."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from openpyxl.utils import column_index_from_string, get_column_letter

_LAST_ROW, _LAST_COLUMN = 1_048_576, 16_384
_CELL, _COLUMN, _ROW = r"\$?[A-Z]{1,3}\$?[0-9]+", r"\$?[A-Z]{1,3}", r"\$?[0-9]+"
_PART = re.compile(
    rf"""
    "(?:[^"]|"")*" | \[[^\]]*\] (?:[\w.]*![$\w:]+)?    # Text, or a part of another workbook.
    | (?<![\w.$])(?:(?P<sheet>'(?:[^']|'')+'|[\w.]+)!)?
      (?P<area>{_CELL}(?::{_CELL})? | {_COLUMN}:{_COLUMN} | {_ROW}:{_ROW})(?![\w.(!])
    """,
    re.VERBOSE,
)
_CORNER = re.compile(r"(\$?(?=[A-Z]))?([A-Z]*)(\$?)([0-9]*)")
_NAME_OR_LOOKUP = re.compile(
    r"(?i)(?<![\w.])(?:(?!(?:TRUE|FALSE)\b)[^\W\d][\w.]*+(?!\()|INDIRECT|OFFSET)"
)


class DanglingReference(Exception):
    """A reference to cells that are gone, or are no longer side by side."""


@dataclass(frozen=True, slots=True)
class Relocation:
    """Where the rows and columns of one sheet go. All count from 1."""

    columns: Mapping[int, int]
    width: int
    """The last column that was in use."""
    new_width: int
    rows: Mapping[int, int]
    """The new number of each row of the table, which lay between `header` and `last`."""
    header: int
    last: int
    growth: int
    """The number of rows by which what was under the table moves down."""

    def column(self, old: int) -> int | None:
        if old <= self.width:
            return self.columns.get(old)
        return min(old - self.width + self.new_width, _LAST_COLUMN)

    def row(self, old: int) -> int | None:
        if old <= self.header or old == _LAST_ROW:
            return old
        return self.rows.get(old) if old <= self.last else min(old + self.growth, _LAST_ROW)

    def column_span(self, first: int, last: int) -> tuple[int, int]:
        columns = [new for old in range(first, last + 1) if (new := self.column(old))]
        if not columns:
            raise DanglingReference
        return columns[0], columns[-1]

    def row_span(self, first: int, last: int, *, by_position: bool) -> tuple[int, int]:
        """The first and last row of a range after the merge. Raises `DanglingReference`.

        A range over the whole table grows with it. One over a part follows its rows, which must
        stay together, or with `by_position` keeps its row numbers.
        """
        if first <= self.header + 1 and last >= self.last and (first < last or by_position):
            return first, last if last == _LAST_ROW else min(last + self.growth, _LAST_ROW)
        if first > self.last or last <= self.header:
            return self.row(first) or first, self.row(last) or last
        if by_position:
            return first, max(first, last + self.growth * (self.last <= last < _LAST_ROW))
        rows = [self.row(old) or 0 for old in range(first, min(last, self.last + 1) + 1)]
        if not all(rows) or max(rows) - min(rows) >= len(rows):
            raise DanglingReference
        return min(rows), max(*rows, self.row(last) or 0)

    def area(self, text: str, *, by_position: bool = False) -> str:
        """A reference such as `B2`, `$B$2:C9` or `B:B`, moved. Raises `DanglingReference`."""
        corners = _corners(text)
        (_, left, _, top), (_, right, _, bottom) = corners[0], corners[-1]
        letters, numbers = ["", ""], [top, top]
        if left:
            span = self.column_span(*sorted(map(column_index_from_string, (left, right))))
            letters = [*map(get_column_letter, span)]
        if top and (corners[1:] or not by_position):
            first, last = sorted(map(int, (top, bottom)))
            numbers = [*map(str, self.row_span(first, last, by_position=by_position))]
        moved = zip(corners, letters, numbers, strict=False)
        return ":".join(f"{old[0]}{letter}{old[2]}{number}" for old, letter, number in moved)


Relocations = Mapping[str, Relocation | None]
"""The sheets that change, by folded name. One that is removed has None."""


def _corners(area: str) -> list[tuple[str, ...]]:
    """Each corner of a range, as its `$`, its letters, its other `$` and its digits."""
    return [corner.groups("") for text in area.split(":") if (corner := _CORNER.fullmatch(text))]


def relocated(formula: str, home: str, sheets: Relocations, *, by_position: bool = False) -> str:
    """`formula`, of the sheet `home`, with its references moved. Raises `DanglingReference`."""

    def moved(part: re.Match[str]) -> str:
        name = (part["sheet"] or "").removeprefix("'").removesuffix("'").replace("''", "'")
        if not part["area"] or (key := (name or home).casefold()) not in sheets:
            return part[0]
        if not (relocation := sheets[key]):
            raise DanglingReference
        area = part["area"]
        return part[0].removesuffix(area) + relocation.area(area, by_position=by_position)

    return _PART.sub(moved, formula)


def reads_only_row(formula: str, row: int) -> bool:
    """Whether every cell that `formula` can read is in this row of its own sheet."""
    parts = (part for part in _PART.finditer(formula) if not part[0].startswith('"'))
    return not _NAME_OR_LOOKUP.search(_PART.sub("", formula)) and all(
        part["area"]
        and not part["sheet"]
        and {corner[3] for corner in _corners(part["area"])} == {str(row)}
        for part in parts
    )
