"""A sheet that casewright wrote earlier, as read back: which of its cells are still ours."""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace

from casewright.core.diagnostics import InputError, Place
from casewright.core.units import same_unit
from casewright.core.values import counted
from casewright.formats.tables.columns import unit_in, without_unit
from casewright.formats.tables.rows import column_letters
from casewright.reports.sheets import manifest as manifests
from casewright.reports.sheets.grids import CHECKSUM
from casewright.reports.sheets.manifest import CASE_ID, Manifest, Texts, column_code
from casewright.reports.sheets.worksheet import NO_ROWS
from casewright.saving.replacement import would_lose

UnitOf = Callable[[str], str]
"""Gives the unit of the input with a name, if it has one."""
_TITLE_ROWS = 50
_DATE = re.compile(r"\d\d?[-. ]+[^\W\d]+\.?|[^\W\d]+[-. ]+\d\d|\d+([/.-])\d+\1\d+|\d+月\d+日")


@dataclass(frozen=True, slots=True)
class SavedRow:
    """A row that is not blank, as the file has it."""

    number: int
    """From 1, as a spreadsheet counts it."""
    place: Place
    cells: Mapping[int, str]
    """The text of each cell, by column from 0. A formula stands for its saved result."""
    annotations: Set[int] = frozenset()
    """The columns in which it has a note, a link or a formula."""
    formulas: Set[int] = frozenset()
    is_struck: bool = False

    def place_of(self, column: int) -> Place:
        return replace(self.place, cell=f"{column_letters(column)}{self.number}")


@dataclass(frozen=True, slots=True)
class SavedSheet:
    """The rows of a worksheet or CSV file, with its record of what casewright wrote there."""

    place: Place
    rows: Sequence[SavedRow]
    manifest: Manifest | None
    """The sheet's manifest. None if release 0.1.0 wrote the sheet, or a program has dropped it."""

    @property
    def top_rows(self) -> Sequence[SavedRow]:
        """The rows among which the header is."""
        return self.rows[:_TITLE_ROWS]

    @property
    def holds_cases(self) -> bool:
        headings = (map(manifests.canonical, row.cells.values()) for row in self.top_rows)
        return any(map(manifests.holds_cases, headings))

    def has_any_heading(self, headings: Container[str]) -> bool:
        return any(text in headings for row in self.top_rows for text in row.cells.values())


