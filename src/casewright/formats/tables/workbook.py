"""The worksheets of an xlsx workbook.

The file is read directly, and once. openpyxl makes an object for each cell of a merged range,
gives a formula or its result but not both, and drops the escape `_x005F_` of shared strings.
"""

import zipfile
import zlib
from dataclasses import replace
from xml.etree.ElementTree import Element, ParseError

from casewright.core.diagnostics import Place, refusal
from casewright.formats.cells import REPORT_SHEETS
from casewright.formats.tables.archive import Archive
from casewright.formats.tables.cell_reader import CellReader, read_string
from casewright.formats.tables.worksheet import Worksheet, read_worksheet

_DAMAGE = (zipfile.BadZipFile, zlib.error, ParseError, EOFError, RuntimeError)
_DAMAGE_IN_XML = (ValueError, LookupError, OverflowError)


def read_sheets(data: bytes, place: Place, *, of_tests: bool) -> dict[str, Worksheet]:
    """The sheets by name. With `of_tests`, our own sheets of reports are passed over."""
    try:
        return _read_sheets(Archive(data, place), place, of_tests=of_tests)
    except (*_DAMAGE, *_DAMAGE_IN_XML) as error:
        hint = "save it again as .xlsx, without a password"
        raise refusal("file", f"this is not a readable workbook ({error})", place, hint) from None


def _read_sheets(archive: Archive, place: Place, *, of_tests: bool) -> dict[str, Worksheet]:
    main = dict(archive.relationships("").values())["officeDocument"]
    workbook, related = archive.root(main), archive.relationships(main)
    if not workbook.tag.endswith("}workbook"):
        raise ValueError("it is another kind of document")
    parts = {kind: part for kind, part in related.values() if part in archive}
    styles = archive.root(parts["styles"]) if "styles" in parts else Element("styleSheet")
    items = archive.stream(parts["sharedStrings"], ".") if "sharedStrings" in parts else ()
    strings = [read_string(item, item.tag[:-2]) for item in items if item.tag.endswith("}si")]
    reader = CellReader(workbook, styles, strings)
    listed = {sheet.attrib["name"]: sheet for sheet in workbook.iterfind("{*}sheets/*")}
    ours = {"Summary", "Trace", "Run"} <= listed.keys()
    worksheets = {}
    for name, sheet in listed.items():
        id = next((value for key, value in sheet.items() if key.endswith("}id")), "")
        is_report = of_tests and ours and name in REPORT_SHEETS
        if id and related[id].kind == "worksheet" and not is_report:
            hidden = sheet.get("state", "visible") != "visible"
            part, here = related[id].part, replace(place, sheet=name)
            worksheets[name] = read_worksheet(archive, part, reader, here, hidden=hidden)
    return worksheets
