"""What a kept row without a checksum claims of its case, to see whether that is still so.

The reader of `--keep` has checked the row's values against the case. It passes over an input or
an action that the case no longer has.
"""

import re
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass

from casewright.formats.cells import is_truth
from casewright.reports.sheets.manifest import COVERED, Texts, canonical, defining, is_numeral
from casewright.saving.layout_inference import TESTER_HEADING
from casewright.saving.saved_sheets import SavedRow, SavedTable

_ACTION, _OUTCOME = "expected action", "expected outcome"
_ACTIONS = re.compile(r"expected[ _]actions?\W*")
_PLANNING = re.compile(r"(?i)no|nr|id|step|order|prio(rity)?|version|run|pass(ed)?|done|automated")


@dataclass(frozen=True, slots=True)
class RowClaims:
    """Which inputs a row says that its case has, and whether the case has an action."""

    columns: Set[str] = frozenset()
    """The columns in which the case had a value, without case or unit."""
    has_action: bool | None = None
    """Whether the case had an action. None if the row does not say."""

    def hold_for(self, new: Texts) -> bool:
        is_acting = canonical(new.get(_OUTCOME, "")) == canonical("true")
        if is_acting and self.has_action not in (None, _ACTION in new):
            return False
        return self.columns <= {*map(_bare_heading, new)}


def claims_by_row(
    table: SavedTable, read: Set[int | None], new: Sequence[str], subjects: Mapping[int, Set[str]]
) -> dict[int, RowClaims]:
    """The claims by row number. `subjects` has those that a row serves; `new`, the new headings."""
    rows = [row for row in table.sheet.rows if row.number in subjects]
    keys, is_ours = [*map(_bare_heading, table.headings)], COVERED in table.ours.values()
    action = next((n for n, key in enumerate(keys) if _ACTIONS.fullmatch(key)), None)
    if is_ours:
        names = defining(table.headings)
        columns = {n for n, heading in table.ours.items() if heading in names}
    else:
        # A table that gives every input in every row does not say which of them a case needs.
        known = {n for n, key in enumerate(keys) if n in read and key in map(_bare_heading, new)}
        columns = known - _always_filled(rows, known) | _former_inputs(table, rows, read)
    columns -= {action}
    used = {
        subject: _always_filled([row for row in rows if subject in subjects[row.number]], columns)
        for subject in set[str]().union(*subjects.values())
    }

    def claims(row: SavedRow) -> RowClaims:
        needed = set.intersection(*(used[subject] for subject in subjects[row.number]))
        is_blank = action is not None and is_ours and not table.sheet.manifest
        has_action = True if action in row.cells else False if is_blank else None
        return RowClaims({keys[n] for n in needed}, has_action)

    return {row.number: claims(row) for row in rows}


def _bare_heading(heading: str) -> str:
    """A heading without its letter case or unit."""
    return re.sub(r"\s+[(\[].*", "", canonical(heading)).casefold()


def _always_filled(rows: Sequence[SavedRow], columns: Iterable[int]) -> set[int]:
    return {column for column in columns if all(column in row.cells for row in rows)}


def _former_inputs(table: SavedTable, rows: Sequence[SavedRow], read: Set[int | None]) -> set[int]:
    """The columns of numbers or truth values that stand, unread, among those that are read."""
    last_read = max(filter(None, read), default=0)
    return {
        column
        for column, heading in enumerate(table.headings[:last_read])
        if column not in read
        and _bare_heading(heading).replace(".", "_").isidentifier()
        and not TESTER_HEADING.fullmatch(heading)
        and not _PLANNING.fullmatch(heading.strip("."))
        and all(is_truth(t) or is_numeral(t) for row in rows if (t := row.cells.get(column)))
    }
