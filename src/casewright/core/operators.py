"""The operators of expressions: their names by family, and how each is evaluated.

Code that treats operators one by one matches on a family and ends in `assert_never`, so that mypy
names each place that a new operator must reach.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NoReturn, get_args

from casewright.core import limits, surds
from casewright.core.machine import operations as machine
from casewright.core.types import Composite, Enumeration, Number, Type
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

if TYPE_CHECKING:
    from typing_extensions import TypeIs

Arithmetic = Literal[
    "+", "-", "*", "/", "%", "negate", "abs", "min", "max", "sqrt", "pow", "floor", "ceil", "round"
]
"""The operators that a requirement or a guard can have."""
IntegerOperator = (
    Literal["fit", "count", "quot", "crem", "&", "|", "^", "~", "<<", ">>"]
    | Literal["after", "choice", "number", "code", "require", "spelt"]
)
FloatOperator = Literal["f+", "f-", "f*", "f/", "fsqrt", "fround"]
MachineOperator = Literal["convert", "truncate"] | IntegerOperator | FloatOperator
"""The operators that `core.machine.lowering` writes."""
SoflArithmetic = Literal["div", "rem", "mod", "**"]
GeneralOperator = Literal["undefined", "is", "as", "store", "bound", "make", "field", "modify"]
SetOperator = (
    Literal["set", "set range", "between", "inset", "notin", "card", "union", "inter", "diff"]
    | Literal["subset", "psubset", "dunion", "dinter", "power", "get"]
)
SequenceOperator = Literal[
    "seq", "seq range", "len", "elems", "inds", "index", "slice", "hd", "tl", "conc", "dconc"
]
MapOperator = (
    Literal["map", "lookup", "dom", "rng", "domrt", "domrb", "rngrt", "rngrb"]
    | Literal["override", "comp", "inverse"]
)
SoflOperator = SoflArithmetic | GeneralOperator | SetOperator | SequenceOperator | MapOperator
OperatorName = Arithmetic | MachineOperator | SoflOperator


def names_of(family: object) -> frozenset[str]:
    """The names of the operators in a family, such as `Arithmetic`."""
    if isinstance(family, str):
        return frozenset([family])
    return frozenset(name for part in get_args(family) for name in names_of(part))


_ARITHMETIC, _SOFL_ARITHMETIC = names_of(Arithmetic), names_of(SoflArithmetic)
_SETS, _SEQUENCES, _MAPS = map(names_of, (SetOperator, SequenceOperator, MapOperator))
_MACHINE, _FLOAT = names_of(MachineOperator), names_of(FloatOperator)


def is_arithmetic(name: OperatorName) -> TypeIs[Arithmetic]:
    return name in _ARITHMETIC


def is_machine_operator(name: OperatorName) -> TypeIs[MachineOperator]:
    return name in _MACHINE


def is_float_operator(name: OperatorName) -> TypeIs[FloatOperator]:
    return name in _FLOAT


def is_sofl_arithmetic(name: OperatorName) -> TypeIs[SoflArithmetic]:
    return name in _SOFL_ARITHMETIC


def is_set_operator(name: OperatorName) -> TypeIs[SetOperator]:
    return name in _SETS


def is_sequence_operator(name: OperatorName) -> TypeIs[SequenceOperator]:
    return name in _SEQUENCES


def is_map_operator(name: OperatorName) -> TypeIs[MapOperator]:
    return name in _MAPS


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


def _checked(wanted: Type, value: Value) -> Value:
    _require(value in wanted)
    return value


def _store(declared: Type, value: Value) -> Value:
    """What a variable holds once it is assigned. As in C, an integer drops a fraction."""
    if is_number(value) and isinstance(declared, Number):
        value = declared.cast(value)
    return _checked(declared, value)


def _rem(x: Numeric, y: Numeric) -> int:
    _require(y != 0)
    return int(x % max(y, -y))


def _power(base: Numeric, exponent: Numeric) -> Numeric:
    _require(base != 0 or exponent >= 0)
    _require(base >= 0 or exponent.denominator % 2 == 1)
    size = max(abs(base.numerator), base.denominator)
    if (size.bit_length() - 1) * abs(exponent.numerator) > _POWER_BITS:
        raise Unevaluable("a power is too large")
    roots = [_root(part, exponent.denominator) for part in (base.numerator, base.denominator)]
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


def _power_set(whole: SetValue) -> SetValue:
    if 2 ** len(whole.items) > limits.ELEMENTS:
        raise Unevaluable(f"a power set has more than {limits.ELEMENTS:,} elements")
    sizes = range(len(whole.items) + 1)
    return SetValue(SetValue(c) for n in sizes for c in itertools.combinations(whole.items, n))


def _intersection(sets: Any) -> SetValue:
    return SetValue(x for x in _first(sets).items if all(x in item for item in sets.items))


def _first(collection: SetValue | SeqValue) -> Any:
    _require(bool(collection.items))
    return collection.items[0]


def _is_subset(a: SetValue, b: SetValue) -> bool:
    return all(item in b for item in a.items)


def _index(sequence: SeqValue, position: Numeric) -> Value:
    _require(1 <= position <= len(sequence.items))
    return sequence.items[int(position) - 1]


def _slice(sequence: SeqValue, first: Numeric, last: Numeric) -> SeqValue:
    _require(first >= 1 and last <= len(sequence.items))
    return SeqValue(sequence.items[int(first) - 1 : max(int(last), 0)])


def _concatenation(sequences: Iterable[Any]) -> SeqValue:
    sequences = list(sequences)
    if sum(len(sequence.items) for sequence in sequences) > limits.ELEMENTS:
        raise Unevaluable(f"a sequence has more than {limits.ELEMENTS:,} elements")
    return SeqValue(item for sequence in sequences for item in sequence.items)


def map_of(pairs: Iterable[tuple[Value, Value]]) -> MapValue:
    """The map with these pairs. Raises `Undefined` if one key has two values."""
    mapping = MapValue(pairs := list(pairs))
    _require(all(same(mapping[key], value) for key, value in pairs))
    return mapping


def _lookup(mapping: MapValue, key: Value) -> Value:
    _require(key in mapping)
    return mapping[key]


def _modify(detail: tuple[Composite, tuple[int, ...]], record: Record, *new: Value) -> Record:
    changes = dict(zip(detail[1], new, strict=True))
    return detail[0].make(changes.get(position, old) for position, old in enumerate(record.items))


class Operator(NamedTuple):
    """An entry in the table of operators."""

    evaluate: Callable[..., Any]
    """Takes the node's `detail`, if it has one, and then arguments of the kinds that it needs."""
    is_partial: bool = False
    """Whether it is undefined for some arguments."""


