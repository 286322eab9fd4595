"""What a table records of itself, so that our cells can later be told from a tester's.

The checksums survive what a spreadsheet does unasked: sorting, and respelling `true` or `2.50`.
"""

import base64
import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Context, Decimal
from functools import lru_cache

from casewright.core.units import same_unit
from casewright.core.values import is_number, show_value
from casewright.model.suites import Suite
from casewright.reports.outputs import outputs_of
from casewright.reports.sheets.grids import (
    APPLYING,
    CHECKSUM,
    EXPECTED,
    LONGER_HEADINGS,
    OUTSIDE,
    Cell,
    Sheet,
    units,
)

CASE_ID, COVERED, STEP = "case id", "obligations covered", "step number"
FORMAT = 2
"""The version of the manifest. Version 1, which a sheet does not state, has no entry columns."""
SUBJECT_HEADINGS = ("requirement id", "process name", "subject id", "group name", "group")
_LABELS = (CASE_ID, "scenario number", APPLYING, OUTSIDE)
"""These columns can change while the case stays the same."""
_OF_THE_RUN = ("cases", "suite size", "notes")
"""These columns of the summary can change while the requirement stays the same."""
_VALUES = "values it can take"
"""A heading of the sheet of variables, which has not always shown their units."""
_COLUMN_LETTERS, _ROW_LETTERS, _CASE_LETTERS, _INPUT_LETTERS = 4, 8, 10, 8
_UNIT = re.compile(f"([a-z2-7]{{{_INPUT_LETTERS}}})((?:[0-9a-f]{{2}})+)")
_COMPARED_CHARACTERS = 32_000
_NUMBER = re.compile(r"[+-]?[0-9]+([.,][0-9]+)?([eE][+-]?[0-9]{1,3})?")
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")
_TRUE = ["true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "sant", "истина"]
_FALSE = ["false", "falsch", "faux", "falso", "onwaar", "falskt", "ложь"]
_TRUTH = dict.fromkeys(_TRUE, "1") | dict.fromkeys(_FALSE, "0")

Texts = Mapping[str, str]
"""The cells of a row that are not blank, by heading."""


def is_numeral(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


@lru_cache(maxsize=4096)
def canonical(text: str) -> str:
    """The one spelling of all that a spreadsheet may make of a cell when it saves it."""
    text = text.encode(errors="backslashreplace").decode()
    text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text.replace("x005F_", ""))
    text = " ".join(text[:_COMPARED_CHARACTERS].split())
    text = text if text.isprintable() else "".join(filter(str.isprintable, text))
    if is_numeral(text := text.lstrip("' ")):
        return f"{Decimal(text.replace(',', '.')).normalize(Context(prec=len(text))):f}"
    return _TRUTH.get(text.casefold(), text)


def _digest(value: object, letters: int) -> str:
    digest = hashlib.sha256(ascii(value).encode()).digest()
    return base64.b32encode(digest[: (letters + 7) // 8 * 5])[:letters].decode().lower()


def unique(headings: Iterable[str]) -> list[str]:
    """The headings, with a number after each that repeats an earlier one."""
    seen = defaultdict[str, int](int)
    numbered = []
    for heading in headings:
        seen[key := canonical(heading)] += 1
        numbered.append(f"{heading} ({seen[key]})" if seen[key] > 1 else heading)
    return numbered


def column_code(heading: str) -> str:
    """The short checksum that stands for a heading in a manifest."""
    return _digest(canonical(heading), _COLUMN_LETTERS)


def canonical_row(row: Texts) -> Texts:
    pairs = zip(map(canonical, row), map(canonical, row.values()), strict=True)
    return {heading: text for heading, text in pairs if text and heading != CHECKSUM}


def row_checksum(row: Texts) -> str:
    return _digest(sorted(canonical_row(row).items()), _ROW_LETTERS)


def row_key(row: Texts) -> str:
    """What identifies a row that is not a case from one run to the next."""
    ignored = _OF_THE_RUN if "suite size" in row else ("unit",) if _VALUES in row else ()
    return row_checksum({heading: text for heading, text in row.items() if heading not in ignored})


def texts(sheet: Sheet) -> list[Texts]:
    """The text of each row's cells, by heading."""
    names = unique(sheet.headings)
    return [{names[i]: show_value(cell) for i, cell in row.items()} for row in sheet.rows]


def holds_cases(headings: Iterable[str]) -> bool:
    return {CASE_ID, COVERED} <= set(headings)


def defining(headings: Sequence[str]) -> set[str]:
    """The columns that say what a case is: its subject, its inputs and its expectations."""
    return set(headings[: headings.index(COVERED)]) - {*_LABELS, rules_heading(headings)}


def rules_heading(headings: Collection[str]) -> str | None:
    """The heading of the rules to which cases are traced, if there are cases of a group."""
    longer = LONGER_HEADINGS["rules"]
    return None if APPLYING not in headings else longer if longer in headings else "rules"


def subject_of(row: Texts) -> str:
    return next((row[name] for name in SUBJECT_HEADINGS if name in row), "")


def case_keys(rows: Sequence[Texts], columns: set[str]) -> list[str]:
    """For each row, a checksum of those `columns`. That of a step covers its whole sequence."""
    parts = [sorted(pair for pair in row.items() if pair[0] in columns) for row in rows]
    steps = defaultdict(list)
    for row, part in zip(rows, parts, strict=True):
        if STEP in row:
            steps[row.get(CASE_ID)].append(part)
    wholes = {id: _digest(sorted(whole), _CASE_LETTERS) for id, whole in steps.items()}
    return [
        _digest((part, wholes.get(row.get(CASE_ID))), _CASE_LETTERS)
        for row, part in zip(rows, parts, strict=True)
    ]


def _exact(cell: Cell) -> str:
    """A cell's text in a key. The numbers 1 and 1.0 agree; the texts `1.1` and `1.10` differ."""
    assert cell is not None
    return canonical(show_value(cell)) if is_number(cell) else show_value(cell)


@dataclass(frozen=True, slots=True)
class Manifest:
    """The columns and rows that we wrote on one sheet."""

    columns: Sequence[str]
    """The code of each heading."""
    rows: Sequence[str]
    """The checksum of each row. Its key follows, if that is not the checksum itself."""
    units: Mapping[str, str] = field(default_factory=dict)
    """The unit of each column that has one, by a checksum of its heading."""
    format: int = 1

    @classmethod
    def of(cls, sheet: Sheet) -> "Manifest":
        names, keys = unique(sheet.headings), [""] * len(sheet.rows)
        if holds_cases(names):
            exact = [{names[i]: _exact(cell) for i, cell in row.items()} for row in sheet.rows]
            keys = case_keys(exact, defining(names))
        elif "suite size" in names or {_VALUES, "unit"} <= {*names}:
            keys = [*map(row_key, texts(sheet))]
        rows = [row_checksum(row) + key for row, key in zip(texts(sheet), keys, strict=True)]
        stated = {_digest(name, _INPUT_LETTERS): unit for name, unit in sheet.units.items()}
        ours = (name for name in names if name != CHECKSUM and name not in sheet.entries)
        return cls([*map(column_code, ours)], rows, stated, FORMAT if sheet.entries else 1)

    def unit_of(self, name: str) -> str:
        return self.units.get(_digest(name, _INPUT_LETTERS), "")

    def in_other_units(self, suites: Iterable[Suite]) -> set[str]:
        """The subjects with a column that had a unit when we wrote, and now has another or none."""

        def has_changed(suite: Suite) -> bool:
            now = units([suite])
            headings = [*suite.decision.types, *(EXPECTED + v.name for v in outputs_of(suite))]
            before = {heading: unit for heading in headings if (unit := self.unit_of(heading))}
            return not all(name in now and same_unit(before[name], now[name]) for name in before)

        return {suite.subject for suite in suites if self.units and has_changed(suite)}

    @property
    def keys(self) -> list[tuple[str, str]]:
        """For each row, its checksum, and what identifies it from one run to the next."""
        return [(row[:_ROW_LETTERS], row[_ROW_LETTERS:] or row) for row in self.rows]

    def as_cells(self) -> list[str]:
        """A cell for each row. The first also has the number of rows, the columns and the units."""
        whole = f".{len(self.rows)}.{''.join(self.columns)}"
        whole += "".join(f".{code}{unit.encode().hex()}" for code, unit in self.units.items())
        whole += f".v{self.format}" * (self.format > 1)
        return [row + whole * (index == 0) for index, row in enumerate(self.rows)] or [whole]

    @classmethod
    def from_cells(cls, cells: Iterable[str]) -> "Manifest | None":
        """The inverse of `as_cells`, in any order. A row whose cell is gone matches no row."""
        parts = [cell.strip().split(".") for cell in cells]
        whole = next((fields for fields in parts if len(fields) >= 3), None)
        if not whole or not re.fullmatch("[0-9]{1,7}", whole[1]):
            return None
        rows, size = [fields[0] for fields in parts if fields[0]], int(whole[1])
        columns = re.findall("." * _COLUMN_LETTERS, whole[2])
        stated = filter(None, map(_UNIT.fullmatch, whole[3:]))
        known = {unit[1]: bytes.fromhex(unit[2]).decode(errors="replace") for unit in stated}
        format = int(whole[-1][1:]) if re.fullmatch("v[0-9]{1,3}", whole[-1]) else 1
        return cls(columns, rows + ["?"] * (size - len(rows)), known, format)
