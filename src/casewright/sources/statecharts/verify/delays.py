"""Finds the longest or the shortest delay that a timed property is about."""

from typing import NamedTuple

from casewright.core.values import Numeric
from casewright.sources.statecharts.verify import ctl
from casewright.sources.statecharts.verify.ctl import CtlFormula
from casewright.sources.statecharts.verify.symbolic_model import SymbolicModel


class ExtremeDelay(NamedTuple):
    """The worst case of a timed property."""

    seconds: Numeric
    formula: CtlFormula
    """It is true of the runs that take just that long."""


def extreme_delay(model: SymbolicModel, timed: CtlFormula) -> ExtremeDelay | None:
    """The greatest delay of a formula's `EU>`, or the least of its `EU<`.

    Returns None if there is no such run, or if its delay is beyond the stopwatch.
    """
    tick, most = model.rules.tick, model.horizon_ticks
    is_longest = any(node.operator == "EU>" for node in ctl.nodes_in(timed))

    def formula(ticks: int) -> CtlFormula:
        return ctl.with_bound(timed, (ticks - 1 if is_longest else ticks + 1) * tick)

    def is_past(ticks: int) -> bool:
        return model.starts_of(formula(ticks)).satisfiable() != is_longest

    ticks, end = 0, most + 1
    while ticks < end:  # The module bisect cannot count past 2**63.
        middle = (ticks + end) // 2
        ticks, end = (ticks, middle) if is_past(middle) else (middle + 1, end)
    if ticks > most or (ticks := ticks - is_longest) < 0:
        return None
    return ExtremeDelay(ticks * tick, formula(ticks))
