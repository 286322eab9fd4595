"""Finds the columns of a table by their role, or by the variable that their heading names."""

import re
from collections.abc import Collection, Container, Mapping, Sequence

from casewright.core.syntax.tokens import normal_name
from casewright.formats.cells import unescape_formula
from casewright.formats.tables.rows import Table, heading_key

_UNIT = re.compile(r"(?<=\s)\([^()]*+\)$|\[(?![0-9]*+\])[^\[\]]*+\]$")


def without_unit(heading: str) -> str:
    """The heading less its unit: `speed (km/h)` and `speed [km/h]` both give `speed`."""
    return _UNIT.sub("", heading).rstrip()


def unit_in(heading: str) -> str:
    """The unit in brackets at the end of a heading, or "" if there is none."""
    return match[0][1:-1].strip() if (match := _UNIT.search(normal_name(heading))) else ""


def unit_of_column(table: Table, column: int, name: str) -> str:
    """The unit in the heading of a variable's column. Brackets may also be part of its name."""
    heading = table.header.text(column)
    return "" if heading_key(heading) == heading_key(name) else unit_in(heading)


def variable_columns(
    table: Table, names: Collection[str], reserved: Container[str] = ()
) -> dict[str, list[int]]:
    """The columns headed with each name. Exact headings win over those that differ in case or unit.

    A heading whose key is `reserved` for a role belongs to a variable only if it is exact.
    """
    spellings: dict[str, list[str]] = {}
    for name in names:
        spellings.setdefault(heading_key(name), []).append(name)
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for column, heading in enumerate(map(normal_name, table.header.cells)):
        bare = without_unit(heading)
        alike = spellings.get(heading_key(heading)) or spellings.get(heading_key(bare), [])
        if heading in names:
            exact.setdefault(heading, []).append(column)
        elif (bare in alike or len(alike) == 1) and heading_key(heading) not in reserved:
            loose.setdefault(bare if bare in alike else alike[0], []).append(column)
    return loose | exact


class ColumnClaims:
    """Gives each column of a table to the first role or variable that asks for its heading."""

    def __init__(self, table: Table) -> None:
        self._cells, self._keys = [*map(unescape_formula, table.header.cells)], table.keys
        self.claimed: set[int] = set()

    def unclaimed(self) -> dict[int, str]:
        """The heading key of each column that is still free."""
        return {column: key for column, key in enumerate(self._keys) if column not in self.claimed}

    def claim(self, *headings: str) -> int | None:
        """Takes and returns the first free column with one of these headings, if there is one.

        Names may differ only in letter case, so any exact heading comes first.
        """
        free = self.unclaimed()
        exact = [i for heading in headings for i in free if self._cells[i] == heading]
        matches = exact or [i for key in map(heading_key, headings) for i in free if free[i] == key]
        self.claimed.update(matches[:1])
        return matches[0] if matches else None

    def claim_all(self, headings: Mapping[str, Sequence[str]]) -> dict[str, int]:
        """Claims a column for each name by its headings, and returns those that were found."""
        columns = {name: self.claim(*options) for name, options in headings.items()}
        return {name: column for name, column in columns.items() if column is not None}
