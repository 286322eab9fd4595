"""The zip archive of a workbook: what it says of its origin, and what openpyxl would drop."""

import io
import json
import posixpath
import re
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from html import escape
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries
from openpyxl.utils.datetime import to_excel
from openpyxl.writer.excel import ExcelWriter
from openpyxl.xml.functions import fromstring

from casewright.core import limits
from casewright.core.diagnostics import Place
from casewright.reports.sheets.manifest import Manifest
from casewright.reports.sheets.workbook import PROPERTY, archive_checksum, rewritten
from casewright.saving.replacement import would_lose

_WORKBOOK = "xl/workbook.xml"
_AS_WRITTEN = re.compile(rb"<dcterms:modified[^>]*>2000-01-01T00:00:00Z<")
_SHEETS_OF_0_1 = {"Summary", "Trace", "Infeasible", "Run"}
_CARRIED = {
    *("worksheet", "styles", "theme", "sharedStrings", "externalLink"),
    *("hyperlink", "comments", "vmlDrawing", "table"),
}
_DISPENSABLE = {"calcChain", "printerSettings", "person", "customXml", "metadata"}
_CONTENT = {
    "drawing": "a picture, chart or shape",
    "image": "a picture",
    "chartsheet": "a sheet with a chart",
    "threadedComment": "a threaded comment",
    "ctrlProp": "a form control",
    "oleObject": "an embedded file",
    "package": "an embedded file",
    "pivotTable": "a pivot table",
    "pivotCacheDefinition": "a pivot table",
    "sheetMetadata": "a dynamic array or a picture in a cell",
}
_EXTENSIONS = {
    b"dataValidations": "a drop-down list that draws on another sheet",
    b"conditionalFormattings": "an extended conditional format",
    b"sparklineGroups": "a sparkline",
}
_TEXT = re.compile(rb"<t[ >][^<]*")
_RANGE = re.compile(rb'<(?:\w+:)?(?:mergeCell|hyperlink) [^>]*?ref="([A-Z]+[0-9]+:[A-Z]+[0-9]+)"')
_MOST_MERGED_CELLS = 200_000
"""openpyxl makes an object for each merged cell."""
_UNCALCULATED = re.compile(r'<c r="(\w+)"([^>]*)>(<f\b[^>]*>[^<]*</f>)<v(?: ?/>|></v>)')


