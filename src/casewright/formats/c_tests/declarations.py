"""Writes types and declarations as C."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from casewright.core.machine.numbers import MachineInteger
from casewright.formats.c_tests.names import FileNames
from casewright.model.c_sources import CSource
from casewright.model.c_types import (
    ArrayType,
    CType,
    FloatType,
    FunctionType,
    IntegerType,
    PointerType,
    RecordLayout,
    RecordType,
    VoidType,
)

T = TypeVar("T", bound=CType)
BYTE = IntegerType(size=1, name="unsigned char", machine=MachineInteger(8, signed=False))
_VA_LIST_TAG = "struct __va_list_tag"
"""What a `va_list` is an array of on x86-64. No source can name it."""
_INTEGER_NAMES = {1: "char", 2: "short", 4: "int", 8: "long long", 16: "__int128"}


class TypePrinter:
    def __init__(self, source: CSource, names: FileNames) -> None:
        self._source, self._names = source, names
        self._record_names: dict[RecordLayout, str] = {}

    def declaration(self, type: CType, declarator: str = "", parameters: Sequence[str] = ()) -> str:
        """Such as `int (*handler)(void)`, or a type alone. `parameters` name a function's."""
        qualifiers = "const " * type.const + "volatile " * type.volatile
        if not type.name or parameters:
            match type:
                case PointerType(target=target):
                    inner = f"*{qualifiers}{declarator}".rstrip()
                    binds_tighter = isinstance(target, ArrayType | FunctionType) and not target.name
                    return self.declaration(target, f"({inner})" if binds_tighter else inner)
                case ArrayType(element=element, length=length):
                    return self.declaration(element, f"{declarator}[{length or ''}]")
                case FunctionType(result=result):
                    return self.declaration(result, f"{declarator}({self._list(type, parameters)})")
        return f"{qualifiers}{self._specifier(type)} {declarator}".rstrip().replace(" [", "[")

    def prototype(self, type: FunctionType, name: str, parameters: Sequence[str] = ()) -> str:
        return self.declaration(replace(type, name=""), name, parameters)

    def _list(self, type: FunctionType, names: Sequence[str]) -> str:
        named = zip(type.parameters, names or [""] * len(type.parameters), strict=True)
        declared = [self.declaration(_as_declared(each), name) for each, name in named]
        return ", ".join(declared + ["..."] * type.is_variadic) or "void"

    def _specifier(self, type: CType) -> str:
        if type.name == "_Bool" and self._source.notation.has_stdbool:
            return "bool"
        if type.name == _VA_LIST_TAG:
            return "__typeof__(**(va_list *)0)"
        if type.name:
            return self._names.of_source(type.name)
        match type:
            case IntegerType(is_boolean=True):
                return "_Bool"
            case IntegerType(is_plain_char=True):
                return "char"
            case IntegerType(machine=machine):
                sign = "signed " * (type.size == 1) if machine.signed else "unsigned "
                return sign + _INTEGER_NAMES[type.size]
            case FloatType():
                return "float" if type.machine.bits == 32 else "double"
            case RecordType(layout=layout):
                self._record_names = self._record_names or self._find_record_names()
                return self._names.of_source(self._record_names.get(layout, "struct"))
        return "void" if isinstance(type, VoidType) else "long double"

    def _find_record_names(self) -> dict[RecordLayout, str]:
        """A name for each struct and union, or else `__typeof__` of an expression that has it."""
        found: dict[RecordLayout, str] = {}
        pending: list[tuple[CType, str]] = [(t, n) for n, t in self._source.variables.items()]
        pending += [(each.type, name) for name, each in self._source.functions.items()]
        for type, expression in pending:  # It grows on the way.
            if type.name:
                expression = f"(*({type.name} *)0)"
            if isinstance(type, RecordType):
                if type.layout not in found:
                    found[type.layout] = type.name or f"__typeof__({expression})"
                    members = type.layout.named_members()
                    pending += [(each.type, f"{expression}.{each.name}") for each in members]
            elif isinstance(type, PointerType | ArrayType):
                part = type.target if isinstance(type, PointerType) else type.element
                pending.append((part, f"{expression}[0]"))
            elif isinstance(type, FunctionType):
                arguments = ", ".join("0" for _ in type.parameters)
                pending.append((type.result, f"{expression}({arguments})"))
                pending += [(each, "") for each in type.parameters]
        return found


def _as_declared(parameter: CType) -> CType:
    """The array as which a parameter was declared, since GCC warns if a definition differs."""
    if isinstance(parameter, PointerType) and parameter.target.name == _VA_LIST_TAG:
        return replace(parameter, name="va_list")
    if isinstance(parameter, PointerType) and parameter.length and not parameter.name:
        return ArrayType(element=parameter.target, length=parameter.length)
    return parameter


def unqualified(type: T) -> T:
    """The type without `const` and `volatile`."""
    if not (type.const or type.volatile):
        return type
    if isinstance(type, ArrayType):
        bare = replace(type, name="", element=unqualified(type.element))
        return replace(bare, const=False, volatile=False)
    return replace(type, const=False, volatile=False)


def has_const_part(type: CType) -> bool:
    parts: Iterable[CType] = ()
    if isinstance(type, RecordType):
        parts = (member.type for member in type.layout.members)
    elif isinstance(type, ArrayType):
        parts = [type.element]
    return type.const or any(map(has_const_part, parts))


def are_alike(left: CType, right: CType) -> bool:
    """Whether two types hold the same values, whatever their names and qualifiers."""
    match left, right:
        case RecordType(), RecordType():
            return left.layout is right.layout
        case PointerType(), PointerType():
            return are_alike(left.target, right.target)
        case ArrayType(), ArrayType():
            return left.length == right.length and are_alike(left.element, right.element)
    return type(left) is type(right) and left.size == right.size
