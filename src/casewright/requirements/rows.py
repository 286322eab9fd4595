"""Reads the rows of a table of requirements."""

from collections.abc import Mapping

from casewright.core.diagnostics import Log, refusal
from casewright.core.syntax import parse
from casewright.requirements.decisions import Requirement, Statement
from casewright.requirements.headings import Headings
from casewright.tables import Row, Table
from casewright.tables.rows import column_letters

_NOTHING = {"-", "–", "—", "n/a", "none"}
"""How people say that a row has no assumption."""


def requirements_in(table: Table, headings: Headings, syntax: str, log: Log) -> list[Requirement]:
    roles = ("id", "predicate", "action", "assume", "group")
    columns = {role: headings.column(table, role) for role in roles}
    found = []
    content = [columns[role] for role in ("predicate", "action", "assume")]
    for row in table.live_rows(content, columns["id"], log):
        if not row.text(columns["predicate"]) and row.cells[0].startswith("#"):
            continue
        if not row.text(columns["id"]) and not row.text(columns["predicate"]):
            log.warn("skipped", "this row has no id and no predicate, and was not read", row.place)
            continue
        with log.catching():
            table.require_readable(row, columns.values())
            if requirement := _requirement(row, table, columns, syntax, log):
                found.append(requirement)
    return found


def _requirement(
    row: Row, table: Table, columns: Mapping[str, int | None], syntax: str, log: Log
) -> Requirement | None:
    sources = {role: row.source(at) for role, at in columns.items() if at is not None}
    for role in ("id", "predicate"):
        if not sources[role].text:
            raise refusal("row", f"the row has no {role}", sources[role].place)
    written = [sources[role] for role in ("predicate", "assume") if row.text(columns[role])]
    written = [each for each in written if each is written[0] or each.text.lower() not in _NOTHING]
    statements = []
    for source in written:
        with log.catching():
            statements.append(Statement(source, parse(source, syntax)))
    if len(statements) < len(written):
        return None
    return Requirement(
        row.label(columns["id"]),
        statements[0],
        tuple(statements[1:]),
        action=row.text(columns["action"]) or None,
        group=row.label(columns["group"]) or None,
        attributes={
            _label(table, at): row.label(at)
            for at, text in enumerate(row.cells)
            if text and at not in columns.values()
        },
    )


def _label(table: Table, column: int) -> str:
    """The column's heading, with its letter if it has none or shares it."""
    heading, letters = table.header.text(column), column_letters(column)
    if not heading:
        return f"column {letters}"
    return f"{heading} ({letters})" if heading in table.header.cells[:column] else heading
