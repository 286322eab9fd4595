"""Reads existing tests, and gives each requirement the rows that are cases of it.

A row that names no requirement serves each one whose variables it fills in.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence, Set
from functools import cache

from casewright.core import limits
from casewright.core.definedness import total
from casewright.core.diagnostics import InputError, Log, Place, refusal, suggestion
from casewright.core.evaluate import evaluate
from casewright.core.expressions import Expr
from casewright.core.formulas import members, union
from casewright.core.values import listed
from casewright.formats.tables import Row, Table, id_key
from casewright.model.decisions import Decision
from casewright.model.existing_tests import Trial
from casewright.model.kept_tables import TableOfTests
from casewright.model.results import Finding
from casewright.sources.requirements.actions import Actions
from casewright.sources.requirements.column_evaluation import rows_of
from casewright.sources.requirements.columns import WANTED
from casewright.sources.requirements.expectations import Expectations, Served
from casewright.sources.requirements.grid import Grid, common_rows
from casewright.sources.requirements.headings import Headings
from casewright.sources.requirements.sheet import Sheet

Telling = Callable[[Decision], Sequence[Expr]]
"""The atoms by which rows are told apart. Of shared rows that agree on all of them, two will do."""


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
        self.tables: list[TableOfTests] = []
        self._decisions = {decision.subject: decision for decision in decisions}
        spellings = Counter(map(id_key, self._decisions))
        self._spelt = {key: id for id in self._decisions if spellings[key := id_key(id)] == 1}
        self._names = {variable.name for decision in decisions for variable in decision.variables}
        self._actions = Actions(decisions)
        self._headings, self._telling, self._log = headings, telling, log

    def read(self, table: Table, prefix: str) -> None:
        """`prefix` goes before the id of a row that has none of its own. Raises `InputError`."""
        sheet = Sheet(
            table, self._names, self._decisions.keys(), self._actions, self._headings, prefix
        )
        read = {
            *sheet.columns.values(),
            sheet.requirement,
            sheet.case,
            sheet.expected,
            sheet.action,
        }
        self.tables.append(TableOfTests(table.header, table.rows, read))
        expectations, free = Expectations(sheet, self._actions), []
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
                    self._take(sheet, row, decision, expectations)
        self._share(sheet, free, expectations)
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
        return [
            self._decisions[subject] for subject in dict.fromkeys(subjects) if subject in self.of
        ]

    def _has_columns(self, sheet: Sheet, decision: Decision) -> bool:
        return all(variable.name in sheet.columns for variable in decision.variables)

    def _no_columns(self, sheet: Sheet, decision: Decision) -> str:
        absent = [f"'{v.name}'" for v in decision.variables if v.name not in sheet.columns]
        return f"{decision.subject} reads {listed(absent)}, for which there is no column"

    def _take(
        self, sheet: Sheet, row: Row, decision: Decision, expectations: Expectations | None
    ) -> None:
        """A row with no `expectations` serves several requirements, and has been checked."""
        if not self._has_columns(sheet, decision):
            raise refusal(
                "header", self._no_columns(sheet, decision), sheet.table.header.place, WANTED
            )
        values = {variable.name: sheet.value(row, variable) for variable in decision.variables}
        inputs = {name: value for name, value in values.items() if value is not None}
        if len(inputs) < len(values):
            return
        id, shared = sheet.id_of(row), expectations is None
        if not shared and (objection := decision.objection(inputs)):
            message = f"{id} does not count for {decision.subject}: {objection}"
            self._log.warn("outside", message, row.place)
            return
        if first := self.of[decision.subject].get(id):
            message = f"the case id '{id}' is already used at {first.place}"
            raise refusal("duplicate", message, row.place, "give each row its own id")
        outcome = bool(evaluate(decision.predicate, inputs))
        mistake = expectations and expectations.mistake(row, decision, outcome)
        self.of[decision.subject][id] = Trial(id, inputs, row.place, not mistake, shared)
        if mistake:
            self._report(sheet, row, decision, mistake)
        else:
            self.valid[row.place] = id

    def _report(self, sheet: Sheet, row: Row, decision: Decision, mistake: str) -> None:
        values = {variable.name: sheet.value(row, variable) for variable in decision.variables}
        self.findings.append(
            Finding(
                code="wrong-outcome",
                severity="error",
                subject=decision.subject,
                message=f"{sheet.id_of(row)} {mistake}",
                witness={name: value for name, value in values.items() if value is not None},
                place=row.place,
            )
        )

    def _share(self, sheet: Sheet, rows: Sequence[Row], expectations: Expectations) -> None:
        """Deal out the rows that name no requirement."""
        serving = self._serving(sheet, rows)
        once = twice = 0
        for served in serving.values():
            once, twice = once | served, twice | once & served
        for at in members(((1 << len(rows)) - 1) & ~once) if serving else ():
            message = "the row has no requirement's variables all filled in"
            self._log.warn("skipped", message, rows[at].place)
        if not self._telling and sum(map(int.bit_count, serving.values())) > limits.KEPT_CASES:
            message = f"the rows would make more than {limits.KEPT_CASES:,} cases"
            raise refusal("too-large", message, rows[0].place, "add a column 'requirement id'")
        grid = Grid(sheet, rows)
        stating = twice and twice & expectations.stating(rows)
        shared = {subject: served & stating for subject, served in serving.items()}
        refused = stating and self._check_shared(grid, shared, expectations)
        counting = unchosen = 0
        for subject, served in serving.items():
            if subject not in self.of:
                unchosen |= served
                continue
            decision = self._decisions[subject]
            valid = grid.cases_of(decision, served & twice & ~refused, self._log)
            counting |= valid
            atoms = self._telling(decision) if valid and self._telling else None
            enough = valid if atoms is None else grid.representatives(decision, valid, atoms)
            for at in members(served & ~twice | enough):
                with self._log.catching():
                    self._take(sheet, rows[at], decision, None if twice >> at & 1 else expectations)
        self.valid |= {rows[at].place: sheet.id_of(rows[at]) for at in members(counting)}
        self.spoken_for |= {rows[at].place for at in members(unchosen)}

    def _check_shared(
        self, grid: Grid, stating: Mapping[str, int], expectations: Expectations
    ) -> int:
        """Check what the rows of several requirements expect. Returns those that cannot count."""
        sheet, rows, served = grid.sheet, grid.rows, []
        for subject, own in stating.items():
            decision = self._decisions[subject]
            valid = grid.cases_of(decision, own, Log())
            true = valid and valid & grid.where(decision, total(decision.predicate))
            served.append(Served(decision, true, valid & ~true))
        refused, outcomes = expectations.ambiguous(rows, served, self._log), {}
        for at in members(union(one.true | one.false for one in served) & ~refused):
            try:
                if (outcome := sheet.outcome(rows[at])) is not None:
                    outcomes[at] = outcome
            except InputError as error:
                self._log.add(error.diagnostic)
                refused |= 1 << at
        for at, decision, mistake in expectations.shared_mistakes(rows, served, outcomes):
            self._report(sheet, rows[at], decision, mistake)
            # `--keep` keeps a wrong row, with the right expectations.
            refused |= bool(self._telling) << at
        return refused

    def _serving(self, sheet: Sheet, rows: Sequence[Row]) -> Mapping[str, int]:
        """For each requirement, the rows that fill in its variables."""
        filled = cache(lambda name: rows_of(bool(row.text(sheet.columns[name])) for row in rows))
        serving = {}
        for subject, decision in self._decisions.items() if rows else ():
            if self._has_columns(sheet, decision):
                serving[subject] = common_rows(
                    (filled(variable.name) for variable in decision.variables), len(rows)
                )
            elif subject in self.of:
                self._log.warn(
                    "header", self._no_columns(sheet, decision), sheet.table.header.place
                )
        return serving
