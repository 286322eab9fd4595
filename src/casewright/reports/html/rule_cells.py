"""The text of a group's cells: those of its rules, and those of the rule that a gap lacks."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from casewright.core.evaluate import try_evaluate
from casewright.core.expressions import (
    TRUE,
    Compare,
    Const,
    Expr,
    Member,
    Not,
    Relation,
    Var,
    conditions_in,
    conjunction,
    conjuncts,
    names_in,
)
from casewright.core.values import Inputs, Value, show_value
from casewright.formats.cell_quoting import quote_if_needed
from casewright.model.decisions import Decision
from casewright.model.findings import Finding
from casewright.model.rule_groups import RuleGroup, TableCell, TableLayout
from casewright.reports import phrases
from casewright.reports.outputs import output_cell

_OPPOSITE: Mapping[Relation, Relation] = {
    "<": ">=",
    "<=": ">",
    "=": "!=",
    ">=": "<",
    ">": "<=",
    "!=": "=",
}
_YES_NO = (("y", "n"), ("yes", "no"), ("t", "f"), ("true", "false"))
_OTHER_ANSWER = {one: other for pair in _YES_NO for one, other in (pair, pair[::-1])}


def value_text(value: Value) -> str:
    return show_value(quote_if_needed(value))


def layout_of(group: RuleGroup) -> TableLayout:
    """The author's layout; or for requirements, their predicates and a column for each output."""
    return group.layout or TableLayout(
        inputs=("Predicate",),
        outputs=tuple(phrases.with_unit(output.name, output.unit) for output in group.outputs),
        cells={rule.subject: tuple(_requirement_cells(group, rule)) for rule in group.every_rule},
    )


def _requirement_cells(group: RuleGroup, rule: Decision) -> Iterator[TableCell]:
    scope = "" if rule.scope == TRUE else f"\nassuming {rule.show(rule.scope)}"
    if rule is group.default:
        yield TableCell(f"otherwise{scope}")
    else:
        yield TableCell(rule.text + scope, range(len(conditions_in(rule.predicate))))
    for output in group.outputs:
        match rule.outputs.get(output.name):
            case None:
                yield TableCell("")
            case Const(value):
                yield TableCell(show_value(output_cell(value)))
            case expr:
                yield TableCell(rule.show(expr))


class MissingRules:
    """Writes each gap of a group as the input cells of a rule that would fill it."""

    def __init__(self, group: RuleGroup, layout: TableLayout) -> None:
        self._group = group
        self._columns = [_InputColumn(heading, group.rules[0]) for heading in layout.inputs]
        for rule in group.rules:
            for column, cell in zip(self._columns, layout.cells[rule.subject], strict=False):
                column.add(rule, cell)

    def cells(self, gap: Finding) -> list[tuple[str, str]]:
        """For each input: what the gap asks of it, and its value in the witness."""
        witness, literals = gap.witness or {}, dict(gap.literals)
        if not all(any(text in column.clauses for column in self._columns) for text in literals):
            # The cells cannot say where it is, so they give only the witness.
            return [("…", column.example(witness, gap.units)) for column in self._columns]
        cells = []
        for column in self._columns:
            if self._group.layout:
                text = column.answer(literals, witness) or column.entry(literals, witness) or "-"
            else:
                text = " and ".join(column.conditions(literals, witness)) or "true"
            cells.append((text, column.example(witness, gap.units)))
        return cells


class _InputColumn:
    """The cells that the rules have for one input."""

    def __init__(self, heading: str, first_rule: Decision) -> None:
        self._heading, self._show = heading.strip(), first_rule.show
        self._entries: dict[str, Expr | None] = {}
        self.clauses: dict[str, Expr] = {}
        """The conditions in its cells, by their text."""

    def add(self, rule: Decision, cell: TableCell) -> None:
        if cell.conditions and cell.text not in self._entries:
            self._entries[cell.text] = _test_in(rule, cell)
            clauses = conditions_in(rule.predicate)[cell.conditions.start : cell.conditions.stop]
            self.clauses |= {self._show(clause): clause for clause in clauses}

    def answer(self, literals: Mapping[str, bool], witness: Inputs) -> str | None:
        """`Y` or `N` as the column spells it, if it has only such cells and the gap needs one."""
        is_yes_no = all(text.casefold() in _OTHER_ANSWER for text in self._entries)
        if not is_yes_no or literals.keys().isdisjoint(self.clauses):
            return None
        truths = {
            text: test and try_evaluate(test, witness) for text, test in self._entries.items()
        }
        if holding := [text for text, truth in truths.items() if truth is True]:
            return holding[0]
        if len(truths) > 1 or None in truths.values():
            return None
        [text] = truths
        other = _OTHER_ANSWER[text.casefold()]
        return other.upper() if text.isupper() else other.title() if text.istitle() else other

    def conditions(self, literals: Mapping[str, bool], witness: Inputs) -> list[str]:
        """The conditions of a gap that are about this input."""
        own = ((self.clauses[text], literals[text]) for text in literals if text in self.clauses)
        return [self._show(c) if holds else self._negation(c, witness) for c, holds in own]

    def entry(self, literals: Mapping[str, bool], witness: Inputs) -> str:
        """Those conditions, each without the name that heads the column."""
        conditions = self.conditions(literals, witness)
        return " and ".join(text.removeprefix(f"{self._heading} ") for text in conditions)

    def _negation(self, clause: Expr, witness: Inputs) -> str:
        """`x < 5` for `x >= 5`, unless the witness has a value for which both are false."""
        if isinstance(clause, Compare):
            opposite = replace(clause, relation=_OPPOSITE[clause.relation])
            if try_evaluate(opposite, witness) is True:
                return self._show(opposite)
        if isinstance(clause, Member) and isinstance(clause.element, Var):
            name = self._show(clause.element)
            return f"{name} not{self._show(clause).removeprefix(name)}"
        return self._show(Not(clause))

    def example(self, witness: Inputs, units: Mapping[str, str]) -> str:
        names = names_in(*self.clauses.values())
        shown = phrases.assignments({n: witness[n] for n in witness if n in names}, units)
        return ", ".join(text.removeprefix(f"{self._heading} = ") for text in shown)


def _test_in(rule: Decision, cell: TableCell) -> Expr | None:
    """The part of a rule's predicate that a cell holds, if that is some of its conjuncts."""
    parts: list[Expr] = []
    start = 0
    for part in conjuncts(rule.predicate):
        parts += [part] * (start in cell.conditions)
        start += len(conditions_in(part))
    test = conjunction(*parts)
    return test if len(conditions_in(test)) == len(cell.conditions) else None
