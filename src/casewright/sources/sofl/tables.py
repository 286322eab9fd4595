"""Reads a saved table of cases: a column for each input and store, and any for expected outputs."""

from collections.abc import Iterator, Mapping, Sequence, Set
from pathlib import Path

from casewright.core.diagnostics import Log, refusal, suggestion
from casewright.core.types import Variable
from casewright.core.values import Mark, Value, listed
from casewright.formats.cells import DASHES, parse_value
from casewright.formats.tables import Row as Cells
from casewright.formats.tables import Table, heading_key, read_tables
from casewright.model.kept_tables import TableOfTests
from casewright.model.processes import Process, plain_name
from casewright.sources.sofl.rows import Row

_WANTED = "tests need a column for each input and store, headed with its name"
_ROLES = {
    "process": ("process name", "process", "subject"),
    "case": ("case id", "case", "test id", "test", "id"),
    "scenario": ("scenario number", "scenario"),
}


def read_rows(
    paths: Sequence[Path],
    processes: Sequence[Process],
    chosen: Set[str],
    encoding: str | None,
    log: Log,
) -> tuple[dict[str, list[Row]], list[TableOfTests]]:
    """The rows by subject, and their tables. Raises `InputError` for a file that is unreadable."""
    names = {heading_key(each.name) for p in processes for each in (*p.inputs, *p.outputs)}
    names |= {*map(plain_name, names), *(f"expected {name}" for name in names)}
    rows: dict[str, dict[str, Row]] = {subject: {} for subject in chosen}
    tables = []

    def is_header(keys: Set[str]) -> bool:
        return keys >= {"process name", "case id"} or not names.isdisjoint(keys)

    for path in paths:
        for table in read_tables(
            path, is_header, _WANTED, encoding=encoding, log=log, of_tests=True
        ):
            sheet = _Sheet(table, processes, chosen, f"{path.stem}-" if paths[1:] else "")
            for cells in sheet.live_rows(log):
                with log.catching():
                    for subject, row in sheet.read(cells, log):
                        if (first := rows[subject].setdefault(row.id, row)) is not row:
                            message = f"the case id '{row.id}' is already used at {first.place}"
                            raise refusal(
                                "duplicate", message, row.place, "give each row its own id"
                            )
            tables.append(TableOfTests(table.header, table.rows, sheet.columns_read()))
    return {subject: [*own_rows.values()] for subject, own_rows in rows.items()}, tables


