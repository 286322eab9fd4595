"""Builds the expression tree from tokens, by precedence climbing."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice, pairwise, repeat
from typing import cast

from casewright.core import limits
from casewright.core.diagnostics import InputError, SourceText, Span
from casewright.core.expressions import (
    RELATIONS,
    Apply,
    Compare,
    Connective,
    Const,
    Expr,
    Gate,
    Member,
    Not,
    Relation,
    Var,
    depth,
)
from casewright.core.operators import Arithmetic
from casewright.core.printing import PRECEDENCE, show
from casewright.core.syntax.tokens import Token
from casewright.core.values import Numeric, Value, is_number, show_value

_CLOSING = {"(": ")", "{": "}", "[": "]"}
_INFIX = {kind: level for kind, level in PRECEDENCE.items() if kind not in ("not", "negate")}
_INFIX |= dict.fromkeys((*RELATIONS, "in", "not in", "not"), PRECEDENCE["compare"])
_HINTS_AFTER = {"=": "'at most' is written '<='", "%": "'%' is the remainder; leave out units"}
_SUM = PRECEDENCE["+"]


def too_deep(source: SourceText, span: Span) -> InputError:
    message = f"the predicate is nested more than {limits.NESTING} deep"
    return source.error(span, "too-large", message, "split it into several requirements")


class TokenCursor:
    """A position in a list of tokens."""

    def __init__(self, source: SourceText, tokens: list[Token]) -> None:
        self.source = source
        self._tokens = tokens
        self._position = self._nesting = 0

    @property
    def next(self) -> Token:
        return self._tokens[self._position]

    def ahead(self, skipped: int) -> Iterator[Token]:
        """The tokens after the next `skipped`, and then the last one for ever."""
        return chain(islice(self._tokens, self._position + skipped, None), repeat(self._tokens[-1]))

    def consumed_since(self, start: Span) -> list[Token]:
        return [token for token in self._tokens[: self._position] if token.span >= start]

    def take(self) -> Token:
        self._position += 1
        return self._tokens[self._position - 1]

    def accept(self, kind: str) -> Token | None:
        """The next token, consumed, if it is of this kind."""
        return self.take() if self._tokens[self._position].kind == kind else None

    def expect(self, kind: str, wanted: str, hint: str = "") -> Token:
        if token := self.accept(kind):
            return token
        raise self.unexpected(wanted, hint)

    def unexpected(self, wanted: str, hint: str = "") -> InputError:
        actual = "the end" if self.next.kind == "end" else f"'{self.text(self.next.span)}'"
        message = f"expected {wanted}, but found {actual}"
        return self.source.error(self.next.span, "syntax", message, hint)

    def _nested(self, parse: Callable[[], Expr]) -> Expr:
        """What `parse` reads, one level deeper. Raises `InputError` if that is too deep."""
        self._nesting += 1
        if self._nesting > limits.NESTING:
            raise too_deep(self.source, self.next.span)
        expr = parse()
        self._nesting -= 1
        return expr

    def text(self, span: Span) -> str:
        return self.source.text[slice(*span)]

    def since(self, start: Span) -> Span:
        """The span from `start` to the end of the last token consumed."""
        return (start[0], self._tokens[self._position - 1].span[1])


class Parser(TokenCursor):
    def predicate(self) -> Expr:
        expr = self._expression(0)
        self.expect("end", "an operator", self._hint_after(expr))
        return expr

    def _hint_after(self, expr: Expr) -> str:
        match self.next.kind:
            case "name" if str(self.next.value).lower() == "between":
                return "write a range as 'x in 1..5'"
            case ":":
                return "write a time as one number, such as minutes"
            case "name" if self._tokens[self._position - 1].unit:
                return "write a unit with no spaces in it, and join conditions with 'and' or 'or'"
            case "name" if self.text(expr.span)[-1:].isdigit():
                return "leave out units, and write '*' to multiply"
            case "name":
                return "join conditions with 'and' or 'or'; put a name with spaces in `backticks`"
            case ",":
                return "write numbers as 1234.5, and join conditions with 'and' or 'or'"
            case ")":
                return "this bracket was never opened"
        return ""

    def _expression(self, min_precedence: int) -> Expr:
        self._nesting += 1
        if self._nesting > 2 * limits.NESTING:  # An operand in brackets costs two levels.
            raise too_deep(self.source, self.next.span)
        start = self.next.span
        left = self._operand()
        while _INFIX.get(kind := self.next.kind, -1) >= min_precedence:
            if kind in ("and", "or"):
                left = self._connected(cast(Connective, kind), left, start)
            elif kind in RELATIONS:
                left = self._comparison_chain(left)
            elif kind in ("in", "not in", "not"):
                left = self._membership(left)
            else:
                self.take()
                right = self._expression(_INFIX[kind] + (kind != "implies"))
                if _INFIX[kind] >= _SUM:
                    left = Apply(cast(Arithmetic, kind), (left, right))
                else:
                    left = Gate(cast(Connective, kind), (left, right))
            left = self._spanning(left, start)
        self._nesting -= 1
        return left

    def _spanning(self, expr: Expr, start: Span) -> Expr:
        """`expr`, with the span from `start` to the last token consumed."""
        return expr if expr.span == (span := self.since(start)) else replace(expr, span=span)

    def _connected(self, kind: Connective, first: Expr, start: Span) -> Expr:
        operands = [first]
        while self.accept(kind):
            operands.append(self._expression(PRECEDENCE[kind] + 1))
        return Gate(kind, tuple(operands), span=self.since(start))

    def _comparison_chain(self, left: Expr) -> Expr:
        """A comparison, or a chain such as `a < b <= c` as `a < b and b <= c`."""
        relations, sides = list[Relation](), [left]
        while (relation := self.next.kind) in RELATIONS:
            self.take()
            relations.append(relation)
            sides.append(self._expression(_SUM))
        pairs = pairwise(_sharing_unit(*sides) if sides[2:] else sides)
        links = [
            Compare(relation, left, right, span=(left.span[0], right.span[1]))
            for relation, (left, right) in zip(relations, pairs, strict=True)
        ]
        return links[0] if len(links) == 1 else Gate("and", tuple(links))

    def _membership(self, element: Expr) -> Expr:
        sign = self.take()
        if sign.kind == "not":
            self.expect("in", "'in'", "join conditions with 'and not' or 'or not'")
        member = replace(self._collection(element), span=self.since(element.span))
        return member if sign.kind == "in" else Not(member)

    def _collection(self, element: Expr) -> Expr:
        """The test that `element` is in the list, range or named set that comes next."""
        opening = self.next
        if opening.kind in _CLOSING:
            options = self._list(_CLOSING[self.take().kind])
            if opening.kind != "{" and len(options) == len(_numbers(*options)) == 2:
                hint = "write {a, b} for two values, or a..b for a range"
                message = "this could be two values or an interval"
                raise self.source.error(self.since(opening.span), "syntax", message, hint)
            return Member(element, _sharing_unit(*options))
        low = self._expression(_SUM)
        if self.accept(".."):
            low, high = _sharing_unit(low, self._expression(_SUM))
            span, bounds = self.since(element.span), _numbers(low, high)
            if bounds != sorted(bounds) and len(_units(low, high)) < 2:
                hint = "put the lower end first"
                raise self.source.error(span, "syntax", "the range is empty", hint)
            ends = Compare(">=", element, low, span=span), Compare("<=", element, high, span=span)
            return Gate("and", ends)
        if isinstance(low, Var):
            return Member(element, (), low.name)
        message = "expected {values}, a range or the name of a set after 'in'"
        raise self.source.error(low.span, "syntax", message)

    def _list(self, closing: str) -> tuple[Expr, ...]:
        items = []
        while not self.accept(closing):
            items.append(self._expression(0))
            if self.next.kind != closing:
                ranged = self.next.kind in ("..", ")", "]")
                hint = "write a range as 'x in 1..5', or as '0 <= x < 10'" if ranged else ""
                self.expect(",", f"',' or '{closing}'", hint)
        return tuple(items)

    def _operand(self) -> Expr:
        start = self.next.span
        expr: Expr
        if token := self.accept("name"):
            expr = self._call(token) if self.accept("(") else Var(str(token.value), span=start)
        elif token := self.accept("literal"):
            expr = _quantity(token.value, token.unit, start)
        elif self.accept("not"):
            expr = Not(self._expression(PRECEDENCE["not"]), span=self.since(start))
        elif self.accept("-"):
            expr = _negated(self._expression(PRECEDENCE["negate"]))
        elif self.accept("+"):
            expr = self._expression(PRECEDENCE["negate"])
        elif self.accept("("):
            expr = self._expression(0)
            if not self.accept(")"):
                raise self.unexpected("')'", self._hint_after(expr))
        else:
            before = self._tokens[self._position - 1].kind
            is_shift = before in ("<", ">") and self.next.kind == before
            hint = "for C's shifts, give --syntax c" if is_shift else _HINTS_AFTER.get(before, "")
            raise self.unexpected("a name, a value or '('", hint)
        while self.accept("prime"):
            expr = Not(expr)
        return self._spanning(expr, start)

    def _call(self, name: Token) -> Expr:
        arguments = self._list(")")
        function, span = str(name.value).lower(), self.since(name.span)
        if function not in ("abs", "min", "max"):
            if any(depth(argument) > limits.NESTING for argument in arguments):
                raise too_deep(self.source, span)
            return Var(f"{name.value}({', '.join(map(show, arguments))})", arguments)
        if len(arguments) != 1 if function == "abs" else len(arguments) < 2:
            wanted = "one number" if function == "abs" else "two numbers or more"
            raise self.source.error(span, "syntax", f"{function} takes {wanted}")
        return Apply(cast(Arithmetic, function), arguments)


def _numbers(*exprs: Expr) -> list[Numeric]:
    """The values of those expressions that are numerals."""
    return [expr.value for expr in exprs if isinstance(expr, Const) and is_number(expr.value)]


def _negated(expr: Expr) -> Expr:
    if isinstance(expr, Const) and is_number(expr.value):
        return _quantity(-expr.value, expr.unit, expr.span)
    return Apply("negate", (expr,))


def _quantity(value: Value, unit: str, span: Span) -> Const:
    """A literal. One with a unit keeps its text as a name, to be shown by once it is converted."""
    return Const(value, name=f"{show_value(value)} {unit}" if unit else None, unit=unit, span=span)


def _units(*exprs: Expr) -> set[str]:
    return {expr.unit for expr in exprs if isinstance(expr, Const) and expr.unit}


def _sharing_unit(*exprs: Expr) -> tuple[Expr, ...]:
    """The ends of a range or the items of a list. In `10..20 km/h`, the unit is of both."""
    if len(units := _units(*exprs)) != 1:
        return exprs
    [unit] = units
    return tuple(
        _quantity(expr.value, unit, expr.span)
        if isinstance(expr, Const) and is_number(expr.value)
        else expr
        for expr in exprs
    )
