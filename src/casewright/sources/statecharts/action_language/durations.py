"""Works out the durations in time triggers and properties, which may name constants."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

from casewright.core import expressions as exp
from casewright.core.diagnostics import InputError
from casewright.core.evaluate import try_evaluate
from casewright.core.units.durations import seconds, seconds_in
from casewright.core.units.quantities import simplest
from casewright.core.values import Numeric, is_number
from casewright.sources.statecharts.action_language.expressions import (
    LabelScope,
    normalised,
    parse_expression,
)
from casewright.sources.statecharts.action_language.label_types import label_types
from casewright.sources.statecharts.action_language.names import words_in

_WITH_UNIT = re.compile(r"(.*[\w)])(?:\s*,\s*|\s+)([^\W\d]+)")
_SUFFIX = re.compile(r"(?<=_)[^\W\d_]+$|(?<=[a-z0-9])[A-Z][a-z]+$")
_CONVERSION = re.compile(r"[*/].*\b(?:60|1000|3600)|\b(?:60|1000|3600)\w*\s*\*")
"""With such a factor, as in `WAIT_S * 1000`, the name no longer tells the unit."""
_NO_SUFFIXES = ("min", "m", "d", "h")
"""Ends of names that need not be units: `DELAY_MIN` may be the least delay."""


@dataclass(frozen=True, slots=True)
class DurationReader:
    """Reads durations, given the constants and the unit that are declared."""

    scope: LabelScope
    named: Mapping[str, Numeric]
    """The seconds of each constant that is declared as a duration."""
    unit: str | None
    """The unit of a number that has none."""

    def seconds(self, text: str, unit: str | None = None) -> Numeric | None:
        """The seconds that a text states, by default in `unit`; None if they are not known."""
        if (plain := seconds(text)) is not None:
            return plain
        if not self.named.keys().isdisjoint(words_in(text)):
            return self._of_named(text)
        if (written := _WITH_UNIT.fullmatch(text)) and seconds_in(written[2]):
            text, unit = written[1], written[2]
        elif not _CONVERSION.search(text):
            suffixes = {*filter(None, map(_unit_in_name, words_in(text)))}
            if len({*map(seconds_in, suffixes)}) > 1:
                return None
            unit = min(suffixes, default=unit)
        size, amount = seconds_in(unit or self.unit or ""), self._number(text, {})
        return None if size is None or amount is None else simplest(amount * size)

    def _of_named(self, text: str) -> Numeric | None:
        """The value of a sum or a multiple of named durations. It must double when they do."""
        once, twice = (
            self._number(text, {name: Fraction(times * s) for name, s in self.named.items()})
            for times in (1, 2)
        )
        return simplest(once) if once is not None and twice == 2 * once else None

    def _number(self, text: str, named: Mapping[str, Fraction]) -> Numeric | None:
        """The value of a constant expression, unless it is negative. Integers divide as in C."""
        expr = parse_expression(normalised(text), self.scope)
        if expr is None or not named.keys() >= {*exp.names_in(expr)}:
            return None
        with suppress(InputError):
            if not (named or "." in text):
                expr = label_types("c", {}, self.scope.names.target).number(expr).expr
            if is_number(value := try_evaluate(expr, named)) and value >= 0:
                return value
        return None


def _unit_in_name(name: str) -> str | None:
    """The unit of time with which a name ends, as `RETRY_MS` and `retryMs` do."""
    suffix = found[0].lower() if (found := _SUFFIX.search(name)) else ""
    return suffix if seconds_in(suffix) and suffix not in _NO_SUFFIXES else None
