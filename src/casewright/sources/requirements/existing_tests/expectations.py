"""Checks the outcome and the action that a row of tests expects."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from casewright.core.diagnostics import Log
from casewright.core.evaluate import evaluate
from casewright.core.formulas import lowest_bit, set_bits, union
from casewright.core.values import counted, listed, show_value
from casewright.formats.cell_quoting import DASHES
from casewright.formats.tables import Row
from casewright.logic.column_evaluation import rows_of
from casewright.model.decisions import Decision
from casewright.sources.requirements.existing_tests.actions import Actions, action_keys
from casewright.sources.requirements.existing_tests.table import TestTable

_NO_ACTION = re.compile(r"(?i)\b(no|not|none|nothing|n/a|nil|stays?|remains?|unchanged)\b|なし")
"""How a cell says that there is no action, as `none` and `vent stays shut` do."""


@dataclass(frozen=True, slots=True)
class RowOutcomes:
    """The sets of rows that are cases of a requirement, with its predicate true and false."""

    decision: Decision
    true: int
    false: int


class Expectations:
    """Checks the rows of one table. A mistake is described by the words after the row's id."""

    def __init__(self, sheet: TestTable, actions: Actions) -> None:
        self._sheet, self._actions = sheet, actions

    def mistake(self, row: Row, decision: Decision, outcome: bool) -> str | None:
        """What is wrong with a row as a case of one requirement. Raises `InputError`."""
        if self._sheet.outcome(row) not in (None, outcome):
            return _wrong_outcome(outcome, "the predicate is")
        if not (cell := row.text(self._sheet.action)):
            return None
        if outcome and not self._actions.named_in(cell) >= action_keys(decision.action):
            return f"expects '{cell}', but the action is '{decision.action}'"

        def is_undue(rules: Sequence[Decision]) -> bool:
            applying = {self._applies(rule, row) for rule in rules}
            return applying == {False} or (decision in rules and True not in applying)

        return self._undue_action(cell, is_undue, is_specified=bool(decision.action))

    def _undue_action(
        self, cell: str, is_undue: Callable[[Sequence[Decision]], bool], *, is_specified: bool
    ) -> str | None:
        """Describes an action in `cell` that no requirement asks for, if there is one.

        Other text may be right unless `is_specified`: that the row's requirements have actions.
        """
        for part in sorted(self._actions.named_in(cell)):
            if (rules := self._actions.causing.get(part)) and is_undue(rules):
                subjects = listed([rule.subject for rule in rules])
                return f"expects '{cell}', but {subjects} {'do' if rules[1:] else 'does'} not apply"
            if not rules and is_specified and not (cell in DASHES or _NO_ACTION.search(cell)):
                hint = "for no action, write 'none'"
                return f"expects '{cell}', which no requirement asks for; {hint}"
        return None

    def _applies(self, rule: Decision, row: Row) -> bool | None:
        """Whether the rule applies to the row, or None if the row lacks one of its inputs."""
        columns, inputs = self._sheet.columns, {}
        for variable in rule.variables:
            is_filled = variable.name in columns and row.text(columns[variable.name])
            if not is_filled or (value := self._sheet.value(row, variable)) is None:
                return None
            inputs[variable.name] = value
        return not rule.why_invalid(inputs) and bool(evaluate(rule.predicate, inputs))

    def rows_with_expectations(self, rows: Sequence[Row]) -> int:
        """The rows that expect anything."""
        columns = self._sheet.expected, self._sheet.action
        return rows_of(any(map(row.text, columns)) for row in rows)

    def ambiguous_rows(self, rows: Sequence[Row], served: Sequence[RowOutcomes], log: Log) -> int:
        """The rows that expect one outcome of requirements whose outcomes differ. Logs them."""
        both = rows_of(bool(row.text(self._sheet.expected)) for row in rows)
        both &= union(rule.true for rule in served) & union(rule.false for rule in served)
        if both:
            first, more = lowest_bit(both), both.bit_count() - 1
            true = next(rule.decision.subject for rule in served if rule.true >> first & 1)
            false = next(rule.decision.subject for rule in served if rule.false >> first & 1)
            message = f"the row expects one outcome, but {true} is true for it and {false} is false"
            message += f" (and {counted(more, 'more such row')})" * bool(more)
            log.error("ambiguous", message, rows[first].place, "add a column 'requirement id'")
        return both

    def shared_mistakes(
        self, rows: Sequence[Row], served: Sequence[RowOutcomes], outcomes: Mapping[int, bool]
    ) -> Iterator[tuple[int, Decision, str]]:
        """Each wrong row of those that serve several requirements, by position.

        `outcomes` are those that the rows expect, where all their requirements agree on one. A row
        need not name every action that is due, but must name one.
        """
        by_subject = {rule.decision.subject: rule for rule in served}
        acting = [rule for rule in served if rule.decision.action]
        any_true, any_due = union(rule.true for rule in served), union(rule.true for rule in acting)
        specified = any_due | union(rule.false for rule in acting)
        due: defaultdict[str, int] = defaultdict(int)
        for rule in acting:
            for part in action_keys(rule.decision.action):
                due[part] |= rule.true

        def is_undue(bit: int, rules: Sequence[Decision]) -> bool:
            known = [by_subject[rule.subject] for rule in rules if rule.subject in by_subject]
            return any(r.false & bit for r in known) and not any(r.true & bit for r in known)

        for index in set_bits(any_true | union(rule.false for rule in served)):
            cell, bit, mistake = rows[index].text(self._sheet.action), 1 << index, None
            if outcomes.get(index) == (not any_true & bit):
                mistake = _wrong_outcome(not outcomes[index], "each predicate that it serves is")
            elif cell:
                named = union(due[part] for part in self._actions.named_in(cell))
                if any_due & ~named & bit:
                    action = next(rule.decision.action for rule in acting if rule.true & bit)
                    mistake = f"expects '{cell}', but the action is '{action}'"
                else:
                    undue, is_specified = partial(is_undue, bit), bool(specified & bit)
                    mistake = self._undue_action(cell, undue, is_specified=is_specified)
            if mistake:
                yield index, next(r.decision for r in served if (r.true | r.false) & bit), mistake


def _wrong_outcome(outcome: bool, subject: str) -> str:
    return f"expects {show_value(not outcome)}, but {subject} {show_value(outcome)}"
