"""Regenerates a workbook around the columns and sheets that a tester has added to it."""

import contextlib
import datetime
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from openpyxl.worksheet.formula import ArrayFormula

from casewright.core.diagnostics import InputError, Log, Place
from casewright.formats.cells import REPORT_SHEETS, RETIRED_SHEET
from casewright.model.result import Result
from casewright.reports.sheets import workbook
from casewright.reports.sheets.grids import Sheet
from casewright.reports.sheets.manifest import Manifest
from casewright.runtime.files import read_bytes
from casewright.saving import unmarked, worksheets
from casewright.saving.earlier import Earlier, SavedRow, SavedSheet
from casewright.saving.kept import KeptRows
from casewright.saving.merging import Merge, merge
from casewright.saving.outcome import FORCE, UNMARKED, Replacement, not_ours, would_lose
from casewright.saving.package import Package, loaded, packed
from casewright.saving.references import Dangling, Moves, followed, reads_only_row
from casewright.saving.worksheets import cells_of, following

_CONSTANTS = ("=TRUE()", "=FALSE()")
"""LibreOffice saves truth values so."""
_FIRST_HEADINGS = {*unmarked.SUBJECTS, "process", "finding", "input", "place", "item"}
_MERGED_AT = datetime.datetime(2000, 1, 2)
"""Fixed, so that the same run gives the same file. It is not that of a file that is ours alone."""


@contextlib.contextmanager
def _reading(place: Place) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # `Package.check` names what is dropped.
            yield
    except InputError:
        raise
    except Exception:  # A damaged workbook can fail in any of openpyxl's parsers.
        raise would_lose("this file exists, and cannot be read as a workbook", place) from None


def is_untouched(old: bytes, place: Place) -> bool:
    with _reading(place):
        return Package(old, place).is_untouched()


def has_entries(old: bytes, place: Place) -> bool:
    """Whether `old` is a workbook of ours in which a tester may have columns or sheets."""
    with contextlib.suppress(InputError), _reading(place):
        package = Package(old, place)
        return package.has_our_sheets() and not package.is_untouched()
    return False


def manifest_at(place: Place) -> Manifest | None:
    """Of a sheet that `--keep` has read."""
    with contextlib.suppress(InputError), _reading(place):
        if place.file and place.sheet:
            return Package(read_bytes(Path(place.file), Log()), place).manifests().get(place.sheet)
    return None


def check(old: bytes, place: Place, *, is_kept: bool) -> None:
    """Raises `InputError` if `old` is not ours, or has edits that cannot be carried over."""
    for saved in () if is_untouched(old, place) else _Saved(old, place).ours.values():
        if saved.manifest:
            Earlier.of(saved).check(is_kept=is_kept)


def replacement(
    old: bytes,
    path: Path,
    new: Sequence[Sheet],
    kept: KeptRows,
    result: Result,
    kept_as: str | None,
) -> Replacement:
    place, data = Place(str(path)), workbook.render_sheets(new)
    if not old or is_untouched(old, place):
        if not any(row.cells for rows in kept.of.values() for row in rows.values()):
            return Replacement(data, [*kept.warnings(set())])
        old, kept_as = data, None
    saved, fresh, sheets = _Saved(old, place), loaded(data), {sheet.name: sheet for sheet in new}
    saved.add_missing(new, fresh)
    plans = {
        name: merge(own, sheets.get(name), kept.of[name], result, kept_as, saved.inputs)
        for name, own in saved.ours.items()
    }
    saved.update(plans, fresh)
    found = [
        own for plan in plans.values() for own in plan.warnings(f"the sheet '{RETIRED_SHEET}'")
    ]
    found += kept.warnings({(kept_as, name) for name in plans})
    is_marked = all(own.manifest for own in saved.ours.values())
    return Replacement(saved.packed(), found, backup="" if is_marked else UNMARKED)


