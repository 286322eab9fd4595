"""Finds which parameter or member gives the length, or the end, of the buffer beside it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from casewright.model.c_types import CType, FunctionType, IntegerType, PointerType, RecordType
from casewright.sources.c.synthesis.harness.usage import Usage
from casewright.sources.c.synthesis.harness.value_flow import Relation, Use

_LENGTH_WORD = re.compile(
    r"\w*(len|length|size|count)|n|nb|nr|num|number|cnt|sz|cap|capacity|avail|argc"
    r"|n?(bytes|elems|elements|items|words|samples)|nmemb"
)
_POSITION_WORD = re.compile(r"i|idx|index|pos|position|off|offset|head|tail|start|at|used")
_END_WORD = re.compile(r"\w*(end|limit)")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_ENOUGH_EVIDENCE = 3


class Field(NamedTuple):
    """A parameter, a member or a global variable."""

    name: str
    type: CType
    usage: Usage


def bounds_among(fields: Sequence[Field], *, are_parameters: bool = False) -> dict[int, int]:
    """The position of each pointer that has a bound among the fields, and that of the bound.

    A bound is a number of elements, a pointer to such a number, or a pointer to the end. A wrong
    one would make a crash look like the code's fault, so where there is doubt there is none.
    """
    bounds: dict[int, int] = {}
    for at, buffer in enumerate(fields):
        if _may_be_buffer(buffer) and at not in bounds.values():
            others = (n for n in range(len(fields)) if n != at)
            ranked = [(_evidence(fields, at, n), -abs(n - at), n) for n in others]
            if ranked and max(ranked)[0] >= _ENOUGH_EVIDENCE:
                bounds[at] = max(ranked)[-1]
    return {
        at: bound
        for at, bound in bounds.items()
        if _shares_word(fields[at], fields[bound])
        or not (
            _is_borrowed(fields, at, bounds) or (are_parameters and _has_start(fields, at, bounds))
        )
    }


def _is_borrowed(fields: Sequence[Field], at: int, bounds: dict[int, int]) -> bool:
    """Whether an output has only the length of an input, of which it may need any multiple."""
    is_shared = [*bounds.values()].count(bounds[at]) > 1
    uses = fields[at].usage.uses
    is_scaled = Use.SCALED in uses and not is_end(fields[bounds[at]])
    return is_scaled or (is_shared and Use.WRITTEN in uses)


def _has_start(fields: Sequence[Field], at: int, bounds: dict[int, int]) -> bool:
    """Whether another number is added to a pointer, and never compared with its bound."""
    indexes = fields[at].usage.related(Relation.INDEXED_BY)
    compared = fields[bounds[at]].usage.related(Relation.COMPARED_WITH)
    others = (
        each.usage.holders.keys() for n, each in enumerate(fields) if n not in bounds.values()
    )
    return any(not each.isdisjoint(indexes) and each.isdisjoint(compared) for each in others)


def is_end(field: Field) -> bool:
    return isinstance(field.type, PointerType) and _has_word(field.name, _END_WORD)


def is_terminated(usage: Usage) -> bool:
    """Whether the code looks for a zero at the end of what a pointer points to."""
    looks_for_zero = {Use.TESTED, Use.BOUNDS_LOOP} <= usage.pointee.uses
    return Use.READ_AS_STRING in usage.uses or (usage.is_array and looks_for_zero)


def _may_be_buffer(field: Field) -> bool:
    if not isinstance(type := field.type, PointerType) or isinstance(type.target, FunctionType):
        return False
    if type.length is not None or is_end(field):
        return False
    usage = field.usage
    is_bytes = type.target.size <= 1 and not isinstance(type.target, RecordType)
    is_cast = any(isinstance(each, RecordType) for each in usage.casts) and not usage.span
    return usage.is_array or usage.span > type.target.size or (is_bytes and not is_cast)


def _evidence(fields: Sequence[Field], at: int, bound_at: int) -> int:
    """How much speaks for one field's being bounded by another."""
    buffer, bound = fields[at], fields[bound_at]
    type, usage = bound.type, bound.usage
    is_taken = bound_at > 0 and isinstance(fields[bound_at - 1].type, PointerType)
    is_beside = bound_at == at + 1 or (bound_at == at - 1 and not is_taken)
    if is_end(bound):
        meets = not usage.holders.keys().isdisjoint(buffer.usage.related(Relation.COMPARED_WITH))
        return 4 * meets + is_beside
    is_named = _has_word(bound.name, _LENGTH_WORD)
    if isinstance(type, PointerType) and is_named and not usage.is_array:
        type, usage = type.target, usage.pointee
    if not isinstance(type, IntegerType) or type.is_boolean or type.enumerators:
        return 0
    indexes = buffer.usage.related(Relation.INDEXED_BY)
    limits = (*buffer.usage.related(Relation.SIZED_BY), *indexes)
    is_added = not usage.holders.keys().isdisjoint(limits)
    limits_index = any(each in indexes for each in usage.related(Relation.COMPARED_WITH))
    ends_loop = Use.BOUNDS_LOOP in usage.uses and buffer.usage.is_array
    shares_name = is_named and _shares_word(buffer, bound)
    is_own_string = Use.READ_AS_STRING in buffer.usage.uses and not (is_added or limits_index)
    return (
        2 * (is_named + limits_index + shares_name)
        + (is_added + ends_loop + is_beside + (type.name == "size_t"))
        - 3 * (is_own_string + (_has_word(bound.name, _POSITION_WORD) and not is_named))
    )


def _shares_word(one: Field, other: Field) -> bool:
    return not {*_words(one.name)}.isdisjoint(_words(other.name))


def _has_word(name: str, pattern: re.Pattern[str]) -> bool:
    return any(map(pattern.fullmatch, _words(name)))


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]
