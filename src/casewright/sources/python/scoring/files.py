"""The coverage of one file."""

import ast
from collections.abc import Sequence
from dataclasses import replace

from casewright.core.diagnostics import Place
from casewright.model.coverage import FileCoverage, StatementCoverage
from casewright.model.suites import Status
from casewright.sources.python.outline import header_lines
from casewright.sources.python.scoring.decisions import NESTED, hearings
from casewright.sources.python.scoring.functions import score_function
from casewright.sources.python.scoring.survey import Survey
from casewright.sources.python.scoring.waivers import Waivers


def score_file(survey: Survey) -> FileCoverage:
    waivers = survey.waivers
    decisions = [each.coverage() for scope in survey.scopes for each in hearings(survey, scope)]
    scopes = survey.scopes if survey.standard.module_paths else survey.functions
    functions = [function for scope in scopes if (function := score_function(survey, scope))]
    statements = tuple(_statement(each, waivers) for each in waivers.counted)
    _name_the_unmeasured(survey)
    for pragma in waivers.idle:
        gap = "none of these paths is missing" if pragma.paths else "there is no gap"
        survey.log.warn("unused", f"this pragma justifies nothing: {gap} here", pragma.place)
    return FileCoverage(
        path=survey.name,
        source=survey.text.lines,
        statements=statements,
        decisions=tuple(sorted(decisions, key=lambda each: each.extent[:2])),
        functions=tuple(sorted(functions, key=lambda each: (each.lines.start, -each.lines.stop))),
        excluded=tuple(sorted(map(header_lines, waivers.excluded), key=lambda each: each.start)),
    )


def _name_the_unmeasured(survey: Survey) -> None:
    def say(message: str, place: Place) -> None:
        survey.log.warn("unmeasured", message, place)

    for problem in sorted(survey.facts.problems):
        say(f"the file ran without being measured: {problem}", Place(survey.name))
    for scope in survey.functions:
        if scope.compiled and scope.node not in survey.waivers.excluded:
            say(
                f"`{scope.name}` is not measured, since numba compiles it", survey.place(scope.node)
            )
    for site in (site for scope in survey.scopes for site in scope.sites):
        if not site.measurable and survey.waivers.counts(site):
            say(
                f"`{survey.text.locate(site)[0]}` is not measured: {NESTED}",
                survey.place(site.node),
            )


def _statement(node: ast.stmt, waivers: Waivers) -> StatementCoverage:
    if waivers.ran(node):
        return StatementCoverage(header_lines(node), Status.COVERED)
    if pragma := waivers.justifying(node):
        return StatementCoverage(header_lines(node), Status.JUSTIFIED, waivers.use(pragma))
    return StatementCoverage(header_lines(node), Status.MISSING)


def restricted(file: FileCoverage, chosen: Sequence[range]) -> FileCoverage:
    """Only what stands on these lines, and the paths through them.

    An empty range is where lines were deleted. It chooses the statement that they were cut from.
    """
    cuts = {each.start for each in chosen if not each}
    cut = (s.lines for s in file.statements if not cuts.isdisjoint(s.lines[:-1]))
    lines = set[int]().union(
        *(range(r.start, min(r.stop, len(file.source) + 1)) for r in chosen), *cut
    )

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
