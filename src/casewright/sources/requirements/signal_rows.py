"""Reads the rows of a signal list, each as a variable or a constant."""

import re
from collections.abc import Mapping
from dataclasses import replace

from casewright.core.diagnostics import InputError, Log, SourceText, refusal
from casewright.core.syntax.declarations import parse_number
from casewright.core.syntax.declarators import Declarator, parse_names, typed
from casewright.core.syntax.intervals import is_range
from casewright.core.syntax.tokens import normal_name
from casewright.core.syntax.value_tables import is_value_table
from casewright.core.typecheck.units import is_unit, same_unit
from casewright.core.types import POINTER, Boolean, Number
from casewright.core.values import listed, show_value
from casewright.formats.cells import DASHES
from casewright.formats.tables import Row, Table
from casewright.formats.tables.columns import unit_in, without_unit
from casewright.sources.requirements import signal_columns as columns
from casewright.sources.requirements.column_roles import ColumnRoles
from casewright.sources.requirements.constants import ConstantDefinition
from casewright.sources.requirements.declared_variables import DeclaredVariables, split_unit
from casewright.sources.requirements.signal_types import BOUNDS, Cells, SignalRow, SignalType

_NUMERIC = ("min", "max", "step")
_MEASURED = (*BOUNDS, "factor", "offset", "value")
_TYPING = {"type", "values", "bits", *BOUNDS}
_BLANK = {"", "n/a", *DASHES}
_NO_UNIT = {"", "1", "na", "none", "unitless", "dimensionless", *_BLANK}
_NO_UNIT |= {"bool", "boolean", "enum", "enumeration", "flag", "flags", "bitfield"}
_PER_BIT = re.compile(r"(?i)\s*(?:/|per )\s*(?:bit|lsb|digit)$")
_MOST_NAMED = 5