class SavedTable:
    """A saved sheet, divided into our columns and the tester's."""

    def __init__(self, sheet: SavedSheet, codes: Set[str], unit_of: UnitOf = lambda _: "") -> None:
        """Our columns are those whose headings, less the unit that we gave, have these codes."""
        self.sheet = sheet
        self.header = max(
            sheet.top_rows,
            key=lambda row: len(codes & {*map(column_code, row.cells.values())}),
            default=SavedRow(1, sheet.place, {}),
        )
        used = (column for row in sheet.rows for column in (*row.cells, *row.annotations))
        self.used_columns = sorted({*used})
        self.width = 1 + max(self.used_columns, default=0)
        self.shown_headings = manifests.unique(
            self.header.cells.get(column) or f"column {column_letters(column)}"
            for column in range(self.width)
        )
        self.headings = [self._bare(heading, unit_of) for heading in self.shown_headings]
        self.ours = {
            column: heading
            for column, heading in enumerate(self.headings)
            if column_code(heading) in codes or heading == CHECKSUM
        }
        self.titles = [row for row in sheet.rows if row.number < self.header.number]
        below = [row for row in sheet.rows if row.number > self.header.number]
        self.rows = [row for row in below if self.our_cells(row)]
        """The rows of our table."""
        self.notes = [row for row in below if not self.our_cells(row)]
        """The rows under the header that have only the tester's cells."""
        self.keys: dict[int, str] = {}
        """The key of each row that is as we wrote it, by row number."""
        self.lost_rows = 0
        if sheet.manifest:
            self._match_manifest(sheet.manifest)

    @classmethod
    def from_manifest(cls, sheet: SavedSheet) -> "SavedTable":
        assert sheet.manifest
        return cls(sheet, {*sheet.manifest.columns}, sheet.manifest.unit_of)

    def _bare(self, heading: str, unit_of: UnitOf) -> str:
        """An input's heading without its unit. Beside `speed`, `speed (km/h)` is the tester's."""
        name, unit = without_unit(heading), unit_in(heading)
        is_ours = unit and name not in self.shown_headings and (own := unit_of(name))
        return name if is_ours and same_unit(unit, own) else heading

    def our_cells(self, row: SavedRow) -> Texts:
        cells = ((self.ours.get(column), text) for column, text in sorted(row.cells.items()))
        return {name: text for name, text in cells if name and name != CHECKSUM and text.strip()}

    def is_annotated(self, row: SavedRow) -> bool:
        """Whether the row has anything of the tester's."""
        entries = (text for column, text in row.cells.items() if column not in self.ours)
        return bool(row.annotations) or any(map(str.strip, entries))

    def is_placeholder(self, row: SavedRow) -> bool:
        """Whether it is the row that says that the table is empty."""
        return [*self.our_cells(row).values()] == [NO_ROWS]

    def is_edited(self, row: SavedRow) -> bool:
        """Whether the row was added, or one of our cells in it was changed."""
        return row.number not in self.keys and not self.is_placeholder(row)

    def label(self, row: SavedRow) -> str:
        return self.our_cells(row).get(CASE_ID) or f"row {row.number}"

    def _match_manifest(self, manifest: Manifest) -> None:
        keys, unmatched = dict(manifest.keys), Counter(checksum for checksum, _ in manifest.keys)
        for row in self.rows:
            checksum = next(filter(unmatched.get, _possible_checksums(self.our_cells(row))), None)
            if checksum and self.ours.keys().isdisjoint(row.formulas):
                unmatched[checksum] -= 1
                self.keys[row.number] = keys[checksum]
        self.lost_rows = unmatched.total()

    def check(self, *, is_kept: bool) -> None:
        """Raises `InputError` if our cells were edited. `--keep` takes over edits to cases."""
        assert self.sheet.manifest
        if self.sheet.manifest.format > manifests.FORMAT:
            message = "a later release of casewright wrote this table"
            raise would_lose(message, self.sheet.place, "upgrade casewright")
        present = {*map(column_code, self.ours.values())}
        if absent := {*self.sheet.manifest.columns} - present:
            message = f"the table has lost {counted(len(absent), 'column')} that casewright wrote"
            raise would_lose(message, self.header.place_of(0), "undo the renaming or deletion")
        if is_kept and self.sheet.holds_cases:
            return
        if row := next(filter(self.is_edited, self.rows), None):
            first = min(self.ours.keys() & row.formulas or self.ours.keys() & row.cells.keys())
            problem = "was added, or has a changed cell in a column that casewright wrote"
            raise self._refusal(f"{self.label(row)} {problem}", row.place_of(first))
        if self.lost_rows:
            problem = f"the table has lost {counted(self.lost_rows, 'row')} that casewright wrote"
            raise self._refusal(problem, self.sheet.place)

    def _refusal(self, message: str, place: Place) -> InputError:
        remedy = "undo that, and use a column or sheet of your own"
        if self.sheet.holds_cases:
            remedy = f"give --keep {place.file} to keep the cases as they are now"
        return would_lose(message, place, remedy)


def _possible_checksums(row: Texts) -> Iterator[str]:
    """The checksums that the row may have had. Excel opens the case id `3-1` as a date."""
    yield manifests.row_checksum(row)
    subject = manifests.subject_of(row)
    if subject.isdecimal() and _DATE.fullmatch(row.get(CASE_ID, "")):
        for number in range(1, 100):
            yield manifests.row_checksum({**row, CASE_ID: f"{subject}-{number}"})
