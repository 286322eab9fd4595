"""Writes the stubs of a test file, and the statements with which a test programs them.

A stub has one struct, whose members say what a call must be given and what it then does. A test
queues one such struct for each call that it expects.
"""

import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Literal, NamedTuple

from casewright.formats.c_tests import layout, literals
from casewright.formats.c_tests.assertions import Assertions, operand, single_checks
from casewright.formats.c_tests.declarations import BYTE, unqualified
from casewright.formats.c_tests.names import Scope, identifiers
from casewright.formats.c_tests.values import (
    ValuePrinter,
    elements_of,
    is_aggregate,
    is_zero,
    last_name,
)
from casewright.model.c_scripts import (
    AnyAddress,
    Check,
    CScript,
    CValue,
    Forwarded,
    Reply,
    Stub,
    Text,
    argument_name,
)
from casewright.model.c_sources import CFunction
from casewright.model.c_types import ArrayType, CType, FunctionType, PointerType, VoidType

_Form = Literal["scalar", "not null", "string", "array"]


class QueuedCall(NamedTuple):
    """Some calls in a row that a test tells a stub about."""

    stub: Stub
    reply: Reply
    checks: tuple[Check, ...] | None
    """None if the calls are only allowed, in any order."""
    times: int | None = 1
    """None for all further calls."""


def stubs_of(script: CScript, missing: Mapping[str, CFunction]) -> dict[str, Stub]:
    """The stubs of a script by name, with an idle one for each other function without a body."""
    idle = {name: Stub(name, function.type, "missing") for name, function in missing.items()}
    return idle | {stub.name: stub for stub in script.stubs}


def queued_calls(script: CScript, stubs: Mapping[str, Stub]) -> list[QueuedCall]:
    replies = {name: deque(stub.replies) for name, stub in stubs.items()}
    calls = []
    for name, arguments in script.stub_calls or ():
        reply = replies[name].popleft() if replies[name] else stubs[name].otherwise
        checks = tuple(each for check in arguments for each in single_checks(check))
        calls.append(QueuedCall(stubs[name], reply, checks))
    expected = {call.stub.name for call in calls}
    for stub in script.stubs:
        if script.stub_calls is None or (stub.kind == "library" and stub.name not in expected):
            calls += [QueuedCall(stub, reply, None) for reply in stub.replies]
            if stub.otherwise != Reply() or stub.kind == "library":
                calls.append(QueuedCall(stub, stub.otherwise, None, None))
    runs = ([*run] for _, run in groupby(calls, lambda call: (call.stub.name, repr(call[1:]))))
    return [run[0]._replace(times=run[0].times and len(run)) for run in runs]


def written_type(stub: FunctionType, position: int) -> CType:
    """The type of the elements that a stub writes through a parameter."""
    pointer = stub.parameters[position]
    assert isinstance(pointer, PointerType)
    return unqualified(pointer.target) if pointer.target.size else BYTE


def _form(check: Check) -> _Form:
    if isinstance(check.expected, AnyAddress):
        return "not null"
    if isinstance(check.expected, Text):
        return "string"
    return "array" if isinstance(check.type, ArrayType) else "scalar"


@dataclass(slots=True)
class _CheckedValue:
    """Something that a stub checks of its arguments, and the member that holds what it expects."""

    check: Check
    member: str
    calls: int = 0
    """The number of queued calls that check it."""
    flag: str = ""
    """If some do not: the member that says whether one does."""


