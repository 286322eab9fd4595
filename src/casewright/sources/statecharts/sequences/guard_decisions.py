"""The guards of some machines as decisions, on which every logic criterion works."""

import itertools

from casewright.core import expressions as exp
from casewright.core.definedness import has_value
from casewright.core.evaluate import evaluate
from casewright.core.types import Boolean, Number, Variable
from casewright.core.values import Inputs, is_number
from casewright.logic.boolean_structure import Structure
from casewright.model.decisions import Decision
from casewright.model.statecharts.diagrams import Transition
from casewright.sources.statecharts.semantics.charts import Chart
from casewright.sources.statecharts.semantics.system import System


def guard_decisions(chart: Chart, system: System, *, orders: bool) -> dict[Transition, Structure]:
    """The decision of each guarded transition.

    An `else` has no guard of its own, and one after a fork belongs to the transition into it.
    """
    decisions = {}
    for transition in (t for t in chart.transitions if t.drawn and t.source.kind != "fork"):
        branches = chart.outgoing[transition.target] if transition.target.kind == "fork" else ()
        if any(system.written_guards[part] != exp.TRUE for part in (transition, *branches)):
            predicate = system.guards[transition]
            variables = (*(_variable(name, system) for name in exp.names_in(predicate)),)
            text = str(transition)
            decision = Decision(text, text, predicate, variables, place=transition.place)
            decisions[transition] = Structure(decision, orders=orders)
    return decisions


def _variable(name: str, system: System) -> Variable:
    if name in system.state_tests:
        return Variable(name, Boolean())
    known = system.variables.all[name]
    return Variable(name, known.type if known.declared else system.variables.widest_type(name))


def guard_vector(guard: Structure, values: Inputs, *, fired: bool) -> int | None:
    """The guard's vector; None if it divides by zero, or is true and yet fires nothing."""
    predicate = guard.decision.predicate
    counts = evaluate(has_value(predicate), values) and (fired or not evaluate(predicate, values))
    return guard.vector(values) if counts else None


def is_constant_test(condition: exp.Expr) -> bool:
    """Whether a condition compares one variable with constants only."""
    others = [type(child) for child in exp.children(condition) if not isinstance(child, exp.Const)]
    return isinstance(condition, exp.Compare | exp.Member) and others == [exp.Var]


def boundaries_of(guard: Structure, finite: System) -> dict[int, exp.Expr]:
    """For each clause that compares a number with a constant: when it is on its boundary."""
    conditions = {}
    for index, clause in enumerate(guard.clauses):
        marks = [*filter(is_number, exp.constants_in(clause))]
        if not (marks and is_constant_test(clause)):
            continue
        [name] = exp.names_in(clause)
        declared = finite.variables.all[name].type
        if isinstance(declared, Number):
            values = [v for mark in marks for v in declared.around(mark, declared.spacing or 1)]
        else:
            values = [*filter(is_number, getattr(declared, "values", ()))]
        truths = [(value, evaluate(clause, {name: value})) for value in sorted({*values})]
        turns = (side for a, b in itertools.pairwise(truths) if a[1] != b[1] for side in (a, b))
        conditions[index] = exp.disjunction(
            *(exp.Compare("=", exp.Var(name), exp.Const(v)) for v, _ in turns)
        )
    return conditions
