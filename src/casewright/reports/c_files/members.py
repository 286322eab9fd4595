"""Inputs and variables as members of a C struct."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, assert_never

from casewright.core.machine.numbers import FLOAT32, MachineInteger
from casewright.core.types import Boolean, ClosedScalar, Enumeration, Number
from casewright.core.values import Value, is_number, show_value
from casewright.formats.c_text import Namespace
from casewright.model.statecharts.semantics import StateVariable

Kind = Literal["bool", "signed", "unsigned", "real", "enum"]
_INT32, _INT64 = MachineInteger(32, True), MachineInteger(64, True)
_WIDE_INTEGERS = (_INT32, _INT64, MachineInteger(64, False))
"""For a variable with no machine type. A narrow one could hide a wrong value by wrapping it."""


@dataclass(frozen=True, slots=True)
class StructMember:
    """An input or a variable, with its name and type in C."""

    variable: StateVariable
    name: str
    kind: Kind
    c_type: str
    constants: Mapping[Value, str] = field(default_factory=dict)
    """For an enumeration, the constant of each value."""

    @classmethod
    def of(
        cls, variable: StateVariable, name: str, used: Collection[Value], namespace: Namespace
    ) -> "StructMember":
        """The member whose type holds the declared values and those that the steps have `used`."""
        declared, values = variable.type, [variable.initial, *used]
        if isinstance(declared, Boolean):
            return cls(variable, name, "bool", "bool")
        if isinstance(declared, Enumeration):
            values = [*dict.fromkeys([*declared.values, *values])]
            if not all(map(is_number, values)):
                names = namespace.constants(name.rstrip("_"), map(show_value, values))
                constants = {value: names[show_value(value)] for value in values}
                (c_type,) = namespace.names("cw_", [f"{name} value"]).values()
                return cls(variable, name, "enum", c_type, constants)
        return cls(variable, name, *_number_type(declared, values))

    def enumerator(self, value: Value) -> str:
        """The declaration of a value's constant, with the number that the model gives it."""
        declared = self.variable.type
        assert isinstance(declared, Enumeration)
        fits = all(_INT32.low < code <= _INT32.high for code in declared.codes)
        code = declared.code_of(value) if fits else None
        return self.constants[value] + ("" if code is None else f" = {code}")

    def literal(self, value: Value) -> str:
        match self.kind:
            case "bool":
                return "true" if value else "false"
            case "enum":
                return self.constants[value]
            case "real":
                assert is_number(value)
                return repr(float(value)) + "f" * (self.c_type == "float")
            case "signed" | "unsigned":
                assert is_number(value)
                if value == _INT64.low:
                    return "INT64_MIN"
                return f"{int(value)}{'u' * (self.kind == 'unsigned' and value > _INT32.high)}"
            case unknown:
                assert_never(unknown)


def _number_type(declared: ClosedScalar, values: Collection[Value]) -> tuple[Kind, str]:
    assert not isinstance(declared, Boolean)
    is_integral = isinstance(declared, Enumeration) or declared.integral
    bounds = (declared.low, declared.high) if isinstance(declared, Number) else ()
    needed = [*values, *(bound for bound in bounds if bound is not None)]
    for integer in (declared.machine, *_WIDE_INTEGERS) if is_integral else ():
        if isinstance(integer, MachineInteger) and integer.bits in (8, 16, 32, 64):
            held = Number.of_machine(integer)
            if all(value in held for value in needed):
                return "signed" if integer.signed else "unsigned", f"{integer}_t"
    return "real", "float" if declared.machine == FLOAT32 else "double"
