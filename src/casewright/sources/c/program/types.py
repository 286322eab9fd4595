"""Reads clang's types, and says how C converts them."""

import re
from dataclasses import replace

from casewright.core.machine.numbers import MachineFloat, MachineInteger
from casewright.model.c_types import (
    BOOLEAN,
    ArrayType,
    BitField,
    CType,
    FloatType,
    FunctionType,
    IntegerType,
    Member,
    OpaqueType,
    PointerType,
    RecordLayout,
    RecordType,
    VoidType,
    qualified_like,
)
from casewright.sources.c.program.instructions import DataModel
from casewright.sources.c.syntax.libclang import CursorKind, Type

_VOID, _BOOL, _POINTER, _RECORD, _ENUM, _ATOMIC, _NULL_POINTER = 2, 3, 101, 105, 106, 177, 24
_UNSIGNED, _SIGNED, _PLAIN_CHARS, _FLOATS = range(4, 13), range(13, 21), (4, 13), (21, 22)
_WITHOUT_PROTOTYPE, _WITH_PROTOTYPE, _ARRAYS = 110, 111, (112, 114, 115)
_QUALIFIERS = re.compile(r"\b(?:const|volatile|_*restrict_*)\b\s*")
_NAME = re.compile(r"\w+(?: \w+)*")


class TypeReader:
    def __init__(self, data_model: DataModel) -> None:
        self._pointer_size, size = data_model.pointer_size, data_model.int_size
        self.int = IntegerType(size=size, name="int", machine=MachineInteger(8 * size, signed=True))
        self._types: dict[int, CType] = {}
        self._layouts: dict[int, RecordLayout] = {}

    def read(self, type: Type) -> CType:
        if type.identity not in self._types:
            canonical, name = type.canonical, _QUALIFIERS.sub("", type.spelling).strip()
            bare = self._read(type, canonical)
            self._types[type.identity] = replace(
                bare,
                name=name if _NAME.fullmatch(name) else "",
                const=bare.const or canonical.is_const,
                volatile=bare.volatile or canonical.is_volatile,
            )
        return self._types[type.identity]

    def _read(self, written: Type, type: Type) -> CType:
        kind, size = type.kind, type.size
        written = _without_typedefs(written)
        if kind == _BOOL:
            return IntegerType(size=size, machine=BOOLEAN)
        if kind in _UNSIGNED or kind in _SIGNED:
            machine = MachineInteger(8 * size, signed=kind in _SIGNED)
            return IntegerType(size=size, machine=machine, is_plain_char=kind in _PLAIN_CHARS)
        if kind in _FLOATS:
            return FloatType(size=size, machine=MachineFloat(8 * size))
        if kind in (_POINTER, _NULL_POINTER):
            target = self.read(written.pointee) if kind == _POINTER else VoidType(name="void")
            return self.pointer_to(target)
        if kind in _ARRAYS:
            whole = VoidType(const=type.is_const, volatile=type.is_volatile)
            element = qualified_like(self.read(written.element), whole)
            array = ArrayType(size=size, element=element, length=type.length)
            return qualified_like(array, element)
        if kind == _RECORD:
            return RecordType(size=size, layout=self._layout(type.unqualified))
        if kind == _ENUM:
            return self._enumeration(type)
        if kind in (_WITH_PROTOTYPE, _WITHOUT_PROTOTYPE):
            return FunctionType(
                result=self.read(written.result),
                parameters=tuple(self.decayed(self.read(each)) for each in written.parameters),
                is_variadic=kind == _WITH_PROTOTYPE and type.is_variadic,
            )
        if kind == _ATOMIC:  # Another thread may change it between any two reads.
            return replace(self.read(type.atomic_value), volatile=True)
        return VoidType() if kind == _VOID else OpaqueType(size=size)

    def _enumeration(self, type: Type) -> CType:
        integer = self.read(type.declaration.underlying_type)
        if not isinstance(integer, IntegerType):
            return OpaqueType(size=type.size)
        constants = type.declaration.children_of_kind(CursorKind.ENUM_CONSTANT)
        named = ((each.name, integer.machine.wrap(each.enumerator_value)) for each in constants)
        return replace(integer, enumerators=tuple(named), is_plain_char=False)

    def _layout(self, type: Type) -> RecordLayout:
        if type.identity not in self._layouts:
            is_union = type.declaration.kind == CursorKind.UNION
            layout = self._layouts[type.identity] = RecordLayout(is_union)
            for field in type.fields if type.size else ():
                offset, start = divmod(field.bit_offset, 8)
                bits = None if field.bit_width is None else BitField(start, field.bit_width)
                name = field.name if field.name.isidentifier() else ""
                layout.members.append(Member(name, self.read(field.clang_type), offset, bits))
        return self._layouts[type.identity]

    def pointer_to(self, target: CType) -> PointerType:
        return PointerType(size=self._pointer_size, target=target)

    def decayed(self, type: CType) -> CType:
        """The type of a parameter or a value, which is never an array or a function."""
        if isinstance(type, ArrayType):
            return replace(self.pointer_to(type.element), length=type.length)
        return self.pointer_to(type) if isinstance(type, FunctionType) else type

    def promoted(self, type: CType, bits: BitField | None = None) -> CType:
        """The type in which arithmetic on an lvalue of this type is done."""
        if not isinstance(type, IntegerType):
            return type
        width = bits.width if bits else type.machine.bits
        return self.int if width < self.int.machine.bits else type


def _without_typedefs(type: Type) -> Type:
    """A type of the canonical kind, whose parts still have their names if that is possible."""
    while (declaration := type.declaration).kind == CursorKind.TYPEDEF:
        type = declaration.underlying_type
    return type if type.kind == type.canonical.kind else type.canonical
