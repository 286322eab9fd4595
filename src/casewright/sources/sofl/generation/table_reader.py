"""Reads existing tests from a table: a column for each input and store, and any for outputs."""

from collections.abc import Iterator, Mapping, Sequence, Set
from pathlib import Path

from casewright.core.diagnostics import Log, refusal, suggestion
from casewright.core.types import Variable
from casewright.core.values import Mark, Value, listed
from casewright.formats.cell_quoting import DASHES
from casewright.formats.cells import parse_value
from casewright.formats.tables import Row as Cells
from casewright.formats.tables import Table, heading_key, read_tables
from casewright.model.kept_tables import TableOfTests
from casewright.model.processes import Process, plain_name
from casewright.sources.sofl.generation.existing_tests import ProcessTest

_WANTED = "tests need a column for each input and store, headed with its name"
_ROLES = {
    "process": ("process name", "process", "subject"),
    "case": ("case id", "case", "test id", "test", "id"),
    "scenario": ("scenario number", "scenario"),
}
_Columns = tuple[Mapping[Variable, int], Mapping[Variable, int]]
"""The column of each input, and of each output that has one."""


def read_process_tests(
    paths: Sequence[Path],
    processes: Sequence[Process],
    chosen: Set[str],
    encoding: str | None,
    log: Log,
) -> tuple[dict[str, list[ProcessTest]], list[TableOfTests]]:
    """The existing tests by subject, and their tables. Raises `InputError` for a bad file."""
    names = {*map(heading_key, _variable_names(processes))}
    names |= {*map(plain_name, names), *(f"expected {name}" for name in names)}
    rows: dict[str, dict[str, ProcessTest]] = {subject: {} for subject in chosen}
    tables = []

    def is_header(keys: Set[str]) -> bool:
        return keys >= {"process name", "case id"} or not names.isdisjoint(keys)

    for path in paths:
        prefix = f"{path.stem}-" if paths[1:] else ""
        read = read_tables(path, is_header, _WANTED, encoding=encoding, log=log, of_tests=True)
        for table in read:
            reader = _ProcessTableReader(table, processes, chosen, prefix)
            for cells in reader.live_rows(log):
                with log.catching():
                    for subject, row in reader.read(cells, log):
                        if (first := rows[subject].setdefault(row.id, row)) is not row:
                            message = f"the case id '{row.id}' is already used at {first.place}"
                            hint = "give each row its own id"
                            raise refusal("duplicate", message, row.place, hint)
            tables.append(TableOfTests(table.header, table.rows, reader.columns_read()))
    return {subject: [*by_id.values()] for subject, by_id in rows.items()}, tables


def _variable_names(processes: Sequence[Process]) -> list[str]:
    return [v.name for process in processes for v in (*process.inputs, *process.outputs)]


