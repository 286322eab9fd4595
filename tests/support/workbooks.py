"""Workbooks with the formats and the XML that a test needs."""

import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import xlsxwriter

from casewright.core.diagnostics import Place
from casewright.formats.tables import workbook

SHEET = "xl/worksheets/sheet1.xml"


@dataclass
class Styled:
    value: object
    style: dict = field(default_factory=dict)


def shown(value, number_format):
    return Styled(value, {"num_format": number_format})


def struck(value):
    return Styled(value, {"font_strikeout": True})


def struck_row(*values):
    return [*map(struck, values)]


def save(name, *tables, then=lambda book, sheet: None, **options):
    """A sheet for each table. A list in a cell is rich text, and `then` edits the first sheet."""
    with xlsxwriter.Workbook(name, options) as book:
        for rows in tables:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                for column, cell in enumerate(row):
                    _write(book, sheet, number, column, cell)
        then(book, book.worksheets()[0])
    return name


def _write(book, sheet, number, column, cell):
    cell = cell if isinstance(cell, Styled) else Styled(cell)
    style = book.add_format(cell.style)
    if not isinstance(cell.value, list):
        sheet.write(number, column, cell.value, style)
        return
    parts = []
    for run in cell.value:
        parts += [book.add_format(run.style), run.value] if isinstance(run, Styled) else [run]
    sheet.write_rich_string(number, column, *parts, style)


def edit(name, old, new, part=SHEET):
    """Replace text in one part of a workbook."""
    with zipfile.ZipFile(name) as archive:
        parts = {entry: archive.read(entry).decode() for entry in archive.namelist()}
    assert old in parts[part]
    parts[part] = parts[part].replace(old, new)
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for entry, text in parts.items():
            archive.writestr(entry, text)
    return name


def rows_of(name):
    sheets = workbook.read_sheets(Path(name).read_bytes(), Place(name), of_tests=False)
    return sheets["Sheet1"].rows


def said(result):
    """Each diagnostic as its severity, its code and its cell."""
    return [(found.severity, found.code, found.place.cell) for found in result.diagnostics]


def case_ids(result):
    return [case.id for suite in result.suites for case in suite.cases]
