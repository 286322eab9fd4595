"""Lengths of time, read and shown in exact seconds.

What is known to be a duration needs no library of units: `5m` and `20 MS` can mean only one thing.
"""

import math
import re
from collections.abc import Mapping
from fractions import Fraction

from casewright.core.syntax.tokens import fold_lookalikes
from casewright.core.units.quantities import show_amount, simplest
from casewright.core.values import Numeric

_SPELLINGS: dict[Numeric, str] = {
    604_800: "wk wks week weeks",
    86_400: "d day days 日",
    3600: "h hr hrs hour hours 時間",
    60: "m min mins minute minutes 分",
    1: "s sec secs second seconds 秒",
    Fraction(1, 10**3): "ms msec msecs millis millisecond milliseconds ミリ秒",
    Fraction(1, 10**6): "us μs usec usecs micros microsecond microseconds",
    Fraction(1, 10**9): "ns nsec nanos nanosecond nanoseconds",
}
_SECONDS_IN = {name: size for size, names in _SPELLINGS.items() for name in names.split()}
UNIT_PATTERN = "(?i:{})".format("|".join(sorted(_SECONDS_IN, key=len, reverse=True)))
"""A regular expression for any unit of time."""
_END_OF_NAME = re.compile(r"(?<=_)[^\W\d_]+$|(?<=[a-z0-9])[A-Z][a-z]+$")
_DOUBTFUL_ENDS = ("min", "m", "d", "h")
"""Ends of names that need not be units: `DELAY_MIN` may be the least delay."""
_CONVERSION = re.compile(r"[*/].*\b(?:60|1000|3600)|\b(?:60|1000|3600)\w*\s*\*")
"""With such a factor, as in `WAIT_S * 1000`, the result may be in another unit than the name."""
_NAME, _FIGURE = re.compile(r"(?<!\w)[^\W\d]\w*"), re.compile(r"(/ *)?\b([0-9]{1,20})")
_NAMED_DIVISOR = re.compile(r"/.*[^\W\d]")
_PART = re.compile(r"([0-9]{1,20}(?:\.[0-9]{1,20})?|\.[0-9]{1,20})\s*([^\W\d_]+)[\s_]*")
_IEC_PREFIX = re.compile(r"(?i)^l?t(?:ime)?#")


def seconds_in(unit: str) -> Numeric | None:
    """The seconds in one `ms`, `hour` or the like; None if it is no unit of time."""
    return _SECONDS_IN.get(unit.casefold())


def seconds(text: str) -> Numeric | None:
    """The seconds of `200ms`, `1 h 30 min` or `T#2s`; None if the text is no such duration."""
    plain = _IEC_PREFIX.sub("", fold_lookalikes(text).strip())
    parts = [(Fraction(amount), seconds_in(unit)) for amount, unit in _PART.findall(plain)]
    if not parts or _PART.sub("", plain) or not all(size for _, size in parts):
        return None
    return simplest(sum(amount * (size or 0) for amount, size in parts))


def unit_in_names(
    text: str, inherited: Mapping[str, str | None], declared: str | None = None
) -> str | None:
    """The unit with which the names in an expression end, as `RETRY_MS` and `retryMs` do.

    It is empty if they tell none, and None if they leave the unit in doubt. Other names have any
    unit that they have `inherited` by their definitions. `declared` is that of plain numbers.
    """
    told = {_unit_of_name(name) or inherited.get(name, "") for name in _NAME.findall(text)}
    if not (units := {*filter(None, told)}):
        return None if None in told else ""
    if len({*map(seconds_in, units)}) > 1 or _NAMED_DIVISOR.search(text):
        return None
    unit, is_doubtful = min(units), not units.isdisjoint(_DOUBTFUL_ENDS)
    if not _CONVERSION.search(text):
        return None if is_doubtful else unit
    ratio = Fraction(seconds_in(unit) or 0, seconds_in(declared or "") or 1)
    return declared if _converts(text, ratio) else None


def _unit_of_name(name: str) -> str:
    end = _END_OF_NAME.search(name)
    return end[0].lower() if end and seconds_in(end[0]) else ""


def _converts(text: str, ratio: Fraction) -> bool:
    """Whether the figures in a product include the ratio of two units."""
    figures = _FIGURE.findall(text)
    factor = math.prod(int(figure) for sign, figure in figures if not sign)
    divisor = math.prod(int(figure) for sign, figure in figures if sign)
    return factor % ratio.numerator == 0 and divisor % ratio.denominator == 0


def show_duration(length: Numeric) -> str:
    """Some seconds as people write them, such as `200 ms`, `2.5 s` or `1 h 30 min`."""
    if 0 < length < 1:
        is_tiny = length < _SECONDS_IN["ms"]
        return show_amount(length * 10**6, "us") if is_tiny else show_amount(length * 1000, "ms")
    minutes, rest = divmod(length, 60)
    parts = zip((*divmod(minutes, 60), rest), ("h", "min", "s"), strict=True)
    return " ".join(show_amount(amount, unit) for amount, unit in parts if amount) or "0 s"
