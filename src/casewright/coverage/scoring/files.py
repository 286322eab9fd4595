"""The coverage of one file."""

from collections.abc import Sequence
from dataclasses import replace

from casewright.core.diagnostics import Place
from casewright.coverage.exclusions import Exclusions
from casewright.coverage.parsed_file import ParsedFile
from casewright.coverage.paths import ParsedStatement
from casewright.coverage.scoring.decisions import decision_scorers
from casewright.coverage.scoring.paths import score_function
from casewright.model.coverage import FileCoverage, StatementCoverage
from casewright.model.suites import Status


def score_file(file: ParsedFile) -> FileCoverage:
    exclusions = file.exclusions
    scorers = (scorer for scope in file.scopes for scorer in decision_scorers(file, scope))
    decisions = [scorer.coverage() for scorer in scorers]
    scopes = file.scopes if file.options.module_paths else file.functions
    functions = [function for scope in scopes if (function := score_function(file, scope))]
    statements = tuple(_score_statement(statement, exclusions) for statement in exclusions.counted)
    _warn_of_unmeasured_code(file)
    for pragma in exclusions.unused_justifications:
        gap = "none of these paths is missing" if pragma.paths else "there is no gap"
        file.log.warn("unused", f"this pragma justifies nothing: {gap} here", pragma.place)
    return FileCoverage(
        path=file.name,
        source=file.lines,
        statements=statements,
        decisions=tuple(sorted(decisions, key=lambda decision: decision.extent[:2])),
        functions=tuple(sorted(functions, key=lambda f: (f.lines.start, -f.lines.stop))),
        excluded=tuple(sorted((s.lines for s in exclusions.excluded), key=lambda r: r.start)),
    )


def _warn_of_unmeasured_code(file: ParsedFile) -> None:
    for problem in sorted(file.recorded.problems):
        message = f"the file ran without being measured: {problem}"
        file.log.warn("unmeasured", message, Place(file.name))
    for scope in file.functions:
        if scope.unmeasured and scope.definition not in file.exclusions.excluded:
            message = f"`{scope.name}` is not measured, since {scope.unmeasured}"
            file.log.warn("unmeasured", message, file.place(scope.lines.start))
    for decision in (decision for scope in file.scopes for decision in scope.decisions):
        if decision.unmeasured and file.exclusions.counts(decision):
            message = f"`{decision.text}` is not measured: {decision.unmeasured}"
            file.log.warn("unmeasured", message, file.place(decision.extent.line))


def _score_statement(statement: ParsedStatement, exclusions: Exclusions) -> StatementCoverage:
    if exclusions.ran(statement):
        return StatementCoverage(statement.lines, Status.COVERED)
    if pragma := exclusions.justifying(statement):
        return StatementCoverage(statement.lines, Status.JUSTIFIED, exclusions.use(pragma))
    return StatementCoverage(statement.lines, Status.MISSING)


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
    )
    return replace(
        file,
        partial=True,
        statements=tuple(statement for statement in file.statements if touches(statement.lines)),
        decisions=tuple(decision for decision in file.decisions if touches(decision.extent.lines)),
        functions=tuple(function for function in functions if function.paths),
        excluded=tuple(filter(touches, file.excluded)),
    )