class _Sheet:
    def __init__(
        self, table: Table, processes: Sequence[Process], chosen: Set[str], prefix: str
    ) -> None:
        self._table, self._chosen, self._prefix = table, chosen, prefix
        self._processes = {process.subject: process for process in processes}
        taken = {
            heading_key(plain_name(v.name)) for p in processes for v in (*p.inputs, *p.outputs)
        }
        self._roles = {
            role: own.index(headings[0])
            if headings[0] in (own := table.header.cells)
            else table.column(*(heading for heading in headings if heading not in taken))
            for role, headings in _ROLES.items()
        }
        self._columns: dict[str, tuple[Mapping[Variable, int], Mapping[Variable, int]]] = {}

    def columns_read(self) -> set[int | None]:
        found = (at for pair in self._columns.values() for own in pair for at in own.values())
        return {*self._roles.values(), *found}

    def live_rows(self, log: Log) -> Iterator[Cells]:
        """The rows whose inputs are not struck through."""
        names = {plain_name(v.name) for process in self._processes.values() for v in process.inputs}
        keys = {heading_key(prefix + name) for name in names for prefix in ("", "~", "initial ")}
        inputs = [at for at, key in enumerate(self._table.keys) if key in keys]
        return self._table.live_rows(inputs, self._roles["case"], log)

    def read(self, cells: Cells, log: Log) -> Iterator[tuple[str, Row]]:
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
        id = (
            cells.label(self._roles["case"])
            or f"{self._prefix}{cells.place.sheet or 'row'}-{cells.number}"
        )
        values = {variable.name: _input(cells, at, variable) for variable, at in inputs.items()}
        for outside in (
            variable for variable in inputs if values[variable.name] not in variable.type
        ):
            source = cells.source(inputs[outside])
            log.warn(
                "outside",
                f"'{source.text}' is outside `{outside}`, so the row does not count",
                source.place,
            )
            return
        stated = {
            output.name: parse_value(cells.source(at), output.type, notation="sofl")
            for output, at in outputs.items()
            if cells.text(at) not in ("", *DASHES)
        }
        scenario = cells.text(self._roles["scenario"])
        number = int(scenario) if scenario.isdecimal() and len(scenario) < 9 else None
        yield (
            process.subject,
            Row(id, values, stated, cells.place, number, scenario.lower() == "invalid"),
        )

    def _process(self, cells: Cells) -> Process:
        """The one that the row names, or its sheet; or else the only one there can be."""
        written = cells.text(self._roles["process"])
        name = written or cells.place.sheet or ""
        alike = [
            each
            for subject, each in self._processes.items()
            if heading_key(subject) == heading_key(name)
        ]
        chosen = [
            each
            for subject, each in self._processes.items()
            if subject in self._chosen and not written
        ]
        fitting = [
            p
            for p in chosen
            if p.inputs and all(self._input_column(v) is not None for v in _own_inputs(p))
        ]
        for options in (
            [self._processes[name]] if name in self._processes else [],
            alike,
            chosen,
            fitting,
        ):
            if len(options) == 1:
                return options[0]
        if written:
            message, hint = f"there is no process '{written}'", suggestion(written, self._processes)
            raise refusal("unknown-name", message, cells.place, hint)
        hint = "add a column 'process', name the sheet after it, or give --only"
        raise refusal(
            "header",
            "the table does not say which process it tests",
            self._table.header.place,
            hint,
        )

    def _column(self, *headings: str) -> int | None:
        """A heading that is exact wins over one that differs in letter case."""
        header = self._table.header.cells
        found = (
            header.index(heading) if header.count(heading) == 1 else self._table.column(heading)
            for heading in headings
        )
        return next((at for at in found if at is not None), None)

    def _input_column(self, variable: Variable) -> int | None:
        name = plain_name(variable.name)
        return self._column(f"~{name}", f"initial {name}", name)

    def _find_columns(
        self, process: Process, log: Log
    ) -> tuple[Mapping[Variable, int], Mapping[Variable, int]]:
        header = self._table.header
        inputs = {
            variable: at
            for variable in process.inputs
            if (at := self._input_column(variable)) is not None
        }
        if absent := [
            f"'{plain_name(v.name)}'"
            for v in _own_inputs(process)
            if v not in inputs and Mark.NIL not in v.type
        ]:
            message = f"{process.subject} reads {listed(absent)}, for which there is no column"
            raise refusal("header", message, header.place, _WANTED)
        blank = len(header.cells)
        inputs |= {variable: blank for variable in _own_inputs(process) if variable not in inputs}
        found = {
            v: self._column(f"expected {v.name}", f"final {v.name}", v.name)
            for v in process.outputs
        }
        outputs = {
            output: at
            for output, at in found.items()
            if at is not None and at not in inputs.values()
        }
        every = {
            heading_key(f"expected {v.name}") for p in self._processes.values() for v in p.outputs
        }
        for at, key in enumerate(self._table.keys):
            if key.startswith("expect") and key not in every and at not in inputs.values():
                hint = "head the column of an output with 'expected NAME'"
                log.warn(
                    "unused",
                    f"the column '{header.cells[at]}' is not checked",
                    header.source(at).place,
                    hint,
                )
        return {
            variable: inputs[variable] for variable in process.inputs if variable in inputs
        }, outputs


def _own_inputs(process: Process) -> list[Variable]:
    return [variable for variable in process.inputs if variable.name not in process.linked]


def _input(cells: Cells, column: int, variable: Variable) -> Value:
    if cells.text(column) not in ("", *DASHES):
        return parse_value(cells.source(column), variable.type, notation="sofl")
    if Mark.NIL in variable.type:
        return Mark.NIL
    message = f"the row gives '{plain_name(variable.name)}' no value"
    raise refusal(
        "value", message, cells.source(column).place, 'an empty string is "", and an empty set {}'
    )
