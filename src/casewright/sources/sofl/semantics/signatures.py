"""The type signatures of the built-in operators, and how a type fits what an operator takes."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from casewright.core import types
from casewright.core.types import Enumeration, MapOf, Number, SeqOf, SetOf, Type
from casewright.core.values import Symbol
from casewright.sources.sofl.semantics import type_lattice
from casewright.sources.sofl.semantics.type_lattice import ANY, BOOL, INT, NAT0, REAL, join

SET, SEQ, MAP = SetOf(ANY), SeqOf(ANY), MapOf(ANY, ANY)


class Signature(NamedTuple):
    takes: Sequence[Type]
    gives: Type | Callable[..., Type]
    """The result's type, or a function from the types of the arguments to it."""
    compares: Callable[..., tuple[Type, Type]] | None = None
    """A function from the types of the arguments to two that have to be comparable."""


def element(collection: Type) -> Type:
    """The type of the elements of a set or sequence, or of a union of them."""
    return join(m.element for m in types.members_of(collection) if isinstance(m, SetOf | SeqOf))


def _arithmetic_result(*operands: Type) -> Type:
    others = [operand for operand in operands if not type_lattice.is_integral(operand)]
    return INT if not others else types.ANY_NUMBER if {*others} == {types.ANY_NUMBER} else REAL


def _power_result(base: Type, exponent: Type) -> Type:
    whole = all(
        isinstance(member, Number) and member.integral and member.low is not None
        for member in types.members_of(exponent)
    )
    return _arithmetic_result(base) if whole else REAL


def _both(*arguments: Type) -> Any:
    return arguments


def _first(*arguments: Type) -> Type:
    return arguments[0]


def _joined(*arguments: Type) -> Type:
    return join(arguments)


ARITHMETIC = {
    **dict.fromkeys("+-*", Signature((REAL, REAL), _arithmetic_result)),
    **dict.fromkeys(("negate", "abs"), Signature((REAL,), _arithmetic_result)),
    "/": Signature((REAL, REAL), REAL),
}
"""The operators that the predicates of requirements have too."""

OPERATORS = {
    **dict.fromkeys(("rem", "mod"), Signature((INT, INT), NAT0)),
    "div": Signature((INT, INT), INT),
    "**": Signature((REAL, REAL), _power_result),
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


def fitting_part(actual: Type, wanted: Type) -> tuple[Type, bool] | None:
    """The part of `actual` that an operator can take, and whether that is all of it."""
    if wanted == ANY or not (members := types.members_of(actual)):
        return MapOf(types.NOTHING, types.NOTHING) if wanted == MAP else actual, True
    parts = [part for member in members if (part := _fitting_member(member, wanted))]
    whole = len(parts) == len(members) and all(exact for _, exact in parts)
    return (join(part for part, _ in parts), whole) if parts else None


def always_fits(actual: Type, wanted: Type) -> bool:
    """Whether an operator that takes `wanted` can take every value of `actual`."""
    part = fitting_part(actual, wanted)
    return part is not None and part[1]


def _fitting_member(member: Type, wanted: Type) -> tuple[Type, bool] | None:
    match member, wanted:
        case _ if member == ANY:
            return wanted, False
        case Number(False), Number(True):
            return wanted, False
        case (SetOf(actual), SetOf(inner)) | (SeqOf(actual), SeqOf(inner)):
            part = fitting_part(actual, inner)
            return part and ((SetOf if isinstance(wanted, SetOf) else SeqOf)(part[0]), part[1])
    return (member, True) if type(member) is type(wanted) else None


def describe_type(wanted: Type) -> str:
    """What an operator takes, in words for a message, such as "a set"."""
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
    """The names of the enumeration values that a type has."""
    enumerations = (
        member for member in types.members_of(declared) if isinstance(member, Enumeration)
    )
    return [str(value) for enumeration in enumerations for value in enumeration.values]


def inferred_type(want: Type) -> Type:
    """A type for an undeclared name, from what little its use shows."""
    match want:
        case SetOf(inner):
            return SetOf(inferred_type(inner))
        case SeqOf(inner):
            return SeqOf(inferred_type(inner))
        case MapOf(key, value):
            return MapOf(inferred_type(key), inferred_type(value))
        case Enumeration((only,)):
            return Enumeration((only, Symbol("other")))
    if want == types.NIL:
        return type_lattice.or_nil(types.ANY_NUMBER)
    return types.ANY_NUMBER if want == ANY or type_lattice.is_integral(want) else want
