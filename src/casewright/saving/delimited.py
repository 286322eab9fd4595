"""Regenerates a CSV file of cases around what a tester has entered in it."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from casewright.core.diagnostics import InputError, Log, Place
from casewright.core.values import listed
from casewright.formats.cells import escape_formula
from casewright.model.result import Result
from casewright.reports.sheets import csv_file
from casewright.reports.sheets.grids import CHECKSUM, Sheet
from casewright.reports.sheets.manifest import Manifest, is_numeral, row_checksum, texts, unique
from casewright.runtime.files import decode, read_bytes
from casewright.saving import unmarked
from casewright.saving.earlier import Earlier, SavedRow, SavedSheet
from casewright.saving.kept import KeptRows
from casewright.saving.merging import WHY_RETIRED, Merge, merge
from casewright.saving.outcome import UNMARKED, Replacement, not_ours, would_lose

_SEPARATORS = ",;\t|"


def check(old: bytes, place: Place, encoding: str | None, *, is_kept: bool) -> None:
    """Raises `InputError` if `old` is not ours, or has edits that cannot be carried over."""
    if (saved := _cases(_text(old, place, encoding, Log()), place)).manifest:
        Earlier.of(saved).check(is_kept=is_kept)


def has_entries(old: bytes, place: Place) -> bool:
    """Whether `old` is a table of ours in which a tester may have columns."""
    try:
        saved = _cases(_text(old, place, None, Log()), place)
    except InputError:
        return False
    return not saved.manifest or any(map((own := Earlier.of(saved)).is_annotated, own.rows))


def replacement(
    old: bytes, path: Path, new: Sheet, kept: KeptRows, result: Result, kept_as: str | None
) -> Replacement:
    place, log = Place(str(path)), Log()
    if not old and not kept.of:
        return Replacement(csv_file.render_sheet(new), [*kept.warnings(set())])
    text = _text(old or csv_file.render_sheet(new), place, result.settings.get("encoding"), log)
    saved = _cases(text, place)
    plan = merge(saved, new, kept.of[new.name], result, kept_as)
    aside = path.with_name(f"{path.stem}.retired{path.suffix}")
    return Replacement(
        csv_file.encoded(_rows(plan, new)),
        [*plan.warnings(str(aside)), *kept.warnings({(kept_as, None)})],
        backup="its encoding had to be guessed" if [*log] else _doubt(plan, new),
        companions={aside: _retired(plan, aside)} if plan.retired else {},
    )


def _doubt(plan: Merge, new: Sheet) -> str:
    """Why the merged file may lack something that was typed, if it may."""
    earlier = plan.earlier
    now = {*map(row_checksum, texts(new))}
    is_within = all(row_checksum(earlier.own(row)) in now for row in earlier.rows)
    if earlier.sheet.manifest or is_within:
        return ""
    gone = [f"'{heading}'" for heading in earlier.ours.values() if heading not in new.headings]
    return f"{UNMARKED}; taken for its own, and left out: {listed(gone)}" if gone else UNMARKED


def _text(data: bytes, place: Place, encoding: str | None, log: Log) -> str:
    """`--encoding` is for the sources, so it only helps where the file is not Unicode."""
    try:
        text = decode(data, place, None, log)
        return decode(data, place, encoding, log) if encoding and [*log] else text
    except InputError:
        raise not_ours(place) from None


def _split(text: str, separator: str, place: Place) -> Iterator[SavedRow]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, strict=True)
    line = 1
    try:
        for number, cells in enumerate(reader, 1):
            if filled := {at: cell for at, cell in enumerate(cells) if cell}:
                yield SavedRow(number, replace(place, line=line), filled)
            line = reader.line_num + 1
    except csv.Error as error:
        message = f"the row cannot be split into cells: {error}"
        raise would_lose(message, replace(place, line=line)) from None


def _readings(text: str, place: Place) -> Iterator[list[SavedRow]]:
    """The rows under each separator that can split them. Raises `InputError` at the end."""
    failure = not_ours(place)
    for separator in sorted(_SEPARATORS, key=text[:2000].count, reverse=True):
        try:
            yield [*_split(text, separator, place)]
        except InputError as error:
            failure = error if failure.diagnostic.place == place else failure
    raise failure


def _cases(text: str, place: Place) -> SavedSheet:
    sheets = (SavedSheet(place, rows, None) for rows in _readings(text, place))
    saved = next(filter(unmarked.is_ours, sheets))
    columns = [at for row in saved.top for at, cell in row.cells.items() if cell == CHECKSUM]
    cells = [row.cells[at] for at in columns[:1] for row in saved.rows if at in row.cells]
    return replace(saved, manifest=Manifest.from_cells(cells[1:]))


def _rows(plan: Merge, new: Sheet) -> Iterator[Sequence[str]]:
    earlier, columns = plan.earlier, plan.columns

    def saved(row: SavedRow | None) -> list[str]:
        return [row.cells.get(c.old, "") if row and c.old is not None else "" for c in columns]

    for title in (row for row in earlier.sheet.rows if row.number < earlier.header.number):
        yield [title.cells.get(at, "") for at in range(max(len(columns), max(title.cells) + 1))]
    headings = zip(columns, saved(earlier.header), strict=True)
    yield [
        escape_formula(c.heading if c.new is None else new.headings[c.new])
        if c.old is None
        else text
        for c, text in headings
    ]
    for at, row in enumerate(new.rows):
        cells = saved(plan.sources.get(at))
        for column, text in plan.entries.get(at, {}).items():
            cells[column] = text if is_numeral(text) else escape_formula(text)
        yield [
            cell if column.new is None else csv_file.cell_text(row.get(column.new))
            for column, cell in zip(columns, cells, strict=True)
        ]
    yield from map(saved, earlier.notes)


def _retired(plan: Merge, path: Path) -> bytes:
    """The file of retired results, with those of `plan` at its end."""
    place, rows = Place(str(path)), [{0: WHY_RETIRED}]
    if path.exists():
        readings = _readings(_text(read_bytes(path, Log()), place, None, Log()), place)
        saved = next(own for own in readings if own and WHY_RETIRED in own[0].cells.values())
        rows = [dict(row.cells) for row in saved]
    columns = {heading: at for at, heading in rows[0].items()}
    width = 1 + max(map(max, rows))
    headings = unique([WHY_RETIRED, *plan.earlier.headings])[1:]
    for heading in (headings[at] for at in plan.earlier.used):
        if heading not in columns and heading != CHECKSUM:
            columns[heading], rows[0][width], width = width, heading, width + 1
    for row, why in plan.retired:
        cells = {headings[at]: text for at, text in row.cells.items()}
        cells[WHY_RETIRED] = why
        placed = {columns[heading]: text for heading, text in cells.items() if heading != CHECKSUM}
        rows += [placed] * (placed not in rows)  # As after a run that could not write the cases.
    return csv_file.encoded([row.get(at, "") for at in range(width)] for row in rows)
