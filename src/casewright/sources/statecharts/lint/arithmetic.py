"""Finds arithmetic that is modelled differently from how C or JavaScript would compute it."""

from collections.abc import Iterator

from casewright.core.expressions import Apply, Expr, constants_in, names_in, walk
from casewright.core.types import Number
from casewright.model.statecharts.diagrams import Remark
from casewright.model.statecharts.semantics import Assign
from casewright.sources.statecharts.semantics.action_language import has_bit_operations
from casewright.sources.statecharts.semantics.charts import Chart
from casewright.sources.statecharts.semantics.system import System, place_of


def remarks(chart: Chart, system: System) -> Iterator[Remark]:
    """A remark on each division, remainder or bit operation that is not modelled as C has it."""
    for transition in chart.transitions:
        guard, text = system.written_guards[transition], transition.label.guard or ""
        only_bits = "&" in text and "%" not in text  # A bit test is read as remainders, exactly.
        for notation in _differences(guard, system):
            if not (only_bits and notation == "remainder"):
                yield Remark(notation, text, transition.place)
        if any(map(has_bit_operations, names_in(guard))):
            yield Remark("unread bits", text, transition.place)
    for site, actions in system.actions.items():
        for action in actions:
            if isinstance(action, Assign) and system.owners[site] is chart:
                for notation in _differences(action.value, system, rounded=action.value):
                    yield Remark(notation, str(action), place_of(site))


def _differences(expr: Expr, system: System, rounded: Expr | None = None) -> Iterator[str]:
    """The notations in `expr` that differ from C. `rounded` is stored, so it truncates as in C."""
    for node in (node for node in walk(expr) if isinstance(node, Apply)):
        if node.name == "/" and node is not rounded and _is_whole(node, system):
            yield "division"
        elif node.name == "%" and _may_be_negative(node.arguments[0], system):
            yield "remainder"


def _number_types(expr: Expr, system: System) -> list[Number]:
    types = (system.variables.all[name].type for name in names_in(expr))
    return [declared for declared in types if isinstance(declared, Number)]


def _is_whole(expr: Expr, system: System) -> bool:
    whole = all(number.integral for number in _number_types(expr, system))
    return whole and all(isinstance(constant, int) for constant in constants_in(expr))


def _may_be_negative(expr: Expr, system: System) -> bool:
    subtracts = any(isinstance(node, Apply) and node.name in ("-", "negate") for node in walk(expr))
    lows = (number.low for number in _number_types(expr, system))
    return subtracts or any(low is None or low < 0 for low in lows)
