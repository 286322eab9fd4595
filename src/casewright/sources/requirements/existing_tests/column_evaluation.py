"""Evaluates a predicate on many rows at once. A set of rows is an integer with bit i for row i.

This only narrows down which rows to look at; those are then evaluated plainly, one by one.
"""

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import repeat

from casewright.core.evaluate import RELATE, evaluate
from casewright.core.expressions import Apply, Compare, Const, Expr, Var, names_in
from casewright.core.values import Value, is_number

_DIGITS = bytes.maketrans(b"\0\1", b"01")
_ALIGNED: dict[str, Callable[..., int]] = {
    "+": operator.add,
    "-": operator.sub,
    "negate": operator.neg,
    "abs": abs,
    "min": min,
    "max": max,
}

Scaled = tuple[Iterable[int], int]
"""Numerators, and the denominator that they share. Integers are far quicker than fractions."""


def rows_of(flags: Iterable[bool]) -> int:
    """The set of the rows whose flag is true."""
    return int(bytes(flags).translate(_DIGITS)[::-1] or b"0", 2)


class ValueColumn:
    """The values of one variable. A row that has none holds any other row's value."""

    def __init__(self, values: Sequence[Value]) -> None:
        self.values = values

    @cached_property
    def scaled(self) -> Scaled | None:
        numbers = [value for value in self.values if is_number(value)]
        if len(numbers) < len(self.values):
            return None
        scale = math.lcm(*{number.denominator for number in numbers})
        return [number.numerator * (scale // number.denominator) for number in numbers], scale


def rows_where(expr: Expr, columns: Mapping[str, ValueColumn], size: int) -> int:
    """The rows in which `expr`, which has a value for all inputs, is true."""
    if isinstance(expr, Compare) and (sides := _aligned((expr.left, expr.right), columns, size)):
        return rows_of(map(RELATE[expr.relation], *sides[0]))
    names = names_in(expr)
    rows = list(zip(*(columns[name].values for name in names), strict=True)) or [()] * size
    truth = {row: bool(evaluate(expr, dict(zip(names, row, strict=True)))) for row in set(rows)}
    return rows_of(map(truth.__getitem__, rows))


def _aligned(
    exprs: Sequence[Expr], columns: Mapping[str, ValueColumn], size: int
) -> tuple[list[Iterable[int]], int] | None:
    """The numerators of each expression over one denominator, if all are sums and products."""
    parts = [part for expr in exprs if (part := _scaled(expr, columns, size))]
    if len(parts) < len(exprs):
        return None
    lcm = math.lcm(*(unit for _, unit in parts))
    return [ints if unit == lcm else map((lcm // unit).__mul__, ints) for ints, unit in parts], lcm


def _scaled(expr: Expr, columns: Mapping[str, ValueColumn], size: int) -> Scaled | None:
    match expr:
        case Var(name):
            return columns[name].scaled
        case Const(value) if is_number(value):
            return repeat(value.numerator, size), value.denominator
        case Apply("*", arguments) if aligned := _aligned(arguments, columns, size):
            return map(operator.mul, *aligned[0]), aligned[1] ** 2
        case Apply(function, arguments) if function in _ALIGNED:
            aligned = _aligned(arguments, columns, size)
            return aligned and (map(_ALIGNED[function], *aligned[0]), aligned[1])
    return None
