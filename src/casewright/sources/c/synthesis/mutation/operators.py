"""The small mistakes that can be put into a C function, and the places where they can go.

The comparisons are those that subsume all others (Kaminski, Ammann and Offutt, "Improving
logic-based testing", 2013). Their third, a constant outcome, is left to the negations.
Whatever must be a constant expression, such as a label or the size of an array, stays as it is.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from casewright.sources.c.syntax.function_text import FunctionText
from casewright.sources.c.syntax.libclang import EXPRESSION_KINDS, CursorKind, Node
from casewright.sources.c.syntax.tree import LOOPS, Function, Span

_COMPARISONS = {"<": ("<=", "!="), "<=": ("<", "=="), ">": (">=", "!="), ">=": (">", "==")}
_COMPARISONS |= {"==": ("<=", ">="), "!=": ("<", ">")}
_SAME_FROM_ZERO = {"==": "<=", "<=": "==", "!=": ">", ">": "!="}
"""What gives the same result where a number that is never negative is compared with 0."""
_LOGICAL = {"&&": "||", "||": "&&"}
_ARITHMETIC = {"+": "-", "-": "+", "*": "+", "/": "*", "%": "/", "<<": ">>", ">>": "<<"}
_ARITHMETIC |= {"&": "|", "|": "&", "^": "|"}
_LITERALS = (CursorKind.INTEGER, CursorKind.FLOAT, CursorKind.CHARACTER, CursorKind.BOOLEAN)
_WRAPPERS = (CursorKind.PARENTHESES, CursorKind.CAST, CursorKind.UNEXPOSED_EXPRESSION)
_LEFT_ALONE = (
    *(CursorKind.SIZEOF, CursorKind.ASM, CursorKind.GENERIC, CursorKind.STATEMENT_EXPRESSION),
)
_USERS = (*EXPRESSION_KINDS, CursorKind.VARIABLE, CursorKind.RETURN)
_LARGEST, _SMALLEST = (2**31 - 1, 2**63 - 1), (-(2**31), -(2**63))
"""One more, or one less, may overflow."""


class Mutation(NamedTuple):
    """An expression, and what a mistake puts in its place."""

    kind: str
    span: Span
    template: str
    """The new expression, with `{}` for each operand."""
    operands: tuple[Span, ...]
    context: Span
    """The expression itself, or for a constant the one in which it is used."""


def mutations_of(function: Function, node: Node) -> list[Mutation]:
    """The mistakes for a function, in the order of its text. Its `node` starts at offset 0."""
    finder = _Finder(function)
    found = [*finder.negations()]
    for body in node.children_of_kind(CursorKind.COMPOUND):
        found += finder.within(body, body)
    return sorted(filter(finder.can_copy, found), key=lambda m: (m.span.start, -m.span.end))


class _Finder:
    def __init__(self, function: Function) -> None:
        self._text, self._decisions = FunctionText(function.text), function.decisions
        self._constant_tests = [c.span for d in self._decisions for c in d.constants]
        loops = (each for each in function.body.walk() if each.kind in LOOPS)
        self._loop_tests = {c for loop in loops if loop.test for c in loop.test.conditions}

    def can_copy(self, mutation: Mutation) -> bool:
        """Whether its text may stand twice, which a statement expression's labels may not."""
        return "{" not in self._text.code[slice(*mutation.span)]

    def negations(self) -> Iterator[Mutation]:
        for decision in (each for each in self._decisions if not each.yields_operand):
            yield from (Mutation("negation", c, "!({})", (c,), c) for c in decision.conditions)

    def within(self, node: Node, user: Node) -> Iterator[Mutation]:
        """The mistakes in a node. `user` is the nearest around it that is more than a wrapper."""
        if self._is_constant(node):
            yield from self._other_constants(node, user)
            return
        if node.kind == CursorKind.BINARY:
            yield from self._other_operators(node)
        for child in self._evaluated_children(node):
            yield from self.within(child, user if node.kind in _WRAPPERS else node)

    def _evaluated_children(self, node: Node) -> list[Node]:
        """The children that need not be constant expressions."""
        children = node.children
        match node.kind:
            case CursorKind.VARIABLE:
                return [] if node.is_static else [*filter(None, [node.initialiser])]
            case CursorKind.DECLARATION:
                return node.children_of_kind(CursorKind.VARIABLE)
            case CursorKind.CASE | CursorKind.CAST | CursorKind.COMPOUND_LITERAL:
                return children[-1:]
            case CursorKind.UNEXPOSED_EXPRESSION:  # A conversion, or a designator and its value.
                is_whole = [*map(_span, children)] == [_span(node)]
                return children[-1:] if is_whole or self._text.of(node)[:1] in ".[" else []
            case CursorKind.CALL if self._text.of(node).startswith("__builtin_"):
                return children[1:2] if node.name == "__builtin_expect" else []
        return [] if node.kind in _LEFT_ALONE else children

    def _is_constant(self, node: Node) -> bool:
        match node.kind:
            case CursorKind.NAME:
                is_enumerator = node.referenced.kind == CursorKind.ENUM_CONSTANT
                return is_enumerator or (node.clang_type.is_const and node.number() is not None)
            case CursorKind.CAST:
                return self._is_constant(node.children[-1])
            case CursorKind.UNARY | CursorKind.BINARY:
                return all(map(self._is_constant, node.children))
            case CursorKind.PARENTHESES | CursorKind.UNEXPOSED_EXPRESSION:
                return len(node.children) == 1 and self._is_constant(node.children[0])
        return node.kind in (*_LITERALS, CursorKind.SIZEOF)

    def _other_constants(self, node: Node, user: Node) -> Iterator[Mutation]:
        span, value = _span(node), node.number()
        # A zero among initialisers may be a null pointer, which nothing but a constant can be.
        may_be_null = not value and user.kind == CursorKind.INITIALISER_LIST
        if value is None or may_be_null or not _is_number(node) or self._is_pointer_test(user):
            return
        if any(span.holds(test) or test.holds(span) for test in self._constant_tests):
            return
        context = _span(user) if user.kind in _USERS else span
        for template in _near_misses(value, node.type):
            yield Mutation("constant", span, template, (span,), context)

    def _is_pointer_test(self, node: Node) -> bool:
        is_test = node.kind == CursorKind.BINARY and self._operator(node) in ("==", "!=")
        return is_test and not all(map(_is_number, node.children))

    def _operator(self, node: Node) -> str:
        return self._text.between(*node.children)

    def _other_operators(self, node: Node) -> Iterator[Mutation]:
        operator, are_numbers = self._operator(node), all(map(_is_number, node.children))
        if operator in _LOGICAL:
            kind, others = "logical", [_LOGICAL[operator]]
        elif operator in _COMPARISONS and not self._is_pointer_test(node):
            kind, others = "comparison", self._other_comparisons(node, operator)
        elif operator in _ARITHMETIC and are_numbers:
            kind, others = "arithmetic", [_ARITHMETIC[operator]]
        else:
            return
        span, operands = _span(node), tuple(map(_span, node.children))
        yield from (Mutation(kind, span, f"{{}} {other} {{}}", operands, span) for other in others)

    def _other_comparisons(self, node: Node, operator: str) -> list[str]:
        """Those that are likely to differ. A counter does not pass the end of its loop."""
        same = {_SAME_FROM_ZERO.get(operator)} if _has_unsigned_and_zero(node) else set()
        same |= {"!="} if _span(node) in self._loop_tests else set()
        return [other for other in _COMPARISONS[operator] if other not in same]


def _near_misses(value: float, type: str) -> list[str]:
    """Templates for the values on either side of a constant. They keep its type."""
    if type.endswith(("_Bool", "bool")):
        return ["!{}"]
    if isinstance(value, int):
        return ["{} + 1"] * (value not in _LARGEST) + ["{} - 1"] * (value not in _SMALLEST)
    if not math.isfinite(value):
        return []
    size = max(min(abs(value) / 100, 1.0), abs(value) / 1e6) or 0.01
    step = repr(float(f"{size:.1g}")) + "f" * type.endswith("float")
    return [f"{{}} + {step}", f"{{}} - {step}"]


def _has_unsigned_and_zero(comparison: Node) -> bool:
    left, right = comparison.children
    while left.kind != CursorKind.CAST and left.kind in _WRAPPERS and len(left.children) == 1:
        left = left.children[0]
    return "unsigned" in left.type and right.number() == 0


def _is_number(node: Node) -> bool:
    spelling = node.type
    return not any(mark in spelling for mark in ("*", "[", "(", "_Complex", "void"))


def _span(node: Node) -> Span:
    return Span(node.start, node.end)
