"""Python's values and operators in the core's terms. What has no exact meaning there is unknown."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from casewright.core.expressions import (
    TRUE,
    Apply,
    Compare,
    Const,
    Expr,
    Gate,
    Member,
    Not,
    Relation,
    conjunction,
)
from casewright.core.operators import Arithmetic
from casewright.core.types import Boolean, Enumeration, Number, Scalar, String
from casewright.sources.python.proofs.constraints import Premise, Theory, equals
from casewright.sources.python.proofs.module_names import Names

_RELATIONS: dict[type, Relation] = {
    ast.Eq: "=",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}
_ARITHMETIC: dict[type, Arithmetic] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Mod: "%"}
_TYPES: dict[str, Scalar] = {"int": Number(), "bool": Boolean(), "str": String()}
_LARGEST = 10**100


@dataclass(frozen=True, slots=True, eq=False)
class Symbol:
    """A value. Its kind is `int`, `bool`, `str`, `None`, `tuple`, `enum NAME`, or empty."""

    kind: str = ""
    expr: Expr = TRUE
    items: tuple["Symbol", ...] = ()

    @property
    def numeric(self) -> bool:
        return self.kind in ("int", "bool")

    @property
    def scalar(self) -> bool:
        return self.kind not in ("", "None", "tuple")


class Symbols:
    def __init__(self, names: Names, theory: Theory) -> None:
        self._names, self._theory = names, theory
        self.is_none = cache(lambda symbol: TRUE if symbol.kind == "None" else self.either_way())
        """Code that asks this of an annotated value doubts the annotation, so both are allowed."""

    def either_way(self) -> Expr:
        return self._theory.unknown(Boolean())

    def named(self, symbol: Symbol, premise: Premise | None = None) -> Symbol:
        """The same value as one unknown, which keeps expressions small."""
        if not symbol.scalar:
            items = tuple(self.named(item, premise) for item in symbol.items)
            return Symbol("tuple", items=items) if items else symbol
        if not premise and not isinstance(symbol.expr, Apply | Compare | Gate | Member):
            return symbol
        return self.choice([(TRUE, symbol)], premise)

    def choice(
        self, options: Sequence[tuple[Expr, Symbol]], premise: Premise | None = None
    ) -> Symbol:
        """The value whose condition holds. No two conditions may hold together."""
        first = options[0][1]
        if not first.scalar or any(symbol.kind != first.kind for _, symbol in options):
            return Symbol()

        def define(own: Expr) -> Expr:
            return conjunction(
                *(Gate("implies", (c, Compare("=", own, s.expr))) for c, s in options)
            )

        return Symbol(
            first.kind, self._theory.unknown(_TYPES.get(first.kind, String()), define, premise)
        )

    def constant(self, value: object) -> Symbol:
        if isinstance(value, str) or (isinstance(value, int) and abs(value) < _LARGEST):
            return Symbol(type(value).__name__, Const(value))
        return Symbol("None" if value is None else "")

    def member(self, enum: str, name: str) -> Symbol:
        known = name in self._names.enums.get(enum, ())
        return Symbol(f"enum {enum}", Const(name)) if known else Symbol()

    def parameter(self, argument: ast.arg) -> Symbol:
        if not (node := argument.annotation):
            return Symbol()
        kind, type = "", None
        if (origin := self._names.origin(node)) in _TYPES:
            kind, type = str(origin), _TYPES[str(origin)]
        elif isinstance(node, ast.Name) and node.id in self._names.enums:
            kind, type = f"enum {node.id}", Enumeration(tuple(self._names.enums[node.id]))
        elif isinstance(node, ast.Subscript) and self._names.origin(node.value) == "typing.Literal":
            options = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            values = [
                option.value if isinstance(option, ast.Constant) else None for option in options
            ]
            if (kinds := {self.constant(value).kind for value in values}) in ({"int"}, {"str"}):
                kind, type = kinds.pop(), Enumeration(tuple(values))  # type: ignore[arg-type]
        premise = Premise(f"`{argument.arg}: {ast.unparse(node)}`")
        return Symbol(kind, self._theory.unknown(type, premise=premise)) if type else Symbol()

    def integer(self, at_least: int | None = None) -> Symbol:
        return Symbol("int", self._theory.unknown(Number(low=at_least)))

    def number(self, symbol: Symbol) -> Expr:
        if symbol.kind == "int":
            return symbol.expr
        return self.choice(
            [(equals(symbol.expr, flag), self.constant(int(flag))) for flag in (True, False)]
        ).expr

    def truth(self, symbol: Symbol) -> Expr:
        """That of an unknown value can change from one test to the next."""
        match symbol.kind:
            case "bool":
                return symbol.expr
            case "int" | "str":
                return Compare("!=", symbol.expr, Const(0 if symbol.kind == "int" else ""))
            case "None" | "tuple":
                return Const(bool(symbol.items))
        return self.either_way()

    def arithmetic(self, operator: ast.operator, left: Symbol, right: Symbol) -> Symbol:
        if not (left.numeric and right.numeric):
            return Symbol()
        a, b = self.number(left), self.number(right)
        match operator, a, b:
            case ast.Pow(), Const(int(base)), Const(int(power)) if 0 <= power <= 64:
                return self.constant(base**power)
        if isinstance(operator, ast.Mod) and not (isinstance(b, Const) and b.value):
            # A definition has to hold somewhere even if the divisor is zero.
            remainder = Apply("%", (a, b))
            by_zero = Compare("=", b, Const(0))
            defined = self._theory.unknown(
                Number(), lambda result: Gate("or", (by_zero, Compare("=", result, remainder)))
            )
            return Symbol("int", defined)
        if function := _ARITHMETIC.get(type(operator)):
            return Symbol("int", Apply(function, (a, b)))

        def divides(quotient: Expr) -> Expr:
            whole = Apply("+", (Apply("*", (quotient, b)), Apply("%", (a, b))))
            return Gate("or", (Compare("=", b, Const(0)), Compare("=", whole, a)))

        floors = isinstance(operator, ast.FloorDiv)
        return Symbol("int", self._theory.unknown(Number(), divides)) if floors else Symbol()

    def compare(self, operator: ast.cmpop, left: Symbol, right: Symbol) -> Symbol:
        """`right` may be the items of a list or set that is written out, as a tuple."""
        holds: Expr | None = None
        relation = _RELATIONS.get(type(operator))
        alike = left.scalar and left.kind == right.kind
        if relation and left.numeric and right.numeric:
            return Symbol("bool", Compare(relation, self.number(left), self.number(right)))
        if relation:
            exact = alike and relation in ("=", "!=")
            return Symbol("bool", Compare(relation, left.expr, right.expr)) if exact else Symbol()
        if isinstance(operator, ast.In | ast.NotIn):
            tests = [self.compare(ast.Eq(), left, item) for item in right.items]
            if tests and all(test.kind for test in tests):
                holds = Not(conjunction(*(equals(test.expr, False) for test in tests)))
        elif right.kind == "None":
            holds = self.is_none(left)
        elif alike and left.kind not in ("int", "str"):
            holds = Compare("=", left.expr, right.expr)
        return Symbol(
            "bool", equals(holds or self.either_way(), isinstance(operator, ast.In | ast.Is))
        )

    def item(self, whole: Symbol, index: Symbol) -> Symbol:
        if not whole.items or index.kind != "int":
            return Symbol()
        size = len(whole.items)
        places = (Member(index.expr, (Const(at), Const(at - size))) for at in range(size))
        return self.choice(list(zip(places, whole.items, strict=True)))

    def call(self, function: ast.expr, arguments: Sequence[Symbol]) -> Symbol:
        numeric = all(argument.numeric for argument in arguments)
        match self._names.origin(function), len(arguments):
            case "len", 1:
                return self.integer(at_least=0)
            case "bool", 1:
                return Symbol("bool", self.truth(arguments[0]))
            case "isinstance" | "callable" | "hasattr" | "any" | "all", _:
                return Symbol("bool", self.either_way())
            case "abs", 1 if numeric:
                return Symbol("int", Apply("abs", (self.number(arguments[0]),)))
            case "min" | "max" as name, count if numeric and count > 1:
                return Symbol("int", Apply(name, tuple(map(self.number, arguments))))
        return Symbol()
