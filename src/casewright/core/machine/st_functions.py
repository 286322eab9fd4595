"""The standard functions of IEC 61131-3 that are evaluated, as nodes of a parsed predicate."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from casewright.core.machine.numbers import MachineType
from casewright.core.machine.st_types import DINT, NUMBER_TYPES, Time
from casewright.core.operators import OperatorName


class StSignature(NamedTuple):
    operator: OperatorName
    """The operator that stands for the function until it is lowered, and has operands like it."""
    parameters: tuple[str, ...]
    is_extensible: bool = False
    """Whether further parameters may follow, numbered on from the last."""

    def names(self, count: int) -> list[str]:
        """The names of the parameters in a call that has so many arguments."""
        more = range(1, count - len(self.parameters) + 1) if self.is_extensible else ()
        return [*self.parameters, *(f"IN{int(self.parameters[-1][-1]) + n}" for n in more)]


_SIGNATURES = {
    "ABS": StSignature("abs", ("IN",)),
    "SQRT": StSignature("sqrt", ("IN",)),
    "EXPT": StSignature("pow", ("IN1", "IN2")),
    "MIN": StSignature("min", ("IN1", "IN2"), is_extensible=True),
    "MAX": StSignature("max", ("IN1", "IN2"), is_extensible=True),
    "LIMIT": StSignature("min", ("MN", "IN", "MX")),
    "SEL": StSignature("choice", ("G", "IN0", "IN1")),
    "MUX": StSignature("choice", ("K", "IN0", "IN1"), is_extensible=True),
    **dict.fromkeys(("SHL", "ROL"), StSignature("<<", ("IN", "N"))),
    **dict.fromkeys(("SHR", "ROR"), StSignature(">>", ("IN", "N"))),
}
_CONVERSION = re.compile(r"(?:(\w+)_)?(TO|TRUNC)_(\w+)")


@dataclass(frozen=True, slots=True)
class StandardCall:
    """The detail of a call of a standard function, until it is lowered."""

    name: str
    text: str
    """The whole call, as it is shown."""


@dataclass(frozen=True, slots=True)
class TypeConversion:
    """A function such as `REAL_TO_INT`, `TO_INT` or `TRUNC`. Its call has it as the detail."""

    name: str
    source: MachineType | None
    """The type converted from. None for BOOL, and where the name leaves it open."""
    target: MachineType | None
    """The type converted to. None for BOOL."""

    @property
    def truncates(self) -> bool:
        return "TRUNC" in self.name


def signature_of(name: str) -> StSignature | None:
    """The signature of the function with this name in capitals, if it is evaluated."""
    return StSignature("convert", ("IN",)) if conversion_named(name) else _SIGNATURES.get(name)


def conversion_named(name: str) -> TypeConversion | None:
    """The conversion between numbers, durations and truth values that has this name, if any.

    What a date is as a number depends on the vendor, so such a call stays an input.
    """
    if name == "TRUNC":
        return TypeConversion(name, None, DINT)
    if not (match := _CONVERSION.fullmatch(name)):
        return None
    ends = match[1] or "BOOL", match[3]
    source, target = kinds = [NUMBER_TYPES.get(end) for end in ends]
    if any(end != "BOOL" and not kind for end, kind in zip(ends, kinds, strict=True)):
        return None
    if any(isinstance(kind, Time) and "date" in kind.measures for kind in kinds):
        return None
    return TypeConversion(name, source, target)
