"""The struct of a stub, whose members say what one call must be given and what it then does."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from casewright.formats.c_tests import literals
from casewright.formats.c_tests.call_queue import QueuedCall
from casewright.formats.c_tests.declarations import BYTE, unqualified
from casewright.formats.c_tests.names import Scope
from casewright.formats.c_tests.values import (
    ValuePrinter,
    elements_of,
    has_partial_union,
    is_aggregate,
    is_zero,
    last_name,
)
from casewright.model.c_scripts import AnyAddress, Check, CValue, Forwarded, Text, argument_name
from casewright.model.c_types import ArrayType, CType, FunctionType, PointerType, VoidType

Form = Literal["scalar", "not null", "string", "array"]
_MOST_LAST_ZEROS = 3


class CheckedValue(NamedTuple):
    """Something that a stub checks of its arguments, and the member that holds what it expects."""

    actual: str
    type: CType
    form: Form
    member: str
    flag: str
    """For a scalar that only some calls check: the member that says whether one does."""


class CallStruct:
    def __init__(
        self,
        type: FunctionType,
        parameters: Sequence[str],
        calls: Sequence[QueuedCall],
        values: ValuePrinter,
    ) -> None:
        """It has only the members that these `calls`, which are all those of the file, need."""
        self._type, self._parameters, self._file = type, parameters, values
        self._members = Scope(["returns", "forwards"])
        self.checked = self._checked_values([c.checks for c in calls if c.checks is not None])
        written = sorted({position for call in calls for position, _ in call.reply.writes})
        self.outputs = {at: self._members.fresh(f"writes_{parameters[at]}") for at in written}
        self.forwards = any(call.reply.result is Forwarded.RESULT for call in calls)
        self.returns = not isinstance(type.result, VoidType)

    def _checked_values(
        self, calls: Sequence[Sequence[Check]]
    ) -> dict[tuple[str, Form], CheckedValue]:
        roots = {argument_name(position): name for position, name in enumerate(self._parameters)}
        checking, types = defaultdict(list), {}
        for number, checks in enumerate(calls):
            for check in checks:
                checking[_key(check)].append(number)
                types[_key(check)] = check.type
        checked, flags = {}, {tuple(range(len(calls))): ""}
        for (expression, form), numbers in checking.items():
            actual = self._file.spelled(expression, roots)
            words = re.findall(r"\w+", actual) + ["value"] * actual.startswith("*")
            member = self._members.fresh("_".join(words + ["not_null"] * (form == "not null")))
            if form == "scalar" and tuple(numbers) not in flags:
                flags[tuple(numbers)] = self._members.fresh(f"checks_{words[0]}")
            flag = flags[tuple(numbers)] if form == "scalar" else ""
            type = types[expression, form]
            checked[expression, form] = CheckedValue(actual, type, form, member, flag)
        return checked

    def declarations(self) -> Iterator[str]:
        declare, elements = self._file.types.declaration, self._file.names.own("struct elements")
        types = {"not null": "int ", "string": "const char *", "array": f"{elements} "}
        flags = dict.fromkeys(each.flag for each in self.checked.values() if each.flag)
        yield from (f"int {flag};" for flag in flags)
        for each in self.checked.values():
            if each.form == "scalar":
                yield f"{declare(unqualified(each.type), each.member)};"
            else:
                yield f"{types[each.form]}{each.member};"
        yield from (f"{elements} {member};" for member in self.outputs.values())
        yield from ["int forwards;"] * self.forwards
        if self.returns:
            yield f"{declare(unqualified(self._type.result), 'returns')};"

    def initialisers(self, call: QueuedCall, values: ValuePrinter) -> list[str]:
        """The designated initialisers for a call. `values` knows the objects of its test."""
        given, result = dict[str, str](), call.reply.result
        for check in call.checks or ():
            checked = self.checked[_key(check)]
            given |= {checked.flag: "1"} if checked.flag else {}
            given[checked.member] = _expected(check, last_name(checked.actual), values)
        for position, elements in call.reply.writes:
            if elements:
                type, name = written_type(self._type, position), self._parameters[position]
                given[self.outputs[position]] = _elements(elements, type, name, values)
        if result is Forwarded.RESULT:
            given["forwards"] = "1"
        elif self.returns and not _goes_without_saying(result, self._type.result):
            given["returns"] = values.initialiser(result, self._type.result)
        return [f".{member} = {text}" for member, text in given.items()]


def written_type(stub: FunctionType, position: int) -> CType:
    """The type of the elements that a stub writes through a parameter."""
    pointer = stub.parameters[position]
    assert isinstance(pointer, PointerType)
    return unqualified(pointer.target) if pointer.target.size else BYTE


def _goes_without_saying(result: CValue, type: CType) -> bool:
    return is_aggregate(type) and is_zero(result) and not has_partial_union(result, type)


def _key(check: Check) -> tuple[str, Form]:
    if isinstance(check.expected, AnyAddress):
        return check.expression, "not null"
    if isinstance(check.expected, Text):
        return check.expression, "string"
    return check.expression, "array" if isinstance(check.type, ArrayType) else "scalar"


def _expected(check: Check, name: str, values: ValuePrinter) -> str:
    _, type, expected = check
    if isinstance(expected, AnyAddress):
        return "1"
    if isinstance(expected, Text):
        return literals.string(expected.content)
    if isinstance(type, ArrayType):
        return _elements(elements_of(expected, type), unqualified(type.element), name, values)
    return values.initialiser(expected, unqualified(type), name)


def _elements(elements: Sequence[CValue], type: CType, name: str, values: ValuePrinter) -> str:
    """Such as `ELEMENTS(int, 1, 2)`, or `ELEMENTS(int, 1, [63] = 0)` if many end in zeros."""
    items = values.elements(elements, type, name)
    used = max((at + 1 for at, each in enumerate(elements) if not is_zero(each)), default=0)
    if len(items) - used > _MOST_LAST_ZEROS and not has_partial_union(0, type):
        items[used:] = [f"[{len(items) - 1}] = {items[-1]}"]
    spelled = values.types.declaration(type)
    spelled = f"__typeof__({spelled})" if spelled.endswith((")", "]")) else spelled
    return f"{values.names.own('ELEMENTS')}({spelled}, {', '.join(items)})"
