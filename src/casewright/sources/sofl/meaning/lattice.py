"""How types relate: which can be compared, and which type holds the values of two."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from casewright.core.expressions import Expr
from casewright.core.types import (
    NIL,
    NOTHING,
    Anything,
    Boolean,
    Char,
    Composite,
    Enumeration,
    MapOf,
    Named,
    Number,
    OneOf,
    Only,
    SeqOf,
    SetOf,
    Type,
    members_of,
)
from casewright.core.values import Character, Mark, SeqValue, Value

BOOL, INT, REAL, ANY = Boolean(), Number(), Number(integral=False), Anything()
NAT0, STRING = Named("nat0", Number(low=0)), SeqOf(Char())
BASIC: dict[str, Type] = {
    "nat0": NAT0,
    "nat": Named("nat", Number(low=1)),
    "int": INT,
    "real": REAL,
    "bool": BOOL,
    "char": Char(),
    "string": STRING,
    "sign": Only(Mark.SIGNAL),
    "nil": NIL,
    "universal": ANY,
}


class Typed(NamedTuple):
    expr: Expr
    type: Type


def type_of_literal(value: Value) -> Type:
    match value:
        case bool():
            return BOOL
        case int():
            return NAT0
        case str():
            return Enumeration((value,))
        case Mark():
            return Only(value)
        case Character():
            return Char()
        case SeqValue():
            return STRING
    return REAL


def is_integral(declared: Type) -> bool:
    return all(isinstance(member, Number) and member.integral for member in members_of(declared))


def comparable(one: Type, two: Type) -> bool:
    """False where `=` between their values would surely be a slip."""
    firsts, seconds = members_of(one), members_of(two)
    return not (firsts and seconds) or any(_alike(a, b) for a in firsts for b in seconds)


def _alike(one: Type, two: Type) -> bool:
    match one, two:
        case (Anything(), _) | (_, Anything()):
            return True
        case Enumeration(), Enumeration():
            return any(value in two for value in one.values)
        case (SetOf(a), SetOf(b)) | (SeqOf(a), SeqOf(b)):
            return comparable(a, b)
        case MapOf(), MapOf():
            return comparable(one.key, two.key) and comparable(one.value, two.value)
        case Composite(), Composite():
            return one.layout == two.layout and all(map(comparable, one.parts, two.parts))
    return one == two or (isinstance(one, Number) and isinstance(two, Number))


def join(types: Iterable[Type]) -> Type:
    nothing: Type = NOTHING
    return reduce(_join, types, nothing)


def _join(one: Type, two: Type) -> Type:
    if NOTHING in (one, two) or one == two:
        return two if one == NOTHING else one
    members: list[Type] = []
    for new in (*members_of(one), *members_of(two)):
        merged = [_merged(old, new) for old in members]
        members = [both or old for both, old in zip(merged, members, strict=True)] + [new] * (
            not any(merged)
        )
    return ANY if ANY in members else members[0] if len(members) == 1 else OneOf((*members,))


def _merged(one: Type, two: Type) -> Type | None:
    match one, two:
        case _ if one == two:
            return one
        case Number(), Number():
            return Number(one.integral and two.integral)
        case Enumeration(a), Enumeration(b):
            return Enumeration((*dict.fromkeys(a + b),))
        case SetOf(), SetOf():
            return SetOf(_join(one.element, two.element))
        case SeqOf(), SeqOf():
            return SeqOf(_join(one.element, two.element))
        case MapOf(), MapOf():
            return MapOf(_join(one.key, two.key), _join(one.value, two.value))
        case Composite(), Composite() if one.layout == two.layout:
            return Composite(one.name, one.fields, (*map(_join, one.parts, two.parts),))
    return None


def or_nil(declared: Type) -> Type:
    return declared if Mark.NIL in declared else OneOf((declared, NIL))
