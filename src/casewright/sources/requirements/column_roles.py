"""Which heading stands for which role in a table."""

import re
from collections.abc import Collection, Mapping, Set
from dataclasses import replace
from functools import lru_cache

from casewright.core.diagnostics import UsageError, refusal, suggestion
from casewright.formats.tables import Table, heading_key
from casewright.formats.tables.columns import without_unit

_REQUIREMENT_IDS = tuple(
    f"{noun} {label}" for noun in ("requirement", "req") for label in ("id", "no", "number", "#")
)
_UNITS = ("unit", "units")


def _limits(word: str, short: str, side: str) -> tuple[str, ...]:
    values = (short, word, f"{short} value", f"{word} value")
    physical = (f"{kind} {value}" for kind in ("physical", "phys", "signal") for value in values)
    return (*values, *physical, f"range {short}", f"{short} phys", f"{side} limit", f"{side} bound")


def _raw_limits(word: str, short: str) -> tuple[str, ...]:
    values = (short, word, f"{short} value", f"{word} value")
    return tuple(heading for value in values for heading in (f"raw {value}", f"{value} raw"))


_NAMED = ("variable", "signal", "parameter", "tag", "point", "constant", "calibration", "symbol")
_LENGTHS = ("length", "size", "width", "signal length", "signal size", "bit length")
SIGNAL_ROLES = {
    "name": ("name", *(heading for noun in _NAMED for heading in (noun, f"{noun} name"))),
    "type": (
        *(f"{kind} data type" for kind in ("", "signal", "raw", "base", "plc", "modbus")),
        *("type", "value type", "base type", "c type", "raw type", "date type"),
    ),
    "min": _limits("minimum", "min", "lower"),
    "max": _limits("maximum", "max", "upper"),
    "raw min": _raw_limits("minimum", "min"),
    "raw max": _raw_limits("maximum", "max"),
    "step": ("step",),
    "range": ("range", "value range", "valid range", "physical range", "data range"),
    "values": (
        *("values", "allowed values", "possible values", "value table", "enumeration", "enum"),
        *("enum values", "choices", "range/values", "values/range"),
    ),
    "coding": (
        *("coding", "encoding", "states", "value description", "value descriptions"),
        "signal value description",
    ),
    "invalid": ("invalid value", "invalid value hex", "signal not available", "sna value"),
    "unit": (
        *(f"{kind} {noun}" for kind in ("", "physical", "eng", "engineering") for noun in _UNITS),
        *("unit of measure", "uom", "eu", "signal unit"),
    ),
    "direction": ("direction", "dir", "i/o", "in/out", "input/output", "signal direction", "rx/tx"),
    "kind": ("kind",),
    "factor": ("factor", "scale factor", "scaling factor", "scale", "scaling", "resolution"),
    "offset": ("offset",),
    "bits": (
        *("bits", "bit length", "bit size", "bit width", "bit count", "number of bits"),
        *(f"{length} {bits}" for length in _LENGTHS for bits in ("bit", "bits", "in bits")),
    ),
    "signed": ("signed", "is signed", "sign", "signedness", "signed/unsigned"),
    "value": (
        "value",
        "constant value",
        "calibration value",
        "calibrated value",
        "parameter value",
    ),
    "initial": ("initial value", "initial", "init value", "default value", "default"),
}
"""The roles in a list of variables."""
ROLES = {
    "id": ("id", *_REQUIREMENT_IDS, "rule id", "identifier", "req", "rule", "no", "number", "#"),
    "predicate": ("predicate", "condition", "conditions", "expression", "logic", "guard", "when"),
    "action": ("action", "actions", "then"),
    "assume": ("assume", "assumption", "assumptions"),
    "group": ("group",),
    **SIGNAL_ROLES,
    "requirement": (*_REQUIREMENT_IDS, "requirement", "req", "requirement ids"),
    "case": ("case id", "case", "test id", "test case id", "test case", "test"),
    "expected": (
        *("expected outcome", "expected", "outcome", "expected result", "expected results"),
        *("expected outcomes", "expected output", "expected value"),
    ),
}
"""The headings that each role has without being mapped."""
_USUALLY_WITH_UNIT = ("min", "max", "step", "range", "factor", "offset", "value")
_TRANSLATION = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]")
_OF_RAW_VALUE = re.compile(r"(?i)\b(raw|hex|bytes?)\b|[(\[]bits?[)\]]")


@lru_cache(maxsize=4096)
def _letters(heading: str) -> str:
    """A heading key without punctuation, so that `Req. ID`, `Req-ID` and `ReqID` are one."""
    return re.sub(r"[\s./()\[\]-]", "", heading_key(_untranslated(heading)))


def _untranslated(heading: str) -> str:
    """The English part of a heading that is also given in Chinese, Japanese or Korean."""
    return _TRANSLATION.sub("", heading).strip() if re.search("[A-Za-z]{3}", heading) else heading


def _unqualified(heading: str) -> str:
    """A heading without its unit. `Min (raw)` stays, since it is no minimum of the value."""
    heading = _untranslated(heading)
    return (
        heading if _OF_RAW_VALUE.search(heading) else without_unit(re.sub(r"\s*\(", " (", heading))
    )


class ColumnRoles:
    """Finds the column for a role, by its usual headings or the one that `--column` maps to it."""

    def __init__(self, mapped: Mapping[str, str]) -> None:
        self._mapped = {heading_key(role): heading for role, heading in mapped.items()}
        for role in self._mapped.keys() - ROLES:
            raise UsageError(f"'{role}' is not a role of a column; {suggestion(role, ROLES)}")

    def _candidates(self, role: str, keys: Collection[str]) -> list[str]:
        """The heading keys of a table that can have the role, the likeliest first."""
        taken = set(map(heading_key, self._mapped.values()))
        mapped = [heading_key(self._mapped[role])] if role in self._mapped else []
        free = {_letters(key): key for key in keys if key not in taken}
        usual = [free[letters] for letters in map(_letters, ROLES[role]) if letters in free]
        return [key for key in (*mapped, *usual) if key in keys]

    def is_mapped(self, role: str) -> bool:
        return role in self._mapped

    def are_of_requirements(self, keys: Set[str]) -> bool:
        return bool(self._candidates("predicate", keys) and self._candidates("id", keys))

    def names_predicate(self, keys: Set[str]) -> bool:
        """Whether a column is surely the predicate, and does not just have a synonym."""
        return "predicate" in keys or "predicate" in self._mapped

    def are_of_variables(self, keys: Set[str]) -> bool:
        keys = {*keys, *map(_unqualified, keys)}
        typing = ("type", "min", "range", "values", "bits", "factor", "value")
        is_typed = any(self._candidates(role, keys) for role in typing)
        return is_typed and bool(self._candidates("name", keys))

    def column(self, table: Table, role: str) -> int | None:
        """The column that has the role. Raises `InputError` if that is in doubt."""
        if role in _USUALLY_WITH_UNIT and not self._candidates(role, table.keys):
            header = replace(table.header, cells=[*map(_unqualified, table.header.cells)])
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
