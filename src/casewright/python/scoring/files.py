"""The coverage of one file."""

import ast
import warnings
from collections.abc import Iterator, Set
from dataclasses import replace

from casewright.core.coverage import DecisionCoverage, FileCoverage, StatementCoverage
from casewright.core.diagnostics import InputError, Log, Place, refusal
from casewright.core.suites import Status
from casewright.python.outline import Function, Scope, deep_stack, header_lines, outline
from casewright.python.recording.facts import Facts
from casewright.python.scoring.decisions import NESTED, Standard, counted_sites, score_decision
from casewright.python.scoring.functions import score_function
from casewright.python.scoring.pragmas import read_pragmas
from casewright.python.scoring.text import Text
from casewright.python.scoring.waivers import Waivers


def score_file(
    name: str, source: bytes, facts: Facts, standard: Standard, log: Log, *, module_paths: bool
) -> FileCoverage:
    with deep_stack():
        module, text = _parse(name, source)
        scopes = outline(module, source, asserts="asserts" in standard.options)
        waivers = Waivers(module, read_pragmas(text.lines, name, log), facts.statements)
        decisions = [
            d
            for each in scopes
            for d in _decisions(each, facts, text, waivers, standard, name, log)
        ]
        wanted = (each for each in scopes if module_paths or isinstance(each.node, Function))
        functions = [f for each in wanted if (f := score_function(each, facts, text, waivers))]
    statements = tuple(_statement(each, waivers) for each in waivers.counted)
    for problem in sorted(facts.problems):
        log.warn("unmeasured", f"the file ran without being measured: {problem}", Place(name))
    for scope in scopes:
        if (
            scope.compiled
            and isinstance(scope.node, Function)
            and scope.node not in waivers.excluded
        ):
            message = f"`{scope.name}` is not measured, since numba compiles it"
            log.warn("unmeasured", message, Place(name, scope.node.lineno))
    for pragma in waivers.idle:
        log.warn("unused", "there is no gap here for this pragma to justify", pragma.place)
    return FileCoverage(
        path=name,
        source=text.lines,
        statements=statements,
        decisions=tuple(sorted(decisions, key=lambda each: each.extent[:2])),
        functions=tuple(sorted(functions, key=lambda each: (each.lines.start, -each.lines.stop))),
        excluded=tuple(sorted(map(header_lines, waivers.excluded), key=lambda each: each.start)),
    )


def _parse(name: str, source: bytes) -> tuple[ast.Module, Text]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, name), Text(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        place = Place(
            name, getattr(error, "lineno", None) or None, getattr(error, "offset", None) or None
        )
        message = f"this Python cannot read the file: {getattr(error, 'msg', error)}"
        hint = "report with the version of Python that ran it, or leave it out with --omit"
        raise refusal("syntax", message, place, hint) from None


def _decisions(
    scope: Scope,
    facts: Facts,
    text: Text,
    waivers: Waivers,
    standard: Standard,
    name: str,
    log: Log,
) -> Iterator[DecisionCoverage]:
    for site, blanket in counted_sites(scope, waivers):
        try:
            scored = score_decision(site, blanket, scope, facts, text, waivers, standard)
        except InputError as error:
            message = f"{standard.criterion} cannot score this decision: {error.diagnostic.message}"
            log.error("too-large", message, Place(name, site.node.lineno), "use masking")
            continue
        if not site.measurable:
            place = Place(name, *scored.extent[:2])
            log.warn("unmeasured", f"`{scored.text}` is not measured: {NESTED}", place)
        yield scored


def _statement(node: ast.stmt, waivers: Waivers) -> StatementCoverage:
    if waivers.ran(node):
        return StatementCoverage(header_lines(node), Status.COVERED)
    if pragma := waivers.justifying(node):
        return StatementCoverage(header_lines(node), Status.JUSTIFIED, waivers.use(pragma))
    return StatementCoverage(header_lines(node), Status.MISSING)


def restricted(file: FileCoverage, lines: Set[int]) -> FileCoverage:
    """Only what stands on these lines, and the paths through them."""

    def touches(*ranges: range) -> bool:
        return not all(map(lines.isdisjoint, ranges))

    functions = (
        replace(each, paths=tuple(path for path in each.paths if touches(*path.lines)))
        for each in file.functions
    )
    return replace(
        file,
        partial=True,
        statements=tuple(each for each in file.statements if touches(each.lines)),
        decisions=tuple(each for each in file.decisions if touches(each.extent.lines)),
        functions=tuple(each for each in functions if each.paths),
        excluded=tuple(filter(touches, file.excluded)),
    )
