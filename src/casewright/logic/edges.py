"""The edges of a comparison: the places at which it changes its value."""

import math
from fractions import Fraction
from typing import cast

from casewright.core.evaluate import evaluate, try_evaluate
from casewright.core.expressions import (
    MIRRORED,
    Apply,
    Compare,
    Const,
    Expr,
    Relation,
    Var,
    children,
    names_in,
)
from casewright.core.machine.numbers import Conversion, MachineFloat
from casewright.core.surds import Surd
from casewright.core.types import Number, Variable
from casewright.core.values import Inputs, Numeric, Value, is_number
from casewright.model.decisions import Decision

_STEP_STARTS: dict[str, Numeric] = {"floor": 0, "ceil": -1, "round": Fraction(-1, 2)}
"""The numbers that a function takes to n lie from n plus this, to one more."""
_STEP_ENDS = {"<": [0], ">=": [0], "<=": [1], ">": [1]}
"""At which end of a step a comparison changes. An equality does at both."""

Edge = tuple[Expr, Expr]


def boundary_distance(clause: Expr) -> Expr:
    """An expression for how far a comparison or membership test is from its nearest boundary."""
    distances = [Apply("abs", (Apply("-", sides),)) for sides in edges_of(clause)]
    return Apply("min", tuple(distances)) if len(distances) > 1 else distances[0]


def edges_of(clause: Expr) -> list[Edge]:
    """Pairs of expressions that are equal where the clause changes its value."""
    left, *others = children(clause)
    if Apply not in map(type, (left, *others)):
        return [(left, other) for other in others or [left]]
    relation = clause.relation if isinstance(clause, Compare) else "="
    if len(others) == 1 and isinstance(left, Const | Var) and isinstance(others[0], Apply):
        left, others, relation = others[0], [left], MIRRORED.get(relation, relation)
    match left:
        case Apply("sqrt", (square,)) if others:
            return [(square, Apply("pow", (other, Const(2)))) for other in others]
        case Apply("quot" | ">>", (number, Const(int(by)))) if others and by > 0:
            ends = _STEP_ENDS.get(relation, [0, 1])
            return [(number, _least_dividend(left, by, other, n)) for other in others for n in ends]
        case Apply(function, (number, *places)) if function in _STEP_STARTS and others:
            step = Fraction(10) ** -cast(int, evaluate(places[0], {})) if places else 1
            start = _STEP_STARTS[function]
            offsets = [Const((start + end) * step) for end in _STEP_ENDS.get(relation, [0, 1])]
            return [(number, Apply("+", (other, offset))) for other in others for offset in offsets]
    first, *rest = children(clause)
    return [(first, other) for other in rest or [first]]


def _least_dividend(division: Apply, by: int, quotient: Expr, more: int) -> Expr:
    """The least integer that a division or a shift to the right takes to `quotient` plus `more`."""
    divisor = by if division.name == "quot" else 2**by
    if isinstance(quotient, Const) and isinstance(whole := quotient.value, int):
        rounds_up = division.name == "quot" and whole + more <= 0
        return Const((whole + more) * divisor - rounds_up * (divisor - 1))
    return Apply("*", (Apply("+", (quotient, Const(more))), Const(divisor)))


def with_both_signs(edges: list[Edge]) -> list[Edge]:
    """The edges, with two for each at which an absolute value meets a positive constant."""
    both: list[Edge] = []
    for edge in edges:
        match edge if names_in(edge[0]) else edge[::-1]:
            case Apply("abs", (inner,)), limit if (size := number_at(limit, {})) and size > 0:
                both += [(inner, Const(-size)), (inner, Const(size))]
            case _:
                both.append(edge)
    return both


def is_plain_edge(clause: Expr, edge: Edge) -> bool:
    """Whether an edge is where the sides of a clause are equal, as they are written."""
    first, *others = children(clause)
    return edge[0] == first and edge[1] in others


def number_at(expr: Expr, inputs: Inputs) -> Numeric | None:
    """The value of an expression, if these inputs give it one that is a finite number."""
    value: object = try_evaluate(expr, inputs) if inputs.keys() >= {*names_in(expr)} else None
    if isinstance(value, float | Surd):
        return Fraction(repr(float(value))) if math.isfinite(float(value)) else None
    return cast(Numeric, value) if is_number(cast(Value, value)) else None


def solution_of(left: Expr, right: Expr) -> tuple[Numeric, bool] | None:
    """Where two linear expressions in one variable are equal, and whether `left` gains there."""
    line = _line(Apply("-", (left, right))) if len(names_in(left, right)) == 1 else None
    if not line or not line[0]:
        return None
    root = -Fraction(line[1]) / line[0]
    return int(root) if root.denominator == 1 else root, line[0] > 0


def _line(expr: Expr) -> tuple[Numeric, Numeric] | None:
    """The slope and intercept of an expression in one variable, if it is linear."""
    match expr:
        case Var():
            return 1, 0
        case Apply("convert", (operand,), Conversion(MachineFloat())):
            return _line(operand)
        case _ if not names_in(expr):
            return None if (number := number_at(expr, {})) is None else (0, number)
        case Apply(name, operands):
            match name, *map(_line, operands):
                case "negate", (a, b):
                    return -a, -b
                case "+", (a, b), (c, d):
                    return a + c, b + d
                case "-", (a, b), (c, d):
                    return a - c, b - d
                case "*", (a, b), (c, d) if not (a and c):
                    return a * d + b * c, b * d
                case "/", (a, b), (0, d) if d:
                    return Fraction(a) / d, Fraction(b) / d
    return None


def comparison_with(variable: Variable, relation: Relation, value: Value, within: Decision) -> Expr:
    """The comparison of an input with a value of its own type, in a decision's arithmetic."""
    held = variable.type.machine if isinstance(variable.type, Number) else None
    left: Expr = Var(variable.name)
    right: Expr = Const(value)
    if isinstance(held, MachineFloat) and within.target:
        right = Const(value, machine=held)
    elif isinstance(held, MachineFloat):
        left, right = (Apply("convert", (side,), Conversion(held)) for side in (left, right))
    return Compare(relation, left, right, numeric=is_number(value) or None)
