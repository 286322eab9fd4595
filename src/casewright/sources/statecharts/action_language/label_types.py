"""Types the conditions and assignments of labels, and writes their arithmetic out."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Literal

from casewright.core import expressions as exp
from casewright.core.diagnostics import InputError, SourceText
from casewright.core.expressions import Apply, Compare, Conditional, Const, Expr, Gate, Not, Var
from casewright.core.machine.arithmetic import Operand, exact_if_literal
from casewright.core.machine.lowering import CLowering
from casewright.core.machine.numbers import Conversion, MachineFloat, MachineInteger, Target
from casewright.core.operators import OperatorName
from casewright.core.typecheck.checker import check
from casewright.core.types import Boolean, Enumeration, Number, Type
from casewright.core.values import is_number
from casewright.model.statecharts.semantics import Action, Assign, If
from casewright.sources.statecharts.action_language.expressions import BIT_OPERATORS

Language = Literal["c", "javascript"]
_NO_TEXT = SourceText("")
_INT32, _INT64 = MachineInteger(32, signed=True), MachineInteger(64, signed=True)


class CLabelTypes(CLowering):
    """Types labels as C. A number that is not declared is an integer without bounds, or a real."""

    def __init__(self, types: Mapping[str, Type], target: Target) -> None:
        super().__init__(_NO_TEXT, types, target)
        self._has_exact_decimals = False

    def condition(self, expr: Expr) -> Expr:
        """The typed condition. Raises `InputError`."""
        if isinstance(expr, Compare) and (choice := self._choice_of_names(expr)):
            side = "left" if choice is expr.left else "right"
            then, otherwise = (replace(expr, **{side: way}) for way in exp.children(choice)[1:])  # type: ignore[arg-type]
            return self.truth(Conditional(choice.test, then, otherwise))
        with suppress(InputError):  # It knows the values of enumerations, and words such as `on`.
            if all(map(exp.is_scalar, exp.walk(expr))):
                expr = check(expr, _NO_TEXT, self.types)
        return super().truth(expr)

    def truth(self, expr: Expr) -> Expr:
        if isinstance(expr, Gate | Not):
            return super().truth(expr)
        if isinstance(expr, Conditional):  # It is one condition, however many elements it has.
            branches = (Not(Not(way)) for way in (expr.then, expr.otherwise))
            return super().truth(Compare("!=", Conditional(expr.test, *branches), Const(0)))
        return self.condition(expr)

    def _choice_of_names(self, comparison: Compare) -> Conditional | None:
        """The side that chooses between values of an enumeration, if one does."""
        for side in (comparison.left, comparison.right):
            leaf = side
            while isinstance(leaf, Conditional):
                leaf = leaf.then
            if (
                isinstance(side, Conditional)
                and isinstance(leaf, Var | Const)
                and self._is_named(leaf)
            ):
                return side
        return None

    def assignment(self, name: str, value: Expr) -> Action:
        """The typed action that gives a variable this value. Raises `InputError`."""
        declared = self.types.get(name)
        if isinstance(declared, Boolean):
            with suppress(InputError):
                if isinstance(value, Var | Const):  # Such as `on`, or 1.
                    return Assign(
                        name,
                        exp.children(check(Compare("=", Var(name), value), _NO_TEXT, self.types))[
                            1
                        ],
                    )
            return Assign(name, self._strict(value))
        if isinstance(declared, Number) or (isinstance(declared, Enumeration) and declared.numeric):
            return Assign(name, self._stored(value, declared))
        if isinstance(value, Conditional):
            then, otherwise = (
                (self.assignment(name, way),) for way in (value.then, value.otherwise)
            )
            return If(self.truth(value.test), then, otherwise)
        target, typed = exp.children(check(Compare("=", Var(name), value), _NO_TEXT, self.types))
        if target != Var(name):
            raise self.error(value, f"'{name}' has no such value")
        return Assign(name, typed)

    def _stored(self, value: Expr, declared: Number | Enumeration) -> Expr:
        """The number as C converts it for a variable. A range is checked when it is stored."""
        is_real = not getattr(declared, "integral", False)
        self._has_exact_decimals = is_real
        try:
            number = self.number(value)
        finally:
            self._has_exact_decimals = False
        machine = declared.machine if isinstance(declared, Number) else None
        if isinstance(number.kind, MachineFloat) or (machine and not number.is_integer):
            if isinstance(value, Const) and is_number(value.value):
                number = self.number(Const(int(value.value)))
            elif isinstance(number.kind, MachineFloat):
                number = self.converted(number, Conversion(machine or _INT64))
            else:
                return number.expr
        return (
            self._folded(self.converted(number, Conversion(machine)), value).expr
            if machine
            else number.expr
        )

    def _constant(self, written: Const, value: int | Fraction) -> Operand:
        if self._has_exact_decimals and isinstance(value, Fraction):
            return Operand(written, "real")
        return super()._constant(written, value)

    def _compared(self, a: Operand, b: Operand) -> tuple[Expr, Expr]:
        # A number that is not declared is no machine's, so nothing is rounded beside it.
        if "integer" in (a.kind, b.kind):
            a, b = (replace(o, kind="real") if o.kind == "integer" else o for o in (a, b))
        return super()._compared(a, b)

    def operation(self, written: Apply, name: OperatorName, operands: list[Operand]) -> Operand:
        if name in BIT_OPERATORS:
            operands = [*map(self._with_bits, operands)]
        elif any(operand.kind == "integer" for operand in operands):
            operands = [self._exact(operand) for operand in operands]
        return super().operation(written, name, operands)

    def _with_bits(self, operand: Operand) -> Operand:
        """The operand, as an `int` if it is an integer of no known size."""
        kind = self.target.signed_int
        return (
            Operand(operand.expr, kind, kind.low, kind.high)
            if operand.kind == "integer"
            else operand
        )

    def _exact(self, operand: Operand) -> Operand:
        literal = exact_if_literal(operand)
        return replace(literal, kind="integer") if literal.is_integer else literal


class JavaScriptLabelTypes(CLabelTypes):
    """Types labels as JavaScript, in which `/` leaves a fraction, and only bits have a size."""

    def _constant(self, written: Const, value: int | Fraction) -> Operand:
        if isinstance(value, Fraction):
            return Operand(written, "real")
        return Operand(written, "integer", value, value)

    def operation(self, written: Apply, name: OperatorName, operands: list[Operand]) -> Operand:
        if name in BIT_OPERATORS:
            if not all(operand.is_integer for operand in operands):
                raise self.error(written, f"'{name}' is read only on integers")
            first, *rest = (self.converted(operand, Conversion(_INT32)) for operand in operands)
            if name in ("<<", ">>"):
                count = self.operation(
                    written, "&", [rest[0], Operand(Const(31), "integer", 31, 31)]
                )
                count = self._folded(count, written.arguments[1])
                shifted = (
                    self.shift(name, replace(first, kind=_INT64), count)
                    if name == ">>" or first.low >= 0
                    else None
                )
                if not shifted:
                    raise self.error(written, "a number that may be negative is shifted")
                return self.converted(shifted, Conversion(_INT32))
            return CLowering.operation(self, written, name, [first, *rest])
        exact = [*map(self._exact, operands)]
        if name == "/":
            return Operand(Apply("/", (exact[0].expr, exact[1].expr)), "real")
        if name == "%" and not all(operand.is_integer for operand in exact):
            raise self.error(written, "'%' is read only on integers")
        return CLowering.operation(self, written, name, exact)


def label_types(language: Language, types: Mapping[str, Type], target: Target) -> CLabelTypes:
    return (CLabelTypes if language == "c" else JavaScriptLabelTypes)(types, target)
