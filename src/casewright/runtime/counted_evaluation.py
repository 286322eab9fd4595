"""Evaluation as a step of a search, which has to count its work."""

from casewright.core.evaluate import CountingInputs, try_evaluate
from casewright.core.expressions import Expr
from casewright.core.values import Inputs, Value
from casewright.runtime.work import spend

_EXPRESSION, _STEP = 15, 6
"""The microseconds for an expression, and for each value of a bound variable and each call."""


def try_evaluate_counted(expr: Expr, inputs: Inputs) -> Value | None:
    """What `try_evaluate` gives. The work counts even if that raises `Unevaluable`."""
    counting = CountingInputs(inputs)
    try:
        return try_evaluate(expr, counting)
    finally:
        spend(_EXPRESSION + _STEP * counting.steps)
