"""A sheet whose rows are scanned reads as it does when the XML parser is given all of it."""

import random
from pathlib import Path

import pytest
from openpyxl.styles.numbers import BUILTIN_FORMATS

from casewright.core.diagnostics import InputError, Place
from casewright.formats.tables import archive, workbook
from casewright.formats.tables.number_formats import BUILT_IN_FORMATS
from casewright.formats.tables.row_scanner import RowScanner

from support.workbooks import edit, rows_of, save, shown, struck

pytestmark = pytest.mark.usefixtures("folder")

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
USUAL = [
    '<c r="@"><v>1.5</v></c>',
    '<c r="@" s="2"><v>0.25</v></c>',
    '<c r="@" s="3" t="s"><v>0</v></c>',
    '<c r="@" s="1"/>',
    '<c r="@" s="3" t="n"><v>-1E-3</v></c>',
    '<c r="@"><v>1.2.3</v></c>',
    '<c r="@" t="b"><v>1</v></c>\n ',
    '<c r="@" t="e"><f>1/0</f><v>#DIV/0!</v></c>',
    '<c r="@"><f>A1&gt;2</f></c>',
    '<c r="@"><f t="shared" si="0"/><v>7</v></c>',
    '<c r="@" t="inlineStr"><is><t xml:space="preserve"> é &lt;&#65;\r\nb </t></is></c>',
    '<c r="@" t="inlineStr"><is><r><rPr><strike/></rPr><t>a</t></r><r><t>b?!</t></r></is></c>',
]
UNUSUAL = [
    "<c><v>2</v></c>",
    "<c r='@'><v>3</v></c>",
    '<c s="2" r="@"><v>4</v></c>',
    '<c r="B9"><v>5</v></c>',
    '<c r="@"><f t="array" ref="A1:C3">X</f></c>',
    f'<c r="@"><v xmlns="{MAIN}">6</v></c>',
    f'<x:c r="@" xmlns:x="{MAIN}"><x:v>8</x:v></x:c>',
    '<c r="@"><c r="@"><v>9</v></c></c>',
    '<c r="@"><v>10</v></c><extLst/>',
    '<!-- </row><row r="2"><c r="A2"><v>11</v></c></row> -->',
    '<?note <row r="2"><c r="A2"><v>12</v></c></row> ?>',
    '<c r="@" t="str"><v><![CDATA[</row><row><c r="A2"><v>13</v></c></row>]]></v></c>',
]
DAMAGED = ['<c r="@"><v>1</c>', '<c r="@" t="s"><v>99</v></c>', '<c r="XFE1"><v>1</v></c>']
ROWS = ['<row r="#">', '<row r="#" hidden="1">', "<row>", '<row r="1">', '<row r="#"/><row>']


def save_with(rows):
    """A workbook with a percentage as style 2, a struck font as style 3, and these rows added."""
    name = save("book.xlsx", [["text", shown(1, "0%"), struck(1)]])
    return edit(name, "</sheetData>", rows + "</sheetData>")


def random_rows(rng):
    kinds = USUAL * 8 + rng.sample(UNUSUAL, 3) + rng.sample(DAMAGED, rng.random() < 0.1)
    for number in range(2, 14):
        yield rng.choice(ROWS).replace("#", str(number))
        for letter in sorted(rng.sample("ABCDE", rng.randint(3, 5))):
            yield rng.choice(kinds).replace("@", f"{letter}{number}")
        yield "</row>"


def reading(name):
    try:
        [sheet] = workbook.read_sheets(Path(name).read_bytes(), Place(), of_tests=False).values()
    except InputError as error:
        return error.diagnostic.code
    return sheet.hidden_rows, [
        (row.number, row.cells, [*map(row.label, range(5))], details(row)) for row in sheet.rows
    ]


def details(row):
    return {column: detail._replace(format=None) for column, detail in row.details.items()}


@pytest.mark.parametrize("chunk_bytes", [301, 1 << 16])
def test_random_sheets_read_as_without_scanning(monkeypatch, chunk_bytes):
    monkeypatch.setattr(archive, "_CHUNK_BYTES", chunk_bytes)
    for seed in range(40):
        name = save_with("".join(random_rows(random.Random(seed))))
        scanned = reading(name)
        with monkeypatch.context() as plain:
            plain.setattr(RowScanner, "abridged", lambda _, chunks: chunks)
            assert scanned == reading(name), seed


def test_usual_rows_are_scanned(monkeypatch):
    taken, take = [], RowScanner.take
    monkeypatch.setattr(RowScanner, "take", lambda *row: taken.append(take(*row)) or taken[-1])
    rows_of(save_with("".join(f"<row>{cell.replace('@', 'B2')}</row>" for cell in USUAL)))
    assert len(taken) == 1 + len(USUAL)
    assert all(taken)


def test_a_sheet_in_another_encoding_is_left_to_the_parser():
    name = save_with('<row><c r="A2" t="str"><v>é</v></c></row>')
    assert rows_of(edit(name, "UTF-8", "ISO-8859-1"))[1].cells == ["é".encode().decode("latin-1")]


def test_built_in_formats_are_those_of_openpyxl_unless_they_depend_on_the_language():
    differing = {id for id, code in BUILTIN_FORMATS.items() if BUILT_IN_FORMATS[id] != code}
    assert differing == {14, 22, 44}
