"""Finds the columns of a table of tests that have expected outputs, actual outputs and verdicts."""

import re
from collections.abc import Collection, Container, Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from casewright.core.diagnostics import Log, refusal, suggestion
from casewright.core.syntax.tokens import normal_name
from casewright.core.types import Boolean, Variable
from casewright.formats.cell_quoting import DASHES
from casewright.formats.cells import unescape_formula
from casewright.formats.tables import Row, Table, heading_key
from casewright.formats.tables.columns import unit_in, without_unit
from casewright.model.existing_tests import Verdict

Side = Literal["expected", "actual"]
_WORDS: dict[Side, str] = {
    "expected": "expected|expects?|exp",
    "actual": "actual|act|measured|meas|observed|obs",
}
_NOUN = "(?:results?|outputs?|values?)"
_FORMS = (
    rf"(?:WORD)(?:[\s_]+{_NOUN})?(?:[\s_:.=-]+|(?-i:(?<=[a-z])(?=[A-Z])))(?P<name>.+)",
    r"(?:WORD)[\s_:.=-]+(?P<name>.+)",
    r"(?:WORD)\s*[(\[](?P<name>.+)[)\]]",
    rf"(?P<name>.+?)\s*[(\[](?:WORD)\.?(?: {_NOUN})?[)\]](?P<unit>\s*[(\[].*[)\]])?",
    rf"(?P<name>.+?)[\s_:.,-]+(?:WORD)\.?(?: {_NOUN})?(?P<unit>\s*[(\[].*[)\]])?",
)
_NAMING = [
    (side, re.compile(form.replace("WORD", words), re.IGNORECASE))
    for side, words in _WORDS.items()
    for form in _FORMS
]
_UNNAMED = {side: re.compile(f"(?:{words})(?: {_NOUN})?") for side, words in _WORDS.items()}
_PAIR = re.compile(
    r"""\s*(?P<name>[^\W\d][\w.]*)\s*:?=[ \t]*(?P<value>"[^"]*"|-?[\w.%°/ ]+)(?:[;,\n]|$)"""
)
_LONGEST_TEXT = 500
_VERDICT_HEADINGS = ("verdict", "test verdict", "pass/fail", "pass / fail", "passed/failed", "p/f")
_VAGUE_VERDICT_HEADINGS = ("result", "test result", "status", "test status")
_VERDICT_WORDS: dict[Verdict, tuple[str, ...]] = {
    "passed": ("pass", "passed", "ok", "p", "success", "✓", "✔", "○", "合格"),
    "failed": ("fail", "failed", "nok", "not ok", "ng", "f", "failure", "✗", "✘", "×", "不合格"),
    "skipped": (
        *("not run", "skipped", "skip", "blocked", "not tested", "untested", "not executed"),
        *("n/a", "na", "open", "pending", "incomplete", "inconclusive", "tbd", *DASHES),
    ),
}
_VERDICTS = {word: verdict for verdict, words in _VERDICT_WORDS.items() for word in words}


class OutputColumn(NamedTuple):
    position: int
    unit: str
    spellings: frozenset[str] = frozenset()
    """How the cells name the output, if they have several as in `fan = HIGH; alarm = false`."""

    def narrowed(self, row: Row) -> Row:
        """The row with only this output's value in the column."""
        if not self.spellings or row.fault(self.position):
            return row
        values = [
            m["value"]
            for m in _PAIR.finditer(row.text(self.position))
            if m["name"] in self.spellings
        ]
        cells = ["".join(values) if i == self.position else c for i, c in enumerate(row.cells)]
        return replace(row, cells=cells)


