"""Lowers an initialiser to stores, following its designators and the braces that it leaves out."""

import codecs
from collections.abc import Callable
from dataclasses import dataclass

from casewright.model.c_types import ArrayType, IntegerType, Member, RecordType, ScalarType
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.emitter import Emitter, Unsupported
from casewright.sources.c.program.instructions import Expression, Load
from casewright.sources.c.syntax.libclang import CursorKind, Node


@dataclass(slots=True)
class _Position:
    """The next element or member of an array, a struct or a union."""

    whole: Load
    index: int = 0

    @property
    def members(self) -> list[Member]:
        type = self.whole.type
        every = type.layout.members if isinstance(type, RecordType) else []
        return [member for member in every if member.name or not member.bits]

    @property
    def is_past_end(self) -> bool:
        if isinstance(type := self.whole.type, ArrayType):
            return type.length is not None and self.index >= type.length
        return self.index >= len(self.members)

    def advance(self) -> None:
        type = self.whole.type
        is_union = isinstance(type, RecordType) and type.layout.is_union
        self.index = len(self.members) if is_union else self.index + 1


class InitialiserLowering:
    def __init__(self, emitter: Emitter, value: Callable[[Node], Expression]) -> None:
        self._out, self._value = emitter, value

    def initialise(self, place: Load, node: Node) -> None:
        if content := _string_for(place, node):
            self._out.emit(ir.Store(place, ir.Constant(place.type, content[: place.type.size])))
        elif node.kind != CursorKind.INITIALISER_LIST:
            self._out.emit(ir.Store(place, self._out.converted(self._value(node), place.type)))
        elif isinstance(place.type, ScalarType) and not node.children:
            self._out.emit(ir.Store(place, ir.Constant(place.type, 0)))
        elif isinstance(place.type, ScalarType) or any(
            _string_for(place, child) for child in node.children[:1]
        ):
            self.initialise(place, node.children[0])
        elif isinstance(place.type, ArrayType | RecordType):
            self._out.emit(ir.Store(place, ir.Constant(place.type, b"")))
            self._fill(place, node.children)
        else:
            raise Unsupported(f"an initialiser of type `{node.type}`")

    def _fill(self, whole: Load, items: list[Node]) -> None:
        path = [_Position(whole)]
        for item in items:
            if item.kind == CursorKind.UNEXPOSED_EXPRESSION and item.type == "void":
                *designators, item = item.children
                path = self._designated(whole, designators)
            while len(path) > 1 and path[-1].is_past_end:
                path.pop()
                path[-1].advance()
            if path[-1].is_past_end:
                continue
            while self._lacks_braces(part := self._part(path[-1]), item):
                path.append(_Position(part))
            self.initialise(part, item)
            path[-1].advance()

    def _part(self, position: _Position) -> Load:
        out, whole = self._out, position.whole
        if position.is_past_end:
            raise Unsupported("an initialiser of an empty struct or array")
        if isinstance(whole.type, ArrayType):
            return out.element(whole, ir.Constant(out.types.int, position.index), whole.span)
        return out.member(whole, position.members[position.index], whole.span)

    def _lacks_braces(self, part: Load, item: Node) -> bool:
        """Whether an item is for the first element or member of a part, and not for all of it."""
        if item.kind == CursorKind.INITIALISER_LIST or _string_for(part, item):
            return False
        if isinstance(part.type, RecordType):
            given = self._out.type_of(item)
            return not isinstance(given, RecordType) or given.layout is not part.type.layout
        return isinstance(part.type, ArrayType)

    def _designated(self, whole: Load, designators: list[Node]) -> list[_Position]:
        if "..." in self._out.text.code[designators[0].start : designators[-1].end]:
            raise Unsupported("a range of designators")
        path: list[_Position] = []
        for designator in designators:
            position = _Position(self._part(path[-1]) if path else whole)
            if designator.kind == CursorKind.MEMBER_DESIGNATOR:
                field = designator.referenced
                name = field.name if field.name.isidentifier() else ""
                type = self._out.types.read(field.clang_type)
                found = (
                    n for n, m in enumerate(position.members) if (m.name, m.type) == (name, type)
                )
                index = next(found, None)
            else:
                index = designator.folded()
            if index is None:
                raise Unsupported("this designator")
            position.index = index
            path.append(position)
        return path


def _string_for(place: Load, node: Node) -> bytes | None:
    """The bytes of a string literal, if the node is one and initialises this array."""
    while node.kind == CursorKind.PARENTHESES:
        node = node.children[0]
    is_array = isinstance(place.type, ArrayType) and isinstance(place.type.element, IntegerType)
    return string_bytes(node) if is_array and node.kind == CursorKind.STRING else None


def string_bytes(literal: Node) -> bytes:
    """The bytes of a string literal, with the zero that ends it."""
    prefix, _, text = literal.name[:-1].partition('"')
    if prefix not in ("", "u8"):
        raise Unsupported("a wide string")
    return codecs.decode(text, "unicode_escape").encode("latin-1") + b"\0"
