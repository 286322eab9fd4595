"""Keeps the unit of a timer such as `after(RETRY_MS)`, when the name is replaced by a number."""

import re
from collections.abc import Callable, Mapping

from casewright.core.units.durations import UNIT_PATTERN, seconds, unit_in_names
from casewright.sources.statecharts.readers.preprocessor.expressions import Value

_KEYWORD, _FIGURES = r"(?i:after|every|timeout|tm)", r"[-+*/. 0-9]"
_AS_WRITTEN = re.compile(
    rf"([:|] *{_KEYWORD}(?: ?\(| ))((?<=\()[^()]+(?=\))|(?<= )\$?\w+(?= *(?:[\[/|]|$)))"
)
_WITHOUT_UNIT = re.compile(
    rf"(?m)((?:[:|\[]|\\n) *{_KEYWORD})"
    rf"(?: ?\(((?:{_FIGURES}|\({_FIGURES}+\))+)\)| ([0-9.]+)(?= *(?:[\[\]/|]|$)))"
)
_HAS_UNIT = re.compile(rf"[0-9 ,]{UNIT_PATTERN}\b")
_IN_DOUBT = "?"
"""What stands in place of a unit that cannot be traced, so that the duration is not known."""


class TimeUnits:
    """The units that the preprocessor's variables have, by their names or from their values."""

    def __init__(self) -> None:
        self._inherited: dict[tuple[str, Value | None], str | None] = {}
        """By name and value, which spares following scopes. Where two differ, it is None."""
        self.readings = 0
        """How often a variable has been read that has a unit, or may have one."""

    def note_reading(self, name: str, value: Value) -> None:
        has_unit = self._unit_in(name, {name: value}) != ""
        self.readings += has_unit and seconds(str(value)) is None

    def note_definition(
        self, name: str, value: Value, text: str, variables: Mapping[str, Value], readings: int
    ) -> None:
        """Records the unit of a value. `readings` is the count from before `text` was evaluated."""
        unit = (self._unit_in(text, variables) or None) if self.readings > readings else ""
        if self._inherited.setdefault((name, value), unit) != unit:
            self._inherited[name, value] = None

    def expanded(
        self, line: str, variables: Mapping[str, Value], expand: Callable[[str], str]
    ) -> str:
        """The expansion of a line, with a unit after each duration that would lose its own."""

        def with_unit(found: re.Match[str]) -> str:
            start, duration = found.groups()
            if (unit := self._unit_in(duration, variables)) == "":
                return found[0]
            is_whole = (value := expand(duration)) == duration or _HAS_UNIT.search(value)
            return found[0] if is_whole else f"{start}{duration} {unit or _IN_DOUBT}"

        def in_doubt(found: re.Match[str]) -> str:
            start, duration = found[1], found[2] or found[3]
            return found[0] if found[0] in line else f"{start}({duration} {_IN_DOUBT})"

        readings = self.readings
        text = expand(_AS_WRITTEN.sub(with_unit, line) if variables else line)
        return _WITHOUT_UNIT.sub(in_doubt, text) if self.readings > readings else text

    def _unit_in(self, text: str, variables: Mapping[str, Value]) -> str | None:
        names = re.findall(r"\$?\w+", text)
        units = {n.lstrip("$"): self._inherited.get((n, variables.get(n)), "") for n in names}
        return unit_in_names(text, units)
