"""Lowers tests to jumps, and gives each condition of the outline its probe."""

from collections import defaultdict
from collections.abc import Callable

from casewright.model.c_types import CType, IntegerType, VoidType
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.emitter import NOTHING, Emitter
from casewright.sources.c.program.instructions import Expression, Label
from casewright.sources.c.program.nodes import Unsupported, bare, is_implicit, operator_of
from casewright.sources.c.program.values import Values
from casewright.sources.c.syntax import tree
from casewright.sources.c.syntax.libclang import CursorKind, Node


class ConditionLowering:
    def __init__(self, out: Emitter, values: Values, outline: tree.Function | None) -> None:
        self._out, self._values = out, values
        self._decisions = outline.decisions if outline else []
        self._conditions = {
            span: (number, position)
            for number, decision in enumerate(self._decisions)
            for position, span in enumerate(decision.conditions)
        }
        self._waiting = defaultdict[int, list[ir.ConditionProbe]](list)
        """The probes of each decision of `&` and `|`, whose conditions come in any order."""

    def probed(self, node: Node, value: Expression) -> Expression:
        """The value of a node, after its probe if it is a condition."""
        if condition := self._condition_at(node):
            probe = ir.ConditionProbe(*condition, value := self._out.saved(value))
            if self._decisions[probe.decision].eager:
                self._waiting[probe.decision].append(probe)
            else:
                self._out.emit(probe)
        return value

    def finish_eager_decisions(self) -> None:
        """Emit the probes of those whose conditions have all been evaluated."""
        for number, probes in [*self._waiting.items()]:
            if len(probes) == len(self._decisions[number].conditions):
                self._out.emit(*self._waiting.pop(number))

    def _condition_at(self, node: Node) -> tuple[int, int] | None:
        condition = self._conditions.get(self._out.span(node))
        return condition if condition and not is_implicit(node) else None

    def branch(self, node: Node, if_true: Label, if_false: Label) -> None:
        """Evaluate a test, and jump to one of two labels."""
        operator = "" if self._condition_at(node) else operator_of(node, self._out.text)
        if node.kind == CursorKind.PARENTHESES:
            self.branch(node.children[0], if_true, if_false)
        elif operator == "!":
            self.branch(node.children[0], if_false, if_true)
        elif operator == ",":
            self._values.discard(node.children[0])
            self.branch(node.children[1], if_true, if_false)
        elif operator in ("&&", "||"):
            self._short_circuit(node, if_true, if_false)
        else:
            self._jump(self._values.value(node), if_true, if_false)

    def _short_circuit(self, node: Node, if_true: Label, if_false: Label) -> None:
        (left, right), more = node.children, Label()
        is_and = operator_of(node, self._out.text) == "&&"
        self.branch(left, *((more, if_false) if is_and else (if_true, more)))
        self._out.emit(more)
        self.branch(right, if_true, if_false)

    def _jump(self, test: Expression, if_true: Label, if_false: Label) -> None:
        if isinstance(test, ir.Constant):
            self._out.emit(ir.Jump(if_true if test.value else if_false))
        else:
            self._out.emit(ir.Jump(if_true, test), ir.Jump(if_false))

    def logical(self, node: Node) -> Expression:
        """The value of `&&` or `||`."""
        if not isinstance(type := self._out.type_of(node), IntegerType):
            raise Unsupported("a logical operator on vectors")
        if not self._out.owner:
            return self._values.constant(node)
        self._short_circuit(node, *(labels := (Label(), Label())))
        return self._joined(
            type, labels, lambda: ir.Constant(type, 1), lambda: ir.Constant(type, 0)
        )

    def conditional(self, node: Node) -> Expression:
        """The value of `a ? b : c`."""
        (test, then, otherwise), value = node.children, self._values.value
        if not self._out.owner:
            return value(then if self._static_truth(test) else otherwise)
        if test.clang_type.is_vector:
            raise Unsupported("a choice between the elements of vectors")
        self.branch(test, *(labels := (Label(), Label())))
        type = self._out.type_of(node)
        return self._joined(type, labels, lambda: value(then), lambda: value(otherwise))

    def conditional_without_middle(self, node: Node) -> Expression:
        """The value of GNU's `a ?: b`."""
        out, test, otherwise = self._out, node.children[0], node.children[-1]
        type, value = out.type_of(node), self._values.value
        if not out.owner:
            return out.converted(value(test if self._static_truth(test) else otherwise), type)
        self._jump(first := out.saved(value(test)), *(labels := (Label(), Label())))
        return self._joined(type, labels, lambda: first, lambda: value(otherwise))

    def _static_truth(self, test: Node) -> bool:
        if not isinstance(value := self._values.constant(bare(test)), ir.Constant):
            raise Unsupported("this test")
        return bool(value.value)

    def _joined(
        self, type: CType, labels: tuple[Label, Label], *arms: Callable[[], Expression]
    ) -> Expression:
        """The value of the arm to whose label a test has jumped."""
        out, result, end = self._out, self._out.new_object(type), Label()
        for label, arm in zip(labels, arms, strict=True):
            out.emit(label)
            value = arm()
            if not isinstance(type, VoidType):
                out.store(result, out.converted(value, result.type))
            out.emit(ir.Jump(end))
        out.emit(end)
        return NOTHING if isinstance(type, VoidType) else result
