"""The rows of one worksheet, with its merged ranges and conditional formats applied."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress
from typing import NamedTuple
from xml.etree.ElementTree import Element

from casewright.core.diagnostics import Place
from casewright.formats.tables import conditional_formats
from casewright.formats.tables.archive import Archive, is_set
from casewright.formats.tables.cell_reader import UNCALCULATED, Cell, CellReader, is_struck
from casewright.formats.tables.conditional_formats import CellReference, Stored, UnknownValue
from casewright.formats.tables.row_scanner import ColumnsAndCells, RowScanner
from casewright.formats.tables.rows import (
    MOST_COLUMNS,
    CellFault,
    Detail,
    Row,
    column_index,
    column_letters,
    mark_struck,
)

_MOST_ROWS = 1_048_576
_REFERENCE = re.compile(r"\$?([A-Za-z]*)\$?([0-9]*)")
_MAYBE_STRUCK = CellFault(
    "struck",
    "a conditional format may strike this cell through, and its rule is not evaluated",
    'write the rule as a comparison such as $E2="obsolete", or remove it',
)
_PIXEL = {"ht": 0.75, "width": 0.07}
"""About a pixel, in the points of a row's height and the characters of a column's width."""
_ROW_COST, _EDIT_COST = 40, 10
"""Making a row, or changing a cell, takes about as long as passing this many blank cells."""
_Details = dict[int, Detail]


@dataclass(frozen=True, slots=True)
class Worksheet:
    rows: list[Row]
    """The rows that are not blank."""
    hidden: bool
    hidden_rows: frozenset[int]
    hidden_columns: frozenset[int]


class _CellRange(NamedTuple):
    """A rectangle of cells. Rows count from 1, and columns from 0."""

    rows: range
    columns: range


def read_worksheet(
    archive: Archive, part: str, reader: CellReader, place: Place, *, hidden: bool
) -> Worksheet:
    """The sheet in `part`. Only stored cells are visited, so its stated dimension is not used."""
    builder, hidden_rows, number = _SheetBuilder(archive, part, reader, place), set(), 0
    scanner = RowScanner(reader)
    for element in archive.stream(part, "{*}sheetData", scanner.abridged):
        if element.tag.endswith("}row"):
            number = _row_number(element, number)
            if not len(element):
                continue
            cells = scanner.take(element) or builder.read_cells(element)
            if builder.add_row(number, *cells) and _is_hidden(element, "ht"):
                hidden_rows.add(number)
    rows = builder.finish(root := element)
    hidden_columns = set[int]()
    for columns in root.iterfind("{*}cols/*"):
        if _is_hidden(columns, "width"):
            span = range(MOST_COLUMNS)[int(columns.attrib["min"]) - 1 : int(columns.attrib["max"])]
            archive.count_cells(len(span))
            hidden_columns.update(span)
    return Worksheet(rows, hidden, frozenset(hidden_rows), frozenset(hidden_columns))


def _is_hidden(element: Element, size: str) -> bool:
    """Whether a row or column is marked as hidden, or is too small to be seen."""
    return is_set(element, "hidden") or float(element.get(size) or "inf") < _PIXEL[size]


def _row_number(row: Element, previous: int) -> int:
    return int(float(row.get("r") or previous + 1))


def _cells(row: Element) -> Iterator[tuple[int, Element]]:
    """The cells that have any content, each after its column."""
    column = -1
    for element in row:
        reference = element.get("r")
        column = column_index(reference.rstrip("0123456789")) if reference else column + 1
        if len(element):
            yield column, element


class _SheetBuilder:
    """The rows of a sheet while it is read. Ranges follow the cells in the file, and edit them."""

    def __init__(self, archive: Archive, part: str, reader: CellReader, place: Place) -> None:
        self._archive, self._part, self._reader, self._place = archive, part, reader, place
        self._rows: dict[int, tuple[list[str], _Details]] = {}
        self._numbers: list[int] = []
        self._uncalculated: list[tuple[_CellRange, str]] = []

    def read_cells(self, row: Element) -> ColumnsAndCells:
        """The cells of a row's element. Notes the ranges of its uncalculated array formulas."""
        namespace, columns, cells = row.tag.removesuffix("row"), [], []
        for column, element in _cells(row):
            text, detail = cell = self._reader.read(element, namespace)
            columns.append(column)
            cells.append(cell)
            if detail and detail.fault is UNCALCULATED:
                for formula in element.iterfind("{*}f[@t='array'][@ref]"):
                    self._uncalculated.append((_parse_range(formula.attrib["ref"]), text))
        return columns, cells

    def add_row(self, number: int, columns: Sequence[int], cells: Sequence[Cell]) -> bool:
        """Adds cells to a row, and returns whether it has anything in it."""
        texts, details = self._rows.get(number) or ([], {})
        if not texts and columns == range(len(cells)):
            texts, found = map(list, zip(*cells, strict=True))
            details = dict(compress(enumerate(found), found)) if any(found) else {}
            while texts and not texts[-1]:
                texts.pop()
        else:
            for column, (text, detail) in zip(columns, cells, strict=True):
                if text and column == len(texts):
                    texts.append(text)
                elif text:
                    _put(texts, column, text)
                if text and detail:
                    details[column] = detail
        if texts:
            self._archive.count_cells(len(texts) + _ROW_COST)
            self._rows[number] = texts, details
        return bool(texts)

    def finish(self, sheet: Element) -> list[Row]:
        """The rows that are not blank, once the ranges in the sheet's root have been applied."""
        self._numbers = sorted(self._rows)
        for area, formula in self._uncalculated:
            self._spread_array_formula(area, formula)
        for formatting in sheet.iterfind(".//{*}conditionalFormatting"):
            self._apply_conditional_format(formatting)
        for merged in sheet.iterfind("{*}mergeCells/*"):
            self._merge(_parse_range(merged.attrib["ref"]))
        file, name, rows = self._place.file, self._place.sheet, []
        for number in self._numbers:
            texts, details = self._rows[number]
            while texts and not texts[-1]:
                texts.pop()
            if texts:
                rows.append(Row(texts, number, Place(file, number, sheet=name), details=details))
        return rows

    def _rows_in(self, area: _CellRange) -> Iterator[tuple[int, list[str], _Details, range]]:
        """The rows of a range that are not blank, each with the columns that it has there."""
        first = bisect_left(self._numbers, area.rows.start)
        for number in self._numbers[first : bisect_right(self._numbers, area.rows.stop - 1)]:
            texts, details = self._rows[number]
            start, width = area.columns.start, len(texts)
            columns = range(start, min(area.columns.stop, width))
            self._archive.count_cells(_EDIT_COST + len(columns) + max(start - width, 0))
            yield number, texts, details, columns

    def _spread_array_formula(self, area: _CellRange, formula: str) -> None:
        """Marks all cells of an uncalculated array formula, which only the first one holds."""
        for _, texts, details, _ in self._rows_in(area):
            self._archive.count_cells(_EDIT_COST * len(area.columns))
            for column in area.columns:
                _put(texts, column, formula)
                details[column] = details.get(column, Detail())._replace(fault=UNCALCULATED)

    def _merge(self, area: _CellRange) -> None:
        """Copies a cell that is merged downwards to each of its rows, and clears what it covers."""
        top_texts, top_details = self._rows.get(area.rows.start) or ([], {})
        left = area.columns.start
        text, detail = "".join(top_texts[left : left + 1]), top_details.get(left, Detail())
        detail = detail._replace(
            merged=len(area.rows) > 1, width=len(area.columns), last_row=area.rows[-1]
        )
        for number, texts, details, columns in self._rows_in(area):
            for column in columns:
                texts[column] = ""
                details.pop(column, None)
            if text and (number == area.rows.start or any(texts)):
                _put(texts, left, text)
                details[left] = detail

    def _apply_conditional_format(self, formatting: Element) -> None:
        """Strike the cells for which a rule that strikes text is true."""
        for rule in formatting.iterfind("{*}cfRule"):
            is_striking = rule.get("dxfId") in self._reader.striking_formats
            if not (is_striking or is_struck(rule.find("{*}dxf/{*}font"))):
                continue
            references = formatting.get("sqref") or formatting.findtext("{*}sqref", "")
            areas = [_parse_range(reference) for reference in references.split()]
            if not areas:
                continue
            top, left = areas[0].rows.start, areas[0].columns.start
            formula, size = conditional_formats.parse(rule, f"{column_letters(left)}{top}")
            for area in areas:
                for number, texts, details, columns in self._rows_in(area):
                    self._archive.count_cells((_EDIT_COST + size) * len(columns))
                    for column in filter(texts.__getitem__, columns):
                        detail = details.get(column, Detail())
                        cell = partial(self._referenced_value, number - top, column - left)
                        holds = conditional_formats.holds(formula, cell) if size else None
                        if holds is None:
                            details[column] = detail._replace(fault=_MAYBE_STRUCK)
                        elif holds and not detail.struck:
                            texts[column] = mark_struck(texts[column])
                            details[column] = detail._replace(struck=True)

    def _referenced_value(self, down: int, right: int, cell: CellReference) -> Stored:
        """The value that a rule reads this far from the first cell of its range."""
        number = cell.row + (0 if cell.has_fixed_row else down)
        column = column_index(cell.letters) + (0 if cell.has_fixed_column else right)
        _, details = self._rows.get(number) or ([], {})
        value = self._values.get((number, column))
        if isinstance(value, UnknownValue) or details.get(column, Detail()).fault is UNCALCULATED:
            raise UnknownValue
        return value

    @cached_property
    def _values(self) -> dict[tuple[int, int], Stored | UnknownValue]:
        """The cells by row and column. Few sheets need their types, so this is a second pass."""
        values, number = dict[tuple[int, int], Stored | UnknownValue](), 0
        for row in self._archive.stream(self._part, "{*}sheetData"):
            if row.tag.endswith("}row"):
                number, namespace = _row_number(row, number), row.tag.removesuffix("row")
                for column, element in _cells(row):
                    try:
                        values[number, column] = self._reader.value(element, namespace)
                    except UnknownValue:
                        values[number, column] = UnknownValue()
        return values


def _put(texts: list[str], column: int, text: str) -> None:
    texts += [""] * (column + 1 - len(texts))
    texts[column] = text


def _parse_range(reference: str) -> _CellRange:
    """A range such as `B2:C9`, `B2`, `B:C` or `2:9`."""
    corners = [_REFERENCE.fullmatch(corner) for corner in reference.split(":")]
    rows = [int(corner[2]) for corner in corners if corner and corner[2]] or [1, _MOST_ROWS]
    columns = [column_index(corner[1]) for corner in corners if corner and corner[1]]
    if not all(corners) or not reference:
        raise ValueError(f"'{reference[:20]}' is not a range")
    columns = columns or [0, MOST_COLUMNS - 1]
    return _CellRange(range(min(rows), max(rows) + 1), range(min(columns), max(columns) + 1))
