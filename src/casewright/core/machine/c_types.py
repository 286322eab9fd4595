"""The names of C's types, the types of its literals, and the constants of its headers."""

import re
from collections import Counter
from fractions import Fraction
from functools import cache
from typing import cast

from casewright.core.machine.numbers import (
    FLOAT32,
    FLOAT64,
    MachineFloat,
    MachineInteger,
    MachineType,
    Target,
)
from casewright.core.values import FloatSpecial, Numeric

QUALIFIERS = {"const", "volatile"}
_BASIC_WORDS = {"signed", "unsigned", "char", "short", "int", "long"}
_FIXED_WIDTH = re.compile(r"(?i)(?:(?P<sign>[us]?)int|(?P<short>[usi]))(?P<bits>8|16|32|64)(?:_t)?")
_FLOATS = {
    **dict.fromkeys(("float", "single", "float32", "float32_t", "f32", "real32_t"), FLOAT32),
    **dict.fromkeys(("float64", "float64_t", "f64", "real64_t"), FLOAT64),
}


def type_named(name: str, target: Target) -> MachineType | None:
    """The number type that C, AUTOSAR, Linux or Simulink knows by this name, if there is one."""
    words = [word for word in name.lower().split() if word not in QUALIFIERS]
    if words and _BASIC_WORDS.issuperset(words):
        return _basic_integer(Counter(words), target)
    if fixed := _FIXED_WIDTH.fullmatch(name := " ".join(words).replace("_least", "")):
        return MachineInteger(int(fixed["bits"]), (fixed["sign"] or fixed["short"]) != "u")
    if name in ("size_t", "uintptr_t", "ssize_t", "intptr_t", "ptrdiff_t"):
        return MachineInteger(target.size_bits, name not in ("size_t", "uintptr_t"))
    return target.double if name == "double" else _FLOATS.get(name)


def _basic_integer(words: Counter[str], target: Target) -> MachineInteger:
    if words["char"]:
        return MachineInteger(
            8, bool(words["signed"] or (target.is_char_signed > words["unsigned"]))
        )
    longs = (target.int_bits, target.long_bits, 64)
    return MachineInteger(
        16 if words["short"] else longs[min(words["long"], 2)], not words["unsigned"]
    )


def integer_literal_type(
    value: int, suffix: str, target: Target, *, is_decimal: bool
) -> MachineInteger | None:
    """The first type of the standard's list for such a literal that holds `value` (C17 6.4.4.1)."""
    suffix = suffix.lower()
    signs = (False,) if "u" in suffix else (True,) if is_decimal else (True, False)
    sizes = (target.int_bits, target.long_bits, 64)[suffix.count("l") :]
    candidates = (MachineInteger(bits, signed) for bits in sizes for signed in signs)
    return next((candidate for candidate in candidates if value <= candidate.high), None)


@cache
def header_constants(target: Target) -> dict[str, tuple[Numeric | FloatSpecial, MachineType]]:
    """The value and type of each limit in <stdint.h>, <limits.h>, <float.h> and <math.h>."""
    names = {
        **{f"{u}INT{bits}": f"{u}int{bits}" for u in ("", "U") for bits in (8, 16, 32, 64)},
        "CHAR": "char",
        "SCHAR": "signed char",
        "UCHAR": "unsigned char",
        "SIZE": "size_t",
        "SHRT": "short",
        "INT": "int",
        "LONG": "long",
        "LLONG": "long long",
        "USHRT": "unsigned short",
        "UINT": "unsigned",
        "ULONG": "unsigned long",
        "ULLONG": "unsigned long long",
    }
    constants: dict[str, tuple[Numeric | FloatSpecial, MachineType]] = {
        "CHAR_BIT": (8, target.signed_int),
        "INFINITY": (FloatSpecial.INFINITY, FLOAT32),
        "NAN": (FloatSpecial.NAN, FLOAT32),
        "M_PI": (Fraction("3.14159265358979323846"), target.double),
    }
    for prefix, name in names.items():
        integer = cast(MachineInteger, type_named(name, target))
        promoted = integer if integer.bits >= target.int_bits else target.signed_int
        constants[f"{prefix}_MAX"] = integer.high, promoted
        if integer.signed or prefix == "CHAR":
            constants[f"{prefix}_MIN"] = integer.low, promoted
    for prefix, format in (("FLT", FLOAT32), ("DBL", target.double)):
        constants |= {f"{prefix}_{name}": (n, format) for name, n in _float_limits(format).items()}
    return constants


def _float_limits(format: MachineFloat) -> dict[str, Fraction]:
    return {
        "MAX": format.at_ordinal(format.last_ordinal),
        "MIN": format.at_ordinal(1 << format.precision - 1),
        "EPSILON": format.shortest(2.0 ** (1 - format.precision)),
    }
