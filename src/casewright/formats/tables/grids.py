"""Rows with no known header, as lines of cells in which a merged cell fills all that it spans."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from casewright.core.diagnostics import Diagnostic, InputError, Log, Place, SourceText, refusal
from casewright.formats.tables.rows import Row

if TYPE_CHECKING:
    from casewright.formats.tables.worksheet import Worksheet


class Cell(NamedTuple):
    text: str
    """Without the mark of being struck through."""
    row: Row
    column: int
    """Of a merged cell, the first that it spans."""

    @property
    def source(self) -> SourceText:
        source = self.row.source(self.column)
        return SourceText(self.text, source.place, source.decimal_comma)

    @property
    def place(self) -> Place:
        return self.row.source(self.column).place

    @property
    def is_struck(self) -> bool:
        return (detail := self.row.details.get(self.column)) is not None and detail.struck

    @property
    def is_merged(self) -> bool:
        return (detail := self.row.details.get(self.column)) is not None and detail.last_row > 0

    def error(self, code: str, message: str, hint: str = "") -> InputError:
        return refusal(code, message, self.place, hint)


@dataclass(frozen=True, slots=True)
class Line:
    """A row's cells. Past its end, they are blank."""

    row: Row
    cells: Sequence[Cell]
    own: Sequence[Cell]
    """The cells that are not blank, a merged one only once."""
    follows_gap: bool
    """Whether a blank row stands before it."""

    def __getitem__(self, column: int) -> Cell:
        return self.cells[column] if column < len(self.cells) else Cell("", self.row, column)


@dataclass(frozen=True, slots=True)
class Grid:
    """A sheet, a CSV file, or one table of a Markdown file."""

    rows: Sequence[Row]
    place: Place
    name: str
    """That of its sheet, its file or the heading above it."""
    worksheet: Worksheet | None = None
    is_markdown: bool = False
    captions: Sequence[str] = ()
    """In Markdown: the lines of text between it and the heading or table before it."""
    below: Sequence[str] = ()
    """In Markdown: those between it and the next heading, if no other table stands there."""
    faults: Sequence[Diagnostic] = ()
    """The errors of the rows that could not be split into cells, and so are absent."""

    def lines(self) -> list[Line]:
        width = max((len(row.cells) for row in self.rows), default=0)
        lines, covered = list[Line](), 0
        for row in self.rows:
            own = [Cell(text, row, column) for column, text in enumerate(row.restored().cells)]
            cells = own.copy()
            follows_gap = bool(lines) and row.number > covered + 1
            covered = max(covered, row.number)
            for column, detail in row.details.items():
                covered = max(covered, detail.last_row)
                if detail.width > 1 and column < len(own):
                    end = min(column + detail.width, width)
                    cells[column:end] = [own[column]] * (end - column)
            lines.append(Line(row, cells, [cell for cell in own if cell.text], follows_gap))
        return lines

    def warn_unread(self, wanted: str, log: Log) -> None:
        noun = "sheet" if self.worksheet else "table"
        message = f"this {noun} has no header that is known, and was not read"
        log.warn("skipped", message, self.place, wanted)
