"""Tables in CSV, TSV and xlsx files, as people save them."""

import itertools
import re
from collections.abc import Callable, Iterator, Set
from dataclasses import replace
from pathlib import Path

from casewright.core.diagnostics import Log, Place, refusal
from casewright.formats.tables import delimited, workbook
from casewright.formats.tables.rows import POINT_OR_THOUSAND, Row, Table, heading_key, id_key
from casewright.formats.tables.struck_and_hidden import without_struck_columns
from casewright.runtime.files import decode, read_bytes

__all__ = ["Row", "Table", "heading_key", "id_key", "read_tables"]

_TITLE_ROWS = 50
_DECIMAL = re.compile(r"[-+]?[0-9]+([.,])[0-9]+")
_OTHER_FORMATS = {".xls", ".xlsb", ".ods", ".numbers", ".docx", ".pdf"}

IsHeader = Callable[[Set[str]], bool]
"""Whether a row with these heading keys is the header of a table."""


def read_tables(
    path: Path,
    is_header: IsHeader,
    wanted: str,
    *,
    encoding: str | None,
    log: Log,
    of_tests: bool = False,
) -> list[Table]:
    """The table in a text file, or in each sheet of a workbook.

    `wanted` describes the header. With `of_tests`, our own sheets of reports are passed over.
    """
    place, suffix = Place(str(path)), path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise refusal("file", f"{suffix} files are not read", place, "save it as .xlsx or .csv")
    if suffix == ".json":
        hint = "give a table, as generate writes with -o tests.xlsx or -o tests.csv"
        raise refusal("file", "JSON is read only for the sequences of diagrams", place, hint)
    data = read_bytes(path, log)
    if suffix in (".xlsx", ".xlsm") or data.startswith(b"PK\x03\x04"):
        sheets = workbook.read_sheets(data, place, of_tests=of_tests)
        tables = {name: _find_table(iter(sheet.rows), is_header) for name, sheet in sheets.items()}
        if any(tables.values()):
            for name in (name for name, table in tables.items() if sheets[name].rows and not table):
                message = "this sheet has no header that is known, and was not read"
                log.warn("skipped", message, Place(str(path), sheet=name), wanted)
            return [without_struck_columns(t, sheets[name], log) for name, t in tables.items() if t]
        tops = [row for sheet in sheets.values() for row in sheet.rows[:_TITLE_ROWS]]
    else:
        text, tops = decode(data, place, encoding, log), []
        for separator in delimited.SEPARATORS:
            top = list(itertools.islice(delimited.rows(text, separator, place, Log()), _TITLE_ROWS))
            rows = delimited.rows(text, separator, place, log)
            if _find_table(iter(top), is_header) and (table := _find_table(rows, is_header)):
                return [_with_width(table, log)]
            tops += top[:5]
    if not tops:
        raise refusal("header", "the file is empty", place, wanted)
    widest = max(tops, key=lambda row: sum(map(bool, row.cells)))
    seen = ", ".join(f"'{cell[:40]}'" for cell in widest.cells[:12] if cell)
    raise refusal("header", f"no header was recognised; this row has {seen}", widest.place, wanted)


def _find_table(rows: Iterator[Row], is_header: IsHeader) -> Table | None:
    for header in itertools.islice(rows, _TITLE_ROWS):
        if is_header(set(map(heading_key, set(header.cells)))):
            body = [row for row in rows if row.cells != header.cells]
            return _with_decimal_commas(Table(header, body))
    return None


def _with_width(table: Table, log: Log) -> Table:
    """The table with its usual width, since some programs end each row with a separator."""
    header, rows = table.header, table.rows
    for row in rows:
        lines = (line for cell in row.cells if "\n" in cell for line in cell.split("\n")[1:])
        if any(line.count(row.separator) == len(header.cells) - 1 > 1 for line in lines):
            message = "a quoted cell holds lines that look like rows, and they are read as its text"
            log.warn("row", message, row.place, "is a closing quote missing?")
    return replace(table, width=min(row.width for row in rows) if rows[1:] else 0)


def _with_decimal_commas(table: Table) -> Table:
    """The table, marked if its numbers are all like `0,5`, so that `1.280` may be a thousand."""
    texts = set[str]().union(*(row.cells for row in table.rows))
    doubtful = set(filter(POINT_OR_THOUSAND.fullmatch, texts))
    separators = {number[1] for number in map(_DECIMAL.fullmatch, texts - doubtful) if number}
    if not doubtful or separators != {","}:
        return table
    return replace(table, rows=[replace(row, decimal_commas=True) for row in table.rows])
