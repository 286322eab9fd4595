"""The few calls of libclang that reading one preprocessed text needs.

The package's own bindings take longer to import, and to walk a tree, than a small file takes
to compile.
"""

from __future__ import annotations

import ctypes
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import POINTER, Structure, byref, c_char_p, c_int, c_uint, c_ulong, c_void_p
from enum import IntEnum
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

_FILE = b"unit.c"
_ERROR, _INTEGER, _FLOAT, _CONTINUE = 3, 1, 2, 1
_NO_LINKAGE, _EXTERNAL_LINKAGE, _EXTERN = 1, 4, 2
_IN_MACRO = 1 << 31
_VOID, _VECTORS = 2, (113, 176)


class NoLibclang(Exception):
    """The extra `c` is not installed."""


class CursorKind(IntEnum):
    STRUCT = 2
    UNION = 3
    ENUM = 5
    ENUM_CONSTANT = 7
    FUNCTION = 8
    VARIABLE = 9
    PARAMETER = 10
    TYPEDEF = 20
    MEMBER_DESIGNATOR = 47
    UNEXPOSED_EXPRESSION = 100
    NAME = 101
    MEMBER = 102
    CALL = 103
    INTEGER = 106
    FLOAT = 107
    STRING = 109
    CHARACTER = 110
    PARENTHESES = 111
    UNARY = 112
    SUBSCRIPT = 113
    BINARY = 114
    COMPOUND_ASSIGNMENT = 115
    CONDITIONAL = 116
    CAST = 117
    COMPOUND_LITERAL = 118
    INITIALISER_LIST = 119
    LABEL_ADDRESS = 120
    STATEMENT_EXPRESSION = 121
    GENERIC = 122
    BOOLEAN = 130
    NULL_POINTER = 131
    SIZEOF = 136
    ATTRIBUTED = 200
    LABEL = 201
    COMPOUND = 202
    CASE = 203
    DEFAULT = 204
    IF = 205
    SWITCH = 206
    WHILE = 207
    DO = 208
    FOR = 209
    GOTO = 210
    COMPUTED_GOTO = 211
    CONTINUE = 212
    BREAK = 213
    RETURN = 214
    ASM = 215
    NULL = 230
    DECLARATION = 231


EXPRESSION_KINDS = range(100, 200)
ATTRIBUTE_KINDS = range(400, 500)


class _Cursor(Structure):
    _fields_ = (("kind", c_int), ("xdata", c_int), ("data", c_void_p * 3))


class _Location(Structure):
    _fields_ = (("data", c_void_p * 2), ("position", c_uint))


class _Range(Structure):
    _fields_ = (("data", c_void_p * 2), ("start", c_uint), ("end", c_uint))


class _Type(Structure):
    _fields_ = (("kind", c_int), ("data", c_void_p * 2))


class _String(Structure):
    _fields_ = (("data", c_void_p), ("flags", c_uint))


class _UnsavedFile(Structure):
    _fields_ = (("name", c_char_p), ("content", c_char_p), ("length", c_ulong))


