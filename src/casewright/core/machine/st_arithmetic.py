"""The arithmetic of Structured Text, where it departs from C's.

IEC 61131-3 leaves much to the vendor. Wherever controllers differ, an operation has no value here,
so that no case expects one vendor's result.
"""

import math
from dataclasses import replace
from fractions import Fraction
from typing import cast

from casewright.core.definedness import DIVIDES_BY_ZERO
from casewright.core.evaluate import try_evaluate
from casewright.core.expressions import Apply, Compare, Const, Expr, names_in
from casewright.core.machine.arithmetic import CArithmetic, Kind, Operand
from casewright.core.machine.numbers import FLOAT32, Conversion, MachineFloat, MachineInteger
from casewright.core.machine.st_functions import TypeConversion
from casewright.core.machine.st_types import LTIME, TIME, BitString, PlcInteger, Time, values_of
from casewright.core.operators import OperatorName
from casewright.core.printing import show


def requiring(condition: Expr, operand: Operand, failure: str) -> Operand:
    """The operand, with no value unless `condition` holds. `failure` says what it does then."""
    return replace(operand, expr=Apply("require", (condition, operand.expr), failure))


def spelt(operand: Operand, text: str) -> Operand:
    """The operand, which is shown as `text`, also where a requirement of its own fails."""
    match operand.expr:
        case Apply("require", (condition, value), failure):
            return requiring(condition, spelt(replace(operand, expr=value), text), failure)
    return replace(operand, expr=Apply("spelt", (operand.expr,), text))


def whole(number: int) -> Operand:
    """An integer literal, which takes the type of what it meets."""
    return Operand(Const(number), "integer", number, number)


def is_untyped_real(operand: Operand) -> bool:
    return operand.kind == "real" and not names_in(operand.expr)


