"""Writes the values of a script as C: initialisers, addresses and the expressions of checks."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import NamedTuple

from casewright.formats.c_tests import literals
from casewright.formats.c_tests.declarations import TypePrinter, are_alike, unqualified
from casewright.formats.c_tests.names import TOKEN, FileNames
from casewright.model.c_scripts import (
    RESULT,
    Address,
    CValue,
    EarlierResult,
    Expected,
    FunctionAddress,
    Text,
    UnionValue,
)
from casewright.model.c_sources import CSource
from casewright.model.c_types import (
    ArrayType,
    CType,
    FloatType,
    FunctionType,
    IntegerType,
    Member,
    PointerType,
    RecordType,
    VoidType,
    qualified_like,
)

_SHORT_ARRAY = 4
"""The most elements of an array that is written with all its zeros."""
SHOWN_RESULT = {RESULT: "result"}


class Lvalue(NamedTuple):
    """An expression that names an object, such as `motor.limits` or `(*node)`."""

    text: str
    type: CType

    def part(self, designator: str, type: CType) -> "Lvalue":
        return Lvalue(self.text + designator, qualified_like(type, self.type))


class Part(NamedTuple):
    """A member or an element of a value."""

    designator: str
    """Such as `.rpm` or `[2]`."""
    type: CType
    value: CValue


def is_zero(value: CValue) -> bool:
    """Whether an initialiser can leave the value out."""
    match value:
        case tuple():
            return all(map(is_zero, value))
        case UnionValue(member, inner):
            return member == 0 and is_zero(inner)
        case float():
            return value == 0 and math.copysign(1, value) > 0
    return not value


def parts(value: CValue, type: CType) -> Iterator[Part]:
    """The members or elements that are not zero. Those of an anonymous member count as its own."""
    if isinstance(type, ArrayType) and isinstance(value, tuple):
        elements = (Part(f"[{index}]", type.element, each) for index, each in enumerate(value))
        yield from (each for each in elements if not is_zero(each.value))
    elif isinstance(type, RecordType):
        if isinstance(value, UnionValue):
            given = [] if is_zero(value) else [(type.layout.members[value.member], value.value)]
        else:
            pairs = zip(
                type.layout.members, value if isinstance(value, tuple) else (), strict=False
            )
            given = [(member, each) for member, each in pairs if not is_zero(each)]
        for member, each in given:
            if member.name:
                yield Part(f".{member.name}", qualified_like(member.type, type), each)
            else:
                yield from parts(each, member.type)


def elements_of(value: Expected, type: ArrayType) -> tuple[CValue, ...]:
    """All the elements of an array, with the zeros that its value leaves out."""
    given = value if isinstance(value, tuple) and not isinstance(value, Text) else ()
    return given + (0,) * ((type.length or 0) - len(given))


def is_aggregate(type: CType) -> bool:
    return isinstance(type, ArrayType | RecordType)


def scalars(value: CValue, type: CType, designator: str = "") -> Iterator[Part]:
    """The scalars in a value that are not zero, each with its whole path."""
    if not is_aggregate(type):
        yield Part(designator, type, value)
    for part in parts(value, type):
        yield from scalars(part.value, part.type, designator + part.designator)


def has_partial_union(value: CValue, type: CType) -> bool:
    """Whether a union in a value is given by a member that does not fill it."""
    given = value if isinstance(value, tuple) else ()
    if isinstance(value, EarlierResult) or not isinstance(type, ArrayType | RecordType):
        return False
    if isinstance(type, ArrayType):
        return any(has_partial_union(each, type.element) for each in (*given, 0)[: type.length])
    members = type.layout.members
    if type.layout.is_union and members:
        position, inner = (value.member, value.value) if isinstance(value, UnionValue) else (0, 0)
        chosen = members[position]
        return _bits_in(chosen) < 8 * type.size or has_partial_union(inner, chosen.type)
    pairs = zip(members, chain(given, repeat(0)), strict=False)
    return any(has_partial_union(each, member.type) for member, each in pairs)


def _bits_in(member: Member) -> int:
    """The bits of a member that are not padding."""
    if member.bits:
        return member.bits.width * bool(member.name)
    if isinstance(type := member.type, ArrayType):
        return (type.length or 0) * _bits_in(member._replace(type=type.element))
    if isinstance(type, RecordType) and not type.layout.is_union:
        return sum(map(_bits_in, type.layout.members))
    return 8 * type.size


def last_name(expression: str) -> str:
    """The variable or member that an expression such as `frame->data[2]` ends in."""
    return ["", *re.findall(r"[A-Za-z_]\w*", expression)][-1]


def tidied(expression: str) -> str:
    """An expression with `p->x` for `(*p).x`, `p` for `&(*p)`, and `*p` for a lone `(*p)`."""
    expression = re.sub(r"\(\*(\w+)\)\.", r"\1->", expression)
    return re.sub(r"^\((\*\w+)\)$", r"\1", re.sub(r"&\(\*(\w+)\)$", r"\1", expression))


@dataclass(slots=True)
class ValuePrinter:
    source: CSource
    names: FileNames
    types: TypePrinter
    objects: dict[str, Lvalue] = field(default_factory=dict)
    """By their names in the script."""
    functions: Mapping[str, str] = field(default_factory=dict)
    """The name that the file gives each callback of the script."""
    results: dict[int, Lvalue] = field(default_factory=dict)
    """By the position of each call."""
    hoist: Callable[[CValue, CType, str], str] | None = None
    """Gives a variable that holds a value, for one that no initialiser sets in full."""

    def expression(self, value: CValue, type: CType, name: str = "") -> str:
        """A value where C wants an expression. `name` is the variable or member that it is for."""
        initialiser = self.initialiser(value, type, name)
        if initialiser.startswith("{"):
            return f"({self.types.declaration(unqualified(type))}){initialiser}"
        return initialiser

    def initialiser(self, value: CValue, type: CType, name: str = "") -> str:
        if self.hoist and has_partial_union(value, type):
            return self.hoist(value, type, name)
        match value, type:
            case EarlierResult(call), _:
                result = self.results[call]
                if isinstance(type, PointerType) and isinstance(result.type, PointerType):
                    return self._converted(result.text, result.type.target, type)
                return result.text
            case _, ArrayType():
                return self._array(value, type, name)
            case _, RecordType():
                return _braces(self._designated(part, name) for part in parts(value, type))
            case _, PointerType():
                return self._pointer(value, type)
            case int() | float(), FloatType():
                return literals.floating(value, type)
            case int(), IntegerType():
                return self.names.of_source(
                    literals.integer(value, type, name, self.source.notation)
                )
            case Address(), _:
                return f"({self.types.declaration(unqualified(type))}){self.address(value)}"
        return str(value or 0)

    def _designated(self, part: Part, name: str) -> str:
        value = self.initialiser(part.value, part.type, last_name(part.designator) or name)
        return f"{self.names.of_source(part.designator)} = {value}"

    def _array(self, value: CValue, type: ArrayType, name: str) -> str:
        given, elements = [*parts(value, type)], value if isinstance(value, tuple) else ()
        used = elements[: int(given[-1].designator[1:-1]) + 1] if given else ()
        if (text := self._as_text(used, type)) is not None:
            return literals.string(text)
        if given and (type.length or 0) <= _SHORT_ARRAY and not is_aggregate(type.element):
            used = elements_of(value, type)
        if len(used) > (len(given) if is_aggregate(type.element) else 2 * len(given) + 2):
            return _braces(self._designated(part, name) for part in given)
        return _braces(self.elements(used, type.element, name))

    def elements(self, values: Sequence[CValue], type: CType, name: str) -> list[str]:
        return literals.in_one_base([self.initialiser(each, type, name) for each in values])

    def _as_text(self, elements: tuple[CValue, ...], type: ArrayType) -> bytes | None:
        """The characters of an array that holds a string and its terminator."""
        element = type.element
        if not (isinstance(element, IntegerType) and element.machine.bits == 8):
            return None
        data = bytes(each % 256 for each in elements if isinstance(each, int))
        if element.enumerators or len(data) >= (type.length or 0):
            return None
        is_likely = literals.is_text(data) and not self.source.notation.characters.isdisjoint(data)
        return data if element.is_plain_char or is_likely else None

    def _pointer(self, value: CValue, type: PointerType) -> str:
        cast = f"({self.types.declaration(unqualified(type))})"
        match value:
            case Address():
                return self.address(value, type)
            case FunctionAddress(name):
                spelled = self.functions.get(name) or self.names.of_source(name)
                return spelled if self._fits(name, type.target) else cast + spelled
            case int() if value:
                return f"{cast}0x{value % (1 << 8 * type.size):X}u"
        return "NULL"

    def _fits(self, function: str, type: CType) -> bool:
        """Whether a function is a callback or has this type, and so needs no cast."""
        known, prototype = self.source.functions.get(function), self.types.prototype
        if not isinstance(type, FunctionType):
            return False
        return not known or prototype(known.type, "") == prototype(type, "")

    def address(self, address: Address, type: PointerType | None = None) -> str:
        """Such as `&motor.limits` or `buffer`, with a cast if it would not convert to `type`."""
        target = type.target if type else VoidType()
        around = [*self._around(self.root(address.name), address.offset)]
        starting = [lvalue for lvalue, rest in around if not rest]
        fitting = [lvalue for lvalue in starting if are_alike(lvalue.type, target)]
        if not starting:
            inner, rest = around[-1]
            whole, over = divmod(rest, inner.type.size or 1)
            start = tidied(f"&{inner.text}")
            text = f"((unsigned char *){start} + {rest})" if over else f"({start} + {whole})"
            return f"({self.types.declaration(unqualified(type))}){text}" if type else text
        undecayed = (each for each in starting if not isinstance(each.type, ArrayType))
        chosen = fitting[0] if fitting else next(undecayed, starting[0])
        text = chosen.text.removesuffix("[0]") if chosen.text.endswith("[0]") else f"&{chosen.text}"
        return self._converted(tidied(text), chosen.type, type) if type else tidied(text)

    def _around(self, whole: Lvalue, offset: int) -> Iterator[tuple[Lvalue, int]]:
        """The parts that hold a byte, from the outside in, each with the byte's offset in it."""
        yield whole, offset
        if isinstance(type := whole.type, ArrayType) and type.element.size:
            index, rest = divmod(offset, type.element.size)
            element = whole.part(f"[{index}]", type.element)
            is_end = index == type.length
            yield from [(element, rest)] if is_end else self._around(element, rest)
        elif isinstance(type, RecordType):
            for member in type.layout.named_members():
                rest, size = offset - member.offset, member.type.size or math.inf
                if not member.bits and 0 <= rest < size:
                    inner = whole.part(self.names.of_source(f".{member.name}"), member.type)
                    yield from self._around(inner, rest)

    def _converted(self, pointer: str, target: CType, type: PointerType) -> str:
        """A pointer to `target` as a pointer of `type`."""
        wanted = type.target
        keeps_qualifiers = wanted.const >= target.const and wanted.volatile >= target.volatile
        is_same = unqualified(target) == unqualified(wanted) or (
            isinstance(target, RecordType) and are_alike(target, wanted)
        )
        is_void = isinstance(target, VoidType) or isinstance(wanted, VoidType)
        if keeps_qualifiers and (is_same or is_void):
            return pointer
        return f"({self.types.declaration(unqualified(type))}){pointer}"

    def root(self, name: str) -> Lvalue:
        """The script's object of this name, or else the source's variable."""
        if name in self.objects:
            return self.objects[name]
        return Lvalue(self.names.of_source(name), self.source.variables.get(name, VoidType()))

    def spelled(self, expression: str, roots: Mapping[str, str]) -> str:
        """The expression of a check in the file's names. `roots` has those of calls."""
        previous = ""

        def replacement(token: re.Match[str]) -> str:
            nonlocal previous
            is_member, previous = previous in (".", "->"), token[0]
            if is_member or not token[0].isidentifier():
                return self.names.of_source(token[0])
            return roots.get(token[0]) or self.root(token[0]).text

        return tidied(TOKEN.sub(replacement, expression))


def _braces(items: Iterable[str]) -> str:
    return "{" + (", ".join(items) or "0") + "}"
