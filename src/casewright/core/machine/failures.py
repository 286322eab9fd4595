"""Finds the operation that leaves a predicate without a value, and says why."""

from collections.abc import Iterable
from typing import cast

from casewright.core.evaluate import try_evaluate
from casewright.core.expressions import Apply, Conditional, Defined, Expr, Gate, children, walk
from casewright.core.machine.st_types import PlcInteger
from casewright.core.printing import Notation, show
from casewright.core.values import Inputs

_PROVISOS = {
    "fit": "does not overflow",
    "truncate": "is in range",
    "count": "is a valid shift count",
}


def first_undefined(expr: Expr, inputs: Inputs) -> Expr | None:
    """The first operation without a value that evaluation from left to right reaches."""
    reached = [] if isinstance(expr, Defined) else [*children(expr)]
    if isinstance(expr, Conditional):
        reached.remove(expr.otherwise if try_evaluate(expr.test, inputs) else expr.then)
    for child in reached:
        if failed := first_undefined(child, inputs):
            return failed
        is_short = isinstance(expr, Gate) and expr.kind in ("and", "or", "implies")
        if is_short and try_evaluate(child, inputs) == (cast(Gate, expr).kind == "or"):
            break
    return expr if try_evaluate(expr, inputs) is None else None


def describe_failure(operation: Expr, notation: Notation) -> str:
    """The operation, and why it has no value, as in "`a + b` overflows int32"."""
    return f"`{show(operation, notation)}` {_cause(operation)}"


def provisos(exprs: Iterable[Expr], notation: Notation) -> list[str]:
    """For each operation that could overflow or shift too far, the clause that it does not."""
    clauses = (
        f"`{show(node, notation)}` {clause}"
        for node in walk(*exprs)
        if isinstance(node, Apply) and (clause := _PROVISOS.get(node.name))
    )
    return [*dict.fromkeys(clauses)]


def _cause(operation: Expr) -> str:
    match operation:
        case Apply("require", _, failure):
            return str(failure)
        case Apply("fit", _, integer) if integer.bits % 8 and not isinstance(integer, PlcInteger):
            return "is negative, and is shifted left"
        case Apply("fit", _, integer):
            return f"overflows {integer}"
        case Apply("truncate", _, conversion):
            return f"does not fit {conversion.type}"
        case Apply("count", _, bits):
            return f"is a shift count outside 0..{bits - 1}"
        case Apply("sqrt"):
            return "has no value"
    return "divides by zero"
