"""Writes the statements of one test: its objects, its stubs' calls, its calls and checks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from casewright.formats.c_tests import layout
from casewright.formats.c_tests.assertions import Assertions, operand, single_checks
from casewright.formats.c_tests.call_queue import QueuedCall, earliest_calls
from casewright.formats.c_tests.declarations import unqualified
from casewright.formats.c_tests.memory import MemoryWriter
from casewright.formats.c_tests.names import Scope
from casewright.formats.c_tests.stubs import StubWriter
from casewright.formats.c_tests.values import (
    SHOWN_RESULT,
    Lvalue,
    ValuePrinter,
    elements_of,
    is_aggregate,
    last_name,
)
from casewright.model.c_scripts import (
    RESULT,
    Address,
    AnyAddress,
    CCall,
    Check,
    CScript,
    EarlierResult,
    Text,
    leaves,
    reused_results,
)
from casewright.model.c_types import (
    ArrayType,
    IntegerType,
    VoidType,
)


class BodyWriter:
    def __init__(
        self,
        script: CScript,
        queued: Sequence[QueuedCall],
        values: ValuePrinter,
        assertions: Assertions,
    ) -> None:
        self._script, self._queued = script, queued
        self._values, self._assertions = values, assertions
        self._scope, self._declare = Scope(values.names.scope.taken), values.types.declaration
        named = _named_by(script.calls, queued)
        self._memory = MemoryWriter(script.objects, named, values, self._scope)

    def statements(self, stubs: Mapping[str, StubWriter]) -> list[str]:
        groups = [[*self._memory.with_temporaries(group)] for group in self._groups(stubs)]
        return layout.paragraphs(*_joined(groups))

    def _groups(self, stubs: Mapping[str, StubWriter]) -> Iterator[Iterator[str]]:
        reused = reused_results(self._script)
        yield self._memory.declarations()
        for position, call in enumerate(self._script.calls):
            yield self._queueing(position, stubs)
            yield self._call(position, call, is_reused=position in reused)

    def _queueing(self, position: int, stubs: Mapping[str, StubWriter]) -> Iterator[str]:
        for each, earliest in zip(self._queued, earliest_calls(self._queued), strict=True):
            if earliest == position:
                yield stubs[each.stub.name].queueing(each, self._values)
        if stubs and position == 0 and self._script.stub_calls is None:
            yield self._values.names.own("allow_other_calls();")
        if position == 0 and self._script.ends_at:
            name, number = self._script.ends_at
            yield f"{self._values.names.own('END_TEST_AT_CALL')}({stubs[name].name}, {number});"

    def _call(self, position: int, call: CCall, *, is_reused: bool) -> Iterator[str]:
        for assignment in call.assignments:
            yield from self._memory.assignment(assignment)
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
        yield from self._memory.stores_of_result(position)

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
        is_named = (
            is_enumerator or isinstance(value, Address | EarlierResult) or text.startswith(name)
        )
        needs_name = len(call.arguments) > 1 and name.isidentifier() and not is_named
        return f"/* {name} */ {text}" if needs_name else text

    def _check(self, check: Check, roots: Mapping[str, str]) -> Iterator[str]:
        values, assertions, (expression, type, expected) = self._values, self._assertions, check
        actual = values.spelled(expression, roots)
        name = last_name(values.spelled(expression, SHOWN_RESULT))
        if isinstance(expected, AnyAddress):
            yield assertions.not_null(actual)
        elif isinstance(expected, Text):
            yield assertions.equal_strings(expected.content, actual)
        elif isinstance(type, ArrayType):
            length = len(elements_of(expected, type))
            element = replace(unqualified(type.element), const=True)
            array = ArrayType(element=element, length=length)
            variable = self._scope.fresh(f"expected_{name}")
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


def _named_by(calls: Sequence[CCall], queued: Sequence[QueuedCall]) -> set[str]:
    """The objects and variables that a test's statements name."""
    given = leaves((*calls, *((each.reply, each.checks) for each in queued)))
    checked = (root for call in calls for each in call.checks for root in _roots(each.expression))
    return {*checked, *(each.name for each in given if isinstance(each, Address))}
