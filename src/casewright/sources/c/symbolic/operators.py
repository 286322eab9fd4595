"""C's operators and conversions on symbolic scalars, with what they require to be defined."""

import operator
from typing import Protocol, assert_never, cast

from casewright.core.machine.numbers import MachineFloat, MachineInteger
from casewright.core.machine.operations import float_quotient
from casewright.model.c_types import CType, FloatType, IntegerType, PointerType, ScalarType
from casewright.solve.smt.terms import Term
from casewright.sources.c.program.instructions import Operator
from casewright.sources.c.symbolic.scalars import Scalars
from casewright.sources.c.symbolic.values import Pointer, Scalar

_FLOAT_OPERATIONS = {
    "+": ("fp.add", operator.add),
    "-": ("fp.sub", operator.sub),
    "*": ("fp.mul", operator.mul),
    "/": ("fp.div", float_quotient),
}


class Require(Protocol):
    def __call__(self, holds: Term, failure: str, *, may_be_assumed: bool = True) -> None: ...


class Operators:
    def __init__(self, scalars: Scalars, *, signed_wraps: bool) -> None:
        self._scalars, self._smt, self._signed_wraps = scalars, scalars.smt, signed_wraps

    def truth(self, value: Scalar, type: CType) -> Term:
        if isinstance(value, Pointer):
            return self._scalars.compare_pointers("!=", value, self._scalars.null)
        zero = self._smt.float_constant(0.0, type.machine) if isinstance(type, FloatType) else 0
        return self._scalars.compare("!=", value, zero)

    def converted(
        self, value: Scalar, old: ScalarType, new: ScalarType, require: Require
    ) -> Scalar:
        smt, scalars = self._smt, self._scalars
        if isinstance(new, IntegerType) and new.is_boolean:
            return smt.ite(self.truth(value, old), 1, 0)
        if isinstance(new, PointerType):
            if isinstance(value, Pointer):
                return value
            return scalars.pointer_at(smt.wrapped(value, scalars.address_type))
        if isinstance(value, Pointer):
            value = scalars.address_of(value)
        if isinstance(new, FloatType):
            return smt.to_float(value, new.machine)
        if isinstance(old, FloatType):
            fits, value = smt.to_integer(value, new.machine)
            require(fits, "does not fit its integer type")
        return smt.wrapped(value, new.machine)

    def negated(self, value: Term, type: IntegerType | FloatType, require: Require) -> Term:
        if isinstance(type, IntegerType):
            return self._fitted(self._smt.negate(value), type.machine, require)
        if (constant := self._smt.float_value(value)) is not None:
            return self._smt.float_constant(-constant, type.machine)
        return self._smt.negate(value)

    def calculated(
        self, sign: Operator, a: Term, b: Term, type: IntegerType | FloatType, require: Require
    ) -> Term:
        if isinstance(type, FloatType):
            return self._of_floats(sign, a, b, type.machine)
        smt, integer = self._smt, type.machine
        match sign:
            case "+":
                return self._fitted(smt.plus(a, b), integer, require)
            case "-":
                return self._fitted(smt.minus(a, b), integer, require)
            case "*":
                return self._fitted(smt.times(a, b), integer, require)
            case "/" | "%":
                require(smt.not_(smt.equal(b, 0)), "divides by zero")
                if integer.signed:
                    overflows = smt.and_(smt.equal(a, integer.low), smt.equal(b, -1))
                    require(smt.not_(overflows), "overflows", may_be_assumed=not self._signed_wraps)
                return smt.wrapped((smt.quot if sign == "/" else smt.crem)(a, b), integer)
            case "&" | "|" | "^":
                return smt.wrapped(smt.bitwise(sign, a, b), integer)
            case "<<" | ">>":
                require(smt.between(0, b, integer.bits - 1), "shifts by too much")
                shifted = smt.shifted(a, b, integer.bits - 1, left=sign == "<<")
                if sign == "<<" and integer.signed:
                    fits = smt.between(0, shifted, integer.high)
                    require(fits, "shifts into or out of the sign", may_be_assumed=False)
                return smt.wrapped(shifted, integer)
            case _:
                assert_never(sign)

    def _fitted(self, exact: Term, integer: MachineInteger, require: Require) -> Term:
        if integer.signed and not self._signed_wraps:
            require(self._smt.between(integer.low, exact, integer.high), "overflows")
        return self._smt.wrapped(exact, integer)

    def _of_floats(self, sign: Operator, a: Term, b: Term, format: MachineFloat) -> Term:
        smt, (function, calculate) = self._smt, _FLOAT_OPERATIONS[sign]
        constants = smt.float_value(a), smt.float_value(b)
        if None in constants:
            return smt.apply(f"{function} RNE", f"Float{format.bits}", a, b)
        result = calculate(*cast(tuple[float, float], constants))
        return smt.float_constant(format.nearest(result), format)
