"""Values as a spreadsheet shows them under a number format (ECMA-376, part 1, 18.8.31).

Separators and the names of months are those of US English, since a workbook does not record
the language in which it was seen.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from operator import eq, ge, gt, le, lt, ne
from typing import NamedTuple

EPOCH_1900, EPOCH_1904 = datetime(1899, 12, 30), datetime(1904, 1, 1)
BUILT_IN_FORMATS = {
    **dict(enumerate(["General", "0", "0.00", "#,##0", "#,##0.00"])),
    5: '"$"#,##0_);("$"#,##0)',
    6: '"$"#,##0_);[Red]("$"#,##0)',
    7: '"$"#,##0.00_);("$"#,##0.00)',
    8: '"$"#,##0.00_);[Red]("$"#,##0.00)',
    **dict(enumerate(["0%", "0.00%", "0.00E+00", "# ?/?", "# ??/??"], 9)),
    **dict(enumerate(["m/d/yyyy", "d-mmm-yy", "d-mmm", "mmm-yy"], 14)),
    **dict(enumerate(["h:mm AM/PM", "h:mm:ss AM/PM", "h:mm", "h:mm:ss", "m/d/yyyy h:mm"], 18)),
    37: "#,##0_);(#,##0)",
    38: "#,##0_);[Red](#,##0)",
    39: "#,##0.00_);(#,##0.00)",
    40: "#,##0.00_);[Red](#,##0.00)",
    41: r'_(* #,##0_);_(* \(#,##0\);_(* "-"_);_(@_)',
    42: r'_("$"* #,##0_);_("$"* \(#,##0\);_("$"* "-"_);_(@_)',
    43: r'_(* #,##0.00_);_(* \(#,##0.00\);_(* "-"??_);_(@_)',
    44: '"$"#,##0.00',
    **dict(enumerate(["mm:ss", "[h]:mm:ss", "mmss.0", "##0.0E+0", "@"], 45)),
    **dict.fromkeys([*range(27, 37), *range(50, 59), *range(71, 82)], "yyyy/m/d"),
    67: "0%",
    68: "0.00%",
}
"""The format codes by id (18.8.30), with a choice for those that depend on the language."""

_TOKEN = re.compile(
    r"""
      "(?P<quoted>[^"]*)"? | \\(?P<escaped>.) | \[\$(?P<currency>[^]-]*)[^]]*]
    | (?P<space>_.) | (?P<elapsed>\[(?:h+|m+|s+)]) | \[(?P<condition>[<>=]+\ *-?\d+\.?\d*)]
    | (?P<ignored>\*.|\[[^]]*]) | (?P<general>General) | (?P<exponent>E[+-])
    | (?P<date>AM/PM|A/P|y+|m+|d+|h+|s+|e+|g+|a{3,})
    | (?P<subsecond>(?:(?<=[^\\]s\.)|(?<=s]\.))0+) | (?P<digit>[0#?])
    | (?P<sign>[.,%/@;]) | (?P<literal>[1-9][0-9]*(?![#?])|.)
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
COMPARISONS = {"<": lt, "<=": le, "=": eq, "<>": ne, ">=": ge, ">": gt}
_HUGE = 1e300
"""Scaling or rounding a greater number could overflow a float."""
_PADDING = {"0": "0", "?": " ", "#": ""}
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"


class _Lexeme(NamedTuple):
    kind: str
    text: str


@dataclass(frozen=True, slots=True)
class _Section:
    """The part of a format between semicolons."""

    tokens: tuple[_Lexeme, ...]
    kinds: frozenset[str]
    condition: tuple[str, float] | None

    @property
    def is_date(self) -> bool:
        return not self.kinds.isdisjoint(("date", "elapsed"))


class NumberFormat:
    """A format code such as `"REQ-"000` or `0.0%;[Red]-0.0%`."""

    def __init__(self, code: str, epoch: datetime = EPOCH_1900) -> None:
        sections = list(_sections(code))
        self._epoch = epoch
        self._for_text = next((section for section in sections if "@" in section.kinds), None)
        self._sections = [section for section in sections[:3] if "@" not in section.kinds]
        digits = "".join(text for kind, text in sections[0].tokens if kind in (".", "digit"))
        self.is_date = any(section.is_date for section in self._sections)
        self.is_percentage = any("%" in section.kinds for section in self._sections)
        """Whether it multiplies by 100, which a percent sign in quotes does not."""
        self.shows_decimals = ".0" in digits and "exponent" not in sections[0].kinds
        self.is_plain = code.casefold() in ("general", "@", "")

    def exact(self, number: float) -> str:
        """The number without rounding or decoration. A percentage or a date stays one."""
        if self.is_date:
            moment = _datetime(number, self._epoch)
            return "#" * 8 if moment is None else str(moment.time() if number < 1 else moment)
        if self.is_percentage and abs(number) > _HUGE:
            return f"{Decimal(_general(number)).scaleb(2):g}%"
        return f"{_general(number * 100)}%" if self.is_percentage else _general(number)

    def show(self, value: float | str) -> str:
        """What the cell displays, without its padding."""
        if isinstance(value, str):
            tokens = self._for_text.tokens if self._for_text else [_Lexeme("@", "@")]
            return "".join(value if kind == "@" else text for kind, text in tokens).strip()
        section, signed = self._section_for(value)
        if section is None:
            return _general(value)
        if section.is_date:
            return _show_date(section.tokens, value, self._epoch).strip()
        if abs(value) > _HUGE:
            return self.exact(value)
        shown = _show_number(section, Fraction(_general(abs(value)))).strip()
        is_zero = "digit" in section.kinds and shown == _show_number(section, Fraction(0)).strip()
        return f"-{shown}" if signed and value < 0 and not is_zero else shown

    def _section_for(self, number: float) -> tuple[_Section | None, bool]:
        """The section that applies, and whether a minus sign must be put before it."""
        sections = self._sections
        if len(sections) == 3:
            implied = [(">", 0.0), ("<", 0.0), None]
        elif len(sections) == 2 and not sections[0].condition:
            implied = [(">=", 0.0), ("<", 0.0)]
        else:
            implied = [None] * len(sections)
        for section, default in zip(sections, implied, strict=True):
            if (condition := section.condition or default) is None:
                return section, True
            comparison, bound = condition
            if COMPARISONS[comparison](number, bound):
                return section, not (comparison == "<" and bound <= 0)
        return None, True


def _sections(code: str) -> Iterator[_Section]:
    tokens: list[_Lexeme] = []
    condition = None
    for match in (*_TOKEN.finditer(code), None):
        kind, text = (match.lastgroup, match[match.lastgroup or 0]) if match else ("sign", ";")
        if (kind, text) == ("sign", ";"):
            yield _section(tokens, condition)
            tokens, condition = [], None
        elif kind == "condition":
            bound = text.lstrip("<>=")
            comparison = text.removesuffix(bound)
            condition = (comparison, float(bound)) if comparison in COMPARISONS else None
        elif kind in ("quoted", "escaped", "currency", "space"):
            tokens.append(_Lexeme("literal", " " if kind == "space" else text))
        elif kind and kind != "ignored":
            tokens.append(_Lexeme(text if kind == "sign" else kind, text))


def _section(tokens: Sequence[_Lexeme], condition: tuple[str, float] | None) -> _Section:
    """A section of tokens. Beside a number, as in `0 km/h`, letters are no codes for a date."""
    if any(token.kind in ("digit", "general") for token in tokens):
        tokens = [_Lexeme("literal" if kind == "date" else kind, text) for kind, text in tokens]
    return _Section(tuple(tokens), frozenset(token.kind for token in tokens), condition)


def _general(number: float) -> str:
    """A number under the format General: 15 digits, since the rest of a float is binary noise."""
    return str(number) if isinstance(number, int) else f"{number + 0.0:.15g}"


def _rounded(number: Fraction) -> int:
    return math.floor(number + Fraction(1, 2))


def _split(tokens: Sequence[_Lexeme], kind: str) -> tuple[Sequence[_Lexeme], ...]:
    """The tokens before the first of this kind, that one if there is one, and those after it."""
    index = next((index for index, token in enumerate(tokens) if token.kind == kind), len(tokens))
    return tokens[:index], tokens[index : index + 1], tokens[index + 1 :]


def _places(tokens: Sequence[_Lexeme]) -> int:
    return sum(token.kind == "digit" for token in tokens)


def _show_number(section: _Section, number: Fraction) -> str:
    tokens = section.tokens
    number *= 100 if "%" in section.kinds else 1
    if "digit" not in section.kinds:
        general = _general(float(number)) if "general" in section.kinds else ""
        return "".join(general if kind == "general" else text for kind, text in tokens)
    if "exponent" in section.kinds:
        return _scientific(tokens, number)
    if "/" in section.kinds and (fraction := _fraction(tokens, number)):
        return fraction
    return _fixed(tokens, number)


def _fixed(tokens: Sequence[_Lexeme], number: Fraction) -> str:
    """A number in fixed point. A comma between digits groups them; one after divides by 1000."""
    shape = "".join(token.text if token.kind in ("digit", ".", ",") else "x" for token in tokens)
    number /= 1000 ** sum(map(len, re.findall("(?<=[0#?]),++(?![0#?])", shape)))
    before, point, after = _split([token for token in tokens if token.kind != ","], ".")
    places = _places(after)
    whole, decimals = divmod(_rounded(number * 10**places), 10**places)
    if not _places(before):
        before = [*before, _Lexeme("digit", "#")]
    grouped = bool(re.search("[0#?],+[0#?]", shape))
    digits = iter(str(decimals).zfill(places).rstrip("0"))
    tail = (next(digits, _PADDING[text]) if kind == "digit" else text for kind, text in after)
    return _integer(before, whole, grouped=grouped) + "." * len(point) + "".join(tail)


def _integer(tokens: Sequence[_Lexeme], number: int, *, grouped: bool = False) -> str:
    """A whole number, whose digits fill the placeholders from the right; the leftmost takes all."""
    digits, left, written = list(str(number or "")), _places(tokens), 0
    parts = []
    for kind, text in reversed(tokens):
        if kind != "digit":
            parts.append(text)
            continue
        left -= 1
        count = 1 if left else len(digits)
        for digit in [digits.pop() for _ in range(count) if digits] or [_PADDING[text]]:
            is_boundary = grouped and digit.isdigit() and written and written % 3 == 0
            parts.append(f"{digit}," if is_boundary else digit)
            written += 1
    return "".join(reversed(parts))


def _scientific(tokens: Sequence[_Lexeme], number: Fraction) -> str:
    """A number with an exponent that is a multiple of the number of places before the point."""
    mantissa, (mark,), exponent = _split(tokens, "exponent")
    before, _, after = _split(mantissa, ".")
    step, scale = max(_places(before), 1), 10 ** _places(after)
    power = math.floor(math.log10(number)) // step * step if number else 0
    if _rounded(number / Fraction(10) ** power * scale) >= 10**step * scale:
        power += step
    sign = "-" if power < 0 else mark.text[1:].strip("-")
    shown = _fixed(mantissa, number / Fraction(10) ** power)
    return f"{shown}{mark.text[0]}{sign}{_integer(exponent, abs(power))}"


def _fraction(tokens: Sequence[_Lexeme], number: Fraction) -> str | None:
    """A number as a fraction, as under `# ?/?` or `?/8`. None if the slash is between no digits."""
    before, _, after = _split(tokens, "/")
    start = len(before)
    while start and before[start - 1].kind == "digit":
        start -= 1
    fixed = int(after[0].text) if after and after[0].text.isdecimal() else 0
    if start == len(before) or not (fixed or _places(after[:1])):
        return None
    if fixed:
        numerator, denominator = _rounded(number * fixed), fixed
    else:
        nearest = number.limit_denominator(10 ** _places(after) - 1)
        numerator, denominator = nearest.as_integer_ratio()
    whole, numerator = divmod(numerator, denominator) if _places(before[:start]) else (0, numerator)
    head = _integer(before[:start], whole)
    if _places(before[:start]) and not numerator:
        return head.strip() or "0"
    return f"{head}{numerator}/{_integer(after, denominator).lstrip()}"


def _datetime(serial: float, epoch: datetime) -> datetime | None:
    """The time with this serial number, or None. Excel counts a 29 February 1900."""
    if not 0 <= serial < (datetime.max - epoch).days:
        return None
    days = serial + (epoch == EPOCH_1900 and 1 <= serial < 60)
    return epoch + timedelta(milliseconds=round(days * 86_400_000))


def _show_date(tokens: Sequence[_Lexeme], serial: float, epoch: datetime) -> str:
    if (moment := _datetime(serial, epoch)) is None:
        return _general(serial)
    codes = [text.lower().strip("[]") for kind, text in tokens if kind in ("date", "elapsed")]
    twelve_hours = "am/pm" in codes or "a/p" in codes
    neighbours = zip(["", *codes], codes, [*codes[1:], ""], strict=False)
    parts = []
    for kind, text in tokens:
        if kind not in ("date", "elapsed"):
            parts.append(f"{moment.microsecond:06}"[: len(text)] if kind == "subsecond" else text)
            continue
        previous, code, following = next(neighbours)
        if kind == "elapsed":
            seconds = round(serial * 86_400_000) // 1000
            parts.append(str(seconds // _SECONDS[code[0]]).zfill(len(code)))
        elif code in ("m", "mm") and (previous.startswith("h") or following.startswith("s")):
            parts.append(str(moment.minute).zfill(len(code)))
        else:
            parts.append(_date_part(code, moment, twelve_hours=twelve_hours))
    return "".join(parts)


def _date_part(code: str, moment: datetime, *, twelve_hours: bool) -> str:
    month, weekday = _MONTHS.split()[moment.month - 1], _WEEKDAYS.split()[moment.weekday()]
    match code[0], len(code):
        case "a", _ if "/" in code:
            return code.upper().split("/")[moment.hour >= 12]
        case "y", 1 | 2:
            return f"{moment.year % 100:02}"
        case "y" | "e", _:
            return str(moment.year)
        case "m", length if length > 2:
            return {3: month[:3], 5: month[0]}.get(length, month)
        case "d" | "a", length if length > 2:
            return weekday[:3] if length == 3 else weekday
        case "g", _:  # The era, of which the Gregorian calendar shows none.
            return ""
        case letter, length:
            hour = (moment.hour % 12 or 12) if twelve_hours else moment.hour
            value = {"m": moment.month, "d": moment.day, "h": hour, "s": moment.second}[letter]
            return str(value).zfill(min(length, 2))
