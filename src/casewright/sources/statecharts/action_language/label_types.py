"""Types the conditions and assignments of labels, and writes their arithmetic out."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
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
from casewright.core.printing import show
from casewright.core.typecheck.checker import check
from casewright.core.types import Boolean, Enumeration, Number, Type
from casewright.model.statecharts.semantics import Action, Assign, If, Stop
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
        """The typed form of a test that has no connective at its top. Raises `InputError`."""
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
                    return Assign(name, self._equated(name, value)[1])
            return Assign(name, self._strict(value))
        if isinstance(declared, Number) and self._would_round(value, declared):
            why = (
                f"how `{name} = {show(value, 'c')}` rounds in a {declared.machine} is not modelled"
            )
            return Stop("unmodelled", f"{why}; to calculate exactly, declare `{name}` as real")
        if isinstance(declared, Number) or (isinstance(declared, Enumeration) and declared.numeric):
            return Assign(name, self._stored(value, declared))
        if isinstance(value, Conditional):
            then, otherwise = (
                (self.assignment(name, way),) for way in (value.then, value.otherwise)
            )
            return If(self.truth(value.test), then, otherwise)
        target, typed = self._equated(name, value)
        if target != Var(name):
            raise self.error(value, f"'{name}' has no such value")
        return Assign(name, typed)

    def _equated(self, name: str, value: Expr) -> tuple[Expr, ...]:
        """A variable and a value, as the predicate syntax types them in `name = value`."""
        return exp.children(check(Compare("=", Var(name), value), _NO_TEXT, self.types))

    def _would_round(self, value: Expr, declared: Number) -> bool:
        """Whether a float would hold something else than the exact value, or its nearest float."""
        if not isinstance(declared.machine, MachineFloat) or _is_binary(declared):
            return False
        if isinstance(value, Conditional):
            return any(self._would_round(way, declared) for way in (value.then, value.otherwise))
        if isinstance(value, Var):
            machine = getattr(self.types.get(value.name), "machine", None)
        elif isinstance(value, Const):
            machine = value.machine
        else:
            return True
        return isinstance(machine, MachineFloat) and machine.bits < declared.machine.bits

    def _stored(self, value: Expr, declared: Number | Enumeration) -> Expr:
        """The number as C converts it for a variable. A range is checked when it is stored."""
        if isinstance(declared, Enumeration) and all(type(v) is int for v in declared.values):
            declared = Number()
        if not (isinstance(declared, Number) and declared.integral):
            with self._decimals(exact=True):
                return self.number(value).expr
        if isinstance(value, Const) and isinstance(value.value, Fraction):
            value = Const(int(value.value))
        number = self.number(value)
        if isinstance(number.kind, MachineFloat):
            number = self.converted(number, Conversion(declared.machine or _INT64))
        if not (declared.machine and number.is_integer):
            return number.expr
        return self._folded(self.converted(number, Conversion(declared.machine)), value).expr

    def _variable(self, written: Var, declared: Type | None) -> Operand:
        operand = super()._variable(written, declared)
        is_exact = self._has_exact_decimals and isinstance(operand.kind, MachineFloat)
        return Operand(written, "real") if is_exact else operand

    def converted(self, operand: Operand, conversion: Conversion) -> Operand:
        if self._has_exact_decimals and isinstance(conversion.type, MachineFloat):
            return Operand(operand.expr, "real")
        return super().converted(operand, conversion)

    def _strict(self, expr: Expr) -> Expr:
        with self._decimals(exact=False):
            return super()._strict(expr)

    @contextmanager
    def _decimals(self, *, exact: bool) -> Iterator[None]:
        """Within the block, floats are exact reals, as in a value for a real; or are those of C."""
        before, self._has_exact_decimals = self._has_exact_decimals, exact
        try:
            yield
        finally:
            self._has_exact_decimals = before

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


def _is_binary(declared: Number) -> bool:
    """Whether a float has a step such as 0.5, so that each of its values is held exactly."""
    step, origin = declared.step, declared.origin
    return step is not None and all(n.denominator.bit_count() == 1 for n in (step, origin))


class JavaScriptLabelTypes(CLabelTypes):
    """Types labels as JavaScript, in which `/` leaves a fraction, and only bits have a size."""

    def assignment(self, name: str, value: Expr) -> Action:
        for gate in (node for node in _results(value) if isinstance(node, Gate)):
            if not all(map(self.is_truth, gate.operands)):
                raise self.error(gate, "'&&' and '||' give an operand, and no truth value")
        return super().assignment(name, value)

    def _constant(self, written: Const, value: int | Fraction) -> Operand:
        return Operand.exact(written, value)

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


def _results(expr: Expr) -> Iterator[Expr]:
    """An expression, and the parts whose values, and not only whose truth, it uses."""
    yield expr
    if isinstance(expr, Apply | Conditional):
        for part in exp.children(expr)[isinstance(expr, Conditional) :]:
            yield from _results(part)


def label_types(language: Language, types: Mapping[str, Type], target: Target) -> CLabelTypes:
    return (CLabelTypes if language == "c" else JavaScriptLabelTypes)(types, target)
