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
    Operation,
    children,
    conjunction,
)
from casewright.core.operations import PARTIAL


def _is_partial(node: Expr) -> bool:
    match node:
        case Apply("/" | "%", (_, divisor)) | Operation("div" | "rem" | "mod", (_, divisor)):
            return not (isinstance(divisor, Const) and divisor.value)
        case Operation("map", items):
            return len(items) > 2
        case Operation(name):
            return name in PARTIAL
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
    if isinstance(expr, Apply) and _is_partial(expr):
        return conjunction(*needs, Compare("!=", expr.arguments[1], Const(0), numeric=True))
    if _is_partial(expr) or isinstance(expr, Gate | Conditional | Binding):
        return Defined(expr)
    return conjunction(*needs)


def total(expr: Expr) -> Expr:
    """`expr` where `has_value`, and false elsewhere."""
    return conjunction(has_value(expr), expr)


def holds(expr: Expr) -> Expr:
    """True where `expr` is, and false where it is false or undefined."""
    return Gate("and", (Defined(expr), expr)) if may_fail(expr) else expr


def fails(expr: Expr) -> Expr:
    """True where `expr` is false, and false where it is true or undefined."""
    return holds(Not(expr))
