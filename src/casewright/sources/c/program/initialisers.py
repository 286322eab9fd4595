"""Lowers an initialiser to stores."""

from collections.abc import Sequence
from functools import partial

from casewright.model.c_types import ArrayType, CType, RecordType, ScalarType
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.designators import (
    Designators,
    Item,
    Path,
    initialised_members,
    is_string_for,
)
from casewright.sources.c.program.emitter import Emitter
from casewright.sources.c.program.instructions import Expression, Load
from casewright.sources.c.program.literals import string_bytes
from casewright.sources.c.program.nodes import Unsupported, bare
from casewright.sources.c.program.unordered import in_text_order
from casewright.sources.c.program.values import Values
from casewright.sources.c.syntax.libclang import Node

_MOST_PADDED_ELEMENTS = 256
"""A longer automatic array of structs with padding is taken to hold anything but its items."""


class InitialiserLowering:
    def __init__(self, out: Emitter, values: Values) -> None:
        self._out, self._values = out, values

    def initialise(self, whole: Load, node: Node) -> None:
        out, items = self._out, [*Designators(self._out).items(whole.type, node)]
        chosen: dict[Path, int] = {}
        """The member of each union that was last given a value."""
        with out.apart() as code:
            values = self._evaluated(whole, items)
        is_plain = all(isinstance(each, ir.Let) for each in in_text_order(code))
        if _overrides(items) and not (is_plain and _are_scalars(values)):
            raise Unsupported("an initialiser that overrides another")
        out.code += code
        for path, item in items:
            place = self._entered(whole, path, chosen)
            for inside in [each for each in chosen if each[: len(path)] == path] if chosen else ():
                del chosen[inside]
            if item:
                out.emit(ir.Store(place, out.converted(values[item], place.type)))
            elif path or out.owner:
                self._zero(place)

    def _evaluated(self, whole: Load, items: Sequence[Item]) -> dict[Node, Expression]:
        out, paths = self._out, {node: path for path, node in items if node}

        def value(node: Node) -> Expression:
            type = _type_at(whole.type, paths[node])
            if isinstance(type, ArrayType) and is_string_for(type, node):
                is_big_endian = out.names.program.data_model.is_big_endian
                data = string_bytes(bare(node), type, is_big_endian=is_big_endian)
                return ir.Constant(type, data)
            result = self._values.value(node)
            return out.saved(result) if out.owner and items[1:] else result

        return dict(zip(paths, out.unordered(*(partial(value, n) for n in paths)), strict=True))

    def _entered(self, place: Load, path: Path, chosen: dict[Path, int]) -> Load:
        """The part at a path. Each union on the way that changes its member starts afresh."""
        for level, index in enumerate(path):
            whole, place = place, self._part(place, index)
            is_union = isinstance(whole.type, RecordType) and whole.type.layout.is_union
            if is_union and chosen.get(path[:level]) != index:
                if index or path[:level] in chosen:
                    self._zero(whole, index)
                chosen[path[:level]] = index
        return place

    def _part(self, whole: Load, index: int) -> Load:
        out = self._out
        if isinstance(whole.type, ArrayType):
            return out.element(whole, ir.Constant(out.types.int, index), whole.span)
        return out.member(whole, initialised_members(whole.type)[index], whole.span)

    def _zero(self, place: Load, member: int = 0) -> None:
        """Give zeros to a place, or of a union to one member. Only static padding has them too."""
        out, type = self._out, place.type
        if isinstance(type, ScalarType):
            out.emit(ir.Store(place, ir.Constant(type, 0)))
        elif not type.size:
            return
        elif not out.owner or not _has_padding(type, member):
            out.emit(ir.Store(place, ir.Constant(type, b"")))
        else:
            out.emit(ir.Store(place, ir.Unknown(type)))
            for index in _parts_to_zero(type, member):
                self._zero(self._part(place, index))


def _type_at(type: CType, path: Path) -> CType:
    for index in path:
        type = (
            type.element if isinstance(type, ArrayType) else initialised_members(type)[index].type
        )
    return type


def _parts_to_zero(type: CType, member: int) -> Sequence[int]:
    if isinstance(type, ArrayType):
        return range(length if (length := type.length or 0) <= _MOST_PADDED_ELEMENTS else 0)
    every = range(len(initialised_members(type)))
    is_union = isinstance(type, RecordType) and type.layout.is_union
    return every[member : member + 1] if is_union else every


def _has_padding(type: CType, member: int = 0) -> bool:
    """Whether a type has bits that belong to no member, or in a union not to the given one."""
    if isinstance(type, ArrayType):
        return _has_padding(type.element)
    if not isinstance(type, RecordType):
        return False
    members = [initialised_members(type)[index] for index in _parts_to_zero(type, member)]
    used = sum(each.bits.width if each.bits else 8 * each.type.size for each in members)
    return used != 8 * type.size or any(_has_padding(each.type) for each in members)


def _overrides(items: Sequence[Item]) -> bool:
    """Whether an item gives a value to a part that an earlier one has given one."""
    given, around = set[Path](), set[Path]()
    for path, node in items:
        outer = [path[:length] for length in range(len(path) + 1)]
        if path in around or not given.isdisjoint(outer):
            return True
        if node:
            given.add(path)
            around.update(outer)
    return False


def _are_scalars(values: dict[Node, Expression]) -> bool:
    return all(isinstance(value.type, ScalarType) for value in values.values())
