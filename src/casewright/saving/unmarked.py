"""Sheets that have no manifest, as release 0.1.0 wrote them: their layout tells what is ours.

An edit to one of our cells cannot be seen in them, so the caller keeps a copy of the file.
"""

import re
from collections import defaultdict
from collections.abc import Sequence, Set

from casewright.model.suites import Status
from casewright.reports.sheets.grids import Sheet
from casewright.reports.sheets.manifest import (
    CASE_ID,
    COVERED,
    STEP,
    Texts,
    canonical,
    canonical_row,
    case_keys,
    column_code,
    defining,
    row_checksum,
    row_key,
    texts,
    unique,
)
from casewright.saving.earlier import Earlier, SavedSheet

SUBJECTS = ("requirement id", "process name", "subject id")
_OF_CASES = {
    *SUBJECTS,
    *(CASE_ID, "scenario number", STEP, "event", "expected outcome", "expected action"),
    *("expected outputs", "other results", "also allowed", COVERED, "test verdict", "group"),
}
_OF_SUMMARY = {*Status, "action", "suite size", "score (%)", "group", "module"}
OF_TESTERS = re.compile(r"(?i).*\b(result|verdict|tester|tested|comment|remark|note|actual)s?\b.*")


def is_ours(sheet: SavedSheet) -> bool:
    """Whether it has the headings that all our sheets of cases have."""
    headings = {text for row in sheet.top for text in row.cells.values()}
    return sheet.holds_cases and not headings.isdisjoint(SUBJECTS)


def identified(
    saved: SavedSheet, new: Sheet | None, inputs: Set[str] | None
) -> tuple[Earlier, list[str]]:
    """The saved sheet with the keys of its rows, and the like keys of the rows of `new`.

    `inputs` are the variables that the workbook lists, if it lists them.
    """
    headings, rows = (unique(new.headings), texts(new)) if new else ([], [])
    if not saved.holds_cases:
        top = saved.rows[0].cells.values() if saved.rows else ()
        earlier = Earlier(saved, {*map(column_code, [*headings, *_OF_SUMMARY] if new else top)})
        earlier.keys = {row.number: row_key(earlier.own(row)) for row in earlier.rows}
        return earlier, [*map(row_key, rows)]
    known = {*headings, *_OF_CASES}
    columns = defining(headings) if COVERED in headings else set()
    former = _former_columns(Earlier(saved, {*map(column_code, known)}), rows, inputs)
    earlier = Earlier(saved, {*map(column_code, known | former)})
    columns = {*map(canonical, columns | former), "expected action"}
    keys = case_keys([canonical_row(earlier.own(row)) for row in earlier.rows], columns)
    earlier.keys = {row.number: key for row, key in zip(earlier.rows, keys, strict=True)}
    return earlier, case_keys([*map(canonical_row, rows)], columns)


def _former_columns(earlier: Earlier, new: Sequence[Texts], inputs: Set[str] | None) -> set[str]:
    """The columns of inputs and outputs that the new sheet no longer has.

    One that might also be the tester's is taken for ours, so that no result gets a changed case.
    """
    headings = earlier.headings
    fixed = ("scenario number", "event", "expected outcome", "expected action")
    start = max((headings.index(name) for name in fixed if name in headings), default=0)
    end = headings.index(COVERED) if COVERED in headings else 0
    unknown = [at for at in range(start + 1, end) if at not in earlier.ours]
    if STEP in headings:
        return {headings[at] for at in unknown if headings[at].startswith(("input ", "expected "))}
    if inputs is not None:
        return {headings[at] for at in unknown} & set(inputs)
    before, after = _by_subject([*map(earlier.own, earlier.rows)]), _by_subject(new)
    unchanged = {subject for subject, rows in before.items() if after.get(subject) == rows}

    def is_input(column: int) -> bool:
        """An input has a value in all rows of a subject or in none, and changes what it leaves."""
        filled = {(_subject(earlier.own(row)), column in row.cells) for row in earlier.rows}
        users = {subject for subject, is_filled in filled if is_filled}
        is_partial = any((subject, False) in filled for subject in users)
        return bool(users) and not is_partial and users.isdisjoint(unchanged)

    found = {
        headings[at] for at in unknown if is_input(at) and not OF_TESTERS.fullmatch(headings[at])
    }
    return found | {headings[at] for at in unknown if headings[at].startswith("expected ")}


def _subject(row: Texts) -> str:
    return canonical(next((row[name] for name in SUBJECTS if name in row), ""))


def _by_subject(rows: Sequence[Texts]) -> dict[str, list[str]]:
    checksums = defaultdict(list)
    for row in rows:
        checksums[_subject(row)].append(row_checksum(row))
    return {subject: sorted(own) for subject, own in checksums.items()}
