"""Arithmetic that is not what C or JavaScript would make of the same text."""

from collections.abc import Iterator

from casewright.core.expressions import Apply, Expr, constants_in, names_in, walk
from casewright.core.types import Number
from casewright.model.statecharts.designs import Assign
from casewright.model.statecharts.diagrams import Remark
from casewright.sources.statecharts.charts import Chart
from casewright.sources.statecharts.phrases import has_bit_operations
from casewright.sources.statecharts.system import System, place_of


def remarks(chart: Chart, system: System) -> Iterator[Remark]:
    for transition in chart.transitions:
        guard, text = system.own_guards[transition], transition.label.guard or ""
        only_bits = "&" in text and "%" not in text  # A bit test is read as remainders, exactly.
        for notation in _oddities(guard, system):
            if not (only_bits and notation == "remainder"):
                yield Remark(notation, text, transition.place)
        if any(map(has_bit_operations, names_in(guard))):
            yield Remark("unread bits", text, transition.place)
    for key, actions in system.actions.items():
        for each in (
            action
            for action in actions
            if isinstance(action, Assign) and system.owners[key] is chart
        ):
            found = _oddities(each.value, system, rounded=each.value)
            yield from (Remark(notation, str(each), place_of(key)) for notation in found)


def _oddities(expr: Expr, system: System, rounded: Expr | None = None) -> Iterator[str]:
    """The result of `rounded` is stored, and so is cut short as in C."""
    for node in (node for node in walk(expr) if isinstance(node, Apply)):
        if node.name == "/" and node is not rounded and _is_whole(node, system):
            yield "division"
        elif node.name == "%" and _may_be_negative(node.arguments[0], system):
            yield "remainder"


def _numbers(expr: Expr, system: System) -> list[Number]:
    types = (system.quantities.all[name].type for name in names_in(expr))
    return [each for each in types if isinstance(each, Number)]


def _is_whole(expr: Expr, system: System) -> bool:
    whole = all(each.integral for each in _numbers(expr, system))
    return whole and all(isinstance(each, int) for each in constants_in(expr))


def _may_be_negative(expr: Expr, system: System) -> bool:
    subtracts = any(isinstance(node, Apply) and node.name in ("-", "negate") for node in walk(expr))
    return subtracts or any(each.low is None or each.low < 0 for each in _numbers(expr, system))
