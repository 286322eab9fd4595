"""Reads the time in a table of steps: a column of waits, or of timestamps as loggers write them."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from casewright.core.diagnostics import InputError, Place, SourceText, refusal
from casewright.core.syntax.declarations import parse_number
from casewright.core.units.durations import UNIT_PATTERN, seconds, seconds_in
from casewright.core.units.quantities import simplest
from casewright.core.values import Numeric
from casewright.formats.cell_quoting import DASHES
from casewright.formats.tables import Row

_WAITS = "wait|wait time|delay|dt|δt|delta|delta t|delta time|time delta"
_TIMESTAMPS = (
    "@?time ?stamp|ts|t|date[ /-]?time|elapsed|time elapsed|time of day|epoch"
    "|(?:up|asc|log|elapsed|system|unix|utc|local|rel|relative|abs|absolute)? ?time"
)
_COUNTERS = "(?:sys ?)?ticks?|clock"
"""Headings of timestamps if they have a unit."""
_UNITS = r"(?P<unit>[mu]s(?:ecs?)?|millis|micros|(?:milli|micro)?seconds|secs?)(?:\(\))?"
_HEADING = re.compile(
    rf"(?:(?P<wait>{_WAITS})|{_TIMESTAMPS}|(?P<counter>{_COUNTERS}))"
    r"(?: ?[(\[](?P<bracketed>[^()\[\]]*)[)\]]|(?: in | ?[/.-] ?| )?"
    rf"(?P<suffix>{UNIT_PATTERN}|ticks?|cycles|counts|utc|local))?"
)
_CLOCK = re.compile(
    r"(?i)(?:(?P<date>.*?)[ t_,]+)??(?:(?P<hours>\d{1,6}):)?(?P<minutes>\d{1,2}):"
    r"(?P<seconds>[0-6]\d)(?:[.,:](?P<fraction>\d{3},\d{3}|\d{1,12}))? ?(?P<half>[ap]m)? ?"
    r"(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<zone>\d\d):?(?P<zone_minutes>\d\d)?)?"
)
_DATES = (
    re.compile(r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)"),
    re.compile(r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})"),
)
_HOUR, _DAY = 3600, 86_400
_DAY_ZERO = date(1899, 12, 31)
"""The day of a spreadsheet's times that have no date."""
_UNIX_TIMES = {Fraction(1, 1000**n): (10**9 * 1000**n, 5 * 10**9 * 1000**n) for n in range(4)}
_SERIAL_DAYS = (36_526, 73_051)
"""The years 2000 to 2099, as a spreadsheet numbers their days."""


class _Reading(NamedTuple):
    """The time in one cell."""

    amount: Numeric
    is_bare: bool = False
    """Whether it is a number with no unit. Otherwise it is in seconds."""
    day: str | None = None
    """For a time of day with no date that can be counted, whatever stands before it."""


@dataclass(frozen=True, slots=True)
class TimeColumn:
    """A column of waits or of timestamps."""

    index: int
    is_wait: bool
    unit: Numeric | None
    """The seconds in the unit of its heading."""
    dates: int | None
    """The column that has the dates of the timestamps."""

    def waits(
        self,
        rows: Sequence[Row],
        above: Row | None,
        durations: Collection[Numeric],
        *,
        starts: bool,
    ) -> list[Numeric | None]:
        """The seconds before each row of a sequence, if they are known. Raises `InputError`.

        Unless a first row `starts` the machines at its time, timestamps count from zero. That is
        not assumed of those that are over an hour, or that go on from the row `above`.
        """
        cells = {n: row.source(self.index) for n, row in enumerate(rows) if self.is_filled(row)}
        readings = {n: _read(cell, rows[n].text(self.dates)) for n, cell in cells.items()}
        bare = {n: reading.amount for n, reading in readings.items() if reading.is_bare}
        unit = self.unit or 1
        if bare and not self.unit:
            unit = self._plain_unit([*bare.values()], durations, cells[max(bare)].place)
        times = {n: reading.amount for n, reading in readings.items()}
        times |= {n: Fraction(round(amount * unit * 10**9), 10**9) for n, amount in bare.items()}
        if self.is_wait:
            for cell in (cells[n] for n in times if times[n] < 0):
                raise refusal("value", f"the wait {cell.text} is negative", cell.place)
            return [simplest(times[n]) if n in times else None for n in range(len(rows))]
        for row in (row for row in rows[starts:] if not self.is_filled(row)):
            message, place = "this row has no time, though others do", row.source(self.index).place
            raise refusal("ambiguous", message, place, "give it one, or leave the column out")
        waits: dict[int, Numeric | None] = dict.fromkeys(range(len(rows)), 0)
        if not (starts and 0 in times):
            goes_on = above and 0 < self._amount(above) <= readings[min(times)].amount
            is_known = 0 <= times[min(times)] < _HOUR and not goes_on
            waits |= {min(times): simplest(times[min(times)])} if is_known else {0: None}
        for a, b in pairwise(times):
            waits[b] = _between(readings[a], readings[b], times[b] - times[a], cells[b])
        return [*waits.values()]

    def is_filled(self, row: Row) -> bool:
        return row.text(self.index) not in ("", *DASHES)

    def _amount(self, row: Row) -> Numeric:
        with suppress(InputError):
            return _read(row.source(self.index), row.text(self.dates)).amount
        return 0

    def _plain_unit(
        self, numbers: Sequence[Numeric], durations: Collection[Numeric], place: Place
    ) -> Numeric:
        """The unit of numbers that state none: seconds, unless they look like something else."""
        times: list[Numeric] = [0, *numbers]
        gaps: Sequence[Numeric] = numbers if self.is_wait else [b - a for a, b in pairwise(times)]
        for unit, (low, high) in _UNIX_TIMES.items():
            if not self.is_wait and low <= numbers[0] < high:
                return unit
        is_serial = _SERIAL_DAYS[0] <= numbers[0] and numbers[-1] < _SERIAL_DAYS[1]
        if is_serial and not self.is_wait and 0 < numbers[-1] - numbers[0] < min(durations) / 100:
            message = "these times may be seconds, or the days of a spreadsheet"
            raise refusal("ambiguous", message, place, "put [s] or [d] in the heading")
        fits = any(4 * length <= 5 * gap <= 6 * length for gap in gaps for length in durations)
        is_long = max(gaps) >= 50 and max(gaps) >= 500 * min(durations)
        if is_long and not fits and all(number % 1 == 0 for number in numbers):
            message = "these times may be seconds, or milliseconds"
            raise refusal("ambiguous", message, place, "put [s] or [ms] in the heading")
        return 1


