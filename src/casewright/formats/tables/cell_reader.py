"""The text of a workbook's cells, from their stored values, styles and shared strings."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import datetime, time, timedelta
from functools import cache, lru_cache
from itertools import groupby
from typing import NamedTuple
from xml.etree.ElementTree import Element

from casewright.formats.tables.archive import is_set
from casewright.formats.tables.conditional_formats import Stored, UnknownValue
from casewright.formats.tables.number_formats import (
    BUILT_IN_FORMATS,
    EPOCH_1900,
    EPOCH_1904,
    NumberFormat,
)
from casewright.formats.tables.rows import POINT_OR_THOUSAND, CellFault, Detail, mark_struck

Cell = tuple[str, Detail | None]
"""A cell's text, and whatever else matters about it. Most cells have no more than their text."""

_BLANK: Cell = ("", None)
UNCALCULATED = CellFault(
    "row",
    "the formula was never calculated",
    "recalculate the workbook (in LibreOffice, Ctrl+Shift+F9) and save it, or write the value",
)
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")
_RAISED = str.maketrans("0123456789+-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻")


class TextRun(NamedTuple):
    """A part of a cell's text with one font."""

    text: str
    struck: bool | None
    """Whether the text is struck through. None if it has the font of its cell."""


class _CellStyle(NamedTuple):
    format: NumberFormat
    struck: bool


class CellReader:
    """Reads the `c` elements of one workbook."""

    def __init__(
        self, workbook: Element, styles: Element, strings: Sequence[str | Sequence[TextRun]]
    ) -> None:
        calculation = workbook.find("{*}calcPr")
        self._awaits_calculation = calculation is not None and (
            is_set(calculation, "fullCalcOnLoad")
            or not is_set(calculation, "calcOnSave", default=True)
        )
        from_1904 = is_set(workbook.find("{*}workbookPr"), "date1904")
        self._epoch = EPOCH_1904 if from_1904 else EPOCH_1900
        self._styles, self._strings = _styles(styles, self._epoch), strings
        self._unstyled = self._styles.get("0", _CellStyle(NumberFormat("General"), struck=False))
        self._stored = lru_cache(maxsize=1 << 16)(self.from_value)
        fonts = (differential.find("{*}font") for differential in styles.iterfind("{*}dxfs/*"))
        self.striking_formats = {str(id) for id, font in enumerate(fonts) if is_struck(font)}
        """The ids of the conditional formats that strike text through."""

    def read(self, element: Element, namespace: str) -> Cell:
        kind, style = element.get("t"), element.get("s")
        value = element.findtext(namespace + "v")
        if len(element) == 1 and value is not None:
            return self._stored(kind, style, value)
        if (inline := element.find(namespace + "is")) is not None and len(inline):
            return self._from_text(read_string(inline, namespace), self._style(style))
        formula = element.findtext(namespace + "f")
        if formula is not None and self._is_placeholder(kind, value):
            text, struck = f"={formula}", self._style(style).struck
            return mark_struck(text) if struck else text, Detail(struck=struck, fault=UNCALCULATED)
        return self._stored(kind, style, value or "")

    def value(self, element: Element, namespace: str) -> Stored:
        """What a formula sees in the cell, with its type and its spaces. Raises `UnknownValue`."""
        if (detail := self.read(element, namespace)[1]) and detail.fault:
            raise UnknownValue
        kind, value = element.get("t"), element.findtext(namespace + "v", "")
        if (inline := element.find(namespace + "is")) is not None:
            string: str | Sequence[TextRun] = read_string(inline, namespace)
        elif kind in ("str", "inlineStr"):
            string = _unescaped(value)
        elif not value.strip():
            return None
        elif kind == "s":
            string = self._strings[int(value)]
        elif kind == "b":
            return value.lower() not in ("0", "false")
        else:
            return _serial(value, self._epoch) if kind == "d" else float(value)
        return string if isinstance(string, str) else "".join(run.text for run in string)

    def _is_placeholder(self, kind: str | None, result: str | None) -> bool:
        """Whether a result is missing, or is the 0 of a library that cannot calculate."""
        if self._awaits_calculation:
            return not result or (result in ("0", "0.0") and kind in (None, "n", "str"))
        return result is None or (not result and kind != "str")

    def _style(self, id: str | None) -> _CellStyle:
        return self._styles.get(id or "0", self._unstyled)

    def from_value(self, kind: str | None, style_id: str | None, value: str) -> Cell:
        """A cell that has only a `v` element, from its attributes `t` and `s` and that text."""
        style = self._style(style_id)
        if kind in (None, "n") and (number := _finite_number(value)) is not None:
            return _number_cell(number, style)
        if not value.strip():
            return _BLANK
        match kind:
            case "s" if not 0 <= int(value) < len(self._strings):
                raise ValueError("a cell refers to text that is missing")
            case "s":
                return self._from_text(self._strings[int(value)], style)
            case "str" | "inlineStr":
                return self._from_text(_unescaped(value), style)
            case "b":
                return _cell("false" if value.lower() in ("0", "false") else "true", style)
            case "d":
                shown = style.format if style.format.is_date else NumberFormat("yyyy-mm-dd")
                serial = _serial(value, self._epoch)
                return _number_cell(serial, style._replace(format=shown))
        if kind == "e" or (number := _finite_number(value)) is None:
            message = f"the cell holds the error {value}"
            fault = CellFault("row", message, "mend it, or write the value")
            text = mark_struck(value) if style.struck else value
            return text, Detail(struck=style.struck, fault=fault)
        return _number_cell(number, style)

    def _from_text(self, string: str | Sequence[TextRun], style: _CellStyle) -> Cell:
        if not isinstance(string, str):
            runs = [TextRun(r.text, style.struck) if r.struck is None else r for r in string]
            states = {run.struck for run in runs if run.text.strip()}
            if len(states) == 2:
                text = _without_struck(runs)
                return text, Detail(text, style.format, edited=True)
            string = "".join(run.text for run in runs)
            style = style._replace(struck=True in states)
        return _cell(text, style, text) if (text := string.strip()) else _BLANK


