"""Declared variables, from tables and from options."""

import re
from collections.abc import Mapping, Sequence

from casewright.core.cells import DASHES
from casewright.core.diagnostics import InputError, Log, Place, Source, refusal
from casewright.core.syntax.declarations import (
    complete,
    number_type,
    parse_declaration,
    parse_number,
    parse_type,
    parse_values,
)
from casewright.core.syntax.tokens import normal_name
from casewright.core.types import Boolean, Enumeration, Number, String, Type
from casewright.core.values import Numeric, show_value
from casewright.requirements.headings import Headings
from casewright.tables import Table

_CONSTRAINING = re.compile(
    r"\b(type|min|max|limits?|bounds?|lower|upper|low|high|^value$|constant|resolution)\b"
)
_FIGURES = ("min", "max", "step")
_BOTH_TRUTH_VALUES = [{"true", "false"}, {"0", "1"}, {"on", "off"}, {"yes", "no"}]


class Declared:
    def __init__(self, log: Log) -> None:
        self.types: dict[str, Type] = {}
        self.broken: set[str] = set()
        """Names, case-folded, whose declarations could not be read."""
        self.usable = True
        """False if a declaration could not be read, and nobody can tell whose it was."""
        self.from_table = False
        self._log = log

    def read_table(self, table: Table, headings: Headings) -> None:
        self.from_table, usable, self.usable = True, self.usable, False
        roles = ("name", "type", "min", "max", "step", "range", "values")
        columns = {role: at for role in roles if (at := headings.column(table, role)) is not None}
        self.usable = usable
        for at, key in enumerate(table.keys):
            if at not in columns.values() and _CONSTRAINING.search(key):
                heading = table.header.source(at)
                hint = f"if it is the type, min, max or step, write --column ROLE='{heading.text}'"
                self._log.warn(
                    "unused", f"the column '{heading.text}' is not read", heading.place, hint
                )
        for row in table.live_rows(columns.values(), columns["name"], self._log):
            cells = {
                r: row.figure(at) if r in _FIGURES else row.source(at) for r, at in columns.items()
            }
            filled = {role: each for role, each in cells.items() if each.text not in {"", *DASHES}}
            name = normal_name(row.restored().text(columns["name"])).strip("`")
            if row.restored().fault(columns["name"]):
                self.usable = False
            elif not filled or name.startswith("#"):
                continue
            try:
                table.require_readable(row, columns.values())
                if not name:
                    raise refusal("row", "the row has no name", cells["name"].place)
                declared = _type_of(filled, cells["name"].place)
                if self.types.setdefault(name, declared) != declared:
                    message = f"'{name}' is already declared as {self.types[name]}"
                    raise refusal("duplicate", message, cells["name"].place)
            except InputError as error:
                self._log.add(error.diagnostic)
                self.broken.add(name.casefold())

    def read_options(self, declarations: Sequence[str]) -> None:
        """An option overrides a table."""
        for number, text in enumerate(declarations, 1):
            try:
                name, self.types[name] = parse_declaration(Source(text, Place("--var", number)))
            except InputError as error:
                self._log.add(error.diagnostic)
                self.usable = False


def _type_of(cells: Mapping[str, Source], place: Place) -> Type:
    named = parse_type(cells["type"]) if "type" in cells else None
    low, high, step = (parse_number(cells[r]) if r in cells else None for r in _FIGURES)
    if "range" in cells:
        span = parse_type(cells["range"])
        if not isinstance(span, Number) or cells.keys() & {"min", "max"}:
            message = "this cell takes a range such as 0..250, in place of a minimum and maximum"
            raise refusal("declaration", message, cells["range"].place)
        low, high, step = span.low, span.high, step or span.step
    ranged = cells.keys() & {"min", "max", "step", "range"}
    if "values" in cells:
        return _listed(named, cells["values"], bool(ranged), (low, high, step))
    if ranged and (named is None or isinstance(named, Number)):
        return number_type(named, low, high, step, cells[min(ranged)].place)
    if named is None:
        raise refusal("declaration", "the variable has no type, range or values", place)
    if ranged and (named, low, high) != (Boolean(), 0, 1):
        message = "only a number can have a minimum, a maximum or a step"
        raise refusal("declaration", message, cells[min(ranged)].place)
    return complete(named, cells["type"].place)


def _listed(
    named: Type | None, cell: Source, ranged: bool, bounds: tuple[Numeric | None, ...]
) -> Type:
    if ".." in cell.text:
        hint = "put a range under min and max, or in the type"
        raise refusal("declaration", "this cell takes a list of values", cell.place, hint)
    listed = parse_values(cell, as_text=isinstance(named, String))
    words = tuple(map(show_value, listed.values))
    if isinstance(named, Boolean) and set(map(str.lower, words)) in _BOTH_TRUTH_VALUES:
        return named
    if isinstance(named, String) and not ranged:
        return Enumeration(words)
    allowed: Type | None = None if named == Enumeration(()) else named
    if ranged and isinstance(allowed, Number | None):
        low, high, step = bounds
        allowed = number_type(allowed or Number(integral=False), low, high, step, cell.place)
    for value in listed.values:
        if allowed and value not in allowed:
            message = f"the value {show_value(value)} is not of the type {allowed}"
            raise refusal("declaration", message, cell.place)
    return complete(listed, cell.place)
