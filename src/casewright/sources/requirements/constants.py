"""Named constants and calibration values: their definitions, and the values that those give."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from graphlib import CycleError, TopologicalSorter
from typing import cast

from casewright.core.diagnostics import InputError, SourceText, refusal
from casewright.core.evaluate import try_evaluate
from casewright.core.expressions import (
    Apply,
    Compare,
    Conditional,
    Const,
    Expr,
    Gate,
    Var,
    children,
    walk,
)
from casewright.core.machine.c_evidence import as_c
from casewright.core.machine.c_parser import Scope, literal, parse_c
from casewright.core.machine.c_types import integer_literal_type
from casewright.core.machine.dialect import Dialect, on_machine
from casewright.core.machine.languages import LANGUAGES, PredicateLanguage
from casewright.core.machine.numbers import MachineFloat
from casewright.core.machine.st_types import Time, values_of
from casewright.core.syntax import parse
from casewright.core.typecheck.checker import Declarations, check
from casewright.core.typecheck.named_values import ValueNames
from casewright.core.types import Number, Type
from casewright.core.units.operands import is_usual_factor
from casewright.core.values import FloatSpecial, Numeric, Value, is_number, listed, show_value
from casewright.formats.cells import parse_value

_NAME = re.compile(r"""`([^`]+)`|"[^"]*"|'[^']*'|(?<![\w#.])([^\W\d][\w.]*+)(?!#)""")


@dataclass(frozen=True, slots=True)
class ConstantDefinition:
    """A constant as it is written."""

    value: SourceText
    type: Type | None = None
    is_c: bool = False
    """Whether it is written in C, whatever the syntax of the predicates is."""
    is_macro: bool = False


class Constants:
    """The values of the named constants, which may be defined by each other in any order."""

    def __init__(self, dialect: Dialect, scope: Scope, units: dict[str, str]) -> None:
        """A constant that is calculated from one with a unit is added to `units`."""
        self.values: dict[str, Const] = {}
        """Each as the standard syntax has it."""
        self.literals: dict[str, Expr] = {}
        """Each as a programming language has it, with a machine type."""
        self._dialect, self._units, self._macros = dialect, units, dict[str, str]()
        self.scope = replace(scope, constants=self.literals, macros=self._macros)
        self._names = ValueNames(scope.types, self.values)

    def define(
        self, definitions: Mapping[str, ConstantDefinition], fail: Callable[[str, InputError], None]
    ) -> None:
        """Evaluates the definitions, and calls `fail` for each that has no value."""
        spellings = {name.casefold(): name for name in definitions}
        uses = {
            name: [*_uses(name, definition.value.text, definitions, spellings)]
            for name, definition in definitions.items()
        }
        for name in _in_order(uses, definitions, fail):
            definition = definitions[name]
            try:
                for broken in (used for used in uses[name] if used not in self.values):
                    message = f"'{name}' is defined by '{broken}', which has an error"
                    raise refusal("declaration", message, definition.value.place)
                self._add(name, self._evaluated(name, definition, uses[name]))
                if definition.is_macro and _is_open(
                    parse_c(definition.value, self.scope), definition.value
                ):
                    self._macros[name] = definition.value.text
            except InputError as error:
                fail(name, error)

    def _add(self, name: str, constant: Const) -> None:
        self.values[name] = self.literals[name] = replace(constant, name=name)
        value, target = constant.value, self._dialect.target
        if self._dialect.syntax == "st" and not constant.machine:
            return  # It has no type until it meets one.
        if is_number(value) or isinstance(value, FloatSpecial):
            kind = constant.machine or (
                integer_literal_type(abs(value), "", target, is_decimal=True)
                if isinstance(value, int)
                else target.double
            )
            self.literals[name] = literal(value, kind, name) if kind else self.values[name]

    def _evaluated(self, name: str, definition: ConstantDefinition, uses: list[str]) -> Const:
        source, declared = definition.value, definition.type
        if not source.text.strip():
            raise refusal("declaration", f"the constant '{name}' has no value", source.place)
        if declared is None or isinstance(declared, Number) or uses:
            expr, language = self._parsed(definition, uses)
            self._inherit_unit(name, expr, source)
            constant = (
                self._on_machine(expr, source, language) if language else self._exact(expr, source)
            )
        else:
            constant = Const(parse_value(replace(source, text=source.text.strip()), declared))
        if declared is None:
            return constant
        is_timed = isinstance(constant.machine, Time) and isinstance(declared, Number)
        if constant.value not in declared or (
            is_timed and declared != values_of(cast(Time, constant.machine))
        ):
            message = f"the value {show_value(constant.value)} is not of the type {declared}"
            raise refusal("declaration", message, source.place)
        if not isinstance(declared, Number):
            return Const(constant.value)
        if definition.is_c or self._dialect.syntax in LANGUAGES:
            declared = cast(Number, on_machine(declared, self._dialect.target))
        return _converted(constant, declared)

    def _parsed(
        self, definition: ConstantDefinition, uses: list[str]
    ) -> tuple[Expr, PredicateLanguage | None]:
        """The tree of the value, with no names left, and its language if it is in one."""
        source = definition.value
        language = LANGUAGES.get("c" if definition.is_c else self._dialect.syntax)
        if language:
            expr = language.parse(source, self.scope)
        elif in_c := as_c(source, self.scope, {}) or self._header_constant(source):
            expr, language = in_c, LANGUAGES["c"]
        else:
            known = Declarations({}, {used: self.values[used] for used in uses})
            expr = known.resolve(parse(source), source)
        if definition.is_macro and self._dialect.syntax != "c" and _is_open(expr, source):
            message = "what this macro means depends on the operators around its use"
            hint = f"put it in brackets: ({source.text.strip()})"
            raise source.error(expr.span, "ambiguous", message, hint)
        expr = self._names.resolve(expr, source, is_global=True)
        for unknown in (node for node in walk(expr) if isinstance(node, Var)):
            hint = f"give it a value, as in --var '{unknown.name} = 5'"
            raise source.error(
                unknown.span, "unknown-name", f"'{unknown.name}' is not a constant", hint
            )
        return expr, language

    def _header_constant(self, source: SourceText) -> Expr | None:
        """The value, if it is the name of a limit such as `UINT8_MAX`."""
        if not (name := source.text.strip()).isidentifier() or name in self.values:
            return None
        expr = LANGUAGES["c"].parse(source, self.scope)
        return expr if isinstance(expr, Apply) else None

    def _on_machine(self, expr: Expr, source: SourceText, language: PredicateLanguage) -> Const:
        lowering = language.lowering(source, {}, self._dialect.target)
        if lowering.is_truth(expr):
            return Const(_value_of(lowering.truth(expr), source))
        if isinstance(expr, Const) and isinstance(expr.value, str):
            return expr
        number = lowering.number(expr)
        kind, value = number.kind, _value_of(number.expr, source)
        if isinstance(kind, MachineFloat):
            value = kind.written(kind.nearest(cast(Numeric, value)))
        return Const(value, machine=None if isinstance(kind, str) else kind)

    def _exact(self, expr: Expr, source: SourceText) -> Const:
        """The value of a constant in the standard syntax, on which a machine must agree."""
        if isinstance(expr, Const):
            return expr
        if self._dialect.arithmetic == "machine":
            return self._on_machine(expr, source, LANGUAGES["c"])
        if not isinstance(expr, Apply):
            return Const(_value_of(check(expr, source, {}), source))
        check(Compare(">", expr, Const(0)), source, {})
        exact = _value_of(expr, source)
        has_types = any(isinstance(node, Const) and node.machine for node in walk(expr))
        if self._dialect.arithmetic == "exact" or not has_types:
            return Const(exact)
        if (machine := self._on_machine(expr, source, LANGUAGES["c"])).value != exact:
            message = f"this is {show_value(exact)}, but on a machine {show_value(machine.value)}"
            hint = "write the number, or choose with --arithmetic"
            raise source.error(expr.span, "ambiguous", message, hint)
        return machine

    def _inherit_unit(self, name: str, expr: Expr, source: SourceText) -> None:
        """Gives a sum or multiple of constants their unit. Raises `InputError` for any other."""

        def unit_of(node: Expr) -> str | None:
            if isinstance(node, Const):
                return self._units.get(node.name or "")
            first, *others = [*map(unit_of, children(node))] or [None]
            units, sign = {*filter(None, (first, *others))}, getattr(node, "name", "")
            is_multiple = (sign == "*" and not (first and others[0])) or (
                sign == "/" and not others[0]
            )
            if len(units) > 1 or (units and not (is_multiple or sign in _KEEPING_UNITS)):
                raise refusal("unit", message, source.place, "write it as a number with its unit")
            return next(iter(units), None)

        message = f"the unit of '{name}' cannot be told from those of the constants that define it"
        products = (n for n in walk(expr) if isinstance(n, Apply) and n.name in ("*", "/"))
        factors = (try_evaluate(f, {}) for n in products for f in n.arguments if not unit_of(f))
        if unit_of(expr) and any(is_number(f) and is_usual_factor(Fraction(f)) for f in factors):
            if name not in self._units:  # `WAIT_MS / 1000` may be in seconds.
                raise refusal("unit", message, source.place, "write it as a number with its unit")
        elif (unit := unit_of(expr)) and self._units.setdefault(name, unit) != unit:
            raise refusal("unit", message, source.place, "write it as a number with its unit")


_KEEPING_UNITS = ("+", "-", "negate", "abs", "min", "max", "convert")


def _uses(
    name: str, text: str, definitions: Mapping[str, ConstantDefinition], folded: Mapping[str, str]
) -> Iterator[str]:
    """The constants that the text of `name`'s value mentions, perhaps in another letter case."""
    for word in (quoted or bare for quoted, bare in _NAME.findall(text)):
        if word in definitions:
            yield word
        elif (other := folded.get(word.casefold(), name)) != name:
            yield other


def _in_order(
    uses: Mapping[str, list[str]],
    definitions: Mapping[str, ConstantDefinition],
    fail: Callable[[str, InputError], None],
) -> list[str]:
    """The constants, each after those that it uses. Those in a cycle fail, and are left out."""
    acyclic = dict(uses)
    while True:
        try:
            return [name for name in TopologicalSorter(acyclic).static_order() if name in acyclic]
        except CycleError as error:
            cycle = error.args[1][1:]
            by = "each other" if cycle[1:] else "itself"
            message = f"{listed(sorted(cycle))} {'are' if cycle[1:] else 'is'} defined by {by}"
            for name in cycle:
                fail(name, refusal("declaration", message, definitions[cycle[0]].value.place))
                del acyclic[name]


def _is_open(expr: Expr, source: SourceText) -> bool:
    """Whether an operator between two operands stands outside all brackets."""
    is_infix = isinstance(expr, Apply) and len(expr.arguments) == 2 and not expr.name.isalpha()
    if not (is_infix or isinstance(expr, Compare | Gate | Conditional)):
        return False
    return not source.text[: children(expr)[0].span[0]].strip()


def _value_of(expr: Expr, source: SourceText) -> Value:
    value = try_evaluate(expr, {})
    if not isinstance(value, int | Fraction | float | FloatSpecial):
        message = "this constant has no value that can be written as a number"
        raise refusal("declaration", message, source.place)
    return value


def _converted(constant: Const, declared: Number) -> Const:
    """A constant that is among the values of a type, as that type holds it."""
    value, kind = constant.value, declared.machine
    if not is_number(value):
        return Const(value, machine=kind)
    if isinstance(kind, MachineFloat) and isinstance(constant.machine, MachineFloat):
        return Const(kind.written(kind.nearest(constant.machine.nearest(value))), machine=kind)
    return Const(declared.cast(value), machine=kind)
