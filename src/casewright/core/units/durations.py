"""Lengths of time, read and shown in exact seconds.

What is known to be a duration needs no library of units: `5m` and `20 MS` can mean only one thing.
"""

import re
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
"""With such a factor, as in `WAIT_S * 1000`, a name no longer tells the unit."""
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


def unit_in_names(text: str) -> str | None:
    """The unit with which the names in an expression end, as `RETRY_MS` and `retryMs` do.

    It is empty if they tell none, and None if they leave the unit in doubt.
    """
    ends = (_END_OF_NAME.search(name) for name in re.findall(r"[^\W\d]\w*", text))
    units = {end[0].lower() for end in ends if end and seconds_in(end[0])}
    is_mixed = len({*map(seconds_in, units)}) > 1
    if _CONVERSION.search(text):
        return ""
    if is_mixed or units.intersection(_DOUBTFUL_ENDS) or (units and _NAMED_DIVISOR.search(text)):
        return None
    return min(units, default="")


def show_duration(length: Numeric) -> str:
    """Some seconds as people write them, such as `200 ms`, `2.5 s` or `1 h 30 min`."""
    if 0 < length < 1:
        is_tiny = length < _SECONDS_IN["ms"]
        return show_amount(length * 10**6, "us") if is_tiny else show_amount(length * 1000, "ms")
    minutes, rest = divmod(length, 60)
    parts = zip((*divmod(minutes, 60), rest), ("h", "min", "s"), strict=True)
    return " ".join(show_amount(amount, unit) for amount, unit in parts if amount) or "0 s"
