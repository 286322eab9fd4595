"""Types a predicate by the rules of Structured Text, and writes its arithmetic into the tree."""

from dataclasses import replace
from fractions import Fraction
from functools import reduce
from typing import cast

from casewright.core.expressions import (
    Apply,
    Compare,
    Conditional,
    Const,
    Expr,
    Gate,
    Not,
    names_in,
)
from casewright.core.machine.arithmetic import Kind, Operand
from casewright.core.machine.lowering import CLowering
from casewright.core.machine.numbers import (
    FLOAT32,
    FLOAT64,
    Conversion,
    MachineFloat,
    MachineInteger,
)
from casewright.core.machine.st_arithmetic import (
    StArithmetic,
    is_untyped_real,
    requiring,
    spelt,
    whole,
)
from casewright.core.machine.st_functions import StandardCall, TypeConversion
from casewright.core.printing import show

_EXACT_IN_A_REAL = MachineInteger(FLOAT32.precision + 1, signed=True)
_LARGEST_EXPONENT = 8


class StLowering(CLowering, StArithmetic):
    """Unlike C, Structured Text keeps truth values and numbers apart."""

    # Truth values

    def truth(self, expr: Expr) -> Expr:
        if self.is_truth(expr) or expr in (Const(0), Const(1)):
            return super().truth(expr)
        hint = "compare it with something; AND binds less tightly than =, so write (w AND 1) = 1"
        raise self.error(expr, f"'{self._text(expr)}' is not a BOOL", hint)

    def is_truth(self, expr: Expr) -> bool:
        if isinstance(expr, Conditional):
            return self.is_truth(expr.then) or self.is_truth(expr.otherwise)
        return super().is_truth(expr)

    def _text(self, expr: Expr) -> str:
        return self.source.text[slice(*expr.span)] or show(expr, "st")

    def _comparison(self, written: Compare) -> Expr:
        """The comparison, which has a value only where REAL and LREAL agree, if both could be."""
        sides = written.left, written.right
        if written.relation not in ("=", "!=") and all(map(self.is_truth, sides)):
            left, right = (Apply("number", (self._strict(side),)) for side in sides)
            return replace(written, left=left, right=right, numeric=True)
        outer = self.open_format, self.has_used_open_format
        self.open_format, self.has_used_open_format = FLOAT32, False
        lowered = super()._comparison(written)
        if self.has_used_open_format and isinstance(lowered, Compare):
            self.open_format = FLOAT64
            agree = Gate("iff", (lowered, super()._comparison(written)))
            failure = "compares differently as a REAL and as an LREAL"
            lowered = replace(lowered, left=Apply("require", (agree, lowered.left), failure))
        self.open_format, self.has_used_open_format = outer
        return lowered

    def _compared(self, a: Operand, b: Operand) -> tuple[Expr, Expr]:
        self.require_alike(a, b)
        for one, other in ((a, b), (b, a)):
            if _may_be_negative_pattern(other, one.kind):
                message = f"some vendors take this for a negative {one.kind}, and some do not"
                raise self.source.error(
                    other.expr.span, "ambiguous", message, "write it in decimal"
                )
            is_held = one.is_integer and one.fits(_EXACT_IN_A_REAL)
            if is_held and isinstance(other.expr, Const) and _is_rounded_harmlessly(other):
                return a.expr, b.expr
        return super()._compared(a, b)

    # Numbers

    def number(self, expr: Expr) -> Operand:
        operand = self._number(expr)
        return replace(operand, expr=replace(operand.expr, span=expr.span))

    def _number(self, expr: Expr) -> Operand:
        if self.is_truth(expr):
            hint = (
                "convert it with BOOL_TO_INT; NOT binds more tightly than =, so write NOT (a = b)"
            )
            raise self.error(expr, f"'{self._text(expr)}' is a BOOL, and not a number", hint)
        match expr:
            case Apply("number", (Not(Not(truth)),)):
                return Operand(Apply("number", (self._strict(truth),)), "integer", 0, 1)
            case Apply("&", (word, mask), "bit"):
                return self._bit(expr, self.number(word), mask)
            case Apply(_, (argument,), TypeConversion() as function):
                operand = self.number(argument)
                text = f"{function.name}({show(operand.expr, 'st')})"
                return self._folded(spelt(self.conversion(expr, function, operand), text), expr)
            case Apply(_, arguments, StandardCall(name, text)):
                result = self._call(
                    replace(expr, detail=None), name, [*map(self.number, arguments)]
                )
                return self._folded(spelt(result, text), expr)
        return super().number(expr)

    def _constant(self, written: Const, value: int | Fraction) -> Operand:
        """A literal with no prefix, which has no type until it meets one."""
        return Operand.exact(written, value)

    def _bit(self, written: Apply, word: Operand, mask: Expr) -> Operand:
        value = cast(int, cast(Const, mask).value)
        kind = word.kind if names_in(word.expr) else MachineInteger(64, signed=False)
        if not isinstance(kind, MachineInteger) or value >> kind.bits:
            text = self._text(written.arguments[0])
            raise self.error(written, f"'{text}' has no bit {value.bit_length() - 1}")
        return Operand(Apply("&", (word.expr, mask)), "integer", 0, value)

    # Standard functions

    def _call(self, written: Apply, name: str, operands: list[Operand]) -> Operand:
        match name:
            case "LIMIT":
                return self._limited(written, *operands)
            case "MUX":
                return self._selected(written, operands[0], operands[1:])
            case "EXPT":
                return self._power(written, *operands)
            case "SHL" | "SHR" | "ROL" | "ROR":
                return self._shifted(written, name, *operands)
        return self.operation(written, written.name, operands)

    def _limited(self, written: Apply, low: Operand, value: Operand, high: Operand) -> Operand:
        raised = self.operation(written, "max", [value, low])
        limited = self.operation(written, "min", [raised, high])
        if low.high <= high.low:
            return limited
        low, high = self.balanced(low, high)
        is_ordered = Compare("<=", low.expr, high.expr, numeric=True)
        if not names_in(is_ordered) and self._value(is_ordered, written):
            return limited
        return requiring(is_ordered, limited, "has a minimum above its maximum")

    def _selected(self, written: Apply, key: Operand, options: list[Operand]) -> Operand:
        if not key.is_integer:
            raise self.error(written, "MUX selects by an integer")
        common = reduce(lambda a, b: self.balanced(a, b)[0], options)
        *earlier, chosen = (self.balanced(option, common)[0] for option in options)
        for position, option in reversed([*enumerate(earlier)]):
            test = Compare("=", key.expr, Const(position), numeric=True)
            expr = Apply("choice", (Conditional(test, option.expr, chosen.expr),))
            ends = min(option.low, chosen.low), max(option.high, chosen.high)
            chosen = Operand(expr, common.kind, *ends)
        if key.low < 0:
            chosen = requiring(Compare(">=", key.expr, Const(0)), chosen, "has no such input")
        if key.high > len(earlier):
            is_given = Compare("<=", key.expr, Const(len(earlier)))
            chosen = requiring(is_given, chosen, "has no such input")
        return chosen

    def _shifted(self, written: Apply, name: str, word: Operand, count: Operand) -> Operand:
        """A shift or rotation within the width of the word. A sign bit must stay out of it."""
        kind = self.word_type(written, word)
        if not count.is_integer:
            raise self.error(written, f"{name} takes a whole number of bits")
        if name in ("SHL", "SHR") and kind.signed:
            if word.low < 0:
                natural = replace(word, low=0, high=max(word.high, 0))
                word = requiring(Compare(">=", word.expr, Const(0)), natural, "is negative")
            return self.shift(written.name, word, count)
        # In a type that is twice as wide, no bit is lost before the final conversion.
        steps = self._count(count, kind.bits)
        double = MachineInteger(2 * kind.bits, signed=False)
        bits = replace(
            self.converted(word, Conversion(MachineInteger(kind.bits, False))), kind=double
        )
        moved = self.shift(written.name, bits, steps)
        if name in ("ROL", "ROR"):
            rest = self.operation(written, "-", [whole(kind.bits), steps])
            back = self.shift(">>" if name == "ROL" else "<<", bits, self._folded(rest, written))
            moved = self.operation(written, "|", [moved, back])
        return self.converted(moved, Conversion(kind))

    def _count(self, count: Operand, bits: int) -> Operand:
        if count.low >= 0 and count.high < bits:
            return replace(count, kind="integer")
        return Operand(Apply("count", (count.expr,), bits), "integer", 0, bits - 1)

    def _power(self, written: Apply, base: Operand, exponent: Operand) -> Operand:
        """A real power, where it is exact or is rounded only once. Libraries differ on the rest."""
        given = exponent.expr.value if isinstance(exponent.expr, Const) else None
        if isinstance(base.kind, MachineFloat) and given == 2:
            return self.operation(written, "*", [base, base])
        if base.expr == Const(2) and exponent.is_integer:
            steps = self._count(exponent, 64)
            one = replace(whole(1), kind=MachineInteger(64, signed=False))
            exact = self.shift("<<", one, steps)
        elif base.is_integer and given in range(1, _LARGEST_EXPONENT + 1):
            factors = [replace(base, kind="integer")] * int(cast(int, given))
            product = reduce(lambda a, b: self.operation(written, "*", [a, b]), factors)
            exact = product
        else:
            message = "what this power comes to depends on the vendor's library"
            raise self.source.error(written.span, "unsupported", message, "multiply it out")
        if not names_in(exact.expr):
            return Operand(Const(Fraction(cast(int, self._value(exact.expr, written)))), "real")
        return self.converted(exact, Conversion(self._open_format()))


def _may_be_negative_pattern(literal: Operand, kind: Kind) -> bool:
    """Whether it is a literal such as `16#FFFF`, whose top bit is the sign bit of `kind`."""
    match literal, kind:
        case Operand(Const(int(value), name=str(text)), "integer"), MachineInteger(bits, True):
            return "#" in text and value >> bits - 1 == 1
    return False


def _is_rounded_harmlessly(literal: Operand) -> bool:
    """Whether a real literal lies between the same integers in either format."""
    if not is_untyped_real(literal):
        return False
    exact = cast(Fraction, cast(Const, literal.expr).value)
    return (rounded := FLOAT32.nearest(exact)) == exact or not rounded.is_integer()
