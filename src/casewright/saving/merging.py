"""Decides where each of a tester's cells goes in a regenerated sheet, in either format."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field

from casewright.core.diagnostics import Diagnostic, SourceText
from casewright.formats.cells import is_truth, parse_truth
from casewright.model.result import Result
from casewright.reports.sheets.grids import Sheet
from casewright.reports.sheets.manifest import (
    CASE_ID,
    COVERED,
    Manifest,
    Texts,
    canonical,
    canonical_row,
    defining,
    texts,
    unique,
)
from casewright.saving import unmarked
from casewright.saving.earlier import Earlier, SavedRow, SavedSheet
from casewright.saving.kept import KeptRow, line_of
from casewright.saving.outcome import FORCE, no_longer_applies, would_lose

WHY_RETIRED = "why retired"
_SUBJECT = "requirement id"
_GONE = "the case has changed, or is no longer needed"
_CHANGED = "the row has changed, or is gone"
_REMOVED = "the sheet is no longer written"
_REWRITTEN = "the case is kept, but some of these cells were written anew"
_OVERRULED = "the table of --keep has another entry for this case"
_OBLIGATION_IDS = re.compile(r"([^\s\d]*\d\S* ?)*+")


@dataclass(frozen=True, slots=True)
class Column:
    """A column of the merged sheet. It is the tester's unless it is in the new one."""

    heading: str
    old: int | None = None
    new: int | None = None


@dataclass(slots=True)
class Merge:
    earlier: Earlier
    new: Sheet | None
    """None if the sheet is no longer written."""
    columns: list[Column] = field(default_factory=list)
    sources: dict[int, SavedRow] = field(default_factory=dict)
    """For the index of a new row, the saved row that it continues."""
    entries: dict[int, dict[int, str]] = field(default_factory=dict)
    """For the index of a new row, the cells that `--keep` brings, by merged column."""
    retired: list[tuple[SavedRow, str]] = field(default_factory=list)
    """The rows to put aside, each with the reason."""

    def steady_rows(self) -> set[int]:
        """The numbers of the saved rows in which no cell gets another value."""
        rows = texts(self.new) if self.new else []
        return {
            row.number
            for at, row in self.sources.items()
            if canonical_row(self.earlier.own(row)) == canonical_row(rows[at])
            and not self.entries.get(at)
        }

    def changes_nothing(self) -> bool:
        """Whether each row stays where it is, and as it is."""
        size, first = len(self.new.rows) if self.new else -1, self.earlier.header.number + 1
        rows = [row for row in self.earlier.rows if not self.earlier.is_placeholder(row)]
        is_still = all(row.number == first + at for at, row in self.sources.items())
        return is_still and len(rows) == len(self.steady_rows()) == size

    def warnings(self, where: str) -> Iterator[Diagnostic]:
        for why in dict.fromkeys(why for _, why in self.retired):
            labels = [self.earlier.label(row) for row, own in self.retired if own == why]
            hint = f"{why}; the rows are now in {where}"
            yield no_longer_applies(labels, self.earlier.sheet.place, hint)


def merge(
    saved: SavedSheet,
    new: Sheet | None,
    kept: Mapping[int, KeptRow],
    result: Result,
    kept_as: str | None,
    inputs: Set[str] | None = None,
) -> Merge:
    """`kept_as` is the name by which `--keep` read this very file, if it did."""
    if saved.manifest:
        earlier = Earlier.of(saved)
        earlier.check(is_kept=bool(kept_as))
        keys = [key for _, key in Manifest.of(new).keys] if new else []
        changed = saved.manifest.in_other_units(result.suites)
    else:
        earlier, keys = unmarked.identified(saved, new, inputs)
        changed = set()
    plan, rows = Merge(earlier, new, _columns(earlier, new)), texts(new) if new else []
    lines = {line_of(row.place): at for at, row in sorted(kept.items(), reverse=True)}
    for row in earlier.rows:
        if (at := lines.get((kept_as, row.place.sheet, row.place.line))) is not None:
            if not saved.manifest and not _is_within(_case_of(earlier, row), rows[at]):
                kept = {other: own for other, own in kept.items() if other != at}
                continue
            plan.sources[at] = row
            if row.number not in earlier.keys and not _is_within(earlier.own(row), rows[at]):
                plan.retired.append((row, _REWRITTEN))
    open_keys = {at: key for at, key in enumerate(keys) if rows[at].get(_SUBJECT) not in changed}
    _match(plan, open_keys, rows, skips_struck=bool(kept_as))
    continued = {row.number for row in plan.sources.values()}
    for row in (*earlier.rows, *([] if new else earlier.notes)):
        is_edited = row.number not in earlier.keys and not earlier.is_placeholder(row)
        if row.number not in continued and (is_edited or earlier.is_annotated(row)):
            _require_whole_run(earlier, row, result)
            plan.retired.append((row, _GONE if saved.holds_cases else _CHANGED))
    if not new:
        above = [row for row in saved.rows if row.number < earlier.header.number]
        header = [earlier.header] if earlier.header.remarks else []
        plan.retired += [(row, _REMOVED) for row in (*above, *header)]
    _bring(plan, kept, kept_as)
    return plan


