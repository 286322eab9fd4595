"""Models of <math.h>, and of the builtins to which its macros expand."""

import math
from collections.abc import Callable
from functools import partial
from typing import cast

from casewright.core.machine.numbers import MachineFloat
from casewright.solve.smt.bit_vectors import format_of
from casewright.solve.smt.terms import Term, sort_of
from casewright.sources.c.program.instructions import Relation
from casewright.sources.c.symbolic.library_call import LibraryCall, Model
from casewright.sources.c.symbolic.values import Value

_ROUNDING = {"floor": "RTN", "ceil": "RTP", "trunc": "RTZ", "round": "RNA", "rint": "RNE"}
_ROUNDING["nearbyint"] = "RNE"
_RELATIONS: dict[str, Relation] = {
    "less": "<",
    "lessequal": "<=",
    "greater": ">",
    "greaterequal": ">=",
}
_PURE = (
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh"),
    *("acosh", "atanh", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "logb", "pow"),
    *("cbrt", "hypot", "erf", "erfc", "tgamma", "fmod", "remainder", "fma", "fdim", "ldexp"),
    *("scalbn", "ilogb", "nextafter", "lround", "llround", "lrint", "llrint"),
)
"""These give any result, and change only `errno`."""


def _applied(call: LibraryCall, number: Term, *, function: str) -> Term:
    return call.smt.apply(function, sort_of(number), number)


def _square_root(call: LibraryCall, number: Term) -> Term:
    call.change_library_state()
    return _applied(call, number, function="fp.sqrt RNE")


def _any_result(call: LibraryCall, *_: Value) -> Value:
    call.change_library_state()
    return call.any_result()


def _is(call: LibraryCall, kind: str, number: Term) -> Term:
    return call.smt.apply(f"fp.is{kind}", "Bool", number)


def _has_sign(call: LibraryCall, number: Term) -> Term:
    """Whether the sign bit is set. The solver has one NaN, whose sign is not known."""
    smt = call.smt
    return smt.ite(_is(call, "NaN", number), smt.fresh("Bool"), _is(call, "Negative", number))


def _copied_sign(call: LibraryCall, number: Term, sign: Term) -> Term:
    size = _applied(call, number, function="fp.abs")
    return call.smt.ite(_has_sign(call, sign), call.smt.negate(size), size)


def _extreme(call: LibraryCall, a: Term, b: Term, *, relation: Relation) -> Term:
    """`fmin` or `fmax`. Of two zeros it gives either, and a signalling NaN may give a NaN."""
    smt, compare = call.smt, partial(call.evaluator.scalars.compare, relation)
    of_equals = a if call.is_typical else smt.ite(smt.fresh("Bool"), a, b)
    chosen = smt.ite(compare(a, b), a, smt.ite(compare(b, a), b, of_equals))
    if not call.is_typical:
        return chosen
    return smt.ite(_is(call, "NaN", a), b, chosen)


def _is_finite(call: LibraryCall, number: Term) -> Term:
    return call.smt.not_(call.smt.or_(_is(call, "NaN", number), _is(call, "Infinite", number)))


def _infinity_sign(call: LibraryCall, number: Term) -> Term:
    smt, infinity = call.smt, partial(call.smt.float_constant, format=_format(number))
    negative = smt.ite(smt.equal(number, infinity(-math.inf)), -1, 0)
    return smt.ite(smt.equal(number, infinity(math.inf)), 1, negative)


def _format(number: Term) -> MachineFloat:
    return cast(MachineFloat, format_of(number))


def _classified(call: LibraryCall, *arguments: Term) -> Term:
    *codes, result, number = arguments
    for kind, code in zip(("NaN", "Infinite", "Normal", "Subnormal"), codes, strict=True):
        result = call.smt.ite(_is(call, kind, number), code, result)
    return result


def _is_unordered(call: LibraryCall, a: Term, b: Term) -> Term:
    return call.smt.or_(_is(call, "NaN", a), _is(call, "NaN", b))


def _is_related(call: LibraryCall, a: Term, b: Term, *, relations: tuple[Relation, ...]) -> Term:
    return call.smt.any_(call.evaluator.scalars.compare(each, a, b) for each in relations)


def _test(signature: str, holds: Callable[..., Term]) -> Model:
    return Model(signature, lambda call, *numbers: call.nonzero_if(holds(call, *numbers)))


def _kind_test(kind: str) -> Model:
    return _test("i:f", lambda call, number: _is(call, kind, number))


_OF_EACH_FORMAT = {
    "fabs": Model("f:f", partial(_applied, function="fp.abs")),
    "sqrt": Model("f:f", _square_root),
    "copysign": Model("f:ff", _copied_sign),
    "fmin": Model("f:ff", partial(_extreme, relation="<")),
    "fmax": Model("f:ff", partial(_extreme, relation=">")),
    **{
        name: Model("f:f", partial(_applied, function=f"fp.roundToIntegral {mode}"))
        for name, mode in _ROUNDING.items()
    },
    **dict.fromkeys(_PURE, Model("[if]:[if]+", _any_result)),
    **dict.fromkeys(("isnan", "__isnan"), _kind_test("NaN")),
    **dict.fromkeys(("isinf", "__isinf"), _kind_test("Infinite")),
    **dict.fromkeys(("isfinite", "__finite"), _test("i:f", _is_finite)),
    **dict.fromkeys(("signbit", "__signbit"), _test("i:f", _has_sign)),
}
MODELS = {
    **{name + suffix: model for name, model in _OF_EACH_FORMAT.items() for suffix in ("", "f")},
    **{
        f"is{name}": _test("i:ff", partial(_is_related, relations=(relation,)))
        for name, relation in _RELATIONS.items()
    },
    "islessgreater": _test("i:ff", partial(_is_related, relations=("<", ">"))),
    "isunordered": _test("i:ff", _is_unordered),
    "isnormal": _kind_test("Normal"),
    "__builtin_isinf_sign": Model("i:f", _infinity_sign),
    "__builtin_fpclassify": Model("i:iiiiif", _classified),
}
