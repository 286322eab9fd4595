"""Encodes each operator on symbolic values, with the condition under which it is defined."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any, assert_never

from casewright.core import operators
from casewright.core.expressions import Apply
from casewright.core.operators import GeneralOperator, MapOperator, SequenceOperator, SetOperator
from casewright.core.values import Mark
from casewright.solve.smt import symbolic as sym
from casewright.solve.smt.arithmetic import encode_arithmetic
from casewright.solve.smt.encoding import SmtEncoding
from casewright.solve.smt.machine_operators import encode_machine_operator
from casewright.solve.smt.symbolic import Guarded, SymRecord, SymScalar, SymSeq, SymSet, SymValue
from casewright.solve.smt.terms import Term, TermNode, Unsupported

_Operands = Sequence[SymValue]
_Result = sym.PartialValue | SymValue
"""A total operator gives its value alone."""

_MAX_POWER_SET_BASE = 9


def encode_operator(
    encoding: SmtEncoding, node: Apply, operands: _Operands, context: Sequence[TermNode]
) -> sym.PartialValue:
    """Where the node's operator is defined on these operands, and its value there."""
    if operators.is_arithmetic(name := node.name) or operators.is_sofl_arithmetic(name):
        numbers = [operand.as_number() for operand in operands]
        defined, term = encode_arithmetic(encoding, name, numbers, node.detail)
        return defined, sym.number(term)
    if operators.is_machine_operator(name):
        defined, term = encode_machine_operator(encoding, name, node, operands)
        return defined, sym.number(term)
    if operators.is_set_operator(name):
        result = _on_sets(encoding, name, operands, context)
    elif operators.is_sequence_operator(name):
        result = _on_sequences(encoding, name, operands)
    elif operators.is_map_operator(name):
        result = _on_maps(encoding, name, operands)
    else:
        result = _on_any(encoding, name, node.detail, operands)
    return result if isinstance(result, tuple) else (True, result)


def _first_and_last(operands: _Operands) -> tuple[SymValue, SymValue]:
    return (operands[0], operands[-1]) if operands else (sym.VOID, sym.VOID)


def _integer(encoding: SmtEncoding, value: SymValue) -> Term:
    return encoding.smt.cast(value.as_number(), "Int")


def _range_ends(encoding: SmtEncoding, low: SymValue, high: SymValue) -> tuple[Term, Term]:
    """The first integer of a range, and the last."""
    smt, floor = encoding.smt, _integer(encoding, low)
    first = smt.ite(smt.is_integer(low.as_number()), floor, smt.plus(floor, 1))
    return first, _integer(encoding, high)


def _on_any(
    encoding: SmtEncoding, name: GeneralOperator, detail: Any, operands: _Operands
) -> _Result:
    value, *new = operands or [sym.VOID]
    match name:
        case "undefined":
            return False, sym.VOID
        case "is":
            return sym.truth(encoding.conforms(value, detail))
        case "as":
            options = (option for _, option in value.variants())
            fitting = [o for o in options if encoding.conforms(o, detail) is not False]
            return encoding.conforms(value, detail), fitting[0] if len(fitting) == 1 else value
        case "store":  # Only state machines assign, and decision diagrams encode them.
            raise Unsupported
        case "bound":
            return sym.truth(encoding.smt.not_(encoding.equal(value, SymScalar(Mark.NIL))))
        case "make":
            return SymRecord(detail, tuple(operands))
        case "field":
            return value.narrowed(detail[0].layout).field(detail[1])
        case "modify":
            composite, changes = detail[0], dict(zip(detail[1], new, strict=True))
            old = value.narrowed(composite.layout)
            items = [changes.get(n, old.field(n)) for n in range(len(composite.parts))]
            return SymRecord(composite, tuple(items))
        case _:
            assert_never(name)


def _on_sets(
    encoding: SmtEncoding, name: SetOperator, operands: _Operands, context: Sequence[TermNode]
) -> _Result:
    smt, (first, last) = encoding.smt, _first_and_last(operands)
    a, b, contains = first.as_set(), last.as_set(), encoding.contains
    match name:
        case "set":
            return sym.listed(operands)
        case "set range":
            return encoding.range_set(*_range_ends(encoding, first, last))
        case "between":
            numeric = smt.any_(g for g, o in first.variants() if o.kind == "number")
            element, low, high = (operand.as_number() for operand in operands)
            inside = smt.between(low, element, high)
            return sym.truth(smt.and_(numeric, smt.is_integer(element), inside))
        case "inset":
            return sym.truth(contains(b, first))
        case "notin":
            return sym.truth(smt.not_(contains(b, first)))
        case "card":
            return sym.number(encoding.size(a))
        case "union":
            return SymSet("set", a.members + b.members)
        case "inter":
            return encoding.filter(a, lambda x: contains(b, x))
        case "diff":
            return encoding.filter(a, lambda x: smt.not_(contains(b, x)))
        case "subset":
            return sym.truth(encoding.subset(a, b))
        case "psubset":
            return sym.truth(smt.and_(encoding.subset(a, b), smt.not_(encoding.subset(b, a))))
        case "dunion":
            return _union(encoding, a)
        case "dinter":
            common = encoding.filter(
                _union(encoding, a), lambda x: encoding.forall(a, lambda s: contains(s.as_set(), x))
            )
            return encoding.is_inhabited(a), common
        case "power":
            return _power_set(encoding, a)
        case "get":
            return encoding.is_inhabited(a), encoding.some_element(a, context)
        case _:
            assert_never(name)