def _number_cell(number: float, style: _CellStyle) -> Cell:
    format, struck = style
    text, shown = format.exact(number), None if format.is_plain else format
    if struck:
        return mark_struck(text), Detail(number or 0, shown, struck)
    return text, Detail(number or 0, shown) if shown else None


def _cell(text: str, style: _CellStyle, value: str | None = None) -> Cell:
    shown = None if style.format.is_plain or value is None else style.format
    is_typed_number = value and POINT_OR_THOUSAND.fullmatch(value)
    if not (shown or style.struck or is_typed_number):
        return text, None
    return mark_struck(text) if style.struck else text, Detail(value or 0, shown, style.struck)


def _finite_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    if not math.isfinite(number):
        return None
    return int(text) if text.lstrip("-").isdecimal() else number


def _serial(iso: str, epoch: datetime) -> float:
    """The days since the epoch, of a date or a time that is stored as text."""
    is_time = ":" in iso[:4]
    moment = datetime.combine(epoch, time.fromisoformat(iso)) if is_time else None
    return ((moment or datetime.fromisoformat(iso)).replace(tzinfo=None) - epoch) / timedelta(1)


def _without_struck(runs: Iterable[TextRun]) -> str:
    """The text of the runs that are not struck. Taking `and` out of `1 and 2` must not leave 12."""
    text, gap = "", False
    for struck, group in groupby(runs, key=lambda run: run.struck):
        part = "".join(run.text for run in group)
        if struck:
            gap = not part.isalnum()
        else:
            text += " " * (gap and text[-1:].isalnum() and part[:1].isalnum()) + part
    return text.strip()


def read_string(item: Element, namespace: str) -> str | list[TextRun]:
    """A shared or inline string, without its phonetic guide. A raised 3 after 10 is not 103."""
    plain = _unescaped(item.findtext(namespace + "t", ""))
    runs = []
    for run in item.findall(namespace + "r"):
        text, font = _unescaped(run.findtext(namespace + "t", "")), run.find(namespace + "rPr")
        if font is not None and font.find("{*}vertAlign[@val='superscript']") is not None:
            text = text.translate(_RAISED)
        runs.append(TextRun(text, None if font is None else is_struck(font)))
    return [TextRun(plain, None), *runs] if runs else plain


def _unescaped(text: str) -> str:
    """The text with its escapes undone, such as `_x000D_` for a carriage return."""
    if "_x" not in text:
        return text
    units = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def is_struck(font: Element | None) -> bool:
    return font is not None and is_set(font.find("{*}strike"), "val", default=True)


def _styles(styles: Element, epoch: datetime) -> dict[str, _CellStyle]:
    """The styles of cells, by the id with which cells refer to them."""
    codes = BUILT_IN_FORMATS.copy()
    for custom in styles.iterfind("{*}numFmts/*"):
        codes[int(custom.attrib["numFmtId"])] = custom.get("formatCode", "")
    number_format = cache(lambda id: NumberFormat(codes.get(id, "General"), epoch))
    struck = {id for id, font in enumerate(styles.iterfind("{*}fonts/*")) if is_struck(font)}

    def cell_style(style: Element) -> _CellStyle:
        format_id, font_id = int(style.get("numFmtId", 0)), int(style.get("fontId", 0))
        return _CellStyle(number_format(format_id), font_id in struck)

    return {str(id): cell_style(style) for id, style in enumerate(styles.iterfind("{*}cellXfs/*"))}