def time_column(keys: Mapping[int, str], header: Row) -> tuple[TimeColumn | None, set[int]]:
    """The column to take the time from, among some headings, and all that are about time."""
    dates = next((index for index, key in keys.items() if key == "date"), None)
    found = []
    for index, key in keys.items():
        if plain := re.fullmatch(_UNITS, key):
            found.append(TimeColumn(index, False, seconds_in(plain["unit"]), dates))
        elif heading := _HEADING.fullmatch(key):
            unit = seconds_in(written := (heading["bracketed"] or heading["suffix"] or "").strip())
            if written in ("tick", "ticks", "cycles", "counts"):
                message, place = (
                    f"the length of '{written}' is not known",
                    header.source(index).place,
                )
                raise refusal("ambiguous", message, place, "give the times in a unit such as ms")
            if unit or not heading["counter"]:
                found.append(TimeColumn(index, bool(heading["wait"]), unit, dates))
    about_time = {index for c in found for index in (c.index, c.dates) if index is not None}
    if len(found) > 1 and any(re.fullmatch(_UNITS, keys[column.index]) for column in found):
        # Beside another column of times, a bare unit may head a part of them, or anything else.
        return time_column({i: k for i, k in keys.items() if not re.fullmatch(_UNITS, k)}, header)
    return max(found, key=lambda column: column.is_wait, default=None), about_time


def _between(earlier: _Reading, later: _Reading, gap: Numeric, cell: SourceText) -> Numeric:
    if earlier.day and later.day and earlier.day != later.day:
        message = f"it is not clear how long after '{earlier.day}' the date '{later.day}' is"
        raise refusal("ambiguous", message, cell.place, "write dates as 2025-12-31")
    if later.day == "" and gap < -_DAY / 2:
        gap += _DAY  # Midnight has passed.
    if gap < 0:
        message = f"the time {cell.text} is before that of the row above"
        hint = "sort the rows, unwrap a counter, or begin another sequence; head gaps with 'wait'"
        raise refusal("value", message, cell.place, hint)
    return simplest(gap)


def _read(cell: SourceText, day: str) -> _Reading:
    text = cell.text.strip("[]() ").removeprefix("+")
    if clock := _CLOCK.fullmatch(text):
        return _time_of_day(clock, clock["date"] or day.removesuffix(" 00:00:00"), cell.place)
    with_point = re.sub(r"(?<=\d),(?=\d)", ".", text) if cell.decimal_comma else text
    if (length := seconds(with_point)) is not None:
        return _Reading(length)
    if not re.fullmatch(r"-?[\d.,]+(?:[eE][-+]?\d{1,2})?", text):
        hint = "write seconds, a time such as 250 ms, 12:30:05.250, or 2025-12-31T12:30:05.250"
        raise refusal("value", f"'{cell.text}' is not a time", cell.place, hint)
    return _Reading(parse_number(replace(cell, text=text)), is_bare=True)


def _time_of_day(clock: re.Match[str], day: str, place: Place) -> _Reading:
    if not (clock["hours"] or clock["fraction"]):
        message = f"'{clock[0]}' may end in minutes, or in seconds"
        raise refusal("ambiguous", message, place, "write hours, minutes and seconds")
    hours = int(clock["hours"] or 0)
    if half := clock["half"]:
        hours = hours % 12 + 12 * (half.lower() == "pm")
    time = Fraction(f"{clock['seconds']}.{clock['fraction'] or 0}".replace(",", ""))
    time += hours * _HOUR + int(clock["minutes"]) * 60
    offset = int(clock["zone"] or 0) * _HOUR + int(clock["zone_minutes"] or 0) * 60
    time += offset if clock["sign"] == "-" else -offset
    for parts in filter(None, (form.fullmatch(day) for form in _DATES)):
        with suppress(ValueError):
            days = date(*(int(parts[name]) for name in ("year", "month", "day"))) - _DAY_ZERO
            return _Reading(time + days.days * _DAY)
    return _Reading(time, day=day)
