"""Checks the outcome and the action that a row of tests expects."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from casewright.core.diagnostics import Log
from casewright.core.evaluate import evaluate
from casewright.core.formulas import lowest, members, union
from casewright.core.values import counted, listed, show_value
from casewright.formats.tables import Row
from casewright.model.decisions import Decision
from casewright.sources.requirements.actions import Actions, means_nothing, parts_of
from casewright.sources.requirements.column_evaluation import rows_of
from casewright.sources.requirements.sheet import Sheet


@dataclass(frozen=True, slots=True)
class Served:
    """The rows, as sets of positions, that are cases of a requirement, by their outcome."""

    decision: Decision
    true: int
    false: int


class Expectations:
    """The expectations in one sheet. A mistake is described by what follows the row's id."""

    def __init__(self, sheet: Sheet, actions: Actions) -> None:
        self._sheet, self._actions = sheet, actions

    def mistake(self, row: Row, decision: Decision, outcome: bool) -> str | None:
        """What is wrong with a row as a case of one requirement. Raises `InputError`."""
        if self._sheet.outcome(row) not in (None, outcome):
            return _wrong_outcome(outcome, "the predicate is")
        if not (cell := row.text(self._sheet.action)):
            return None
        if outcome and not self._actions.named_in(cell) >= parts_of(decision.action):
            return f"expects '{cell}', but the action is '{decision.action}'"

        def is_undue(rules: Sequence[Decision]) -> bool:
            applying = {self._applies(rule, row) for rule in rules}
            return applying == {False} or (decision in rules and True not in applying)

        return self._undue(cell, is_undue, is_specified=bool(decision.action))

    def _undue(
        self, cell: str, is_undue: Callable[[Sequence[Decision]], bool], *, is_specified: bool
    ) -> str | None:
        """Describes an action in `cell` that no requirement asks for, if there is one.

        Unless the row's requirements have actions, and so are `specified`, other text may be right.
        """
        for part in sorted(self._actions.named_in(cell)):
            if (rules := self._actions.causing.get(part)) and is_undue(rules):
                subjects = listed([rule.subject for rule in rules])
                return f"expects '{cell}', but {subjects} {'do' if rules[1:] else 'does'} not apply"
            if not rules and is_specified and not means_nothing(cell):
                return (
                    f"expects '{cell}', which no requirement asks for; for no action, write 'none'"
                )
        return None

    def _applies(self, rule: Decision, row: Row) -> bool | None:
        """Whether the rule applies to the row, or None if the row lacks one of its inputs."""
        columns, inputs = self._sheet.columns, {}
        for variable in rule.variables:
            is_filled = variable.name in columns and row.text(columns[variable.name])
            if not is_filled or (value := self._sheet.value(row, variable)) is None:
                return None
            inputs[variable.name] = value
        return not rule.objection(inputs) and bool(evaluate(rule.predicate, inputs))

    def stating(self, rows: Sequence[Row]) -> int:
        """The rows that expect anything."""
        columns = self._sheet.expected, self._sheet.action
        return rows_of(any(map(row.text, columns)) for row in rows)

    def ambiguous(self, rows: Sequence[Row], served: Sequence[Served], log: Log) -> int:
        """The rows whose one expected outcome cannot be told to be right or wrong. Logs them."""
        saying = rows_of(bool(row.text(self._sheet.expected)) for row in rows)
        both = saying & union(one.true for one in served) & union(one.false for one in served)
        if both:
            at, more = lowest(both), both.bit_count() - 1
            true = next(one.decision.subject for one in served if one.true >> at & 1)
            false = next(one.decision.subject for one in served if one.false >> at & 1)
            message = f"the row expects one outcome, but {true} is true for it and {false} is false"
            message += f" (and {counted(more, 'more such row')})" * bool(more)
            log.error("ambiguous", message, rows[at].place, "add a column 'requirement id'")
        return both

    def shared_mistakes(
        self, rows: Sequence[Row], served: Sequence[Served], outcomes: Mapping[int, bool]
    ) -> Iterator[tuple[int, Decision, str]]:
        """Each wrong row of those that serve several requirements, by position.

        `outcomes` are those that the rows expect, where all their requirements agree on one. A row
        need not name every action that is due, but must name one.
        """
        by_subject = {one.decision.subject: one for one in served}
        acting = [one for one in served if one.decision.action]
        any_true, any_due = (union(one.true for one in some) for some in (served, acting))
        specified = any_due | union(one.false for one in acting)
        due: defaultdict[str, int] = defaultdict(int)
        for one in acting:
            for part in parts_of(one.decision.action):
                due[part] |= one.true

        def is_undue(at: int, rules: Sequence[Decision]) -> bool:
            own = [by_subject[rule.subject] for rule in rules if rule.subject in by_subject]
            return any(o.false >> at & 1 for o in own) and not any(o.true >> at & 1 for o in own)

        for at in members(any_true | union(one.false for one in served)):
            cell, mistake = rows[at].text(self._sheet.action), None
            if outcomes.get(at) == (not any_true >> at & 1):
                mistake = _wrong_outcome(not outcomes[at], "each predicate that it serves is")
            elif cell:
                named = union(due[part] for part in self._actions.named_in(cell))
                if (any_due & ~named) >> at & 1:
                    action = next(one.decision.action for one in acting if one.true >> at & 1)
                    mistake = f"expects '{cell}', but the action is '{action}'"
                else:
                    is_specified = bool(specified >> at & 1)
                    mistake = self._undue(cell, partial(is_undue, at), is_specified=is_specified)
            if mistake:
                yield at, next(o.decision for o in served if (o.true | o.false) >> at & 1), mistake


def _wrong_outcome(outcome: bool, subject: str) -> str:
    return f"expects {show_value(not outcome)}, but {subject} {show_value(outcome)}"
