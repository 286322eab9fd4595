"""Writes the statements of one test: its objects, its stubs' calls, its calls and checks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from casewright.formats.c_tests import layout
from casewright.formats.c_tests.assertions import Assertions, operand, single_checks
from casewright.formats.c_tests.call_queue import QueuedCall, earliest_calls
from casewright.formats.c_tests.declarations import has_const_part, unqualified
from casewright.formats.c_tests.names import Scope
from casewright.formats.c_tests.stubs import StubWriter
from casewright.formats.c_tests.values import (
    SHOWN_RESULT,
    Lvalue,
    ValuePrinter,
    elements_of,
    is_aggregate,
    last_name,
    scalars,
    tidied,
)
from casewright.model.c_scripts import (
    RESULT,
    Address,
    AnyAddress,
    CCall,
    Check,
    CObject,
    CScript,
    CValue,
    EarlierResult,
    Input,
    Text,
    UnionValue,
    leaves,
    reused_results,
)
from casewright.model.c_types import (
    ArrayType,
    CType,
    IntegerType,
    PointerType,
    RecordType,
    VoidType,
)

_PAGE = 0x10000
"""A multiple of the page size of any host."""
_MOST_ASSIGNMENTS = 4


class BodyWriter:
    def __init__(self, script: CScript, values: ValuePrinter, assertions: Assertions) -> None:
        self._script, self._values, self._assertions = script, values, assertions
        self._scope = Scope(values.names.scope.taken)
        self._own, self._declare = values.names.own, values.types.declaration
        self._variables = {each.name: self._scope.fresh(each.name) for each in script.objects}
        for each in script.objects:
            name, type = self._variables[each.name], unqualified(each.type)
            is_direct = each.storage == "automatic" or isinstance(type, ArrayType)
            values.objects[each.name] = Lvalue(name if is_direct else f"(*{name})", type)

    def statements(
        self, queued: Sequence[QueuedCall], stubs: Mapping[str, StubWriter]
    ) -> list[str]:
        script, values = self._script, self._values
        reused = reused_results(script)
        groups, due = [[*self._objects()]], [*zip(queued, earliest_calls(queued), strict=True)]
        allowance = [self._own("allow_other_calls();")] * (
            script.stub_calls is None and bool(stubs)
        )
        for position, call in enumerate(script.calls):
            now = (each for each, earliest in due if earliest == position)
            queueing = [stubs[each.stub.name].queueing(each, values) for each in now]
            groups.append(queueing + allowance * (position == 0))
            groups.append([*self._call(position, call, is_reused=position in reused)])
        return layout.paragraphs(*_joined(groups))

    # Objects

    def _objects(self) -> Iterator[str]:
        """Their declarations. A pointer that closes a cycle is assigned afterwards."""
        yield from self._register_pages()
        declared, closing = set[str](), list[str]()
        for each in _targets_first(self._script.objects):
            declared |= {each.name} if each.storage == "automatic" else set()
            later = {*self._variables} - declared
            for part in scalars(each.value, each.type):
                if isinstance(part.value, Address) and part.value.name in later:
                    closing.append(self._store(each, part.designator, part.type, part.value))
            yield self._declaration(each, _without(each.value, later))
            declared.add(each.name)
        yield from closing

    def _register_pages(self) -> Iterator[str]:
        fixed = (
            (at, o.type.size) for o in self._script.objects if isinstance(at := o.storage, int)
        )
        pages = {page for at, size in fixed for page in range(at - at % _PAGE, at + size, _PAGE)}
        return (self._own(f"map_registers(0x{page:08X}u);") for page in sorted(pages))

    def _declaration(self, each: CObject, value: CValue) -> str:
        name, type = self._variables[each.name], unqualified(each.type)
        initialiser = self._values.initialiser(value, type, each.name)
        if each.storage == "automatic":
            return f"{self._declare(type, name)} = {initialiser};"
        is_array = isinstance(type, ArrayType)
        pointer = PointerType(target=type.element if isinstance(type, ArrayType) else type)
        size = (
            f"{type.length} * sizeof *{name}" if isinstance(type, ArrayType) else f"sizeof *{name}"
        )
        original = "&" * (not is_array) + self._literal(type, initialiser)
        if each.storage == "heap":
            memory = f"{self._own('copy_to_heap')}({original}, {size})"
        else:
            memory = f"memcpy((void *)0x{each.storage:08X}u, {original}, {size})"
        return f"{self._declare(pointer, name)} = {memory};"

    def _literal(self, type: CType, initialiser: str) -> str:
        """A compound literal, even of a scalar or a string."""
        braced = initialiser if initialiser.startswith("{") else f"{{{initialiser}}}"
        return f"({self._declare(unqualified(type))}){braced}"

    def _store(self, owner: CObject, designator: str, type: CType, value: CValue) -> str:
        target = tidied(
            self._values.root(owner.name).text + self._values.names.of_source(designator)
        )
        if type.const:
            target = f"*({self._declare(unqualified(type), '*')})&{target}"
        return f"{target} = {self._values.expression(value, type)};"

    # Calls

    def _call(self, position: int, call: CCall, *, is_reused: bool) -> Iterator[str]:
        for assignment in call.assignments:
            yield from self._assignment(assignment)
        arguments = ", ".join(self._argument(call, at) for at in range(len(call.arguments)))
        text = f"{self._values.names.of_source(call.function)}({arguments})"
        discarded = "(void)" * (not isinstance(call.type.result, VoidType)) + f"{text};"
        checks = [each for check in call.checks for each in single_checks(check)]
        of_result = [each for each in checks if RESULT in _roots(each.expression)]
        needs_result = is_reused or bool(of_result)
        yield from self._repeated(discarded, call.repeats - needs_result)
        roots = {}
        is_simple = [each.expression for each in of_result] == [RESULT] and not is_reused
        if is_simple and not isinstance(of_result[0].type, ArrayType):
            roots[RESULT] = text
            checks = of_result + [each for each in checks if each is not of_result[0]]
        elif needs_result:
            roots[RESULT], type = self._scope.fresh("result"), unqualified(call.type.result)
            self._values.results[position] = Lvalue(roots[RESULT], type)
            yield f"{self._declare(type, roots[RESULT])} = {text};"
        for check in checks:
            yield from self._check(check, roots)
        for each in self._script.objects if is_reused else ():
            for part in scalars(each.value, each.type):
                if part.value == EarlierResult(position):
                    yield self._store(each, part.designator, part.type, part.value)

    def _repeated(self, statement: str, times: int) -> list[str]:
        if times <= 2:
            return [statement] * times
        counter, type = Scope(self._scope.taken).fresh("i"), "int" if times < 1 << 15 else "long"
        rest = f"{counter} = 0; {counter} < {times}; {counter}++"
        if not self._values.source.notation.is_c89:
            return layout.block(f"for ({type} {rest})", [statement])
        self._scope.taken.add(counter)
        return [f"{type} {counter};", *layout.block(f"for ({rest})", [statement])]

    def _argument(self, call: CCall, position: int) -> str:
        name, type, value = call.arguments[position]
        text = self._values.expression(value, type, name)
        if position >= len(call.type.parameters):  # No prototype converts it.
            is_exact = is_aggregate(type) or type.name in ("int", "double")
            return text if is_exact else f"({self._declare(unqualified(type))})({text})"
        is_enumerator = isinstance(type, IntegerType) and text in dict(type.enumerators)
        is_named = is_enumerator or isinstance(value, Address | EarlierResult)
        needs_name = len(call.arguments) > 1 and name.isidentifier() and not is_named
        return f"/* {name} */ {text}" if needs_name else text

    def _assignment(self, assignment: Input) -> Iterator[str]:
        name, type, value = assignment
        values, target = self._values, self._values.spelled(name, {})
        is_whole = not is_aggregate(type) or isinstance(value, EarlierResult)
        given = [*scalars(value, type)]
        is_assignable = not has_const_part(type)
        if is_whole or (isinstance(type, RecordType) and type.name and is_assignable):
            yield f"{target} = {values.expression(value, type, last_name(name))};"
            return
        start = "(void *)" * (type.volatile or not is_assignable) + "&" * isinstance(
            type, RecordType
        )
        is_unnamed = "__typeof__" in self._declare(type)
        if is_assignable and (is_unnamed or len(given) <= _MOST_ASSIGNMENTS):
            yield f"memset({start}{target}, 0, sizeof {target});"
            for part in given:
                path = target + values.names.of_source(part.designator)
                yield f"{path} = {values.expression(part.value, part.type, last_name(path))};"
        else:
            literal = self._literal(type, values.initialiser(value, type, last_name(name)))
            original = "&" * isinstance(type, RecordType) + literal
            yield f"memcpy({start}{target}, {original}, sizeof {target});"

    def _check(self, check: Check, roots: Mapping[str, str]) -> Iterator[str]:
        values, assertions, (expression, type, expected) = self._values, self._assertions, check
        actual, name = (
            values.spelled(expression, roots),
            last_name(values.spelled(expression, SHOWN_RESULT)),
        )
        if isinstance(expected, AnyAddress):
            yield assertions.not_null(actual)
        elif isinstance(expected, Text):
            yield assertions.equal_strings(expected.content, actual)
        elif isinstance(type, ArrayType):
            length = len(elements_of(expected, type))
            element = replace(unqualified(type.element), const=True)
            array, variable = (
                ArrayType(element=element, length=length),
                self._scope.fresh(f"expected_{name}"),
            )
            yield f"{self._declare(array, variable)} = {values.initialiser(expected, array, name)};"
            yield assertions.equal_arrays(element, variable, operand(actual), str(length))
        else:
            yield assertions.equal(type, values.expression(expected, type, name), actual)


def _roots(expression: str) -> list[str]:
    """The identifiers of an expression that are not the names of members."""
    return re.findall(r"(?<![\w.>])[A-Za-z_]\w*", expression)


def _joined(groups: Sequence[list[str]]) -> Iterator[list[str]]:
    """The groups of statements, where those in a row that have only one become one group."""
    for is_single, run in groupby(filter(None, groups), lambda group: len(group) == 1):
        members = [*run]
        yield from [[line for [line] in members]] if is_single else members


def _targets_first(objects: Sequence[CObject]) -> list[CObject]:
    """The objects, each after those that it points to unless they point back."""
    by_name, ordered, seen = {each.name: each for each in objects}, list[CObject](), set[str]()

    def visit(name: str) -> None:
        if name in by_name and name not in seen:
            seen.add(name)
            for leaf in leaves(by_name[name].value):
                if isinstance(leaf, Address):
                    visit(leaf.name)
            ordered.append(by_name[name])

    for name in by_name:
        visit(name)
    return ordered


def _without(value: CValue, names: set[str]) -> CValue:
    """A value with zeros for the results of calls, and for the addresses of these objects."""
    match value:
        case UnionValue(member, inner):
            return UnionValue(member, _without(inner, names))
        case tuple():
            return tuple(_without(each, names) for each in value)
        case EarlierResult():
            return 0
    return None if isinstance(value, Address) and value.name in names else value
