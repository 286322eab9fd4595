"""A test in C's notation, in the short pieces that a table or a terminal shows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from casewright.formats.c_tests import literals
from casewright.formats.c_tests.call_queue import stubs_of
from casewright.formats.c_tests.call_structs import written_type
from casewright.formats.c_tests.declarations import TypePrinter
from casewright.formats.c_tests.names import FileNames, identifiers
from casewright.formats.c_tests.stubs import declared_as
from casewright.formats.c_tests.values import SHOWN_RESULT, Lvalue, ValuePrinter, last_name
from casewright.model.c_scripts import (
    AnyAddress,
    CCall,
    Check,
    CObject,
    Forwarded,
    Input,
    Reply,
    Stub,
    StubCall,
    Text,
    argument_name,
    reused_results,
)
from casewright.model.c_sources import CTest
from casewright.model.c_types import ArrayType, VoidType


class Description(NamedTuple):
    objects: list[str]
    """Such as `limits = {.max = 9}`."""
    replies: list[str]
    """Such as `adc_read returns 0, 21`."""
    earlier_calls: list[str]
    """With the variables that are set before each, and what each is to give."""
    assignments: list[str]
    arguments: list[str]
    """Such as `speed = 31`."""
    call: str
    """The last call, to which those two belong."""
    expected: list[str]
    """Such as `result == 1`."""
    stub_calls: list[str]

    @property
    def inputs(self) -> list[str]:
        return self.assignments + self.arguments

    @property
    def steps(self) -> list[str]:
        """All that the test does, in order."""
        return [*self.objects, *self.replies, *self.earlier_calls, *self.assignments, self.call]

    @property
    def outcome(self) -> str:
        """What the last call is to give, on one line."""
        values = ", ".join(each.removeprefix("result == ") for each in self.expected)
        calls = f"calls {', '.join(self.stub_calls)}" * bool(self.stub_calls)
        return "; ".join(filter(None, (values, calls))) or "returns"


def describe(test: CTest) -> Description:
    values, script = printer_of(test), test.script
    *earlier, last = script.calls
    counts = Counter(call.name for call in script.stub_calls or ())
    return Description(
        objects=[_object(each, values) for each in script.objects],
        replies=[
            text
            for stub in stubs_of(script, test.source).values()
            if stub in script.stubs or counts[stub.name]
            for text in _replies(
                stub, None if script.stub_calls is None else counts[stub.name], values
            )
        ],
        earlier_calls=[
            text for at, call in enumerate(earlier) for text in _earlier(call, at, test, values)
        ],
        assignments=[_assignment(each, values) for each in last.assignments],
        arguments=[_assignment(each, values) for each in last.arguments],
        call=_call(last, values),
        expected=[_check(each, values) for each in last.checks]
        + [
            f"runs until call {number} of {stub}" for stub, number in filter(None, [script.ends_at])
        ],
        stub_calls=_runs(_stub_call(each, test, values) for each in script.stub_calls or ()),
    )


def printer_of(test: CTest) -> ValuePrinter:
    """What writes the values of a test under the names that its script has."""
    names = FileNames(test.source)
    values = ValuePrinter(test.source, names, TypePrinter(test.source, names))
    values.objects = {each.name: Lvalue(each.name, each.type) for each in test.script.objects}
    for position, call in enumerate(test.script.calls):
        values.results[position] = Lvalue(f"result{position + 1}", call.type.result)
    return values


def _object(given: CObject, values: ValuePrinter) -> str:
    size = f"[{given.type.length}]" if isinstance(given.type, ArrayType) else ""
    place = " on the heap" * (given.storage == "heap")
    place += f" at 0x{given.storage:08X}" if isinstance(given.storage, int) else ""
    return f"{given.name}{size}{place} = {values.initialiser(given.value, given.type, given.name)}"


def _runs(texts: Iterable[str]) -> list[str]:
    """The texts, with one for each run of equal ones."""
    runs = ((text, len([*run])) for text, run in groupby(texts))
    return [text + f" ({count} times)" * (count > 1) for text, count in runs]


def _assignment(given: Input, values: ValuePrinter) -> str:
    return f"{given.name} = {values.initialiser(given.value, given.type, last_name(given.name))}"


def _call(call: CCall, values: ValuePrinter) -> str:
    arguments = (values.initialiser(value, type, name) for name, type, value in call.arguments)
    return f"{call.function}({', '.join(arguments)})" + f" ({call.repeats} times)" * (
        call.repeats > 1
    )


def _earlier(call: CCall, position: int, test: CTest, values: ValuePrinter) -> Iterator[str]:
    yield from (_assignment(each, values) for each in call.assignments)
    name = f"{values.results[position].text} = " * (position in reused_results(test.script))
    expected = ", ".join(_check(each, values).removeprefix("result == ") for each in call.checks)
    yield name + _call(call, values) + f" -> {expected}" * bool(expected)


def _expected(check: Check, values: ValuePrinter, name: str = "") -> str:
    if isinstance(check.expected, AnyAddress):
        return "not NULL"
    if isinstance(check.expected, Text):
        return literals.string(check.expected.content)
    return values.initialiser(check.expected, check.type, name or last_name(check.expression))


def _check(check: Check, values: ValuePrinter) -> str:
    actual = values.spelled(check.expression, SHOWN_RESULT)
    if isinstance(check.expected, AnyAddress):
        return f"{actual} != NULL"
    return f"{actual} == {_expected(check, values)}"


def _stub_call(call: StubCall, test: CTest, values: ValuePrinter) -> str:
    """Such as `bus_send({0x55, 3}, 2)`, with `_` for an argument that is not checked."""
    stub, arguments = stubs_of(test.script, test.source)[call.name], []
    for position, name in enumerate(declared_as(stub, test.source).parameter_names):
        root = argument_name(position)
        checks = [each for each in call.arguments if root in identifiers(each.expression)]
        if len(checks) > 1:  # What a pointer points to says more than its not being null.
            checks = [each for each in checks if each.expected is not AnyAddress.NOT_NULL] or checks
        if len(checks) == 1 and checks[0].expression == root:
            arguments.append(_expected(checks[0], values, name))
        else:
            parts = (f"{e.expression.replace(root, name)} = {_expected(e, values)}" for e in checks)
            arguments.append(f"{{{', '.join(parts)}}}" if checks else "_")
    return f"{call.name}({', '.join(arguments)})"


def _replies(stub: Stub, calls: int | None, values: ValuePrinter) -> Iterator[str]:
    """What a stub does in the calls that it gets, or in any if their number is not known."""
    is_known = calls is not None and (calls > 0 or stub.kind != "library")
    replies = [*stub.replies, *[stub.otherwise] * (calls or 1)][: calls if is_known else None]
    texts = [_reply(reply, stub, values) for reply in replies]
    if any(texts):
        shown = _runs(text or "nothing" for text in texts)
        if not is_known and len(shown) > 1:
            shown[-1] = f"then {texts[-1] or 'nothing'}"
        yield f"{stub.name} gives {', '.join(shown)}"


def _reply(reply: Reply, stub: Stub, values: ValuePrinter) -> str:
    names = declared_as(stub, values.source).parameter_names
    parts = []
    if reply.result is Forwarded.RESULT:
        parts.append(f"what {stub.forwards_to} returns")
    elif not isinstance(stub.type.result, VoidType):
        parts.append(values.initialiser(reply.result, stub.type.result))
    for position, elements in reply.writes:
        name, element = names[position], written_type(stub.type, position)
        if len(elements) == 1:
            parts.append(f"*{name} = {values.initialiser(elements[0], element, name)}")
        elif elements:
            array = ArrayType(element=element, length=len(elements))
            parts.append(f"{name}[{len(elements)}] = {values.initialiser(elements, array, name)}")
    return " with ".join(parts)