_Visitor = ctypes.CFUNCTYPE(c_int, _Cursor, _Cursor, ctypes.py_object)
_FieldVisitor = ctypes.CFUNCTYPE(c_int, _Cursor, ctypes.py_object)
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "createIndex": (c_void_p, c_int, c_int),
    "disposeIndex": (None, c_void_p),
    "parseTranslationUnit": (
        *(c_void_p, c_void_p, c_char_p, POINTER(c_char_p), c_int),
        *(POINTER(_UnsavedFile), c_uint, c_uint),
    ),
    "disposeTranslationUnit": (None, c_void_p),
    "getTranslationUnitCursor": (_Cursor, c_void_p),
    "getFile": (c_void_p, c_void_p, c_char_p),
    "getLocationForOffset": (_Location, c_void_p, c_void_p, c_uint),
    "getFileLocation": (None, _Location, c_void_p, c_void_p, c_void_p, c_void_p),
    "Cursor_getTranslationUnit": (c_void_p, _Cursor),
    "getNumDiagnostics": (c_uint, c_void_p),
    "getDiagnostic": (c_void_p, c_void_p, c_uint),
    "getDiagnosticSeverity": (c_int, c_void_p),
    "getDiagnosticLocation": (_Location, c_void_p),
    "getDiagnosticSpelling": (_String, c_void_p),
    "visitChildren": (c_uint, _Cursor, _Visitor, ctypes.py_object),
    "getCursorExtent": (_Range, _Cursor),
    "getCursorLocation": (_Location, _Cursor),
    "getCursorReferenced": (_Cursor, _Cursor),
    "getCursorSpelling": (_String, _Cursor),
    "getCursorPrettyPrinted": (_String, _Cursor, c_void_p),
    "getCursorType": (_Type, _Cursor),
    "getCanonicalType": (_Type, _Type),
    "getTypeSpelling": (_String, _Type),
    "Cursor_hasVarDeclGlobalStorage": (c_int, _Cursor),
    "Cursor_Evaluate": (c_void_p, _Cursor),
    "EvalResult_getKind": (c_int, c_void_p),
    "EvalResult_getAsLongLong": (ctypes.c_longlong, c_void_p),
    "EvalResult_getAsDouble": (ctypes.c_double, c_void_p),
    "getCursorLinkage": (c_int, _Cursor),
    "Cursor_getStorageClass": (c_int, _Cursor),
    "Cursor_getVarDeclInitializer": (_Cursor, _Cursor),
    "Cursor_getNumArguments": (c_int, _Cursor),
    "Cursor_getArgument": (_Cursor, _Cursor, c_uint),
    "Cursor_hasAttrs": (c_uint, _Cursor),
    "getCursorSemanticParent": (_Cursor, _Cursor),
    "Cursor_isNull": (c_int, _Cursor),
    "Cursor_getOffsetOfField": (ctypes.c_longlong, _Cursor),
    "getFieldDeclBitWidth": (c_int, _Cursor),
    "getEnumConstantDeclValue": (ctypes.c_longlong, _Cursor),
    "getEnumDeclIntegerType": (_Type, _Cursor),
    "getTypedefDeclUnderlyingType": (_Type, _Cursor),
    "getTypeDeclaration": (_Cursor, _Type),
    "getUnqualifiedType": (_Type, _Type),
    "getPointeeType": (_Type, _Type),
    "getArrayElementType": (_Type, _Type),
    "getArraySize": (ctypes.c_longlong, _Type),
    "getResultType": (_Type, _Type),
    "getNumArgTypes": (c_int, _Type),
    "getArgType": (_Type, _Type, c_uint),
    "isFunctionTypeVariadic": (c_uint, _Type),
    "isConstQualifiedType": (c_uint, _Type),
    "isVolatileQualifiedType": (c_uint, _Type),
    "Type_getSizeOf": (ctypes.c_longlong, _Type),
    "Type_getValueType": (_Type, _Type),
    "Type_visitFields": (c_uint, _Type, _FieldVisitor, ctypes.py_object),
    "EvalResult_dispose": (None, c_void_p),
    "getCString": (c_char_p, _String),
    "disposeString": (None, _String),
}
"""The result and the parameters of each function, by its name after `clang_`."""


@cache
def _library() -> Any:
    if not (package := find_spec("clang")) or not package.origin:
        raise NoLibclang
    suffix = {"win32": "dll", "darwin": "dylib"}.get(sys.platform, "so")
    if not (path := Path(package.origin).parent / "native" / f"libclang.{suffix}").exists():
        raise NoLibclang
    library = ctypes.CDLL(str(path))
    for name, (result, *parameters) in _SIGNATURES.items():
        function = getattr(library, f"clang_{name}")
        function.restype, function.argtypes = result, parameters
    return library


def _text(string: _String) -> str:
    text: bytes = _library().clang_getCString(string) or b""
    _library().clang_disposeString(string)
    return text.decode(errors="replace")


def _collect(cursor: _Cursor, parent: _Cursor, found: list[_Cursor]) -> int:
    found.append(cursor)
    return _CONTINUE


_COLLECT = _Visitor(_collect)


def _position_in_text(cursor: _Cursor, location: _Location) -> int:
    """The position of a location, or of the use of the macro that has given it."""
    library, file, offset = _library(), c_void_p(), c_uint()
    library.clang_getFileLocation(location, byref(file), None, None, byref(offset))
    unit = library.clang_Cursor_getTranslationUnit(cursor)
    return int(library.clang_getLocationForOffset(unit, file, offset).position)


