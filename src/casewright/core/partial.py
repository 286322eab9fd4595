"""When an expression has a value, said as another expression that always has one."""

from casewright.core.expressions import (
    TRUE,
    Apply,
    Compare,
    Const,
    Expr,
    Gate,
    Not,
    children,
    conjunction,
)


def has_value(expr: Expr) -> Expr:
    """True exactly where evaluating `expr` does not raise `Undefined`."""
    needs = [has_value(child) for child in children(expr)]
    match expr:
        case Apply("/" | "%", (_, divisor)) if not (isinstance(divisor, Const) and divisor.value):
            needs.append(Compare("!=", divisor, Const(0)))
        case Gate("and" | "or" | "implies" as kind, operands):
            stops = operands if kind == "or" else tuple(map(Not, operands))
            needs = [
                Gate("or", (*stops[:at], need)) if at and need != TRUE else need
                for at, need in enumerate(needs)
            ]
    return conjunction(*needs)


def total(expr: Expr) -> Expr:
    """`expr` where it has a value, and false elsewhere."""
    return conjunction(has_value(expr), expr)
