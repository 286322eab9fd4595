"""One table of existing tests: which column is which, and the values in its cells."""

import re
from collections.abc import Collection, Sequence, Set

from casewright.core.diagnostics import Log
from casewright.core.types import Variable
from casewright.core.values import Value
from casewright.formats.cells import is_truth, parse_truth
from casewright.formats.tables import Row, Table
from casewright.formats.tables.columns import unit_of_column
from casewright.logic.column_evaluation import ValueColumn, rows_of
from casewright.model.decisions import Decision
from casewright.sources.base.cell_reader import CellReader
from casewright.sources.base.cell_values import as_typed
from casewright.sources.base.group_test_tables import unique_columns, without_columns
from casewright.sources.requirements.column_roles import ColumnRoles
from casewright.sources.requirements.existing_tests.actions import Actions
from casewright.sources.requirements.existing_tests.recorded_outcomes import RecordedOutcomes

_SAMPLE_ROWS = 200
_ACTION = re.compile(r"^(exp\b|expect|(re)?actions?$|response$)")
_RESULT = re.compile("expect|result|outcome|output")


class TestTable:
    def __init__(
        self,
        table: Table,
        names: Collection[str],
        subjects: Set[str],
        actions: Actions,
        headings: ColumnRoles,
        prefix: str,
        of_groups: Collection[int | None] = (),
        *,
        invalid: bool = False,
    ) -> None:
        """`prefix` goes before the id of a row that has none of its own.

        `of_groups` are the columns that have the outputs, or the inputs and rules of groups.
        """
        self.table, self._prefix = table, prefix
        self.columns = unique_columns(table, names)
        self._units = {i: unit_of_column(table, i, name) for name, i in self.columns.items()}
        # A variable that is named `case` or `expected` keeps its column.
        rest = without_columns(table, {*self.columns.values(), *of_groups})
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
        self.role_columns = self.requirement, self.case, self.expected, self.action
        self.recorded = RecordedOutcomes(without_columns(table, self.columns.values()))
        keys = {i: key for i, key in enumerate(rest.keys) if key and i != self.recorded.column}
        spare = {i: _sample(table, i) for i in keys if i not in self.role_columns[:3]}
        self._unread = [i for i, key in keys.items() if _RESULT.search(key) and i != self.action]
        self._unread += [i for i, texts in spare.items() if texts and all(map(is_truth, texts))]
        self._untraced = [i for i, texts in spare.items() if not texts.isdisjoint(subjects)]
        self._cells = CellReader(invalid=invalid)

    def id_of(self, row: Row) -> str:
        return row.label(self.case) or f"{self._prefix}{row.place.sheet or 'row'}-{row.number}"

    def outcome(self, row: Row) -> bool | None:
        """The outcome that the row expects, or None if it states none. Raises `InputError`."""
        if self.expected is None or not row.text(self.expected):
            return None
        return parse_truth(row.source(self.expected))

    def value(self, row: Row, variable: Variable) -> Value | None:
        """The variable's value in the row. None if the cell is bad, and `report` will say why."""
        column = self.columns[variable.name]
        return self._cells.input(row, column, variable, self._units[column])

    def inputs(self, row: Row, decision: Decision) -> dict[str, Value]:
        """The row's values of the decision's variables, without those whose cells are bad."""
        values = {variable.name: self.value(row, variable) for variable in decision.variables}
        return {name: value for name, value in values.items() if value is not None}

    def as_typed(self, row: Row, decision: Decision) -> dict[str, str]:
        """The row's quantities that are in other units than their variables."""
        if not (columns := [(v, self.columns[v.name]) for v in decision.variables if v.unit]):
            return {}
        typed = {v.name: as_typed(row.text(i), v, self._units[i]) for v, i in columns}
        return {name: text for name, text in typed.items() if text}

    def values_in(self, rows: Sequence[Row], variable: Variable) -> tuple[ValueColumn, int]:
        """The variable's values in `rows`, and the set of those rows that have one."""
        column = self.columns[variable.name]
        texts = [row.text(column) for row in rows]
        first_row = dict(zip(reversed(texts), reversed(rows), strict=True))
        read = {
            text: self.value(row, variable) if text else None
            for text, row in reversed(first_row.items())
        }
        read = {t: v if v is not None and v in variable.type else None for t, v in read.items()}
        filler = next((value for value in read.values() if value is not None), 0)
        values = [filler if (value := read[text]) is None else value for text in texts]
        return ValueColumn(values), rows_of(read[text] is not None for text in texts)

    def report(self, log: Log) -> None:
        """Logs the columns that are not read, and each bad text at its first cell in a column."""
        for column in self._unread[:1] if self.expected is None else ():
            heading = self.table.header.source(column)
            hint = f"if it holds the outcomes, give --column expected='{heading.text}'"
            log.warn("unused", f"the column '{heading.text}' is not checked", heading.place, hint)
        for column in self._untraced[:1] if self.requirement is None else ():
            heading = self.table.header.source(column)
            hint = f"to trace the tests by it, give --column requirement='{heading.text}'"
            log.warn("unused", f"the column '{heading.text}' is not read", heading.place, hint)
        self._cells.report(log)


def _action_column(table: Table, actions: Actions) -> int | None:
    """The column of expected actions. Under a vaguer heading, its cells must show that it is."""
    if (column := table.column("expected action", "expected actions", "then")) is not None:
        return column
    for column, key in enumerate(table.keys):
        texts = _sample(table, column)
        if _ACTION.search(key) and not all(map(is_truth, texts)) and actions.are_named_in(texts):
            return column
    return None


def _sample(table: Table, column: int) -> set[str]:
    return {row.text(column) for row in table.rows[:_SAMPLE_ROWS]} - {""}
