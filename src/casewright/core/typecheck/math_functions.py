"""Checks the calls of mathematical functions in a requirement: sqrt, pow, floor, ceil and round."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

from casewright.core import limits
from casewright.core.diagnostics import SourceText
from casewright.core.expressions import (
    Apply,
    Compare,
    Const,
    Expr,
    Var,
    children,
    conditions_in,
    walk,
    walk_into_calls,
)
from casewright.core.operators import Arithmetic
from casewright.core.types import Number, Type
from casewright.core.values import is_number, listed

_FUNCTIONS: dict[str, Arithmetic] = {
    "sqrt": "sqrt",
    "pow": "pow",
    "power": "pow",
    "floor": "floor",
    "ceil": "ceil",
    "ceiling": "ceil",
    "round": "round",
}
_AS_INPUT = "or put the whole call in `backticks` to make it an input"


def function_called(call: Var) -> Arithmetic | None:
    """The function that `call` names, as in `sqrt(x)` or `Math.sqrt(x)`, if it is evaluated."""
    name = call.name.partition("(")[0].lower().removeprefix("math.")
    return None if call.arguments is None else _FUNCTIONS.get(name)


def checked_call(written: Apply, source: SourceText, declared: Mapping[str, Type]) -> Apply:
    """The call in the form that is evaluated. Raises `InputError` if it has no exact value."""
    match written.name, written.arguments:
        case "sqrt" | "floor" | "ceil" | "round", (_,):
            return written
        case "pow", (base, Const(value)) if value == Fraction(1, 2):
            return Apply("sqrt", (base,), span=written.span)
        case "pow" | "round", (first, Const(value)) if is_number(value) and value in _EXPONENTS:
            return Apply(written.name, (first, Const(int(value))), span=written.span)
        case "pow", (_, Var(name)) if _largest_exponent(declared.get(name)) is not None:
            return written
        case "pow", (_, exponent):
            message = f"the exponent must be 0.5, or a whole number in {_EXPONENTS}"
            hint = f"write a constant, or a variable that is declared in such a range; {_AS_INPUT}"
            raise source.error(exponent.span, "unsupported", message, hint)
    second = {"pow": " and an exponent", "round": ", and may take a constant number of places"}
    message = f"{written.name} takes one number{second.get(written.name, '')}"
    raise source.error(written.span, "syntax", message, f"correct it, {_AS_INPUT}")


_EXPONENTS = Number(low=-limits.EXPONENT, high=limits.EXPONENT)


def _largest_exponent(declared: Type | None) -> int | None:
    """The largest magnitude of a value of the type, if each of its values can be an exponent."""
    match declared:
        case Number(True, int(low), int(high)) if low in _EXPONENTS and high in _EXPONENTS:
            return max(-low, high)
    return None


def require_cheap(predicate: Expr, source: SourceText, declared: Mapping[str, Type]) -> None:
    """Refuse nested powers and many roots, whose exact values grow exponentially."""

    def degree(expr: Expr) -> int:
        match expr:
            case Apply("pow", (base, Const(int(exponent)))):
                return degree(base) * abs(exponent)
            case Apply("pow", (base, Var(name))):
                return degree(base) * (_largest_exponent(declared[name]) or 1)
        return max([1, *map(degree, children(expr))])

    if not any(isinstance(n, Apply) and n.name in ("pow", "sqrt") for n in walk(predicate)):
        return
    for condition in conditions_in(predicate):
        roots = sum(isinstance(node, Apply) and node.name == "sqrt" for node in walk(condition))
        if roots > limits.SQUARE_ROOTS:
            message = f"the condition has more than {limits.SQUARE_ROOTS} square roots"
        elif degree(condition) > limits.EXPONENT:
            message = f"the nested exponents come to more than {limits.EXPONENT}"
        else:
            continue
        raise source.error(condition.span, "too-large", message, "give a part of it a name")


def no_rounding_ties(expr: Expr) -> list[Expr]:
    """For each `round` in `expr`, the condition that it gets no half, on which languages differ."""
    avoided: list[Expr] = []
    for node in walk(expr):
        if isinstance(node, Apply) and node.name == "round":
            number, *places = node.arguments
            if places:
                number = Apply("*", (number, Apply("pow", (Const(10), places[0]))))
            avoided.append(Compare("!=", Apply("%", (number, Const(1))), Const(Fraction(1, 2))))
    return avoided


def notes_on_calls(exprs: Sequence[Expr]) -> Iterator[str]:
    """A note on each opaque call that depends on a name on which another input depends too."""
    variables = [node for node in walk(*exprs) if isinstance(node, Var)]
    if not any(variable.arguments for variable in variables):
        return
    depends = {
        node.name: {part.name.casefold() for part in walk_into_calls(node) if isinstance(part, Var)}
        for node in variables
    }
    for call in (name for name, names in depends.items() if len(names) > 1):
        related = [f"`{n}`" for n, names in depends.items() if n != call and names & depends[call]]
        if related:
            yield (
                f"`{call}` is not evaluated. The tester must arrange that it has the value shown, "
                f"together with {listed(related)}; that may be impossible."
            )
