"""The guards of some machines as decisions, on which every logic criterion works."""

import itertools

from casewright.core.definedness import has_value
from casewright.core.evaluate import evaluate
from casewright.core.expressions import (
    TRUE,
    Compare,
    Const,
    Expr,
    Var,
    constants_in,
    disjunction,
    names_in,
)
from casewright.core.types import Boolean, Number, Variable
from casewright.core.values import Inputs, is_number
from casewright.logic.structure import Structure
from casewright.model.decisions import Decision
from casewright.model.statecharts.diagrams import Transition
from casewright.sources.statecharts.charts import Chart
from casewright.sources.statecharts.sequences.ranges import is_constant_test
from casewright.sources.statecharts.system import System


def guards_of(chart: Chart, system: System, *, orders: bool) -> dict[Transition, Structure]:
    """An `else` has no guard of its own, and one after a fork belongs to the arrow into it."""
    found, known = {}, system.quantities
    for transition in (
        transition for transition in chart.transitions if transition.source.kind != "fork"
    ):
        prongs = chart.leaving[transition.target] if transition.target.kind == "fork" else ()
        if any(system.own_guards[each] != TRUE for each in (transition, *prongs)):
            predicate = system.guards[transition]
            variables = (
                Variable(name, Boolean())
                if name in system.tests
                else Variable(
                    name, own.type if (own := known.all[name]).declared else known.widest_type(name)
                )
                for name in names_in(predicate)
            )
            decision = Decision(
                str(transition), str(transition), predicate, (*variables,), place=transition.place
            )
            found[transition] = Structure(decision, orders=orders)
    return found


def reading(guard: Structure, values: Inputs, *, fired: bool) -> int | None:
    """The vector, unless the guard divides by zero, or is true and yet fires nothing."""
    predicate = guard.decision.predicate
    counts = evaluate(has_value(predicate), values) and (fired or not evaluate(predicate, values))
    return guard.vector(values) if counts else None


def edges_of(guard: Structure, finite: System) -> dict[int, Expr]:
    """For each clause that compares a number with a constant: that it is as near as it can be."""
    found = {}
    for at, clause in enumerate(guard.clauses):
        marks = [*filter(is_number, constants_in(clause))]
        if not (marks and is_constant_test(clause)):
            continue
        [name] = names_in(clause)
        match finite.quantities.all[name].type:
            case Number() as own:
                values = [e for mark in marks for e in own.around(mark, own.spacing or 1)]
            case own:
                values = [*filter(is_number, getattr(own, "values", ()))]
        truths = [(each, evaluate(clause, {name: each})) for each in sorted({*values})]
        turns = (each for a, b in itertools.pairwise(truths) if a[1] != b[1] for each in (a, b))
        found[at] = disjunction(*(Compare("=", Var(name), Const(value)) for value, _ in turns))
    return found
