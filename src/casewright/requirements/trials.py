"""Reads existing tests, and gives each requirement the rows that are cases of it.

A row that names no requirement serves each one whose variables it fills in.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import cache, partial
from pathlib import Path

from casewright.core import limits
from casewright.core.columns import Column, rows_of, rows_where
from casewright.core.decisions import Decision
from casewright.core.diagnostics import Log, Place, refusal, suggestion
from casewright.core.evaluate import evaluate
from casewright.core.expressions import Expr
from casewright.core.formulas import lowest, members, union
from casewright.core.kept import TableOfTests
from casewright.core.results import Finding
from casewright.core.trials import Trial
from casewright.core.types import Variable
from casewright.core.values import counted, listed, show_value
from casewright.requirements.headings import Headings, without_unit
from casewright.requirements.sheet import OWN_HEADINGS, Sheet
from casewright.tables import Row, Table, heading_key, id_key, read_tables

Telling = Callable[[Decision], Sequence[Expr]]
"""The atoms by which rows are told apart. Of shared rows that agree on all of them, two will do."""

_WANTED = "tests need a column for each variable, headed with its name"


class Trials:
    def __init__(
        self,
        decisions: Sequence[Decision],
        chosen: Set[str],
        headings: Headings,
        telling: Telling | None,
        log: Log,
    ) -> None:
        """Without `telling`, every row is taken."""
        self.of: dict[str, dict[str, Trial]] = {subject: {} for subject in chosen}
        self.findings: list[Finding] = []
        self.valid: dict[Place, str] = {}
        """The id of each row that counts for some requirement."""
        self.spoken_for: set[Place] = set()
        """The rows that serve a requirement that was not chosen."""
        self.ids: set[str] = set()
        self._decisions = {each.subject: each for each in decisions}
        spellings = Counter(map(id_key, self._decisions))
        self._spelt = {key: id for id in self._decisions if spellings[key := id_key(id)] == 1}
        self._names = {variable.name for each in decisions for variable in each.variables}
        self._headings, self._telling, self._log = headings, telling, log

    def read(self, path: Path, encoding: str | None, *, alone: bool) -> None:
        """Unless the file is `alone`, a row with no id is named after it."""
        wanted = set(map(heading_key, self._names))

        def is_header(keys: Set[str]) -> bool:
            known = keys >= OWN_HEADINGS - {"expected action"}
            return known or any(key in wanted or without_unit(key) in wanted for key in keys)

        log = self._log
        for table in read_tables(
            path, is_header, _WANTED, encoding=encoding, log=log, of_tests=True
        ):
            with log.catching():
                self._read(table, "" if alone else f"{path.stem}-")

    def _read(self, table: Table, prefix: str) -> None:
        sheet = Sheet(table, self._names, self._decisions.keys(), self._headings, prefix)
        read = {
            *sheet.columns.values(),
            sheet.requirement,
            sheet.case,
            sheet.expected,
            sheet.action,
        }
        self._log.tables.append(TableOfTests(table.header, table.rows, read))
        free = []
        for row in table.live_rows(sheet.columns.values(), sheet.case, self._log):
            if row.cells[0].startswith("#") and not any(map(row.text, sheet.columns.values())):
                continue
            with self._log.catching():
                table.require_readable(
                    row, (sheet.requirement, sheet.case, sheet.expected, sheet.action)
                )
                self.ids.add(sheet.id_of(row))
                if not row.text(sheet.requirement):
                    free.append(row)
                for decision in self._named(sheet, row):
                    self._take(sheet, row, decision)
        self._share(sheet, free)
        sheet.report(self._log)

    def _named(self, sheet: Sheet, row: Row) -> list[Decision]:
        text = row.label(sheet.requirement)
        whole = text in self._decisions or id_key(text) in self._spelt
        written = [text] if whole else re.findall(r"[^\s,;]+", text)
        subjects = [self._spelt.get(id_key(each), each) for each in written]
        if not self.of.keys() >= set(subjects):
            self.spoken_for.add(row.place)
        if sheet.requirement is not None and not self._decisions.keys() >= set(subjects):
            message = f"no requirement that could be read has the id '{text}'"
            place = row.source(sheet.requirement).place
            self._log.warn("unknown-name", message, place, suggestion(text, self._decisions))
        return [self._decisions[each] for each in dict.fromkeys(subjects) if each in self.of]

    def _has_columns(self, sheet: Sheet, decision: Decision) -> bool:
        return all(variable.name in sheet.columns for variable in decision.variables)

    def _no_columns(self, sheet: Sheet, decision: Decision) -> str:
        absent = [f"'{v.name}'" for v in decision.variables if v.name not in sheet.columns]
        return f"{decision.subject} reads {listed(absent)}, for which there is no column"

    def _take(self, sheet: Sheet, row: Row, decision: Decision, *, shared: bool = False) -> None:
        if not self._has_columns(sheet, decision):
            raise refusal(
                "header", self._no_columns(sheet, decision), sheet.table.header.place, _WANTED
            )
        values = {each.name: sheet.value(row, each) for each in decision.variables}
        inputs = {name: value for name, value in values.items() if value is not None}
        if len(inputs) < len(values):
            return
        id, stated = sheet.id_of(row), None if shared else sheet.outcome(row)
        if not shared and (objection := decision.objection(inputs)):  # The others were sieved.
            message = f"{id} does not count for {decision.subject}: {objection}"
            self._log.warn("outside", message, row.place)
            return
        if first := self.of[decision.subject].get(id):
            message = f"the case id '{id}' is already used at {first.place}"
            raise refusal("duplicate", message, row.place, "give each row its own id")
        outcome = evaluate(decision.predicate, inputs)
        right = stated in (None, outcome)
        self.of[decision.subject][id] = Trial(id, inputs, row.place, counts=right, shared=shared)
        wrong = partial(
            Finding, code="wrong-outcome", subject=decision.subject, witness=inputs, place=row.place
        )
        if not right:
            said, actual = show_value(not outcome), show_value(outcome)
            message = f"{id} expects {said}, but the predicate is {actual}"
            self.findings.append(wrong(severity="error", message=message))
            return
        self.valid[row.place] = id
        action = "" if shared else row.text(sheet.action)
        if (
            action
            and decision.action
            and (heading_key(action) == heading_key(decision.action)) != outcome
        ):
            if outcome:
                message = f"{id} expects '{action}', but the action is '{decision.action}'"
            else:
                message = f"{id} expects '{action}', but the predicate is false"
            self.findings.append(wrong(severity="warning", message=message))

    def _share(self, sheet: Sheet, rows: Sequence[Row]) -> None:
        """Deal out the rows that name no requirement."""
        serving = self._serving(sheet, rows)
        once = twice = 0
        for each in serving.values():
            once, twice = once | each, twice | once & each
        if serving:
            self._remark(sheet, rows, idle=((1 << len(rows)) - 1) & ~once, shared=twice)
        if not self._telling and sum(map(int.bit_count, serving.values())) > limits.KEPT_CASES:
            message = f"the rows would make more than {limits.KEPT_CASES:,} cases"
            raise refusal("too-large", message, rows[0].place, "add a column 'requirement id'")
        column = cache(lambda variable: sheet.column(rows, variable))
        counting = unchosen = 0
        for subject, served in serving.items():
            if subject not in self.of:
                unchosen |= served
                continue
            decision = self._decisions[subject]
            valid, telling = self._sieve(decision, served & twice, column, rows)
            counting |= valid
            for at in members(served & ~twice | telling):
                with self._log.catching():
                    self._take(sheet, rows[at], decision, shared=bool(twice >> at & 1))
        self.valid |= {rows[at].place: sheet.id_of(rows[at]) for at in members(counting)}
        self.spoken_for |= {rows[at].place for at in members(unchosen)}

    def _remark(self, sheet: Sheet, rows: Sequence[Row], *, idle: int, shared: int) -> None:
        for at in members(idle):
            message = "the row has no requirement's variables all filled in"
            self._log.warn("skipped", message, rows[at].place)
        if stating := [at for at in members(shared) if rows[at].text(sheet.expected)]:
            message = f"the expected outcome of {counted(len(stating), 'row')} is not checked"
            hint = "these rows serve several requirements; add a column 'requirement id'"
            self._log.warn("unused", message, rows[stating[0]].place, hint)

    def _serving(self, sheet: Sheet, rows: Sequence[Row]) -> Mapping[str, int]:
        """For each requirement, the rows that fill in its variables."""
        filled = cache(lambda name: rows_of(bool(row.text(sheet.columns[name])) for row in rows))
        serving = {}
        for subject, decision in self._decisions.items() if rows else ():
            if self._has_columns(sheet, decision):
                serving[subject] = _common(
                    (filled(each.name) for each in decision.variables), len(rows)
                )
            elif subject in self.of:
                self._log.warn(
                    "header", self._no_columns(sheet, decision), sheet.table.header.place
                )
        return serving

    def _sieve(
        self,
        decision: Decision,
        shared: int,
        column: Callable[[Variable], tuple[Column, int]],
        rows: Sequence[Row],
    ) -> tuple[int, int]:
        """Of shared rows: those that are cases of `decision`, and enough to stand for them all."""
        if not shared:
            return 0, 0
        size = len(rows)
        valid = shared & _common((column(each)[1] for each in decision.variables), size)
        columns = {each.name: column(each)[0] for each in decision.variables}
        for assumption in decision.assumptions if valid else ():
            if breaking := valid & ~rows_where(assumption.expr, columns, size):
                valid ^= breaking
                message = (
                    f"{decision.subject} leaves out {counted(breaking.bit_count(), 'row')}, "
                    f"from this one on, for breaking the assumption that {assumption.text}"
                )
                self._log.warn("outside", message, rows[lowest(breaking)].place)
        if not (valid and self._telling):
            return valid, valid
        classes = [valid]
        for atom in self._telling(decision):
            true = rows_where(atom, columns, size)
            classes = [part for each in classes for part in (each & true, each & ~true) if part]
        return valid, union(map(_first_two, classes))


def _first_two(rows: int) -> int:
    first = rows & -rows
    rest = rows ^ first
    return first | rest & -rest


def _common(sets: Iterable[int], size: int) -> int:
    return ((1 << size) - 1) & ~union(~each for each in sets)
