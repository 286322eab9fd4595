"""Types a predicate by the rules of C, and writes its machine arithmetic into the tree."""

import math
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Literal, cast

from casewright.core.diagnostics import SourceText
from casewright.core.evaluate import try_evaluate
from casewright.core.expressions import (
    FALSE,
    TRUE,
    Apply,
    Compare,
    Conditional,
    Const,
    ConversionConst,
    Expr,
    Gate,
    Member,
    Not,
    Var,
    children,
    disjunction,
    names_in,
    with_children,
)
from casewright.core.machine.arithmetic import Bound, CArithmetic, Operand, exact_if_literal
from casewright.core.machine.c_types import integer_literal_type
from casewright.core.machine.numbers import (
    Conversion,
    MachineFloat,
    MachineInteger,
    MachineType,
    Target,
)
from casewright.core.printing import show
from casewright.core.typecheck.checker import check
from casewright.core.types import POINTER, Boolean, Enumeration, Number, Type
from casewright.core.values import is_number


class CLowering(CArithmetic):
    """Lowers the conditions of a predicate, and the numbers in them."""

    def __init__(self, source: SourceText, types: Mapping[str, Type], target: Target) -> None:
        super().__init__(source, target)
        self.types = types

    # Truth values

    def truth(self, expr: Expr) -> Expr:
        """The lowered predicate. A number is true unless it is zero. Raises `InputError`."""
        match expr:
            case Const(bool()):
                return expr
            case Not(operand):
                return replace(expr, operand=self.truth(operand))
            case Gate(_, operands):
                return replace(expr, operands=tuple(map(self.truth, operands)))
            case Compare():
                return self._comparison(expr)
            case Member(element, options) if not self._is_named(element):
                return self._membership(expr, self.number(element), [*map(self.number, options)])
            case Member():
                return expr
            case Conditional(test, then, otherwise):
                ways = (Gate("and", (test, then)), Gate("and", (Not(test), otherwise)))
                return self.truth(Gate("or", ways, span=expr.span))
            case Var(name) if self.types.get(name) == Boolean():
                return expr
            case Var(name) if self.types.get(name) == POINTER:
                return Compare("!=", expr, Const("NULL", bare=True), span=expr.span)
        if not names_in(expr):  # Such as a macro that switches a feature on.
            return Const(bool(self._value(self.number(expr).expr, expr)), span=expr.span)
        return self._comparison(Compare("!=", expr, Const(0), span=expr.span))

    def is_truth(self, expr: Expr) -> bool:
        """Whether the expression is a truth value by its form or declaration."""
        if isinstance(expr, Var):
            return self.types.get(expr.name) == Boolean()
        return isinstance(expr, Not | Gate | Compare | Member) or expr in (TRUE, FALSE)

    def _is_named(self, expr: Expr) -> bool:
        """Whether it is a text, a pointer, or a variable or value of an enumeration."""
        if isinstance(expr, Const):
            return isinstance(expr.value, str)
        declared = self.types.get(expr.name) if isinstance(expr, Var) else Number()
        is_numeric = isinstance(declared, Enumeration) and declared.numeric
        return not (isinstance(declared, Number | Boolean) or is_numeric)

    def _comparison(self, written: Compare) -> Expr:
        left, right = written.left, written.right
        if written.relation in ("=", "!="):
            if self._is_named(left) and self._is_named(right):
                return check(written, self.source, self.types)
            for side, other in ((left, right), (right, left)):
                if isinstance(side, Var) and self.types.get(side.name) == POINTER:
                    if self.number(other).expr != Const(0):
                        raise self.error(other, "a pointer is compared with NULL or a pointer")
                    return replace(written, left=side, right=Const("NULL", bare=True))
                if self.is_truth(side) and (truth := self._as_truth(other)) is not None:
                    sides = replace(written, left=self.truth(side), right=truth)
                    if isinstance(side, Var) and isinstance(truth, Const):
                        return sides
                    if isinstance(truth, Const):
                        is_same = truth.value == (written.relation == "=")
                        return sides.left if is_same else Not(sides.left, span=written.span)
                    kind: Literal["iff", "xor"] = "iff" if written.relation == "=" else "xor"
                    return Gate(kind, (sides.left, truth), span=written.span)
        a, b = self._compared(self.number(left), self.number(right))
        return replace(written, left=a, right=b, numeric=True)

    def _compared(self, a: Operand, b: Operand) -> tuple[Expr, Expr]:
        """The sides of a comparison. An integer is not converted if that cannot matter."""
        if _rounding_cannot_matter(a, b):
            return a.expr, exact_if_literal(b).expr
        if _rounding_cannot_matter(b, a):
            return exact_if_literal(a).expr, b.expr
        a, b = self.balanced(a, b)
        return a.expr, b.expr

    def _as_truth(self, expr: Expr) -> Expr | None:
        """The lowered truth value, if the expression is one or is the constant 0 or 1."""
        if self.is_truth(expr):
            return self.truth(expr)
        value = None if names_in(expr) else self.number(expr).expr
        if isinstance(value, Const) and value.value in (0, 1):
            return Const(bool(value.value), name=value.name or show(value))
        return None

    def _membership(self, written: Member, element: Operand, options: list[Operand]) -> Expr:
        pairs = [self._compared(element, option) for option in options]
        if len(sides := {side for side, _ in pairs}) == 1:
            return replace(written, element=sides.pop(), options=tuple(b for _, b in pairs))
        return disjunction(*(Compare("=", *pair, numeric=True) for pair in pairs))

    # Numbers

    def number(self, expr: Expr) -> Operand:
        """The lowered number. A truth value is 0 or 1. Raises `InputError`."""
        if self.is_truth(expr):
            return self._folded(
                Operand(Apply("number", (self._strict(expr),)), self.target.signed_int, 0, 1), expr
            )
        match expr:
            case Const(value) if is_number(value):
                return self._constant(expr, value)
            case Var(name):
                return self._variable(expr, self.types.get(name))
            case Conditional(test, then, otherwise):
                a, b = self.balanced(self.number(then), self.number(otherwise))
                choice = Apply("choice", (Conditional(self._strict(test), a.expr, b.expr),))
                return self._folded(
                    Operand(choice, a.kind, min(a.low, b.low), max(a.high, b.high)), expr
                )
            case Apply("convert", (Const(value) as literal,), Conversion(to, "{}")):
                if isinstance(to, MachineFloat):
                    return Operand(expr, to)
                return Operand(literal, to, cast(int, value), cast(int, value))
            case Apply("*" | "+", (measured, ConversionConst() as constant)):
                return self._in_other_unit(expr, self.number(measured), constant)
            case Apply("code", (variable,)):
                return self.number(variable)
            case Apply("convert", (operand,), conversion):
                return self._folded(self.converted(self.number(operand), conversion), expr)
            case Apply(name, arguments):
                return self._folded(
                    self.operation(expr, name, [*map(self.number, arguments)]), expr
                )
        raise self.error(expr, f"'{show(expr)}' is not a number")

    def _in_other_unit(self, written: Apply, number: Operand, constant: Const) -> Operand:
        """A conversion of units, which is ours: it cannot overflow, and a float is widened."""
        if isinstance(number.kind, MachineFloat):
            double = self._constant(constant, Fraction(cast(Fraction, constant.value)))
            return self.operation(written, written.name, [number, double])
        is_whole = number.is_integer and isinstance(constant.value, int)
        expr = replace(written, arguments=(number.expr, constant))
        return Operand(expr, "integer" if is_whole else "real")

    def _strict(self, expr: Expr) -> Expr:
        """The lowered truth value, such that it is undefined if an operand that is reached is."""

        def strict(truth: Expr) -> Expr:
            match truth:
                case Gate("and", (first, *rest)) if rest:
                    later = strict(Gate("and", tuple(rest)) if rest[1:] else rest[0])
                    return Conditional(strict(first), later, FALSE)
                case Gate("or", (first, *rest)) if rest:
                    later = strict(Gate("or", tuple(rest)) if rest[1:] else rest[0])
                    return Conditional(strict(first), TRUE, later)
                case Not() | Gate():
                    return with_children(truth, [*map(strict, children(truth))])
            return truth

        return strict(self.truth(expr))

    def _constant(self, written: Const, value: int | Fraction) -> Operand:
        """A literal of the standard syntax, which has the type that it would have in C."""
        if isinstance(value, Fraction):
            format = written.machine or self.target.double
            return Operand(Apply("convert", (written,), Conversion(format)), format)
        kind = written.machine or integer_literal_type(abs(value), "", self.target, is_decimal=True)
        return Operand(written, kind or "integer", value, value)

    def _variable(self, written: Var, declared: Type | None) -> Operand:
        match declared:
            case (
                Number(machine=MachineFloat() as format)
                | Enumeration(machine=MachineFloat() as format, codes=())
            ):
                return Operand(Apply("convert", (written,), Conversion(format)), format)
            case Number(integral=True):
                low = -math.inf if declared.low is None else int(declared.low)
                high = math.inf if declared.high is None else int(declared.high)
                return self._integer(written, low, high, declared.machine)
            case Number():
                return Operand(written, "real")
            case Enumeration(codes=codes) if codes:
                machine = declared.machine if isinstance(declared.machine, MachineInteger) else None
                coded = Apply("code", (written,), declared)
                return self._integer(coded, min(codes), max(codes), machine)
            case Enumeration(values) if all(type(value) is int for value in values):
                whole = cast(tuple[int, ...], values)
                return self._integer(written, min(whole), max(whole), declared.machine)
            case Enumeration() if declared.numeric:
                return Operand(written, "real")
            case None:
                for enumeration in self.types.values():
                    if (
                        isinstance(enumeration, Enumeration)
                        and (code := enumeration.code_of(written.name)) is not None
                    ):
                        return self._integer(Const(code, name=written.name), code, code)
        hint = "declare it with a type such as uint8_t, or number its values, as in {0=A, 1=B}"
        raise self.error(written, f"'{written.name}' is not known to be a number", hint)

    def _integer(
        self, expr: Expr, low: Bound, high: Bound, machine: MachineType | None = None
    ) -> Operand:
        """An integer variable. With no machine type, it has the least from `int` up that fits."""
        exact = Operand(expr, "integer", low, high)
        holding = filter(exact.fits, self.target.integers)
        return replace(exact, kind=machine or next(holding, "integer"))

    def _folded(self, operand: Operand, written: Expr) -> Operand:
        """The operand, as a constant if it is an integer that has no variable."""
        if not operand.is_integer or names_in(operand.expr):
            return operand
        value = cast(int, self._value(operand.expr, written))
        text = self.source.text[slice(*written.span)] or show(written)
        is_one_term = text.lstrip("-~").isalnum() or (text[0], text[-1]) == ("(", ")")
        constant = Const(value, name=text if is_one_term else f"({text})", span=written.span)
        return Operand(constant, operand.kind, value, value)

    def _value(self, constant: Expr, written: Expr) -> object:
        if (value := try_evaluate(constant, {})) is None:
            raise self.error(written, "this constant overflows, or has no value")
        return value


def _rounding_cannot_matter(integer: Operand, constant: Operand) -> bool:
    """Whether an integer stands to a float literal as it does to the decimal that is written."""
    literal, format = exact_if_literal(constant).expr, constant.kind
    if not (isinstance(format, MachineFloat) and isinstance(literal, Const)):
        return False
    exact, rounded = cast(Fraction, literal.value), format.nearest(cast(Fraction, literal.value))
    is_held = integer.is_integer and max(-integer.low, integer.high) <= 2**format.precision
    return is_held and all(
        math.isfinite(rounded) and whole(exact) == whole(rounded)
        for whole in (math.floor, math.ceil)
    )
