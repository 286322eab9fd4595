"""Judges the tests of requirements whose actions are prose, by the outcomes that were recorded."""

from dataclasses import replace

from casewright.core.types import Boolean, Variable
from casewright.core.values import Value
from casewright.formats.cell_quoting import DASHES
from casewright.formats.cells import parse_truth
from casewright.formats.tables import Row, Table
from casewright.model.existing_tests import ExistingTest
from casewright.model.rule_groups import RuleGroup
from casewright.sources.base.group_tests import GroupTests
from casewright.sources.base.output_columns import OutputColumns
from casewright.sources.base.stated_tests import StatedTest, compare_outputs

_OUTCOME = Variable("outcome", Boolean())
_AS_GROUP = RuleGroup(name="", rules=(), outputs=(_OUTCOME,))


class RecordedOutcomes:
    """A table's column `actual outcome` and its verdicts. Without the first, neither is read."""

    def __init__(self, table: Table) -> None:
        """The `table` has no headings over the columns of inputs."""
        self.column = table.column("actual outcome")
        self._verdicts = OutputColumns(table, (), (), ())
        columns = (self.column, self._verdicts.verdict) if self.column is not None else ()
        self._has_entries = any(row.text(column) for column in columns for row in table.rows)

    def with_verdict(self, test: StatedTest, row: Row, tests: GroupTests) -> StatedTest:
        """A test that expects nothing, with the tester's verdict if its table has any results."""
        if not (self._has_entries and tests.scored):
            return test
        actual = None if row.text(self.column) else dict[str, Value]()
        return replace(test, actual=actual, verdict=self._verdicts.verdict_in(row))

    def judged(
        self, test: ExistingTest, row: Row, subject: str, outcome: bool, tests: GroupTests
    ) -> ExistingTest:
        """The test with its verdict, if its table has results or groups are scored beside it.

        Raises `InputError`.
        """
        if self.column is None and tests.scored and self._verdicts.is_marked_failed(row):
            message = f"{test.id} is marked as failed, and counts all the same"
            hint = "to have verdicts judged, add a column 'actual outcome'"
            tests.log.warn("unused", message, row.place, hint)
        if self.column is None or not tests.scored or not (self._has_entries or tests.groups):
            return test
        cell = row.source(self.column)
        stated = StatedTest(
            id=test.id,
            place=test.place,
            inputs=test.inputs,
            actual={} if cell.text in ("", *DASHES) else {_OUTCOME.name: parse_truth(cell)},
            verdict=self._verdicts.verdict_in(row),
        )
        tests.has_results |= stated.has_result
        comparison = compare_outputs(stated, {_OUTCOME.name: outcome}, _AS_GROUP)
        judged = tests.existing_test(subject, stated, comparison)
        return replace(test, counts=test.counts and judged.counts, verdict=judged.verdict)
