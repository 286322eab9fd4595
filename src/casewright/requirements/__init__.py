"""Requirements, from tables or given one by one, as decisions."""

from collections.abc import Sequence, Set
from pathlib import Path

from casewright.core.decisions import Decision
from casewright.core.diagnostics import Log, Place, Source
from casewright.core.syntax import parse
from casewright.requirements import rows, variables
from casewright.requirements.decisions import Requirement, Statement, decisions_of
from casewright.requirements.headings import Headings
from casewright.tables import read_tables

__all__ = ["read_requirements"]

_HEADERS = (
    "requirements need the columns 'id' and 'predicate' (or use --column predicate=HEADING); "
    "variables need 'name' and 'type'"
)


def read_requirements(
    paths: Sequence[Path],
    *,
    predicates: Sequence[str],
    declarations: Sequence[str],
    assume: Sequence[str],
    syntax: str,
    headings: Headings,
    encoding: str | None,
    log: Log,
) -> list[Decision]:
    """Every requirement that could be read. What could not is in `log`."""
    declared = variables.Declared(log)
    found: list[Requirement] = []

    def is_header(keys: Set[str]) -> bool:
        return headings.of_requirements(keys) or headings.of_variables(keys)

    for path in dict.fromkeys(paths):
        with log.catching():
            for table in read_tables(path, is_header, _HEADERS, encoding=encoding, log=log):
                with log.catching():
                    if headings.of_requirements(set(table.keys)):
                        found += rows.requirements_in(table, headings, syntax, log)
                    else:
                        declared.read_table(table, headings)
    declared.read_options(declarations)
    for number, text in enumerate(predicates, 1):
        with log.catching():
            source = Source(text, Place("-e", number))
            found.append(Requirement(f"P{number}", Statement(source, parse(source, syntax))))
    shared = []
    for number, text in enumerate(assume, 1):
        with log.catching():
            source = Source(text, Place("--assume", number))
            shared.append(Statement(source, parse(source, syntax)))
    decisions = decisions_of(_unique(found, log), shared, declared, log)
    # Without an assumption or a range that could not be read, any case might be impossible.
    return decisions if len(shared) == len(assume) and declared.usable else []


def _unique(requirements: Sequence[Requirement], log: Log) -> list[Requirement]:
    by_id: dict[str, Requirement] = {}
    for each in requirements:
        if (first := by_id.setdefault(each.id, each)) is not each:
            message = f"the id '{each.id}' is already used at {first.predicate.source.place}"
            log.error("duplicate", message, each.predicate.source.place, "give each row its own id")
    return list(by_id.values())