class XlsxArchive:
    """The parts of an xlsx file, read without openpyxl's model of a workbook."""

    def __init__(self, data: bytes, place: Place) -> None:
        self._archive, self._place = zipfile.ZipFile(io.BytesIO(data)), place
        if sum(part.file_size for part in self._archive.infolist()) > limits.UNPACKED_BYTES:
            raise would_lose("the workbook is too large to be checked for edits", place)

    def _read(self, name: str) -> bytes:
        return self._archive.read(name) if name in self._archive.namelist() else b""

    def _elements(self, name: str) -> list[Any]:
        data = self._read(name)
        return [*fromstring(data).iter()] if data else []

    def _relations(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and the name of each part that `part` refers to, by id."""
        folder, name = posixpath.split(part)
        return {
            relation.get("Id"): (
                relation.get("Type").rpartition("/")[2],
                posixpath.normpath(posixpath.join(folder, relation.get("Target"))).lstrip("/"),
            )
            for relation in self._elements(f"{folder}/_rels/{name}.rels")[1:]
        }

    def _sheets(self) -> dict[str, str]:
        """The part of each sheet, by its name."""
        parts = self._relations(_WORKBOOK)
        return {
            sheet.get("name"): parts[id][1]
            for sheet in self._elements(_WORKBOOK)
            if sheet.tag.endswith("}sheet")
            for key, id in sheet.items()
            if key.endswith("}id")
        }

    def manifests(self) -> dict[str, Manifest | None]:
        """The manifest of each sheet, by name; or none, unless all their properties are there."""
        pieces = {
            int(element.get("name").removeprefix(PROPERTY)): "".join(element.itertext()).strip()
            for element in self._elements("docProps/custom.xml")
            if element.get("name", "").startswith(PROPERTY)
        }
        try:
            sheets = json.loads("".join(pieces[number] for number in sorted(pieces)))
        except ValueError:
            return {}
        return {name: Manifest.from_cells(cells) for name, cells in sheets.items()}

    def has_our_sheets(self) -> bool:
        return bool(self.manifests()) or self._sheets().keys() >= _SHEETS_OF_0_1

    def is_untouched(self) -> bool:
        """Whether no program has saved it since we did. Any would have changed our fixed date."""
        if self._archive.comment:
            return self._archive.comment == archive_checksum(self._archive)
        is_from_0_1 = self.has_our_sheets() and not self.manifests()
        is_dated = _AS_WRITTEN.search(self._read("docProps/core.xml"))
        has_additions = any(map(self._relations, self._sheets().values()))
        return bool(is_from_0_1 and is_dated) and not has_additions

    def check(self) -> None:
        """Raises `InputError` if it has content that would not survive being saved."""
        for sheet, content in self._unsupported_content():
            message = f"there is {content}, which cannot be carried over"
            raise would_lose(message, replace(self._place, sheet=sheet), "move it to another file")

    def _unsupported_content(self) -> Iterator[tuple[str | None, str]]:
        for sheet, part in (*self._sheets().items(), (None, _WORKBOOK)):
            for kind, target in self._relations(part).values():
                is_empty = kind == "drawing" and len(self._elements(target)) == 1
                if not is_empty and kind not in _CARRIED | _DISPENSABLE:
                    yield sheet, _CONTENT.get(kind, f"a part of the kind '{kind}'")
            data = self._read(part)
            if b"<legacyDrawingHF" in data:
                yield sheet, "a picture in the header or footer"
            if sum(map(_cell_count, _RANGE.findall(data))) > _MOST_MERGED_CELLS:
                yield sheet, f"a merged range of more than {_MOST_MERGED_CELLS:,} cells"
            extensions = data.partition(b"<extLst")[2]
            yield from ((sheet, what) for tag, what in _EXTENSIONS.items() if tag in extensions)


def _cell_count(area: bytes) -> int:
    left, top, right, bottom = (bound or 0 for bound in range_boundaries(area.decode()))
    return (right - left + 1) * (bottom - top + 1)


def load_workbook(data: bytes, *, results: bool = False) -> Any:
    """The workbook with its formulas, or with their saved `results`.

    openpyxl deletes each `x005F_`, which would unescape text. Here it deletes one from within.
    """

    def protected(name: str, part: bytes) -> bytes:
        if name.startswith(("xl/sharedStrings", "xl/worksheets/")) and b"x005F_" in part:
            return _TEXT.sub(lambda text: text[0].replace(b"x005F_", b"x005x005F_F_"), part)
        return part

    file = io.BytesIO(data if results else rewritten(data, protected, zipfile.ZIP_STORED))
    return openpyxl.load_workbook(file, data_only=results, rich_text=not results)


def workbook_bytes(book: Any, results: Mapping[str, Mapping[str, Any]]) -> bytes:
    """The file of `book`, with fixed dates, and with the saved results that openpyxl leaves out.

    `results` has, by sheet and coordinate, the cells that hold those of its formulas.
    """
    ExcelWriter(book, zipfile.ZipFile(file := io.BytesIO(), "w")).save()
    parts = {sheet.path.lstrip("/"): results.get(sheet.title) for sheet in book.worksheets}

    def with_saved_results(name: str, part: bytes) -> bytes:
        return _with_results(part.decode(), cells).encode() if (cells := parts.get(name)) else part

    return rewritten(file.getvalue(), with_saved_results)


def _with_results(sheet: str, results: Mapping[str, Any]) -> str:
    """The XML of a sheet, with the saved result put into each formula that has one."""

    def with_result(formula: re.Match[str]) -> str:
        cell = results.get(formula[1])
        if cell is None or (cell.value is None and cell.data_type == "n"):
            return formula[0]
        value = "" if cell.value is None else cell.value
        match cell.data_type:
            case "d":
                kind, value = "n", to_excel(value, cell.parent.parent.epoch)  # type: ignore[no-untyped-call]
            case "b":
                kind, value = "b", int(value)
            case other:
                kind = other if other in ("n", "e") else "str"
        return f'<c r="{formula[1]}"{formula[2]} t="{kind}">{formula[3]}<v>{escape(str(value))}</v>'

    return _UNCALCULATED.sub(with_result, sheet)
