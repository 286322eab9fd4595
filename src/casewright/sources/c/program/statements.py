"""Lowers the statements of one function to labels and jumps."""

import re
from functools import cached_property
from typing import Literal

from casewright.model.c_types import VoidType
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.assembly import lower_assembly
from casewright.sources.c.program.emitter import NOTHING, Emitter
from casewright.sources.c.program.expressions import ExpressionLowering
from casewright.sources.c.program.instructions import Expression, Label, Procedure
from casewright.sources.c.program.jumps import Jumps
from casewright.sources.c.program.nodes import (
    Unsupported,
    descendants,
    has_lost_initialiser,
)
from casewright.sources.c.syntax.libclang import EXPRESSION_KINDS, CursorKind, Node

_LABELS = (CursorKind.LABEL, CursorKind.CASE, CursorKind.DEFAULT)
_TYPE_DECLARATIONS = (CursorKind.STRUCT, CursorKind.UNION, CursorKind.ENUM, CursorKind.TYPEDEF)


class StatementLowering:
    def __init__(self, out: Emitter, procedure: Procedure, definition: Node) -> None:
        self._out, self._procedure, self._definition = out, procedure, definition
        self._expressions = ExpressionLowering(out, procedure.outline, self._block_value)
        self._branch, self._jumps = self._expressions.conditions.branch, Jumps(out)
        self._cases: list[list[tuple[Node, Label]]] = []
        """For each `switch` around, the labels that have been met in it."""
        self._numbers: dict[int, int] = {}
        """The number of each statement of the outline, by where it starts."""
        code = out.text.of(definition)
        for number, each in enumerate(procedure.outline.body.walk() if procedure.outline else ()):
            is_do = each.kind == "do"
            start = code.rfind("do", 0, each.blocks[0].span.start) if is_do else each.header.start
            self._numbers[start] = number

    def function(self, body: Node) -> None:
        for parameter in self._definition.parameters:
            self._expressions.evaluate_lengths(parameter)
        if "__label__" not in self._procedure.text:  # That must come first in its block.
            for variable in self._procedure.parameters:
                self._out.names.checks.declared(variable, body.start + 1)
        self._statement(body)
        self._out.emit(self._jumps.end)

    def _probe(self, kind: Literal["statement", "case"], node: Node) -> None:
        if (number := self._numbers.get(self._out.span(node).start)) is not None:
            self._out.emit(ir.StatementProbe(kind, number))

    def _start(self, node: Node) -> None:
        if node.kind in _LABELS:
            self._out.emit(label := self._jumps.labels[node.start])
            label.span = self._out.span(node)
            if node.kind != CursorKind.LABEL:
                self._cases[-1].append((node, label))
        self._probe("statement", node)

    def _statement(self, node: Node) -> None:
        self._start(node)
        match node.kind:
            case kind if kind in EXPRESSION_KINDS:
                self._expressions.discard(node)
            case CursorKind.COMPOUND | CursorKind.NULL:
                with self._jumps.scope(node):
                    for child in node.children:
                        self._statement(child)
            case CursorKind.LABEL | CursorKind.CASE | CursorKind.DEFAULT | CursorKind.ATTRIBUTED:
                self._statement(node.children[-1])
            case CursorKind.DECLARATION:
                self._declaration(node)
                self._check_layouts(node)
            case CursorKind.IF:
                self._if(*node.children)
            case CursorKind.SWITCH:
                self._switch(node)
            case CursorKind.WHILE:
                self._loop(node, test=node.children[0])
            case CursorKind.DO:
                self._do(node)
            case CursorKind.FOR:
                self._for(node)
            case CursorKind.BREAK | CursorKind.CONTINUE:
                self._jumps.leave(node)
            case CursorKind.RETURN:
                self._return(node)
            case CursorKind.GOTO:
                self._jumps.go_to(node.referenced.start)
            case CursorKind.COMPUTED_GOTO:
                self._computed_goto(node)
            case CursorKind.ASM:
                self._assembly(node)
            case _:
                raise Unsupported("a statement that is not one of C's")

    def _block_value(self, node: Node) -> Expression:
        """The value of a statement expression."""
        out, block = self._out, node.children[0]
        if isinstance(out.type_of(node), VoidType):
            self._statement(block)
            return NOTHING
        *others, last = (each for each in block.children if each.kind != CursorKind.NULL)
        with self._jumps.scope(block):
            for statement in others:
                self._statement(statement)
            while last.kind not in EXPRESSION_KINDS:  # It has labels or attributes.
                self._start(last)
                last = last.children[-1]
            return out.saved(self._expressions.value(last))

    def _declaration(self, statement: Node) -> None:
        for node in statement.children:
            if node.kind == CursorKind.TYPEDEF:
                self._expressions.evaluate_lengths(node)
            elif node.kind == CursorKind.VARIABLE:
                self._declare(node)

    def _check_layouts(self, declaration: Node) -> None:
        out = self._out
        for node in declaration.children:
            if node.kind == CursorKind.VARIABLE and not node.has_linkage:
                out.names.checks.declared(out.names.variable(node, out.owner), declaration.end)
            elif node.kind in _TYPE_DECLARATIONS:
                out.names.checks.named_type(out.types.read(node.clang_type), declaration.end)

    def _declare(self, node: Node) -> None:
        out, initialiser = self._out, node.initialiser
        variable = out.names.variable(node, out.owner)
        self._expressions.evaluate_lengths(node, initialiser)
        if variable.storage != "automatic":
            return
        if has_lost_initialiser(node, out.text):
            raise Unsupported("an initialiser that clang cannot parse")
        place = out.whole(variable, out.span(node))
        if not initialiser or variable.name in re.findall(r"\w+", out.text.of(initialiser)):
            out.emit(ir.Store(place, ir.Unknown(variable.type)))
        if initialiser:
            with self._expressions.or_unmodelled(node):
                self._expressions.initialise(place, initialiser)
        if name := out.names.attributes.argument(node, "cleanup"):
            if not isinstance(function := out.names.named(name), Procedure):
                raise Unsupported("a `cleanup` function that is declared in a block")
            self._jumps.add_cleanup(node, variable, function)

    def _return(self, node: Node) -> None:
        out, result = self._out, self._procedure.result
        for operand in node.children:
            value = self._expressions.value(operand)
            if result:
                out.store(out.whole(result), out.converted(value, result.type))
        self._jumps.leave(node)

    def _if(self, test: Node, then: Node, otherwise: Node | None = None) -> None:
        if_true, if_false, end = Label(), Label(), Label()
        self._branch(test, if_true, if_false)
        self._out.emit(if_true)
        self._statement(then)
        self._out.emit(ir.Jump(end), if_false)
        if otherwise:
            self._statement(otherwise)
        self._out.emit(end)

    def _loop(self, node: Node, test: Node | None, step: Node | None = None) -> None:
        out, body = self._out, node.children[-1]
        start, inside, next_turn, end = Label(out.span(node)), Label(), Label(), Label()
        with self._jumps.in_loop_header():
            out.emit(start)
            if test:
                self._branch(test, inside, end)
            out.emit(inside)
            with self._jumps.inside(body, end, next_turn):
                self._statement(body)
            out.emit(next_turn)
            if step:
                self._expressions.discard(step)
        out.emit(ir.Jump(start), end)

    def _do(self, node: Node) -> None:
        (body, test), start = node.children, Label(self._out.span(node))
        self._out.emit(start)
        with self._jumps.inside(body, end := Label(), next_turn := Label()):
            self._statement(body)
        self._out.emit(next_turn)
        with self._jumps.in_loop_header():
            self._branch(test, start, end)
        self._out.emit(end)

    def _for(self, node: Node) -> None:
        text, test, step = self._out.text, None, None
        with self._jumps.scope(node):
            for part in node.children[:-1]:
                if part.kind == CursorKind.DECLARATION:
                    self._declaration(part)
                elif text.code[text.previous_token(part.start) - 1] != ";":
                    self._expressions.discard(part)
                elif text.code[text.next_token(part.end)] == ";":
                    test = part
                else:
                    step = part
            self._loop(node, test, step)

    def _switch(self, node: Node) -> None:
        out, (test, body), end = self._out, node.children, Label()
        value = out.saved(self._expressions.value(test))
        self._cases.append([])
        with out.apart() as code, self._jumps.inside(body, end):
            self._statement(body)
        otherwise = node, end
        for case, label in self._cases.pop():
            if case.kind == CursorKind.DEFAULT:
                otherwise = case, label
            else:
                self._case(value, case, label)
        self._probe("case", otherwise[0])
        out.emit(ir.Jump(otherwise[1]))
        out.code += [*code, end]

    def _case(self, value: Expression, case: Node, label: Label) -> None:
        out, other, limits = self._out, Label(), case.children[:-1]
        relations: list[ir.Relation] = ["!="] if len(limits) == 1 else ["<", ">"]
        for relation, limit in zip(relations, limits, strict=True):
            constant = out.converted(self._expressions.value(limit), value.type)
            differs = ir.Compare(out.types.int, relation, value, constant, out.span(case))
            out.emit(ir.Jump(other, differs))
        self._probe("case", case)
        out.emit(ir.Jump(label), other)

    def _computed_goto(self, node: Node) -> None:
        self._expressions.discard(node.children[0])
        addresses = self._nodes_of_kind(CursorKind.LABEL_ADDRESS)
        starts = sorted({address.children[0].referenced.start for address in addresses})
        if not starts:
            raise Unsupported("a jump whose target is not in the text")
        self._jumps.go_to_any(starts[1:])
        self._jumps.go_to(starts[0])

    def _assembly(self, node: Node) -> None:
        if names := lower_assembly(self._out, self._expressions, node):
            labels = self._nodes_of_kind(CursorKind.LABEL)
            self._jumps.go_to_any([label.start for label in labels if label.name in names])

    def _nodes_of_kind(self, kind: CursorKind) -> list[Node]:
        return [node for node in self._all_nodes if node.kind == kind]

    @cached_property
    def _all_nodes(self) -> list[Node]:
        return [*descendants(self._definition)]
