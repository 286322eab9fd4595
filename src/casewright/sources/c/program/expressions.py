"""Lowers clang's expressions. Their effects become instructions, and their values what is left."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from casewright.model.c_types import FloatType, IntegerType, VoidType
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.calls import CallLowering
from casewright.sources.c.program.conditions import ConditionLowering
from casewright.sources.c.program.emitter import NOTHING, Emitter
from casewright.sources.c.program.initialisers import InitialiserLowering
from casewright.sources.c.program.instructions import Expression, Label, Load
from casewright.sources.c.program.nodes import (
    Unsupported,
    descendants,
    expressions_in,
    is_implicit,
    is_variably_modified,
    operator_of,
)
from casewright.sources.c.program.operators import OperatorLowering
from casewright.sources.c.program.places import LVALUES, PlaceLowering
from casewright.sources.c.program.selections import selectable
from casewright.sources.c.syntax import tree
from casewright.sources.c.syntax.decisions import lacks_middle_operand
from casewright.sources.c.syntax.libclang import CursorKind, Node

_LITERALS = frozenset(CursorKind[name] for name in ("INTEGER", "FLOAT", "CHARACTER", "BOOLEAN"))
_JUMPS = frozenset(
    CursorKind[name] for name in ("GOTO", "COMPUTED_GOTO", "BREAK", "CONTINUE", "RETURN", "ASM")
)


class ExpressionLowering:
    """`block` gives the value of the statements in a statement expression."""

    def __init__(
        self, out: Emitter, outline: tree.Function | None, block: Callable[[Node], Expression]
    ) -> None:
        self._out, self._block = out, block
        self.places, self.conditions = (
            PlaceLowering(out, self),
            ConditionLowering(out, self, outline),
        )
        self._operators = OperatorLowering(out, self, self.places)
        self._calls, self._initialisers = CallLowering(out, self), InitialiserLowering(out, self)

    def value(self, node: Node) -> Expression:
        start = len(self._out.code)
        try:
            value = self._value(node)
        except Unsupported as problem:
            self._replace(node, start, problem)
            value = ir.Unknown(self._out.type_of(node))
        return self.conditions.probed(node, value)

    def discard(self, node: Node) -> None:
        self.value(node)

    def initialise(self, place: Load, node: Node) -> None:
        self._initialisers.initialise(place, node)

    @contextmanager
    def or_unmodelled(self, node: Node) -> Iterator[None]:
        """If the context finds a node unsupported, let the node do anything instead."""
        start = len(self._out.code)
        try:
            yield
        except Unsupported as problem:
            self._replace(node, start, problem)

    def _replace(self, node: Node, start: int, problem: Unsupported) -> None:
        """Put `Unmodelled` in place of the code from `start` on, unless the node can jump away."""
        out = self._out
        if any(each.kind in _JUMPS for each in descendants(node)):
            raise problem
        del out.code[start:]
        out.names.expose_names_in(node)
        out.emit(ir.Unmodelled(str(problem), out.span(node)))

    def _value(self, node: Node) -> Expression:
        out, kind = self._out, node.kind
        if kind == CursorKind.CAST or is_implicit(node):
            return self._cast(node)
        if kind in _LITERALS or (
            kind == CursorKind.NAME and node.referenced.kind == CursorKind.ENUM_CONSTANT
        ):
            return self.constant(node)
        if kind in LVALUES:
            return self.places.read(self.places.place(node))
        match kind:
            case CursorKind.PARENTHESES:
                return self.value(node.children[0])
            case CursorKind.UNARY | CursorKind.BINARY | CursorKind.COMPOUND_ASSIGNMENT:
                return self._operation(node, operator_of(node, out.text))
            case CursorKind.CALL:
                return self._calls.call(node)
            case CursorKind.CONDITIONAL:
                return self.conditions.conditional(node)
            case CursorKind.SIZEOF:
                return self._size(node)
            case CursorKind.NULL_POINTER:
                return ir.Constant(out.type_of(node), 0)
            case CursorKind.LABEL_ADDRESS:
                return ir.Unknown(out.type_of(node))
            case CursorKind.STATEMENT_EXPRESSION:
                return self._block(node)
        if lacks_middle_operand(node, out.text):
            return self.conditions.conditional_without_middle(node)
        if arms := selectable(node, out.text):
            return self._any_of(node, arms)
        return self._calls.built_in(node)

    def _operation(self, node: Node, operator: str) -> Expression:
        if node.kind == CursorKind.COMPOUND_ASSIGNMENT:
            return self._operators.compound_assignment(node, operator)
        if node.kind == CursorKind.UNARY:
            if operator == "*":
                return self.places.read(self.places.place(node))
            return self._operators.unary(node, operator)
        if operator in ("&&", "||"):
            return self.conditions.logical(node)
        if operator == ",":
            self.discard(node.children[0])
            return self.value(node.children[1])
        result = self._operators.binary(node, operator)
        self.conditions.finish_eager_decisions()
        return result

    def constant(self, node: Node) -> Expression:
        out = self._out
        match type := out.type_of(node), node.number():
            case IntegerType(machine=machine), int(number) if machine.bits <= 64:
                out.names.checks.constant(node, number := machine.wrap(number))
                return ir.Constant(type, number)
            case FloatType(), float(real):
                return ir.Constant(type, real)
        if node.kind in _LITERALS:
            return ir.Unknown(type)
        raise Unsupported("a constant that is known only at run time")

    def _size(self, node: Node) -> Expression:
        if node.number() is not None:
            return self.constant(node)
        self._discard_all(expressions_in(node))
        return self._out.saved(ir.Unknown(self._out.type_of(node)))

    def evaluate_lengths(self, node: Node, operand: Node | None = None) -> None:
        """Evaluate the lengths of arrays in a cast or a declaration, apart from its operand."""
        if len(node.children) > bool(operand) and is_variably_modified(node):
            lengths = [n for n in expressions_in(node) if not operand or n.end <= operand.start]
            types = (n for n in lengths if self._out.text.is_operand_of_typeof(n))
            skipped = [n for n in types if not is_variably_modified(n)]
            self._discard_all([n for n in lengths if n not in skipped])

    def _discard_all(self, nodes: list[Node]) -> None:
        self._out.unordered(*(partial(self.value, node) for node in nodes))

    def _cast(self, node: Node) -> Expression:
        out, operand = self._out, node.children[-1]
        self.evaluate_lengths(node, operand)
        value, type = self.value(operand), out.type_of(node)
        if isinstance(type, VoidType):
            return NOTHING
        return self._operators.converted(value, type, out.span(node))

    def _any_of(self, node: Node, arms: list[Node]) -> Expression:
        """The value of the one of some operands that the compiler selects."""
        if len(arms) == 1:
            return self.value(arms[0])
        out, end = self._out, Label()
        result = out.new_object(out.type_of(node))
        for arm in reversed(arms):
            other = Label()
            if arm is not arms[0]:
                out.emit(ir.Jump(other, out.choice()))
            if not isinstance((value := self.value(arm)).type, VoidType):
                out.store(result, out.converted(value, result.type))
            out.emit(ir.Jump(end), other)
        out.emit(end)
        return NOTHING if isinstance(result.type, VoidType) else result