def _union(encoding: SmtEncoding, sets: SymSet) -> SymSet:
    outer = encoding.fresh_members(sets)
    inner = (encoding.nested_members(member, member.element.as_set()) for member in outer)
    return SymSet("set", tuple(itertools.chain.from_iterable(inner)))


def _power_set(encoding: SmtEncoding, whole: SymSet) -> SymSet:
    slots = encoding.distinct_members(whole)
    if len(slots) > _MAX_POWER_SET_BASE or any(slot.variables for slot in slots):
        raise Unsupported
    subsets = []
    for size in range(len(slots) + 1):
        for chosen in itertools.combinations(slots, size):
            subset = sym.listed((slot.element for slot in chosen), distinct=True)
            subsets.append(Guarded(encoding.smt.all_(slot.guard for slot in chosen), subset))
    return SymSet("set", tuple(subsets), distinct=True)


def _on_sequences(encoding: SmtEncoding, name: SequenceOperator, operands: _Operands) -> _Result:
    smt, (first, last) = encoding.smt, _first_and_last(operands)
    seq = first.as_sequence()
    match name:
        case "seq":
            return SymSeq(len(operands), tuple(operands))
        case "seq range":
            return encoding.range_sequence(*_range_ends(encoding, first, last))
        case "len":
            return sym.number(seq.length)
        case "elems":
            return encoding.elements(seq)
        case "inds":
            return encoding.positions(seq)
        case "index":
            inside = smt.between(1, last.as_number(), seq.length)
            return inside, encoding.item(seq, _integer(encoding, last))
        case "hd":
            return smt.less(0, seq.length), encoding.item(seq, 1)
        case "tl":
            return smt.less(0, seq.length), _slice(encoding, seq, 2, seq.length)
        case "slice":
            low, high = (end.as_number() for end in operands[1:])
            inside = smt.and_(smt.at_most(1, low), smt.at_most(high, seq.length))
            return inside, _slice(encoding, seq, smt.cast(low, "Int"), smt.cast(high, "Int"))
        case "conc":
            return _concatenation(encoding, first, last)
        case "dconc":
            if seq.index:
                raise Unsupported
            slots = encoding.elements(seq).members
            present = (encoding.merge(slot.guard, slot.element, SymSeq()) for slot in slots)
            return reduce(partial(_concatenation, encoding), present, SymSeq())
        case _:
            assert_never(name)


def _slice(encoding: SmtEncoding, seq: SymSeq, first: Term, last: Term) -> SymSeq:
    smt, before = encoding.smt, encoding.smt.minus(first, 1)
    dropped = max(before, 0) if isinstance(before, int) else 0
    slots = None if seq.index else max(len(seq.items) - dropped, 0)
    length = smt.maximum(smt.minus(last, before), 0)
    return encoding.sequence(length, slots, lambda i: encoding.item(seq, smt.plus(i, before)))


def _concatenation(encoding: SmtEncoding, left: SymValue, right: SymValue) -> SymSeq:
    smt, a, b = encoding.smt, left.as_sequence(), right.as_sequence()

    def item(index: Term) -> SymValue:
        is_early, early = smt.at_most(index, a.length), encoding.item(a, index)
        return encoding.merge(is_early, early, encoding.item(b, smt.minus(index, a.length)))

    slots = None if a.index or b.index else len(a.items) + len(b.items)
    return encoding.sequence(smt.plus(a.length, b.length), slots, item)


def _on_maps(encoding: SmtEncoding, name: MapOperator, operands: _Operands) -> _Result:
    smt, (first, last) = encoding.smt, _first_and_last(operands)
    left, right = first.as_set("map"), last.as_set("map")

    def restricted(mapping: SymSet, side: int, among: SymValue, keep: bool) -> SymSet:
        def test(entry: SymValue) -> Term:
            inside = encoding.contains(among.as_set(), entry.field(side))
            return inside if keep else smt.not_(inside)

        return encoding.filter(mapping, test)

    match name:
        case "map":
            entries = map(sym.pair, operands[::2], operands[1::2])
            return checked_map(encoding, sym.listed(entries))
        case "lookup":
            return encoding.lookup(left, last)
        case "dom":
            return encoding.keys(left)
        case "rng":
            return encoding.values(left)
        case "domrt" | "domrb":
            return restricted(right, 0, first, name == "domrt")
        case "rngrt" | "rngrb":
            return restricted(left, 1, last, name == "rngrt")
        case "override":
            rest = restricted(left, 0, encoding.keys(right), False)
            return SymSet("map", rest.members + right.members, rest.distinct and right.distinct)
        case "comp":
            linked = restricted(left, 1, encoding.keys(right), True)
            composed = encoding.image(
                linked, lambda e: sym.pair(e.field(0), encoding.lookup(right, e.field(1))[1])
            )
            return SymSet("map", composed.members, linked.distinct)
        case "inverse":
            swapped = encoding.image(left, lambda entry: sym.pair(entry.field(1), entry.field(0)))
            return checked_map(encoding, swapped)
        case _:
            assert_never(name)


def checked_map(encoding: SmtEncoding, pairs: SymSet) -> sym.PartialValue:
    """Where a set of pairs is a map, since no key has two values, and that map."""

    def agree(a: SymValue, b: SymValue) -> Term:
        same_key, same_value = (encoding.equal(a.field(side), b.field(side)) for side in (0, 1))
        return encoding.smt.implies(same_key, same_value)

    forall = partial(encoding.forall, pairs)
    single = len(pairs.members) == 1 and not pairs.members[0].variables
    defined = forall(lambda a: forall(lambda b: a is b or agree(a, b)))
    return defined, replace(pairs, kind="map", distinct=single)
