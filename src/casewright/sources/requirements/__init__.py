"""Requirements, from tables or given one by one, as decisions."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from casewright.core.diagnostics import Log, Place, Source
from casewright.formats.tables import Table, read_tables
from casewright.model.decisions import Decision, group_key
from casewright.sources.requirements.decisions import Resolved, Statement
from casewright.sources.requirements.defaults import with_defaults
from casewright.sources.requirements.headings import Headings
from casewright.sources.requirements.rows import Requirements
from casewright.sources.requirements.variables import Declared, lists_variables

__all__ = ["Reading", "read_requirements"]

_HEADERS = (
    "requirements need the columns 'id' and 'predicate', and variables 'name' and 'type'; "
    "map another heading as in --column predicate=HEADING"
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
    of_requirements = []
    for table in tables:
        with log.catching():
            if lists_variables(table, headings):
                declared.read_table(table, headings)
            else:
                of_requirements.append(table)
    declared.read_options(declarations)
    for table in of_requirements:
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
