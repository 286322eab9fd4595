"""Guards that never hold, that hold together, or that leave a choice with no way on.

These are questions about the guards alone. Whether a run gets there is left open, so only a
guard that contradicts itself or its declarations is an error.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from casewright.core import expressions as exp
from casewright.core.definedness import may_fail, total
from casewright.core.expressions import TRUE, Compare, Const, Expr, Gate, Not, Var
from casewright.core.formulas import Cube
from casewright.core.types import Boolean, Number, Variable
from casewright.core.values import Inputs, listed, show_value
from casewright.logic.theory_solvers import Component, theory_solver
from casewright.model.findings import Finding
from casewright.model.statecharts.diagrams import Transition, Vertex
from casewright.model.statecharts.semantics import StateVariable
from casewright.runtime.deadline import Deadline
from casewright.sources.statecharts.lint.alternatives import (
    differ_by_remark,
    leading_alternatives,
    name_alternatives,
)
from casewright.sources.statecharts.lint.findings import finding
from casewright.sources.statecharts.lint.structure import is_creation
from casewright.sources.statecharts.semantics.charts import Chart, is_else
from casewright.sources.statecharts.semantics.system import System

_MOST_RIVALS = 30
_CLOCK = re.compile(r"(?i)timer|elapsed|ticks|millis|time(?!out|s\b)|_[mu]?s$|(?-i:[a-z]Ms$)")
"""A variable of such a name, which the diagram only resets, is evidently advanced by other code."""


def findings(chart: Chart, system: System, seconds: float) -> Iterator[Finding]:
    """The findings on a machine's guards: dead ones, overlaps and gaps."""
    checker = _GuardChecker(chart, system, Deadline(seconds))
    for vertex, transitions in chart.outgoing.items():
        outgoing = [t for t in transitions if t.drawn or vertex.kind == "initial"]
        for transition in outgoing:
            yield from checker.dead_guard(transition)
        if chart.unmodelled.keys().isdisjoint(chart.incoming[vertex]) or vertex.kind == "state":
            yield from checker.overlaps(vertex, outgoing)
        if outgoing and vertex.kind in ("choice", "initial"):
            yield from checker.gap(vertex, transitions)
    if checker.unsettled:
        message = f"{checker.unsettled:,} questions about its guards were not settled in time"
        yield finding("undecided", chart.name, message, chart.drawing.place, "raise --time-limit")


def dead_guards(chart: Chart, system: System, deadline: Deadline) -> Iterator[Finding]:
    """The findings on written guards that can never hold. An idle `else` is only a precaution."""
    checker = _GuardChecker(chart, system, deadline)
    for transition in chart.transitions:
        yield from () if is_else(transition) else checker.dead_guard(transition)


