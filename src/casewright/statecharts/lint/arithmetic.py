"""Arithmetic that is not what C or JavaScript would make of the same text."""

from collections.abc import Iterator

from casewright.core.diagrams import Remark
from casewright.core.expressions import Apply, Expr, constants_in, names_in, walk
from casewright.core.systems import Assign
from casewright.core.types import Number
from casewright.statecharts.charts import Chart
from casewright.statecharts.phrases import has_bit_operations
from casewright.statecharts.system import System, place_of


def remarks(chart: Chart, system: System) -> Iterator[Remark]:
    for arrow in chart.arrows:
        guard, text = system.own_guards[arrow], arrow.label.guard or ""
        only_bits = "&" in text and "%" not in text  # A bit test is read as remainders, exactly.
        for notation in _oddities(guard, system):
            if not (only_bits and notation == "remainder"):
                yield Remark(notation, text, arrow.place)
        if any(map(has_bit_operations, names_in(guard))):
            yield Remark("unread bits", text, arrow.place)
    for key, actions in system.actions.items():
        for each in (e for e in actions if isinstance(e, Assign) and system.owners[key] is chart):
            found = _oddities(each.value, system, rounded=each.value)
            yield from (Remark(notation, str(each), place_of(key)) for notation in found)


def _oddities(expr: Expr, system: System, rounded: Expr | None = None) -> Iterator[str]:
    """The result of `rounded` is stored, and so is cut short as in C."""
    for node in (each for each in walk(expr) if isinstance(each, Apply)):
        if node.function == "/" and node is not rounded and _is_whole(node, system):
            yield "division"
        elif node.function == "%" and _may_be_negative(node.arguments[0], system):
            yield "remainder"


def _numbers(expr: Expr, system: System) -> list[Number]:
    types = (system.quantities.all[each].type for each in names_in(expr))
    return [each for each in types if isinstance(each, Number)]


def _is_whole(expr: Expr, system: System) -> bool:
    whole = all(each.integral for each in _numbers(expr, system))
    return whole and all(isinstance(each, int) for each in constants_in(expr))


def _may_be_negative(expr: Expr, system: System) -> bool:
    subtracts = any(isinstance(e, Apply) and e.function in ("-", "negate") for e in walk(expr))
    return subtracts or any(each.low is None or each.low < 0 for each in _numbers(expr, system))
