"""Expressions as text, in the one spelling that reports use for each notation."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, assert_never, cast

from casewright.core.expressions import (
    Apply,
    Binding,
    Bound,
    Call,
    Compare,
    Conditional,
    Const,
    ConversionConst,
    Defined,
    Expr,
    Gate,
    Member,
    Not,
    Var,
)
from casewright.core.operators import MachineOperator, OperatorName, is_machine_operator, names_of
from casewright.core.values import Symbol, is_number, show_value

if TYPE_CHECKING:
    from typing_extensions import TypeIs

Notation = Literal["standard", "sofl", "c", "st"]

PRECEDENCE = {"iff": 1, "implies": 2, "or": 3, "xor": 4, "and": 5, "not": 6, "compare": 7}
"""The higher, the tighter an operator binds. The parser reads by the same table."""
PRECEDENCE |= {"+": 8, "-": 8, "*": 9, "/": 9, "%": 9, "negate": 10}

_TIGHTEST = max(PRECEDENCE.values()) + 1
_BITWISE = 6.5
"""`&`, `|` and `^` bind less tightly than a comparison. Their own operands get brackets."""
_SHIFT = 7.5
_PLAIN_NAME = re.compile(
    r"(?is)(?!(and|or|not|xor|implies|iff|in|true|false)$|[0-9])([^\0-\x7f]|[\w.]|\[[0-9]+\])++(\(.*\))?"
)
_SIGNS: dict[Notation, dict[str, str]] = {
    "standard": {"implies": "->", "iff": "<->"},
    "sofl": {"implies": "=>", "iff": "<=>", "xor": "<>", "!=": "<>"},
    "c": {"and": "&&", "or": "||", "not": "!", "iff": "==", "xor": "!=", "=": "=="},
    "st": {"and": "AND", "or": "OR", "not": "NOT ", "iff": "=", "xor": "XOR", "!=": "<>"}
    | {"%": "MOD", "&": "AND", "|": "OR", "^": "XOR", "~": "NOT "},
}
_LAZY_SIGNS = {"and": "AND_THEN", "or": "OR_ELSE"}
_BRACKETS = {"set": "{}", "seq": "[]", "map": "{}"}

_Function = (
    Literal["abs", "min", "max", "sqrt", "pow", "floor", "ceil", "round", "store", "bound"]
    | Literal["card", "union", "inter", "diff", "subset", "psubset", "dunion", "dinter", "power"]
    | Literal["get", "len", "elems", "inds", "hd", "tl", "conc", "dconc", "dom", "rng"]
    | Literal["domrt", "domrb", "rngrt", "rngrb", "override", "comp", "inverse"]
)
"""The operators that are written as calls."""
_FUNCTIONS = names_of(_Function)

_PLAIN_OPERATORS: dict[MachineOperator, OperatorName] = {
    "quot": "/",
    "crem": "%",
    "fsqrt": "sqrt",
    "f+": "+",
    "f-": "-",
    "f*": "*",
    "f/": "/",
}
"""The machine operators that are written like exact ones."""

_Spelling = tuple[str, float]
"""Text, and the precedence of its outermost operator."""


def show(expr: Expr, notation: Notation = "standard") -> str:
    """Text that parses back to `expr`, or for machine arithmetic to what it was lowered from."""
    return _ExpressionPrinter(notation).show(expr)


def _is_function(name: OperatorName) -> "TypeIs[_Function]":
    return name in _FUNCTIONS


def _shows_call(argument: Expr) -> bool:
    """Whether it is converted for a function of C's library, and so is written as that call."""
    is_converted = isinstance(argument, Apply) and argument.name in ("convert", "truncate")
    return is_converted and cast(Apply, argument).detail.written.endswith("({})")


