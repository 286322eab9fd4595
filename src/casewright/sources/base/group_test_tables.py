"""Reads the rows of a table as tests of groups of rules.

A row is traced to a group by its name or by the ids of its rules. A row that is traced to nothing
serves each group whose inputs it fills in.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from casewright.core.diagnostics import Log, refusal, suggestion
from casewright.core.types import Variable
from casewright.core.values import Value, listed
from casewright.formats.cell_quoting import DASHES
from casewright.formats.cells import parse_truth, unescape_formula
from casewright.formats.tables import Row, Table, heading_key, id_key, read_tables
from casewright.formats.tables.columns import unit_of_column, variable_columns, without_unit
from casewright.logic.rule_groups.hit_policies import inputs_of
from casewright.model.kept_tables import TableOfTests
from casewright.model.rule_groups import RuleGroup
from casewright.sources.base.cell_reader import CellReader
from casewright.sources.base.cell_values import CellDecoder, as_typed, decode_cell
from casewright.sources.base.group_tests import GroupTests
from casewright.sources.base.output_columns import OutputColumn, OutputColumns
from casewright.sources.base.stated_tests import StatedTest

RESERVED = {"requirement id", "case id", "expected outcome", "expected action"}
"""The headings that `generate` writes beside those of the variables."""
COLUMNS_HINT = "tests need a column for each variable, headed with its name"
_NO_READING = ("n/a", "n.a.", "na", "not run", "skipped", "blocked", "tbd", "?", *DASHES)
"""What a tester puts for the actual outputs of a test that is marked as not run."""
_HEADINGS = {
    "case": ("case id", "case", "test id", "test case id", "test case", "test", "id"),
    "group": ("group", "group name", "table", "decision"),
    "rules": ("rules", "rule", "rule id", "rule ids"),
    "expected": ("expected outcome", "outcome"),
}
RoleFinder = Callable[[Table, str], int | None]
"""Gives a table's column for the role `case`, `requirement` or `expected`, if it has one."""


def read_tests(path: Path, names: Iterable[str], encoding: str | None, log: Log) -> list[Table]:
    """The tables in a file that have a column for one of the variables `names`."""
    wanted = set(map(heading_key, names))

    def is_header(keys: Set[str]) -> bool:
        is_ours = keys >= RESERVED - {"expected action"} or keys >= {"case id", "group", "rules"}
        return is_ours or any(key in wanted or without_unit(key) in wanted for key in keys)

    return read_tables(path, is_header, COLUMNS_HINT, encoding=encoding, log=log, of_tests=True)


def unique_columns(table: Table, names: Collection[str]) -> dict[str, int]:
    """The column of each variable that has one. Raises `InputError` if one has two."""
    for name, (_, *others) in (by_name := variable_columns(table, names, RESERVED)).items():
        if others:
            place = table.header.source(others[0]).place
            raise refusal("header", f"two columns are headed '{name}'", place, "rename one")
    return {name: columns[0] for name, columns in by_name.items()}


def without_columns(table: Table, columns: Collection[int | None]) -> Table:
    """The table with no headings over these columns."""
    cells = ["" if i in columns else cell for i, cell in enumerate(table.header.cells)]
    return replace(table, header=replace(table.header, cells=cells))


class _GroupColumns(NamedTuple):
    inputs: Sequence[Variable]
    absent: list[str]
    """The inputs that have no column."""
    expected: Mapping[str, OutputColumn]
    actual: Mapping[str, OutputColumn]


