"""Lowers calls, and the built-ins that look like calls."""

import re
from functools import partial

from casewright.model.c_types import CType, FloatType, FunctionType, IntegerType
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.emitter import Emitter
from casewright.sources.c.program.instructions import Expression, Procedure
from casewright.sources.c.program.nodes import Unsupported, bare, expressions_in
from casewright.sources.c.program.values import Values
from casewright.sources.c.syntax.decisions import HINT, UNEVALUATED_CALL
from casewright.sources.c.syntax.hidden_flow import returns_twice
from casewright.sources.c.syntax.libclang import CursorKind, Node

_CONSTANT = re.compile(r"__builtin_(offsetof|types_compatible_p|inff?|huge_valf?|nanf?)\b")
_ANY_VALUE = re.compile(r"__builtin_(va_arg|offsetof|LINE|COLUMN|FILE(_NAME)?|FUNCTION)")
_ATOMIC = re.compile(r"__(c11_)?atomic_\w+")


class CallLowering:
    def __init__(self, out: Emitter, values: Values) -> None:
        self._out, self._values = out, values

    def call(self, node: Node) -> Expression:
        out, (callee, *operands) = self._out, node.children
        type, named = out.type_of(node), bare(callee)
        if named.kind != CursorKind.NAME or named.referenced.kind != CursorKind.FUNCTION:
            pointer, *arguments = self._all(node.children)
            return out.call(pointer, arguments, type, out.span(node))
        if _CONSTANT.match(named.name):
            return self._values.constant(node)
        if UNEVALUATED_CALL.match(named.name):
            return ir.Unknown(type)
        if HINT.match(named.name):
            return out.converted(self._all(operands)[0], type)
        procedure = out.names.procedure(named.referenced)
        arguments = self._as_received(procedure, self._all(operands))
        result = out.call(out.address_of_named(procedure), arguments, type, out.span(node))
        return self._twice(node, result) if returns_twice(named.referenced) else result

    def _all(self, nodes: list[Node]) -> list[Expression]:
        return self._out.unordered(*(partial(self._values.value, node) for node in nodes))

    def _as_received(self, procedure: Procedure, arguments: list[Expression]) -> list[Expression]:
        """The arguments, narrowed where a definition in the old style has had them promoted."""
        passed = zip(arguments, procedure.type.parameters, procedure.parameters, strict=False)
        narrowed = [
            self._out.converted(argument, parameter.type)
            if promoted.size > parameter.type.size and _is_passed_as(argument.type, promoted)
            else argument
            for argument, promoted, parameter in passed
        ]
        return narrowed + arguments[len(narrowed) :]

    def _twice(self, node: Node, first: Expression) -> Expression:
        """The result of a call such as `setjmp`. Before it returns again, anything may happen."""
        out = self._out
        out.store(result := out.new_object(first.type), first)
        with out.unlikely():
            out.emit(ir.Unmodelled(f"a second return from `{node.name}`", out.span(node)))
            out.store(result, ir.Unknown(first.type))
        return result

    def built_in(self, node: Node) -> Expression:
        """The value of a built-in that has a kind of node to itself."""
        out, type, operands = self._out, self._out.type_of(node), expressions_in(node)
        name = out.text.of(node).partition("(")[0].strip()
        if _CONSTANT.fullmatch(name) and node.number() is not None:
            return self._values.constant(node)
        if _ANY_VALUE.fullmatch(name):
            self._all(operands)
            return out.saved(ir.Unknown(type))
        if _ATOMIC.fullmatch(name):
            signature = FunctionType(result=type, parameters=(), has_prototype=False)
            callee = out.address_of_named(out.names.built_in(name, signature))
            return out.call(callee, self._all(operands), type, out.span(node))
        raise Unsupported("this expression")


def _is_passed_as(given: CType, expected: CType) -> bool:
    is_number = isinstance(given, IntegerType | FloatType)
    return is_number and type(given) is type(expected) and given.size == expected.size
