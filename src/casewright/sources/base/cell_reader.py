"""Reads the values in a table of tests, each text once, and reports each bad text once."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace

from casewright.core.diagnostics import Diagnostic, InputError, Log, SourceText
from casewright.core.types import ANY_NUMBER, Boolean, Enumeration, SeqOf, Variable
from casewright.core.values import Mark, SeqValue, Value, counted
from casewright.formats.cell_quoting import DASHES
from casewright.formats.cells import is_unnamed, unescape_formula
from casewright.formats.tables import Row
from casewright.logic.generation.invalid_cases import is_outside_range
from casewright.model.rule_groups import HitPolicy, RuleGroup
from casewright.sources.base.cell_values import CellDecoder, decode_cell, plain_number, read_cell

_LIST_ITEM = r'(?:"[^"]*"|\([^()]*\)|[^{}])+'
_NIL_WORDS = ("nil", "null")
_ByText = dict[str, Value | Diagnostic | None]
_Read = Callable[[SourceText], Value | Diagnostic]


class CellReader:
    """The cells of one table. A bad one has the value None, and `report` says why."""

    def __init__(self, decode: CellDecoder = decode_cell, *, invalid: bool = False) -> None:
        """If `invalid` cases are wanted, an input may be outside its range."""
        self._decode, self._invalid = decode, invalid
        self._values = defaultdict[tuple[int, object], _ByText](dict)
        self._inputs: dict[tuple[int, int], tuple[Variable, _ByText]] = {}
        """The same by column and identity, since hashing a variable costs more than all else."""
        self._diagnostics: dict[tuple[int, str], Diagnostic] = {}
        self._bad_cells: set[tuple[int, str, int]] = set()

    def input(self, row: Row, column: int, variable: Variable, unit: str) -> Value | None:
        """The value that a cell gives an input. `unit` is that of its column."""
        if (known := self._inputs.get((column, id(variable)))) is None:
            known = self._inputs[column, id(variable)] = variable, self._values[column, variable]
        values, text = known[1], row.text(column)
        value = values.get(text)
        if value is None and self._decode is decode_cell and not row.may_mean_thousands(text):
            value = values[text] = plain_number(text, variable, unit)
        if value is None or isinstance(value, Diagnostic) or (row.details and row.fault(column)):
            return self._value(row, column, values, self._input_reader(column, variable, unit))
        return value

    def _input_reader(self, column: int, variable: Variable, unit: str) -> _Read:
        def read(source: SourceText) -> Value | Diagnostic:
            value = read_cell(source, variable, unit, self._decode)
            if self._invalid and isinstance(value, Diagnostic) and value.code == "outside":
                number = self._decode(source, variable, unit)
                return number if is_outside_range(number, variable) else value
            if not isinstance(value, Diagnostic) and is_unnamed(value, variable.type):
                message = f"no requirement names '{value}', "
                message += f"so it counts as another value of `{variable}`"
                hint = "declare the variable, to have slips refused"
                warning = Diagnostic("unknown-name", message, source.place, hint, "warning")
                self._diagnostics.setdefault((column, message), warning)
            return value

        return read

    def output(
        self, row: Row, column: int, output: Variable, unit: str, group: RuleGroup
    ) -> Value | None:
        """The value that a cell states for an output, even if its type has no such value."""

        def read(source: SourceText) -> Value | Diagnostic:
            source = replace(source, text=unescape_formula(source.text))
            try:
                if source.text in DASHES:
                    return group.blanks.get(output.name, Mark.NIL)
                return self._outputs(source, output, unit, group.policy)
            except InputError as error:
                return error.diagnostic

        return self._value(row, column, self._values[column, (group.name, output.name)], read)

    def _outputs(self, source: SourceText, output: Variable, unit: str, policy: HitPolicy) -> Value:
        if policy is HitPolicy.COUNT:
            output = replace(output, type=ANY_NUMBER)
        if not policy.gives_lists or _is_nil(source.text, output):
            return self._output(source, output, unit)
        if isinstance(output.type, SeqOf):
            output = replace(output, type=output.type.element)
        text = source.text[1:-1] if source.text[0] + source.text[-1] == "[]" else source.text
        separator = ";" if ";" in re.sub('"[^"]*"', "", text) else ","
        items = filter(None, map(str.strip, re.findall(_LIST_ITEM.format(separator), text)))
        return SeqValue(self._output(replace(source, text=item), output, unit) for item in items)

    def _output(self, source: SourceText, output: Variable, unit: str) -> Value:
        if _is_nil(source.text, output):
            return Mark.NIL
        if source.text in ("X", "x") and isinstance(output.type, Boolean):
            return True
        return self._decode(source, output, unit)

    def _value(self, row: Row, column: int, known: _ByText, read: _Read) -> Value | None:
        text = row.text(column)
        if (value := row.fault(column) or known.get(text)) is None:
            value = known[text] = read(row.source(column))
        if not isinstance(value, Diagnostic):
            return value
        self._diagnostics.setdefault((column, value.message), value)
        self._bad_cells.add((column, value.message, row.number))
        return None

    def report(self, log: Log) -> None:
        """Logs each bad text at its first cell in a column."""
        counts = Counter(key[:2] for key in self._bad_cells)
        for key, diagnostic in self._diagnostics.items():
            more = f" (and {counted(counts[key] - 1, 'more such cell')})" if counts[key] > 1 else ""
            log.add(replace(diagnostic, message=diagnostic.message + more))


def _is_nil(text: str, output: Variable) -> bool:
    values = output.type.values if isinstance(output.type, Enumeration) else ()
    return text in DASHES or (
        text in _NIL_WORDS and text.upper() not in values and text not in values
    )
