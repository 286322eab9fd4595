"""Reads existing tests, and gives each requirement the rows that are cases of it.

A row that names no requirement serves each one whose variables it fills in.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from casewright.core import limits
from casewright.core.definedness import total
from casewright.core.diagnostics import InputError, Log, Place, refusal, suggestion
from casewright.core.evaluate import evaluate
from casewright.core.expressions import Expr
from casewright.core.formulas import set_bits, union
from casewright.core.values import listed
from casewright.formats.tables import Row, Table, id_key
from casewright.logic.column_evaluation import rows_of
from casewright.logic.generation.invalid_cases import outside_inputs
from casewright.logic.rule_groups.hit_policies import outputs_of
from casewright.model.decisions import Decision
from casewright.model.existing_tests import ExistingTest
from casewright.model.findings import Finding
from casewright.model.kept_tables import TableOfTests
from casewright.sources.base.group_tests import GroupTests
from casewright.sources.base.stated_tests import StatedTest, compare_outputs
from casewright.sources.requirements.column_roles import ColumnRoles
from casewright.sources.requirements.existing_tests.actions import Actions
from casewright.sources.requirements.groups import as_group

if TYPE_CHECKING:
    from casewright.sources.base.group_test_tables import GroupTestTable
    from casewright.sources.requirements.existing_tests.expectations import Expectations
    from casewright.sources.requirements.existing_tests.row_batch import RowBatch
    from casewright.sources.requirements.existing_tests.table import TestTable

AtomsOf = Callable[[Decision], Sequence[Expr]]
"""Gives the atoms that tell rows apart. Of shared rows that agree on all of them, two will do."""


class ExistingTestReader:
    """Collects the existing tests of each chosen requirement, and findings on the wrong ones."""

    def __init__(
        self,
        decisions: Sequence[Decision],
        chosen: Set[str],
        headings: ColumnRoles,
        atoms_of: AtomsOf | None,
        groups: GroupTests,
    ) -> None:
        """Without `atoms_of`, every row is taken. The rules of `groups` are not in `decisions`."""
        self.by_subject: dict[str, dict[str, ExistingTest]] = {subject: {} for subject in chosen}
        self.findings: list[Finding] = []
        self.valid_ids: dict[Place, str] = {}
        """The id of each row that counts for several requirements."""
        self.serving_unchosen: set[Place] = set()
        """The rows that serve a requirement that was not chosen."""
        self.tables: list[TableOfTests] = []
        self._decisions = {decision.subject: decision for decision in decisions}
        spellings = Counter(map(id_key, self._decisions))
        self._by_key = {key: id for id in self._decisions if spellings[key := id_key(id)] == 1}
        self._names = {variable.name for decision in decisions for variable in decision.variables}
        self._actions = Actions(decisions)
        self._headings, self._atoms_of, self._log = headings, atoms_of, groups.log
        self._groups = groups
        self._alone = {decision.subject: as_group(decision) for decision in decisions}
        self._of_groups: GroupTestTable | None = None

    def read(self, table: Table, prefix: str) -> None:
        """Reads a table. `prefix` starts the id of a row that has none. Raises `InputError`."""
        from casewright.sources.requirements.existing_tests.expectations import Expectations
        from casewright.sources.requirements.existing_tests.table import TestTable

        subjects, of_groups = self._decisions.keys(), self._read_groups(table, prefix)
        if of_groups and not subjects:
            self.tables.append(of_groups.as_kept())
            return
        taken = of_groups.variable_columns if of_groups else ()
        sheet = TestTable(
            table,
            self._names,
            subjects,
            self._actions,
            self._headings,
            prefix,
            taken,
            invalid=self._groups.invalid,
        )
        read = {*sheet.columns.values(), *sheet.role_columns}
        self.tables.append(
            of_groups.as_kept(read) if of_groups else TableOfTests(table.header, table.rows, read)
        )
        expectations, untraced = Expectations(sheet, self._actions), []
        for row in table.live_rows(sheet.columns.values(), sheet.case, self._log):
            if row.cells[0].startswith("#") and not any(map(row.text, sheet.columns.values())):
                continue
            if of_groups and row.number in of_groups.traced:
                continue
            with self._log.catching():
                table.require_readable(row, sheet.role_columns)
                self._groups.ids.add(sheet.id_of(row))
                if not row.text(sheet.requirement):
                    untraced.append(row)
                for decision in self._requirements_named(sheet, row):
                    self._take_row(sheet, row, decision, expectations)
        self._take_untraced(sheet, untraced, expectations)
        sheet.report(self._log)
        if of_groups:
            of_groups.report({*read, sheet.recorded.column})

    def _read_groups(self, table: Table, prefix: str) -> GroupTestTable | None:
        """Gives the groups their rows, and finds the columns of outputs, if anything has some."""
        from casewright.sources.base.group_test_tables import GroupTestTable

        if self._groups.groups or any(rule.outputs for rule in self._decisions.values()):
            self._of_groups = GroupTestTable(
                table,
                self._groups,
                prefix=prefix,
                find_role=self._headings.column,
                others=[*self._alone.values()],
            )
            self._of_groups.read_rows(is_alone=not self._decisions)
        return self._of_groups

    def _requirements_named(self, sheet: TestTable, row: Row) -> list[Decision]:
        text = row.label(sheet.requirement)
        whole = text in self._decisions or id_key(text) in self._by_key
        written = [text] if whole else re.findall(r"[^\s,;]+", text)
        written = [id for id in written if not (self._of_groups and self._of_groups.knows(id))]
        subjects = [
            id if id in self._decisions else self._by_key.get(id_key(id), id) for id in written
        ]
        if not self.by_subject.keys() >= set(subjects):
            self.serving_unchosen.add(row.place)
        if sheet.requirement is not None and not self._decisions.keys() >= set(subjects):
            message = f"no requirement that could be read has the id '{text}'"
            place = row.source(sheet.requirement).place
            self._log.warn("unknown-name", message, place, suggestion(text, self._decisions))
        return [self._decisions[id] for id in dict.fromkeys(subjects) if id in self.by_subject]

    def _take_row(
        self, sheet: TestTable, row: Row, decision: Decision, expectations: Expectations | None
    ) -> None:
        """Adds a row as a case. With no `expectations` it is shared, and has been checked."""
        if message := _missing_columns(sheet, decision):
            from casewright.sources.base.group_test_tables import COLUMNS_HINT

            raise refusal("header", message, sheet.table.header.place, COLUMNS_HINT)
        if len(inputs := sheet.inputs(row, decision)) < len(decision.variables):
            return
        id, shared = sheet.id_of(row), expectations is None
        is_invalid = self._groups.invalid and outside_inputs(decision.variables, inputs)
        if not (shared or is_invalid) and (objection := decision.why_invalid(inputs)):
            message = f"{id} does not count for {decision.subject}: {objection}"
            self._log.warn("outside", message, row.place)
            return
        if first := self.by_subject[decision.subject].get(id):
            message = f"the case id '{id}' is already used at {first.place}"
            raise refusal("duplicate", message, row.place, "give each row its own id")
        if is_invalid:
            self._take_invalid(sheet, row, decision, shared=shared)
            return
        outcome = bool(evaluate(decision.predicate, inputs))
        mistake = expectations and expectations.mistake(row, decision, outcome)
        test = ExistingTest(
            id, inputs, row.place, not mistake, shared, sheet.as_typed(row, decision)
        )
        if mistake:
            self._report(sheet, row, decision, mistake)
        if not (shared or decision.outputs):
            test = sheet.recorded.judged(test, row, decision.subject, outcome, self._groups)
        if checked := self._with_outputs_checked(test, row, decision, outcome):
            self.by_subject[decision.subject][id] = checked

    def _take_invalid(
        self, sheet: TestTable, row: Row, decision: Decision, *, shared: bool
    ) -> None:
        """Adds a row that sets an input outside its range."""
        group, inputs = self._alone[decision.subject], sheet.inputs(row, decision)
        typed = sheet.as_typed(row, decision)
        stated = StatedTest(id=sheet.id_of(row), place=row.place, inputs=inputs, as_typed=typed)
        if self._of_groups and decision.outputs:
            stated = self._of_groups.with_outputs(stated, row, group) or stated
        else:
            stated = sheet.recorded.with_verdict(stated, row, self._groups)
        self._groups.has_results |= stated.has_result
        test = replace(self._groups.invalid_test(group, stated), shared=shared)
        self.by_subject[decision.subject][test.id] = test

    def _with_outputs_checked(
        self, test: ExistingTest, row: Row, decision: Decision, outcome: bool
    ) -> ExistingTest | None:
        """The test with its verdict, if its requirement assigns. None if the row has a bad cell."""
        if not (self._of_groups and decision.outputs):
            return test
        group = self._alone[decision.subject]
        bare = StatedTest(id=test.id, place=test.place, inputs=test.inputs)
        if not (stated := self._of_groups.with_outputs(bare, row, group)):
            return None
        self._groups.has_results |= stated.has_result
        right = outputs_of(group, [0], test.inputs)
        if not outcome:  # The requirement then allows any outputs.
            stated, right = replace(stated, expected={}), {**(stated.actual or {})}
        comparison = compare_outputs(stated, right, group)
        judged = self._groups.existing_test(decision.subject, stated, comparison)
        return replace(test, counts=test.counts and judged.counts, verdict=judged.verdict)

    def finish(self) -> None:
        """Settles which tests count, once all the tables have been read."""
        for tests in self.by_subject.values():
            tests.update({id: self._groups.credited(test) for id, test in tests.items()})

    def _report(self, sheet: TestTable, row: Row, decision: Decision, mistake: str) -> None:
        finding = Finding(
            code="wrong-outcome",
            severity="error",
            subject=decision.subject,
            message=f"{sheet.id_of(row)} {mistake}",
            witness=sheet.inputs(row, decision),
            place=row.place,
        )
        self.findings.append(finding)

    def _take_untraced(
        self, sheet: TestTable, rows: Sequence[Row], expectations: Expectations
    ) -> None:
        """Gives each row that names no requirement to all those whose variables it fills in."""
        from casewright.sources.requirements.existing_tests.row_batch import RowBatch

        serving = self._rows_by_requirement(sheet, rows)
        once = twice = 0
        for served in serving.values():
            once, twice = once | served, twice | once & served
        for index in set_bits(((1 << len(rows)) - 1) & ~once) if serving else ():
            message = "the row has no requirement's variables all filled in"
            if not (self._of_groups and rows[index].number in self._of_groups.served):
                self._log.warn("skipped", message, rows[index].place)
        if not self._atoms_of and sum(map(int.bit_count, serving.values())) > limits.KEPT_CASES:
            message = f"the rows would make more than {limits.KEPT_CASES:,} cases"
            raise refusal("too-large", message, rows[0].place, "add a column 'requirement id'")
        batch = RowBatch(sheet, rows)
        stating = twice and twice & expectations.rows_with_expectations(rows)
        shared = {subject: served & stating for subject, served in serving.items()}
        refused = stating and self._check_shared(batch, shared, expectations)
        counting = unchosen = 0
        for subject, served in serving.items():
            if subject not in self.by_subject:
                unchosen |= served
                continue
            decision = self._decisions[subject]
            valid = batch.cases_of(decision, served & twice & ~refused, self._log)
            atoms = None
            if valid and not decision.outputs:  # Outputs are checked in every row.
                counting |= valid
                atoms = self._atoms_of(decision) if self._atoms_of else None
            enough = valid if atoms is None else batch.representatives(decision, valid, atoms)
            for index in set_bits(served & twice & ~valid) if self._groups.invalid else ():
                inputs = sheet.inputs(rows[index], decision)
                if len(inputs) == len(decision.variables):
                    enough |= bool(outside_inputs(decision.variables, inputs)) << index
            for index in set_bits(served & ~twice | enough):
                unchecked = None if twice >> index & 1 else expectations
                with self._log.catching():
                    self._take_row(sheet, rows[index], decision, unchecked)
        self.valid_ids |= {
            rows[index].place: sheet.id_of(rows[index]) for index in set_bits(counting)
        }
        self.serving_unchosen |= {rows[index].place for index in set_bits(unchosen)}

    def _check_shared(
        self, batch: RowBatch, stating: Mapping[str, int], expectations: Expectations
    ) -> int:
        """Check what the rows of several requirements expect. Returns those that cannot count."""
        from casewright.sources.requirements.existing_tests.expectations import RowOutcomes

        sheet, rows, served = batch.sheet, batch.rows, []
        for subject, among in stating.items():
            decision = self._decisions[subject]
            valid = batch.cases_of(decision, among, Log())
            true = valid and valid & batch.where(decision, total(decision.predicate))
            served.append(RowOutcomes(decision, true, valid & ~true))
        refused, outcomes = expectations.ambiguous_rows(rows, served, self._log), {}
        for index in set_bits(union(rule.true | rule.false for rule in served) & ~refused):
            try:
                if (outcome := sheet.outcome(rows[index])) is not None:
                    outcomes[index] = outcome
            except InputError as error:
                self._log.add(error.diagnostic)
                refused |= 1 << index
        for index, decision, mistake in expectations.shared_mistakes(rows, served, outcomes):
            self._report(sheet, rows[index], decision, mistake)
            # `--keep` keeps a wrong row, with the right expectations.
            refused |= bool(self._atoms_of) << index
        return refused

    def _rows_by_requirement(self, sheet: TestTable, rows: Sequence[Row]) -> Mapping[str, int]:
        """For each requirement, the rows that fill in its variables."""
        from casewright.sources.requirements.existing_tests.row_batch import common_rows

        filled = cache(lambda name: rows_of(bool(row.text(sheet.columns[name])) for row in rows))
        serving = {}
        for subject, decision in self._decisions.items() if rows else ():
            if not (message := _missing_columns(sheet, decision)):
                columns = (filled(variable.name) for variable in decision.variables)
                serving[subject] = common_rows(columns, len(rows))
            elif subject in self.by_subject:
                self._log.warn("header", message, sheet.table.header.place)
        return serving


def _missing_columns(sheet: TestTable, decision: Decision) -> str | None:
    """A message that names the decision's variables that have no column, if there are any."""
    if absent := [f"'{v.name}'" for v in decision.variables if v.name not in sheet.columns]:
        return f"{decision.subject} reads {listed(absent)}, for which there is no column"
    return None