class Node:
    """A node of clang's tree. Its offsets count from an origin, which its children inherit."""

    __slots__ = ("_children", "_cursor", "_origin", "end", "kind", "start")

    def __init__(self, cursor: _Cursor, origin: int) -> None:
        extent = _library().clang_getCursorExtent(cursor)
        self._cursor, self._origin = cursor, origin
        self._children: list[Node] | None = None
        self.kind: int = cursor.kind
        self.start: int = extent.start - origin
        self.end: int = extent.end - origin
        if (extent.start | extent.end) & _IN_MACRO:
            ends = (_Location(extent.data, position) for position in (extent.start, extent.end))
            self.start, self.end = (_position_in_text(cursor, end) - origin for end in ends)

    def _cursors(self) -> list[_Cursor]:
        found: list[_Cursor] = []
        _library().clang_visitChildren(self._cursor, _COLLECT, found)
        return found

    @property
    def children(self) -> list[Node]:
        if self._children is None:
            self._children = [Node(cursor, self._origin) for cursor in self._cursors()]
        return self._children

    def children_of_kind(self, kind: CursorKind) -> list[Node]:
        return [Node(cursor, self._origin) for cursor in self._cursors() if cursor.kind == kind]

    def as_origin(self) -> Node:
        """This node, with offsets that count from its own start."""
        return Node(self._cursor, self._origin + self.start)

    @property
    def name(self) -> str:
        return _text(_library().clang_getCursorSpelling(self._cursor))

    @property
    def name_offset(self) -> int:
        return int(_library().clang_getCursorLocation(self._cursor).position - self._origin)

    @property
    def referenced(self) -> Node:
        """The declaration or label that it names."""
        return Node(_library().clang_getCursorReferenced(self._cursor), self._origin)

    @property
    def type(self) -> str:
        """Its type, with every `typedef` resolved."""
        library = _library()
        canonical = library.clang_getCanonicalType(library.clang_getCursorType(self._cursor))
        return _text(library.clang_getTypeSpelling(canonical))

    @property
    def clang_type(self) -> Type:
        """Its type as written. A parameter that is declared as an array has the array's."""
        return Type(_library().clang_getCursorType(self._cursor))

    @property
    def has_linkage(self) -> bool:
        return bool(_library().clang_getCursorLinkage(self._cursor) > _NO_LINKAGE)

    @property
    def has_external_linkage(self) -> bool:
        return bool(_library().clang_getCursorLinkage(self._cursor) == _EXTERNAL_LINKAGE)

    @property
    def is_extern(self) -> bool:
        return bool(_library().clang_Cursor_getStorageClass(self._cursor) == _EXTERN)

    @property
    def initialiser(self) -> Node | None:
        cursor = _library().clang_Cursor_getVarDeclInitializer(self._cursor)
        return None if _library().clang_Cursor_isNull(cursor) else Node(cursor, self._origin)

    @property
    def body(self) -> Node | None:
        """The statements of a function, if this declaration has them."""
        last = self.children[-1:] if self.kind == CursorKind.FUNCTION else []
        return next((node for node in last if node.kind == CursorKind.COMPOUND), None)

    @property
    def parameters(self) -> list[Node]:
        library = _library()
        numbers = range(library.clang_Cursor_getNumArguments(self._cursor))
        cursors = (library.clang_Cursor_getArgument(self._cursor, n) for n in numbers)
        return [Node(cursor, self._origin) for cursor in cursors]

    @property
    def attributes(self) -> list[Node]:
        if not _library().clang_Cursor_hasAttrs(self._cursor):
            return []
        return [node for node in self.children if node.kind in ATTRIBUTE_KINDS]

    @property
    def is_at_file_scope(self) -> bool:
        """Whether it is declared in no function."""
        cursor = self._cursor
        while cursor.kind in (CursorKind.STRUCT, CursorKind.UNION, CursorKind.ENUM):
            cursor = _library().clang_getCursorSemanticParent(cursor)
        return bool(cursor.kind != CursorKind.FUNCTION)

    @property
    def bit_offset(self) -> int:
        """Where a member starts in its struct."""
        return int(_library().clang_Cursor_getOffsetOfField(self._cursor))

    @property
    def bit_width(self) -> int | None:
        width: int = _library().clang_getFieldDeclBitWidth(self._cursor)
        return None if width < 0 else width

    @property
    def enumerator_value(self) -> int:
        return int(_library().clang_getEnumConstantDeclValue(self._cursor))

    @property
    def underlying_type(self) -> Type:
        """The type that a `typedef` names, or the integer that holds an enumeration."""
        if self.kind == CursorKind.TYPEDEF:
            return Type(_library().clang_getTypedefDeclUnderlyingType(self._cursor))
        return Type(_library().clang_getEnumDeclIntegerType(self._cursor))

    @property
    def is_static(self) -> bool:
        """Whether it declares a variable that outlives its block."""
        return bool(_library().clang_Cursor_hasVarDeclGlobalStorage(self._cursor) == 1)

    @property
    def declaration(self) -> str:
        """A function's heading as clang prints it, with its attributes."""
        return _text(_library().clang_getCursorPrettyPrinted(self._cursor, None)).partition("{")[0]

    @property
    def never_returns(self) -> bool:
        """Whether it declares a function as `noreturn`, in any of the three spellings."""
        if self.kind != CursorKind.FUNCTION:
            return False
        marked = re.search(r"\b_Noreturn\b|\[\[(\w+::)?_*noreturn_*\]\]", self.declaration)
        return bool(marked) or self.type.endswith("__attribute__((noreturn))")

    def folded(self) -> int | None:
        """Its value, if clang can fold it to an integer."""
        return value if isinstance(value := self.number(), int) else None

    def number(self) -> int | float | None:
        """Its value, if clang can fold it. An integer is cut to 64 bits with a sign."""
        library = _library()
        if not (result := library.clang_Cursor_Evaluate(self._cursor)):
            return None
        readers = {
            _INTEGER: library.clang_EvalResult_getAsLongLong,
            _FLOAT: library.clang_EvalResult_getAsDouble,
        }
        read = readers.get(library.clang_EvalResult_getKind(result))
        value = read(result) if read else None
        library.clang_EvalResult_dispose(result)
        return value


