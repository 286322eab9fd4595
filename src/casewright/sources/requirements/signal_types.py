"""The type that a row of a signal list declares: by name, limits, scaling and value table."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from casewright.core.diagnostics import SourceText, refusal
from casewright.core.machine.dialect import Dialect
from casewright.core.machine.numbers import MachineFloat, MachineInteger
from casewright.core.syntax import declarations as syntax
from casewright.core.syntax.intervals import is_range
from casewright.core.syntax.tokens import fold_lookalikes
from casewright.core.syntax.value_tables import is_value_table, parse_value_table, type_of_table
from casewright.core.types import Boolean, Enumeration, NamedValue, Number, String, Type
from casewright.core.units import UnitConversion
from casewright.core.values import Numeric, show_value
from casewright.formats.cells import parse_truth
from casewright.sources.requirements.scaling import Scaling, unrounded

Cells = Mapping[str, SourceText]
"""The filled cells of a row, by their roles."""
BOUNDS = ("min", "max", "step", "range")
_SCALING = {"factor", "offset", "bits", "signed", "raw min", "raw max"}
_BOTH_TRUTH_VALUES = [{"true", "false"}, {"0", "1"}, {"on", "off"}, {"yes", "no"}]
_SIGNS = {"signed": True, "s": True, "unsigned": False, "u": False}
_BITS = re.compile(r"(?i)([1-9]|[1-5][0-9]|6[0-4])(?:\.0)?(?: ?-?bits?)?")
_SIZED = re.compile(
    r"(?i)(?:(?P<unsigned>u|uint|unsigned ?)|s|sint|int|signed ?)(?P<bits>[1-9][0-9]?)"
)
_POWER_OF_TWO = re.compile(r"2 ?(?:\^|\*\*) ?\(?(-?[0-9]{1,2})\)?")
_NO_MEASUREMENT = re.compile(
    r"(?i)\b(invalid|error|fault|failure|sna|n/?a|init\w*|reserved|unknown|undefined|unused|void"
    r"|unavailable|not[ _]?(available|used|valid|defined))\b"
)


@dataclass(frozen=True, slots=True)
class SignalType:
    type: Type
    ranges: tuple[tuple[Numeric | None, Numeric | None], ...] = ()
    """If it has named values beyond its limits: the ranges, in one of which each value lies."""
    is_sign_guessed: bool = False
    wider: Number | None = None
    """If it is only taken for an enumeration: the type that the row has without its names."""


class SignalRow:
    """Reads the cells that give a signal its type. Its methods raise `InputError`."""

    def __init__(
        self,
        cells: Cells,
        dialect: Dialect,
        typedefs: Mapping[str, Type],
        conversions: Mapping[str, UnitConversion],
        *,
        has_signs: bool,
    ) -> None:
        """`has_signs` says that the list has a column for them, so that a blank is unsigned.

        `conversions` has, by role, what takes a cell in another unit to that of the row.
        """
        self._conversions = conversions
        self._cells, self._dialect, self._typedefs = _by_content(cells), dialect, typedefs
        self._has_signs, self._is_sign_guessed = has_signs, False
        self._place = cells["name"].place
        self._factor = self._in_unit("factor", self._ratio("factor", 1))
        self._offset = self._in_unit("offset", self._ratio("offset", 0))

    def read(self) -> SignalType:
        named, values = self._named, self._cells.get("values")
        table = parse_value_table(values) if values and not isinstance(named, String) else ()
        if table or not values:
            table += self._invalid_code(table)
        if table:
            return self._with_table(table)
        if values:
            return SignalType(self._listed(values))
        declared = self._unlisted()
        if named in (None, Number()) and self._bits == 1 and declared == Number(True, 0, 1):
            declared = Boolean()
        return SignalType(declared, is_sign_guessed=self._is_sign_guessed)

    # Cells

    @cached_property
    def _named(self) -> Type | None:
        """The type that is named. Beside a length, `unsigned` only says that there is no sign."""
        if not (cell := self._cells.get("type")):
            return None
        if self._bits and cell.text.casefold() in _SIGNS:
            return Number()
        sized = _SIZED.fullmatch(cell.text)
        if sized and sized["bits"] not in ("8", "16", "32", "64"):
            raw = MachineInteger(int(sized["bits"]), signed=not sized["unsigned"])
            return Number(True, raw.low, raw.high)
        # Whether it is a float matters to its scaling, even where arithmetic is exact.
        dialect = replace(self._dialect, arithmetic="both") if self._is_scaled else self._dialect
        return syntax.parse_type(cell, dialect, self._typedefs)

    @cached_property
    def _bits(self) -> int | None:
        if not (cell := self._cells.get("bits")):
            return None
        if not (match := _BITS.fullmatch(cell.text)):
            message = f"'{cell.text}' is not a length of 1 to 64 bits"
            raise refusal("declaration", message, cell.place)
        return int(match[1])

    @cached_property
    def _limits(self) -> tuple[Numeric | None, Numeric | None, Numeric | None]:
        """The stated minimum, maximum and step."""
        low, high, step = map(self._number, ("min", "max", "step"))
        if cell := self._cells.get("range"):
            span = syntax.parse_type(cell)
            if not isinstance(span, Number) or self._cells.keys() & {"min", "max"}:
                message = (
                    "this cell takes a range such as 0..250, in place of a minimum and maximum"
                )
                raise refusal("declaration", message, cell.place)
            low, high = (
                end if end is None else self._in_unit("range", end) for end in (span.low, span.high)
            )
            factor = self._conversions.get("range", UnitConversion()).factor
            step = step or (span.step and UnitConversion(factor)(span.step))
        # A CAN database writes 0 for both where it has no limits.
        return (None, None, step) if low == high == 0 and self._bits else (low, high, step)

    @property
    def _is_scaled(self) -> bool:
        return (self._factor, self._offset) != (1, 0)

    def _number(self, role: str) -> Numeric | None:
        cell = self._cells.get(role)
        return self._in_unit(role, syntax.parse_number(cell)) if cell else None

    def _in_unit(self, role: str, number: Numeric) -> Numeric:
        return self._conversions.get(role, UnitConversion())(number)

    def _ratio(self, role: str, default: int) -> Numeric:
        """A factor or offset, which may be written `0.125`, `1/8` or `2^-3`."""
        if not (cell := self._cells.get(role)):
            return default
        if power := _POWER_OF_TWO.fullmatch(text := fold_lookalikes(cell.text)):
            return Fraction(2) ** int(power[1])
        parts = [syntax.parse_number(replace(cell, text=part)) for part in text.split("/", 1)]
        if 0 in parts[role == "offset" :]:
            message = "a factor or divisor cannot be zero"
            raise refusal(
                "declaration", message, cell.place, "write 1 for a value that is not scaled"
            )
        return Fraction(parts[0]) / parts[1] if parts[1:] else unrounded(parts[0])

    # Numbers

    def _unlisted(self) -> Type:
        """The type that the row has without its list of values."""
        named, (low, high, step) = self._named, self._limits
        ranged = self._cells.keys() & BOUNDS
        place = self._cells[min(ranged)].place if ranged else self._place
        if named == Enumeration(()) and (self._bits or ranged):
            named = Number()
        if isinstance(named, Number | None) and self._cells.keys() & _SCALING:
            return self._physical(named, self._limits)
        if ranged and isinstance(named, Number | None):
            if named and named.integral and self._conversions:  # No integer is gained or lost.
                low, high = low and math.ceil(low), high and math.floor(high)
            number = syntax.number_type(named, low, high, step, place)
            # Whole bounds do not make an integer: 0-5 may be volts, and a sheet saves 1.0 as 1.
            is_open = named is None and number.integral and step is None
            return replace(number, integral=False, prefers_whole=True) if is_open else number
        if named is None:
            raise refusal("declaration", "the variable has no type, range or values", place)
        if self._is_scaled or (
            (low, high) != (None, None) and (named, low, high) != (Boolean(), 0, 1)
        ):
            message = "only a number can have a minimum, a maximum, a step or a scaling"
            raise refusal("declaration", message, place)
        return syntax.require_values(named, self._cells["type"].place)

    def _physical(self, named: Number | None, limits: Sequence[Numeric | None]) -> Number:
        """The values `raw * factor + offset` that are within the limits."""
        low, high, step = limits
        if named and not named.integral and self._is_raw_float(named):
            real = Number(integral=False) if self._is_scaled else named
            return syntax.number_type(real, low, high, step, self._place)
        if not (named or self._cells.keys() & {"bits", "factor"}):
            return syntax.number_type(
                Number(False, prefers_whole=True), low, high, step, self._place
            )
        raw, spacing = self._raw(named), max(self._factor, -self._factor)
        scaling = Scaling(self._factor, self._offset)
        ends = [None if end is None else scaling(end) for end in (raw.low, raw.high)]
        least, most = ends if self._factor > 0 else ends[::-1]
        least = least if low is None else scaling.last_within(low, least, is_upper=False)
        most = most if high is None else scaling.last_within(high, most, is_upper=True)
        if least is None and self._offset % spacing:
            message = "a signal with this offset needs a minimum, a length or a type such as uint8"
            raise refusal("declaration", message, self._place)
        if least is not None and most is not None and least > most:
            message = "no raw value gives a physical value within the limits"
            raise refusal("declaration", message, self._place, "check the type, factor and offset")
        if step is not None and step % spacing:
            raise refusal("declaration", "the step is not a multiple of the factor", self._place)
        is_whole = spacing.denominator == self._offset.denominator == 1
        number = Number(is_whole, machine=None if self._is_scaled else raw.machine)
        step = step or (None if is_whole and spacing == 1 else spacing)
        return syntax.number_type(number, least, most, step, self._place)

    def _is_raw_float(self, named: Number) -> bool:
        """Whether a real type is that of the raw value. If not, it holds a scaled integer."""
        if self._bits is None:
            return abs(self._factor) == 1
        is_float = isinstance(named.machine, MachineFloat)
        return self._bits in (32, 64) and (is_float or not self._is_scaled)

    def _raw(self, named: Number | None) -> Number:
        """The range of the raw integer."""
        raw = named if named and named.integral else Number()
        lows, highs = [raw.low, self._number("raw min")], [raw.high, self._number("raw max")]
        is_signed = self._is_signed(raw)
        if self._bits:
            self._is_sign_guessed = is_signed is None
            lows.append(MachineInteger(self._bits, signed=is_signed is not False).low)
            highs.append(MachineInteger(self._bits, signed=is_signed is True).high)
        elif is_signed is False and "signed" in self._cells:
            lows.append(0)
        low = max((end for end in lows if end is not None), default=None)
        return replace(
            raw, low=low, high=min((end for end in highs if end is not None), default=None)
        )

    def _is_signed(self, raw: Number) -> bool | None:
        """Whether the raw integer has a sign, or None if nothing in the row shows that."""
        stated = _SIGNS.get(self._cells["type"].text.casefold()) if "type" in self._cells else None
        if stated is None and raw.low is not None:
            stated = raw.low < 0
        if cell := self._cells.get("signed"):
            word = cell.text.casefold()
            is_signed = _SIGNS[word] if word in _SIGNS else word == "x" or parse_truth(cell)
            if stated not in (None, is_signed):
                raise refusal("declaration", "this contradicts the type's sign", cell.place)
            return is_signed
        if stated is not None:
            return stated
        if (end := self._limits[self._factor < 0]) is not None:
            return round(Fraction(end - self._offset) / self._factor) < 0
        is_unsigned = self._has_signs or self._offset or self._bits == 1 or "values" in self._cells
        return False if is_unsigned else None

    # Values

    def _invalid_code(self, table: Sequence[NamedValue]) -> tuple[NamedValue, ...]:
        """The raw value that marks a bus signal as invalid, if the table does not name it yet."""
        cell, named = self._cells.get("invalid"), self._named
        is_integer = named is None or (isinstance(named, Number) and named.integral)
        if not (
            cell and is_integer and (self._bits or 0) > 1 and syntax.is_plain_number(cell.text)
        ):
            return ()
        code = syntax.parse_number(cell)
        raw = named if isinstance(named, Number) else Number()
        if self._bits and self._is_signed(raw) and isinstance(code, int):
            code = MachineInteger(self._bits, signed=True).wrap(code)
        is_named = any(entry.low <= code <= entry.high for entry in table)
        return () if is_named else (NamedValue("invalid", code, code),)

    def _listed(self, cell: SourceText) -> Type:
        named, ranged = self._named, self._cells.keys() & BOUNDS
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
        if self._is_scaled:
            allowed = self._unlisted()
        elif ranged and isinstance(allowed, Number | None):
            allowed = syntax.number_type(allowed or Number(False), *self._limits, cell.place)
        for value in listed.values:
            if allowed and value not in allowed:
                message = f"the value {show_value(value)} is not of the type {allowed}"
                raise refusal("declaration", message, cell.place)
        syntax.require_values(listed, cell.place)
        return listed if self._is_scaled else listed.held_in(named)

    def _with_table(self, table: Sequence[NamedValue]) -> SignalType:
        """An enumeration if the table names all the values, and otherwise a number with names."""
        named, listed = self._named, type_of_table(table)
        place = self._cells.get("values", self._cells["name"]).place
        if isinstance(named, Boolean):
            if any(entry.low != entry.high or entry.low not in (0, 1) for entry in table):
                raise refusal("declaration", "a truth value has only the numbers 0 and 1", place)
            return SignalType(Boolean(names=(*table,)))
        if not (self._cells.keys() & {*BOUNDS, *_SCALING} or isinstance(named, Number)):
            if named is not None or (
                "unit" not in self._cells and _lists_states(table, loosely=True)
            ):
                return SignalType(listed)
            return SignalType(Number(False, prefers_whole=True, names=(*table,)))
        limited = self._unlisted()
        if not isinstance(limited, Number):
            raise refusal("declaration", f"{limited} cannot have numbered values", place)
        full = self._physical(named if isinstance(named, Number) else Number(), (None, None, None))
        names = tuple(self._scaled(entry) for entry in table)
        for entry in (e for e in names if e.low not in full or e.high not in full):
            message = f"the number of '{entry.name}' is not of the type {full}"
            raise refusal("declaration", message, place)
        if isinstance(listed, Enumeration) and not self._is_scaled and self._is_complete(table):
            is_stated = named == Enumeration(()) or self._limits[0] is not None
            has_more = _count(limited) > len(listed.values) and not is_stated
            return SignalType(listed.held_in(named), wider=limited if has_more else None)
        return replace(_with_names(limited, names), is_sign_guessed=self._is_sign_guessed)

    def _scaled(self, raw: NamedValue) -> NamedValue:
        low, high = sorted(end * self._factor + self._offset for end in (raw.low, raw.high))
        return NamedValue(raw.name, low, high)

    def _is_complete(self, table: Sequence[NamedValue]) -> bool:
        """Whether a table of single codes names all the values that the signal takes."""
        low, high, _ = self._limits
        if self._named == Enumeration(()):
            return True
        if "unit" in self._cells or (isinstance(self._named, Number) and not self._named.integral):
            return False
        if low is None or high is None:
            return low == high and _lists_states(table)
        return sum(low <= entry.low <= high for entry in table) == high - low + 1


def _by_content(cells: Cells) -> Cells:
    """The cells by what they hold: a range may stand under `values`, and `8 bit` under `type`."""
    moved = dict(cells)
    if "range" in cells and "values" not in cells and is_value_table(cells["range"].text):
        moved["values"] = moved.pop("range")
    elif "values" in cells and not cells.keys() & BOUNDS and is_range(cells["values"].text):
        moved["range"] = moved.pop("values")
    if (
        "type" in cells
        and "bits" not in cells
        and re.fullmatch("[0-9]+ ?-?bits?", cells["type"].text)
    ):
        moved["bits"] = moved.pop("type")
    return moved


def _count(integers: Number) -> Numeric | float:
    low, high = integers.low, integers.high
    return math.inf if low is None or high is None else high - low + 1


def _lists_states(table: Sequence[NamedValue], *, loosely: bool = False) -> bool:
    """Whether a table lists a signal's states, and not just the special values of a measurement.

    States count up from about zero, or `loosely` from anywhere. Any other name is like `invalid`.
    """
    ordinary = [
        entry for entry in table if not _NO_MEASUREMENT.search(entry.name.replace("_", " "))
    ]
    if loosely and len(ordinary) > 1:
        return True
    codes = {code for entry in table for code in (entry.low, entry.high)}
    first = end = min(codes)
    while end + 1 in codes:
        end += 1
    return (
        bool(ordinary) and -1 <= first <= 1 and first < end and all(e.high <= end for e in ordinary)
    )


def _with_names(limited: Number, names: Sequence[NamedValue]) -> SignalType:
    """The number with its named values, which it can take even if they are beyond its limits."""
    names = [NamedValue(e.name, limited.cast(e.low), limited.cast(e.high)) for e in names]
    beyond = [(e.low, e.high) for e in names if e.low not in limited or e.high not in limited]
    ends = [end for span in beyond for end in span]
    low = None if limited.low is None else min([limited.low, *ends])
    high = None if limited.high is None else max([limited.high, *ends])
    widened = replace(limited, low=low, high=high, names=(*names,))
    return SignalType(widened, ((limited.low, limited.high), *beyond) if beyond else ())
