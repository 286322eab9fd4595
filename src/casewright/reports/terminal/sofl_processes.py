"""SOFL processes as text: their scenarios, and their cases."""

from collections.abc import Iterator, Sequence

from casewright.formats.text_escaping import inert
from casewright.model.processes import Process
from casewright.model.suites import Case
from casewright.reports.phrases import assignments, scenario_of, several_results
from casewright.reports.terminal.layout import Screen

_VERDICTS = {"passed": "good", "failed": "bad", "skipped": "notable"}


def heading_lines(process: Process, screen: Screen, *, defines: bool) -> Iterator[str]:
    yield screen.strong(process.subject) + inert(process.decision.text)
    if not process.readable:
        yield "  It has an error, and is left out."
    assumptions = process.decision.assumptions
    yield from screen.facts(
        stores=[f"{name} ({process.access(name)})" for name in process.stores],
        assumes=[assumption.text for assumption in assumptions if assumption.shared],
        pre=[assumption.text for assumption in assumptions if not assumption.shared],
    )
    for scenario in process.scenarios:
        guard = process.show(scenario.guard)
        if scenario.origin == "others":
            guard = f"others: {guard}" if defines else "others"
        yield f"  scenario {scenario.number}: {inert(guard)}"
        yield from [f"    defines: {inert(process.show(scenario.defines))}"] * defines
    yield ""


def case_lines(cases: Sequence[Case], screen: Screen, prefix: str = "") -> Iterator[str]:
    for case in cases:
        about = [scenario_of(case), *([f"covers {' '.join(case.covers)}"] if case.covers else [])]
        about += ["expects a wrong result"] * (not case.counts)
        verdict = f"  {screen.paint(case.verdict, _VERDICTS[case.verdict])}" if case.verdict else ""
        yield f"  {prefix}{screen.strong(case.id)}  {inert('; '.join(about))}{verdict}"
        yield from screen.wrapped("    given: ", assignments(case.inputs), ",")
        yield from screen.wrapped("    expect:", assignments(case.expected), ",")
        if case.oracle:
            yield f"    {inert(several_results(case))}"
    yield from [""] * bool(cases)
