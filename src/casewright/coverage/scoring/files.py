"""The coverage of one file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from casewright.core.diagnostics import Place
from casewright.coverage.outline import ParsedCase, ParsedScope
from casewright.coverage.parsed_file import ParsedFile
from casewright.coverage.paths import ParsedStatement
from casewright.coverage.pragmas import Pragma
from casewright.coverage.scoring.decisions import DecisionScorer, decision_scorers
from casewright.coverage.scoring.imported import VerdictScorer, function_without_paths
from casewright.coverage.scoring.paths import score_function
from casewright.model.coverage import CaseCoverage, FileCoverage, StatementCoverage
from casewright.model.suites import Status
from casewright.runtime.progress import tracked

_Item = TypeVar("_Item")


def score_file(file: ParsedFile) -> FileCoverage:
    exclusions = file.exclusions
    scorers = [scorer for scope in file.scopes for scorer in _scorers(file, scope)]
    scopes = file.scopes if file.options.module_paths else file.functions
    score = function_without_paths if file.imported else score_function
    in_turn = tracked(scopes, f"scoring {file.name}", "functions")
    functions = [function for scope in in_turn if (function := score(file, scope))]
    # After the paths, so that the criteria beside the chosen one take none of their time to prove.
    each = tracked(scorers, f"scoring {file.name}", "decisions")
    decisions = _once_each((s.decision.key, s.decision.ruled_out, s.coverage()) for s in each)
    counted = (s for s in exclusions.counted if file.counts_definitions or s.kind != "definition")
    statements = _once_each((s.key, s.ruled_out, _score_statement(s, file)) for s in counted)
    every_case = (case for scope in file.scopes for case in scope.cases)
    cases = _once_each(
        (case.key, case.ruled_out, _score_case(case, file))
        for case in filter(exclusions.counts_case, every_case)
    )
    _warn_of_unmeasured_code(file)
    for pragma in exclusions.unused_justifications:
        gap = "none of these paths is missing" if pragma.paths else "there is no gap"
        file.log.warn("unused", f"this pragma justifies nothing: {gap} here", pragma.place)
    coverage = FileCoverage(
        path=file.name,
        source=file.lines,
        statements=tuple(sorted(statements, key=lambda statement: statement.lines.start)),
        decisions=tuple(sorted(decisions, key=lambda decision: decision.extent[:2])),
        functions=tuple(sorted(functions, key=lambda f: (f.lines.start, -f.lines.stop))),
        excluded=tuple(sorted((s.lines for s in exclusions.excluded), key=lambda r: r.start)),
        language=file.language,
        cases=tuple(sorted(cases, key=lambda case: case.extent[:2])),
        unmeasured=tuple(file.unmeasured()),
        imported=file.imported,
    )
    if file.options.proof_seconds:
        _warn_of_unfinished_proofs(file, coverage)
    return coverage


def _scorers(file: ParsedFile, scope: ParsedScope) -> Iterator[DecisionScorer | VerdictScorer]:
    with_vectors = [decision for decision in scope.decisions if not decision.verdicts]
    yield from decision_scorers(
        file, replace(scope, decisions=with_vectors) if file.imported else scope
    )
    for decision in scope.decisions:
        if decision.verdicts and file.exclusions.counts(decision):
            yield VerdictScorer(file, decision, decision.verdicts)


def _once_each(scored: Iterable[tuple[str, str | None, _Item]]) -> list[_Item]:
    """One item for each key. It is ruled out only if it is so in every form that has it."""
    items, possible = dict[str, _Item](), set[str]()
    for key, ruled_out, item in scored:
        if key not in possible:
            items[key] = item
        if not ruled_out:
            possible.add(key)
    return list(items.values())


def _warn_of_unmeasured_code(file: ParsedFile) -> None:
    for problem in sorted(file.recorded.problems):
        message = f"the file ran without being measured: {problem}"
        file.log.warn("unmeasured", message, Place(file.name))
    for code in file.unmeasured():
        if not code.function and file.recorded.formats:  # Stale data has a warning of its own.
            file.log.warn(
                "unmeasured", f"the file is not measured: {code.reason}", Place(file.name)
            )
    for scope in file.functions:
        if scope.unmeasured and scope.definition not in file.exclusions.excluded:
            message = f"`{scope.name}` is not measured, since {scope.unmeasured}"
            file.log.warn("unmeasured", message, file.place(scope.lines.start))
    for decision in (decision for scope in file.scopes for decision in scope.decisions):
        if decision.unmeasured and file.exclusions.counts(decision) and not file.imported:
            message = f"`{decision.text}` is not measured: {decision.unmeasured}"
            file.log.warn("unmeasured", message, file.place(decision.extent.line))


def _warn_of_unfinished_proofs(file: ParsedFile, coverage: FileCoverage) -> None:
    """Name each function that has something missing, and whose proofs the limit has cut short."""
    statuses = [
        *((each.lines.start, each.status) for each in coverage.statements),
        *((each.extent.line, each.status) for each in coverage.cases),
        *((each.extent.line, c.status) for each in coverage.decisions for c in each.conditions),
        *((each.lines.start, path.status) for each in coverage.functions for path in each.paths),
    ]
    missing = {line for line, status in statuses if status is Status.MISSING}
    for scope in (scope for scope in file.functions if not missing.isdisjoint(scope.lines)):
        if (prover := file.prover(scope)) and prover.undecided:
            message = f"the limit ended the search for proofs about `{scope.name}`"
            hint = "something that is missing may be infeasible; a higher --time-limit may show it"
            file.log.warn("unproved", message, file.place(scope.lines.start), hint)


def _score_statement(statement: ParsedStatement, file: ParsedFile) -> StatementCoverage:
    pragma = file.exclusions.justifying(statement)
    status = _status(file, statement.key, statement.ruled_out, pragma)
    return StatementCoverage(statement.lines, *status, file.form_of(statement.key))


def _score_case(case: ParsedCase, file: ParsedFile) -> CaseCoverage:
    pragma = file.exclusions.justifying_case(case)
    status, reason = _status(file, case.key, case.ruled_out, pragma)
    return CaseCoverage(
        text=case.text,
        extent=case.extent,
        switch=case.switch_text,
        switch_line=case.switch.line,
        implicit=case.implicit,
        status=status,
        reason=reason,
        form=file.form_of(case.key),
    )


def _status(
    file: ParsedFile, key: str, ruled_out: str | None, pragma: Pragma | None
) -> tuple[Status, str | None]:
    if key in file.recorded.statements:
        return Status.COVERED, None
    if ruled_out:
        return Status.INFEASIBLE, ruled_out
    return (Status.JUSTIFIED, file.exclusions.use(pragma)) if pragma else (Status.MISSING, None)


def restricted(file: FileCoverage, chosen: Sequence[range]) -> FileCoverage:
    """`file`, with only what stands on the chosen lines, and the paths through them.

    An empty range is where lines were deleted. It chooses the statement that they were cut from.
    """
    cuts = {lines.start for lines in chosen if not lines}
    cut = (s.lines for s in file.statements if not cuts.isdisjoint(s.lines[:-1]))
    spans = (range(r.start, min(r.stop, len(file.source) + 1)) for r in chosen)
    lines = set[int]().union(*spans, *cut)

    def touches(*ranges: range) -> bool:
        return not all(map(lines.isdisjoint, ranges))

    functions = (
        replace(function, paths=tuple(path for path in function.paths if touches(*path.lines)))
        for function in file.functions
        if not file.imported or touches(function.lines)
    )
    return replace(
        file,
        partial=True,
        statements=tuple(statement for statement in file.statements if touches(statement.lines)),
        decisions=tuple(decision for decision in file.decisions if touches(decision.extent.lines)),
        functions=tuple(function for function in functions if function.paths or file.imported),
        excluded=tuple(filter(touches, file.excluded)),
        cases=tuple(case for case in file.cases if touches(case.extent.lines)),
        unmeasured=tuple(code for code in file.unmeasured if touches(code.lines)),
    )
