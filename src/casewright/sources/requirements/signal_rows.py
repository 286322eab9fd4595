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
from casewright.core.types import POINTER, named_values
from casewright.core.units import UnitConversion, conversion_between, is_unit, same_unit
from casewright.core.values import listed, show_value
from casewright.formats.cell_quoting import DASHES
from casewright.formats.tables import Row, Table
from casewright.formats.tables.columns import unit_in, without_unit
from casewright.sources.requirements import signal_columns as columns
from casewright.sources.requirements.column_roles import ColumnRoles
from casewright.sources.requirements.constants import ConstantDefinition
from casewright.sources.requirements.declared_variables import DeclaredVariables, split_unit
from casewright.sources.requirements.signal_types import BOUNDS, Cells, SignalRow, SignalType

_NUMERIC = ("min", "max", "step")
_MEASURED = (*BOUNDS, "factor", "offset", "value")
_SPACINGS = ("step", "factor")
_TYPING = {"type", "values", "bits", *BOUNDS}
_BLANK = {"", "n/a", *DASHES}
_NO_UNIT = {"", "1", "na", "none", "unitless", "dimensionless", *_BLANK}
_NO_UNIT |= {"bool", "boolean", "enum", "enumeration", "flag", "flags", "bitfield"}
_UNSCALED = {"0", "1", "1.0", "none", *_BLANK}
_DBC_SIGNS = {"+": "unsigned", "-": "signed"}
_REMARK = re.compile(r"(?i) ?(?:(?:/|per ) ?(?:bit|lsb|digit)|\([^()]*default[^()]*\))$")
_MOST_NAMED = 5


