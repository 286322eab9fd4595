"""Reads the rows of a worksheet without parsing a cell again that repeats another's XML.

A table has few distinct cells, and building an element for each of a million takes most of the
time. So a row in the usual form is cut at its cells' references, and only the pieces that are new
are read. The sheet's own parser gets the row with one placeholder for all its cells.
It still reads the row's attributes, each row in any other form, and all that is not a row.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import compress, count
from operator import not_
from typing import cast
from xml.etree.ElementTree import Element, ParseError, fromstring

from casewright.formats.tables.cell_reader import UNCALCULATED, Cell, CellReader
from casewright.formats.tables.rows import MOST_COLUMNS, column_index, column_letters

ColumnsAndCells = tuple[Sequence[int], Sequence[Cell]]
"""The cells of a row, after the column of each. The columns are a range if they are A, B, C, …"""

_UTF8_PROLOG = re.compile(
    rb"""(?i)(\xef\xbb\xbf)?(<\?xml version=.1\.0.( encoding=.utf-8.)?( standalone=.\w+.)? ?\?>)?"""
    rb"\s*(?=<worksheet\s)"
)
_ROW_START = re.compile(rb'<row(?: [\w:]+="[^<>"]*")*>[ \t\r\n]*')
_CELL_START = re.compile(rb'<c r="([A-Z]{1,3})[0-9]+"')
_CELL_REST = re.compile(rb'(?: \w+="\w*")* ?(?:/>|>[^<]*(?:<(?!/?c\b)[^<]*)*</c>)[ \t\r\n]*')
"""What follows a cell's reference, if it ends with that cell and holds no other."""
_VALUE_ONLY = re.compile(r'(?: s="([0-9]+)")?(?: t="([a-z]+)")?><v>([0-9E.+-]+)</v></c>')
_PLACEHOLDER = "{urn:casewright}cells"
_MOST_KNOWN = 1 << 16


class RowScanner:
    """Takes the cells out of one sheet's XML, and keeps them until their row has been parsed."""

    def __init__(self, reader: CellReader) -> None:
        self._known = _KnownCells(reader)
        self._scanned: dict[int, ColumnsAndCells] = {}
        self._ids = count()

    def abridged(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """The XML, with a placeholder for the cells of each row that could be scanned."""
        blocks = _cut_before_tags(chunks)
        for index, block in enumerate(blocks):
            prolog = _UTF8_PROLOG.match(block) if index == 0 else None
            if not (index or prolog) or _has_literal_section(block, prolog.end() if prolog else 0):
                yield block
                yield from blocks
                return
            *rows, rest = block.split(b"</row>")
            yield b"</row>".join([*map(self._abridged_row, rows), rest])

    def take(self, row: Element) -> ColumnsAndCells | None:
        """The cells that were taken out of a row that is not empty, or None if it has them all."""
        return self._scanned.pop(int(row[0].attrib["id"])) if row[0].tag == _PLACEHOLDER else None

    def _abridged_row(self, xml: bytes) -> bytes:
        """The XML before a row's end tag, abridged if it is a start tag and then only cells."""
        parts = _CELL_START.split(xml)
        head, letters, rests = parts[0], parts[1::2], parts[2::2]
        if not (rests and _ROW_START.fullmatch(head, max(head.rfind(b"<"), 0))):
            return xml
        try:
            is_dense = letters == _first_columns(len(letters))
            columns = range(len(rests)) if is_dense else [*map(_column, letters)]
            cells = self._known.read(rests)
        except (ParseError, ValueError, OverflowError):  # The sheet's parser says what is wrong.
            return xml
        if cells is None:
            return xml
        self._scanned[id := next(self._ids)] = columns, cells
        return b'%s<cells xmlns="urn:casewright" id="%d"/>' % (head, id)


class _KnownCells(dict[bytes, Cell | None]):
    """The cell for each piece of XML. One with just a value is read when it is first looked up."""

    def __init__(self, reader: CellReader) -> None:
        self._reader = reader

    def __missing__(self, rest: bytes) -> Cell | None:
        if not (parts := _VALUE_ONLY.fullmatch(rest.decode())):
            return None
        style, kind, value = parts.groups()
        cell = self[rest] = self._reader.from_value(kind, style, value)
        return cell

    def read(self, rests: Sequence[bytes]) -> list[Cell] | None:
        """The cell for each piece, or None if some piece cannot be read by itself."""
        if len(self) > _MOST_KNOWN:
            self.clear()
        cells = [*map(self.__getitem__, rests)]
        if not all(cells):
            if not self._parse([*dict.fromkeys(compress(rests, map(not_, cells)))]):
                return None
            cells = [*map(self.__getitem__, rests)]
        return cast(list[Cell], cells)

    def _parse(self, rests: Sequence[bytes]) -> bool:
        """Adds the cells for these pieces, and returns whether all could be read by themselves."""
        xml = b"<row><c%s</row>" % b"<c".join(rests)
        if b"xmlns" in xml or not all(map(_CELL_REST.fullmatch, rests)):
            return False
        for rest, element in zip(rests, fromstring(xml), strict=True):
            _, detail = cell = self._reader.read(element, "")
            if detail and detail.fault is UNCALCULATED and element.find("f[@ref]") is not None:
                return False  # Its formula stands for other cells too.
            self[rest] = cell
        return True


def _cut_before_tags(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, cut before the last row of each chunk, or failing that before a tag."""
    rest = b""
    for chunk in chunks:
        cut = next((at for at in map(chunk.rfind, (b"<row ", b"<")) if at >= 0), len(chunk))
        yield rest + chunk[:cut]
        rest = chunk[cut:]
    yield rest


def _has_literal_section(xml: bytes, start: int) -> bool:
    """Whether a comment, CDATA section or instruction opens, in which a tag is mere text."""
    marks = (mark for mark in (b"!", b"?") if xml.find(mark, start) >= 0)  # One byte is quick.
    return any(xml.find(b"<" + mark, start) >= 0 for mark in marks)


@cache
def _column(letters: bytes) -> int:
    return column_index(letters.decode())


def _first_columns(width: int) -> list[bytes]:
    return _letters(1 << width.bit_length())[:width]


@cache
def _letters(width: int) -> list[bytes]:
    return [column_letters(column).encode() for column in range(min(width, MOST_COLUMNS))]
