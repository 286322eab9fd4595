"""The functions of C's library, and the usual macros, whose results are known exactly."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, cast

from casewright.core.expressions import Apply, Compare, Conditional, Const, Expr, Not
from casewright.core.machine.c_types import type_named
from casewright.core.machine.numbers import FLOAT32, Conversion, MachineFloat, MachineType, Target
from casewright.core.operators import OperatorName
from casewright.core.values import FloatSpecial


class LibraryFunction(NamedTuple):
    arity: int
    meaning: Callable[..., Expr]
    """Takes the target and the arguments."""


def _unary(spelling: str, name: OperatorName, parameter: str) -> LibraryFunction:
    """The parameter's type is what tells `fabs` from `abs`, so its conversion shows the call."""
    written = "{}" if spelling == "abs" else f"{spelling}({{}})"

    def meaning(target: Target, number: Expr) -> Expr:
        conversion = Conversion(cast(MachineType, type_named(parameter, target)), written)
        return Apply(name, (Apply("convert", (number,), conversion),))

    return LibraryFunction(1, meaning)


def _extreme(name: OperatorName) -> LibraryFunction:
    return LibraryFunction(2, lambda _, *numbers: Apply(name, numbers))


def _float_extreme(name: OperatorName, format: MachineFloat | None) -> LibraryFunction:
    """`fmin` or `fmax`, which passes over a NaN."""

    def meaning(target: Target, *numbers: Expr) -> Expr:
        a, b = (Apply("convert", (x,), Conversion(format or target.double)) for x in numbers)
        return Conditional(Compare("!=", b, b), a, Apply(name, (a, b)))

    return LibraryFunction(2, meaning)


def _size_against_infinity(target: Target, number: Expr, *, is_finite: bool) -> Expr:
    infinity = Apply(
        "convert", (Const(FloatSpecial.INFINITY, name="INFINITY"),), Conversion(FLOAT32)
    )
    return Compare("<" if is_finite else "=", _FUNCTIONS["fabs"].meaning(target, number), infinity)


_OF_FLOATS: dict[str, OperatorName] = {
    "fabs": "abs",
    "sqrt": "sqrt",
    "floor": "floor",
    "ceil": "ceil",
    "round": "round",
}
_FORMATS = {"": None, "f": FLOAT32}
_FUNCTIONS = {
    **{name: _unary(name, meant, "double") for name, meant in _OF_FLOATS.items()},
    **{f"{name}f": _unary(f"{name}f", meant, "float") for name, meant in _OF_FLOATS.items()},
    **{f"fmin{f}": _float_extreme("min", to) for f, to in _FORMATS.items()},
    **{f"fmax{f}": _float_extreme("max", to) for f, to in _FORMATS.items()},
    **dict.fromkeys(("min", "MIN"), _extreme("min")),
    **dict.fromkeys(("max", "MAX"), _extreme("max")),
    **dict.fromkeys(("likely", "unlikely"), LibraryFunction(1, lambda _, x: Not(Not(x)))),
    "__builtin_expect": LibraryFunction(2, lambda _, x, expected: x),
    "abs": _unary("abs", "abs", "int"),
    "labs": _unary("labs", "abs", "long"),
    "llabs": _unary("llabs", "abs", "long long"),
    "isnan": LibraryFunction(1, lambda _, x: Compare("!=", x, x)),
    "isinf": LibraryFunction(1, partial(_size_against_infinity, is_finite=False)),
    "isfinite": LibraryFunction(1, partial(_size_against_infinity, is_finite=True)),
}


def library_function(name: str) -> LibraryFunction | None:
    return _FUNCTIONS.get(name)
