"""The text of a result that is about subjects, which is any but a report of coverage."""

from collections.abc import Iterator

from casewright.formats.text_escaping import inert
from casewright.model.findings import Finding
from casewright.model.result import Result
from casewright.reports.phrases import assignments
from casewright.reports.script_texts import script_texts
from casewright.reports.sequence_tables import distinct
from casewright.reports.terminal.explanations import explanation_lines
from casewright.reports.terminal.functions import function_lines, script_lines
from casewright.reports.terminal.layout import Screen, place_and_code
from casewright.reports.terminal.sofl_processes import heading_lines
from casewright.reports.terminal.statecharts import design_lines
from casewright.reports.terminal.suites import suite_lines
from casewright.reports.terminal.verdicts import diagram_verdict_lines, trace_lines, verdict_lines

_MOST_REDUNDANT = 200


def subject_lines(result: Result, screen: Screen) -> Iterator[str]:
    shared = result.suites if result.traits.case_form == "sequence" else ()
    cases = (case for added in (False, True) for _, case in distinct(shared, additions=added))
    unshown = {case.id: case for case in cases}
    for suite in result.suites:
        if result.traits.case_form == "call":
            yield from script_lines(suite, screen)
        else:
            yield from suite_lines(suite, result.command == "assess", screen, unshown)
        yield ""
    for explanation in result.explanations:
        yield from explanation_lines(explanation, screen)
    for function in result.functions:
        yield from function_lines(function, screen)
    for process in result.processes if result.command == "explain" else ():
        yield from heading_lines(process, screen, defines=True)
    if result.design and result.command == "explain":
        yield from design_lines(result.design, screen)
    for finding in result.findings:
        yield from _finding(finding, screen)
        yield ""
    yield from verdict_lines(result.properties, screen)
    for message in result.messages:
        yield f"{inert(message.diagram)}: {inert(message.message)}: {message.fate}"
    for diagram in result.sequence_diagrams:
        yield from diagram_verdict_lines(diagram, screen)
    if result.redundant:
        ids = [id for id, _ in result.redundant]
        more = [f"and {len(ids) - _MOST_REDUNDANT:,} more"] * (len(ids) > _MOST_REDUNDANT)
        yield from screen.wrapped("redundant rows:", ids[:_MOST_REDUNDANT] + more, ",")
        yield ""


def _finding(finding: Finding, screen: Screen) -> Iterator[str]:
    yield f"{place_and_code(finding, screen)}: {inert(finding.subject)}: {inert(finding.message)}"
    if finding.script:
        yield f"  with: {inert(script_texts([finding.script])[0].summary)}"
    elif finding.witness:
        yield from screen.wrapped("  with:", assignments(finding.witness, finding.units), ",")
    if finding.trace:
        yield from trace_lines(finding.trace, screen)
    if finding.simpler:
        yield f"  simpler: {inert(finding.simpler)}"
    for index, line in enumerate(finding.fix.split("\n") if finding.fix else ()):
        yield f"  {'    ' if index else 'fix:'} {inert(line)}"
