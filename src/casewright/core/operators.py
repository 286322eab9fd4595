"""The plain meaning of each `Operation`. Its arguments are of the kinds that it takes."""

import itertools
import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any, NoReturn

from casewright.core import limits
from casewright.core.types import Composite, Type
from casewright.core.values import (
    MapValue,
    Mark,
    Numeric,
    Record,
    SeqValue,
    SetValue,
    Value,
    is_number,
    same,
)

_POWER_BITS = 100_000


class Undefined(Exception):
    """Evaluation reached an operation that has no value, such as a division by zero."""


class Unevaluable(Exception):
    """The expression may have a value, but it is too large or too slow to work out."""


def _require(condition: bool) -> None:
    if not condition:
        raise Undefined


def _undefined() -> NoReturn:
    raise Undefined


def _narrow(wanted: Type, value: Value) -> Value:
    _require(value in wanted)
    return value


def _rem(x: Numeric, y: Numeric) -> int:
    _require(y != 0)
    return int(x % max(y, -y))


def _power(base: Numeric, exponent: Numeric) -> Numeric:
    _require(base != 0 or exponent >= 0)
    _require(base >= 0 or exponent.denominator % 2 == 1)
    size = max(abs(base.numerator), base.denominator)
    if (size.bit_length() - 1) * abs(exponent.numerator) > _POWER_BITS:
        raise Unevaluable("a power is too large")
    roots = [_root(each, exponent.denominator) for each in (base.numerator, base.denominator)]
    result = Fraction(*roots) ** exponent.numerator
    return int(result) if result.denominator == 1 else result


def _root(number: int, degree: int) -> int:
    if degree == 1 or abs(number) <= 1:
        return number
    near = round(math.exp(min(math.log(abs(number)) / degree, 700))) * (1 if number > 0 else -1)
    if degree > abs(number).bit_length() or near**degree != number:
        raise Unevaluable("a root is irrational")
    return near


def _integers(low: Numeric, high: Numeric) -> range:
    if high - low >= limits.ELEMENTS:
        raise Unevaluable(f"a range has more than {limits.ELEMENTS:,} elements")
    return range(math.ceil(low), math.floor(high) + 1)


def _subsets(whole: SetValue) -> SetValue:
    if 2 ** len(whole.items) > limits.ELEMENTS:
        raise Unevaluable(f"a power set has more than {limits.ELEMENTS:,} elements")
    sizes = range(len(whole.items) + 1)
    return SetValue(SetValue(c) for n in sizes for c in itertools.combinations(whole.items, n))


def _common(sets: Any) -> SetValue:
    return SetValue(x for x in _first(sets).items if all(x in item for item in sets.items))


def _first(collection: SetValue | SeqValue) -> Any:
    _require(bool(collection.items))
    return collection.items[0]


def _subset(a: SetValue, b: SetValue) -> bool:
    return all(item in b for item in a.items)


def _index(sequence: SeqValue, at: Numeric) -> Value:
    _require(1 <= at <= len(sequence.items))
    return sequence.items[int(at) - 1]


def _slice(sequence: SeqValue, first: Numeric, last: Numeric) -> SeqValue:
    _require(first >= 1 and last <= len(sequence.items))
    return SeqValue(sequence.items[int(first) - 1 : max(int(last), 0)])


def _joined(sequences: Iterable[Any]) -> SeqValue:
    sequences = list(sequences)
    if sum(len(sequence.items) for sequence in sequences) > limits.ELEMENTS:
        raise Unevaluable(f"a sequence has more than {limits.ELEMENTS:,} elements")
    return SeqValue(item for sequence in sequences for item in sequence.items)


def map_of(pairs: Iterable[tuple[Value, Value]]) -> MapValue:
    """Undefined if one key has two values."""
    mapping = MapValue(pairs := list(pairs))
    _require(all(same(mapping[key], value) for key, value in pairs))
    return mapping


def _lookup(mapping: MapValue, key: Value) -> Value:
    _require(key in mapping)
    return mapping[key]


def _modify(detail: tuple[Composite, tuple[int, ...]], record: Record, *new: Value) -> Record:
    changes = dict(zip(detail[1], new, strict=True))
    return detail[0].make(changes.get(at, old) for at, old in enumerate(record.items))


OPERATIONS: dict[str, Callable[..., Value]] = {
    "undefined": _undefined,
    "is": lambda wanted, value: value in wanted,
    "as": _narrow,
    "bound": lambda value: value is not Mark.NIL,
    # Numbers. Division is Euclidean: the remainder is never negative.
    "floor": math.floor,
    "div": lambda x, y: int((x - _rem(x, y)) // y),
    "rem": _rem,
    "mod": _rem,
    "**": _power,
    # Sets
    "set": lambda *items: SetValue(items),
    "set range": lambda low, high: SetValue(_integers(low, high)),
    "between": lambda x, low, high: is_number(x) and x.denominator == 1 and low <= x <= high,
    "inset": lambda x, s: x in s,
    "notin": lambda x, s: x not in s,
    "card": lambda s: len(s.items),
    "union": lambda a, b: SetValue(a.items + b.items),
    "inter": lambda a, b: SetValue(x for x in a.items if x in b),
    "diff": lambda a, b: SetValue(x for x in a.items if x not in b),
    "subset": _subset,
    "psubset": lambda a, b: _subset(a, b) and a != b,
    "dunion": lambda sets: SetValue(x for item in sets.items for x in item.items),
    "dinter": _common,
    "power": _subsets,
    "get": _first,
    # Sequences
    "seq": lambda *items: SeqValue(items),
    "seq range": lambda low, high: SeqValue(_integers(low, high)),
    "len": lambda s: len(s.items),
    "elems": lambda s: SetValue(s.items),
    "inds": lambda s: SetValue(range(1, len(s.items) + 1)),
    "index": _index,
    "slice": _slice,
    "hd": _first,
    "tl": lambda s: SeqValue(s.items[1:]) if s.items else _undefined(),
    "conc": lambda s, t: _joined((s, t)),
    "dconc": lambda sequences: _joined(sequences.items),
    # Maps
    "map": lambda *items: map_of(zip(items[::2], items[1::2], strict=True)),
    "lookup": _lookup,
    "dom": lambda m: SetValue(k for k, _ in m.pairs),
    "rng": lambda m: SetValue(v for _, v in m.pairs),
    "domrt": lambda s, m: MapValue((k, v) for k, v in m.pairs if k in s),
    "domrb": lambda s, m: MapValue((k, v) for k, v in m.pairs if k not in s),
    "rngrt": lambda m, s: MapValue((k, v) for k, v in m.pairs if v in s),
    "rngrb": lambda m, s: MapValue((k, v) for k, v in m.pairs if v not in s),
    "override": lambda m, n: MapValue(m.pairs + n.pairs),
    "comp": lambda m, n: MapValue((k, n[v]) for k, v in m.pairs if v in n),
    "inverse": lambda m: map_of((v, k) for k, v in m.pairs),
    # Composites and tuples. The detail is the type, with any positions.
    "make": lambda composite, *items: composite.make(items),
    "field": lambda detail, record: record.items[detail[1]],
    "modify": _modify,
}
"""An operation with a `detail` takes it first."""

PARTIAL = frozenset(
    {"undefined", "as", "div", "rem", "mod", "**", "dinter", "get"}
    | {"index", "slice", "hd", "tl", "map", "lookup", "inverse"}
)
"""Those that are undefined for some arguments."""
