"""Works out the durations in time triggers and properties, which may name constants."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

from casewright.core import expressions as exp
from casewright.core.diagnostics import InputError
from casewright.core.evaluate import try_evaluate
from casewright.core.units.durations import UNIT_PATTERN, seconds, seconds_in, unit_in_names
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
_MARTE = re.compile(r"\(\s*(?:value\s*=\s*)?([^,()]+?)\s*,\s*(?:unit\s*=\s*)?(\w+)\s*\)")
"""A duration in Papyrus's profile for real time, as in `(value=5, unit=ms)`."""
_CONSTRUCTOR = re.compile(
    rf"(?:pd|K_|(?:\w+(?:::|\.))*(?:from_|of)?)({UNIT_PATTERN})(?:_TO_TICKS)?\(([^()]+)\)"
)
"""A call that names its unit, as `pdMS_TO_TICKS(5)`, `K_MSEC(5)` and `chrono::seconds(5)` do."""
_NO_ARITHMETIC = re.compile(r"[,:?<>=!&|^~]|^[0-9.]+\s*-\s*[0-9.]+$|\b0[0-9]")
"""What C would work out, and people mean otherwise: `1,5`, `> 5`, the range `10-5`, and `010`."""


@dataclass(frozen=True, slots=True)
class DurationReader:
    """Reads durations, given the constants and the unit that are declared."""

    scope: LabelScope
    named: Mapping[str, Numeric]
    """The seconds of each constant that is declared as a duration."""
    unit: str | None
    """The unit of a number that has none."""
    inherited: Mapping[str, str | None]
    """The units that constants have from the names in their definitions."""

    def seconds(self, text: str, unit: str | None = None) -> Numeric | None:
        """The seconds that a text states, by default in `unit`; None if they are not known."""
        if (plain := seconds(text)) is not None:
            return plain
        if not self.named.keys().isdisjoint(words_in(text)):
            return self._of_named(text)
        if call := _CONSTRUCTOR.fullmatch(text):
            return self._in_unit(call[2], call[1])
        written = _MARTE.fullmatch(text) or _WITH_UNIT.fullmatch(text)
        if written and seconds_in(written[2]):
            return self._in_unit(written[1], written[2])
        if (named := unit_in_names(text, self.inherited, unit or self.unit)) is None:
            return self._in_unit(text, unit or "")
        if named and unit and seconds_in(named) != seconds_in(unit):
            return None
        return self._in_unit(text, named or unit or self.unit or "")

    def _in_unit(self, text: str, unit: str) -> Numeric | None:
        size, amount = seconds_in(unit), self._number(text, {})
        if size is None or amount is None:
            return 0 if amount == 0 and text.isdigit() else None
        return simplest(amount * size)

    def _of_named(self, text: str) -> Numeric | None:
        """The value of a sum or a multiple of named durations. It must double when they do."""
        once, twice = (
            self._number(text, {name: Fraction(times * s) for name, s in self.named.items()})
            for times in (1, 2)
        )
        return simplest(once) if once is not None and twice == 2 * once else None

    def _number(self, text: str, named: Mapping[str, Fraction]) -> Numeric | None:
        """The value of a constant expression, unless it is negative.

        Integer constants divide as in C, and plain figures such as `1/2` exactly.
        """
        expr = (
            None if _NO_ARITHMETIC.search(text) else parse_expression(normalised(text), self.scope)
        )
        if expr is None or not named.keys() >= {*exp.names_in(expr)}:
            return None
        with suppress(InputError):
            if words_in(text) and not (named or "." in text):
                expr = label_types("c", {}, self.scope.names.target).number(expr).expr
            if is_number(value := try_evaluate(expr, named)) and value >= 0:
                return value
        return None