class GroupTestTable:
    """One table of tests. A source that has only groups just calls `read`."""

    def __init__(
        self,
        table: Table,
        tests: GroupTests,
        *,
        prefix: str = "",
        decode: CellDecoder = decode_cell,
        find_role: RoleFinder = lambda table, role: None,
        others: Sequence[RuleGroup] = (),
    ) -> None:
        """`prefix` starts the id of a row that has none. Raises `InputError`.

        `others` may have columns for their inputs and outputs, but their rows are not read.
        """
        self.table, self._tests, self._prefix = table, tests, prefix
        self._cells, groups = CellReader(decode, invalid=tests.invalid), (*tests.groups, *others)
        inputs = {group.name: inputs_of(group) for group in groups}
        names = {variable.name for variables in inputs.values() for variable in variables}
        self._inputs = unique_columns(table, names)
        self._units = {name: unit_of_column(table, i, name) for name, i in self._inputs.items()}
        outputs = dict.fromkeys(output.name for group in groups for output in group.outputs)
        self._outputs = OutputColumns(table, outputs, {*self._inputs.values()}, names)
        self._columns = {
            group.name: _GroupColumns(
                inputs[group.name],
                [v.name for v in inputs[group.name] if v.name not in self._inputs],
                self._outputs.of("expected", group.outputs),
                self._outputs.of("actual", group.outputs),
            )
            for group in groups
        }
        self.results = {c.position for of in self._columns.values() for c in of.actual.values()}
        """The columns in which a tester records what happened."""
        self.results |= {self._outputs.verdict} if self._outputs.verdict is not None else set()
        expected = {c.position for of in self._columns.values() for c in of.expected.values()}
        self.variable_columns = {*self._inputs.values(), *expected, *self.results}
        rest = without_columns(table, self.variable_columns)
        self._case, self._outcome = (
            rest.column(*_HEADINGS[role]) if (found := find_role(rest, role)) is None else found
            for role in ("case", "expected")
        )
        self._group = rest.column(*_HEADINGS["group"])
        tracing = find_role(rest, "requirement"), rest.column(*_HEADINGS["rules"])
        self._tracing = [column for column in dict.fromkeys(tracing) if column is not None]
        self._by_id = {
            id_key(r.subject): (g, r.subject) for g in tests.groups for r in g.every_rule
        }
        self._by_name = {id_key(group.name): group for group in tests.groups}
        is_plain_id = not self._tracing and self._case is not None and rest.keys[self._case] == "id"
        if is_plain_id and any(id_key(row.label(self._case)) in self._by_id for row in table.rows):
            self._tracing, self._case = [rest.keys.index("id")], None
        roles = self._case, self._outcome, self._group, *self._tracing
        self._read_columns = {*self.variable_columns, *roles}
        self.traced: set[int] = set()
        """The numbers of the rows that are traced to groups, and to nothing else."""
        self.served: set[int] = set()
        """The numbers of the rows that serve some group."""

    def read(self) -> None:
        """Adds the table's tests, and logs the rows and columns that serve no group."""
        self.read_rows(is_alone=True)
        self._tests.tables.append(self.as_kept())

    def as_kept(self, read: Set[int | None] = frozenset()) -> TableOfTests:
        """The table with the columns that are understood, which include those `read` by others."""
        table = self.table
        return TableOfTests(table.header, table.rows, self._read_columns | read, self.results)

    def read_rows(self, *, is_alone: bool) -> None:
        """Adds the rows that serve groups. Unless the groups are alone, others may be of use."""
        log, table, inputs = self._tests.log, self.table, self._inputs.values()
        for row in table.live_rows(inputs, self._case, log if is_alone else Log()):
            if row.cells[0].startswith("#") and not any(map(row.text, inputs)):
                continue
            self._tests.ids.add(self._id_of(row))
            with log.catching():
                self._read_row(row, log if is_alone else Log())
        if is_alone:
            self.report()

    def report(self, read: Set[int | None] = frozenset()) -> None:
        """Logs the bad cells, and the columns of outputs that neither this nor others `read`."""
        self._cells.report(self._tests.log)
        self._outputs.warn_of_unread(self._read_columns | read, self._tests.log)

    def _id_of(self, row: Row) -> str:
        return row.label(self._case) or f"{self._prefix}{row.place.sheet or 'row'}-{row.number}"

    def _read_row(self, row: Row, unserved: Log) -> None:
        groups, rules, unknown = self._trace(row)
        for text, column in unknown.items():
            message = f"no rule or group that could be read has the id '{text}'"
            hint = suggestion(text, [subject for _, subject in self._by_id.values()])
            unserved.warn("unknown-name", message, row.source(column).place, hint)
        if groups and not unknown:
            self.traced.add(row.number)
        if not groups and not unknown:
            groups = [group for group in self._tests.groups if self._is_filled(row, group)]
            if not groups:
                self._warn_of_unfilled(row, unserved)
        if groups:
            self.served.add(row.number)
            self.table.require_readable(row, (self._case, self._outcome, *self._tracing))
        for group in groups:
            if absent := [f"'{name}'" for name in self._columns[group.name].absent]:
                message = f"{group.name} reads {listed(absent)}, for which there is no column"
                raise refusal("header", message, self.table.header.place, COLUMNS_HINT)
            if test := self._stated_test(row, group, rules):
                self._tests.add(group, test)

    def _trace(self, row: Row) -> tuple[list[RuleGroup], list[str], dict[str, int]]:
        """The groups and the rules that a row names, and the column of each other name."""
        groups: dict[str, RuleGroup] = {}
        rules, unknown = [], {}
        named = self._by_name.get(id_key(unescape_formula(row.label(self._group))))
        for column in self._tracing:
            text = unescape_formula(row.label(column))
            for id in self._ids_in("" if text in DASHES else text):
                if found := self._by_id.get(id_key(id)):
                    groups[found[0].name] = found[0]
                    rules.append(found[1])
                elif group := self._by_name.get(id_key(id)):
                    groups[group.name] = group
                else:
                    unknown[id] = column
        if named:  # The ids of its rules may have changed since, and other groups may share them.
            return [named], rules, {}
        if self._group is not None and row.text(self._group) and not (groups or unknown):
            unknown[row.label(self._group)] = self._group
        return [*groups.values()], rules, unknown

    def _ids_in(self, text: str) -> list[str]:
        """The ids in a list. A space separates only where the whole is no id."""
        parts = [text] if self.knows(text) else map(str.strip, re.split("[,;\n]", text))
        return [id for part in parts for id in ([part] if self.knows(part) else part.split())]

    def knows(self, id: str) -> bool:
        """Whether it is the name of a group, or the id of a rule of one."""
        return id_key(id) in self._by_id or id_key(id) in self._by_name

    def _is_filled(self, row: Row, group: RuleGroup) -> bool:
        return all(row.text(self._inputs.get(v.name)) for v in self._columns[group.name].inputs)

    def _warn_of_unfilled(self, row: Row, log: Log) -> None:
        lacking = {group.name: self._columns[group.name].absent for group in self._tests.groups}
        if not all(lacking.values()):
            log.warn("skipped", "the row has no group's inputs all filled in", row.place)
            return
        for name, absent in lacking.items():
            names = listed([f"'{name}'" for name in absent])
            message = f"{name} reads {names}, for which there is no column"
            log.warn("header", message, self.table.header.place, COLUMNS_HINT)

    def _stated_test(self, row: Row, group: RuleGroup, rules: Sequence[str]) -> StatedTest | None:
        """The row as a test of a group, or None if it has a bad cell."""
        variables, inputs, typed = self._columns[group.name].inputs, {}, {}
        for variable in variables:
            column, unit = self._inputs[variable.name], self._units[variable.name]
            if (value := self._cells.input(row, column, variable, unit)) is not None:
                inputs[variable.name] = value
                if variable.unit and (text := as_typed(row.text(column), variable, unit)):
                    typed[variable.name] = text
        outcome = None
        if self._outcome is not None and row.text(self._outcome):
            outcome = parse_truth(row.source(self._outcome))
        test = StatedTest(
            id=self._id_of(row),
            place=row.place,
            inputs=inputs,
            outcome=outcome,
            rules=tuple(rules),
            as_typed=typed,
        )
        stated = self.with_outputs(test, row, group)
        return stated if len(inputs) == len(variables) else None

    def with_outputs(self, test: StatedTest, row: Row, group: RuleGroup) -> StatedTest | None:
        """The test with what its row says of outputs, or None if it has a bad cell."""
        columns, is_scored = self._columns[group.name], self._tests.scored
        expected = self._values(row, group, columns.expected)
        verdict = self._outputs.verdict_in(row) if is_scored else None
        recorded = {
            name: column
            for name, column in columns.actual.items()
            if verdict != "skipped" or row.text(column.position).casefold() not in _NO_READING
        }
        actual = self._values(row, group, recorded) if is_scored else {}
        if expected is None or actual is None:
            return None
        has_results = columns.actual or self._outputs.verdict is not None
        return replace(
            test,
            expected=expected if columns.expected or columns.actual else None,
            actual=actual if has_results else None,
            unrecorded=frozenset(columns.actual.keys() - actual.keys()),
            verdict=verdict,
        )

    def _values(
        self, row: Row, group: RuleGroup, columns: Mapping[str, OutputColumn]
    ) -> dict[str, Value] | None:
        """The outputs whose cells are not empty, or None if one is bad."""
        values: dict[str, Value | None] = {}
        for output in (output for output in group.outputs if output.name in columns):
            position, unit, _ = column = columns[output.name]
            if (own := column.narrowed(row)).text(position) or row.fault(position):
                values[output.name] = self._cells.output(own, position, output, unit, group)
        read = {name: value for name, value in values.items() if value is not None}
        return read if len(read) == len(values) else None
