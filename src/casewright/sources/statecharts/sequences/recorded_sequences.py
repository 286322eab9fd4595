"""Reads recorded sequences: a table with a row for each step, or the JSON that we write."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import takewhile
from pathlib import Path
from typing import Any

from casewright.core.diagnostics import InputError, Log, Place, SourceText, refusal, suggestion
from casewright.core.syntax.tokens import normal_name
from casewright.core.units.quantities import simplest
from casewright.core.values import Numeric
from casewright.formats.cell_quoting import DASHES
from casewright.formats.cells import unescape_formula
from casewright.formats.tables import Row, Table, heading_key, read_tables
from casewright.formats.tables.columns import ColumnClaims
from casewright.formats.tables.rows import log_struck
from casewright.model.kept_tables import TableOfTests
from casewright.model.test_steps import START
from casewright.runtime.files import decode, read_bytes
from casewright.sources.statecharts.semantics.components import is_variable
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.sequences.recorded_times import time_column

_EVENT = ("event", "events", "trigger", "stimulus", "event sent")
_CASE = ("case id", "sequence id", "test id", "sequence", "case", "test", "test case", "run", "id")
_RECEIVER = ("machine", "receiver", "to")
_OUTPUTS = ("expected outputs", "outputs", "output", "expected output")
_STATE = ("expected state", "expected states", "state", "states")
_UNREAD = {"step number", "step", "also allowed", "obligations covered", "row checksum"}
_UNREAD |= {"comment", "note", "notes"}
_TIME_KEYS = ("wait", "is_timeout", "also_due")
_STEP_KEYS = ("event", *_TIME_KEYS, "inputs", "expected", "alternatives", "covers")
_WANTED = "sequences need a row for each step, with a column headed 'event'"


@dataclass(slots=True)
class WrittenStep:
    """One step as it was written. What it leaves out was not changed, or not observed."""

    place: Place
    event: SourceText | None = None
    inputs: dict[str, SourceText] = field(default_factory=dict)
    states: dict[str | None, SourceText] = field(default_factory=dict)
    """The active states by machine, or by None if the table does not say which."""
    variables: dict[str, SourceText] = field(default_factory=dict)
    outputs: str | None = None
    receiver: SourceText | None = None
    wait: Numeric | None = None
    """The seconds since the step before, if they are known."""

    @property
    def is_start(self) -> bool:
        return bool(self.event and heading_key(self.event.text) == START)


@dataclass(slots=True)
class RecordedTest:
    id: str
    subject: SourceText | None
    steps: list[WrittenStep]
    has_timestamps: bool = False

    @property
    def place(self) -> Place:
        return self.steps[0].place


def read_recordings(
    path: Path, system: System, encoding: str | None, log: Log
) -> tuple[list[RecordedTest], list[TableOfTests]]:
    """The sequences in a file, and the tables that they stand in."""
    if path.suffix.lower() == ".json":
        place = Place(str(path))
        return _from_json(decode(read_bytes(path, log), place, encoding, log), place), []

    def is_header(keys: Set[str]) -> bool:
        return not keys.isdisjoint(_EVENT)

    tables = read_tables(path, is_header, _WANTED, encoding=encoding, log=log, of_tests=True)
    recordings, read = list[RecordedTest](), []
    for table in tables:
        sheet = _SequenceTable(table, system, log)
        recordings += sheet.read(table.header.place.sheet or path.stem)
        read.append(sheet.as_read)
    return recordings, read


class _SequenceTable:
    def __init__(self, table: Table, system: System, log: Log) -> None:
        claims = ColumnClaims(table)
        self._table, self._log, self._taken = table, log, claims.claimed
        known = [name for name in system.variables.all if name not in system.hidden_variables]
        self._event, self._case = claims.claim(*_EVENT), claims.claim(*_CASE[:3])
        variables = [name for name in known if is_variable(system, name)]
        self._inputs = claims.claim_all({n: (f"input {n}", n) for n in known if n not in variables})
        self._variables = claims.claim_all({name: (f"expected {name}", name) for name in variables})
        forms = ("expected state of {}", "state {}", "{} state", "{}")
        states = {name: [form.format(name) for form in forms] for name in system.charts}
        self._states = dict[str | None, int](claims.claim_all(states).items())
        self._case = claims.claim(*_CASE) if self._case is None else self._case
        self._subject, self._outputs = claims.claim("subject id"), claims.claim(*_OUTPUTS)
        self._receiver = claims.claim(*_RECEIVER)
        if (state := claims.claim(*_STATE)) is not None:
            self._states[None] = state
        self._durations = {timer.seconds for timer in system.clocks.due if timer.seconds}
        self._time, times = time_column(claims.unclaimed() if self._durations else {}, table.header)
        carried = {self._time.index} if self._time and not self._time.is_wait else set()
        self._taken |= {self._time.index} if self._time else set()
        self.as_read = TableOfTests(table.header, table.rows, self._taken, carried)
        for column, key in claims.unclaimed().items():
            if key and key not in _UNREAD and column not in times:
                message = f"the column '{table.header.cells[column]}' is not read"
                wanted = [*known, "state", "outputs", *["time [ms]"] * bool(self._durations)]
                hint = suggestion(key.removeprefix("expected "), wanted)
                log.warn("unused", message, table.header.source(column).place, hint)

    def read(self, name: str) -> Iterator[RecordedTest]:
        sequences, spoilt = self._sequences(name)
        last_rows = [None, *(rows[-1] for _, rows in sequences)]
        for (recording, rows), above in zip(sequences, last_rows, strict=False):
            try:
                del recording.steps[self._live_steps(recording.id, rows) :]
                self._read_times(recording, rows[: len(recording.steps)], above)
            except InputError as error:
                self._log.add(error.diagnostic)
                spoilt.add(recording.id)
        for recording, _ in sequences:
            if recording.id in spoilt or not recording.steps:
                continue
            if recording.steps[1:] or recording.steps[0].event:
                yield recording
            else:  # Such as a row of units, or of totals.
                message = "this row has no event, and stands alone"
                self._log.warn("skipped", message, recording.place)

    def _sequences(self, name: str) -> tuple[list[tuple[RecordedTest, list[Row]]], set[str]]:
        """Each sequence with its rows, struck or not, and the ids of those that are in doubt.

        A row with no case id belongs to the sequence above it. A start begins another.
        """
        sequences: list[tuple[RecordedTest, list[Row]]] = []
        doubtful, stated = set[str](), ""
        for written in self._table.rows:
            row = written.restored()
            entry, id = self._step(row), unescape_formula(row.label(self._case))
            renamed = id and normal_name(id) != normal_name(stated)
            if sequences and renamed and not entry.is_start and _are_alike(id, stated):
                message = f"'{id}' may be the sequence '{stated}' above it, or another"
                hint = f"spell them the same, or begin the second with the event {START}"
                self._log.add(refusal("ambiguous", message, row.place, hint).diagnostic)
                doubtful |= {id, stated}
            is_faulty = self._case is not None and row.fault(self._case)
            if is_faulty and sequences and not entry.is_start:
                doubtful.add(sequences[-1][0].id)  # The row may be one of its steps.
            # A struck sequence may be followed by its replacement, under the same id.
            replaces = entry.is_start and sequences and self._is_struck(sequences[-1][1][-1])
            if not sequences or renamed or replaces or (entry.is_start and not id):
                stated, subject = id, self._cell(row, self._subject)
                test = RecordedTest(id or f"{name}-{len(sequences) + 1}", subject, [])
                sequences.append((test, []))
            recording, rows = sequences[-1]
            recording.steps.append(entry)
            rows.append(written)
        return sequences, doubtful

    def _read_times(self, recording: RecordedTest, rows: Sequence[Row], above: Row | None) -> None:
        if self._time and any(map(self._time.is_filled, rows)):
            starts = recording.steps[0].is_start or not recording.steps[0].event
            waits = self._time.waits(rows, above, self._durations, starts=starts)
            recording.has_timestamps = not self._time.is_wait
            for step, wait in zip(recording.steps, waits, strict=True):
                step.wait = wait

    def _is_struck(self, row: Row) -> bool:
        return row.is_struck(self._taken - {self._case, self._subject})

    def _live_steps(self, id: str, rows: Sequence[Row]) -> int:
        """How many steps come before those that are struck through. Raises `InputError`."""
        live = [*takewhile(lambda row: not self._is_struck(row), rows)]
        for row in live:
            self._table.require_readable(row, sorted(self._taken))
        if rest := rows[len(live) :]:
            place = rest[0].source(self._event or 0).place
            if not all(map(self._is_struck, rest)):
                message = f"a step of {id} is struck through, and later steps may depend on it"
                hint = "delete the row, or strike out the rest of the sequence too"
                raise refusal("struck", message, place, hint)
            log_struck(place, f"the rest of {id}" if live else id, self._log)
        return len(live)

    def _cell(self, row: Row, column: int | None) -> SourceText | None:
        if column is None or row.text(column) in ("", *DASHES):
            return None
        return replace(source := row.source(column), text=unescape_formula(source.text))

    def _step(self, row: Row) -> WrittenStep:
        def cells(columns: Mapping[Any, int]) -> dict[Any, SourceText]:
            return {name: cell for name, i in columns.items() if (cell := self._cell(row, i))}

        outputs = self._cell(row, self._outputs)
        return WrittenStep(
            row.place,
            self._cell(row, self._event),
            cells(self._inputs),
            cells(self._states),
            cells(self._variables),
            outputs=None if self._outputs is None else outputs.text if outputs else "",
            receiver=self._cell(row, self._receiver),
        )


def _are_alike(one: str, other: str) -> bool:
    return heading_key(one).rstrip(".") == heading_key(other).rstrip(".")


def _json_wait(wait: object, place: Place) -> Numeric | None:
    if wait is None:
        return None
    if not isinstance(wait, int | float) or isinstance(wait, bool) or not 0 <= wait < math.inf:
        raise refusal("value", f"the wait {json.dumps(wait)} is no number of seconds", place)
    return simplest(Fraction(str(wait)))


def _from_json(text: str, place: Place) -> list[RecordedTest]:
    def source(value: object) -> SourceText:
        return SourceText(value if isinstance(value, str) else json.dumps(value), place)

    def entry(step: Any) -> WrittenStep:
        seen = step.get("expected", {})
        for part, keys in ((step, _STEP_KEYS), (seen, ("states", "variables", "outputs"))):
            for key in (key for key in part if key not in keys):
                raise refusal("file", f"a step has no key '{key}'", place, suggestion(key, keys))
        states = seen.get("states", {}).items()
        return WrittenStep(
            place,
            source(step["event"]) if step.get("event") else None,
            {name: source(value) for name, value in step.get("inputs", {}).items()},
            {name: source(", ".join(active)) for name, active in states if active},
            {name: source(value) for name, value in seen.get("variables", {}).items()},
            "; ".join(seen["outputs"]) if "outputs" in seen else None,
            wait=_json_wait(step.get("wait"), place),
        )

    try:
        if (document := json.loads(text))["format"] != 1:
            raise refusal("file", "this format needs a later casewright", place)
        recordings: dict[object, RecordedTest] = {}
        for suite in document["suites"]:
            subject = source(suite["subject"]) if "subject" in suite else None
            for number, case in enumerate(suite["cases"], 1):
                id = str(case.get("id") or f"{suite.get('subject', 'case')}-{number}")
                recording = RecordedTest(id, subject, [*map(entry, case["steps"])])
                # A sequence is listed under each machine that it serves.
                if recording.steps:
                    recordings.setdefault((id, repr(recording.steps)), recording)
    except json.JSONDecodeError as error:
        at_fault = replace(place, line=error.lineno, column=error.colno)
        raise refusal("file", f"the file is not valid JSON: {error.msg}", at_fault) from None
    except (KeyError, TypeError, AttributeError, RecursionError):
        hint = "it needs format, and suites whose cases have steps, as generate writes them"
        raise refusal("file", "the JSON holds no sequences", place, hint) from None
    return [*recordings.values()]
