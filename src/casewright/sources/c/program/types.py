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
VOID = VoidType(name="void")
_QUALIFIERS = re.compile(r"\b(?:const|volatile|_*restrict_*)\b\s*")
_NAME = re.compile(r"\w+(?: \w+)*")


class TypeReader:
    def __init__(self, data_model: DataModel) -> None:
        self._pointer_size, size = data_model.pointer_size, data_model.int_size
        self.int = replace(self.integer(size, signed=True), name="int")
        self.has_wide_bit_fields = False
        """Whether one that is wider than `int` has been read."""
        self.built_in_layouts: set[RecordLayout] = set()
        """Those that no text declares, as that of `va_list`."""
        self._tagged: list[Type] = []
        self._members: dict[RecordLayout, dict[str, Member]] = {}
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
            target = self._part(written.pointee, type.pointee) if kind == _POINTER else VOID
            return PointerType(size=size, target=target)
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
                has_prototype=kind == _WITH_PROTOTYPE,
            )
        if kind == _ATOMIC:  # Another thread may change it between any two reads.
            return replace(self.read(type.atomic_value), volatile=True)
        return VoidType() if kind == _VOID else OpaqueType(size=size)

    def _part(self, written: Type, canonical: Type) -> CType:
        """For the pointer that a parameter is, libclang gives the array as which it was written."""
        return self.read(written if written.canonical.kind == canonical.kind else canonical)

    def _enumeration(self, type: Type) -> CType:
        self._tagged.append(type.unqualified)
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
            self._tagged.append(type)
            if not type.declaration.end:
                self.built_in_layouts.add(layout)
            for field in type.fields:
                offset, start = divmod(field.bit_offset, 8)
                bits = None if field.bit_width is None else BitField(start, field.bit_width)
                self.has_wide_bit_fields |= bool(bits and bits.width > self.int.machine.bits)
                name = field.name if field.name.isidentifier() else ""
                layout.members.append(Member(name, self.read(field.clang_type), offset, bits))
        return self._layouts[type.identity]

    def tagged_at_file_scope(self) -> list[CType]:
        """The structs, unions and enumerations that have been read, unless a function owns them."""
        types = {each.identity: each for each in self._tagged if each.declaration.end}.values()
        return [self.read(each) for each in types if each.declaration.is_at_file_scope]

    def member(self, record: CType, name: str) -> Member | None:
        if not isinstance(record, RecordType):
            return None
        if (layout := record.layout) not in self._members:
            self._members[layout] = {member.name: member for member in layout.named_members()}
        return self._members[layout].get(name)

    def integer(self, size: int, *, signed: bool) -> IntegerType:
        return IntegerType(size=size, machine=MachineInteger(8 * size, signed=signed))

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
