"""Finds the part of an object that each item of an initialiser is for."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from casewright.model.c_types import ArrayType, CType, IntegerType, Member, RecordType, ScalarType
from casewright.sources.c.program.emitter import Emitter
from casewright.sources.c.program.nodes import Unsupported, bare
from casewright.sources.c.syntax.libclang import CursorKind, Node

Path = tuple[int, ...]
"""The index of an element or a member, for each level down from an object to a part of it."""


class Item(NamedTuple):
    path: Path
    node: Node | None
    """None where braces open, which give the whole part zeros."""


@dataclass(slots=True)
class _Position:
    """The next element or member of an array, a struct or a union."""

    whole: CType
    index: int = 0

    @property
    def is_past_end(self) -> bool:
        if isinstance(self.whole, ArrayType):
            return self.whole.length is not None and self.index >= self.whole.length
        return self.index >= len(initialised_members(self.whole))

    @property
    def part(self) -> CType:
        if self.is_past_end:
            raise Unsupported("an initialiser of an empty struct or array")
        if isinstance(self.whole, ArrayType):
            return self.whole.element
        return initialised_members(self.whole)[self.index].type

    def advance(self) -> None:
        is_union = isinstance(self.whole, RecordType) and self.whole.layout.is_union
        self.index = len(initialised_members(self.whole)) if is_union else self.index + 1


def initialised_members(type: CType) -> list[Member]:
    every = type.layout.members if isinstance(type, RecordType) else []
    return [member for member in every if member.name or not member.bits]


def is_string_for(type: CType, node: Node) -> bool:
    is_array = isinstance(type, ArrayType) and isinstance(type.element, IntegerType)
    return is_array and bare(node).kind == CursorKind.STRING


class Designators:
    def __init__(self, out: Emitter) -> None:
        self._out = out

    def items(self, type: CType, node: Node, path: Path = ()) -> Iterator[Item]:
        """The items in the order of the text. A range repeats its item."""
        if node.kind != CursorKind.INITIALISER_LIST:
            yield Item(path, node)
        elif (first := node.children[:1]) and (
            isinstance(type, ScalarType) or is_string_for(type, first[0])
        ):
            yield from self.items(type, first[0], path)
        elif isinstance(type, ArrayType | RecordType) or not first:
            yield Item(path, None)
            yield from self._in_braces(type, node.children, path)
        else:
            raise Unsupported(f"an initialiser of type `{node.type}`")

    def _in_braces(self, whole: CType, nodes: list[Node], path: Path) -> Iterator[Item]:
        stack = [_Position(whole)]
        for node in nodes:
            ranges: dict[int, range] = {}
            if node.kind == CursorKind.UNEXPOSED_EXPRESSION and node.clang_type.is_void:
                *designators, node = node.children
                stack, ranges = self._designated(whole, designators)
            while len(stack) > 1 and stack[-1].is_past_end:
                stack.pop()
                stack[-1].advance()
            if stack[-1].is_past_end:  # Compilers ignore what is left over.
                continue
            while self._lacks_braces(part := stack[-1].part, node):
                stack.append(_Position(part))
            paths = [path]
            for level, position in enumerate(stack):
                paths = [(*p, n) for p in paths for n in ranges.get(level, [position.index])]
            for each in paths:
                yield from self.items(part, node, each)
            stack[-1].advance()

    def _lacks_braces(self, part: CType, node: Node) -> bool:
        """Whether an item is for the first element or member of a part, and not for all of it."""
        if node.kind == CursorKind.INITIALISER_LIST or is_string_for(part, node):
            return False
        if isinstance(part, RecordType):
            given = self._out.type_of(node)
            return not isinstance(given, RecordType) or given.layout is not part.layout
        return isinstance(part, ArrayType)

    def _designated(
        self, whole: CType, designators: list[Node]
    ) -> tuple[list[_Position], dict[int, range]]:
        """The position at each level, which is the last of its range if it has one."""
        stack, ranges = list[_Position](), dict[int, range]()
        for before, designator in zip([None, *designators], designators, strict=False):
            is_member = designator.kind == CursorKind.MEMBER_DESIGNATOR
            if not is_member and before and self._out.text.between(before, designator) == "...":
                first, stack[-1].index = stack[-1].index, self._index(designator)
                ranges[len(stack) - 1] = range(first, stack[-1].index + 1)
                continue
            type = stack[-1].part if stack else whole
            index = self._member(type, designator) if is_member else self._index(designator)
            stack.append(_Position(type, index))
        return stack, ranges

    def _index(self, designator: Node) -> int:
        if (index := designator.folded()) is None:
            raise Unsupported("this designator")
        self._out.names.checks.constant(designator, index)
        return index

    def _member(self, record: CType, designator: Node) -> int:
        field = designator.referenced
        name = field.name if field.name.isidentifier() else ""
        type = self._out.types.read(field.clang_type)
        for index, member in enumerate(initialised_members(record)):
            if member.name == name and (name or member.type == type):
                return index
        raise Unsupported("this designator")
