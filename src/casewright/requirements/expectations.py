"""Checks the outcome and the action that a row of tests expects."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from casewright.core.columns import rows_of
from casewright.core.decisions import Decision
from casewright.core.diagnostics import Log
from casewright.core.evaluate import evaluate
from casewright.core.formulas import lowest, members, union
from casewright.core.values import counted, listed, show_value
from casewright.requirements.sheet import Sheet
from casewright.tables import Row, heading_key


def _key(action: str) -> str:
    return heading_key(action).rstrip(".")


@cache
def _actions_in(cell: str) -> frozenset[str]:
    """The keys of the actions that a cell may name: itself, or those of a list."""
    lists = (re.split(separators, cell) for separators in ("[;\n]", "[,;\n]"))
    return frozenset(map(_key, (cell, *(part for parts in lists for part in parts))))


@dataclass(frozen=True, slots=True)
class Served:
    """The rows, as sets of positions, that are cases of a requirement, by their outcome."""

    decision: Decision
    true: int
    false: int


class Expectations:
    """The expectations in one sheet. A mistake is described by what follows the row's id."""

    def __init__(self, sheet: Sheet, decisions: Iterable[Decision]) -> None:
        self._sheet = sheet
        self._causing: defaultdict[str, list[Decision]] = defaultdict(list)
        for decision in decisions:
            if decision.action:
                self._causing[_key(decision.action)].append(decision)

    def mistake(self, row: Row, decision: Decision, outcome: bool) -> str | None:
        """What is wrong with a row as a case of one requirement. Raises `InputError`."""
        if self._sheet.outcome(row) not in (None, outcome):
            return _wrong_outcome(outcome, "the predicate is")
        if not (cell := row.text(self._sheet.action)):
            return None
        if outcome and decision.action and _key(decision.action) not in _actions_in(cell):
            return f"expects '{cell}', but the action is '{decision.action}'"
        for action in sorted(_actions_in(cell) & self._causing.keys()):
            rules = self._causing[action]
            applying = [self._applies(rule, row) for rule in rules]
            if decision in rules and True not in applying:
                return f"expects '{cell}', but the predicate is false"
            if set(applying) == {False}:
                return _uncaused(cell, rules)
        return None

    def _applies(self, rule: Decision, row: Row) -> bool | None:
        """None if the row does not give all the rule's inputs."""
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
            message = (
                f"the row expects one outcome, but {true} is true for it and {false} is false"
                + f" (and {counted(more, 'more such row')})" * bool(more)
            )
            log.error("ambiguous", message, rows[at].place, "add a column 'requirement id'")
        return both

    def shared_mistakes(
        self, rows: Sequence[Row], served: Sequence[Served], outcomes: Mapping[int, bool]
    ) -> Iterator[tuple[int, Decision, str]]:
        """Each wrong row of those that serve several requirements, by position.

        `outcomes` are those that the rows expect, where all their requirements agree on one.
        """
        true = union(one.true for one in served)
        wrong = {at for at, outcome in outcomes.items() if outcome != bool(true >> at & 1)}
        for at in sorted(wrong):
            first = next(one.decision for one in served if (one.true | one.false) >> at & 1)
            yield at, first, _wrong_outcome(not outcomes[at], "each predicate that it serves is")
        naming: defaultdict[str, int] = defaultdict(int)
        for at, row in enumerate(rows):
            if at not in wrong and (cell := row.text(self._sheet.action)):
                for action in _actions_in(cell):
                    naming[action] |= 1 << at
        yield from self._wrong_actions(rows, served, naming)

    def _wrong_actions(
        self, rows: Sequence[Row], served: Sequence[Served], naming: Mapping[str, int]
    ) -> Iterator[tuple[int, Decision, str]]:
        """A row is right if it names an action that is due, where any is, and none that is not."""
        acting: defaultdict[str, list[Served]] = defaultdict(list)
        for one in served:
            if one.decision.action:
                acting[_key(one.decision.action)].append(one)
        due = {action: union(one.true for one in own) for action, own in acting.items()}
        unnamed = union(naming.values()) & ~union(naming.get(a, 0) & due[a] for a in due)
        reported = 0
        for action, own in acting.items():
            for one in own:
                missed, undue = one.true & unnamed, one.false & naming.get(action, 0) & ~due[action]
                for at in members((missed | undue) & ~reported):
                    cell = rows[at].text(self._sheet.action)
                    message = f"expects '{cell}', but the action is '{one.decision.action}'"
                    rules = [rule.decision for rule in own]
                    yield at, one.decision, message if missed >> at & 1 else _uncaused(cell, rules)
                reported |= missed | undue


def _wrong_outcome(outcome: bool, subject: str) -> str:
    return f"expects {show_value(not outcome)}, but {subject} {show_value(outcome)}"


def _uncaused(cell: str, rules: Sequence[Decision]) -> str:
    verb = "does" if len(rules) == 1 else "do"
    return f"expects '{cell}', but {listed([rule.subject for rule in rules])} {verb} not apply"
