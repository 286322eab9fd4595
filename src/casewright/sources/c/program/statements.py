"""Lowers the statements of one function to labels and jumps."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.emitter import Emitter, Unsupported
from casewright.sources.c.program.expressions import ExpressionLowering
from casewright.sources.c.program.instructions import Label, Procedure
from casewright.sources.c.program.loops import with_loops
from casewright.sources.c.syntax.libclang import EXPRESSION_KINDS, CursorKind, Node


class StatementLowering:
    def __init__(self, out: Emitter, procedure: Procedure) -> None:
        self._out, self._procedure = out, procedure
        self._expressions = ExpressionLowering(out, procedure.outline, self._statement)
        self._end = Label()
        self._labels = defaultdict[int, Label](Label)
        """By where each starts."""
        self._breaks, self._continues = list[Label](), list[Label]()
        self._cases: list[list[tuple[Node, Label]]] = []
        """For each `switch` around, the labels that have been met in it."""
        self._numbers: dict[int, int] = {}
        """The number of each statement of the outline, by where it starts."""
        for number, each in enumerate(procedure.outline.body.walk() if procedure.outline else ()):
            is_do = each.kind == "do"
            start = procedure.text.rfind("do", 0, each.blocks[0].span.start) if is_do else 0
            self._numbers[start if is_do else each.header.start] = number

    def body(self, node: Node) -> list[ir.Instruction]:
        self._statement(node)
        return with_loops([*self._out.code, self._end])

    def _probe(self, kind: Literal["statement", "case"], node: Node) -> None:
        if (number := self._numbers.get(self._out.span(node).start)) is not None:
            self._out.emit(ir.StatementProbe(kind, number))

    def _statement(self, node: Node) -> None:
        out, children = self._out, node.children
        if node.kind in (CursorKind.LABEL, CursorKind.CASE, CursorKind.DEFAULT):
            out.emit(label := self._labels[node.start])
            label.span = out.span(node)
            if node.kind != CursorKind.LABEL:
                self._cases[-1].append((node, label))
        self._probe("statement", node)
        match node.kind:
            case CursorKind.COMPOUND | CursorKind.NULL:
                for child in children:
                    self._statement(child)
            case CursorKind.LABEL | CursorKind.CASE | CursorKind.DEFAULT | CursorKind.ATTRIBUTED:
                self._statement(children[-1])
            case CursorKind.DECLARATION:
                for child in node.children_of_kind(CursorKind.VARIABLE):
                    self._declare(child)
            case CursorKind.IF:
                self._if(*children)
            case CursorKind.SWITCH:
                self._switch(node)
            case CursorKind.WHILE:
                self._loop(node, children[1], test=children[0])
            case CursorKind.DO:
                self._do(node)
            case CursorKind.FOR:
                self._for(node)
            case CursorKind.BREAK:
                out.emit(ir.Jump(self._breaks[-1]))
            case CursorKind.CONTINUE:
                out.emit(ir.Jump(self._continues[-1]))
            case CursorKind.GOTO:
                out.emit(ir.Jump(self._labels[node.referenced.start]))
            case CursorKind.RETURN:
                self._return(children[0] if children else None)
            case kind if kind in EXPRESSION_KINDS:
                self._expressions.discard(node)
            case CursorKind.ASM if "goto" not in out.text.of(node):
                self._expressions.unmodelled(node, "inline assembly")
            case _:
                raise Unsupported("a jump whose target is not in the text")

    def _declare(self, node: Node) -> None:
        out = self._out
        variable = out.names.variable(node, out.owner)
        if variable.storage != "automatic":
            return
        place = out.whole(variable, out.span(node))
        try:
            if not variable.type.size:
                raise Unsupported("an array of variable length")
            if initialiser := node.initialiser:
                self._expressions.initialise(place, initialiser)
            else:
                out.emit(ir.Store(place, ir.Unknown(variable.type)))
        except Unsupported as problem:
            self._expressions.unmodelled(node, str(problem))
            out.emit(ir.Store(place, ir.Unknown(variable.type)))

    def _return(self, value: Node | None) -> None:
        out, result = self._out, self._procedure.result
        if value and result:
            out.store(out.whole(result), out.converted(self._expressions.value(value), result.type))
        elif value:
            self._expressions.discard(value)
        out.emit(ir.Jump(self._end))

    def _if(self, test: Node, then: Node, otherwise: Node | None = None) -> None:
        if_true, if_false, end = Label(), Label(), Label()
        self._expressions.branch(test, if_true, if_false)
        self._out.emit(if_true)
        self._statement(then)
        self._out.emit(ir.Jump(end), if_false)
        if otherwise:
            self._statement(otherwise)
        self._out.emit(end)

    @contextmanager
    def _jumping_to(self, end: Label, next_turn: Label | None = None) -> Iterator[None]:
        outer = self._breaks, self._continues
        self._breaks, self._continues = [end], [next_turn] if next_turn else self._continues
        yield
        self._breaks, self._continues = outer

    def _loop(self, node: Node, body: Node, test: Node | None, step: Node | None = None) -> None:
        out = self._out
        start, inside, next_turn, end = Label(out.span(node)), Label(), Label(), Label()
        out.emit(start)
        if test:
            self._expressions.branch(test, inside, end)
        out.emit(inside)
        with self._jumping_to(end, next_turn):
            self._statement(body)
        out.emit(next_turn)
        if step:
            self._expressions.discard(step)
        out.emit(ir.Jump(start), end)

    def _do(self, node: Node) -> None:
        start, next_turn, end = Label(self._out.span(node)), Label(), Label()
        self._out.emit(start)
        with self._jumping_to(end, next_turn):
            self._statement(node.children[0])
        self._out.emit(next_turn)
        self._expressions.branch(node.children[1], start, end)
        self._out.emit(end)

    def _for(self, node: Node) -> None:
        *parts, body = node.children
        text, test, step = self._out.text, None, None
        for part in parts:
            if text.code[text.previous_token(part.start) - 1] != ";":
                self._statement(part)
            elif text.code[text.next_token(part.end)] == ";":
                test = part
            else:
                step = part
        self._loop(node, body, test, step)

    def _switch(self, node: Node) -> None:
        out, end = self._out, Label()
        value = out.saved(self._expressions.value(node.children[0]))
        before, out.code = out.code, []
        self._cases.append([])
        with self._jumping_to(end):
            self._statement(node.children[-1])
        body, out.code, otherwise = out.code, before, (node, end)
        for case, label in self._cases.pop():
            if case.kind == CursorKind.DEFAULT:
                otherwise = case, label
                continue
            ends = [
                out.converted(self._expressions.value(n), value.type) for n in case.children[:-1]
            ]
            relations: list[ir.Relation] = ["!="] if len(ends) == 1 else ["<", ">"]
            other = Label()
            for relation, limit in zip(relations, ends, strict=True):
                differs = ir.Compare(out.types.int, relation, value, limit, out.span(case))
                out.emit(ir.Jump(other, differs))
            self._probe("case", case)
            out.emit(ir.Jump(label), other)
        self._probe("case", otherwise[0])
        out.emit(ir.Jump(otherwise[1]), *body, end)
