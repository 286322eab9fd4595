"""Requirements, from tables or given one by one, as decisions."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from casewright.core.decisions import Decision, group_key
from casewright.core.diagnostics import Log, Place, Source
from casewright.requirements.decisions import Resolved, Statement
from casewright.requirements.defaults import with_defaults
from casewright.requirements.headings import Headings
from casewright.requirements.rows import Requirements
from casewright.requirements.variables import Declared
from casewright.tables import Table, read_tables

__all__ = ["Reading", "read_requirements"]

_HEADERS = (
    "requirements need the columns 'id' and 'predicate' (or use --column predicate=HEADING); "
    "variables need 'name' and 'type'"
)


@dataclass(frozen=True, slots=True)
class Reading:
    """The requirements that could be read, and the tables of tests that were read with them."""

    decisions: list[Decision]
    tests: Mapping[Path, Sequence[Table]] | None
    """None if a file of tests could not be read at all."""


def read_requirements(
    paths: Sequence[Path],
    *,
    predicates: Sequence[str],
    declarations: Sequence[str],
    assume: Sequence[str],
    tests: Sequence[Path],
    syntax: str,
    headings: Headings,
    encoding: str | None,
    log: Log,
) -> Reading:
    """Read requirements and their `tests`, whose columns help to tell what the names are.

    What could not be read is in `log`.
    """
    declared = Declared(log)
    found = Requirements(declared, syntax, log)

    def is_header(keys: Set[str]) -> bool:
        return headings.of_requirements(keys) or headings.of_variables(keys)

    tables: list[Table] = []
    for path in dict.fromkeys(paths):
        with found.catching():
            tables += read_tables(path, is_header, _HEADERS, encoding=encoding, log=log)
    # Whether `a->b` is an implication depends on the declarations, so they are read first.
    for table in (table for table in tables if not headings.of_requirements(set(table.keys))):
        with log.catching():
            declared.read_table(table, headings)
    declared.read_options(declarations)
    for table in (table for table in tables if headings.of_requirements(set(table.keys))):
        with found.catching():
            found.read_table(table, headings)
    found.read_options(predicates)
    shared: list[Statement] = []
    for number, text in enumerate(assume, 1):
        with log.catching():
            shared.append(found.statement(Source(text, Place("--assume", number))))
    resolved = Resolved([*found.by_id.values()], shared, declared, log)
    of_tests = None
    with log.catching():
        of_tests = resolved.read_tests(tests, encoding)
    decisions = resolved.decisions()
    # Without an assumption or a range that could not be read, any case might be impossible.
    if len(shared) < len(assume) or not declared.usable:
        return Reading([], of_tests)
    untyped = found.by_id.keys() - {decision.subject for decision in decisions}
    lost = found.lost | {group_key(found.by_id[id].group) for id in untyped}
    return Reading(with_defaults(decisions, lost, log), of_tests)