OPERATORS: dict[OperatorName, Operator] = {
    "undefined": Operator(_undefined, is_partial=True),
    "is": Operator(lambda wanted, value: value in wanted),
    "as": Operator(_checked, is_partial=True),
    "store": Operator(_store, is_partial=True),
    "bound": Operator(lambda value: value is not Mark.NIL),
    # Within a comparison a number can be a `Surd`. No input or result is one.
    "+": Operator(operator.add),
    "-": Operator(operator.sub),
    "*": Operator(operator.mul),
    "/": Operator(surds.quotient, is_partial=True),
    "%": Operator(surds.remainder, is_partial=True),
    "negate": Operator(operator.neg),
    "abs": Operator(abs),
    "min": Operator(min),
    "max": Operator(max),
    "sqrt": Operator(surds.square_root, is_partial=True),
    "pow": Operator(surds.power, is_partial=True),
    "floor": Operator(math.floor),
    "ceil": Operator(math.ceil),
    "round": Operator(surds.rounded),
    # Machine arithmetic. Within a comparison a number can be a `float`. No input is one.
    "convert": Operator(machine.convert),
    "truncate": Operator(machine.truncate, is_partial=True),
    "fit": Operator(machine.require_fit, is_partial=True),
    "count": Operator(machine.shift_count, is_partial=True),
    "quot": Operator(machine.truncated_quotient, is_partial=True),
    "crem": Operator(machine.truncated_remainder, is_partial=True),
    "&": Operator(operator.and_),
    "|": Operator(operator.or_),
    "^": Operator(operator.xor),
    "~": Operator(operator.invert),
    # The detail of a shift is the largest count that it can have.
    "<<": Operator(lambda most, number, count: number << count),
    ">>": Operator(lambda most, number, count: number >> count),
    "after": Operator(lambda needed, value: value),
    "choice": Operator(lambda conditional: conditional),
    "require": Operator(machine.required, is_partial=True),
    "spelt": Operator(lambda text, number: number),
    "number": Operator(int),
    "code": Operator(Enumeration.code_of),
    "f+": Operator(machine.rounding(operator.add)),
    "f-": Operator(machine.rounding(operator.sub)),
    "f*": Operator(machine.rounding(operator.mul)),
    "f/": Operator(machine.rounding(machine.float_quotient)),
    "fsqrt": Operator(machine.rounding(machine.float_root)),
    "fround": Operator(machine.float_integral),
    # SOFL's division is Euclidean: the remainder is never negative.
    "div": Operator(lambda x, y: int((x - _rem(x, y)) // y), is_partial=True),
    "rem": Operator(_rem, is_partial=True),
    "mod": Operator(_rem, is_partial=True),
    "**": Operator(_power, is_partial=True),
    # Sets
    "set": Operator(lambda *items: SetValue(items)),
    "set range": Operator(lambda low, high: SetValue(_integers(low, high))),
    "between": Operator(
        lambda x, low, high: is_number(x) and x.denominator == 1 and low <= x <= high
    ),
    "inset": Operator(lambda x, s: x in s),
    "notin": Operator(lambda x, s: x not in s),
    "card": Operator(lambda s: len(s.items)),
    "union": Operator(lambda a, b: SetValue(a.items + b.items)),
    "inter": Operator(lambda a, b: SetValue(x for x in a.items if x in b)),
    "diff": Operator(lambda a, b: SetValue(x for x in a.items if x not in b)),
    "subset": Operator(_is_subset),
    "psubset": Operator(lambda a, b: _is_subset(a, b) and a != b),
    "dunion": Operator(lambda sets: SetValue(x for item in sets.items for x in item.items)),
    "dinter": Operator(_intersection, is_partial=True),
    "power": Operator(_power_set),
    "get": Operator(_first, is_partial=True),
    # Sequences
    "seq": Operator(lambda *items: SeqValue(items)),
    "seq range": Operator(lambda low, high: SeqValue(_integers(low, high))),
    "len": Operator(lambda s: len(s.items)),
    "elems": Operator(lambda s: SetValue(s.items)),
    "inds": Operator(lambda s: SetValue(range(1, len(s.items) + 1))),
    "index": Operator(_index, is_partial=True),
    "slice": Operator(_slice, is_partial=True),
    "hd": Operator(_first, is_partial=True),
    "tl": Operator(lambda s: SeqValue(s.items[1:]) if s.items else _undefined(), is_partial=True),
    "conc": Operator(lambda s, t: _concatenation((s, t))),
    "dconc": Operator(lambda sequences: _concatenation(sequences.items)),
    # Maps
    "map": Operator(
        lambda *items: map_of(zip(items[::2], items[1::2], strict=True)), is_partial=True
    ),
    "lookup": Operator(_lookup, is_partial=True),
    "dom": Operator(lambda m: SetValue(k for k, _ in m.pairs)),
    "rng": Operator(lambda m: SetValue(v for _, v in m.pairs)),
    "domrt": Operator(lambda s, m: MapValue((k, v) for k, v in m.pairs if k in s)),
    "domrb": Operator(lambda s, m: MapValue((k, v) for k, v in m.pairs if k not in s)),
    "rngrt": Operator(lambda m, s: MapValue((k, v) for k, v in m.pairs if v in s)),
    "rngrb": Operator(lambda m, s: MapValue((k, v) for k, v in m.pairs if v not in s)),
    "override": Operator(lambda m, n: MapValue(m.pairs + n.pairs)),
    "comp": Operator(lambda m, n: MapValue((k, n[v]) for k, v in m.pairs if v in n)),
    "inverse": Operator(lambda m: map_of((v, k) for k, v in m.pairs), is_partial=True),
    # Composites and tuples. The detail is the type, with any positions.
    "make": Operator(lambda composite, *items: composite.make(items)),
    "field": Operator(lambda detail, record: record.items[detail[1]]),
    "modify": Operator(_modify),
}
