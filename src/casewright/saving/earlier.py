"""A sheet that we wrote earlier and find again: which of its cells are still ours."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace

from openpyxl.utils import get_column_letter

from casewright.core.diagnostics import InputError, Place
from casewright.core.values import counted
from casewright.reports.sheets.grids import CHECKSUM
from casewright.reports.sheets.manifest import (
    CASE_ID,
    Manifest,
    Texts,
    canonical,
    column_code,
    holds_cases,
    row_checksum,
    unique,
)
from casewright.reports.sheets.worksheet import NO_ROWS
from casewright.saving.outcome import FORCE, would_lose

_TITLE_ROWS = 50
_DATE = re.compile(r"\d\d?[-. ]+[^\W\d]+\.?|[^\W\d]+[-. ]+\d\d|\d+([/.-])\d+\1\d+|\d+月\d+日")


@dataclass(frozen=True, slots=True)
class SavedRow:
    """A row that is not blank, as the file has it."""

    number: int
    """As a spreadsheet counts it."""
    place: Place
    cells: Mapping[int, str]
    """By column, from 0. A formula stands for its saved result."""
    remarks: Set[int] = frozenset()
    """The columns in which it has a note, a link or a formula."""
    formulas: Set[int] = frozenset()
    is_struck: bool = False

    def at(self, column: int) -> Place:
        return replace(self.place, cell=f"{get_column_letter(column + 1)}{self.number}")


@dataclass(frozen=True, slots=True)
class SavedSheet:
    place: Place
    rows: Sequence[SavedRow]
    manifest: Manifest | None
    """None if release 0.1.0 wrote it, or a program has dropped it."""

    @property
    def top(self) -> Sequence[SavedRow]:
        """The rows among which the header is."""
        return self.rows[:_TITLE_ROWS]

    @property
    def holds_cases(self) -> bool:
        return any(holds_cases(map(canonical, row.cells.values())) for row in self.top)


class Earlier:
    """A saved sheet, divided into our columns and the tester's."""

    def __init__(self, sheet: SavedSheet, codes: Set[str]) -> None:
        """Our columns are those whose headings have these codes."""
        self.sheet = sheet
        nothing = SavedRow(1, sheet.place, {})
        self.header = max(
            sheet.top,
            key=lambda row: len(codes & {*map(column_code, row.cells.values())}),
            default=nothing,
        )
        self.used = sorted({at for row in sheet.rows for at in (*row.cells, *row.remarks)})
        """The columns that are not blank."""
        self.width = 1 + max(self.used, default=0)
        self.headings = unique(
            self.header.cells.get(at) or f"column {get_column_letter(at + 1)}"
            for at in range(self.width)
        )
        self.ours = {
            at: heading
            for at, heading in enumerate(self.headings)
            if column_code(heading) in codes or heading == CHECKSUM
        }
        below = [row for row in sheet.rows if row.number > self.header.number]
        self.rows = [row for row in below if self.own(row)]
        """The rows of our table."""
        self.notes = [row for row in below if not self.own(row)]
        """The rows under the header that have only the tester's cells."""
        self.keys: dict[int, str] = {}
        """By row number, what identifies each row that is as we wrote it."""
        self.missing = 0
        if sheet.manifest:
            self._identify(sheet.manifest)

    @classmethod
    def of(cls, sheet: SavedSheet) -> "Earlier":
        assert sheet.manifest
        return cls(sheet, {*sheet.manifest.columns})

    def own(self, row: SavedRow) -> Texts:
        cells = ((self.ours.get(at), text) for at, text in sorted(row.cells.items()))
        return {name: text for name, text in cells if name and name != CHECKSUM and text.strip()}

    def is_annotated(self, row: SavedRow) -> bool:
        return bool(row.remarks) or any(
            text.strip() for at, text in row.cells.items() if at not in self.ours
        )

    def is_placeholder(self, row: SavedRow) -> bool:
        return [*self.own(row).values()] == [NO_ROWS]

    def label(self, row: SavedRow) -> str:
        return self.own(row).get(CASE_ID) or f"row {row.number}"

    def _identify(self, manifest: Manifest) -> None:
        keys, left = dict(manifest.keys), Counter(checksum for checksum, _ in manifest.keys)
        for row in self.rows:
            found = next((own for own in _checksums(self.own(row)) if left[own]), None)
            if found and self.ours.keys().isdisjoint(row.formulas):
                left[found] -= 1
                self.keys[row.number] = keys[found]
        self.missing = left.total()

    def check(self, *, is_kept: bool) -> None:
        """Raises `InputError` if our cells were edited. `--keep` takes over edits to cases."""
        assert self.sheet.manifest
        present = {*map(column_code, self.ours.values())}
        if absent := {*self.sheet.manifest.columns} - present:
            message = f"the table has lost {counted(len(absent), 'column')} that casewright wrote"
            raise would_lose(
                message, self.header.at(0), f"undo the renaming or deletion; or {FORCE}"
            )
        if is_kept and self.sheet.holds_cases:
            return
        edited = (r for r in self.rows if r.number not in self.keys and not self.is_placeholder(r))
        if row := next(edited, None):
            first = min(self.ours.keys() & row.formulas or self.ours.keys() & row.cells.keys())
            what = "was added, or has a changed cell in a column that casewright wrote"
            raise self._refusal(f"{self.label(row)} {what}", row.at(first))
        if self.missing:
            what = f"the table has lost {counted(self.missing, 'row')} that casewright wrote"
            raise self._refusal(what, self.sheet.place)

    def _refusal(self, message: str, place: Place) -> InputError:
        way = f"give --keep {place.file} to keep the cases as they are now"
        mend = way if self.sheet.holds_cases else "undo that, and use a column or sheet of your own"
        return would_lose(message, place, f"{mend}; or {FORCE}")


def _checksums(row: Texts) -> Iterator[str]:
    """The checksums that the row may have had. Excel opens the case id `3-1` as a date."""
    yield row_checksum(row)
    subject = row.get("requirement id", "")
    if subject.isdecimal() and _DATE.fullmatch(row.get(CASE_ID, "")):
        yield from (row_checksum({**row, CASE_ID: f"{subject}-{n}"}) for n in range(1, 100))