@dataclass(slots=True)
class StubWriter:
    """One stub of the file, which all tests share."""

    stub: Stub
    name: str
    declared: CFunction
    file: ValuePrinter
    calls: list[QueuedCall] = field(default_factory=list)
    _parameters: dict[str, str] = field(default_factory=dict)
    _checked: dict[tuple[str, _Form], _CheckedValue] = field(default_factory=dict)
    _outputs: dict[int, str] = field(default_factory=dict)
    _local: str = "call"

    def choose_members(self) -> None:
        """Names the parameters and the members of the struct, once all `calls` are known."""
        count, source = len(self.stub.type.parameters), self.file.source
        scope = Scope(self.file.names.scope.taken - {*source.variables, *source.macros})
        for position, name in enumerate([*self.declared.parameter_names, *[""] * count][:count]):
            stem = name.lstrip("_") or argument_name(position)
            self._parameters[argument_name(position)] = scope.fresh(stem)
        self._local = scope.fresh("call")
        members = Scope(["returns", "forwards"])
        for check in (check for call in self.calls for check in self._usable_checks(call)):
            if (key := (check.expression, _form(check))) not in self._checked:
                words = re.findall(r"\w+", self.file.spelled(check.expression, self._parameters))
                is_target = check.expression.startswith("*")
                suffix = {"not null": ["not_null"], "scalar": ["value"] * is_target}.get(key[1], [])
                self._checked[key] = _CheckedValue(check, members.fresh("_".join(words + suffix)))
            self._checked[key].calls += 1
        for (_, form), each in self._checked.items():
            if form == "scalar" and each.calls < len(self._expected_calls):
                each.flag = members.fresh(f"checks_{each.member}")
        for position in sorted({at for call in self.calls for at, _ in call.reply.writes}):
            name = self._parameters[argument_name(position)]
            self._outputs[position] = members.fresh(f"writes_{name}")

    @property
    def _expected_calls(self) -> list[QueuedCall]:
        return [call for call in self.calls if call.checks is not None]

    def _usable_checks(self, call: QueuedCall) -> Iterator[Check]:
        """Its checks, except those of variadic arguments, which have no names."""
        checks = call.checks or ()
        return (each for each in checks if identifiers(each.expression) & {*self._parameters})

    @property
    def _forwards(self) -> bool:
        return any(call.reply.result is Forwarded.RESULT for call in self.calls)

    @property
    def _returns(self) -> bool:
        return not isinstance(self.stub.type.result, VoidType)

    # What a test says

    def statement(self, call: QueuedCall, values: ValuePrinter) -> str:
        """The `EXPECT` or `ALLOW` that queues a call."""
        members = [
            text for check in self._usable_checks(call) for text in self._given(check, values)
        ]
        for position, elements in call.reply.writes:
            if elements:
                name = self._parameters[argument_name(position)]
                written = _elements(elements, written_type(self.stub.type, position), name, values)
                members.append(f".{self._outputs[position]} = {written}")
        if call.reply.result is Forwarded.RESULT:
            members.append(".forwards = 1")
        elif self._returns and (
            not is_aggregate(self.stub.type.result) or not is_zero(call.reply.result)
        ):
            members.append(
                f".returns = {values.initialiser(call.reply.result, self.stub.type.result)}"
            )
        macro = ("ALLOW" if call.checks is None else "EXPECT") + "_CALL" + "S" * (call.times != 1)
        times = [] if call.times == 1 else [values.names.own(str(call.times or "ANY_NUMBER"))]
        return f"{values.names.own(macro)}({', '.join([*times, self.name, *(members or ['0'])])});"

    def _given(self, check: Check, values: ValuePrinter) -> Iterator[str]:
        checked, expected = self._checked[check.expression, _form(check)], check.expected
        name = last_name(values.spelled(check.expression, self._parameters))
        if isinstance(expected, AnyAddress):
            text = "1"
        elif isinstance(expected, Text):
            text = literals.string(expected.content)
        elif isinstance(type := check.type, ArrayType):
            text = _elements(elements_of(expected, type), unqualified(type.element), name, values)
        else:
            text = values.initialiser(expected, unqualified(type), name)
        yield from [f".{checked.flag} = 1"] * bool(checked.flag)
        yield f".{checked.member} = {text}"

    # The stub itself

    def definition(self, assertions: Assertions) -> str:
        types, parameters = self.file.types, [*self._parameters.values()]
        heading = types.prototype(self.stub.type, self.name, parameters)
        heading = "static " * (self.stub.kind == "callback") + heading
        statements = [*self._body(assertions)]
        used = identifiers(re.sub(rf"\b{self._local}->\w+", "", "\n".join(statements)))
        unused = [f"(void){name};" for name in parameters if name not in used]
        first = statements[: 1 if self.calls or self._returns else 0]
        rest = [*unused, *statements[len(first) :]]
        definition = layout.function(heading, layout.paragraphs(first, rest))
        if not (self.calls or self._returns):
            return definition
        members = [f"{each};" for each in self._members()] or ["char unused;"]
        return (
            "\n".join([*layout.block(f"struct {self.name}_call", members)]) + f";\n\n{definition}"
        )

    def _members(self) -> Iterator[str]:
        declare, elements = self.file.types.declaration, self.file.names.own("struct elements")
        for (_, form), each in self._checked.items():
            yield from [f"int {each.flag}"] * bool(each.flag)
            if form == "scalar":
                yield declare(unqualified(each.check.type), each.member)
            else:
                types = {"not null": "int ", "string": "const char *", "array": f"{elements} "}
                yield types[form] + each.member
        yield from (f"{elements} {member}" for member in self._outputs.values())
        yield from ["int forwards"] * self._forwards
        if self._returns:
            yield declare(unqualified(self.stub.type.result), "returns")

    def _body(self, assertions: Assertions) -> Iterator[str]:
        own, call = self.file.names.own, self._local
        if not (self.calls or self._returns):
            yield f"(void){own('NEXT_CALL')}({self.name});"
        else:
            yield f"const struct {self.name}_call *{call} = {own('NEXT_CALL')}({self.name});"
        checks = [line for each in self._checked.values() for line in self._check(each, assertions)]
        if self.stub.kind == "library":
            yield from layout.block(f"if ({call} == NULL)", self._forwarding(self.stub.name))
        elif self.calls or self._returns:
            yield from layout.block(f"if ({call} == NULL)", [self._idle_return()])
        if checks and len(self._expected_calls) < len(self.calls):
            checks = layout.block(f"if ({own('current_call')}->is_expected)", checks)
        yield from checks
        for position, member in self._outputs.items():
            target = self._parameters[argument_name(position)]
            yield f"{own('WRITE_ELEMENTS')}({target}, {call}->{member});"
        if self._forwards:
            target = self.stub.forwards_to or self.stub.name
            yield from layout.block(f"if ({call}->forwards)", self._forwarding(target))
        if self.declared.never_returns:
            yield own("END_TEST();")
        elif self._returns:
            yield f"return {call}->returns;"

    def _idle_return(self) -> str:
        result = self.stub.type.result
        if self.declared.never_returns:
            return self.file.names.own("END_TEST();")
        return f"return {self.file.expression(0, result)};" if self._returns else "return;"

    def _forwarding(self, function: str) -> list[str]:
        call = f"{function}({', '.join(self._parameters.values())});"
        return [f"return {call}"] if self._returns else [call, "return;"]

    def _check(self, checked: _CheckedValue, assertions: Assertions) -> Sequence[str]:
        check, member = checked.check, f"{self._local}->{checked.member}"
        actual = self.file.spelled(check.expression, self._parameters)
        if isinstance(check.expected, AnyAddress):
            guard, assertion = member, assertions.not_null(actual)
        elif isinstance(check.expected, Text):
            guard, assertion = f"{member} != NULL", assertions.equal_strings(member, actual)
        elif isinstance(check.type, ArrayType):
            element = unqualified(check.type.element)
            cast = f"({self.file.types.declaration(replace(element, const=True), '*')})"
            pointers = (each for each in self.stub.type.parameters if isinstance(each, PointerType))
            is_untyped = any(isinstance(each.target, VoidType) for each in pointers)
            actual = cast * is_untyped + operand(actual)
            guard = f"{member}.count > 0"
            assertion = assertions.equal_arrays(
                element, f"{cast}{member}.start", actual, f"{member}.count"
            )
        else:
            guard = checked.flag and f"{self._local}->{checked.flag}"
            assertion = assertions.equal(check.type, member, actual)
        return layout.block(f"if ({guard})", [assertion]) if guard else [assertion]


def _elements(elements: tuple[CValue, ...], type: CType, name: str, values: ValuePrinter) -> str:
    items = (values.initialiser(each, type, name) for each in elements)
    spelled = values.types.declaration(type)
    spelled = f"__typeof__({spelled})" if spelled.endswith((")", "]")) else spelled
    return f"{values.names.own('ELEMENTS')}({spelled}, {', '.join(items)})"