class SignalListReader:
    """Declares the rows of one table. Those that cannot be read are in the log."""

    def __init__(
        self, table: Table, headings: ColumnRoles, declared: DeclaredVariables, log: Log
    ) -> None:
        """Raises `InputError` if the role of a column is in doubt."""
        self._table, self._declared, self._log = table, declared, log
        usable, declared.usable = declared.usable, False
        self._columns = columns.signal_columns(table, headings)
        declared.usable = usable
        self._scalings = columns.unread_scalings(table, self._columns)
        self._signs = {row.text(self._columns.get("signed")) for row in table.rows}
        self._without_sign: list[str] = []

    def read(self) -> None:
        table, name_column = self._table, self._columns["name"]
        if columns.lists_properties(table, self._columns):
            message = "this table has names and values that are mostly no numbers, and is not read"
            self._log.warn(
                "skipped", message, table.header.place, "for constants, add a column 'type'"
            )
            return
        self._declared.from_table = True
        columns.warn_of_unread(table, self._columns, self._log)
        needed = [column for role, column in self._columns.items() if role != "initial"]
        for row in table.live_rows(needed, name_column, self._log):
            cells, name = self._cells(row), normal_name(row.restored().text(name_column))
            names = parse_names(without_unit(name) if is_unit(unit_in(name)) else name)
            if row.restored().fault(name_column):
                self._declared.usable = False
            elif not cells or name.startswith("#"):
                continue
            try:
                table.require_readable(row, needed)
                if not (names and "name" in cells):
                    raise refusal("row", "the row has no name", row.source(name_column).place)
                self._require_unscaled(row)
                self._declare(names, cells, row)
            except InputError as error:
                self._log.add(error.diagnostic)
                self._declared.broken.update(map(str.casefold, names))
        if names := self._without_sign:
            more = [f"{len(names) - _MOST_NAMED} more"] * (len(names) > _MOST_NAMED)
            message = f"no sign is given for {listed(names[:_MOST_NAMED] + more)}"
            hint = "both signs are allowed; to rule one out, add a column 'signed'"
            self._log.warn("guess", message, table.header.place, hint)

    def _require_unscaled(self, row: Row) -> None:
        for column in (i for i in self._scalings if row.text(i).casefold() not in _UNSCALED):
            heading = self._table.header.text(column)
            message = f"the column '{heading}' seems to scale this signal, and is not read"
            hint = f"if the raw value is multiplied by it, give --column factor='{heading}'"
            raise refusal("declaration", message, row.source(column).place, hint)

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
        if "+" in self._signs and (sign := _DBC_SIGNS.get(row.text(self._columns["signed"]))):
            cells["signed"] = replace(row.source(self._columns["signed"]), text=sign)
        value = cells["value"].text if "value" in cells else ""
        if is_value_table(value) or is_range(value) or value.startswith("{"):
            cells.setdefault("values", cells.pop("value"))
        if "coding" in cells and is_value_table(cells["coding"].text):  # Otherwise it is prose.
            cells.setdefault("values", cells["coding"])
        if (code := cells.get("invalid")) and "hex" in self._table.keys[self._columns["invalid"]]:
            cells["invalid"] = replace(code, text="0x" + code.text.lower().removeprefix("0x"))
        return cells

    def _declare(self, names: list[str], cells: dict[str, SourceText], row: Row) -> None:
        declared, place = self._declared, cells["name"].place
        units, conversions = self._take_units(cells)
        if "value" in conversions:
            cells["value"] = _converted(cells["value"], conversions["value"])
        if value := _constant_value(cells):
            self._table.require_readable(
                row, [self._columns.get("initial")] * ("value" not in cells)
            )
        shape = typed("", cells["type"]) if "type" in cells else Declarator("")
        cells |= {"type": shape.type} if shape.type else {}
        signal = SignalType(POINTER) if shape.pointers else None
        if not signal and (not value or cells.keys() & _TYPING):
            # Where a list has a column of signs, an empty cell in it means unsigned.
            has_signs = "signed" in self._columns and self._signs != {"-"}
            dialect, typedefs = declared.dialect, declared.typedefs
            signal = SignalRow(cells, dialect, typedefs, conversions, has_signs=has_signs).read()
        is_output = "direction" in cells and self._is_output(cells["direction"])
        for name in names:
            for unit in units:
                if not same_unit(declared.units.setdefault(name, unit), unit):
                    message = f"'{name}' is given in both {declared.units[name]} and {unit}"
                    raise refusal("unit", message, place, "give a row one unit")
            if value:
                type = signal.type if signal else None
                self._define(name, ConstantDefinition(_plain(value), type))
            elif signal and shape.lengths:
                declared.declare_array(replace(shape, name=name), signal.type)
            elif signal:
                self._declare_variable(name, signal, cells, is_output=is_output)

    def _take_units(
        self, cells: dict[str, SourceText]
    ) -> tuple[list[str], dict[str, UnitConversion]]:
        """The units that a row gives its name, and what converts each cell that is in another.

        A unit that follows a number is taken out of its cell.
        """
        units = [normal_name(cells["unit"].text).strip("[]")] if "unit" in cells else []
        units += filter(is_unit, [unit_in(cells["name"].text)])
        conversions = {}
        for role in (role for role in _MEASURED if role in cells):
            number, unit = split_unit(replace(cells[role], text=_REMARK.sub("", cells[role].text)))
            if role == "factor" and unit in ("bit", "bits"):  # That is no factor.
                continue
            cells[role], heading = number, unit_in(self._table.header.text(self._columns[role]))
            if not (unit := unit or heading * is_unit(heading)):
                continue
            units = units or [unit]
            conversion = conversion_between(unit, units[0], of_difference=role in _SPACINGS)
            if not conversion:
                message = f"this cell is in {unit}, but its row in {units[0]}"
                raise refusal("unit", message, number.place, "these cannot be converted")
            if conversion != UnitConversion():
                conversions[role] = conversion
        return units, conversions

    def _define(self, name: str, new: ConstantDefinition) -> None:
        old = self._declared.definitions.get(name, new)
        is_same = (old.value.text, old.type) == (new.value.text, new.type)
        if name in self._declared.types or not is_same:
            raise refusal("duplicate", f"'{name}' is already declared otherwise", new.value.place)
        self._declared.define(name, new)

    def _declare_variable(
        self, name: str, signal: SignalType, cells: Cells, *, is_output: bool
    ) -> None:
        declared, place = self._declared, cells["name"].place
        # A signal that one table lists as an output and another as an input can be set.
        if not is_output:
            declared.outputs.discard(name)
        elif name not in declared.types:
            declared.outputs.add(name)
        words = columns.words_of(cells["direction"].text) if "direction" in cells else set()
        if not words.isdisjoint(columns.OUTWARD | columns.BOTH_WAYS):
            declared.assignable.add(name)
            declared.inputs.discard(name)
        elif not words.isdisjoint(columns.ONLY_INWARD) and name not in declared.assignable:
            declared.inputs.add(name)
        if name in declared.definitions:
            raise refusal("duplicate", f"'{name}' is already declared as a constant", place)
        first = declared.types.get(name, signal.type)
        if (first, named_values(first)) != (signal.type, named_values(signal.type)):
            raise refusal("duplicate", f"'{name}' is already declared as {first}", place)
        declared.declare(name, signal.type, signal.ranges)
        if signal.wider:
            declared.readings[name] = (
                f"`{name}` is taken to have only its named values, though {signal.wider} has more. "
                "If they can occur, give its row a minimum and a maximum."
            )
        self._without_sign += [name] * signal.is_sign_guessed

    def _is_output(self, direction: SourceText) -> bool:
        words, inward = columns.words_of(direction.text), columns.INWARD | columns.FIXED
        if words.isdisjoint(inward | columns.OUTWARD):
            message = f"'{direction.text}' is not a known direction, and is taken for an input"
            self._log.warn("guess", message, direction.place, "write in, out or inout")
        return words.isdisjoint(inward) and not words.isdisjoint(columns.OUTWARD)


def _converted(value: SourceText, conversion: UnitConversion) -> SourceText:
    """A constant's number in another unit, as text that means the same in each syntax."""
    number = conversion(parse_number(value))
    return replace(value, text=show_value(number).replace("/", ".0 / "), decimal_comma=False)


def _constant_value(cells: Mapping[str, SourceText]) -> SourceText | None:
    """The value of a row that is a constant. A signal only starts with its value."""
    kinds = (columns.words_of(cells[role].text) for role in ("kind", "direction") if role in cells)
    words = set[str]().union(*kinds)
    if words & columns.FIXED:
        return cells.get("value") or cells.get("initial")
    is_signal = "bits" in cells or words & (columns.INWARD | columns.OUTWARD)
    return None if is_signal else cells.get("value")


def _plain(value: SourceText) -> SourceText:
    """A value with a point in place of a decimal comma."""
    if not re.fullmatch(r"[-+]?[0-9]*[.,][0-9.,]*", value.text):
        return value
    return replace(value, text=show_value(parse_number(value)), decimal_comma=False)
