"""When an expression has a value, said as another expression that always has one."""

from casewright.core.expressions import (
    TRUE,
    Apply,
    Binding,
    Call,
    Compare,
    Conditional,
    Const,
    Defined,
    Expr,
    Gate,
    Not,
    Relation,
    children,
    conjunction,
)
from casewright.core.operators import OPERATORS, is_arithmetic
from casewright.core.types import Number


def _is_partial(node: Expr) -> bool:
    match node:
        case Apply("/" | "%" | "div" | "rem" | "mod", (_, divisor)):
            return not (isinstance(divisor, Const) and divisor.value)
        case Apply("pow", (_, exponent)):
            return not (isinstance(exponent, Const) and exponent.value in Number(low=0))
        case Apply("map", items):
            return len(items) > 2
        case Apply(name):
            return OPERATORS[name].is_partial
    return isinstance(node, Call) or (isinstance(node, Binding) and node.kind == "map")


def may_fail(expr: Expr) -> bool:
    return not isinstance(expr, Defined) and (
        _is_partial(expr) or any(map(may_fail, children(expr)))
    )


def has_value(expr: Expr) -> Expr:
    """True exactly where each condition that short-circuit evaluation reaches has a value."""
    match expr:
        case Gate("and" | "or" | "implies" as kind, operands):
            stops = operands if kind == "or" else tuple(map(Not, operands))
            needs = (
                Gate("or", (*stops[:at], need)) if at and need != TRUE else need
                for at, need in enumerate(map(has_value, operands))
            )
            return conjunction(*needs)
        case Gate() | Not():
            return conjunction(*map(has_value, children(expr)))
    return _within_condition(expr)


def _within_condition(expr: Expr) -> Expr:
    if not may_fail(expr):
        return TRUE
    needs = dict.fromkeys(map(_within_condition, children(expr)))
    if isinstance(expr, Apply) and is_arithmetic(expr.name) and _is_partial(expr):
        return conjunction(*needs, _domain(expr))
    if _is_partial(expr) or isinstance(expr, Gate | Conditional | Binding):
        return Defined(expr)
    return conjunction(*needs)


def _domain(call: Apply) -> Expr:
    """Where a partial function has a value, given that its arguments have."""

    def beside_zero(relation: Relation, at: int) -> Expr:
        return Compare(relation, call.arguments[at], Const(0), numeric=True)

    match call.name:
        case "/" | "%":
            return beside_zero("!=", 1)
        case "sqrt":
            return beside_zero(">=", 0)
        case "pow":
            return Gate("or", (beside_zero(">=", 1), beside_zero("!=", 0)))
    return Defined(call)


def total(expr: Expr) -> Expr:
    """`expr` where `has_value`, and false elsewhere."""
    return conjunction(has_value(expr), expr)


def holds(expr: Expr) -> Expr:
    """True where `expr` is, and false where it is false or undefined."""
    return Gate("and", (Defined(expr), expr)) if may_fail(expr) else expr


def fails(expr: Expr) -> Expr:
    """True where `expr` is false, and false where it is true or undefined."""
    return holds(Not(expr))
