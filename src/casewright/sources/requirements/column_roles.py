"""Which heading stands for which role in a table."""

import re
from collections.abc import Collection, Mapping, Set
from dataclasses import replace

from casewright.core.diagnostics import UsageError, refusal, suggestion
from casewright.formats.tables import Table, heading_key
from casewright.formats.tables.columns import without_unit

_REQUIREMENT_IDS = tuple(
    f"{noun} {label}" for noun in ("requirement", "req") for label in ("id", "no", "number", "#")
)
_UNITS = ("unit", "units")
ROLES = {
    "id": ("id", *_REQUIREMENT_IDS, "rule id", "identifier", "req", "rule", "no", "number", "#"),
    "predicate": ("predicate", "condition", "conditions", "expression", "logic", "guard", "when"),
    "action": ("action", "actions", "then"),
    "assume": ("assume", "assumption", "assumptions"),
    "group": ("group",),
    "name": (
        *("name", "variable", "variable name", "signal", "signal name"),
        *("parameter", "tag", "tag name"),
    ),
    "type": ("type", "data type", "datatype"),
    "min": ("min", "minimum", "min value", "lower limit", "lower bound"),
    "max": ("max", "maximum", "max value", "upper limit", "upper bound"),
    "step": ("step",),
    "range": ("range", "value range", "valid range"),
    "values": ("values", "allowed values", "possible values"),
    "unit": (
        *(f"{kind} {noun}" for kind in ("", "physical", "eng", "engineering") for noun in _UNITS),
        *("unit of measure", "uom", "eu"),
    ),
    "direction": ("direction", "dir", "i/o", "in/out", "input/output", "signal direction"),
    "requirement": (*_REQUIREMENT_IDS, "requirement", "req", "requirement ids"),
    "case": ("case id", "case", "test id", "test case id", "test case", "test"),
    "expected": (
        *("expected outcome", "expected", "outcome", "expected result", "expected results"),
        *("expected outcomes", "expected output", "expected value"),
    ),
}
"""The headings that each role has without being mapped."""


def _letters(heading: str) -> str:
    """A heading key without punctuation, so that `Req. ID`, `Req-ID` and `ReqID` are one."""
    return re.sub(r"[\s./-]", "", heading_key(heading))


class ColumnRoles:
    """Finds the column for a role, by its usual headings or the one that `--column` maps to it."""

    def __init__(self, mapped: Mapping[str, str]) -> None:
        self._mapped = {heading_key(role): heading for role, heading in mapped.items()}
        for role in self._mapped.keys() - ROLES:
            raise UsageError(f"'{role}' is not a role of a column; {suggestion(role, ROLES)}")

    def _candidates(self, role: str, keys: Collection[str]) -> list[str]:
        """Those of a table's heading keys that can have the role, the likeliest first."""
        taken = set(map(heading_key, self._mapped.values()))
        mapped = [heading_key(self._mapped[role])] if role in self._mapped else []
        free = {_letters(key): key for key in keys if key not in taken}
        usual = [free[letters] for letters in map(_letters, ROLES[role]) if letters in free]
        return [key for key in (*mapped, *usual) if key in keys]

    def are_of_requirements(self, keys: Set[str]) -> bool:
        return bool(self._candidates("predicate", keys) and self._candidates("id", keys))

    def names_predicate(self, keys: Set[str]) -> bool:
        """Whether a column is surely the predicate, and does not just have a synonym."""
        return "predicate" in keys or "predicate" in self._mapped

    def are_of_variables(self, keys: Set[str]) -> bool:
        keys = {*map(without_unit, keys)}
        is_typed = any(self._candidates(role, keys) for role in ("type", "min", "range", "values"))
        return is_typed and bool(self._candidates("name", keys))

    def column(self, table: Table, role: str) -> int | None:
        """The column that has the role. Raises `InputError` if that is in doubt."""
        if role in ("min", "max", "step", "range") and not self._candidates(role, table.keys):
            header = replace(table.header, cells=[*map(without_unit, table.header.cells)])
            table = replace(table, header=header)
        keys = self._candidates(role, table.keys)
        if not keys and role in self._mapped:
            heading = self._mapped[role]
            hint = suggestion(heading, filter(None, table.header.cells))
            raise refusal("header", f"no column is headed '{heading}'", table.header.place, hint)
        if role == "predicate" and keys[1:] and role not in (keys[0], *self._mapped):
            message = f"'{keys[0]}' and '{keys[1]}' could each hold the predicate"
            hint = "choose with --column predicate=HEADING"
            raise refusal("header", message, table.header.place, hint)
        return table.column(*keys)
