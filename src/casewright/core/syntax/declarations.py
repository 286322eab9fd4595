"""Parses declarations and types: `bool`, `0..250`, `0.0..5.0 step 0.5`, `{OFF, ON}`, `string`."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import cast

from casewright.core.diagnostics import Place, SourceText, closest, refusal
from casewright.core.machine.c_types import QUALIFIERS, type_named
from casewright.core.machine.dialect import EXACT, Dialect
from casewright.core.machine.numbers import MachineFloat, MachineInteger, Target
from casewright.core.machine.st_declarations import in_standard_notation
from casewright.core.machine.st_types import plc_type
from casewright.core.syntax.declarators import Declarator, parse_declarators, part_of
from casewright.core.syntax.intervals import with_plain_range
from casewright.core.syntax.parser import TokenCursor
from casewright.core.syntax.tokens import fold_lookalikes, normal_name, scan
from casewright.core.syntax.value_tables import is_value_table, parse_value_table, type_of_table
from casewright.core.types import POINTER, Boolean, Enumeration, Number, String, Type
from casewright.core.values import Numeric, Value, is_number, show_value

_NAMED_TYPES: dict[str, Type] = {
    **dict.fromkeys(("bool", "boolean", "_bool", "bool_t", "boolean_t", "bit", "flag"), Boolean()),
    **dict.fromkeys(("int", "integer"), Number()),
    **dict.fromkeys(("nat", "uint"), Number(low=0)),
    **dict.fromkeys(("real", "decimal"), Number(False)),
    **dict.fromkeys(("string", "str", "text"), String()),
    **dict.fromkeys(("enum", "enumeration", "set"), Enumeration(())),
    "pointer": POINTER,
}

_NUMBER = re.compile(r"[-+]?(([0-9]+(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]+)?|0[xX][0-9a-fA-F]+)")
_DECIMAL_COMMA = re.compile(r"[-+]?(0,[0-9]+|[0-9]+,(?![0-9]{3}$)[0-9]+)")
_EXAMPLES = "a type is bool, int, real, string, 0..250, 0.0..5.0 step 0.5 or {OFF, ON}"
_NO_TYPEDEFS: Mapping[str, Type] = {}


def parse_declaration(source: SourceText, dialect: Dialect = EXACT) -> dict[str, Type]:
    """The type of each variable in `name: type`, `one, another: type` or `uint8_t a, b`."""
    declarators = parse_declarators(source)
    if any(one.value or one.lengths or one.kind != "variable" for one in declarators):
        message = "only requirements can have constants, typedefs and arrays declared"
        raise source.error((0, len(source.text)), "declaration", message, "write 'name: type'")
    return {one.name: declared_type(one, dialect) for one in declarators}


def declared_type(
    declarator: Declarator, dialect: Dialect, typedefs: Mapping[str, Type] = _NO_TYPEDEFS
) -> Type:
    """The type of a declared name, or of each element if it is an array."""
    source = declarator.type
    if declarator.pointers or source is None:
        return POINTER
    if declarator.is_c and (table := re.search(r"(?s)\{.*", source.text)):
        return type_of_table(parse_value_table(part_of(source, table.start()), counts=True))
    if declarator.is_c:  # A bare `int` is exact only in casewright's own notation.
        text = re.sub(r"^[\s]*(?:(?:const|volatile)\s+)*int\b", "signed", source.text)
        source = replace(source, text=text)
    declared = require_values(parse_type(source, dialect, typedefs), source.place)
    if declarator.bits is None or not isinstance(declared, Number):
        return declared
    return _bit_field(declared, declarator.bits, dialect.target, source.place)


def _bit_field(declared: Number, bits: int, target: Target, place: Place) -> Number:
    """A bit-field, which calculates as an `int` if that holds its values (C17 6.3.1.1)."""
    field = MachineInteger(bits, signed=(declared.low or 0) < 0)
    if not (bits and declared.integral and field.high in declared):
        raise refusal("declaration", f"{declared} has no bit-field of {bits} bits", place)
    is_promoted = declared.machine and field.high <= target.signed_int.high
    machine = target.signed_int if is_promoted else declared.machine
    return Number(True, field.low, field.high, machine=machine)


def parse_type(
    source: SourceText, dialect: Dialect = EXACT, typedefs: Mapping[str, Type] = _NO_TYPEDEFS
) -> Type:
    """The type that the text names. A bare `enum` has no values yet; see `require_values`."""
    if dialect.syntax == "st":
        source = in_standard_notation(source)
    if is_value_table(source.text):
        return type_of_table(parse_value_table(source))
    text, brace, values = fold_lookalikes(source.text).partition("{")
    if brace:
        head = replace(source, text=text)
        cursor = TokenCursor(head, scan(head))
        is_text = (named := _named_type(cursor, dialect, typedefs)) == String()
        cursor.expect("end", "'{'", _EXAMPLES)
        rest = replace(source, text=brace + values)
        table = () if is_text or not values.rstrip().endswith("}") else parse_value_table(rest)
        listed = type_of_table(table) if table else parse_values(rest, as_text=is_text)
        if isinstance(listed, Enumeration):
            return listed.held_in(named)
        is_integer = isinstance(named, Number) and named.integral
        return replace(listed, machine=cast(Number, named).machine) if is_integer else listed
    source = with_plain_range(source)
    cursor = TokenCursor(source, scan(source))
    declared = _named_type(cursor, dialect, typedefs)
    if declared is None or (isinstance(declared, Number) and cursor.next.kind != "end"):
        declared = _range(cursor, declared)
    cursor.expect("end", "the end of the type", _EXAMPLES)
    return declared


def _named_type(cursor: TokenCursor, dialect: Dialect, typedefs: Mapping[str, Type]) -> Type | None:
    """The type whose name comes next, in one word or in several as `unsigned char` has."""
    start, words = cursor.next.span, []
    while cursor.next.kind == "name" and str(cursor.next.value).lower() != "step":
        words.append(str(cursor.take().value))
    if not (name := " ".join(word for word in words if word not in QUALIFIERS)):
        return None
    if named := typedefs.get(name) or plc_type(name, dialect) or _NAMED_TYPES.get(name.lower()):
        return named
    if not (machine := type_named(name, dialect.target)):
        near = closest(
            name, [*typedefs, "bool", "int", "real", "enum", "string", "float", "double"]
        )
        hint = f"did you mean '{near}'? If not, " if near else ""
        hint += f"say what it stands for, as in --var 'typedef uint32_t {words[-1]}'"
        message = f"'{name}' is not a type"
        raise cursor.source.error(cursor.since(start), "declaration", message, hint)
    number = Number.of_machine(machine)
    return replace(number, machine=None) if dialect.arithmetic == "exact" else number


def _range(cursor: TokenCursor, named: Number | None) -> Number:
    low = high = _signed_number(cursor)
    if cursor.accept(".."):
        high = _signed_number(cursor)
    if named is None and low is None and high is None:
        raise cursor.unexpected("a type", _EXAMPLES)
    step = None
    if str(cursor.next.value).lower() == "step":
        cursor.take()
        if (step := _signed_number(cursor)) is None:
            raise cursor.unexpected("a number")
    return number_type(named, low, high, step, cursor.source.place)


def _signed_number(cursor: TokenCursor) -> Numeric | None:
    """The number that comes next, with its sign, or None if there is none."""
    sign = cursor.accept("-") or cursor.accept("+")
    value = cursor.next.value
    if not is_number(value):
        if sign:
            raise cursor.unexpected("a number")
        return None
    cursor.take()
    return -value if sign and sign.kind == "-" else value


def is_plain_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text) or _DECIMAL_COMMA.fullmatch(text))


def parse_number(source: SourceText) -> Numeric:
    """The one number in a cell. `0,5` is a half, but `1,000` could be two things."""
    text = fold_lookalikes(source.text).strip()
    if _DECIMAL_COMMA.fullmatch(text):
        text, source = text.replace(",", "."), replace(source, decimal_comma=False)
    if _NUMBER.fullmatch(text):
        cursor = TokenCursor(source, scan(replace(source, text=text)))
        if (number := _signed_number(cursor)) is not None:
            return number
    hint = "write it as 1234.5, with no unit and no separator of thousands"
    raise refusal("number", f"'{source.text}' is not a plain number", source.place, hint)


_ITEM = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,;|\n]+))""")
_TIGHT_COMMAS = re.compile(r"[0-9],[0-9]{3}\b|[0-9],[0-9]++, [0-9]++,[0-9]")
_COMMA_NUMBER = re.compile(r"(?<![^;|\s])[-+]?[0-9]+,[0-9]+(?![^;|\s])")


