"""How far compiled code keeps to IEEE 754's rounding of each operation."""

import re
from enum import Enum, auto

from casewright.sources.c.building.unit import Unit

_LOOSE = re.compile(
    r"-Ofast|-f(fast|finite|unsafe|associative|reciprocal|rounding)-math|-fsingle-precision"
    r"|-fno-(signed-zeros|honor-)|-ffp-model=(fast|aggressive)|-mfpmath=(?!sse$)|-m32$|-mno-sse2?$"
)
_MAY_HAVE_FMA = re.compile(r"-march=(?!x86-64(-v2)?$)|-mfma|-mavx512")
_HAS_EXCESS_PRECISION = re.compile(r"i\d86|m68k")
_CHANGES_ROUNDING = ("fesetround", "fesetenv", "feupdateenv", "_mm_setcsr")


class FloatModel(Enum):
    EXACT = auto()
    CONTRACTED = auto()
    """A sum may be fused with the product that it adds, as on most targets but x86-64."""
    LOOSE = auto()
    """Nothing is known: there is excess precision, fast math or another rounding mode."""


def float_model_of(unit: Unit) -> FloatModel:
    words, triple = (*unit.compiler, *unit.flags), unit.profile.triple
    if (
        any(map(_LOOSE.match, words))
        or _HAS_EXCESS_PRECISION.match(triple)
        or any(name in unit.program.procedures for name in _CHANGES_ROUNDING)
    ):
        return FloatModel.LOOSE
    may_fuse = not triple.startswith("x86_64") or any(map(_MAY_HAVE_FMA.match, words))
    is_fused = may_fuse and "-ffp-contract=off" not in words
    return FloatModel.CONTRACTED if is_fused else FloatModel.EXACT