class Type:
    """A type in clang's tree."""

    __slots__ = ("_type", "identity", "kind")

    def __init__(self, type: _Type) -> None:
        self._type, self.kind, self.identity = type, int(type.kind), type.data[0]

    def _ask(self, question: str, *arguments: int) -> Any:
        return getattr(_library(), f"clang_{question}")(self._type, *arguments)

    @property
    def canonical(self) -> Type:
        return Type(self._ask("getCanonicalType"))

    @property
    def unqualified(self) -> Type:
        return Type(self._ask("getUnqualifiedType"))

    @property
    def spelling(self) -> str:
        return _text(self._ask("getTypeSpelling"))

    @property
    def declaration(self) -> Node:
        return Node(self._ask("getTypeDeclaration"), 0)

    @property
    def size(self) -> int:
        """In bytes, or 0 if it has none that is constant."""
        return max(int(self._ask("Type_getSizeOf")), 0)

    @property
    def is_void(self) -> bool:
        return self.canonical.kind == _VOID

    @property
    def is_vector(self) -> bool:
        return self.canonical.kind in _VECTORS

    @property
    def is_const(self) -> bool:
        return bool(self._ask("isConstQualifiedType"))

    @property
    def is_volatile(self) -> bool:
        return bool(self._ask("isVolatileQualifiedType"))

    @property
    def pointee(self) -> Type:
        return Type(self._ask("getPointeeType"))

    @property
    def element(self) -> Type:
        return Type(self._ask("getArrayElementType"))

    @property
    def length(self) -> int | None:
        length: int = self._ask("getArraySize")
        return None if length < 0 else length

    @property
    def atomic_value(self) -> Type:
        return Type(self._ask("Type_getValueType"))

    @property
    def result(self) -> Type:
        return Type(self._ask("getResultType"))

    @property
    def parameters(self) -> list[Type]:
        return [Type(self._ask("getArgType", n)) for n in range(self._ask("getNumArgTypes"))]

    @property
    def is_variadic(self) -> bool:
        return bool(self._ask("isFunctionTypeVariadic"))

    @property
    def fields(self) -> list[Node]:
        """The members of a struct or union, with the anonymous ones."""
        found: list[_Cursor] = []
        visitor = _FieldVisitor(lambda cursor, _: _collect(cursor, cursor, found))
        _library().clang_Type_visitFields(self._type, visitor, None)
        return [Node(cursor, 0) for cursor in found]


class ParseError(NamedTuple):
    offset: int
    message: str


@contextmanager
def parsed(text: bytes, arguments: Sequence[str]) -> Iterator[tuple[Node, list[ParseError]]]:
    """The tree of a preprocessed text, and its errors. The nodes last as long as the context.

    With no other file, and outside a macro, a location's position is its offset plus a constant.
    """
    library = _library()
    options = (c_char_p * len(arguments))(*(argument.encode() for argument in arguments))
    index, file = library.clang_createIndex(0, 0), _UnsavedFile(_FILE, text, len(text))
    unit = library.clang_parseTranslationUnit(
        index, _FILE, options, len(options), byref(file), 1, 0
    )
    try:
        if not unit:
            raise ValueError(f"libclang does not take the options {' '.join(arguments)}")
        start = library.clang_getLocationForOffset(unit, library.clang_getFile(unit, _FILE), 0)
        count = library.clang_getNumDiagnostics(unit)
        errors = [
            ParseError(
                library.clang_getDiagnosticLocation(diagnostic).position - start.position,
                _text(library.clang_getDiagnosticSpelling(diagnostic)),
            )
            for diagnostic in (library.clang_getDiagnostic(unit, n) for n in range(count))
            if library.clang_getDiagnosticSeverity(diagnostic) >= _ERROR
        ]
        yield Node(library.clang_getTranslationUnitCursor(unit), start.position), errors
    finally:
        library.clang_disposeTranslationUnit(unit)
        library.clang_disposeIndex(index)
