"""Finds the decisions in clang's tree of an expression; docs/c-paths.md has the rules."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from casewright.sources.c.syntax.function_text import FunctionText, NotUnderstood, Occurrences
from casewright.sources.c.syntax.libclang import ATTRIBUTE_KINDS, CursorKind, Node
from casewright.sources.c.syntax.short_circuit import EvaluationGraph
from casewright.sources.c.syntax.tree import Constant, Decision, Span

if TYPE_CHECKING:
    from casewright.coverage.outline import Shape

_GATES = {"&&": "and", "||": "or"}
_EAGER_GATES = {"&": "and", "|": "or"}
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_OPERATORS = re.compile(r"&&|\|\||\?")
_SIGNS_OF_DECISION = re.compile(r"&&|\?|\(\s*\{|\|(?!=)|(?<=[\w)\]\"])\s*&(?!=)")
_NEVER_RUN = re.compile(r"\b(?:__attribute_*|_Alignas|alignas|_*typeof(?:_unqual)?_*)\b|\[\[")
"""What opens brackets whose expressions clang's tree may lack."""
_BOOLEAN = ("_Bool", "bool")
HINT = re.compile(r"__builtin_(expect(_with_probability)?|unpredictable)\b")
UNEVALUATED_CALL = re.compile(
    r"__builtin_(constant_p|(dynamic_)?object_size|classify_type|assume)\b"
)
_LITERAL = re.compile(r'\d[\w.]*|["\s]+|true|false')
TESTING_STATEMENTS = (CursorKind.IF, CursorKind.WHILE, CursorKind.DO, CursorKind.FOR)


def is_literal(code: str) -> bool:
    """Whether a constant has the same truth on every target."""
    return bool(_LITERAL.fullmatch(code))


def lacks_middle_operand(node: Node, text: FunctionText) -> bool:
    """Whether a node is GNU's `a ?: b`."""
    if node.kind != CursorKind.UNEXPOSED_EXPRESSION or len(children := node.children) < 2:
        return False
    return "".join(text.between(children[0], children[-1]).split()) == "?:"


def selectable_arms(generic: Node, children: list[Node], text: FunctionText) -> list[Node]:
    """The arms that a `_Generic` may have selected: libclang tells only the result's type."""
    arms = [arm for arm in children[1:] if arm.type == generic.type]
    association = re.compile(rf",\s*{re.escape(children[0].type)}\s*:\s*$")
    return [arm for arm in arms if association.search(text.code, generic.start, arm.start)] or arms


