"""The obligations of a C function: of its decisions and cases, or of its paths."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from casewright.coverage.generation.obligations import (
    CodeObligation,
    condition_obligations,
    label,
    path_obligations,
)
from casewright.coverage.items import CoverageItem, goal_of
from casewright.coverage.outline import ParsedCase, ParsedScope
from casewright.coverage.paths import ParsedStatement
from casewright.coverage.scoring.decisions import decision_scorers
from casewright.model.suites import Status
from casewright.sources.c.synthesis.probe_items import ProbeItems
from casewright.sources.c.unit_file import UnitFile


def obligations_of(
    file: UnitFile, scope: ParsedScope, items: ProbeItems, *, paths: bool
) -> list[CodeObligation]:
    """Each has the status that a report on the file would give it, and a goal in `items`."""
    found = [*path_obligations(file, scope)] if paths else [*_of_branches(file, scope)]
    obligations, uses = [], Counter[str]()
    for each in found or _of_entry(file, scope):
        uses[each.id] += 1  # The decisions and cases in one use of a macro have one place.
        id = each.id if uses[each.id] == 1 else f"{each.id}.{uses[each.id]}"
        obligations.append(replace(each, id=id, goal=items.goal(each.goal), condition=None))
    return obligations


def _of_branches(file: UnitFile, scope: ParsedScope) -> Iterator[CodeObligation]:
    placed = [
        (scorer.decision.extent, obligation)
        for scorer in decision_scorers(file, scope)
        if not scorer.decision.is_constant
        for obligation in condition_obligations(scorer)
    ]
    for case in filter(file.exclusions.counts_case, scope.cases):
        line, column, *_ = case.extent
        selects = "selects no case" if case.implicit else f"selects `{case.text}`"
        text, name = f"line {line}: `{case.switch_text}` {selects}", label(case.text)
        goal, status = goal_of(CoverageItem("statement", case.key)), _status(file, scope, case)
        placed.append(
            (case.extent, CodeObligation(f"{line}:{column}.case", text, name, goal, *status))
        )
    return (obligation for _, obligation in sorted(placed, key=lambda pair: pair[0][:2]))


def _of_entry(file: UnitFile, scope: ParsedScope) -> Iterator[CodeObligation]:
    """That a function runs. There is none if it has no statement by which to tell."""
    counted = (
        s for s in scope.statements if s.kind != "silent" and s not in file.exclusions.excluded
    )
    if first := next(counted, None):
        line, goal = scope.lines.start, goal_of(CoverageItem("statement", first.key))
        text, status = f"line {line}: `{scope.name}` runs", _status(file, scope, first)
        yield CodeObligation(f"{line}.runs", text, "", goal, *status)


def _status(
    file: UnitFile, scope: ParsedScope, part: ParsedCase | ParsedStatement
) -> tuple[Status, str | None]:
    exclusions, prover = file.exclusions, file.prover(scope)
    if part.key in file.recorded.statements:
        return Status.COVERED, None
    if why := part.ruled_out or (prover and prover.against_statement(part)):
        return Status.INFEASIBLE, why
    pragma = (
        exclusions.justifying_case(part)
        if isinstance(part, ParsedCase)
        else exclusions.justifying(part)
    )
    return (Status.JUSTIFIED, pragma.reason) if pragma else (Status.MISSING, None)
