"""The rows and tables that all table formats are read into, with the place of each cell."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from casewright.core.diagnostics import Diagnostic, InputError, Log, Place, SourceText, refusal
from casewright.core.syntax.tokens import normal_name
from casewright.formats.tables.number_formats import NumberFormat
from casewright.runtime.progress import tracked

MOST_COLUMNS = 16_384
POINT_OR_THOUSAND = re.compile(r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}")
_STRIKE_MARK = "~~"
_WHOLE_NUMBER = re.compile(r"0*([1-9][0-9]*|0)(?:\.0+)?")


def heading_key(heading: str) -> str:
    """A heading without what does not matter in it: letter case, width, spacing, a final colon."""
    return re.sub(r"[\s_]+", " ", normal_name(heading).casefold()).strip(" :*")


def id_key(id: str) -> str:
    """An id without what a spreadsheet may change in it: 7, 007 and 7.0 have one key."""
    number = _WHOLE_NUMBER.fullmatch(key := heading_key(id))
    return number[1] if number else key


def column_letters(column: int) -> str:
    """0 is A, and 26 is AA."""
    before, last = divmod(column, 26)
    return (column_letters(before - 1) if before else "") + chr(ord("A") + last)


@cache
def column_index(letters: str) -> int:
    """The index of the column with these letters: A is 0, and AA is 26."""
    number = 0
    for letter in letters[:4].upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    if not (letters.isalpha() and 0 < number <= MOST_COLUMNS):
        raise ValueError(f"no column is named '{letters[:20]}'")
    return number - 1


def mark_struck(text: str) -> str:
    """The text of a cell that is struck through, such that it cannot pass for one that is not."""
    return f"{_STRIKE_MARK}{text}{_STRIKE_MARK}"


def _unmark(text: str) -> str:
    return text.removeprefix(_STRIKE_MARK).removesuffix(_STRIKE_MARK)


class CellFault(NamedTuple):
    """Why the text of a cell cannot be relied on."""

    code: str
    message: str
    hint: str


class Detail(NamedTuple):
    """What a cell of a workbook has beside its text."""

    value: float | str = ""
    format: NumberFormat | None = None
    """The number format under which the value is shown."""
    struck: bool = False
    edited: bool = False
    """Whether a part is struck through, and so left out of the text."""
    merged: bool = False
    """Whether it is shared with other rows."""
    fault: CellFault | None = None
    width: int = 1
    """The columns that it spans. Only the first of them has its text."""
    last_row: int = 0
    """The number of the last row that it spans, if it is merged."""


_PLAIN = Detail()
_IS_STRUCK = attrgetter("struck")
_PARTLY_STRUCK = CellFault(
    "struck",
    "this cell is struck through but the rest of its row is not, so the row may stand or not",
    "strike out the whole row, or clear or restore this cell",
)


@dataclass(frozen=True, slots=True)
class Row:
    """A row that is not blank. Its cells are stripped, and the last of them is not empty."""

    cells: list[str]
    number: int
    """As a spreadsheet counts it."""
    place: Place
    raw: str = ""
    """The row's first line, in a text file."""
    separator: str = ""
    width: int = 0
    """In a text file, the number of its cells, with the empty ones at its end."""
    details: Mapping[int, Detail] = field(default_factory=dict)
    """In a workbook, by column, for the cells that have any."""
    decimal_commas: bool = False
    """Whether the numbers of its table are written as `0,5`."""

    def text(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""

    def source(self, column: int) -> SourceText:
        """A cell's text with its place, for a parser."""
        text = self.text(column)
        after = sum(len(cell) + 1 for cell in self.cells[:column]) if self.raw else 0
        start = max(self.raw.find(text.partition("\n")[0], after), 0) + 1
        cell = f"{column_letters(column)}{self.number}"
        is_typed = bool(self.raw) or self._detail(column).value == text
        decimal_comma = self.separator == ";" or (self.decimal_commas and is_typed)
        return SourceText(text, replace(self.place, cell=cell, column=start), decimal_comma)

    def may_mean_thousands(self, text: str) -> bool:
        """Whether a text of this row is like `1.280`, in a table that may have decimal commas."""
        has_commas = self.separator == ";" or self.decimal_commas
        return has_commas and bool(POINT_OR_THOUSAND.fullmatch(text))

    def label(self, column: int | None) -> str:
        """A cell as it is shown, as for an id. A workbook can hold 7 and show REQ-007."""
        detail = self._detail(column)
        if detail.format and not detail.fault and (shown := detail.format.show(detail.value)):
            return mark_struck(shown) if detail.struck else shown
        return self.text(column)

    def bound(self, column: int) -> SourceText:
        """A cell as a numeric bound. A workbook can hold 1 and show 1.0, which makes it real."""
        source, (value, shown, *_) = self.source(column), self._detail(column)
        is_whole = source.text.lstrip("-").isdecimal() and not isinstance(value, str)
        if is_whole and shown and shown.shows_decimals:
            return replace(source, text=f"{source.text}.0")
        return source

    def fault(self, column: int | None) -> Diagnostic | None:
        """The error for a reader that needs this cell, if it cannot be used."""
        detail = self._detail(column)
        if column is None or not (fault := _PARTLY_STRUCK if detail.struck else detail.fault):
            return None
        return Diagnostic(fault.code, fault.message, self.source(column).place, fault.hint)

    def is_struck(self, columns: Iterable[int | None]) -> bool:
        """Whether the row's cells in these columns are struck through, or if it has none, all are.

        A cell that it shares with other rows says nothing about this one.
        """
        if not any(map(_IS_STRUCK, self.details.values())):
            return False
        filled = {column for column, text in enumerate(self.cells) if text}
        unshared = {column for column in filled if not self._detail(column).merged} or filled
        return all(self._detail(i).struck for i in unshared.intersection(columns) or unshared)

    def restored(self) -> "Row":
        """The row as it was before any cell was struck through."""
        struck = {i: old._replace(struck=False) for i, old in self.details.items() if old.struck}
        if not struck:
            return self
        cells = [_unmark(text) if i in struck else text for i, text in enumerate(self.cells)]
        return replace(self, cells=cells, details={**self.details, **struck})

    def _detail(self, column: int | None) -> Detail:
        return _PLAIN if column is None else self.details.get(column, _PLAIN)


@dataclass(frozen=True, slots=True)
class Table:
    """A header, and the rows below it that are not blank."""

    header: Row
    rows: list[Row]
    width: int = 0
    """In a text file, the cells that each row has at least, with the empty ones at its end."""

    @property
    def keys(self) -> list[str]:
        return [heading_key(cell) for cell in self.header.cells]

    def column(self, *headings: str, prefer_exact: bool = False) -> int | None:
        """The column with the first of these headings that the table has.

        Raises `InputError` if two have it, unless `prefer_exact` and just one is spelt the same.
        """
        keys = self.keys
        for heading in headings:
            if prefer_exact and self.header.cells.count(heading) == 1:
                return self.header.cells.index(heading)
            matches = [column for column, key in enumerate(keys) if key == heading_key(heading)]
            if len(matches) > 1:
                place = self.header.source(matches[1]).place
                raise refusal("header", f"two columns are headed '{heading}'", place, "rename one")
            if matches:
                return matches[0]
        return None

    def live_rows(self, content: Iterable[int | None], id: int | None, log: Log) -> Iterator[Row]:
        """The rows that are not struck through in the columns of their `content`.

        Each of the others is logged, under the name that it has in the column `id`.
        """
        columns = list(content)
        for row in tracked(self.rows, f"reading {self.header.place.file}", "rows"):
            if row.is_struck(columns):
                log_struck(row.source(id or 0).place, row.restored().label(id) or "this row", log)
            else:
                yield row

    def require_readable(self, row: Row, needed: Iterable[int | None]) -> None:
        """Raises `InputError` unless the row's cells in these columns mean what their text says."""
        if row.details or self.header.details:
            # People also strike out a row by its first cell, and any heading may be a needed one.
            first = next(column for column, text in enumerate(row.cells) if text)
            faults = [*map(row.fault, needed), row.fault(first) if row.is_struck([first]) else None]
            faults += [
                self.header.fault(column)
                for column, detail in self.header.details.items()
                if detail.fault and detail.fault.code == "row" and row.text(column)
            ]
            if fault := next(filter(None, faults), None):
                raise InputError(fault)
        self._require_width(row)

    def _require_width(self, row: Row) -> None:
        """Refuses a row that is too wide: a split cell moves the others right, even empty ones."""
        headings = len(self.header.cells)
        usual_width = max(self.width, self.header.width)
        if row.raw and (len(row.cells) > headings or row.width > usual_width):
            count = len(row.cells) if len(row.cells) > headings else row.width
            message = f"the row has {count} cells, but the header has {headings}"
            hint = 'put "double quotes" around a cell that holds the separator'
            hint += ", or delete the last separator" * (len(row.cells) <= headings)
            raise refusal("row", message, row.source(headings).place, hint)


def log_struck(place: Place, name: str, log: Log) -> None:
    log.warn("struck", f"{name} is struck through, and is left out", place)