class _Saved:
    """A workbook of ours that another program has saved."""

    def __init__(self, data: bytes, place: Place) -> None:
        self._place = place
        with _reading(place):
            package = Package(data, place)
            if not package.has_our_sheets():
                raise not_ours(place)
            package.check()
            manifests, self._book = package.manifests(), loaded(data)
            formulas = [*self._formulas()]
            results = loaded(data, results=True) if formulas else self._book
        self._results = {cell: results[cell.parent.title][cell.coordinate] for cell in formulas}
        """For each cell with a formula, one with its saved result."""
        self._copier = worksheets.Copier()
        for name in (name for name in manifests if name not in self._book.sheetnames):
            message = f"the sheet '{name}', which casewright wrote, was renamed or deleted"
            raise would_lose(message, place, f"undo that; or {FORCE}")
        names = manifests or self._book.sheetnames
        sheets = {name: self._sheet(name, manifests.get(name)) for name in names}
        self.ours = sheets if manifests else _by_layout(sheets)
        variables = self.ours.get("Variables")
        self.inputs = {row.cells.get(0, "") for row in variables.rows} if variables else None

    def _formulas(self) -> Iterator[Any]:
        for sheet in self._book.worksheets:
            yield from (cell for cell in cells_of(sheet).values() if cell.data_type == "f")

    def _sheet(self, name: str, manifest: Manifest | None) -> SavedSheet:
        place = replace(self._place, sheet=name)
        cells = defaultdict[int, dict[int, Any]](dict)
        for (number, column), cell in sorted(cells_of(self._book[name]).items()):
            if cell.value is not None or cell.comment or cell.hyperlink:
                cells[number][column - 1] = cell

        def text(cell: Any) -> str:
            if cell.value in _CONSTANTS and cell.data_type == "f":
                return str(cell.value == _CONSTANTS[0])
            value = self._results.get(cell, cell).value
            return "" if value is None else f"{value:.15g}" if type(value) is float else str(value)

        def row(number: int, own: Mapping[int, Any]) -> SavedRow:
            texts = {at: found for at, cell in own.items() if (found := text(cell))}
            formulas = {
                at for at, c in own.items() if c.data_type == "f" and c.value not in _CONSTANTS
            }
            remarks = formulas | {at for at, cell in own.items() if cell.comment or cell.hyperlink}
            is_struck = any(cell.font.strike for cell in own.values())
            return SavedRow(
                number, replace(place, line=number), texts, remarks, formulas, is_struck
            )

        return SavedSheet(place, [row(*pair) for pair in cells.items()], manifest)

    def add_missing(self, new: Sequence[Sheet], fresh: Any) -> None:
        """Copy the sheets that this workbook lacks from `fresh`, each after its neighbour there."""
        book, position = self._book, 0
        for sheet in new:
            if sheet.name not in self.ours:
                if sheet.name.casefold() in map(str.casefold, book.sheetnames):
                    message = "casewright now needs this name for a sheet of its own"
                    place = replace(self._place, sheet=sheet.name)
                    raise would_lose(message, place, f"rename yours; or {FORCE}")
                self._copier.sheet(fresh[sheet.name], book.create_sheet(sheet.name, position))
                self.ours[sheet.name] = self._sheet(sheet.name, Manifest.of(sheet))
            position = book.sheetnames.index(sheet.name) + 1

    def update(self, plans: Mapping[str, Merge], fresh: Any) -> None:
        """Bring our sheets, and the manifest, up to date with the workbook `fresh`."""
        book = self._book
        moves = {name.casefold(): worksheets.moves_of(plan) for name, plan in plans.items()}
        for name, plan in plans.items():
            if plan.retired:
                aside = (
                    book[RETIRED_SHEET]
                    if RETIRED_SHEET in book.sheetnames
                    else book.create_sheet(RETIRED_SHEET)
                )
                worksheets.retire(book[name], self._results, plan, aside)
        self._forget_stale_results(plans)
        self._follow(moves)
        for name, plan in plans.items():
            if own := moves[name.casefold()]:
                worksheets.rearrange(book[name], fresh[name], plan, own, self._copier)
            else:
                book.remove(book[name])
        theirs = [p for p in book.custom_doc_props if not p.name.startswith(workbook.PROPERTY)]
        book.custom_doc_props.props = [*theirs, *fresh.custom_doc_props]

    def _forget_stale_results(self, plans: Mapping[str, Merge]) -> None:
        """LibreOffice would show an outdated count as it was saved. Without one, it calculates."""
        if all(plan.changes_nothing() for plan in plans.values()):
            return
        steady = {(name, row) for name, plan in plans.items() for row in plan.steady_rows()}
        for cell in self._results:
            if not (isinstance(cell.value, str) and reads_only_row(cell.value, cell.row)):
                steady.discard((cell.parent.title, cell.row))
        self._results = {
            cell: result
            for cell, result in self._results.items()
            if (cell.parent.title, cell.row) in steady or cell.value in _CONSTANTS
        }

    def _follow(self, moves: Mapping[str, Moves | None]) -> None:
        """Make all that refers to our sheets refer to where their cells are about to go."""
        for cell in self._formulas():
            home = cell.parent.title
            own = moves.get(home.casefold(), True)
            if not own or (isinstance(own, Moves) and not own.row(cell.row)):
                continue
            with following(
                "the formula", Place(self._place.file, cell.row, None, home, cell.coordinate)
            ):
                if isinstance(array := cell.value, ArrayFormula):
                    array.text, array.ref = (
                        followed(t or "", home, moves) for t in (array.text, array.ref)
                    )
                elif isinstance(cell.value, str):
                    cell.value = followed(cell.value, home, moves)
        for owner in (self._book, *self._book.worksheets):
            for name in owner.defined_names.values():
                with following(f"the name '{name.name}'", self._place):
                    name.value = followed(name.value, "", moves)
        for sheet in self._book.worksheets:
            place = replace(self._place, sheet=sheet.title)
            if sheet.tables and sheet.title.casefold() in moves:
                message = "the cells are formatted as a table, which cannot be carried over"
                raise would_lose(message, place, f"convert the table to a range; or {FORCE}")
            if moves.get(sheet.title.casefold(), True):
                worksheets.move_rules(sheet, moves, place)
            with contextlib.suppress(Dangling):
                if sheet.print_area:
                    sheet.print_area = followed(sheet.print_area, "", moves, by_position=True)
            for link in (cell.hyperlink for cell in cells_of(sheet).values() if cell.hyperlink):
                with contextlib.suppress(Dangling):
                    link.location = link.location and followed(link.location, sheet.title, moves)

    def packed(self) -> bytes:
        book, results = self._book, defaultdict[str, dict[str, Any]](dict)
        present = {*self._formulas()}
        for cell, result in self._results.items():
            if cell in present:
                results[cell.parent.title][cell.coordinate] = result
        book.properties.modified, book.calculation.fullCalcOnLoad = _MERGED_AT, True
        selected = [sheet for sheet in book.worksheets if sheet.sheet_view.tabSelected]
        book.active = selected[0] if selected and selected[0].sheet_state == "visible" else 0
        return packed(book, results)


def _by_layout(sheets: Mapping[str, SavedSheet]) -> dict[str, SavedSheet]:
    """The sheets that are ours in a workbook that has no manifest."""
    subjects = {row.cells.get(0, "")[:31] for row in sheets["Summary"].rows}

    def is_ours(name: str, sheet: SavedSheet) -> bool:
        if (
            name in ("Cases", "Missing")
            or name in subjects
            or name.rpartition(" (")[0] in REPORT_SHEETS
        ):
            return unmarked.is_ours(sheet)
        headings = {text for row in sheet.top for text in row.cells.values()}
        return name in REPORT_SHEETS - {RETIRED_SHEET} and not headings.isdisjoint(_FIRST_HEADINGS)

    return {name: sheet for name, sheet in sheets.items() if is_ours(name, sheet)}
