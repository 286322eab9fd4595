"""How far from when it is due a timeout may come in a log."""

import re
from dataclasses import dataclass
from fractions import Fraction

from casewright.core.diagnostics import UsageError
from casewright.core.units.durations import seconds, show_duration
from casewright.core.units.quantities import simplest
from casewright.core.values import Numeric, show_value

_PERCENTAGE = re.compile(r"([0-9]{1,3}(?:\.[0-9]{1,9})?)\s*%")


@dataclass(frozen=True, slots=True)
class Tolerance:
    """Some seconds, or a share of each timer's own duration."""

    seconds: Numeric = 0
    share: Numeric = 0

    def of(self, duration: Numeric) -> Numeric:
        return self.seconds + self.share * duration

    def __str__(self) -> str:
        if self.share:
            return f"{show_value(simplest(self.share * 100))}% of its duration"
        return show_duration(self.seconds)


EXACT, DEFAULT_TOLERANCE = Tolerance(), Tolerance(share=Fraction(5, 100))


def parse_tolerance(text: str | None) -> Tolerance:
    """The tolerance that `50ms` or `2%` states. Raises `UsageError`."""
    if text is None:
        return DEFAULT_TOLERANCE
    written = str(text).strip()
    if (percentage := _PERCENTAGE.fullmatch(written)) and Fraction(percentage[1]) <= 100:
        return Tolerance(share=Fraction(percentage[1]) / 100)
    if (length := 0 if written == "0" else seconds(written)) is None:
        raise UsageError(f"the tolerance '{text}' is neither a time such as 50ms, nor such as 2%")
    return Tolerance(seconds=length)
