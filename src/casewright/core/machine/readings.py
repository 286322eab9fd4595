"""Turns an exact predicate into what a machine calculates, and such a predicate back."""

import re
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import assert_never

from casewright.core.diagnostics import SourceText
from casewright.core.evaluate import try_evaluate
from casewright.core.expressions import (
    Apply,
    Compare,
    Conditional,
    Const,
    ConversionConst,
    Expr,
    Gate,
    Not,
    children,
    names_in,
    rewritten,
    walk,
    with_children,
)
from casewright.core.machine.c_types import integer_literal_type
from casewright.core.machine.numbers import MachineFloat, Target
from casewright.core.operators import (
    FloatOperator,
    OperatorName,
    is_float_operator,
    is_machine_operator,
)
from casewright.core.types import Enumeration, Number, Type
from casewright.core.values import FloatSpecial, is_number

_HEX = re.compile(r"0[xX]\w+")
_EXACT: dict[FloatOperator, OperatorName] = {"f+": "+", "f-": "-", "f*": "*", "f/": "/"}


def has_machine_type(declared: Type) -> bool:
    return isinstance(declared, Number | Enumeration) and declared.machine is not None


def exact_type(declared: Type) -> Type:
    """The type without its machine type. An integer keeps its range."""
    return (
        replace(declared, machine=None, finite=False) if isinstance(declared, Number) else declared
    )


def with_typed_literals(expr: Expr, source: SourceText, target: Target) -> Expr:
    """The expression, with C's type on each literal whose value alone does not give it.

    `2.0` is a double, so `x / 2.0 > 3` and `x / 2 > 3` are two clauses. `0xFFFFFFFF` has no sign.
    """

    def typed(node: Expr) -> Expr | None:
        match node:
            case ConversionConst():
                return node
            case Const(Fraction(denominator=1), machine=None):
                return replace(node, machine=target.double)
            case Const(int(value), name=None) if _HEX.fullmatch(source.text[slice(*node.span)]):
                kind = integer_literal_type(value, "", target, is_decimal=False)
                return node if not kind or kind.signed else replace(node, machine=kind)
            case Apply("pow" | "round", (base, places)):
                return replace(node, arguments=(rewritten(base, typed), places))
        return None

    return rewritten(expr, typed)


def for_machine_types(
    predicate: Expr, source: SourceText, types: Mapping[str, Type], target: Target
) -> Expr:
    """The exact predicate, with typed literals in each condition on a machine type."""
    on_machine = {name for name in names_in(predicate) if has_machine_type(types[name])}

    def condition(node: Expr) -> Expr | None:
        if isinstance(node, Gate | Not):
            return None
        is_exact = on_machine.isdisjoint(names_in(node))
        return node if is_exact else with_typed_literals(node, source, target)

    return rewritten(predicate, condition) if on_machine else predicate


def machine_reading(
    predicate: Expr, source: SourceText, types: Mapping[str, Type], target: Target
) -> Expr:
    """The typed predicate, with each condition on a machine type as C would calculate it.

    A condition on which that can make no difference stays as it is. Raises `InputError`.
    """
    from casewright.core.machine.lowering import CLowering

    lowering = CLowering(source, types, target)

    def lowered(node: Expr) -> Expr | None:
        if isinstance(node, Gate | Not):
            return None
        if _is_lowered(node) or not any(has_machine_type(types[n]) for n in names_in(node)):
            return node
        machine = lowering.truth(node)
        return node if machine == rewritten(node, _as_integer_constant) else machine

    return rewritten(predicate, lowered)


def _is_lowered(condition: Expr) -> bool:
    """Whether it is in machine arithmetic already. An exact one may read an enumeration's code."""
    names = (node.name for node in walk(condition) if isinstance(node, Apply))
    return any(is_machine_operator(name) and name != "code" for name in names)


def _as_integer_constant(node: Expr) -> Expr | None:
    """The value of a calculation that has no variable, and otherwise None."""
    value = try_evaluate(node, {}) if isinstance(node, Apply) and not names_in(node) else None
    return Const(value) if is_number(value) else None


def is_float(node: Expr) -> bool:
    """Whether the node makes a float or takes one apart."""
    match node:
        case Apply("convert", _, conversion):
            return isinstance(conversion.type, MachineFloat)
        case Apply(name):
            return name == "truncate" or is_float_operator(name)
    return False


def no_wrapping(*exprs: Expr) -> list[Expr]:
    """For each sum, difference or product that can wrap, the condition that it does not."""
    return [
        Compare("=", node, exact)
        for node in walk(*exprs)
        if isinstance(node, Apply) and node.name == "convert" and not is_float(node)
        if isinstance(exact := node.arguments[0], Apply) and exact.name in ("+", "-", "*")
    ]


def has_special_constant(*exprs: Expr) -> bool:
    return any(isinstance(n, Const) and isinstance(n.value, FloatSpecial) for n in walk(*exprs))


def without_rounding(expr: Expr) -> Expr:
    """The expression with exact reals in place of floats. It has no special constant."""
    expr = with_children(expr, [*map(without_rounding, children(expr))])
    if not (isinstance(expr, Apply) and is_float(expr)):
        return expr
    name, first = expr.name, expr.arguments[0]
    if not is_float_operator(name):
        return first if name == "convert" else Apply("fit", (_whole_part(first),), expr.detail.type)
    match name:
        case "f+" | "f-" | "f*" | "f/":
            return Apply(_EXACT[name], expr.arguments)
        case "fsqrt":
            return Apply("sqrt", expr.arguments)
        case "fround":
            return _whole_part(first) if expr.detail == "trunc" else Apply(expr.detail, (first,))
        case _:
            assert_never(name)


def _whole_part(number: Expr) -> Expr:
    up, down = Apply("ceil", (number,)), Apply("floor", (number,))
    return Apply("choice", (Conditional(Compare("<", number, Const(0)), up, down),))
