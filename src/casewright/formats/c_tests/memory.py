"""Writes the statements that give a test's objects and the source's variables their values."""

from collections.abc import Iterator, Sequence, Set

from casewright.formats.c_tests.declarations import has_const_part, unqualified
from casewright.formats.c_tests.names import Scope
from casewright.formats.c_tests.values import (
    Lvalue,
    Part,
    ValuePrinter,
    has_partial_union,
    is_aggregate,
    is_zero,
    last_name,
    scalars,
    tidied,
)
from casewright.model.c_scripts import (
    Address,
    CObject,
    CValue,
    EarlierResult,
    Input,
    UnionValue,
    leaves,
)
from casewright.model.c_types import ArrayType, CType, PointerType, RecordType

_PAGE = 0x10000
"""A multiple of the page size of any host."""
_MOST_ASSIGNMENTS = 4
_ALIGNED = " __attribute__((aligned(16)))"


class MemoryWriter:
    def __init__(
        self, objects: Sequence[CObject], named: Set[str], values: ValuePrinter, scope: Scope
    ) -> None:
        """It declares the objects that are `named`, those that they point to, and registers."""
        self._values, self._scope, self._declare = values, scope, values.types.declaration
        self._objects = _targets_first(objects, named)
        self._variables = {each.name: scope.fresh(each.name) for each in self._objects}
        self._temporaries: list[str] = []
        values.hoist = self._temporary
        for each in self._objects:
            name, type = self._variables[each.name], unqualified(each.type)
            is_direct = each.storage == "automatic" or isinstance(type, ArrayType)
            values.objects[each.name] = Lvalue(name if is_direct else f"(*{name})", type)

    def with_temporaries(self, statements: Iterator[str]) -> Iterator[str]:
        """The statements, each after those that fill the temporary variables that it names."""
        for statement in statements:
            yield from (*self._temporaries, statement)
            self._temporaries.clear()

    def _temporary(self, value: CValue, type: CType, name: str) -> str:
        variable = self._scope.fresh(f"{name}_value" if name else "value")
        self._temporaries += self._cleared_and_filled(variable, type, value)
        return variable

    def _cleared_and_filled(self, name: str, type: CType, value: CValue) -> list[str]:
        """A new variable. An initialiser would leave the rest of a union's bytes unspecified."""
        variable = Lvalue(name, unqualified(type))
        return [f"{self._automatic(variable.type, name)};", *self._refilled(variable, value)]

    def _automatic(self, type: CType, name: str) -> str:
        """A declaration. If the source can tell, it has one alignment under every compiler."""
        return self._declare(type, name) + _ALIGNED * self._values.source.reads_addresses

    def _refilled(self, whole: Lvalue, value: CValue) -> Iterator[str]:
        yield f"memset({_start_of(whole)}, 0, sizeof {whole.text});"
        given = (part for part in scalars(value, whole.type) if not is_zero(part.value))
        yield from (self._store(whole, part) for part in given)

    def _store(self, whole: Lvalue, part: Part) -> str:
        target = tidied(whole.text + self._values.names.of_source(part.designator))
        value = self._values.expression(part.value, part.type, last_name(target))
        if part.type.const:
            return f"*({self._declare(unqualified(part.type), '*')})&{target} = {value};"
        return f"{target} = {value};"

    def declarations(self) -> Iterator[str]:
        """Those of the objects. A pointer that closes a cycle is assigned afterwards."""
        fixed = ((at, o.type.size) for o in self._objects if isinstance(at := o.storage, int))
        pages = {page for at, size in fixed for page in range(at - at % _PAGE, at + size, _PAGE)}
        yield from (self._values.names.own(f"map_registers(0x{at:08X}u);") for at in sorted(pages))
        later, closing = {*self._variables}, list[str]()
        for each in self._objects:
            unready = later - {each.name} if each.storage == "automatic" else later
            for part in scalars(each.value, each.type):
                if isinstance(part.value, Address) and part.value.name in unready:
                    closing.append(self._store(self._values.root(each.name), part))
            yield from self._declaration(each, _without(each.value, unready))
            later.remove(each.name)
        yield from closing

    def _declaration(self, each: CObject, value: CValue) -> list[str]:
        name, type = self._variables[each.name], unqualified(each.type)
        if each.storage == "automatic":
            if has_partial_union(value, type):
                return self._cleared_and_filled(name, type, value)
            initialiser = self._values.initialiser(value, type, each.name)
            return [f"{self._automatic(type, name)} = {initialiser};"]
        target, size = type, f"sizeof *{name}"
        if isinstance(type, ArrayType):
            target, size = type.element, f"{type.length} * {size}"
        original = self._address_of_copy(value, type, each.name)
        if each.storage == "heap":
            memory = f"{self._values.names.own('copy_to_heap')}({original}, {size})"
        else:
            memory = f"memcpy((void *)0x{each.storage:08X}u, {original}, {size})"
        return [f"{self._declare(PointerType(target=target), name)} = {memory};"]

    def _address_of_copy(self, value: CValue, type: CType, name: str) -> str:
        """The address of a compound literal, or of a temporary variable."""
        text, operator = self._values.initialiser(value, type, name), "&"
        if isinstance(type, ArrayType):
            operator = ""
        if has_partial_union(value, type):
            return operator + text
        braced = text if text.startswith("{") else f"{{{text}}}"
        return f"{operator}({self._declare(unqualified(type))}){braced}"

    def stores_of_result(self, call: int) -> Iterator[str]:
        """The assignments that put the result of a call into objects."""
        for each in self._objects:
            for part in scalars(each.value, each.type):
                if part.value == EarlierResult(call):
                    yield self._store(self._values.root(each.name), part)

    def assignment(self, given: Input) -> Iterator[str]:
        name, type, value = given
        variable, is_assignable = self._values.root(name), not has_const_part(type)
        is_record = isinstance(type, RecordType) and bool(type.name) and is_assignable
        is_sparse = is_assignable and len([*scalars(value, type)]) <= _MOST_ASSIGNMENTS
        if has_partial_union(value, type):
            yield from self._refilled(variable, value)
        elif is_record or not is_aggregate(type) or isinstance(value, EarlierResult):
            yield f"{variable.text} = {self._values.expression(value, type, name)};"
        elif is_sparse or "__typeof__" in self._declare(type):
            yield from self._refilled(variable, value)
        else:
            original = self._address_of_copy(value, type, name)
            yield f"memcpy({_start_of(variable)}, {original}, sizeof {variable.text});"


def _start_of(variable: Lvalue) -> str:
    """The address of an array or a struct, as `memset` takes it."""
    cast = "(void *)" * (variable.type.volatile or has_const_part(variable.type))
    return cast + "&" * isinstance(variable.type, RecordType) + variable.text


def _targets_first(objects: Sequence[CObject], named: Set[str]) -> list[CObject]:
    """The objects that are needed, each after those that it points to unless they point back."""
    by_name, ordered, seen = {each.name: each for each in objects}, list[CObject](), set[str]()

    def visit(name: str) -> None:
        if name in by_name and name not in seen:
            seen.add(name)
            for leaf in leaves(by_name[name].value):
                if isinstance(leaf, Address):
                    visit(leaf.name)
            ordered.append(by_name[name])

    for each in objects:
        if each.name in named or isinstance(each.storage, int):
            visit(each.name)
    return ordered


def _without(value: CValue, names: Set[str]) -> CValue:
    """A value with zeros for the results of calls, and for the addresses of these objects."""
    match value:
        case UnionValue(member, inner):
            return UnionValue(member, _without(inner, names))
        case tuple():
            return tuple(_without(each, names) for each in value)
        case EarlierResult():
            return 0
    return None if isinstance(value, Address) and value.name in names else value