class DecisionReader:
    """Reads one function's decisions. Without `fold`, only a literal counts as a constant."""

    def __init__(self, text: FunctionText, *, fold: bool) -> None:
        self._text, self._fold = text, fold
        self._signs = Occurrences(_SIGNS_OF_DECISION, text.code)
        self._eager: dict[Node, bool] = {}
        self._operators = Occurrences(_OPERATORS, text.code)

    def require_all_in(self, whole: Span | Node, parts: Sequence[Node]) -> None:
        """Fail if some code has a `&&`, `||` or `?` in none of its parts.

        Clang drops what depends on a declaration that it could not read, and reports no error.
        """
        text = self._text
        for offset in self._operators.between(whole.start, whole.end):
            if not any(part.start <= offset < part.end for part in parts):
                openings = _NEVER_RUN.finditer(text.code, whole.start, offset)
                if not any(offset < text.closing(opening.start()) for opening in openings):
                    raise NotUnderstood

    def test_of(self, statement: Node) -> Node | None:
        """The test of an `if` or a loop, if it has one."""
        if statement.kind != CursorKind.FOR:
            return statement.children[statement.kind == CursorKind.DO]
        text = self._text
        for part in statement.children[:-1]:
            before, after = text.previous_token(part.start) - 1, text.next_token(part.end)
            if text.code[before] == text.code[after] == ";":
                return part
        return None

    def read(self, test: Node) -> list[Decision]:
        """The decision that a test is, followed by those inside its operands."""
        decision, inner = Decision(self._span(test), "T", [], []), list[Decision]()
        decision.eager = self._is_eager(self._unwrapped(test))
        decision.shape = self._shape(test, decision, inner)
        return [decision, *inner]

    def inside(self, node: Node) -> Iterator[Decision]:
        """The decisions in an expression or a declaration that can be evaluated at run time."""
        if not self._signs.within(node) or self._is_unevaluated(node):
            return
        children = node.children
        if node.kind == CursorKind.STATEMENT_EXPRESSION:
            yield from self._in_statement(children[0])
        elif self._operator(node) in _GATES and "vector" in node.type:  # It skips nothing.
            for child in children:
                yield from self.inside(child)
        elif self._operator(node) in _GATES or self._is_eager(node):
            if self._constant(node, fold=True) is None:
                yield from self.read(node)
        elif node.kind == CursorKind.CONDITIONAL:
            yield from self._in_conditional(node)
        elif lacks_middle_operand(node, self._text):
            yield from self._in_conditional_without_middle(children[0], children[-1])
        elif node.kind != CursorKind.LABEL_ADDRESS:
            self.require_all_in(node, children)
            for child in self._evaluated_children(node):
                yield from self.inside(child)

    def _in_statement(self, node: Node) -> Iterator[Decision]:
        if node.kind < CursorKind.ATTRIBUTED:
            yield from self.inside(node)
            return
        self.require_all_in(node, node.children)
        test = self.test_of(node) if node.kind in TESTING_STATEMENTS else None
        for child in node.children[-1:] if node.kind == CursorKind.CASE else node.children:
            yield from self.read(child) if child is test else self._in_statement(child)

    def _in_conditional(self, node: Node) -> Iterator[Decision]:
        if self._constant(node, fold=True) is not None:
            return  # It may stand where only a constant can, as in the length of an array.
        test, *arms = node.children
        if "vector" in test.type:
            yield from (found for child in node.children for found in self.inside(child))
            return
        decision, *inner = self.read(test)
        yield from (decision, *inner)
        fixed = None if decision.conditions else EvaluationGraph(decision).fixed_outcome
        for value, arm in zip((True, False), arms, strict=True):
            for in_arm in self.inside(arm):
                if fixed is not None and fixed != value:
                    in_arm.dead_by = decision.span
                yield in_arm

    def _in_conditional_without_middle(self, test: Node, otherwise: Node) -> Iterator[Decision]:
        if self._is_logical(bare := self._bare(test)) or self._is_eager(bare):
            yield from self.read(test)
        elif self._constant(test, fold=True) is None:
            span = self._span(test)
            yield Decision(span, 0, [span], [], yields_operand=True)
            yield from self.inside(test)
        yield from self.inside(otherwise)

    def _is_unevaluated(self, node: Node) -> bool:
        if node.kind == CursorKind.CALL:
            return bool(UNEVALUATED_CALL.match(self._text.code, node.start))
        if node.kind in ATTRIBUTE_KINDS:
            return True
        return self._gives_only_type(node) or (node.kind == CursorKind.VARIABLE and node.is_static)

    def _gives_only_type(self, node: Node) -> bool:
        """Whether it is a `sizeof`, or the operand of a `typeof`."""
        if node.kind != CursorKind.PARENTHESES:
            return node.kind == CursorKind.SIZEOF
        return self._text.is_operand_of_typeof(node)

    def _evaluated_children(self, node: Node) -> list[Node]:
        """The children that can run, each once: clang repeats some that the text has once."""
        children = [*{(child.start, child.end): child for child in node.children}.values()]
        if node.kind == CursorKind.GENERIC:
            if arms := selectable_arms(node, children, self._text):
                return arms
            raise NotUnderstood
        is_choice = self._text.code.startswith("__builtin_choose_expr", node.start)
        if is_choice and len(children) == 3 and children[0].start > node.start:
            return [children[1 if children[0].folded() else 2]]
        return children

    def _is_eager(self, node: Node) -> bool:
        """Whether a node is a `&` or `|` of truth values, none of which is constant."""
        if node not in self._eager:
            is_gate = self._operator(node) in _EAGER_GATES
            self._eager[node] = is_gate and self._joins_truth_values(node)
        return self._eager[node]

    def _joins_truth_values(self, node: Node) -> bool:
        for operand in map(self._bare, reversed(node.children)):
            is_truth_value = self._is_truth_value(operand) or operand.type.split()[-1] in _BOOLEAN
            if (
                not is_truth_value
                or self._constant(self._unwrapped(operand), fold=True) is not None
            ):
                return False
        return node.type == "int"

    def _is_truth_value(self, bare: Node) -> bool:
        """Whether an operator gives only 0 and 1, which keep their truth through any conversion."""
        if self._is_logical(bare) or self._operator(bare) in _COMPARISONS:
            return True
        return bool(self._wrapped_operand(bare)) or self._is_eager(bare)

    def _unwrapped(self, node: Node) -> Node:
        """The innermost operand whose truth a node only negates or passes on."""
        while wrapped := self._wrapped_operand(node := self._bare(node)):
            node = wrapped
        return node

    def _shape(self, node: Node, decision: Decision, inner: list[Decision]) -> Shape:
        """The shape of an operand. Its leaves go to `decision`, and what they hold to `inner`."""
        node = self._bare(node)
        operator = self._operator(node)
        gate = (_EAGER_GATES if decision.eager else _GATES).get(operator)
        if gate and (not decision.eager or self._is_eager(node)):
            left, right = (self._shape(child, decision, inner) for child in node.children)
            is_chain = isinstance(left, tuple) and left[0] == gate
            return (*left, right) if isinstance(left, tuple) and is_chain else (gate, left, right)
        if operator == "," and not decision.eager:
            inner += self.inside(node.children[0])
            return self._shape(node.children[1], decision, inner)
        if wrapped := self._wrapped_operand(node):
            shape = self._shape(wrapped, decision, inner)
            if operator not in ("!", "=="):
                return shape
            return shape[1] if isinstance(shape, tuple) and shape[0] == "not" else ("not", shape)
        if (value := self._constant(node, fold=self._fold)) is not None:
            decision.constants.append(Constant(Span(node.start, node.end), value))
            return "T" if value else "F"
        decision.conditions.append(Span(node.start, node.end))
        position = len(decision.conditions) - 1
        inner += self.inside(node)
        return position

    def _wrapped_operand(self, node: Node) -> Node | None:
        """The operand whose truth a node only negates or passes on, as a branch hint does."""
        operator = self._operator(node)
        if operator == "!":
            return node.children[0]
        if node.kind == CursorKind.CALL and HINT.match(self._text.code, node.start):
            operand = node.children[1]
        elif node.kind == CursorKind.CAST:
            operand = node.children[-1]
        elif operator in ("==", "!=") and self._text.of(self._bare(node.children[1])) == "0":
            operand = node.children[0]
        else:
            return None
        return operand if self._is_truth_value(self._bare(operand)) else None

    def _is_logical(self, node: Node) -> bool:
        return self._operator(node) in (*_GATES, "!")

    def _operator(self, node: Node) -> str:
        if node.kind == CursorKind.BINARY:
            return self._text.between(*node.children)
        return "!" if node.kind == CursorKind.UNARY and self._text.code[node.start] == "!" else ""

    def _bare(self, node: Node) -> Node:
        """A node without its parentheses and implicit conversions."""
        while node.kind in (CursorKind.PARENTHESES, CursorKind.UNEXPOSED_EXPRESSION):
            if len(children := node.children) != 1:
                break
            is_implicit = (children[0].start, children[0].end) == (node.start, node.end)
            if not is_implicit and node.kind != CursorKind.PARENTHESES:
                break
            node = children[0]
        return node

    def _span(self, node: Node) -> Span:
        bare = self._bare(node)
        return Span(bare.start, bare.end)

    def _constant(self, node: Node, *, fold: bool) -> bool | None:
        """The truth of a constant expression. A `const` variable is none, as in C itself."""
        if node.kind == CursorKind.STRING:
            return True
        if not (fold or is_literal(self._text.of(node))) or (value := node.folded()) is None:
            return None
        return bool(value) if self._names_no_object(node) else None

    def value_of(self, node: Node) -> int | None:
        """The value of an integer constant expression, if the node is one."""
        return None if self._constant(node, fold=True) is None else node.folded()

    def _names_no_object(self, node: Node) -> bool:
        if node.kind == CursorKind.NAME:
            return node.referenced.kind == CursorKind.ENUM_CONSTANT
        if node.kind == CursorKind.STATEMENT_EXPRESSION:
            return False
        operands = self._evaluated_children(node)
        return self._gives_only_type(node) or all(map(self._names_no_object, operands))
