"""The outputs of a suite and of its cases, as all reports show them."""

from __future__ import annotations

import re
from decimal import Context
from fractions import Fraction
from typing import TYPE_CHECKING

from casewright.core.values import (
    Mark,
    Record,
    SeqValue,
    Value,
    counted,
    decimal_places,
    show_value,
)
from casewright.formats.cell_quoting import DASHES, quote_if_needed

if TYPE_CHECKING:
    from casewright.core.types import Variable
    from casewright.model.decisions import Decision
    from casewright.model.rule_groups import RuleGroup
    from casewright.model.suites import Case, Suite

NOT_SET = DASHES[0]
"""The cell of an output that no rule sets."""
NOT_RUN = "not run"
_SPREADSHEET = Context(prec=15)
_LIST_SYNTAX = re.compile(r"[,;()\[\]]")
_NIL_WORDS = ("nil", "null")


def outputs_of(suite: Suite) -> tuple[Variable, ...]:
    """The outputs that its cases expect. There are none if the actions are prose."""
    return suite.group.outputs if suite.group else suite.decision.output_variables


def expected_outputs(case: Case) -> dict[str, Value]:
    """The value of each output by name, or nothing if the case expects no outputs."""
    record = case.expected.get("outputs")
    return dict(zip(record.fields, record.items, strict=True)) if isinstance(record, Record) else {}


def output_cell(value: Value) -> Value:
    """An output's value for a table: `-` if no rule sets it, and `[a, b]` for a list.

    A fraction without end is rounded, since a rig cannot show `1/3` and Excel takes it for a date.
    """
    if isinstance(value, Fraction) and decimal_places(value) is None:
        return Fraction(_SPREADSHEET.divide(value.numerator, value.denominator))
    if isinstance(value, SeqValue):
        return f"[{', '.join(map(_list_item, value.items))}]"
    return NOT_SET if value is Mark.NIL else value_cell(value)


def value_cell(value: Value) -> Value:
    """A value for a table in which nil may stand too, so that the text `null` needs quotes."""
    is_nil_word = type(value) is str and value in _NIL_WORDS
    return f'"{value}"' if is_nil_word else quote_if_needed(value)


def _list_item(value: Value) -> str:
    is_ambiguous = type(value) is str and _LIST_SYNTAX.search(value)
    return f'"{value}"' if is_ambiguous else show_value(output_cell(value))


def verdict_in_words(case: Case) -> str:
    """How a test of a requirement or a group did, or nothing if its table does not say."""
    return NOT_RUN if case.verdict == "skipped" else case.verdict or ""


def rule_text(rule: Decision) -> str:
    """A rule's predicate. That of the default would repeat all the others."""
    return "otherwise" if rule.is_default else rule.text


def group_in_words(group: RuleGroup) -> str:
    """Its size and hit policy, such as `3 rules, hit policy FIRST`."""
    return f"{counted(len(group.every_rule), 'rule')}, hit policy {group.policy}"
