"""What each built-in operator takes and gives. `core.operations` says what it does."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from casewright.core.types import (
    ANY_NUMBER,
    NIL,
    NOTHING,
    Enumeration,
    MapOf,
    Number,
    SeqOf,
    SetOf,
    Type,
    members_of,
)
from casewright.core.values import Symbol
from casewright.sources.sofl.meaning.lattice import (
    ANY,
    BOOL,
    INT,
    NAT0,
    REAL,
    is_integral,
    join,
    or_nil,
)

SET, SEQ, MAP = SetOf(ANY), SeqOf(ANY), MapOf(ANY, ANY)


class Signature(NamedTuple):
    takes: Sequence[Type]
    gives: Type | Callable[..., Type]
    """A function of the types of the arguments, where it depends on them."""
    compares: Callable[..., tuple[Type, Type]] | None = None
    """Two types in the arguments whose values it looks for among each other."""


def element(collection: Type) -> Type:
    return join(
        member.element for member in members_of(collection) if isinstance(member, SetOf | SeqOf)
    )


def _numeric(*operands: Type) -> Type:
    others = [operand for operand in operands if not is_integral(operand)]
    return INT if not others else ANY_NUMBER if {*others} == {ANY_NUMBER} else REAL


def _power(base: Type, exponent: Type) -> Type:
    whole = all(
        isinstance(member, Number) and member.integral and member.low is not None
        for member in members_of(exponent)
    )
    return _numeric(base) if whole else REAL


def _both(*types: Type) -> Any:
    return types


def _first(*types: Type) -> Type:
    return types[0]


def _joined(*types: Type) -> Type:
    return join(types)


ARITHMETIC = {
    **dict.fromkeys("+-*", Signature((REAL, REAL), _numeric)),
    **dict.fromkeys(("negate", "abs"), Signature((REAL,), _numeric)),
    "/": Signature((REAL, REAL), REAL),
}
"""Those that requirements have too."""

OPERATORS = {
    **dict.fromkeys(("rem", "mod"), Signature((INT, INT), NAT0)),
    "div": Signature((INT, INT), INT),
    "**": Signature((REAL, REAL), _power),
    **dict.fromkeys(("inset", "notin"), Signature((ANY, SET), BOOL, lambda x, s: (x, element(s)))),
    "set range": Signature((INT, INT), SetOf(INT)),
    "seq range": Signature((INT, INT), SeqOf(INT)),
    "index": Signature((SEQ, INT), lambda s, _: element(s)),
    "slice": Signature((SEQ, INT, INT), _first),
    "lookup": Signature((MAP, ANY), lambda m, _: m.value, lambda m, key: (key, m.key)),
}

FUNCTIONS = {
    "abs": ARITHMETIC["abs"],
    "floor": Signature((REAL,), INT),
    "bound": Signature((ANY,), BOOL),
    "card": Signature((SET,), NAT0),
    "union": Signature((SET, SET), _joined),
    **dict.fromkeys(("inter", "diff"), Signature((SET, SET), _first, _both)),
    **dict.fromkeys(("subset", "psubset"), Signature((SET, SET), BOOL, _both)),
    **dict.fromkeys(
        ("dunion", "dinter"), Signature((SetOf(SET),), lambda s: SetOf(element(element(s))))
    ),
    "power": Signature((SET,), SetOf),
    "get": Signature((SET,), element),
    "len": Signature((SEQ,), NAT0),
    "elems": Signature((SEQ,), lambda s: SetOf(element(s))),
    "inds": Signature((SEQ,), SetOf(INT)),
    "hd": Signature((SEQ,), element),
    "tl": Signature((SEQ,), _first),
    "conc": Signature((SEQ, SEQ), _joined),
    "dconc": Signature((SeqOf(SEQ),), lambda s: SeqOf(element(element(s)))),
    "dom": Signature((MAP,), lambda m: SetOf(m.key)),
    "rng": Signature((MAP,), lambda m: SetOf(m.value)),
    **dict.fromkeys(
        ("domrt", "domrb"), Signature((SET, MAP), lambda _, m: m, lambda s, m: (element(s), m.key))
    ),
    **dict.fromkeys(
        ("rngrt", "rngrb"), Signature((MAP, SET), _first, lambda m, s: (element(s), m.value))
    ),
    "override": Signature((MAP, MAP), _joined),
    "comp": Signature(
        (MAP, MAP), lambda m, n: MapOf(m.key, n.value), lambda m, n: (m.value, n.key)
    ),
    "inverse": Signature((MAP,), lambda m: MapOf(m.value, m.key)),
}


def fitting(actual: Type, wanted: Type) -> tuple[Type, bool] | None:
    """The part of `actual` that an operator can take, and whether that is all of it."""
    if wanted == ANY or not (members := members_of(actual)):
        return MapOf(NOTHING, NOTHING) if wanted == MAP else actual, True
    parts = [part for member in members if (part := _fitting(member, wanted))]
    whole = len(parts) == len(members) and all(exact for _, exact in parts)
    return (join(part for part, _ in parts), whole) if parts else None


def _fitting(member: Type, wanted: Type) -> tuple[Type, bool] | None:
    match member, wanted:
        case _ if member == ANY:
            return wanted, False
        case Number(False), Number(True):
            return wanted, False
        case (SetOf(own), SetOf(inner)) | (SeqOf(own), SeqOf(inner)):
            part = fitting(own, inner)
            return part and ((SetOf if isinstance(wanted, SetOf) else SeqOf)(part[0]), part[1])
    return (member, True) if type(member) is type(wanted) else None


def describe(wanted: Type) -> str:
    kinds: dict[Type, str] = {
        REAL: "a number",
        INT: "an integer",
        BOOL: "a predicate",
        SET: "a set",
        SEQ: "a sequence",
        MAP: "a map",
        SetOf(SET): "a set of sets",
        SeqOf(SEQ): "a sequence of sequences",
    }
    return kinds[wanted]


def symbols_of(declared: Type) -> list[str]:
    return [
        str(value)
        for member in members_of(declared)
        if isinstance(member, Enumeration)
        for value in member.values
    ]


def settled(want: Type) -> Type:
    """A type for an undeclared name, from what little its use shows."""
    match want:
        case SetOf(inner):
            return SetOf(settled(inner))
        case SeqOf(inner):
            return SeqOf(settled(inner))
        case MapOf(key, value):
            return MapOf(settled(key), settled(value))
        case Enumeration((only,)):
            return Enumeration((only, Symbol("other")))
    if want == NIL:
        return or_nil(ANY_NUMBER)
    return ANY_NUMBER if want == ANY or is_integral(want) else want