class _GuardChecker:
    def __init__(self, chart: Chart, system: System, deadline: Deadline) -> None:
        self._chart, self._system, self._deadline = chart, system, deadline
        self._variables = system.variables
        self._solve = cache(self._solution)
        self.unsettled = 0
        self._doubted: set[str] = set()
        """The variables of which a finding has said that something else may have to set them."""

    def _solution(self, fact: Expr, *, as_assigned: bool = True) -> Inputs | bool:
        """Values that satisfy `fact`, whole if they can be; False if none do; True if undecided.

        With `as_assigned`, a variable that is only ever set to constants has one of those.
        """
        if not (names := exp.names_in(fact)) and fact == TRUE:
            return {}
        restrictions = [
            exp.disjunction(
                *(Compare("=", Var(name), Const(value)) for value in dict.fromkeys(values))
            )
            for name in names
            if as_assigned and (values := self._variables.constants(name))
        ]
        atoms = {0: _evaluates_to(exp.conjunction(fact, *restrictions))}
        guessed = tuple(Variable(name, self._variables.types[name]) for name in names)
        widest = tuple(Variable(name, self._variables.widest_type(name)) for name in names)
        for variables in dict.fromkeys([guessed, widest]):
            part = theory_solver(Component(atoms, variables, ()), self._deadline)
            if admitted := part.admits(Cube(1, 1)):
                return part.choose(Cube(1, 1), ())
        self.unsettled += admitted is None
        return admitted is None

    def _type_note(self, witness: Inputs) -> str:
        """What to declare, if a value of the witness is one that its variable may never have."""
        guessed = (name for name in witness if name in self._variables.maybe_fractional)
        names = [f"`{name}`" for name in guessed if witness[name] not in Number()]
        if names:
            return f"; if {listed(names)} can only be whole, declare that"
        known = self._variables.all
        guessed = (name for name in witness if name in known and not known[name].declared)
        unseen = (name for name in guessed if witness[name] not in known[name].type)
        names = [f"`{name}`" for name in unseen if witness[name] in Number(high=-1)]
        return f"; if {listed(names)} cannot be negative, declare that" if names else ""

    def _variables_in(self, *guards: Expr) -> list[StateVariable]:
        return [*filter(None, map(self._variables.all.get, exp.names_in(*guards)))]

    def _unknowns_note(self, *guards: Expr) -> str:
        unknown = [f"`{var.name}`" for var in self._variables_in(*guards) if var.role == "unknown"]
        return f"; this depends on {listed(unknown)}, of which nothing is known" if unknown else ""

    def dead_guard(self, transition: Transition) -> Iterator[Finding]:
        """The finding, if any, that the guard of a transition can never hold."""
        guard, text = self._system.guards[transition], transition.label.guard
        if not text:
            return
        if self._solve(guard) is not False:
            yield from self._unanswered(transition)
            return
        variables, certain = self._variables_in(guard), False
        message = f"the guard of `{transition}` can never hold"
        if is_else(transition):
            message = f"`{transition}` is never taken, because the other guards leave nothing"
            fix = "delete it"
        elif self._solve(guard, as_assigned=False) is False:
            given = [f"`{variable.declaration}`" for variable in variables if variable.declared]
            note = self._unknowns_note(guard)
            message += f", given {listed(given)}" * bool(given) + note
            fix = "mend the guard, or delete the transition"
            # What meets a number may not be a flag.
            has_number = re.search(r"\b[0-9]", text)
            undeclared = [var for var in variables if not var.declared]
            typed = all(var.type == Boolean() and not has_number for var in undeclared)
            certain = typed and not note
        else:
            reasons, declarations = [], []
            unset = {var.name for var in variables if self._variables.constants(var.name)}
            outside = unset.intersection(self._variables.maybe_set_outside())
            if any(name in self._doubted or _CLOCK.search(name) for name in outside):
                return
            self._doubted |= outside
            for variable in variables:
                if values := self._variables.constants(variable.name):
                    shown = " or ".join(dict.fromkeys(map(show_value, values)))
                    reasons.append(f"`{variable.name}` is only ever {shown}")
                    declarations.append(variable.as_input().declaration)
            message += f": {listed(reasons)}. If something else changes it, declare an input"
            fix = "\n".join(declarations)
        yield finding("dead", self._chart.name, message, transition.place, fix, certain=certain)

    def _unanswered(self, transition: Transition) -> Iterator[Finding]:
        """The finding, if any, that a guard waits for a change that the diagram never makes."""
        name = self._variables.awaited.get(transition)
        if name and name not in self._doubted and not _CLOCK.search(name):
            self._doubted.add(name)
            message = f"`{transition}` waits for `{name}` to change, and nothing here changes it. "
            message += "If something else does, declare an input"
            fix = self._variables.all[name].as_input().declaration
            yield finding("dead", self._chart.name, message, transition.place, fix)

    def overlaps(self, vertex: Vertex, outgoing: Sequence[Transition]) -> Iterator[Finding]:
        """For each event, a finding on the first two transitions that can both be taken on it."""
        if vertex.kind not in ("state", "choice", "junction") or self._chart.drawing.ordered:
            return
        by_event: defaultdict[str | None, list[Transition]] = defaultdict(list)
        for transition in (edge for edge in outgoing if edge.target.kind != "join"):
            for event in self._system.events[transition] or [None]:
                by_event[event].append(transition)
        for rivals in by_event.values():
            pairs = itertools.combinations(rivals[:_MOST_RIVALS], 2)
            if overlap := next(filter(None, itertools.starmap(self._overlap, pairs)), None):
                yield overlap
            elif len(rivals) > _MOST_RIVALS:
                message = f"overlaps are looked for among the first {_MOST_RIVALS} transitions "
                message += f"that leave `{vertex.name}` on one event, and not from this one on"
                place = rivals[_MOST_RIVALS].place
                yield finding("skipped", self._chart.name, message, place, "split the state")

    def _overlap(self, first: Transition, second: Transition) -> Finding | None:
        guards = self._system.guards[first], self._system.guards[second]
        if isinstance(witness := self._solve(exp.conjunction(*guards)), bool):
            return None
        if differ_by_remark(first.label.triggers, second.label.triggers, exp.names_in(*guards)):
            return None
        is_case = first.source.kind != "state" or bool(self._system.events[first])
        if name_alternatives(guards, self._variables.all, are_cases=is_case):
            return None
        if is_case and leading_alternatives(guards, self._variables.all):
            return None
        message = f"`{first}` and `{second}` can both be taken{self._unknowns_note(*guards)}"
        message += self._type_note(witness)
        loose, other = (first, second) if guards[0] == TRUE else (second, first)
        written = f"({loose.label.guard}) && " if loose.label.guard else ""
        guard = f"{written}!({other.label.guard})" if other.label.guard else "CONDITION"
        fix, name = str(replace(loose, label=loose.label._replace(guard=guard))), self._chart.name
        return finding("overlap", name, message, second.place, fix, witness=witness or None)

    def _named_values(self, guards: Sequence[Expr]) -> Iterator[Expr]:
        """That an undeclared input has one of the values that are named, if those are several."""
        for variable in self._variables_in(*guards):
            related = self._variables.related_constants[variable.name]
            values = [*dict.fromkeys(value for value in related if isinstance(value, str))]
            if values[1:] and not variable.declared and variable.role != "variable":
                yield exp.disjunction(*(Compare("=", Var(variable.name), Const(v)) for v in values))

    def gap(self, vertex: Vertex, outgoing: Sequence[Transition]) -> Iterator[Finding]:
        """The finding, if any, that all the guards that leave a pseudostate can be false."""
        guards, first = [self._system.guards[transition] for transition in outgoing], outgoing[0]
        if TRUE in guards or name_alternatives(guards, self._variables.all, are_cases=True):
            return
        is_start = vertex.kind == "initial" and first.label.triggers
        if is_start and is_creation(first, self._chart) and self._unknowns_note(*guards):
            return  # It says when the machine is made.
        none = exp.conjunction(Not(exp.disjunction(*guards)), *self._named_values(guards))
        if cases := leading_alternatives(guards, self._variables.all):
            none = exp.conjunction(none, exp.disjunction(*cases))
        witness = self._solve(none)
        if isinstance(witness, bool):
            return
        if vertex.kind == "initial":
            message = f"the guard of `{first}` can be false, and then nothing starts"
            code, fix = "initial", f"[*] --> {first.target.name}"
        else:
            message = f"the choice `{vertex.name}` can have no open branch"
            code, fix = "gap", f"{vertex.name} --> STATE : [else]"
        message += self._unknowns_note(*guards) + self._type_note(witness)
        yield finding(code, self._chart.name, message, first.place, fix, witness=witness)


def _evaluates_to(expr: Expr, value: bool = True) -> Expr:
    """The condition that `expr` is defined and has `value`.

    As when it runs, one operand can decide beside an undefined one.
    """
    match expr:
        case Not(operand) if may_fail(expr):
            return _evaluates_to(operand, not value)
        case Gate("and" | "or" as kind, operands) if may_fail(expr):
            join = exp.conjunction if value == (kind == "and") else exp.disjunction
            return join(*(_evaluates_to(operand, value) for operand in operands))
    return total(expr if value else Not(expr))
