"""The elementary types of IEC 61131-3."""

from dataclasses import dataclass, replace
from typing import Literal

from casewright.core.machine.dialect import Dialect
from casewright.core.machine.numbers import FLOAT32, FLOAT64, MachineInteger, MachineType
from casewright.core.types import POINTER, Boolean, Number, String, Type

NANOSECONDS = {"d": 86_400 * 10**9, "h": 3_600 * 10**9, "m": 60 * 10**9, "s": 10**9}
NANOSECONDS |= {"ms": 10**6, "us": 10**3, "ns": 1}


@dataclass(frozen=True, slots=True)
class PlcInteger(MachineInteger):
    """An integer under its name in IEC 61131-3."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class BitString(PlcInteger):
    """A type such as WORD. A conversion to it or from it copies bits, and cannot overflow."""


@dataclass(frozen=True, slots=True)
class Time(PlcInteger):
    """A duration, or a point in time, as a count of its `unit`. Dates count from 1970."""

    measures: Literal["duration", "time of day", "date", "date and time"]
    unit: str

    @property
    def tick(self) -> int:
        """The nanoseconds in its unit."""
        return NANOSECONDS[self.unit]


DINT = PlcInteger(32, True, "DINT")
TIME, LTIME = Time(32, False, "TIME", "duration", "ms"), Time(64, False, "LTIME", "duration", "ns")
_POINTS_IN_TIME = {
    "TIME_OF_DAY": Time(32, False, "TOD", "time of day", "ms"),
    "LTIME_OF_DAY": Time(64, False, "LTOD", "time of day", "ns"),
    "DATE": Time(16, False, "DATE", "date", "d"),
    "DATE_AND_TIME": Time(32, False, "DT", "date and time", "s"),
    "LDATE_AND_TIME": Time(64, False, "LDT", "date and time", "ns"),
}
CHARACTERS = PlcInteger(8, False, "CHAR"), PlcInteger(16, False, "WCHAR")
_SIZES = {8: ("SINT", "BYTE"), 16: ("INT", "WORD"), 32: ("DINT", "DWORD"), 64: ("LINT", "LWORD")}
_INTEGERS = [
    *(PlcInteger(bits, True, name) for bits, (name, _) in _SIZES.items()),
    *(PlcInteger(bits, False, f"U{name}") for bits, (name, _) in _SIZES.items()),
    *(BitString(bits, False, name) for bits, (_, name) in _SIZES.items()),
]
NUMBER_TYPES: dict[str, MachineType] = {
    **{
        kind.name: kind
        for kind in (*_INTEGERS, *CHARACTERS, TIME, LTIME, *_POINTS_IN_TIME.values())
    },
    **_POINTS_IN_TIME,
    "REAL": FLOAT32,
    "LREAL": FLOAT64,
}
_OTHER_TYPES: dict[str, Type] = {"BIT": Boolean(), "WSTRING": String(), "PVOID": POINTER}
_ONLY_IN_ST = {"INT", "UINT", "REAL", "CHAR", "DATE"}
"""The names that mean something else in other syntaxes, as `time` does unless it is in capitals."""


def plc_type(written: str, dialect: Dialect) -> Type | None:
    """The type of IEC 61131-3 that has this name in the dialect, if there is one."""
    if (name := written.upper()).startswith(("POINTER TO ", "REF_TO ")):
        return POINTER
    if not (kind := NUMBER_TYPES.get(name)):
        return _OTHER_TYPES.get(name)
    is_ordinary_word = name in _ONLY_IN_ST or (isinstance(kind, Time) and written != name)
    if is_ordinary_word and dialect.syntax != "st":
        return None
    number = values_of(kind)
    return replace(number, machine=None) if dialect.arithmetic == "exact" else number


def values_of(kind: MachineType) -> Number:
    """The values of a variable of this type. Those of a time of day end before midnight."""
    if isinstance(kind, Time) and kind.measures == "time of day":
        return Number(True, 0, NANOSECONDS["d"] // kind.tick - 1, machine=kind)
    return Number.of_machine(kind)


def unit_of_time(declared: Type) -> str:
    """The unit in which a time or date counts, and nothing for any other type."""
    kind = declared.machine if isinstance(declared, Number) else None
    return kind.unit if isinstance(kind, Time) else ""
