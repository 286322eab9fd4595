"""SOFL's basic types, which types can be compared, and the join of several types."""

from collections.abc import Iterable
from fractions import Fraction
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
    SeqOf,
    SetOf,
    Singleton,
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
    "sign": Singleton(Mark.SIGNAL),
    "nil": NIL,
    "universal": ANY,
}


class Typed(NamedTuple):
    """An expression with its type."""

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
            return Singleton(value)
        case Character():
            return Char()
        case SeqValue():
            return STRING
    assert isinstance(value, Fraction), "no other value has a literal"
    return REAL


def is_integral(declared: Type) -> bool:
    return all(isinstance(member, Number) and member.integral for member in members_of(declared))


def comparable(left: Type, right: Type) -> bool:
    """Whether values of two types can be equal. If not, `=` between them is surely a slip."""
    firsts, seconds = members_of(left), members_of(right)
    return not (firsts and seconds) or any(_alike(a, b) for a in firsts for b in seconds)


def _alike(left: Type, right: Type) -> bool:
    match left, right:
        case (Anything(), _) | (_, Anything()):
            return True
        case Enumeration(), Enumeration():
            return any(value in right for value in left.values)
        case (SetOf(a), SetOf(b)) | (SeqOf(a), SeqOf(b)):
            return comparable(a, b)
        case MapOf(), MapOf():
            return comparable(left.key, right.key) and comparable(left.value, right.value)
        case Composite(), Composite():
            return left.layout == right.layout and all(map(comparable, left.parts, right.parts))
    return left == right or (isinstance(left, Number) and isinstance(right, Number))


def join(types: Iterable[Type]) -> Type:
    """A type that holds the values of all these types."""
    nothing: Type = NOTHING
    return reduce(_join, types, nothing)


def _join(left: Type, right: Type) -> Type:
    if NOTHING in (left, right) or left == right:
        return right if left == NOTHING else left
    members: list[Type] = []
    for new in (*members_of(left), *members_of(right)):
        merged = [_merged(old, new) for old in members]
        members = [both or old for both, old in zip(merged, members, strict=True)]
        members += [] if any(merged) else [new]
    return ANY if ANY in members else members[0] if len(members) == 1 else OneOf((*members,))


def _merged(left: Type, right: Type) -> Type | None:
    """The join of two types of one kind, or None if they are of different kinds."""
    match left, right:
        case _ if left == right:
            return left
        case Number(), Number():
            return Number(left.integral and right.integral)
        case Enumeration(a), Enumeration(b):
            return Enumeration((*dict.fromkeys(a + b),))
        case SetOf(), SetOf():
            return SetOf(_join(left.element, right.element))
        case SeqOf(), SeqOf():
            return SeqOf(_join(left.element, right.element))
        case MapOf(), MapOf():
            return MapOf(_join(left.key, right.key), _join(left.value, right.value))
        case Composite(), Composite() if left.layout == right.layout:
            return Composite(left.name, left.fields, (*map(_join, left.parts, right.parts),))
    return None


def or_nil(declared: Type) -> Type:
    return declared if Mark.NIL in declared else OneOf((declared, NIL))
