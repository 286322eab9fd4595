"""Reads the declarations of variables, from tables and from `--var`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from casewright.core.diagnostics import InputError, Log, Place, SourceText, refusal
from casewright.core.machine.c_parser import Scope
from casewright.core.machine.dialect import Dialect
from casewright.core.syntax import declarations as syntax
from casewright.core.syntax.intervals import is_range
from casewright.core.syntax.tokens import normal_name
from casewright.core.typecheck.units import is_unit, same_unit
from casewright.core.types import Boolean, Enumeration, Number, String, Type
from casewright.core.values import Numeric, show_value
from casewright.formats.cells import DASHES
from casewright.formats.tables import Table
from casewright.formats.tables.columns import unit_in, without_unit
from casewright.sources.requirements.column_roles import ColumnRoles

_CONSTRAINING = re.compile(
    r"\b(type|min|max|limits?|bounds?|lower|upper|low|high|^value$|constant|resolution"
    r"|units?|direction)\b"
)
_Bound = Numeric | None
_NUMERIC = ("min", "max", "step")
_BOUNDS = (*_NUMERIC, "range")
_NO_UNIT = {"", "1", "n/a", "na", "none", "unitless", "dimensionless", *DASHES}
_OUTWARD = {"out", "output", "outputs", "o", "do", "ao", "tx", "send", "transmit", "write", "出力"}
_INWARD = {
    *("in", "input", "inputs", "i", "di", "ai", "rx", "receive", "read", "入力"),
    *("inout", "io", "both", "bidirectional", "入出力"),
    *("local", "internal", "state", "parameter", "calibration", "constant"),
}
_BOTH_TRUTH_VALUES = [{"true", "false"}, {"0", "1"}, {"on", "off"}, {"yes", "no"}]


class DeclaredVariables:
    """The types, units and directions of the variables that have been declared so far."""

    def __init__(self, dialect: Dialect, log: Log) -> None:
        self.dialect = dialect
        self.types: dict[str, Type] = {}
        self.flags: set[str] = set()
        """Names, case-folded, of the truth values."""
        self.units: dict[str, str] = {}
        self.outputs: set[str] = set()
        self.broken: set[str] = set()
        """Names, case-folded, whose declarations could not be read."""
        self.usable = True
        """False if a declaration could not be read, and nobody can tell whose it was."""
        self.from_table = False
        self._log = log

    @property
    def scope(self) -> Scope:
        """What a parser of C or Structured Text needs to know of the names."""
        return Scope(self.dialect.target, self.types)

    def read_table(self, table: Table, headings: ColumnRoles) -> None:
        self.from_table, usable, self.usable = True, self.usable, False
        roles = ("name", "type", "min", "max", "step", "range", "values", "unit", "direction")
        columns = {role: i for role in roles if (i := headings.column(table, role)) is not None}
        if "direction" not in columns and (column := _direction_column(table, columns)) is not None:
            columns["direction"] = column
        self.usable = usable
        for column, key in enumerate(table.keys):
            if column not in columns.values() and _CONSTRAINING.search(key):
                text, place = table.header.text(column), table.header.source(column).place
                hint = f"if it has a role, such as min or unit, write --column ROLE='{text}'"
                self._log.warn("unused", f"the column '{text}' is not read", place, hint)
        for row in table.live_rows(columns.values(), columns["name"], self._log):
            cells = {
                role: row.bound(column) if role in _NUMERIC else row.source(column)
                for role, column in columns.items()
            }
            filled = {role: cell for role, cell in cells.items() if cell.text not in {"", *DASHES}}
            name = normal_name(row.restored().text(columns["name"]))
            names = syntax.parse_names(without_unit(name) if is_unit(unit_in(name)) else name)
            if row.restored().fault(columns["name"]):
                self.usable = False
            elif not filled or name.startswith("#"):
                continue
            try:
                table.require_readable(row, columns.values())
                if not names:
                    raise refusal("row", "the row has no name", cells["name"].place)
                bounds = [table.header.text(columns[role]) for role in _BOUNDS if role in filled]
                self._declare(names, filled, [*map(unit_in, (name, *bounds))])
            except InputError as error:
                self._log.add(error.diagnostic)
                self.broken.update(map(str.casefold, names))

    def _declare(
        self, names: Sequence[str], cells: Mapping[str, SourceText], units: Sequence[str]
    ) -> None:
        """Declares a row's variables. `units` are those in its name and its bounds' headings."""
        place = cells["name"].place
        declared = _type_of(cells, place, self.dialect)
        stated_unit = normal_name(cells["unit"].text).strip("[]") if "unit" in cells else ""
        units = [unit for unit in units if is_unit(unit)]
        units += [stated_unit] * (stated_unit.casefold() not in _NO_UNIT)
        is_output = "direction" in cells and self._is_output(cells["direction"])
        for name in names:
            for unit in units:
                if not same_unit(self.units.setdefault(name, unit), unit):
                    message = f"'{name}' is given in both {self.units[name]} and {unit}"
                    raise refusal("unit", message, place, "units are not converted; use one")
            # A signal that one table lists as an output and another as an input can be set.
            if not is_output:
                self.outputs.discard(name)
            elif name not in self.types:
                self.outputs.add(name)
            if self.types.get(name, declared) != declared:
                message = f"'{name}' is already declared as {self.types[name]}"
                raise refusal("duplicate", message, place)
            self._set(name, declared)

    def _is_output(self, direction: SourceText) -> bool:
        words = set(re.findall(r"[^\W\d_]+", normal_name(direction.text).casefold()))
        if words.isdisjoint({*_INWARD, *_OUTWARD}):
            message = f"'{direction.text}' is not a known direction, and is taken for an input"
            self._log.warn("guess", message, direction.place, "write in, out or inout")
        return words.isdisjoint(_INWARD) and not words.isdisjoint(_OUTWARD)

    def _set(self, name: str, declared: Type) -> None:
        self.types[name] = declared
        self.flags -= {name.casefold()}
        self.flags |= {name.casefold()} if declared == Boolean() else set()

    def read_options(self, options: Sequence[str]) -> None:
        """Reads each `--var`, which overrides a table."""
        for number, text in enumerate(options, 1):
            source = SourceText(text, Place("--var", number))
            try:
                for name, declared in syntax.parse_declaration(source, self.dialect).items():
                    self._set(name, declared)
            except InputError as error:
                self._log.add(error.diagnostic)
                self.usable = False


def _direction_column(table: Table, taken: Mapping[str, int]) -> int | None:
    """A column that only says `input` or `output` and the like, whatever its heading is."""
    for column in (column for column in range(len(table.keys)) if column not in taken.values()):
        words = {row.text(column).casefold() for row in table.rows} - {""}
        if words & {"out", "output", "tx"} and words <= _INWARD | _OUTWARD:
            return column
    return None


def lists_variables(table: Table, headings: ColumnRoles) -> bool:
    """Whether a table that may be of either kind is of variables, and not of requirements."""
    keys = set(table.keys)
    if not (headings.are_of_requirements(keys) and headings.are_of_variables(keys)):
        return not headings.are_of_requirements(keys)
    if headings.names_predicate(keys):
        return False
    # A list of signals may number its rows, and say under what condition each is valid.
    column = headings.column(table, "type")
    return column is None or any(_is_type(row.source(column)) for row in table.rows)


def _is_type(cell: SourceText) -> bool:
    try:
        syntax.parse_type(cell)
    except InputError:
        return False
    return True


def _type_of(cells: Mapping[str, SourceText], place: Place, dialect: Dialect) -> Type:
    """The type that a row's filled cells, by role, declare. Raises `InputError`."""
    named = syntax.parse_type(cells["type"], dialect) if "type" in cells else None
    low, high, step = (syntax.parse_number(cells[r]) if r in cells else None for r in _NUMERIC)
    if "range" in cells:
        span = syntax.parse_type(cells["range"])
        if not isinstance(span, Number) or cells.keys() & {"min", "max"}:
            message = "this cell takes a range such as 0..250, in place of a minimum and maximum"
            raise refusal("declaration", message, cells["range"].place)
        low, high, step = span.low, span.high, step or span.step
    ranged = cells.keys() & _BOUNDS
    if "values" in cells:
        return _enumeration_of(named, cells["values"], bool(ranged), (low, high, step))
    if ranged and (named is None or isinstance(named, Number)):
        number = syntax.number_type(named, low, high, step, cells[min(ranged)].place)
        # Whole bounds do not make an integer: 0-5 may be volts, and a spreadsheet saves 1.0 as 1.
        is_open = named is None and number.integral and step is None
        return replace(number, integral=False, prefers_whole=True) if is_open else number
    if named is None:
        raise refusal("declaration", "the variable has no type, range or values", place)
    if ranged and (named, low, high) != (Boolean(), 0, 1):
        message = "only a number can have a minimum, a maximum or a step"
        raise refusal("declaration", message, cells[min(ranged)].place)
    return syntax.require_values(named, cells["type"].place)


def _enumeration_of(
    named: Type | None, cell: SourceText, ranged: bool, bounds: tuple[_Bound, _Bound, _Bound]
) -> Type:
    if ".." in cell.text or is_range(cell.text):
        hint = "put a range in a column 'range'; or for values, write {1, 2}"
        raise refusal("declaration", "this cell takes a list of values", cell.place, hint)
    listed = syntax.parse_values(cell, as_text=isinstance(named, String))
    words = tuple(map(show_value, listed.values))
    if isinstance(named, Boolean) and set(map(str.lower, words)) in _BOTH_TRUTH_VALUES:
        return named
    if isinstance(named, String) and not ranged:
        return Enumeration(words)
    allowed: Type | None = None if named == Enumeration(()) else named
    if ranged and isinstance(allowed, Number | None):
        allowed = syntax.number_type(allowed or Number(integral=False), *bounds, cell.place)
    for value in listed.values:
        if allowed and value not in allowed:
            message = f"the value {show_value(value)} is not of the type {allowed}"
            raise refusal("declaration", message, cell.place)
    return syntax.require_values(listed, cell.place)