class SignalListReader:
    """Declares the rows of one table. Those that cannot be read are in the log."""

    def __init__(
        self, table: Table, headings: ColumnRoles, declared: DeclaredVariables, log: Log
    ) -> None:
        """Raises `InputError` if the role of a column is in doubt."""
        self._table, self._declared, self._log = table, declared, log
        declared.from_table, usable, declared.usable = True, declared.usable, False
        self._columns = columns.signal_columns(table, headings)
        declared.usable = usable
        self._without_sign: list[str] = []

    def read(self) -> None:
        table, declared, name_column = self._table, self._declared, self._columns["name"]
        columns.warn_of_unread(table, self._columns, self._log)
        for row in table.live_rows(self._columns.values(), name_column, self._log):
            cells, name = self._cells(row), normal_name(row.restored().text(name_column))
            names = parse_names(without_unit(name) if is_unit(unit_in(name)) else name)
            if row.restored().fault(name_column):
                declared.usable = False
            elif not cells or name.startswith("#"):
                continue
            try:
                table.require_readable(
                    row, (self._columns[r] for r in self._columns if r != "initial")
                )
                if not (names and "name" in cells):
                    raise refusal("row", "the row has no name", row.source(name_column).place)
                self._declare(names, cells, unit_in(name))
            except InputError as error:
                self._log.add(error.diagnostic)
                declared.broken.update(map(str.casefold, names))
        if names := self._without_sign:
            more = [f"{len(names) - _MOST_NAMED} more"] * (len(names) > _MOST_NAMED)
            message = (
                f"no sign is given for {listed(names[:_MOST_NAMED] + more)}, so either is allowed"
            )
            self._log.warn("guess", message, table.header.place, "add a column 'signed'")

    def _cells(self, row: Row) -> dict[str, SourceText]:
        """The filled cells, each under the role that its content has."""
        cells = {
            role: row.bound(column) if role in _NUMERIC else row.source(column)
            for role, column in self._columns.items()
            if row.text(column).casefold() not in _BLANK
        }
        if "unit" in cells and normal_name(cells["unit"].text).strip("[]").casefold() in _NO_UNIT:
            del cells["unit"]
        if "type" in cells and cells["type"].text.casefold() in columns.FIXED:
            cells["kind"] = cells.pop("type")
        value = cells["value"].text if "value" in cells else ""
        if is_value_table(value) or is_range(value) or value.startswith("{"):
            cells.setdefault("values", cells.pop("value"))
        return cells

    def _declare(self, names: list[str], cells: dict[str, SourceText], name_unit: str) -> None:
        declared, place = self._declared, cells["name"].place
        units = self._take_units(cells, name_unit)
        value = _constant_value(cells)
        shape = typed("", cells["type"]) if "type" in cells else Declarator("")
        cells |= {"type": shape.type} if shape.type else {}
        signal = SignalType(POINTER) if shape.pointers else None
        if not signal and (not value or cells.keys() & _TYPING):
            has_signs = "signed" in self._columns
            signal = SignalRow(
                cells, declared.dialect, declared.typedefs, has_signs=has_signs
            ).read()
        is_output = "direction" in cells and self._is_output(cells["direction"])
        for name in names:
            for unit in units:
                if not same_unit(declared.units.setdefault(name, unit), unit):
                    message = f"'{name}' is given in both {declared.units[name]} and {unit}"
                    raise refusal("unit", message, place, "give a row one unit")
            if value:
                self._define(name, value, signal, cells)
            elif signal and shape.lengths:
                declared.declare_array(replace(shape, name=name), signal.type)
            elif signal:
                self._declare_variable(name, signal, cells, is_output=is_output)

    def _take_units(self, cells: dict[str, SourceText], name_unit: str) -> list[str]:
        """The units that a row gives. Those that follow a number are taken out of its cell."""
        measured = [role for role in _MEASURED if role in cells]
        headings = (
            self._table.header.text(self._columns[r]) for r in measured if r in self._columns
        )
        units = [normal_name(cells["unit"].text).strip("[]")] if "unit" in cells else []
        units += [unit for unit in (name_unit, *map(unit_in, headings)) if is_unit(unit)]
        for role in measured:
            cells[role], unit = split_unit(
                replace(cells[role], text=_PER_BIT.sub("", cells[role].text))
            )
            units += [unit] * bool(unit)
        return units

    def _define(
        self, name: str, value: SourceText, signal: SignalType | None, cells: Cells
    ) -> None:
        declared = self._declared
        if re.fullmatch(r"[-+]?[0-9]*[.,][0-9.,]*", value.text):
            value = replace(value, text=show_value(parse_number(value)), decimal_comma=False)
        definition = ConstantDefinition(value, signal.type if signal else None)
        first = declared.definitions.get(name, definition)
        if name in declared.types or (first.value.text, first.type) != (
            value.text,
            definition.type,
        ):
            raise refusal(
                "duplicate", f"'{name}' is already declared otherwise", cells["name"].place
            )
        declared.define(name, definition)

    def _declare_variable(
        self, name: str, signal: SignalType, cells: Cells, *, is_output: bool
    ) -> None:
        declared, place = self._declared, cells["name"].place
        # A signal that one table lists as an output and another as an input can be set.
        if not is_output:
            declared.outputs.discard(name)
        elif name not in declared.types:
            declared.outputs.add(name)
        if name in declared.definitions:
            raise refusal("duplicate", f"'{name}' is already declared as a constant", place)
        if _full(first := declared.types.get(name, signal.type)) != _full(signal.type):
            raise refusal("duplicate", f"'{name}' is already declared as {first}", place)
        declared.declare(name, signal.type, signal.ranges)
        self._without_sign += [name] * signal.is_sign_guessed

    def _is_output(self, direction: SourceText) -> bool:
        words, inward = columns.words_of(direction.text), columns.INWARD | columns.FIXED
        if words.isdisjoint(inward | columns.OUTWARD):
            message = f"'{direction.text}' is not a known direction, and is taken for an input"
            self._log.warn("guess", message, direction.place, "write in, out or inout")
        return words.isdisjoint(inward) and not words.isdisjoint(columns.OUTWARD)


def _constant_value(cells: Mapping[str, SourceText]) -> SourceText | None:
    """The value of a row that is a constant. A signal only starts with its value."""
    kinds = (columns.words_of(cells[role].text) for role in ("kind", "direction") if role in cells)
    words = set[str]().union(*kinds)
    if words & columns.FIXED:
        return cells.get("value") or cells.get("initial")
    return None if words & (columns.INWARD | columns.OUTWARD) else cells.get("value")


def _full(declared: object) -> object:
    """A type together with the names of its values, which its equality leaves out."""
    return declared, declared.names if isinstance(declared, Boolean | Number) else ()
