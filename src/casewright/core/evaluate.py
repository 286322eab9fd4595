"""Plain evaluation: what an expression means. Every solver's answer is replayed by it."""

import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any, assert_never

from casewright.core.expressions import (
    Apply,
    Compare,
    Const,
    Expr,
    Function,
    Gate,
    Member,
    Not,
    Relation,
    Var,
)
from casewright.core.values import Inputs, Value


class Undefined(Exception):
    """Evaluation reached an operation that has no value, such as a division by zero."""


RELATE: dict[Relation, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

_FUNCTIONS: dict[Function, Callable[..., Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": Fraction,
    "%": operator.mod,
    "negate": operator.neg,
    "abs": abs,
    "min": min,
    "max": max,
}


def evaluate(expr: Expr, inputs: Inputs) -> Value:
    """The value of a well-typed expression, from left to right with short-circuit."""
    match expr:
        case Var(name):
            return inputs[name]
        case Const(value):
            return value
        case Compare(relation, left, right):
            return RELATE[relation](evaluate(left, inputs), evaluate(right, inputs))
        case Not(operand):
            return not evaluate(operand, inputs)
        case Gate():
            return _connect(expr, inputs)
        case Member(element, options):
            return evaluate(element, inputs) in [evaluate(each, inputs) for each in options]
        case Apply(function, arguments):
            try:
                return _FUNCTIONS[function](*[evaluate(each, inputs) for each in arguments])
            except ZeroDivisionError:
                raise Undefined from None
        case _:
            assert_never(expr)


def _connect(gate: Gate, inputs: Inputs) -> bool:
    values = (evaluate(each, inputs) for each in gate.operands)
    match gate.kind:
        case "and":
            return all(values)
        case "or":
            return any(values)
        case "implies":
            return not next(values) or bool(next(values))
        case "xor":
            return next(values) != next(values)
        case "iff":
            return next(values) == next(values)
        case _:
            assert_never(gate.kind)
