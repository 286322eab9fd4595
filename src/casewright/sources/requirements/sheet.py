"""One table of existing tests: which column is which, and the values in its cells."""

import re
from collections import Counter
from collections.abc import Collection, Sequence, Set
from dataclasses import replace
from typing import cast

from casewright.core.diagnostics import Diagnostic, InputError, Log, Source, refusal
from casewright.core.types import Variable
from casewright.core.values import Value, counted
from casewright.formats.cells import DASHES, is_truth, is_unnamed, parse_truth, parse_value
from casewright.formats.tables import Row, Table
from casewright.formats.tables.columns import variable_columns
from casewright.sources.requirements.actions import Actions
from casewright.sources.requirements.column_evaluation import Column, rows_of
from casewright.sources.requirements.columns import OWN_HEADINGS
from casewright.sources.requirements.headings import Headings

_SAMPLE_ROWS = 200
_ACTION = re.compile(r"^(exp\b|expect|(re)?actions?$|response$)")
_RESULT = re.compile("expect|result|outcome|output")


class Sheet:
    def __init__(
        self,
        table: Table,
        names: Collection[str],
        subjects: Set[str],
        actions: Actions,
        headings: Headings,
        prefix: str,
    ) -> None:
        """`prefix` goes before the id of a row that has none of its own."""
        self.table, self._prefix = table, prefix
        self.columns = _one_column_each(table, names)
        # A variable that is named `case` or `expected` keeps its column.
        taken = set(self.columns.values())
        cells = ["" if at in taken else cell for at, cell in enumerate(table.header.cells)]
        rest = replace(table, header=replace(table.header, cells=cells))
        self.requirement, self.case, self.expected = (
            headings.column(rest, role) for role in ("requirement", "case", "expected")
        )
        if (plain := rest.column("id")) is not None and plain not in (self.requirement, self.case):
            if self.requirement is None and any(row.label(plain) in subjects for row in table.rows):
                self.requirement = plain
            elif self.case is None:
                self.case = plain
        self.action = _action_column(rest, actions)
        self.expected = None if self.expected == self.action else self.expected
        self._unread = [
            at for at, key in enumerate(rest.keys) if _RESULT.search(key) and at != self.action
        ]
        spare = {at for at, key in enumerate(rest.keys) if key} - {
            self.requirement,
            self.case,
            self.expected,
        }
        texts = {
            at: {row.text(at) for row in table.rows[:_SAMPLE_ROWS]} - {""} for at in sorted(spare)
        }
        self._unread += [at for at, own in texts.items() if own and all(map(is_truth, own))]
        self._untraced = [at for at, own in texts.items() if not own.isdisjoint(subjects)]
        self._values: dict[tuple[int, Variable, str], Value | Diagnostic] = {}
        self._complaints: dict[tuple[int, str], Diagnostic] = {}
        self._complained: set[tuple[int, str, int]] = set()

    def id_of(self, row: Row) -> str:
        return row.label(self.case) or f"{self._prefix}{row.place.sheet or 'row'}-{row.number}"

    def outcome(self, row: Row) -> bool | None:
        """What the row expects, if it says. Raises `InputError`."""
        stated = self.expected is not None and row.text(self.expected)
        return (
            parse_truth(row.source(self.expected)) if stated and self.expected is not None else None
        )

    def value(self, row: Row, variable: Variable) -> Value | None:
        """None if the cell does not hold one of the variable's values; `report` will say why."""
        column = self.columns[variable.name]
        key = column, variable, row.text(column)
        if (found := row.fault(column) or self._values.get(key)) is None:
            found = self._values[key] = _read(row.source(column), variable)
            if not isinstance(found, Diagnostic) and is_unnamed(found, variable.type):
                message = (
                    f"no requirement names '{found}', so it counts as another value of `{variable}`"
                )
                hint, place = (
                    "declare the variable, to have slips refused",
                    row.source(column).place,
                )
                warning = Diagnostic("unknown-name", message, place, hint, "warning")
                self._complaints.setdefault((column, message), warning)
        if not isinstance(found, Diagnostic):
            return found
        self._complaints.setdefault((column, found.message), found)
        self._complained.add((column, found.message, row.number))
        return None

    def column(self, rows: Sequence[Row], variable: Variable) -> tuple[Column, int]:
        """The variable's values in `rows`, and the set of those rows that have one."""
        at = self.columns[variable.name]
        texts = [row.text(at) for row in rows]
        example = dict(zip(reversed(texts), reversed(rows), strict=True))
        read = {
            text: self.value(row, variable) if text else None
            for text, row in reversed(example.items())
        }
        filler = next((each for each in read.values() if each is not None), 0)
        values = [filler if read[text] is None else read[text] for text in texts]
        return Column(cast(list[Value], values)), rows_of(read[text] is not None for text in texts)

    def report(self, log: Log) -> None:
        """Each bad text once for each column, at the first cell that has it."""
        for at in self._unread[:1] if self.expected is None else ():
            heading = self.table.header.source(at)
            hint = f"if it holds the outcomes, give --column expected='{heading.text}'"
            log.warn("unused", f"the column '{heading.text}' is not checked", heading.place, hint)
        for at in self._untraced[:1] if self.requirement is None else ():
            heading = self.table.header.source(at)
            hint = f"to trace the tests by it, give --column requirement='{heading.text}'"
            log.warn("unused", f"the column '{heading.text}' is not read", heading.place, hint)
        counts = Counter(key[:2] for key in self._complained)
        for key, diagnostic in self._complaints.items():
            more = f" (and {counted(counts[key] - 1, 'more such cell')})" if counts[key] > 1 else ""
            log.add(replace(diagnostic, message=diagnostic.message + more))


def _action_column(table: Table, actions: Actions) -> int | None:
    """The column of expected actions. Under a vaguer heading, its cells must show that it is."""
    if (column := table.column("expected action", "expected actions", "then")) is not None:
        return column
    for at, key in enumerate(table.keys):
        texts = {row.text(at) for row in table.rows[:_SAMPLE_ROWS]} - {""}
        if _ACTION.search(key) and not all(map(is_truth, texts)) and actions.are_named_in(texts):
            return at
    return None


def _one_column_each(table: Table, names: Collection[str]) -> dict[str, int]:
    for name, (_, *others) in (found := variable_columns(table, names, OWN_HEADINGS)).items():
        if others:
            place = table.header.source(others[0]).place
            raise refusal("header", f"two columns are headed '{name}'", place, "rename one")
    return {name: columns[0] for name, columns in found.items()}


def _read(source: Source, variable: Variable) -> Value | Diagnostic:
    if source.text in ("", *DASHES):
        hint = "a condition that is skipped still needs a value"
        return Diagnostic("value", f"the row gives '{variable.name}' no value", source.place, hint)
    try:
        value = parse_value(source, variable.type)
    except InputError as error:
        return error.diagnostic
    if value in variable.type:
        return value
    message = f"'{source.text}' is outside `{variable}`, so the row does not count"
    hint = "declare the variable, if that guess is wrong" if variable.inferred else ""
    return Diagnostic("outside", message, source.place, hint, "warning")
