"""SOFL's basic types, which types can be compared, and the join of several types."""

from collections.abc import Iterable
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

from casewright.core import types
from casewright.core.expressions import Expr
from casewright.core.values import Character, Mark, SeqValue, Value

BOOL, ANY = types.Boolean(), types.Anything()
INT, REAL = types.Number(), types.Number(integral=False)
NAT0, STRING = types.Named("nat0", types.Number(low=0)), types.SeqOf(types.Char())
BASIC: dict[str, types.Type] = {
    "nat0": NAT0,
    "nat": types.Named("nat", types.Number(low=1)),
    "int": INT,
    "real": REAL,
    "bool": BOOL,
    "char": types.Char(),
    "string": STRING,
    "sign": types.Singleton(Mark.SIGNAL),
    "nil": types.NIL,
    "universal": ANY,
}


class Typed(NamedTuple):
    """An expression with its type."""

    expr: Expr
    type: types.Type


def type_of_literal(value: Value) -> types.Type:
    match value:
        case bool():
            return BOOL
        case int():
            return NAT0
        case str():
            return types.Enumeration((value,))
        case Mark():
            return types.Singleton(value)
        case Character():
            return types.Char()
        case SeqValue():
            return STRING
    assert isinstance(value, Fraction), "no other value has a literal"
    return REAL


def is_integral(declared: types.Type) -> bool:
    members = types.members_of(declared)
    return all(isinstance(member, types.Number) and member.integral for member in members)


def comparable(left: types.Type, right: types.Type) -> bool:
    """Whether values of two types can be equal. If not, `=` between them is surely a slip."""
    firsts, seconds = types.members_of(left), types.members_of(right)
    return not (firsts and seconds) or any(_alike(a, b) for a in firsts for b in seconds)


def _alike(left: types.Type, right: types.Type) -> bool:
    match left, right:
        case (types.Anything(), _) | (_, types.Anything()):
            return True
        case types.Enumeration(), types.Enumeration():
            return any(value in right for value in left.values)
        case (types.SetOf(a), types.SetOf(b)) | (types.SeqOf(a), types.SeqOf(b)):
            return comparable(a, b)
        case types.MapOf(), types.MapOf():
            return comparable(left.key, right.key) and comparable(left.value, right.value)
        case types.Composite(), types.Composite():
            return left.layout == right.layout and all(map(comparable, left.parts, right.parts))
    return left == right or (isinstance(left, types.Number) and isinstance(right, types.Number))


def join(kinds: Iterable[types.Type]) -> types.Type:
    """A type that holds the values of all these types."""
    nothing: types.Type = types.NOTHING
    return reduce(_join, kinds, nothing)


def _join(left: types.Type, right: types.Type) -> types.Type:
    if types.NOTHING in (left, right) or left == right:
        return right if left == types.NOTHING else left
    members: list[types.Type] = []
    for new in (*types.members_of(left), *types.members_of(right)):
        merged = [_merged(old, new) for old in members]
        members = [both or old for both, old in zip(merged, members, strict=True)]
        members += [] if any(merged) else [new]
    return ANY if ANY in members else members[0] if len(members) == 1 else types.OneOf((*members,))


def _merged(left: types.Type, right: types.Type) -> types.Type | None:
    """The join of two types of one kind, or None if they are of different kinds."""
    match left, right:
        case _ if left == right:
            return left
        case types.Number(), types.Number():
            return types.Number(left.integral and right.integral)
        case types.Enumeration(a), types.Enumeration(b):
            return types.Enumeration((*dict.fromkeys(a + b),))
        case types.SetOf(), types.SetOf():
            return types.SetOf(_join(left.element, right.element))
        case types.SeqOf(), types.SeqOf():
            return types.SeqOf(_join(left.element, right.element))
        case types.MapOf(), types.MapOf():
            return types.MapOf(_join(left.key, right.key), _join(left.value, right.value))
        case types.Composite(), types.Composite() if left.layout == right.layout:
            return types.Composite(left.name, left.fields, (*map(_join, left.parts, right.parts),))
    return None


def or_nil(declared: types.Type) -> types.Type:
    return declared if Mark.NIL in declared else types.OneOf((declared, types.NIL))
