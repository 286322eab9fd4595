"""The condition under which an expression has a value, as an expression that always has one."""

from collections.abc import Callable, Iterator
from typing import assert_never

from casewright.core.expressions import (
    TRUE,
    Apply,
    Binding,
    Bound,
    Call,
    Compare,
    Conditional,
    Const,
    Defined,
    Expr,
    Gate,
    Member,
    Not,
    Relation,
    Var,
    children,
    conjunction,
)
from casewright.core.operators import OPERATORS
from casewright.core.types import Number

DIVIDES_BY_ZERO = "divides by zero"


def _is_partial(node: Expr) -> bool:
    """Whether the node can be undefined although its children are defined."""
    if isinstance(node, (Var, Const, Compare, Not, Gate, Member)):
        return False
    match node:
        case Apply("/" | "%" | "div" | "rem" | "mod" | "quot" | "crem", (_, divisor)):
            return not (isinstance(divisor, Const) and divisor.value)
        case Apply("pow", (_, exponent)):
            return not (isinstance(exponent, Const) and exponent.value in Number(low=0))
        case Apply("map", items):
            return len(items) > 2
        case Apply(name):
            return OPERATORS[name].is_partial
        case Call() | Binding("map"):
            return True
        case Bound() | Binding() | Conditional() | Defined():
            return False
        case _:
            assert_never(node)


def may_fail(expr: Expr) -> bool:
    """Whether `expr` might be undefined for some inputs."""
    if type(expr) is Compare:
        return may_fail(expr.left) or may_fail(expr.right)
    return not isinstance(expr, (Var, Const, Defined)) and (
        _is_partial(expr) or any(map(may_fail, children(expr)))
    )


def has_value(expr: Expr, needs_of: Callable[[Expr], Expr] | None = None) -> Expr:
    """A predicate that is true where each condition that short-circuiting reaches is defined.

    `needs_of` says when one condition is, if that is not a matter of its arithmetic.
    """
    if not isinstance(expr, (Gate, Not)):
        return (needs_of or _within_condition)(expr)
    needs = [has_value(child, needs_of) for child in children(expr)]
    if isinstance(expr, Gate) and expr.kind in ("and", "or", "implies"):
        for index, need in enumerate(needs):
            if index and need is not TRUE and need != TRUE:
                earlier = expr.operands[:index]
                needs[index] = Gate(
                    "or", (*(earlier if expr.kind == "or" else map(Not, earlier)), need)
                )
    return conjunction(*needs)


def _within_condition(expr: Expr) -> Expr:
    """Where a part of one condition has a value. `Defined` is the last resort."""
    if not may_fail(expr):
        return TRUE
    needs = dict.fromkeys(map(_within_condition, children(expr)))
    match expr:
        case Apply("choice" | "number"):
            return Defined(expr)
        case Apply() if _is_partial(expr):
            domain = _domain(expr)
            return Defined(expr) if domain is None else conjunction(*needs, domain)
        case Apply() | Compare() | Member() | Not() | Const() | Var() | Bound() | Defined():
            return conjunction(*needs)
        case Gate() | Conditional() | Binding() | Call():
            return Defined(expr)
        case _:
            assert_never(expr)


def _domain(call: Apply) -> Expr | None:
    """Where a partial operator is defined on defined arguments, if comparisons can say so."""

    def versus_zero(relation: Relation, index: int) -> Expr:
        return Compare(relation, call.arguments[index], Const(0), numeric=True)

    match call.name:
        case "/" | "%" | "quot" | "crem":
            return versus_zero("!=", 1)
        case "sqrt":
            return versus_zero(">=", 0)
        case "pow":
            return Gate("or", (versus_zero(">=", 1), versus_zero("!=", 0)))
    return None


def total(expr: Expr) -> Expr:
    """A predicate that equals `expr` where `has_value(expr)` is true, and is false elsewhere."""
    return conjunction(has_value(expr), expr) if may_fail(expr) else expr


def holds(expr: Expr) -> Expr:
    """A predicate that is true where `expr` is, and false where that is false or undefined."""
    return Gate("and", (Defined(expr), expr)) if may_fail(expr) else expr


def fails(expr: Expr) -> Expr:
    """A predicate that is true where `expr` is false, and false where that is true or undefined."""
    return holds(Not(expr))


def nonzero_divisors(expr: Expr) -> Iterator[Expr]:
    """That nothing divides by zero, if only a gate that `short_circuits` guards its later operands.

    A programmable controller may evaluate every operand of AND, and then stop at the division.
    """
    if not may_fail(expr):
        return
    for position, child in enumerate(children(expr)):
        skips: tuple[Expr, ...] = ()
        if isinstance(expr, Gate) and expr.short_circuits:
            earlier = expr.operands[:position]
            skips = earlier if expr.kind == "or" else tuple(map(Not, earlier))
        for need in nonzero_divisors(child):
            yield Gate("or", (*skips, need)) if skips else need
    match expr:
        case Apply("quot" | "crem" | "%" | "/", (_, divisor)) if _is_partial(expr):
            yield Compare("!=", divisor, Const(0), numeric=True)
        case Apply("require", (condition, _), failure) if failure == DIVIDES_BY_ZERO:
            yield condition
