"""Works out the durations in time triggers and properties, which may name constants."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction

from casewright.core import expressions as exp
from casewright.core.diagnostics import InputError, Log, SourceText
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
_NO_ARITHMETIC = re.compile(r"[,:?<>=!&|^~]|^[0-9.]+\s*-\s*[0-9.]+$|\b0[0-9]|\+\s*-")
"""What C would work out, and people mean otherwise: `1,5`, `> 5`, `10-5`, `010` and `5 +- 1`."""
LITERAL = re.compile(rf"(?<![\w.])(?:[0-9]*\.?[0-9]+\s*{UNIT_PATTERN}\b\s*)+")
"""A number with a unit of time, or several as in `1 h 30 min`."""
_TERM = re.compile(rf"{LITERAL.pattern}|[^\W\d][\w.]*")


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
        has_named = not self.named.keys().isdisjoint(words_in(text))
        has_terms = has_named or (LITERAL.search(text) and re.search("[-+*/]", text))
        if (has_terms and (total := self._of_terms(text)) is not None) or has_named:
            return total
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

    def declaring(self, definitions: Mapping[str, SourceText], log: Log) -> "DurationReader":
        """The reader that also knows some named durations, each of which may use earlier ones."""
        reader = replace(self, named=(named := {**self.named}))
        for name, source in definitions.items():
            if (length := reader.seconds(source.text)) is None:
                hint = "add durations, or multiply one by a number, as in 2 * RETRY + 50ms"
                log.error("value", f"'{source.text}' is no duration", source.place, hint)
            else:
                named[name] = length
        return reader

    def _of_terms(self, text: str) -> Numeric | None:
        """The value of a sum or a multiple of durations. It must double when they do."""
        terms, names_tell = dict[str, Numeric](), bool(unit_in_names(text, self.inherited))

        def named(term: re.Match[str]) -> str:
            length = self.named.get(term[0], seconds(term[0]))
            if length is None and names_tell and (unit := unit_in_names(term[0], self.inherited)):
                length = self._in_unit(term[0], unit)
            if length is None:
                return term[0]
            terms[name := f"duration_{len(terms)}_"] = length
            return f"{name} "

        written = _TERM.sub(named, text).strip()
        once, twice = (
            self._number(written, {name: Fraction(times * s) for name, s in terms.items()})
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
