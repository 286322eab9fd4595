"""Parses declarations and types: `bool`, `0..250`, `0.0..5.0 step 0.5`, `{OFF, ON}`, `string`."""

import re
from dataclasses import replace
from fractions import Fraction

from casewright.core.diagnostics import Place, SourceText, refusal, suggestion
from casewright.core.machine.c_types import type_named
from casewright.core.machine.dialect import EXACT, Dialect
from casewright.core.machine.st_types import plc_type
from casewright.core.syntax.intervals import with_plain_range
from casewright.core.syntax.parser import TokenCursor
from casewright.core.syntax.tokens import fold_lookalikes, normal_name, scan
from casewright.core.types import POINTER, Boolean, Enumeration, Number, String, Type
from casewright.core.values import Numeric, Value, is_number, show_value

_NAMED_TYPES: dict[str, Type] = {
    **dict.fromkeys(("bool", "boolean"), Boolean()),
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


def parse_declaration(source: SourceText, dialect: Dialect = EXACT) -> dict[str, Type]:
    """The type of each name in `name: type` or `one, another: type`."""
    colon = fold_lookalikes(source.text).find(":")
    names = parse_names(source.text[: max(colon, 0)])
    if not names:
        whole = (0, len(source.text))
        raise source.error(whole, "declaration", "expected 'name: type'", _EXAMPLES)
    rest = SourceText(" " * (colon + 1) + source.text[colon + 1 :], source.place)
    return dict.fromkeys(names, require_values(parse_type(rest, dialect), source.place))


def parse_names(text: str) -> list[str]:
    """The names in a list. A comma in backticks or brackets, as in `dist(a, b)`, is part of one."""
    text = normal_name(text)
    names, start, depth, quoted = [], 0, 0, False
    for position, character in enumerate(text):
        quoted ^= character == "`"
        depth += (character in "([") - (character in ")]")
        if character == "," and not depth and not quoted:
            names.append(text[start:position])
            start = position + 1
    return [bare for name in (*names, text[start:]) if (bare := name.strip().strip("`"))]


def parse_type(source: SourceText, dialect: Dialect = EXACT) -> Type:
    """The type that the text names. A bare `enum` has no values yet; see `require_values`."""
    source = with_plain_range(source)
    cursor = TokenCursor(source, scan(source))
    named = _named_type(cursor, dialect)
    if cursor.next.kind == "{":
        rest = replace(source, text=source.text[cursor.next.span[0] :])
        return parse_values(rest, as_text=named == String())
    declared = _range(cursor, named) if named is None or isinstance(named, Number) else named
    cursor.expect("end", "the end of the type", _EXAMPLES)
    return declared


def _named_type(cursor: TokenCursor, dialect: Dialect) -> Type | None:
    """The type whose name comes next, in one word or in several as `unsigned char` has."""
    start, words = cursor.next.span, []
    while cursor.next.kind == "name" and str(cursor.next.value).lower() != "step":
        words.append(str(cursor.take().value))
    if not (name := " ".join(words)):
        return None
    if named := plc_type(name, dialect) or _NAMED_TYPES.get(name.lower()):
        if named == String() and cursor.next.kind in ("(", "["):  # A length, as in `STRING(20)`.
            while cursor.next.kind != "end" and cursor.take().kind not in (")", "]"):
                pass
        return named
    if not (machine := type_named(name, dialect.target)):
        hint = suggestion(name, ["bool", "int", "real", "enum", "string"])
        raise cursor.source.error(
            cursor.since(start), "declaration", f"'{name}' is not a type", hint
        )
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
    items = [(double or single, normal_name(bare)) for double, single, bare in _ITEM.findall(text)]
    items = [item for item in items if any(item)]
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
    for bound in (end for end in (low, high) if end is not None and end not in named):
        message = f"{show_value(bound)} is outside the type {named}"
        raise refusal("declaration", message, place)
    low = named.low if low is None else named.cast(low)
    high = named.high if high is None else named.cast(high)
    if low is not None and high is not None and low > high:
        message = f"the minimum {show_value(low)} is above the maximum {show_value(high)}"
        raise refusal("declaration", message, place)
    return replace(named, low=low, high=high, step=named.cast(step) if step else named.step)


def require_values(declared: Type, place: Place) -> Type:
    """The type itself. Raises `InputError` for an enumeration that was given no values."""
    if declared == Enumeration(()):
        raise refusal("declaration", "an enumeration needs values", place, "such as {OFF, ON}")
    return declared
