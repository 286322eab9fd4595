"""Reads requirements from the rows of tables, and from `-e`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from casewright.core.diagnostics import InputError, Log, Place, SourceText, refusal
from casewright.core.expressions import TRUE
from casewright.core.machine.c_evidence import as_c
from casewright.core.machine.languages import LANGUAGES
from casewright.core.syntax import parse
from casewright.formats.cell_quoting import DASHES
from casewright.formats.tables import Row, Table
from casewright.formats.tables.rows import column_letters
from casewright.model.decisions import group_key
from casewright.sources.requirements.column_roles import ColumnRoles
from casewright.sources.requirements.declared_variables import DeclaredVariables
from casewright.sources.requirements.default_rule import is_default
from casewright.sources.requirements.parsed import Predicate, Requirement, TableHeader

_NOTHING = {"", *DASHES, "n/a", "none"}
"""How people say that a row has no assumption."""


class RequirementReader:
    """Collects the requirements that can be parsed. The others are in the log."""

    def __init__(self, declared: DeclaredVariables, log: Log) -> None:
        self.by_id: dict[str, Requirement] = {}
        self.tables: list[TableHeader] = []
        """The decision tables whose rules have been added."""
        self.lost: set[str | None] = set()
        """The key of the group of each rule that could not be read, or None where it is unknown."""
        self._declared, self._log = declared, log

    @contextmanager
    def catching(self, group: str | None = None) -> Iterator[None]:
        """Logs an `InputError`, and notes that `group`, or else any group, has lost a rule."""
        try:
            yield
        except InputError as error:
            self._log.add(error.diagnostic)
            self.lost.add(group and group_key(group))

    def parse(self, source: SourceText) -> Predicate:
        dialect, scope = self._declared.dialect, self._declared.scope
        if language := LANGUAGES.get(dialect.syntax):
            return Predicate(source, language.parse(source, scope), language=language)
        may_be_c = dialect.syntax == "standard" and dialect.arithmetic != "exact"
        if may_be_c and (expr := as_c(source, scope, self._declared.units)):
            return Predicate(source, expr, language=LANGUAGES["c"])
        flags = self._declared.flags
        return Predicate(source, parse(source, dialect.syntax, flags=flags, with_units=True))

    def read_options(self, predicates: Sequence[str]) -> None:
        for number, text in enumerate(predicates, 1):
            with self.catching(group=""):
                source = SourceText(text, Place("-e", number))
                self.add(Requirement(f"P{number}", self._predicate(source)))

    def read_table(self, table: Table, headings: ColumnRoles) -> None:
        roles = ("id", "predicate", "action", "assume", "group")
        columns = {role: headings.column(table, role) for role in roles}
        content = [columns[role] for role in ("predicate", "action", "assume")]
        for row in table.live_rows(content, columns["id"], self._log):
            if not row.text(columns["predicate"]) and row.cells[0].startswith("#"):
                continue
            if not row.text(columns["id"]) and not row.text(columns["predicate"]):
                message = "this row has no id and no predicate, and was not read"
                self._log.warn("skipped", message, row.place)
                continue
            with self.catching():
                table.require_readable(row, columns.values())
                with self.catching(row.label(columns["group"])):
                    self._read_row(row, table, columns)

    def _read_row(self, row: Row, table: Table, columns: Mapping[str, int | None]) -> None:
        sources = {role: row.source(i) for role, i in columns.items() if i is not None}
        for role in ("id", "predicate"):
            if not sources[role].text:
                raise refusal("row", f"the row has no {role}", sources[role].place)
        group, assumptions = row.label(columns["group"]), []
        is_assumed = row.text(columns["assume"]).lower() not in _NOTHING
        with self.catching(group):  # Both cells are parsed, so that one run shows both errors.
            assumptions = [self.parse(sources["assume"])] if is_assumed else []
        predicate = self._predicate(sources["predicate"])
        if is_assumed and not assumptions:
            return
        attributes = {
            _attribute_name(table, column): row.label(column)
            for column, text in enumerate(row.cells)
            if text and column not in columns.values()
        }
        id, action = row.label(columns["id"]), row.text(columns["action"]) or None
        requirement = Requirement(id, predicate, (*assumptions,), action, group or None, attributes)
        self.add(replace(requirement, action_source=sources["action"] if action else None))

    def _predicate(self, source: SourceText) -> Predicate:
        if is_default(source.text) and source.text.strip().casefold() not in self._declared.flags:
            return Predicate(source, TRUE, is_default=True)
        return self.parse(source)

    def add(self, requirement: Requirement) -> None:
        if (first := self.by_id.setdefault(requirement.id, requirement)) is not requirement:
            message = f"the id '{first.id}' is already used at {first.predicate.source.place}"
            place = requirement.predicate.source.place
            raise refusal("duplicate", message, place, "give each row its own id")


def _attribute_name(table: Table, column: int) -> str:
    """The column's heading, with its letter if it has none or shares it."""
    heading, letters = table.header.text(column), column_letters(column)
    if not heading:
        return f"column {letters}"
    return f"{heading} ({letters})" if heading in table.header.cells[:column] else heading
