"""The guards of some machines as decisions, on which every logic criterion works."""

from casewright.core.decisions import Decision
from casewright.core.diagrams import Arrow
from casewright.core.evaluate import evaluate
from casewright.core.expressions import TRUE, names_in
from casewright.core.partial import has_value
from casewright.core.types import Boolean, Variable
from casewright.core.values import Inputs
from casewright.logic.structure import Structure
from casewright.statecharts.charts import Chart
from casewright.statecharts.system import System


def guards_of(chart: Chart, system: System, *, orders: bool) -> dict[Arrow, Structure]:
    """An `else` has no guard of its own, and one after a fork belongs to the arrow into it."""
    found, known = {}, system.quantities
    for arrow in (each for each in chart.arrows if each.source.kind != "fork"):
        prongs = chart.leaving[arrow.target] if arrow.target.kind == "fork" else ()
        if any(system.own_guards[each] != TRUE for each in (arrow, *prongs)):
            predicate = system.guards[arrow]
            variables = (
                Variable(name, Boolean())
                if name in system.tests
                else Variable(
                    name, own.type if (own := known.all[name]).declared else known.types[name]
                )
                for name in names_in(predicate)
            )
            decision = Decision(str(arrow), str(arrow), predicate, (*variables,), place=arrow.place)
            found[arrow] = Structure(decision, orders=orders)
    return found


def reading(guard: Structure, values: Inputs, *, fired: bool) -> int | None:
    """The vector, unless the guard divides by zero, or is true and yet fires nothing."""
    predicate = guard.decision.predicate
    counts = evaluate(has_value(predicate), values) and (fired or not evaluate(predicate, values))
    return guard.vector(values) if counts else None