class _ExpressionPrinter:
    def __init__(self, notation: Notation) -> None:
        self._notation, self._signs = notation, _SIGNS[notation]

    def show(self, expr: Expr, context: float = 0) -> str:
        text, precedence = self._spell(expr)
        return f"({text})" if precedence < context else text

    def _commas(self, exprs: Iterable[Expr]) -> str:
        return ", ".join(map(self.show, exprs))

    def _call(self, name: str, arguments: Iterable[Expr]) -> _Spelling:
        return f"{name}({self._commas(arguments)})", _TIGHTEST

    def _infix(self, sign: str, operands: tuple[Expr, ...], precedence: float) -> _Spelling:
        (left, right), chains = operands, precedence > PRECEDENCE["compare"]
        tighter = precedence + 0.1
        sides = self.show(left, precedence if chains else tighter), self.show(right, tighter)
        return f" {self._signs.get(sign, sign)} ".join(sides), precedence

    def _spell(self, expr: Expr) -> _Spelling:
        # Most conditions are of these three, which need not wait for all the patterns below.
        if isinstance(expr, Var):
            is_plain = self._notation != "standard" or _PLAIN_NAME.fullmatch(expr.name)
            return expr.name if is_plain else f"`{expr.name}`", _TIGHTEST
        if isinstance(expr, Const) and expr.name is None and is_number(expr.value):
            text = show_value(expr.value)
            return text, PRECEDENCE["/"] if "/" in text else _TIGHTEST
        if isinstance(expr, Compare) and self._notation != "st":
            return self._infix(expr.relation, (expr.left, expr.right), PRECEDENCE["compare"])
        match expr:
            case Const(name=str(name)) | Bound(name):
                return name, _TIGHTEST
            case Const(str(text)) if self._notation == "st" and _PLAIN_NAME.fullmatch(text):
                return text, _TIGHTEST  # A value of an enumeration. A literal has a name.
            case Const(str(text), bare=False) if not isinstance(text, Symbol):
                return (f"'{text}'" if '"' in text else f'"{text}"'), _TIGHTEST
            case Const(value):
                return show_value(value), _TIGHTEST
            case Not(operand):
                sign = self._signs.get("not", "not ")
                return sign + self.show(operand, _TIGHTEST), PRECEDENCE["not"]
            case Gate(kind, operands):
                # Mixed connectives get brackets even where precedence would do without.
                is_relation = self._signs.get(kind) in ("<>", "=", "==", "!=")
                context = _TIGHTEST if is_relation else PRECEDENCE["not"]
                parts = [self.show(operand, context) for operand in operands]
                is_lazy = expr.short_circuits and self._notation == "st"
                sign = _LAZY_SIGNS[kind] if is_lazy else self._signs.get(kind, kind)
                return f" {sign} ".join(parts), PRECEDENCE[kind]
            case Compare("!=", Apply("&", (word, Const(int(bit), name=None))), Const(0)) if (
                self._notation == "st" and bit.bit_count() == 1
            ):
                return f"{self.show(word, _TIGHTEST)}.{bit.bit_length() - 1}", _TIGHTEST
            case Compare(relation, left, right):
                return self._infix(relation, (left, right), PRECEDENCE["compare"])
            case Member(element, options, set_name):
                among = set_name or f"{{{self._commas(options)}}}"
                left_side = self.show(element, PRECEDENCE["compare"] + 1)
                return f"{left_side} in {among}", PRECEDENCE["compare"]
            case Call(definition, arguments):
                return self._call(definition.name, arguments)
            case Defined(operand):
                return self._call("defined", [operand])
            case Conditional(test, then, Const(False)) if self._notation in ("c", "st"):
                return self._spell(Gate("and", (test, then)))
            case Conditional(test, Const(True), otherwise) if self._notation in ("c", "st"):
                return self._spell(Gate("or", (test, otherwise)))
            case Conditional(test, then, otherwise) if self._notation == "c":
                return f"{self.show(test, 1)} ? {self.show(then, 1)} : {self.show(otherwise)}", 0
            case Conditional(test, then, otherwise) if self._notation == "st":
                return self._call("SEL", (test, otherwise, then))
            case Conditional(test, then, otherwise):
                branches = f"then {self.show(then, 1)} else {self.show(otherwise)}"
                return f"if {self.show(test)} {branches}", 0
            case Apply("*" | "+", (measured, ConversionConst() | Apply(_, (ConversionConst(),)))):
                return self._spell(measured)
            case Binding():
                return self._binding(expr)
            case Apply():
                return self._application(expr)
            case _:
                assert_never(expr)

    def _binding(self, expr: Binding) -> _Spelling:
        binders = ", ".join(
            f"{binder.name}: {binder.type or (binder.domain and self.show(binder.domain, 1))}"
            for binder in expr.binders
        )
        if expr.kind not in _BRACKETS:
            return f"{expr.kind}[{binders}] | {self.show(expr.condition)}", 0
        result = " -> ".join(self.show(part, 1) for part in expr.results)
        condition = f" & {self.show(expr.condition)}" * (expr.condition != Const(True))
        return f"{result} | {binders}{condition}".join(_BRACKETS[expr.kind]), _TIGHTEST

    def _application(self, expr: Apply) -> _Spelling:
        name, arguments = expr.name, expr.arguments
        match name:
            case "abs" | "fsqrt" | "fround" if self._notation == "c" and _shows_call(arguments[0]):
                return self._spell(arguments[0])
            case "negate":
                return f"-{self.show(arguments[0], _TIGHTEST)}", PRECEDENCE["negate"]
            case "+" | "-" | "*" | "/" | "%" | "div" | "rem" | "mod":
                return self._infix(name, arguments, PRECEDENCE.get(name, PRECEDENCE["*"]))
            case "inset" | "notin":
                return self._infix(name, arguments, PRECEDENCE["compare"])
            case "between":
                return self._spell(
                    Apply("inset", (arguments[0], Apply("set range", arguments[1:])))
                )
            case "**":
                sides = (self.show(argument, _TIGHTEST) for argument in arguments)
                return " ** ".join(sides), PRECEDENCE["negate"]
            case "as":
                return self._spell(arguments[0])
            case "undefined":
                return name, _TIGHTEST
            case "set" | "seq":
                return self._commas(arguments).join(_BRACKETS[name]), _TIGHTEST
            case "set range" | "seq range":
                return ", ..., ".join(map(self.show, arguments)).join(
                    _BRACKETS[name[:3]]
                ), _TIGHTEST
            case "map":
                sides = (self.show(argument, 1) for argument in arguments)
                maplets = (f"{key} -> {next(sides)}" for key in sides)
                return f"{{{', '.join(maplets) or '->'}}}", _TIGHTEST
            case "index" | "slice" | "lookup":
                return self._call(self.show(arguments[0], _TIGHTEST), arguments[1:])
            case "field" | "modify":
                return self._on_record(expr), _TIGHTEST
            case "make":
                return self._call(f"mk_{expr.detail.name}", arguments)
            case "is":
                return self._call(f"is_{expr.detail}", arguments)
            case _ if _is_function(name):
                return self._call(name, arguments)
            case _ if is_machine_operator(name):
                return self._machine_operation(name, expr)
            case _:
                assert_never(name)

    def _machine_operation(self, name: MachineOperator, expr: Apply) -> _Spelling:
        """The operation as its source has it, without what the language does unasked."""
        arguments, last = expr.arguments, expr.arguments[-1]
        match name:
            case "convert" | "truncate" if (written := expr.detail.written) != "{}":
                context = 0 if "({})" in written else _TIGHTEST
                return written.format(self.show(last, context)), _TIGHTEST
            case "convert" | "truncate" | "fit" | "count" | "after" | "choice" | "number" | "code":
                return self._spell(last)
            case "require":
                return self._spell(last)
            case "spelt":
                return expr.detail, PRECEDENCE["negate"] if " ** " in expr.detail else _TIGHTEST
            case "quot" | "crem" | "f+" | "f-" | "f*" | "f/" | "fsqrt":
                return self._spell(Apply(_PLAIN_OPERATORS[name], arguments))
            case "fround":
                return self._call(expr.detail, arguments)
            case "~":
                precedence = _BITWISE if self._notation == "st" else _TIGHTEST
                return self._signs.get(name, name) + self.show(last, _TIGHTEST), precedence
            case "<<" | ">>" if self._notation == "st":
                return self._call("SHL" if name == "<<" else "SHR", arguments)
            case "<<" | ">>" | "&" | "|" | "^":
                sides = (self.show(argument, PRECEDENCE["negate"]) for argument in arguments)
                precedence = _SHIFT if name in ("<<", ">>") else _BITWISE
                return f" {self._signs.get(name, name)} ".join(sides), precedence
            case _:
                assert_never(name)

    def _on_record(self, expr: Apply) -> str:
        """The selection of a field, or a `modify`."""
        (record, *new), fields, where = expr.arguments, expr.detail[0].fields, expr.detail[1]
        if expr.name == "field":
            return self.show(record, _TIGHTEST) + (
                f".{fields[where]}" if fields else f"({where + 1})"
            )
        labels = (fields[position] if fields else position + 1 for position in where)
        changes = (
            f"{label} -> {self.show(value)}" for label, value in zip(labels, new, strict=True)
        )
        return f"modify({self.show(record)}, {', '.join(changes)})"
