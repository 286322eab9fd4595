"""Solves constraints in machine arithmetic, over bit-vectors and IEEE floats.

A condition that needs exact reals is left free, and so is the step of a float. That allows more
solutions, so a refutation stands, while a solution has to be replayed.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import assert_never, cast

from casewright.core.expressions import Expr
from casewright.core.machine.numbers import FLOAT64, MachineFloat
from casewright.core.types import Boolean, ClosedScalar, Enumeration, Number, Type
from casewright.core.values import FloatSpecial, Inputs, Numeric, Value
from casewright.runtime.deadline import Deadline
from casewright.solve.smt import symbolic as sym
from casewright.solve.smt.answers import NoValues
from casewright.solve.smt.bit_vectors import BitVectorBuilder
from casewright.solve.smt.bounded import BoundedEncoding, SizeBound
from casewright.solve.smt.queries import find_solution
from casewright.solve.smt.scalar import ScalarProblem
from casewright.solve.smt.symbolic import SymScalar, SymValue
from casewright.solve.smt.terms import Term, TermNode

_SYMBOLS = 2**16
"""More than the texts that a problem can name."""
_ANY_INTEGER = -(2**63), 2**64 - 1
"""The values that an integer without bounds can have on a machine."""


def float_format(declared: Type) -> MachineFloat | None:
    """The format in which a machine holds a real, which is a double unless it is declared."""
    if isinstance(declared, Enumeration):
        return FLOAT64 if Fraction in map(type, declared.values) else None
    if not isinstance(declared, Number) or declared.integral:
        return None
    return declared.machine if isinstance(declared.machine, MachineFloat) else FLOAT64


class _MachineEncoding(BoundedEncoding):
    smt: BitVectorBuilder

    def __init__(self) -> None:
        builder = BitVectorBuilder(Deadline(math.inf), is_scalar=True)
        super().__init__(builder, SizeBound(0, 0), texts=())
        self.float_bits: dict[str, SymValue] = {}
        """The encoding of each float, which is what a solution gives."""

    def input_value(self, name: str, declared: Type) -> SymValue:
        smt, declared = self.smt, cast(ClosedScalar, declared)
        if format := float_format(declared):
            self.float_bits[name] = sym.number(bits := smt.fresh(f"(_ BitVec {format.bits})"))
            value = sym.number(smt.float_from_bits(bits, format))
        elif isinstance(declared, Boolean):
            value = sym.truth(smt.fresh("Bool"))
        elif isinstance(declared, Enumeration) and not declared.numeric:
            value = SymScalar("symbol", smt.fresh_integer(0, _SYMBOLS - 1))
        else:
            value = sym.number(smt.fresh_integer(*_integer_range(declared)))
        self.facts.append(self.conforms(value, declared))
        return value

    def _in_range(self, term: Term, declared: Number) -> Term:
        smt = self.smt
        if not (format := float_format(declared)):
            first, last = _integer_range(declared)
            step = declared.step and smt.modulo(smt.minus(term, declared.origin), declared.step)
            return smt.and_(smt.between(first, term, last), smt.equal(step or 0, 0))
        largest = format.at_ordinal(format.last_ordinal)
        low = -largest if declared.low is None else declared.low
        high = largest if declared.high is None else declared.high

        def is_special(special: FloatSpecial) -> Term:
            return smt.apply("=", "Bool", term, smt.float_constant(float(special), format))

        is_fraction = smt.not_(is_special(FloatSpecial.NEGATIVE_ZERO))
        # A negative decimal that is too small rounds to -0.0, but no case is written so.
        in_range = smt.and_(smt.between(low, term, high), is_fraction)
        return smt.or_(in_range, *map(is_special, declared.specials))

    def special_float(self, value: FloatSpecial) -> SymValue:
        return sym.number(self.smt.float_constant(float(value), FLOAT64))

    def unsupported_condition(self, context: Sequence[TermNode]) -> tuple[Term, Term]:
        true = self.smt.fresh("Bool")
        return true, self.smt.and_(self.smt.not_(true), self.smt.fresh("Bool"))


def _integer_range(declared: Number | Enumeration) -> tuple[int, int]:
    if isinstance(declared, Enumeration):
        values = cast(tuple[int, ...], declared.values)
        return min(values), max(values)
    low = _ANY_INTEGER[0] if declared.low is None else int(declared.low)
    return low, max(low, _ANY_INTEGER[1]) if declared.high is None else int(declared.high)


class MachineProblem(ScalarProblem):
    """Some scalar variables as a machine holds them, about which many queries can be asked."""

    def __init__(self, types: Mapping[str, ClosedScalar], *, has_floats: bool = False) -> None:
        super().__init__(types, encoding := _MachineEncoding())
        self._has_floats = has_floats
        self._asked = {**self._encoder.variables, **encoding.float_bits}

    def solve(
        self, constraints: Iterable[Expr], deadline: Deadline, *, grid: Fraction | None = None
    ) -> Inputs | NoValues:
        facts = [*map(self._holds, constraints)]
        # Outside a series Z3 turns floats into bits first, which is many times quicker.
        series = None if self._has_floats else 0
        values = find_solution(self._encoder, facts, deadline, series=series, inputs=self._asked)
        if isinstance(values, NoValues):
            return values
        return {name: _decoded(values[name], declared) for name, declared in self._types.items()}


def _decoded(value: Value, declared: ClosedScalar) -> Value:
    """The value of the type that is nearest to what the solver gave."""
    if format := float_format(declared):
        value = format.written(format.decoding(int(cast(Fraction, value)) % 2**format.bits))
    match declared:
        case Boolean():
            return value
        case Enumeration(values) if format:
            return min(
                values, key=lambda n: abs(float(cast(Numeric, n)) - float(cast(Numeric, value)))
            )
        case Enumeration(values):
            return values[values.index(value)]
        case Number():
            return (
                value if isinstance(value, FloatSpecial) else declared.nearest(cast(Numeric, value))
            )
        case _:
            assert_never(declared)