def parse_values(source: SourceText, *, as_text: bool = False) -> Enumeration:
    """The enumeration `{OFF, ON}`. Braces are optional; `;`, `|` or a new line also separates."""
    text = fold_lookalikes(source.text).strip()
    if text.startswith("{") != text.endswith("}"):
        raise refusal("declaration", "the braces around the values do not match", source.place)
    text = text.removeprefix("{").removesuffix("}")
    if re.search(r"[;|\n]", text):  # Then the comma in `0,5; 1,5` does not separate.
        for number in _COMMA_NUMBER.findall(text):
            parse_number(SourceText(number, source.place))  # It refuses `1,000`.
        text = _COMMA_NUMBER.sub(lambda match: match[0].replace(",", "."), text)
    elif ", " in text and (tight := _TIGHT_COMMAS.search(text)) and not as_text:
        message = f"the comma in '{tight[0]}' could be inside a number, or between two"
        raise refusal("number", message, source.place, "write 1200 and 0.5, as in 0.5, 1200")
    found = (item for item in _ITEM.findall(text) if not item[2] or normal_name(item[2]))
    items = [(double or single, normal_name(bare)) for double, single, bare in found]
    values: list[Value] = [quoted or bare for quoted, bare in items]
    if not as_text and all(_NUMBER.fullmatch(bare) for _, bare in items):
        values = [parse_number(replace(source, text=bare)) for _, bare in items]
    return Enumeration(tuple(dict.fromkeys(values)))


