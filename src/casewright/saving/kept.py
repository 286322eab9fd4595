"""Follows the rows of `--keep` to the new sheets, with the cells that are the tester's own."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace

from casewright.core.diagnostics import Diagnostic, Place
from casewright.model.kept_tables import TableOfTests, TextRow
from casewright.model.result import Result
from casewright.reports.sheets.grids import CHECKSUM, Sheet
from casewright.reports.sheets.manifest import (
    CASE_ID,
    COVERED,
    STEP,
    Manifest,
    Texts,
    canonical,
    column_code,
    holds_cases,
    texts,
)
from casewright.saving import stated, unmarked
from casewright.saving.earlier import Earlier, SavedRow, SavedSheet
from casewright.saving.outcome import no_longer_applies

Line = tuple[str | None, str | None, int | None]
"""The file, sheet and line of a row."""


def line_of(place: Place) -> Line:
    return place.file, place.sheet, place.line


@dataclass(frozen=True, slots=True)
class KeptRow:
    place: Place
    label: str
    cells: Texts
    """The tester's own, even those that are blank."""
    key: str | None
    """Of its case, if the row is as we wrote it."""
    statement: stated.Stated
    in_other_units: Set[str]
    """The subjects whose values meant something else in its table."""

    def is_of(self, new: Texts, subject: str, key: str) -> bool:
        """Whether its entries apply to the case in the row `new`."""
        is_same = self.key == key if self.key else self.statement.fits(new)
        return is_same and subject not in self.in_other_units


@dataclass(slots=True)
class KeptRows:
    """Where the rows of the kept tables are now."""

    of: dict[str, dict[int, KeptRow]] = field(default_factory=lambda: defaultdict(dict))
    """By the name of a new sheet and the index of a row in it."""
    left: list[KeptRow] = field(default_factory=list)
    """The rows whose cases were corrected or left out."""

    def warnings(self, merged: set[tuple[str | None, str | None]]) -> Iterator[Diagnostic]:
        """About the results that are left behind, other than in the `merged` files and sheets."""
        labels = defaultdict(list)
        for row in self.left:
            if any(row.cells.values()) and line_of(row.place)[:2] not in merged:
                labels[Place(row.place.file, sheet=row.place.sheet)].append(row.label)
        for place, own in labels.items():
            yield no_longer_applies(own, place, "it stays in this file, and is not carried over")


def follow(
    result: Result, sheets: Sequence[Sheet], manifest_of: Callable[[Place], Manifest | None]
) -> KeptRows:
    """`manifest_of` gives the manifest of the workbook's sheet at a place."""
    found, rows = KeptRows(), dict[Line, KeptRow]()
    of_cases = [sheet for sheet in sheets if result.kept.tables and holds_cases(sheet.headings)]
    ids = {line_of(at): id for (_, id), places in result.kept.origins.items() for at in places}
    whole = _joined(of_cases)
    for row in (r for t in result.kept.tables for r in _rows(t, whole, result, manifest_of)):
        line = line_of(row.place)
        rows[line] = replace(row, label=ids.get(line, row.label))
    corrected = {line_of(finding.place) for finding in result.findings}
    origins = {
        case: [*map(line_of, places)]
        for case, places in result.kept.origins.items()
        if corrected.isdisjoint(map(line_of, places))
    }
    given = {(s.subject, case.id) for s in result.suites for case in s.cases if case.given}
    for sheet in of_cases:
        new, keys = texts(sheet), Manifest.of(sheet).keys
        cases = defaultdict(list)
        for at, cells in enumerate(new):
            cases[cells[sheet.headings[0]], cells[CASE_ID]].append(at)
        for (subject, id), indices in cases.items():
            lines = origins.get(("" if STEP in sheet.headings else subject, id), [])
            # A recorded sequence need not have a row for the start.
            is_whole = (subject, id) in given and 0 <= len(indices) - len(lines) <= 1
            pairs = zip(reversed(indices), reversed(lines), strict=False) if is_whole else ()
            for at, kept in ((at, rows[line]) for at, line in pairs if line in rows):
                if kept.is_of(new[at], subject, keys[at][1]):
                    found.of[sheet.name][at] = kept
    taken = {row.place for own in found.of.values() for row in own.values()}
    found.left = [row for row in rows.values() if row.place not in taken]
    return found


def _joined(sheets: Sequence[Sheet]) -> Sheet:
    """One sheet with the columns and rows of all."""
    headings = [*dict.fromkeys(heading for sheet in sheets for heading in sheet.headings)]
    index = {heading: at for at, heading in enumerate(headings)}
    rows = [{index[s.headings[at]]: v for at, v in row.items()} for s in sheets for row in s.rows]
    return Sheet("", headings, rows)


def _rows(
    table: TableOfTests, new: Sheet, result: Result, manifest_of: Callable[[Place], Manifest | None]
) -> Iterator[KeptRow]:
    header, place = table.header.cells, replace(table.header.place, line=None)
    if CHECKSUM in header:
        column = header.index(CHECKSUM)
        manifest = Manifest.from_cells(
            c for row in table.rows for c in row.cells[column : column + 1]
        )
    else:
        manifest = manifest_of(place)
    saved = SavedSheet(place, [*map(_saved, (table.header, *table.rows))], manifest)
    if manifest:
        earlier = Earlier.of(saved)
    elif unmarked.is_ours(saved):
        earlier = unmarked.identified(saved, new, None)[0]
    else:
        earlier = Earlier(saved, {column_code(CASE_ID)})
    taken = {canonical(heading).casefold() for heading in new.headings}
    theirs: Mapping[int, str] = {
        at: f"{heading} (kept)" if canonical(heading).casefold() in taken else heading
        for at, heading in ((at, earlier.headings[at]) for at in earlier.used)
        if at not in table.read and at not in earlier.ours and heading not in (STEP, COVERED)
    }
    subjects = defaultdict[int, set[str]](set)
    for (subject, _), places in result.kept.origins.items():
        for own in (own for own in places if line_of(own)[:2] == line_of(place)[:2]):
            subjects[own.line or 0].add(subject)
    statements = stated.of_rows(earlier, table.read, new.headings, subjects)
    changed = manifest.in_other_units(result.suites) if manifest else set()
    for row in saved.rows[1:]:
        cells = {heading: row.cells.get(at, "") for at, heading in theirs.items()}
        key = earlier.keys.get(row.number) if manifest else None
        statement = statements.get(row.number, stated.Stated())
        yield KeptRow(row.place, earlier.label(row), cells, key, statement, changed)


def _saved(row: TextRow) -> SavedRow:
    cells = {at: text for at, text in enumerate(row.cells) if text}
    return SavedRow(row.place.line or 0, row.place, cells)
