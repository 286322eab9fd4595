"""What a kept row without a checksum says of its case, to see whether the case is still that.

The reader of `--keep` has checked the row's values against the case. It passes over an input or
an action that the case no longer has.
"""

import re
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass

from casewright.formats.cells import is_truth
from casewright.reports.sheets.manifest import COVERED, Texts, canonical, defining, is_numeral
from casewright.saving.earlier import Earlier, SavedRow
from casewright.saving.unmarked import OF_TESTERS

_ACTION, _OUTCOME = "expected action", "expected outcome"
_ACTIONS = re.compile(r"expected[ _]actions?\W*")
_OF_PLANS = re.compile(r"(?i)no|nr|id|step|order|prio(rity)?|version|run|pass(ed)?|done|automated")


@dataclass(frozen=True, slots=True)
class Stated:
    columns: Set[str] = frozenset()
    """The columns in which the case had a value, by `_key`."""
    has_action: bool | None = None
    """None if the row does not say."""

    def fits(self, new: Texts) -> bool:
        is_acting = canonical(new.get(_OUTCOME, "")) == canonical("true")
        if is_acting and self.has_action not in (None, _ACTION in new):
            return False
        return self.columns <= {*map(_key, new)}


def of_rows(
    earlier: Earlier, read: Set[int | None], new: Sequence[str], subjects: Mapping[int, Set[str]]
) -> dict[int, Stated]:
    """By row number. `subjects` has those that each row serves, and `new` the new headings."""
    rows = [row for row in earlier.sheet.rows if row.number in subjects]
    keys, is_ours = [*map(_key, earlier.headings)], COVERED in earlier.ours.values()
    action = next((at for at, key in enumerate(keys) if _ACTIONS.fullmatch(key)), None)
    if is_ours:
        names = defining(earlier.headings)
        columns = {at for at, heading in earlier.ours.items() if heading in names}
    else:
        # A table that gives every input in every row does not say which of them a case needs.
        known = {at for at, key in enumerate(keys) if at in read and key in map(_key, new)}
        columns = known - _filled(rows, known) | _former_inputs(earlier, rows, read)
    columns -= {action}
    used = {
        subject: _filled([row for row in rows if subject in subjects[row.number]], columns)
        for subject in set[str]().union(*subjects.values())
    }

    def stated(row: SavedRow) -> Stated:
        needed = set.intersection(*(used[subject] for subject in subjects[row.number]))
        is_blank = action is not None and is_ours and not earlier.sheet.manifest
        has_action = True if action in row.cells else False if is_blank else None
        return Stated({keys[at] for at in needed}, has_action)

    return {row.number: stated(row) for row in rows}


def _key(heading: str) -> str:
    """A heading without its letter case or unit."""
    return re.sub(r"\s+[(\[].*", "", canonical(heading)).casefold()


def _filled(rows: Sequence[SavedRow], columns: Iterable[int]) -> set[int]:
    return {at for at in columns if all(at in row.cells for row in rows)}


def _former_inputs(earlier: Earlier, rows: Sequence[SavedRow], read: Set[int | None]) -> set[int]:
    """The columns of numbers or truth values that stand, unread, among those that are read."""
    known = [at for at in read if at is not None]
    return {
        at
        for at, heading in enumerate(earlier.headings[: max(known, default=0)])
        if at not in read
        and _key(heading).replace(".", "_").isidentifier()
        and not (OF_TESTERS.fullmatch(heading) or _OF_PLANS.fullmatch(heading.strip(".")))
        and all(is_truth(text) or is_numeral(text) for row in rows if (text := row.cells.get(at)))
    }
