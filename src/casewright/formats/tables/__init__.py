"""Tables in CSV, TSV, xlsx and Markdown files, as people save them."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path

from casewright.core.diagnostics import InputError, Log, Place, refusal
from casewright.formats.tables import delimited, markdown
from casewright.formats.tables.grids import Grid
from casewright.formats.tables.rows import POINT_OR_THOUSAND, Row, Table, heading_key, id_key
from casewright.formats.tables.struck_and_hidden import without_struck_columns
from casewright.runtime.files import decode, read_bytes

__all__ = [
    "IsHeader",
    "Row",
    "Table",
    "TableFile",
    "heading_key",
    "id_key",
    "read_table_file",
    "read_tables",
    "table_in",
]

_TITLE_ROWS = 50
_DECIMAL = re.compile(r"[-+]?[0-9]+([.,])[0-9]+")
_OTHER_FORMATS = {".xls", ".xlsb", ".ods", ".numbers", ".docx", ".pdf"}

IsHeader = Callable[[Set[str]], bool]
"""Whether a row with these heading keys is the header of a table."""


@dataclass(frozen=True, slots=True)
class TableFile:
    """A file's tables whose header is known, and the rest of it."""

    place: Place
    tables: list[Table]
    grids: list[Grid]
    """The sheets, or the tables of a Markdown file, that are not among the `tables`."""
    tops: Sequence[Row]
    """The rows in which a header was looked for."""

    def no_header(self, wanted: str) -> InputError:
        """The error for a file of which nothing can be read. `wanted` describes the header."""
        if not self.tops:
            is_markdown = (self.place.file or "").lower().endswith(markdown.SUFFIXES)
            message = "the file has no table" if is_markdown else "the file is empty"
            return refusal("header", message, self.place, wanted)
        widest = max(self.tops, key=lambda row: sum(map(bool, row.cells)))
        seen = ", ".join(f"'{cell[:40]}'" for cell in widest.cells[:12] if cell)
        message = f"no header was recognised; this row has {seen}"
        return refusal("header", message, widest.place, wanted)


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
    file = read_table_file(path, is_header, encoding=encoding, log=log, of_tests=of_tests)
    if not file.tables:
        raise file.no_header(wanted)
    for grid in file.grids:
        grid.warn_unread(wanted, log)
    return file.tables


def read_table_file(
    path: Path,
    is_header: IsHeader,
    *,
    encoding: str | None,
    log: Log,
    of_tests: bool = False,
    keeps_grid: Callable[[Grid], bool] = lambda _: False,
) -> TableFile:
    """The tables and grids of a file. What `keeps_grid` accepts is a grid despite its header."""
    place, suffix = Place(str(path)), path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise refusal("file", f"{suffix} files are not read", place, "save it as .xlsx or .csv")
    if suffix == ".json":
        hint = "give a table, as generate writes with -o tests.xlsx or -o tests.csv"
        raise refusal("file", "JSON is read only for the sequences of diagrams", place, hint)
    data = read_bytes(path, log)
    if suffix in (".xlsx", ".xlsm") or data.startswith(b"PK\x03\x04"):
        from casewright.formats.tables import workbook

        sheets = workbook.read_sheets(data, place, of_tests=of_tests).items()
        grids = [Grid(s.rows, replace(place, sheet=name), name, worksheet=s) for name, s in sheets]
    elif suffix in markdown.SUFFIXES:
        grids = markdown.grids(decode(data, place, encoding, log), place, log)
    else:
        return _delimited(decode(data, place, encoding, log), place, is_header, keeps_grid, log)
    tables, others = [], []
    for grid in (grid for grid in grids if grid.rows):
        if (table := table_in(grid, is_header)) and not keeps_grid(grid):
            tables.append(without_struck_columns(table, grid.worksheet, log))
        else:
            others.append(grid)
    return TableFile(place, tables, others, [r for g in grids for r in g.rows[:_TITLE_ROWS]])


def table_in(grid: Grid, is_header: IsHeader) -> Table | None:
    """The table under the grid's first known header. In Markdown that must be the first row."""
    table = _find_table(iter(grid.rows), is_header)
    return None if table and grid.is_markdown and table.header is not grid.rows[0] else table


def _delimited(
    text: str, place: Place, is_header: IsHeader, keeps_grid: Callable[[Grid], bool], log: Log
) -> TableFile:
    tops = {}
    for separator in delimited.SEPARATORS:
        top = list(itertools.islice(delimited.rows(text, separator, place, Log()), _TITLE_ROWS))
        tops[separator] = top
        if _find_table(iter(top), is_header):
            rows = list(delimited.rows(text, separator, place, faults := Log()))
            table = _find_table(iter(rows), is_header)
            if table and not keeps_grid(Grid(rows, place, "")):
                for fault in faults:
                    log.add(fault)
                return TableFile(place, [_with_width(table, log)], [], top)
    grid = _delimited_grid(text, place)
    shown = [row for top in tops.values() for row in top[:5]]
    return TableFile(place, [], [grid] if grid.rows else [], shown)


def _delimited_grid(text: str, place: Place) -> Grid:
    """The rows of a text with no known header, by the separator that the most rows agree on."""

    def rows(separator: str, log: Log) -> Iterator[Row]:
        return delimited.rows(text, separator, place, log, literal_quotes=True)

    def agreement(separator: str) -> tuple[int, int, int]:
        top = itertools.islice(rows(separator, Log()), _TITLE_ROWS)
        widths = Counter(row.width for row in top if row.width > 1)
        width, count = widths.most_common(1)[0] if widths else (0, 0)
        return widths.total(), count, width

    found = list(rows(max(delimited.SEPARATORS, key=agreement), faults := Log()))
    return Grid(found, place, Path(place.file or "").stem, faults=tuple(faults))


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
    with_commas = [row for row in table.rows if "," in "".join(row.cells)]
    if not any(
        _DECIMAL.fullmatch(text) for row in with_commas for text in row.cells if "," in text
    ):
        return table
    texts = set[str]().union(*(row.cells for row in table.rows))
    doubtful = set(filter(POINT_OR_THOUSAND.fullmatch, texts))
    separators = {number[1] for number in map(_DECIMAL.fullmatch, texts - doubtful) if number}
    if not doubtful or separators != {","}:
        return table
    return replace(table, rows=[replace(row, decimal_commas=True) for row in table.rows])