def _columns(earlier: Earlier, new: Sheet | None) -> list[Column]:
    """The saved columns in their order. A new one follows its neighbour in the new sheet."""
    headings = unique(new.headings) if new else []
    index = {canonical(heading): at for at, heading in enumerate(headings)}
    columns = []
    for old, heading in enumerate(earlier.headings):
        if old not in earlier.ours and canonical(heading) in index:
            message = f"casewright now needs the heading '{heading}' for a column of its own"
            raise would_lose(message, earlier.header.at(old), f"rename yours; or {FORCE}")
        if old not in earlier.ours or canonical(heading) in index:
            columns.append(Column(heading, old, index.get(canonical(heading))))
    for at, heading in enumerate(headings):
        order = [column.new for column in columns]
        if at not in order:
            columns.insert(order.index(at - 1) + 1 if at else 0, Column(heading, new=at))
    return columns


def _match(
    plan: Merge, keys: Mapping[int, str], rows: Sequence[Texts], *, skips_struck: bool
) -> None:
    """Pair the rows that have the same key. Of cases that are alike, those with the same id."""
    earlier, free = plan.earlier, defaultdict[str, list[int]](list)
    for at in sorted(keys.keys() - plan.sources.keys()):
        free[keys[at]].append(at)
    taken = {row.number for row in plan.sources.values()}
    for by_id in (True, False):
        for row in earlier.rows:
            if row.number in taken or (skips_struck and row.is_struck):
                continue
            alike, id = free[earlier.keys.get(row.number, "")], earlier.own(row).get(CASE_ID)
            if fitting := [at for at in alike if not by_id or rows[at].get(CASE_ID) == id]:
                alike.remove(fitting[0])
                taken.add(row.number)
                plan.sources[fitting[0]] = row


def _case_of(earlier: Earlier, row: SavedRow) -> Texts:
    """The cells of ours that say what the case is."""
    columns = defining([*map(canonical, earlier.headings)])
    return {name: text for name, text in canonical_row(earlier.own(row)).items() if name in columns}


def _is_within(edited: Texts, new: Texts) -> bool:
    """Whether the new row says all that an edited one does, apart from what it covers."""

    def meaning(text: str) -> object:
        return parse_truth(SourceText(text)) if is_truth(text) else text

    now = canonical_row(new)
    return all(
        meaning(text) == meaning(now.get(heading, ""))
        or (heading == COVERED and _OBLIGATION_IDS.fullmatch(text))
        for heading, text in canonical_row(edited).items()
    )


def _require_whole_run(earlier: Earlier, row: SavedRow, result: Result) -> None:
    """A slip in a source, or `--only`, does not make the results of a subject obsolete."""
    own = earlier.own(row)
    subject = next((own[name] for name in unmarked.SUBJECTS if name in own), "")
    has_errors = any(diagnostic.severity == "error" for diagnostic in result.diagnostics)
    if not (subject and (has_errors or "only" in result.settings)):
        return
    if all(canonical(suite.subject) != canonical(subject) for suite in result.suites):
        message = f"there are entries for {subject}, which this run has left out"
        mend = "mend the errors" if has_errors else "leave out --only"
        raise would_lose(message, row.at(0), f"{mend}; or {FORCE}")


def _bring(plan: Merge, kept: Mapping[int, KeptRow], kept_as: str | None) -> None:
    """Add the tester's cells from the tables of `--keep`."""
    theirs = {c.heading: at for at, c in enumerate(plan.columns) if c.new is None}
    for at, row in sorted(kept.items()):
        source = plan.sources.get(at)
        if source and line_of(row.place) == (kept_as, source.place.sheet, source.place.line):
            continue
        entries, is_overruled = plan.entries.setdefault(at, {}), False
        for heading, text in row.cells.items():
            if heading not in theirs:
                theirs[heading] = len(plan.columns)
                plan.columns.append(Column(heading))
            old = plan.columns[theirs[heading]].old
            saved = source.cells.get(old, "") if source and old is not None else ""
            if text and canonical(text) != canonical(saved):
                entries[theirs[heading]] = text
                is_overruled |= bool(saved)
        if source and is_overruled:
            plan.retired.append((source, _OVERRULED))