class StArithmetic(CArithmetic):
    open_format = FLOAT32
    """The format of a real result that no operand gives one, as in `count * 0.1`."""
    has_used_open_format = False

    def _open_format(self) -> MachineFloat:
        self.has_used_open_format = True
        return self.open_format

    # Implicit conversions

    def promoted(self, operand: Operand) -> Operand:
        """The operand itself: only some controllers calculate in the width of a register."""
        return operand

    def balanced(self, a: Operand, b: Operand) -> tuple[Operand, Operand]:
        """Two operands in their common type. A literal with no type takes that of the other."""
        self.require_alike(a, b)
        a, b = self._adapted(a, b), self._adapted(b, a)
        if not (isinstance(a.kind, MachineInteger) and isinstance(b.kind, MachineInteger)):
            return super().balanced(a, b)
        if isinstance(a.kind, Time) and isinstance(b.kind, Time):
            finer = min(a.kind, b.kind, key=lambda kind: kind.tick)
            return self.rescaled(a, finer), self.rescaled(b, finer)
        kind = _common_integer(a, b)
        return self.result(replace(a, kind=kind)), self.result(replace(b, kind=kind))

    def _adapted(self, literal: Operand, other: Operand) -> Operand:
        kind = other.kind
        if is_untyped_real(literal) and not isinstance(kind, str):
            format = kind if isinstance(kind, MachineFloat) else self._open_format()
            real = self.converted(literal, Conversion(format))
            if try_evaluate(real.expr, {}) in (math.inf, -math.inf):
                raise self.error(literal.expr, "this is too large for its type", "write LREAL#")
            return real
        if literal.kind != "integer" or not isinstance(kind, MachineInteger):
            return literal
        signs = (kind.signed,) if literal.low >= 0 else (True,)
        wider = (MachineInteger(bits, signed) for bits in (8, 16, 32, 64) for signed in signs)
        holding = (k for k in (kind, *wider) if literal.fits(k) and other.fits(k))
        return replace(literal, kind=next(holding, "integer"))

    def result(self, exact: Operand) -> Operand:
        """An exact result, which must fit its type: some controllers wrap it, and some do not."""
        if not isinstance(kind := exact.kind, MachineInteger) or exact.fits(kind):
            return exact
        low, high = (min(max(end, kind.low), kind.high) for end in (exact.low, exact.high))
        return Operand(Apply("fit", (exact.expr,), kind), kind, low, high)

    def rescaled(self, time: Operand, to: Time) -> Operand:
        """A time in the unit of another type. A coarser one drops the rest."""
        ratio = Fraction(cast(Time, time.kind).tick, to.tick)
        if ratio == 1:
            return self.result(replace(time, kind=to))
        name: OperatorName = "*" if ratio > 1 else "quot"
        expr = Apply(name, (time.expr, Const(max(ratio.numerator, ratio.denominator))))
        scaled = Operand(expr, to, int(ratio * time.low), int(ratio * time.high))
        return spelt(self.result(scaled), show(time.expr, "st"))

    # Operators

    def operation(self, written: Apply, name: OperatorName, operands: list[Operand]) -> Operand:
        a, b = operands[0], operands[-1]
        if any(isinstance(operand.kind, Time) for operand in operands):
            return self._on_times(written, name, operands)
        if name in ("&", "|", "^") and all(operand.is_integer for operand in operands):
            operands = self._words(name, a, b)
        if name == "~":
            kind = self.word_type(written, a)
            top = -1 if kind.signed else kind.high
            inverse = Operand(Apply("~", (a.expr,)), kind, top - a.high, top - a.low)
            wrapped = Apply("convert", (inverse.expr,), Conversion(kind))
            return inverse if kind.signed else replace(inverse, expr=wrapped)
        if name == "%" and not (a.is_integer and b.is_integer):
            raise self.error(written, "MOD takes integers", "convert with TRUNC or REAL_TO_DINT")
        if name == "sqrt":
            return self._root(a)
        result = super().operation(written, name, operands)
        if isinstance(result.kind, MachineFloat):
            if name == "/" and (names_in(b.expr) or not try_evaluate(b.expr, {})):
                divisor, zero = self.balanced(b, whole(0))
                return requiring(Compare("!=", divisor.expr, zero.expr), result, DIVIDES_BY_ZERO)
            for operand in operands if name in ("min", "max") else ():
                if isinstance(operand.kind, MachineFloat):
                    is_number = Compare("=", operand.expr, operand.expr)
                    result = requiring(is_number, result, "is given NaN")
        return result

    def _words(self, name: OperatorName, a: Operand, b: Operand) -> list[Operand]:
        """The operands of AND, OR or XOR. A mask of the same width hides how a sign is extended."""
        if a.kind == b.kind == "integer":
            return [self._sized(a), self._sized(b)]
        for word, mask in ((a, b), (b, a)) if name == "&" else ():
            match word.kind, mask.kind:
                case MachineInteger(bits, True), MachineInteger(signed=False) as to if (
                    to.bits == bits
                ):
                    a, b = (self.converted(operand, Conversion(to)) for operand in (a, b))
        return [*self.balanced(a, b)]

    def _sized(self, operand: Operand) -> Operand:
        """A mask with no type, in the least one that holds it."""
        if operand.kind != "integer":
            return operand
        kinds = (MachineInteger(bits, operand.low < 0) for bits in (8, 16, 32, 64))
        holding = filter(operand.fits, kinds)
        return replace(operand, kind=next(holding, "integer"))

    def word_type(self, written: Expr, word: Operand) -> MachineInteger:
        """The type of an operand whose width decides the result. Raises `InputError`."""
        if not isinstance(word.kind, MachineInteger) or word.kind.bits % 8:
            message = "this takes a word of a known size"
            raise self.error(written, message, "give it a type, as in WORD#16#0F or TO_WORD(x)")
        return word.kind

    def _root(self, operand: Operand) -> Operand:
        if not isinstance(operand.kind, MachineFloat):
            operand = self.converted(operand, Conversion(self._open_format()))
        root = Operand(Apply("fsqrt", (operand.expr,), operand.kind), operand.kind)
        zero = self.balanced(operand, whole(0))[1]
        return requiring(Compare(">=", operand.expr, zero.expr), root, "has no value")

    # Times

    def require_alike(self, *operands: Operand) -> None:
        """Refuses a time beside anything but a time of its sort, or an integer literal."""
        times = [operand.kind for operand in operands if isinstance(operand.kind, Time)]
        for operand in operands if times else ():
            kind, first = operand.kind, times[0]
            is_count = kind == "integer" and first == TIME and not names_in(operand.expr)
            if not (is_count or (isinstance(kind, Time) and kind.measures == first.measures)):
                message = f"'{show(operand.expr, 'st')}' is not a {first.measures}"
                hint = f"declare it as {first}, or convert, as with TIME_TO_DINT"
                raise self.error(operand.expr, message, hint)

    def _on_times(self, written: Apply, name: OperatorName, operands: list[Operand]) -> Operand:
        a, b = operands[0], operands[-1]
        if name == "*" and not isinstance(a.kind, Time):
            a, b = b, a
        first, second = (o.kind.measures if isinstance(o.kind, Time) else None for o in (a, b))
        if name in ("*", "/") and (first, second) == ("duration", None) and b.is_integer:
            exact = [replace(operand, kind="integer") for operand in operands]
            return self.result(replace(super().operation(written, name, exact), kind=a.kind))
        if name in ("+", "-") and first not in (None, "duration", "date") and second == "duration":
            return self._moved(written, a, b)
        if name not in ("+", "-", "min", "max", "abs") or (
            name == "+" and first == second != "duration"
        ):
            hint = "convert it first, as with TIME_TO_DINT"
            raise self.error(written, "a time cannot be calculated with in this way", hint)
        result = super().operation(written, name, operands)
        kind = cast(Time, result.kind)
        if name == "-" and isinstance(kind, Time):  # Between two points in time lies a duration.
            return self.rescaled(result, LTIME if kind.unit == LTIME.unit else TIME)
        return result

    def _moved(self, written: Apply, point: Operand, duration: Operand) -> Operand:
        """A point in time, earlier or later. Vendors differ on passing midnight."""
        kind = cast(Time, point.kind)
        steps = replace(self.rescaled(duration, kind), kind=kind)
        moved = super().operation(written, written.name, [point, steps])
        if (ratio := kind.tick // cast(Time, duration.kind).tick) > 1:
            rest = Apply("%", (duration.expr, Const(ratio)))
            moved = requiring(Compare("=", rest, Const(0)), moved, f"is finer than a {kind}")
        if kind.measures != "time of day":
            return moved
        midnight = Const(values_of(kind).high or 0)
        return requiring(Compare("<=", moved.expr, midnight), moved, "passes midnight")

    # Written conversions

    def conversion(self, written: Apply, function: TypeConversion, operand: Operand) -> Operand:
        """The result of a function such as `REAL_TO_INT`."""
        source, to = function.source, function.target or TIME
        if isinstance(operand.kind, Time) and "date" in operand.kind.measures:
            message = "what a date is as a number depends on the vendor"
            raise self.error(written, message, "declare the whole call as an input")
        if isinstance(source, MachineInteger) and not operand.is_integer:
            raise self.error(written, f"{function.name} does not take a real")
        if source:
            operand = self._as_parameter(operand, source)
        if isinstance(to, MachineFloat):
            if isinstance(operand.kind, BitString) and operand.kind.bits == to.bits:
                message = "some vendors convert the value of this word, and some copy its bits"
                hint = f"write UDINT_TO_{'L' * (to.bits > 32)}REAL for the value"
                raise self.source.error(written.span, "ambiguous", message, hint)
            return self.converted(operand, Conversion(to))
        if not operand.is_integer:
            return self._rounded(operand, to, truncates=function.truncates)
        if isinstance(to, Time) and isinstance(operand.kind, Time):
            return self.rescaled(operand, to)
        if not (isinstance(to, BitString) or isinstance(operand.kind, BitString)):
            return self.result(replace(operand, kind=to))
        match operand.expr:
            case Apply("fit", (Apply("+" | "-" | "*") as exact,), kind) if kind.bits >= to.bits:
                operand = Operand(exact, "integer")  # Its low bits are the same in any width.
        return self.converted(operand, Conversion(to))

    def _as_parameter(self, operand: Operand, kind: MachineInteger | MachineFloat) -> Operand:
        if isinstance(kind, MachineFloat):
            return self.converted(operand, Conversion(kind))
        if isinstance(kind, Time) and isinstance(operand.kind, Time):
            return self.rescaled(operand, kind)
        return self.result(replace(operand, kind=kind))

    def _rounded(self, real: Operand, to: MachineInteger, *, truncates: bool) -> Operand:
        """A real as an integer. Halfway between two, some vendors take the even one."""
        if not isinstance(real.kind, MachineFloat):
            real = self.converted(real, Conversion(self._open_format()))
        nearest = real.expr if truncates else Apply("fround", (real.expr,), "round")
        integer = Operand(Apply("truncate", (nearest,), Conversion(to)), to, to.low, to.high)
        if truncates:
            return integer
        error = Apply("abs", (Apply("f-", (real.expr, nearest), real.kind),))
        half = Apply("convert", (Const(Fraction(1, 2)),), Conversion(cast(MachineFloat, real.kind)))
        return requiring(Compare("!=", error, half), integer, "is halfway between two integers")


def _common_integer(a: Operand, b: Operand) -> Kind:
    """The wider type. If its sign is in doubt, only the values that both signs have."""
    first, second = cast(MachineInteger, a.kind), cast(MachineInteger, b.kind)
    narrow, wide = sorted((second, first), key=lambda kind: kind.bits)
    if narrow.signed == wide.signed or (wide.signed and wide.bits > narrow.bits):
        return wide
    return PlcInteger(wide.bits - 1, False, f"the range that {first} and {second} share")
