"""Lowers lvalues."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from casewright.model.c_types import (
    ArrayType,
    FunctionType,
    PointerType,
    RecordType,
    has_volatile_part,
)
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.emitter import Emitter
from casewright.sources.c.program.instructions import Expression, Load, Variable
from casewright.sources.c.program.literals import string_bytes
from casewright.sources.c.program.nodes import (
    Unsupported,
    is_implicit,
    operator_of,
    without_parentheses,
)
from casewright.sources.c.program.selections import selectable
from casewright.sources.c.program.values import Values
from casewright.sources.c.syntax.libclang import CursorKind, Node
from casewright.sources.c.syntax.tree import Span

LVALUES = frozenset(
    CursorKind[name] for name in ("NAME", "MEMBER", "SUBSCRIPT", "STRING", "COMPOUND_LITERAL")
)
_SAME_IN_EVERY_COMPILER = ("__func__", "__FUNCTION__")


class PlaceLowering:
    def __init__(self, out: Emitter, values: Values) -> None:
        self._out, self._values = out, values

    def read(self, place: Load) -> Expression:
        """The value of an lvalue, which for an array or a function is its address."""
        if isinstance(place.type, ArrayType | FunctionType):
            return self._out.address_of(place, self._out.types.decayed(place.type))
        return self._out.saved(place) if has_volatile_part(place.type) else place

    def beside(self, node: Node, other: Callable[[], Expression]) -> tuple[Load, Expression]:
        """An lvalue and a value that are evaluated in any order."""
        places: list[Load] = []

        def address() -> Expression:
            places.append(self.place(node))
            return places[0].address

        settled, value = self._out.unordered(address, other)
        return replace(places[0], address=settled), value

    def place(self, node: Node) -> Load:
        out, span = self._out, self._out.span(node)
        match node.kind:
            case CursorKind.PARENTHESES:
                return self.place(node.children[0])
            case CursorKind.NAME:
                return self._named(node.referenced, span)
            case CursorKind.MEMBER:
                return self._member(node)
            case CursorKind.SUBSCRIPT:
                return self._element(node)
            case CursorKind.STRING:
                return self._string(node)
            case CursorKind.COMPOUND_LITERAL:
                return self._compound_literal(node)
            case CursorKind.UNARY if operator_of(node, out.text) == "*":
                return pointee(self._values.value(node.children[0]), span)
            case CursorKind.UNARY if operator_of(node, out.text) == "__extension__":
                return self.place(node.children[0])
            case _ if is_implicit(node) and node.children[0].kind == CursorKind.STRING:
                return self._string(node.children[0])
            case _ if arms := selectable(node, out.text):
                if arms[1:]:
                    raise Unsupported("a `_Generic` whose choice of lvalue is not known")
                return self.place(arms[0])
        if isinstance(type := out.type_of(node), RecordType):  # Such as the result of a call.
            out.store(place := out.new_object(type), self._values.value(node))
            return place
        raise Unsupported("this lvalue")

    def _named(self, declaration: Node, span: Span) -> Load:
        out = self._out
        if declaration.kind == CursorKind.FUNCTION:
            procedure = out.names.procedure(declaration)
            return Load(procedure.type, out.address_of_named(procedure), span)
        if declaration.kind not in (CursorKind.VARIABLE, CursorKind.PARAMETER):
            raise Unsupported("this name")
        return out.whole(out.names.variable(declaration, out.owner), span)

    def _member(self, node: Node) -> Load:
        out, span, base = self._out, self._out.span(node), node.children[0]
        while base.kind == CursorKind.MEMBER and not base.name.isidentifier():  # It is anonymous.
            base = base.children[0]
        if isinstance(out.type_of(base), PointerType):
            record = pointee(self._values.value(base), span)
        else:
            record = self.place(base)
        if not (member := out.types.member(record.type, node.name)):
            raise Unsupported("a member of a struct whose layout is not known")
        return out.member(record, member, span)

    def _element(self, node: Node) -> Load:
        out, span, (base, index) = self._out, self._out.span(node), node.children
        offset = partial(self._values.value, index)
        if array := self._array_in(base):  # Its address goes no further.
            return out.element(*self.beside(array, offset), span)
        left, right = out.unordered(partial(self._values.value, base), offset)
        return pointee(out.calculated("+", left, right, left.type, span), span)

    def _array_in(self, pointer: Node) -> Node | None:
        """The lvalue of an array, if a pointer is what it decays to."""
        if not is_implicit(pointer):
            return None
        out, inner = self._out, without_parentheses(pointer.children[0])
        type = out.types.read(inner.clang_type)
        is_plain = inner.kind in (CursorKind.NAME, CursorKind.MEMBER, CursorKind.SUBSCRIPT)
        is_decayed = isinstance(out.types.read(pointer.clang_type), PointerType)
        return inner if is_plain and isinstance(type, ArrayType) and is_decayed else None

    def _string(self, node: Node) -> Load:
        out, type = self._out, self._out.types.read(node.clang_type)
        if not isinstance(type, ArrayType):
            raise Unsupported("this string")
        is_big_endian = out.names.program.data_model.is_big_endian
        data = string_bytes(node, type, is_big_endian=is_big_endian)
        written = out.text.of(node)
        is_known = written.endswith('"') or written in _SAME_IN_EVERY_COMPILER
        type = replace(type, const=True) if is_known else replace(type, size=0, length=None)
        literal = out.whole(variable := Variable("", type, "static"), out.span(node))
        variable.initialiser = [
            ir.Store(literal, ir.Constant(type, data) if is_known else ir.Unknown(type))
        ]
        return literal

    def _compound_literal(self, node: Node) -> Load:
        out, type = self._out, self._out.types.read(node.clang_type)
        variable = Variable("", type, "automatic" if out.owner else "static", out.owner)
        if out.owner:
            self._values.initialise(out.whole(variable), node.children[-1])
        else:
            out.names.to_lower.append((variable, node.children[-1]))
        return out.whole(variable, out.span(node))


def pointee(pointer: Expression, span: Span) -> Load:
    if not isinstance(pointer.type, PointerType):
        raise Unsupported("an element of a vector")
    return Load(pointer.type.target, pointer, span)
