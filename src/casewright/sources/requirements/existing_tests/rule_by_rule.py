"""Tells the tests that have a row for each rule, and no outputs, from those of a whole group."""

import re
from collections.abc import Collection, Sequence

from casewright.core.diagnostics import InputError
from casewright.formats.cells import is_truth
from casewright.formats.tables import Table, id_key
from casewright.formats.tables.columns import variable_columns
from casewright.model.decisions import Decision
from casewright.sources.requirements.column_roles import ColumnRoles
from casewright.sources.requirements.names import RequirementNames
from casewright.sources.requirements.parsed import Requirement

UNCHECKED = (
    "Outputs were not checked: the tests have no column for them, so each rule is taken alone."
)


def keeps_its_cases(decision: Decision, names: RequirementNames) -> bool:
    """Whether a requirement has the same cases, whether or not its action is taken for text."""
    conditions, all_ = (names.inputs_of(decision.subject, with_values=b) for b in (False, True))
    return conditions == all_ and not (decision.group or decision.output_constraints)


def is_tested_rule_by_rule(
    rules: Sequence[Requirement],
    outputs: Collection[str],
    names: RequirementNames,
    tables: Sequence[Table],
    headings: ColumnRoles,
) -> bool:
    """Whether no table states outputs of the rules, and some has rows that are for one rule."""
    own = [names.inputs_of(rule.id, with_values=False) for rule in rules]
    inputs = {name for rule in rules for name in names.inputs_of(rule.id, with_values=True)}
    try:
        found = [_Columns(table, outputs, names.variables, headings) for table in tables]
    except InputError:  # The reader of the tests reports it.
        return False
    ids = {id_key(rule.id) for rule in rules}
    has_outputs = any(table.has_outputs for table in found)
    return not has_outputs and any(table.has_rows_for(ids, own, inputs) for table in found)


class _Columns:
    def __init__(
        self, table: Table, outputs: Collection[str], inputs: Collection[str], headings: ColumnRoles
    ) -> None:
        from casewright.sources.base.group_test_tables import RESERVED, without_columns
        from casewright.sources.base.output_columns import OutputColumns

        self._table = table
        self._inputs = {n: at[0] for n, at in variable_columns(table, inputs, RESERVED).items()}
        rest = without_columns(table, {*self._inputs.values()})
        traced, expected = (headings.column(rest, role) for role in ("requirement", "expected"))
        self._traced = [column for column in (traced, rest.column("id")) if column is not None]
        texts = {row.text(expected) for row in table.rows} - {""}
        has_outcomes = bool(texts) and all(map(is_truth, texts))
        actions = {"expected action", "expected actions", "then"}
        is_assigning = any("=" in text for text in texts)
        self._is_of_rules = has_outcomes or is_assigning or not actions.isdisjoint(rest.keys)
        columns = OutputColumns(table, outputs, {*self._inputs.values()}, inputs)
        is_only_output = len(outputs) == 1 and bool(texts) and not self._is_of_rules
        self.has_outputs = columns.names_any(outputs) or is_only_output

    def has_rows_for(self, ids: Collection[str], own: Sequence[set[str]], inputs: set[str]) -> bool:
        """Whether a row is for a rule alone. `own` has the inputs of each, and `inputs` all."""
        for row in self._table.rows:
            filled = {name for name in inputs if row.text(self._inputs.get(name))}
            if filled == inputs and not self._is_of_rules:
                continue
            labels = [row.label(column) for column in self._traced]
            named = (id for text in labels for id in (text, *re.findall(r"[^\s,;]+", text)))
            if any(id_key(id) in ids for id in named):
                return True
            is_traced = self._traced and self._table.keys[self._traced[0]] != "id" and labels[0]
            if not is_traced and any(names and names <= filled for names in own):
                return True
        return False