class _ProcessTableReader:
    """Finds the columns of one table for each process, and reads its rows as tests.

    Processes share columns, and an ambiguous heading is an error, so `ColumnClaims` would not do.
    """

    def __init__(
        self, table: Table, processes: Sequence[Process], chosen: Set[str], prefix: str
    ) -> None:
        self._table, self._chosen, self._prefix = table, chosen, prefix
        self._processes = {process.subject: process for process in processes}
        taken = {heading_key(plain_name(name)) for name in _variable_names(processes)}
        self._roles = {
            role: cells.index(headings[0])
            if headings[0] in (cells := table.header.cells)
            else table.column(*(heading for heading in headings if heading not in taken))
            for role, headings in _ROLES.items()
        }
        self._columns: dict[str, _Columns] = {}

    def columns_read(self) -> set[int | None]:
        sides = (side for pair in self._columns.values() for side in pair)
        return {*self._roles.values(), *(column for side in sides for column in side.values())}

    def live_rows(self, log: Log) -> Iterator[Cells]:
        """The rows whose inputs are not struck through."""
        names = {plain_name(v.name) for process in self._processes.values() for v in process.inputs}
        keys = {heading_key(prefix + name) for name in names for prefix in ("", "~", "initial ")}
        inputs = [column for column, key in enumerate(self._table.keys) if key in keys]
        return self._table.live_rows(inputs, self._roles["case"], log)

    def read(self, cells: Cells, log: Log) -> Iterator[tuple[str, ProcessTest]]:
        """The test in a row, with its subject; nothing for a comment or a row that is ignored."""
        if cells.cells == ["none"] or (cells.cells[0].startswith("#") and not cells.cells[1:]):
            return
        self._table.require_readable(cells, [self._roles["process"]])
        if (process := self._process(cells)).subject not in self._chosen:
            return
        if process.subject not in self._columns:
            self._columns[process.subject] = self._find_columns(process, log)
        inputs, outputs = self._columns[process.subject]
        needed = [*self._roles.values(), *inputs.values(), *outputs.values()]
        self._table.require_readable(cells, needed)
        default_id = f"{self._prefix}{cells.place.sheet or 'row'}-{cells.number}"
        id = cells.label(self._roles["case"]) or default_id
        values = {v.name: _input_value(cells, column, v) for v, column in inputs.items()}
        if outside := next((v for v in inputs if values[v.name] not in v.type), None):
            source = cells.source(inputs[outside])
            message = f"'{source.text}' is outside `{outside}`, so the row does not count"
            log.warn("outside", message, source.place)
            return
        stated = {
            output.name: parse_value(cells.source(column), output.type, notation="sofl")
            for output, column in outputs.items()
            if cells.text(column) not in ("", *DASHES)
        }
        scenario = cells.text(self._roles["scenario"])
        number = int(scenario) if scenario.isdecimal() and len(scenario) < 9 else None
        invalid = scenario.lower() == "invalid"
        yield process.subject, ProcessTest(id, values, stated, cells.place, number, invalid)

    def _process(self, cells: Cells) -> Process:
        """The process that the row names, or its sheet; or else the only one there can be."""
        written = cells.text(self._roles["process"])
        name = written or cells.place.sheet or ""
        processes = self._processes.values()
        exact = [process for process in processes if process.subject == name]
        alike = [p for p in processes if heading_key(p.subject) == heading_key(name)]
        chosen = [p for p in processes if p.subject in self._chosen and not written]
        fitting = [process for process in chosen if self._has_columns(process)]
        for options in (exact, alike, chosen, fitting):
            if len(options) == 1:
                return options[0]
        if written:
            message, hint = f"there is no process '{written}'", suggestion(written, self._processes)
            raise refusal("unknown-name", message, cells.place, hint)
        message = "the table does not say which process it tests"
        hint = "add a column 'process', name the sheet after it, or give --only"
        raise refusal("header", message, self._table.header.place, hint)

    def _has_columns(self, process: Process) -> bool:
        return bool(process.inputs) and None not in map(self._input_column, _own_inputs(process))

    def _column(self, *headings: str) -> int | None:
        return self._table.column(*headings, prefer_exact=True)

    def _input_column(self, variable: Variable) -> int | None:
        name = plain_name(variable.name)
        return self._column(f"~{name}", f"initial {name}", name)

    def _find_columns(self, process: Process, log: Log) -> _Columns:
        header = self._table.header
        columns = {variable: self._input_column(variable) for variable in process.inputs}
        inputs = {variable: column for variable, column in columns.items() if column is not None}
        absent = [variable for variable in _own_inputs(process) if variable not in inputs]
        if needed := [f"'{plain_name(v.name)}'" for v in absent if Mark.NIL not in v.type]:
            message = f"{process.subject} reads {listed(needed)}, for which there is no column"
            raise refusal("header", message, header.place, _WANTED)
        inputs |= dict.fromkeys(absent, len(header.cells))  # A column that is always blank.
        outputs = {}
        for output in process.outputs:
            column = self._column(f"expected {output.name}", f"final {output.name}", output.name)
            if column is not None and column not in inputs.values():
                outputs[output] = column
        names = (output.name for other in self._processes.values() for output in other.outputs)
        expected = {heading_key(f"expected {name}") for name in names}
        for column, key in enumerate(self._table.keys):
            if key.startswith("expect") and key not in expected and column not in inputs.values():
                message = f"the column '{header.cells[column]}' is not checked"
                hint = "head the column of an output with 'expected NAME'"
                log.warn("unused", message, header.source(column).place, hint)
        return {v: inputs[v] for v in process.inputs if v in inputs}, outputs


def _own_inputs(process: Process) -> list[Variable]:
    """The inputs of a process, without the stores that only an invariant ties to it."""
    return [variable for variable in process.inputs if variable.name not in process.linked]


def _input_value(cells: Cells, column: int, variable: Variable) -> Value:
    if cells.text(column) not in ("", *DASHES):
        return parse_value(cells.source(column), variable.type, notation="sofl")
    if Mark.NIL in variable.type:
        return Mark.NIL
    message = f"the row gives '{plain_name(variable.name)}' no value"
    hint = 'an empty string is "", and an empty set {}'
    raise refusal("value", message, cells.source(column).place, hint)
