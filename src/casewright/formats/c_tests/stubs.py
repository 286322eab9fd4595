"""Writes the stubs of a test file, and the statements with which a test queues their calls."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from casewright.formats.c_tests import layout
from casewright.formats.c_tests.assertions import Assertions, operand
from casewright.formats.c_tests.call_queue import QueuedCall
from casewright.formats.c_tests.call_structs import CallStruct, CheckedValue
from casewright.formats.c_tests.declarations import are_alike, unqualified
from casewright.formats.c_tests.names import Scope, identifiers
from casewright.formats.c_tests.values import ValuePrinter
from casewright.model.c_scripts import Stub, argument_name
from casewright.model.c_sources import CFunction, CSource
from casewright.model.c_types import ArrayType, PointerType


def declared_as(stub: Stub, source: CSource) -> CFunction:
    """The function that a stub stands for, with a name for each parameter."""
    known = None if stub.kind == "callback" else source.functions.get(stub.name)
    given = dict(enumerate(known.parameter_names if known else ()))
    positions = range(len(stub.type.parameters))
    names = tuple(given.get(at, "").lstrip("_") or argument_name(at) for at in positions)
    return CFunction(stub.type, names, bool(known and known.never_returns))


class StubWriter:
    """One stub of the file, which all tests share."""

    def __init__(
        self, stub: Stub, name: str, calls: Sequence[QueuedCall], values: ValuePrinter
    ) -> None:
        self.stub, self.name = stub, name
        self._calls, self._values, self._own = calls, values, values.names.own
        source, declared = values.source, declared_as(stub, values.source)
        scope = Scope(values.names.scope.taken - {*source.variables, *source.macros})
        self._parameters = [*map(scope.fresh, declared.parameter_names)]
        self._local, self._never_returns = scope.fresh("call"), declared.never_returns
        self._struct = CallStruct(stub.type, self._parameters, calls, values)

    def queueing(self, call: QueuedCall, values: ValuePrinter) -> str:
        """The statement of a test that expects or allows a call."""
        verb = "ALLOW" if call.checks is None else "EXPECT"
        times = [] if call.times == 1 else [self._own(str(call.times or "ANY_NUMBER"))]
        arguments = [*times, self.name, *(self._struct.initialisers(call, values) or ["0"])]
        return f"{self._own(verb + '_CALL' + 'S' * len(times))}({', '.join(arguments)});"

    def definition(self, assertions: Assertions, *, may_be_unqueued: bool) -> str:
        """Its struct and its function. `may_be_unqueued` if a test allows calls that it omits."""
        heading = self._values.types.prototype(self.stub.type, self.name, self._parameters)
        heading = "static " * (self.stub.kind == "callback") + heading
        statements = [*self._statements(assertions)]
        used = identifiers(re.sub(rf"\b{self._local}->\w+", "", "\n".join(statements)))
        unused = [f"(void){name};" for name in self._parameters if name not in used]
        taking, tag = f"{self._own('NEXT_CALL')}({self.name});", f"struct {self.name}_call"
        if self._local not in identifiers("\n".join(statements)):
            body = [*unused, f"(void){taking}", *statements]
        else:
            idle = layout.block(f"if ({self._local} == NULL)", [self._idle_ending()])
            body = [f"const {tag} *{self._local} = {taking}", ""]
            body += unused + idle * may_be_unqueued + statements
        if self.stub.kind == "library":
            is_real = f'!{self._own("is_queued")}("{self.name}")'
            body[:0] = layout.block(f"if ({is_real})", self._forwarding(self.stub.name))
        function = layout.function(heading, body)
        if not self._calls:
            return function
        members = [*self._struct.declarations()] or ["char unused;"]
        return "\n".join(layout.block(tag, members)) + f";\n\n{function}"

    def _statements(self, assertions: Assertions) -> Iterator[str]:
        struct, call = self._struct, self._local
        checks = [
            line for each in struct.checked.values() for line in self._check(each, assertions)
        ]
        if checks and any(each.checks is None for each in self._calls):
            checks = layout.block(self._own("if (current_call->is_expected)"), checks)
        yield from checks
        for position, member in struct.outputs.items():
            yield f"{self._own('WRITE_ELEMENTS')}({self._parameters[position]}, {call}->{member});"
        if struct.forwards:
            target = self.stub.forwards_to or self.stub.name
            yield from layout.block(f"if ({call}->forwards)", self._forwarding(target))
        if self._calls and struct.returns and not self._never_returns:
            yield f"return {call}->returns;"
        elif struct.returns or self._never_returns:
            yield self._idle_ending()

    def _idle_ending(self) -> str:
        if self._never_returns:
            return self._own("END_TEST();")
        zero = self._values.expression(0, self.stub.type.result)
        return f"return {zero};" if self._struct.returns else "return;"

    def _forwarding(self, function: str) -> list[str]:
        call = f"{function}({', '.join(self._parameters)});"
        if self._never_returns:
            return [call]
        return [f"return {call}"] if self._struct.returns else [call, "return;"]

    def _check(self, checked: CheckedValue, assertions: Assertions) -> list[str]:
        actual, type, member = checked.actual, checked.type, f"{self._local}->{checked.member}"
        if checked.form == "not null":
            guard, assertion = member, assertions.not_null(actual)
        elif checked.form == "string":
            guard, assertion = f"{member} != NULL", assertions.equal_strings(member, actual)
        elif isinstance(type, ArrayType):
            element = replace(unqualified(type.element), const=True)
            cast = f"({self._values.types.declaration(element, '*')})"
            declared = dict(zip(self._parameters, self.stub.type.parameters, strict=True)).get(
                actual
            )
            is_untyped = isinstance(declared, PointerType) and not are_alike(
                declared.target, element
            )
            arrays = f"{cast}{member}.start", cast * is_untyped + operand(actual)
            guard = f"{member}.count > 0"
            assertion = assertions.equal_arrays(element, *arrays, f"{member}.count")
        else:
            guard = checked.flag and f"{self._local}->{checked.flag}"
            assertion = assertions.equal(type, member, actual)
        return layout.block(f"if ({guard})", [assertion]) if guard else [assertion]
