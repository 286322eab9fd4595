"""The tokens of Structured Text, and the values of its literals."""

import re
from datetime import date
from fractions import Fraction

from casewright.core import limits
from casewright.core.diagnostics import SourceText, refusal
from casewright.core.expressions import Apply, Const, Expr
from casewright.core.machine.c_parser import literal
from casewright.core.machine.numbers import Conversion, MachineInteger, MachineType
from casewright.core.machine.st_types import NANOSECONDS, NUMBER_TYPES, Time, values_of
from casewright.core.syntax.tokens import Token, fold_lookalikes
from casewright.core.values import Numeric, is_number

_DIGITS = r"[0-9][0-9_]*"
_NUMBER = rf"{_DIGITS}(?:\#\w+|(?:\.{_DIGITS})?(?:e[-+]?[0-9]+)?\w*)"
_STRING = r"'(?:[^'$]|\$.)*'"
_TOKEN = re.compile(
    rf"""(?P<space>\s+|\(\*.*?\*\)|/\*.*?\*/|//[^\n]*|\{{[^}}]*\}})
    | (?P<bit>(?<=[\w\]^"`])\.(?:%X)?[0-9]+)
    | (?P<time>(?:L?T|L?TIME|S5T|S5TIME)\#[-+]?[\w.]+
        | (?:L?TOD|L?TIME_OF_DAY)\#[0-9:._]+
        | (?:D|DATE|L?DT|L?DATE_AND_TIME)\#[0-9]+-[0-9]+-[0-9]+(?:-[0-9]+:[0-9:._]+)?)
    | (?P<string>(?:W?STRING\#|W?CHAR\#)?{_STRING})
    | (?P<number>(?:[a-z]+\#[-+]?)?{_NUMBER}|BOOL\#\w+)
    | (?P<name>\#?[^\W\d]\w*(?:\#[^\W\d]\w*)?|\#?"[^"]*"|`[^`]+`
        | %[A-Z]+[0-9]+(?:\.[0-9]+)*)
    | (?P<sign>\*\*|:=|=>|<>|<=|>=|==|!=|&&|\|\||[-+*/&<>=^,.()\[\]!%|;])""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_KEYWORDS = {"AND", "AND_THEN", "OR", "OR_ELSE", "XOR", "NOT", "MOD"}
_SHORT_PREFIXES = {"T": "TIME", "S5T": "TIME", "S5TIME": "TIME", "LT": "LTIME", "D": "DATE"}
_SHORT_PREFIXES |= {"B": "BYTE", "W": "WORD", "DW": "DWORD", "LW": "LWORD", "L": "DINT"}
_DURATION_PART = re.compile(r"([0-9]+(?:\.[0-9]+)?)(ms|us|ns|d|h|m|s)")
_DECIMAL = re.compile(r"[0-9]+(\.[0-9]+)?(e[-+]?[0-9]{1,3})?")
_CLOCK = re.compile(r"([01]?[0-9]|2[0-3]):([0-5]?[0-9])(?::([0-5]?[0-9](?:\.[0-9]+)?))?")
_ESCAPES = {"l": "\n", "n": "\n", "p": "\f", "r": "\r", "t": "\t"}
_EXAMPLES = {
    "number": "write it as in 255, 16#FF, 2#1010_0001, 1.5E3 or INT#3",
    "time": "write it as in T#1m30s, TOD#12:30:00, D#2024-01-31 or DT#2024-01-31-12:30:00",
}


def scan_st(source: SourceText) -> list[Token]:
    """The tokens, without comments and pragmas. A keyword's kind is in capitals."""
    text, tokens, position = fold_lookalikes(source.text), [], 0
    while position < len(text):
        if not (match := _TOKEN.match(text, position)):
            message = f"'{source.text[position]}' has no meaning in Structured Text"
            raise source.error((position, position + 1), "syntax", message)
        kind, word, position = str(match.lastgroup), match[0].upper(), match.end()
        if kind == "sign" or word in _KEYWORDS:
            kind = "AND" if word == "&" else word
        if kind != "space":
            written = source.text[slice(*match.span())] if kind == "string" else match[0]
            tokens.append(Token(kind, match.span(), written))
    return [*tokens, Token("end", (position, position))]


def literal_of(token: Token, source: SourceText) -> Expr:
    """The value of a number, time or string. Only a prefix gives it a type. Raises `InputError`."""
    text = str(token.value)
    if token.kind == "string":
        return Const(_characters(text[fold_lookalikes(text).index("'") + 1 : -1]), name=text)
    prefix, _, rest = text.partition("#") if text[0].isalpha() else ("", "", text)
    prefix, rest = prefix.upper(), rest.replace("_", "").lower()
    if prefix == "BOOL" and rest in ("0", "1", "false", "true"):
        return Const(rest in ("1", "true"), name=text)
    kind = NUMBER_TYPES.get(_SHORT_PREFIXES.get(prefix, prefix))
    try:
        if (prefix and not kind) or len(rest) > 2 * limits.NUMBER_DIGITS:
            raise ValueError
        size = rest.lstrip("+-")
        value = _ticks(size, kind) if isinstance(kind, Time) else _number(size)
    except (ValueError, OverflowError):
        message = f"'{text}' is not a {token.kind} that is read"
        raise source.error(token.span, "syntax", message, _EXAMPLES[token.kind]) from None
    value = -value if rest.startswith("-") else value
    if kind is None:
        return Const(value, name=text)
    if value not in (values := values_of(kind)):
        steps = f"whole {kind.unit}" if isinstance(kind, Time) else "whole numbers"
        hint = f"{kind} has {steps} from {values.low} to {values.high}"
        raise source.error(token.span, "type", f"'{text}' is not a value of {kind}", hint)
    return literal(int(value) if isinstance(kind, MachineInteger) else Fraction(value), kind, text)


def parse_literal(source: SourceText, wanted: MachineType | None) -> Numeric:
    """The one number or time in a text, in the unit of the `wanted` type. Raises `InputError`."""
    is_negative = source.text.lstrip().startswith("-")
    token, *rest = scan_st(source)[is_negative:]
    if token.kind in ("number", "time") and len(rest) == 1:
        sign = -1 if is_negative else 1
        match literal_of(token, source), wanted:
            case Apply(_, (Const(int(ticks)),), Conversion(Time() as given)), Time() as to:
                if given.measures == to.measures:
                    time = Fraction(sign * ticks * given.tick, to.tick)
                    return int(time) if time.denominator == 1 else time
            case ((Const(value) | Apply(_, (Const(value),))), _):
                if token.kind == "number" and is_number(value):
                    return sign * value
    message = f"'{source.text.strip()}' is not a literal of {wanted or 'a number'}"
    raise refusal("number", message, source.place)


def _number(text: str) -> Numeric:
    """The value of a number that has no sign. Raises `ValueError`."""
    base, _, digits = text.rpartition("#")
    if base in ("2", "8", "10", "16") and "x" not in digits:
        return int(f"0{digits}", int(base))
    if not _DECIMAL.fullmatch(text):
        raise ValueError
    return int(text) if text.isdigit() else Fraction(text)


def _ticks(text: str, kind: Time) -> Fraction:
    """A time or date in the unit of its type. Raises `ValueError`."""
    if kind.measures == "duration":
        if _DURATION_PART.sub("", text) or not text:
            raise ValueError
        parts = _DURATION_PART.findall(text)
        return Fraction(sum(Fraction(n) * NANOSECONDS[unit] for n, unit in parts), kind.tick)
    days, clock = 0, text
    if kind.measures != "time of day":
        year, month, day, *rest = text.split("-")
        if bool(rest) == (kind.measures == "date"):
            raise ValueError
        days = (date(int(year), int(month), int(day)) - date(1970, 1, 1)).days
        clock = rest[0] if rest else "0:0"
    if not (hands := _CLOCK.fullmatch(clock)):
        raise ValueError
    seconds = ((days * 24 + int(hands[1])) * 60 + int(hands[2])) * 60 + Fraction(hands[3] or 0)
    return seconds * NANOSECONDS["s"] / kind.tick


def _characters(text: str) -> str:
    """The characters of a string, given without its quotes."""

    def unescaped(escape: re.Match[str]) -> str:
        code = escape[1]
        return chr(int(code, 16)) if code[1:] else _ESCAPES.get(code.lower(), code)

    return re.sub(r"(?s)\$([0-9a-fA-F]{2}|.)", unescaped, text)