def number_type(
    named: Number | None,
    low: Numeric | None,
    high: Numeric | None,
    step: Numeric | None,
    place: Place,
) -> Number:
    """A named type narrowed to a range. With no name, a decimal point makes the type real."""
    given = [number for number in (low, high, step) if number is not None]
    named = named or Number(integral=not any(isinstance(number, Fraction) for number in given))
    if named.integral and any(number.denominator > 1 for number in given):
        message = "an integer's bounds and step must be whole numbers"
        raise refusal("declaration", message, place, "declare it as real")
    if step is not None and step <= 0:
        raise refusal("declaration", "the step must be above zero", place)
    for bound in (end for end in (low, high) if end is not None and not _holds(named, end)):
        message = f"{show_value(bound)} is outside the type {named}"
        raise refusal("declaration", message, place)
    low = named.low if low is None else named.cast(low)
    high = named.high if high is None else named.cast(high)
    if low is not None and high is not None and low > high:
        message = f"the minimum {show_value(low)} is above the maximum {show_value(high)}"
        raise refusal("declaration", message, place)
    return replace(named, low=low, high=high, step=named.cast(step) if step else named.step)


def _holds(named: Number, bound: Numeric) -> bool:
    format = named.machine
    return bound in named and not (
        isinstance(format, MachineFloat) and math.isinf(format.nearest(bound))
    )


def require_values(declared: Type, place: Place) -> Type:
    """The type itself. Raises `InputError` for an enumeration that was given no values."""
    if declared == Enumeration(()):
        raise refusal("declaration", "an enumeration needs values", place, "such as {OFF, ON}")
    return declared
