"""Refuses C's `->`, `&`, `|` and `~`, which would otherwise be misread as connectives."""

import re
from collections.abc import Sequence, Set
from itertools import pairwise
from typing import assert_never

from casewright.core.diagnostics import InputError, SourceText, Span
from casewright.core.expressions import (
    Apply,
    Compare,
    Const,
    Expr,
    Gate,
    Member,
    Not,
    SpecificationNode,
    Var,
    children,
)
from casewright.core.syntax.tokens import Token, fold_lookalikes
from casewright.core.values import is_number

_MASK = re.compile(
    r"(?i:(?<![a-z])(ma?sks?|flags|bits)(?![a-z])|^bit\d*$)|Masks?(?![a-z])|_BIT\d*$"
)
CPP_CAST = re.compile(r"\b\w+_cast\s*<[\w\s:*]+>\s*\(|\w<[\w:]*(?:int[0-9]*|_t|float|double)>\(")
"""A cast or a template of C++, whose angle brackets are no comparisons."""
_DOUBTFUL_SIGN = re.compile(r"->|~|(?<!&)&(?!&)|(?<!\|)\|(?!\|)")


def is_mask_name(name: str) -> bool:
    """Whether the name suggests a word of bits, as `READY_BIT` and `irqMask` do."""
    return _MASK.search(name) is not None


def refuse_c_operators(
    expr: Expr, source: SourceText, tokens: Sequence[Token], flags: Set[str]
) -> None:
    """Raise `InputError` at a sign that C reads otherwise. `flags` are the `bool`s, case-folded."""
    if cast := CPP_CAST.search(source.text):
        message = "this is a cast or a template of C++, and no comparison"
        raise source.error(cast.span(), "syntax", message, "for a cast, give --syntax c")
    if _DOUBTFUL_SIGN.search(fold_lookalikes(source.text)):
        _COperatorCheck(source, tokens, flags).visit(expr, as_value=False)


class _COperatorCheck:
    def __init__(self, source: SourceText, tokens: Sequence[Token], flags: Set[str]) -> None:
        self._source, self._text, self._flags = source, fold_lookalikes(source.text), flags
        self._signs = {self._text[slice(*token.span)].lower() for token in tokens}

    def visit(self, expr: Expr, *, as_value: bool) -> None:
        """Check each sign in `expr`. `as_value` says that it is compared or calculated with."""
        match expr:
            case Gate("implies", (left, right)):
                self._check_arrow(left, right)
            case Gate("and" | "or" as kind, operands):
                for left, right in pairwise(operands):
                    self._check_bitwise(kind, left, right, as_value=as_value)
            case Not(operand):
                self._check_tilde(expr.span, operand, as_value=as_value)
            case Var(arguments=tuple(arguments)):
                for argument in arguments:
                    self.visit(argument, as_value=True)
        for child in children(expr):
            self.visit(child, as_value=isinstance(expr, Compare | Member | Apply))

    def _between(self, left: Expr, right: Expr) -> tuple[str, Span]:
        """The text between two operands, and where its sign is."""
        text = self._text[left.span[1] : right.span[0]]
        start = left.span[1] + len(text) - len(text.lstrip())
        return text, (start, start + len(text.strip()))

    def _may_be_number(self, expr: Expr) -> bool:
        match expr:
            case Var(name):
                return name.casefold() not in self._flags
            case Const(value):
                return is_number(value)
            case Not(operand):
                is_tilde = self._text[slice(*expr.span)].lstrip("( ").startswith("~")
                return is_tilde and self._may_be_number(operand)
            case Gate("and" | "or", operands):
                sign = self._between(operands[0], operands[1])[0].strip()
                return sign in ("&", "|") and any(map(self._may_be_number, operands))
            case Gate() | Compare() | Member():
                return False
            case _ if isinstance(expr, Apply | SpecificationNode):
                return True
            case _:
                assert_never(expr)

    def _check_arrow(self, left: Expr, right: Expr) -> None:
        between, span = self._between(left, right)
        pointer, member = _outer_leaf(left, -1), _outer_leaf(right, 0)
        if (
            between.strip() == "->"
            and not (between[0].isspace() and between[-1].isspace())
            and isinstance(pointer, Var)
            and pointer.span[1] == left.span[1]
            and self._may_be_number(pointer)
            and isinstance(member, Var)
            and self._text[right.span[0]] != "("
            and member.span[0] == right.span[0]
        ):
            message = "this '->' could be C's member access, or an implication"
            hint = (
                f"write '{pointer.name}.{member.name}' or give --syntax c for a member, "
                "or put a space on each side of '->' for an implication"
            )
            raise self._source.error(span, "ambiguous", message, hint)

    def _check_bitwise(self, kind: str, left: Expr, right: Expr, *, as_value: bool) -> None:
        between, span = self._between(left, right)
        if (sign := between.strip()) not in ("&", "|"):
            return
        # `flags & 4 != 0` parses as `flags and (4 != 0)`.
        is_tested = isinstance(right, Compare) and (
            right.left == right.right
            or (_looks_constant(right.left) and _looks_constant(right.right))
        )
        sides = left, right.left if isinstance(right, Compare) and is_tested else right
        if not all(map(self._may_be_number, sides)):
            return
        names = [node.name for side in sides if isinstance(node := _outer_leaf(side, -1), Var)]
        if (
            as_value
            or len(names) < 2
            or any(map(is_mask_name, names))
            or (
                sign == "&"
                and _looks_constant(Var(names[1]))
                and not _looks_constant(Var(names[0]))
            )
            or (isinstance(right, Compare) and right.left == right.right)
            or not self._signs.isdisjoint(("&&", "||", kind))
        ):
            raise self._bitwise_error(span, sign, kind)

    def _check_tilde(self, span: Span, operand: Expr, *, as_value: bool) -> None:
        start = self._text.find("~", span[0], operand.span[0])
        if start < 0:
            return
        # `~x == y` parses as `not (x == y)`.
        is_compared = isinstance(operand, Compare) and self._text[operand.span[0]] != "("
        if self._may_be_number(_outer_leaf(operand, 0)) and (
            is_compared or (as_value and self._may_be_number(operand))
        ):
            raise self._bitwise_error((start, start + 1), "~", "not")

    def _bitwise_error(self, span: Span, sign: str, word: str) -> InputError:
        message = f"this '{sign}' could be C's operator on bits"
        hint = f"for that, give --syntax c; for truth values, write '{word}'"
        return self._source.error(span, "ambiguous", message, hint)


def _outer_leaf(expr: Expr, side: int) -> Expr:
    """The first leaf of the tree if `side` is 0, and the last if it is -1."""
    while parts := children(expr):
        expr = parts[side]
    return expr


def _looks_constant(expr: Expr) -> bool:
    """Whether it is a number, or a name in capitals such as `READY_BIT`."""
    if isinstance(expr, Var):
        return len(expr.name) > 1 and expr.name.isupper()
    return isinstance(expr, Const) and is_number(expr.value)
