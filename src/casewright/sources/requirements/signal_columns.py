"""Finds the columns of a signal list, whose headings alone may not say what they hold."""

import re
from collections.abc import Mapping
from fractions import Fraction
from itertools import pairwise

from casewright.core.diagnostics import InputError, Log, SourceText, refusal
from casewright.core.syntax.declarations import parse_type
from casewright.core.syntax.tokens import normal_name
from casewright.core.units import is_unit
from casewright.formats.cell_quoting import DASHES
from casewright.formats.tables import Table
from casewright.formats.tables.columns import unit_in
from casewright.sources.requirements.column_roles import SIGNAL_ROLES, ColumnRoles

OUTWARD = {"out", "output", "outputs", "o", "do", "ao", "tx", "send", "transmit", "write", "出力"}
OUTWARD |= {"w", "wo"}
ONLY_INWARD = {"in", "input", "inputs", "i", "di", "ai", "rx", "receive", "read", "r", "ro", "入力"}
BOTH_WAYS = {"inout", "io", "both", "bidirectional", "rw", "入出力"}
INWARD = (
    ONLY_INWARD | BOTH_WAYS | {"local", "internal", "state", "signal", "variable", "measurement"}
)
FIXED = {"constant", "const", "parameter", "param", "calibration", "calibratable", "calib", "cal"}
FIXED |= {"define", "macro", "characteristic", "定数"}
"""The words that make a row a constant, if it has a value."""

_CONSTRAINING = re.compile(
    r"\b(type|min|max|limits?|bounds?|lower|upper|low|high|constant|resolution|units?|direction"
    r"|factor|scale|scaling|offset|^size$|^length$|^value$)\b"
)
_SCALING = re.compile(r"\b(gain|slope|multiplier|divisor|increment|formula|conversion)\b")
_OF_TRANSPORT = re.compile(r"\b(msg|message|frame|send|(byte|bit|address) offset)\b")
_START_BIT = re.compile(r"start ?bit|bit ?(start|pos|offset)")
_ADDRESS = re.compile(r"[0-9]{1,20}(\.[0-7])?|0x[0-9a-f]{1,16}")
"""A position in bytes. Siemens writes a bit after it, as in `2.1`."""
_OF_MEMORY = {"b", "bit", "bits", "byte", "bytes", "word", "words", "registers"}
_FEWEST_ADDRESSES = 3
_WIDEST_BYTES = 8


def words_of(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", normal_name(text).casefold()))


def signal_columns(table: Table, headings: ColumnRoles) -> dict[str, int]:
    """The column of each role that the list has. Raises `InputError` if one is in doubt."""
    columns = {r: i for r in SIGNAL_ROLES if (i := headings.column(table, r)) is not None}
    # Elsewhere than beside a start bit, a length may count bytes, registers or elements.
    if "bits" not in columns and any(map(_START_BIT.search, table.keys)):
        length = table.column("signal length", "signal size", "length", "size", "len", "width")
        columns |= {} if length is None else {"bits": length}
    is_in_doubt = "offset" in columns and not headings.is_mapped("offset")
    if is_in_doubt and _holds_addresses(table, columns):
        del columns["offset"]
    for column in (column for column in range(len(table.keys)) if column not in columns.values()):
        texts = {row.text(column).casefold() for row in table.rows} - {"", *DASHES}
        if texts <= INWARD | OUTWARD | FIXED:
            if texts & {"out", "output", "tx"} and "direction" not in columns:
                columns["direction"] = column
            elif texts & FIXED:
                columns.setdefault("kind", column)
    return columns


def _holds_addresses(table: Table, columns: Mapping[str, int]) -> bool:
    """Whether `Offset` gives positions in memory, and no scaling. Raises `InputError` in doubt."""
    column = columns["offset"]
    if unit := unit_in(table.header.text(column)):
        if words_of(unit) & _OF_MEMORY:
            return True
        if is_unit(unit):
            return False
    rows = [row for row in table.rows if row.text(column) not in ("", *DASHES)]
    cells = [row.text(column).lower() for row in rows]
    if not all(map(_ADDRESS.fullmatch, cells)):
        return False
    offsets = [int(text, 16) if "x" in text else Fraction(text) for text in cells]
    steps = [b - a for a, b in pairwise(offsets)]
    is_rising = len(offsets) >= _FEWEST_ADDRESSES and min(steps) > 0
    if not any(offsets) or ("factor" in columns and not is_rising):
        return False
    if "factor" not in columns:
        is_packed = is_rising and max(steps) <= _WIDEST_BYTES
        if is_packed or all("x" in text for text in cells):
            return True
        # The raw value 0 gives the offset, which is then the least physical value.
        minima = (row.text(columns.get("min")) for row in rows)
        given = zip(offsets, cells, minima, strict=True)
        if all(text == minimum for offset, text, minimum in given if offset):
            return False
    heading = table.header.source(column)
    message = f"the column '{heading.text}' could hold addresses, or offsets of values"
    hint = (
        f"if it is added to the raw value, give --column offset='{heading.text}'; "
        "if not, head it 'Address'"
    )
    raise refusal("ambiguous", message, heading.place, hint)


def unread_scalings(table: Table, columns: Mapping[str, int]) -> list[int]:
    """The columns that seem to scale the signals, though their headings do not say how."""
    unread = (i for i, key in enumerate(table.keys) if _SCALING.search(key))
    return [] if "factor" in columns else [i for i in unread if i not in columns.values()]


def lists_properties(table: Table, columns: Mapping[str, int]) -> bool:
    """Whether a table of names and values holds words, as a cover sheet does, and no constants."""
    if columns.keys() != {"name", "value"}:
        return False
    numbers = sum(bool(re.match(r"[-+(]?[0-9]", row.text(columns["value"]))) for row in table.rows)
    return table.keys[columns["name"]] == "name" and 2 * numbers < len(table.rows)


def warn_of_unread(table: Table, columns: Mapping[str, int], log: Log) -> None:
    """Warns of each column without a role whose heading suggests that it limits the values."""
    for column, key in enumerate(table.keys):
        is_constraining = _CONSTRAINING.search(key) and not _OF_TRANSPORT.search(key)
        if is_constraining and column not in columns.values():
            text, place = table.header.text(column), table.header.source(column).place
            hint = f"if it has a role, such as min, bits or offset, write --column ROLE='{text}'"
            log.warn("unused", f"the column '{text}' is not read", place, hint)


def lists_variables(table: Table, headings: ColumnRoles) -> bool:
    """Whether a table that may be of either kind is of variables, and not of requirements."""
    keys = set(table.keys)
    if not (headings.are_of_requirements(keys) and headings.are_of_variables(keys)):
        return not headings.are_of_requirements(keys)
    if headings.names_predicate(keys):
        return False
    # A list of signals may number its rows, and say under what condition each is valid.
    column = headings.column(table, "type")
    if column is None:
        is_bounded = any(headings.column(table, role) is not None for role in ("min", "range"))
        return is_bounded or any(key.endswith("values") for key in keys)
    return any(_is_type(row.source(column)) for row in table.rows)


def _is_type(cell: SourceText) -> bool:
    try:
        parse_type(cell)
    except InputError:
        return False
    return True
