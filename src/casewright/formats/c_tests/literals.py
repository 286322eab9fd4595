"""Writes numbers, characters and strings as C."""

import math
import re
from collections.abc import Sequence

from casewright.model.c_sources import Notation
from casewright.model.c_types import FloatType, IntegerType

_ESCAPES = {0x09: r"\t", 0x0A: r"\n", 0x0D: r"\r", 0x5C: r"\\"}
_LIMIT_PREFIXES = {
    "short": "SHRT",
    "int": "INT",
    "long": "LONG",
    "size_t": "SIZE",
    "unsigned short": "USHRT",
    "unsigned int": "UINT",
    "unsigned long": "ULONG",
}
_LARGEST_DIGIT = 9


def integer(value: int, type: IntegerType, name: str, notation: Notation) -> str:
    """A value of the variable or member `name`, in the notation that suits it best."""
    for enumerator, number in type.enumerators:
        if number == value:
            return enumerator
    if type.is_boolean and notation.has_stdbool:
        return "true" if value else "false"
    if not -(1 << 63) <= value < 1 << 64:
        high, low = divmod(value % (1 << 128), 1 << 64)
        return f"({type.name})((unsigned __int128){high:#x}u << 64 | {low:#x}u)"
    if type.size == 1 and _is_character(value, type, name, notation):
        return "'" + (_ESCAPES.get(value) or {0: r"\0", 0x27: r"\'"}.get(value, chr(value))) + "'"
    if value > _LARGEST_DIGIT and _is_hexadecimal(value, type, name, notation):
        digits = 2 * math.ceil(value.bit_length() / 8)
        return f"0x{value:0{digits}X}" + "u" * (type.size > 1 and not type.machine.signed)
    return _near_limit(value, type) or _decimal(value)


def _is_hexadecimal(value: int, type: IntegerType, name: str, notation: Notation) -> bool:
    """Whether the source writes such a number so, or else treats the variable as bits."""
    near = {value - 1, value, value + 1}
    is_bits = name in notation.bit_patterns and not type.machine.signed
    if value in notation.hexadecimal:
        return is_bits or value not in notation.decimal
    return near.isdisjoint(notation.decimal) and (is_bits or bool(near & notation.hexadecimal))


def in_one_base(items: Sequence[str]) -> list[str]:
    """The elements of an array, all in hexadecimal if any is."""
    if not any(each.startswith("0x") for each in items):
        return [*items]
    return [f"0x{int(each):02X}" if each.isdigit() else each for each in items]


def _is_character(value: int, type: IntegerType, name: str, notation: Notation) -> bool:
    if type.is_plain_char:
        return not value or is_text(bytes([value % 256]))
    return value in notation.characters and name not in notation.bit_patterns


def _near_limit(value: int, type: IntegerType) -> str | None:
    machine = type.machine
    if machine.bits not in (16, 32, 64):
        return None
    prefix = _LIMIT_PREFIXES.get(type.name, str(machine).upper())
    names = {machine.high: f"{prefix}_MAX", machine.high - 1: f"{prefix}_MAX - 1"}
    if machine.signed:
        names |= {machine.low: f"{prefix}_MIN", machine.low + 1: f"{prefix}_MIN + 1"}
    return names.get(value)


def _decimal(value: int) -> str:
    return "INT64_MIN" if value == -(1 << 63) else str(value) + "u" * (value >= 1 << 63)


def floating(value: float, type: FloatType) -> str:
    """The shortest constant that has exactly this value."""
    value, is_single = type.machine.nearest(value), type.machine.bits == 32
    sign = "-" * (math.copysign(1, value) < 0)
    if not math.isfinite(value):
        return "NAN" if math.isnan(value) else f"{sign}INFINITY"
    if type.machine.ordinal(abs(value)) == type.machine.last_ordinal:
        return sign + ("FLT_MAX" if is_single else "DBL_MAX")
    return sign + repr(float(type.machine.shortest(abs(value)))) + "f" * is_single


def is_text(data: bytes) -> bool:
    return all(0x20 <= byte < 0x7F or byte in _ESCAPES for byte in data)


def string(data: bytes) -> str:
    """A literal with exactly these bytes, in ASCII and without trigraphs."""
    text = "".join(_ESCAPES.get(b) or (chr(b) if 0x20 <= b < 0x7F else f"\\{b:03o}") for b in data)
    return '"' + re.sub(r'"|(?<=\?)\?', r"\\\g<0>", text) + '"'