class OutputColumns:
    """The columns of one table that are about outputs."""

    def __init__(
        self, table: Table, names: Collection[str], taken: Container[int], inputs: Container[str]
    ) -> None:
        """`taken` are the columns that have another use. Raises `InputError` if two are alike."""
        self._table, self._names = table, names
        self._spellings: dict[str, list[str]] = {}
        for name in names:
            self._spellings.setdefault(heading_key(name), []).append(name)
        self._named: dict[tuple[Side, str], OutputColumn] = {}
        self._unnamed: dict[Side, OutputColumn] = {}
        self._unknown: dict[int, str] = {}
        bare: dict[str, OutputColumn] = {}
        for index, cell in enumerate(table.header.cells):
            heading = normal_name(unescape_formula(cell))
            if index in taken or len(heading) > _LONGEST_TEXT:
                continue
            if (found := self._output_named(heading)) and found[0] not in inputs:
                bare.setdefault(found[0], OutputColumn(index, found[1]))
            else:
                self._read_heading(index, heading)
        for side, column in [*self._unnamed.items()]:
            if spellings := self._outputs_in_cells(column.position):
                del self._unnamed[side]
                for name, words in spellings.items():
                    self._named.setdefault((side, name), OutputColumn(column.position, "", words))
        for name, column in bare.items():  # It is whichever side has no column of its own.
            side = "actual" if ("expected", name) in self._named else "expected"
            self._named.setdefault((side, name), column)
        self.verdict = _verdict_column(table, {*(c.position for c in self._named.values())}, taken)

    def _output_named(self, text: str) -> tuple[str, str] | None:
        """The output that a text names, and the unit that follows its name."""
        for name, unit in ((text, ""), (without_unit(text), unit_in(text))):
            alike = self._spellings.get(heading_key(name), [])
            if name in alike or len(alike) == 1:
                return name if name in alike else alike[0], unit
        return None

    def _outputs_in_cells(self, column: int) -> dict[str, frozenset[str]]:
        """The spellings of each output in a column, if all its cells give values to outputs."""
        spellings: dict[str, frozenset[str]] = {}
        for text in dict.fromkeys(row.text(column) for row in self._table.rows):
            if len(text) > _LONGEST_TEXT or _PAIR.sub("", text):
                return {}
            outputs = [(p["name"], self._output_named(p["name"])) for p in _PAIR.finditer(text)]
            named = {found[0]: word for word, found in outputs if found}
            if len(named) < len(outputs):
                return {}
            for name, word in named.items():
                spellings[name] = spellings.get(name, frozenset()) | {word}
        return spellings

    def _read_heading(self, index: int, heading: str) -> None:
        readings = [*_readings(heading)]
        for side, text in readings:
            if found := self._output_named(text):
                column = OutputColumn(index, found[1])
                if self._named.setdefault((side, found[0]), column) != column:
                    message = f"two columns have the {side} '{found[0]}'"
                    place = self._table.header.source(index).place
                    raise refusal("header", message, place, "rename one")
                return
        for side, pattern in _UNNAMED.items():
            if pattern.fullmatch(heading_key(without_unit(heading))):
                self._unnamed.setdefault(side, OutputColumn(index, unit_in(heading)))
                return
        if readings:
            self._unknown[index] = without_unit(readings[0][1])

    def names_any(self, names: Collection[str]) -> bool:
        """Whether a heading names one of these outputs."""
        return any(name in names for _, name in self._named)

    def of(self, side: Side, outputs: Sequence[Variable]) -> dict[str, OutputColumn]:
        """The column of each of a group's outputs that has one. An only output needs no name."""
        named = {
            v.name: self._named[side, v.name] for v in outputs if (side, v.name) in self._named
        }
        if named or len(outputs) != 1 or not (column := self._unnamed.get(side)):
            return named
        texts = {row.text(column.position).casefold() for row in self._table.rows} - {""}
        has_outcomes = texts and texts <= {"true", "false"} and outputs[0].type != Boolean()
        return {} if has_outcomes else {outputs[0].name: column}

    def warn_of_unread(self, read: Container[int | None], log: Log) -> None:
        """Warns of the columns that seem to have outputs, and are not among those `read`."""
        unnamed = {column.position: "" for column in self._unnamed.values()}
        for index, name in (self._unknown | unnamed).items():
            if index not in read and any(row.text(index) for row in self._table.rows):
                heading = self._table.header.source(index)
                hint = f"head it 'expected NAME' or 'actual NAME'; {suggestion(name, self._names)}"
                log.warn(
                    "unused", f"the column '{heading.text}' is not checked", heading.place, hint
                )

    def is_marked_failed(self, row: Row) -> bool:
        return _VERDICTS.get(heading_key(row.text(self.verdict))) == "failed"

    def verdict_in(self, row: Row) -> Verdict | None:
        """The verdict that a row states. A formula without a result states none."""
        if self.verdict is None or row.fault(self.verdict) or not row.text(self.verdict):
            return None
        source = row.source(self.verdict)
        if verdict := _VERDICTS.get(heading_key(unescape_formula(source.text))):
            return verdict
        hint = "write passed, failed or not run"
        raise refusal("value", f"'{source.text}' is not a verdict", source.place, hint)


def _readings(heading: str) -> Iterator[tuple[Side, str]]:
    """Each side that a heading may be of, with the name and unit that it then has."""
    for side, pattern in _NAMING:
        if match := pattern.fullmatch(heading):
            unit = (match.groupdict().get("unit") or "").strip()
            yield side, f"{match['name']} {unit}".strip()


def _verdict_column(table: Table, outputs: Container[int], taken: Container[int]) -> int | None:
    """The column of verdicts. Under a vague heading, its cells must show that it is."""
    free = {i: key for i, key in enumerate(table.keys) if i not in outputs and i not in taken}
    for index in (index for index, key in free.items() if key in _VERDICT_HEADINGS):
        return index
    for index in (index for index, key in free.items() if key in _VAGUE_VERDICT_HEADINGS):
        verdicts = {_VERDICTS.get(heading_key(row.text(index))) for row in table.rows}
        if verdicts & {"passed", "failed"}:
            return index
    return None
