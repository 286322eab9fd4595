"""Verdicts, and traces as tables of steps."""

from collections.abc import Iterator

from casewright.model.statecharts.verdicts import DiagramVerdict, Trace, Verdict
from casewright.reports.characters import inert, width
from casewright.reports.terminal.layout import Screen
from casewright.reports.words import assignments, trace_rows

_STYLES = {"holds": "good", "fails": "bad", "unknown": "notable"}
_STYLES |= {"possible": "good", "impossible": "bad"}
_MOST_STEPS = 40


def verdict_lines(verdict: Verdict, screen: Screen) -> Iterator[str]:
    yield f"{screen.paint(verdict.verdict, _STYLES[verdict.verdict])}: {inert(verdict.text)}"
    yield from (f"  {inert(note)}" for note in verdict.notes)
    yield from (*trace_lines(verdict.trace, screen), "")


def scenario_lines(scenario: DiagramVerdict, screen: Screen) -> Iterator[str]:
    yield f"{screen.paint(scenario.verdict, _STYLES[scenario.verdict])}: {inert(scenario.diagram)}"
    yield from (f"  {inert(note)}" for note in scenario.notes)
    for each in scenario.runs or [Trace()]:
        yield from (*trace_lines(each, screen), "")


def trace_lines(trace: Trace, screen: Screen) -> Iterator[str]:
    rows = [[*map(inert, row)] for row in trace_rows(trace)]
    left = 0 if screen.detail == "all" else max(0, len(rows) - _MOST_STEPS)
    rows = rows[: len(rows) - left]
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
    for at, row in enumerate(rows):
        if at == trace.loop:
            yield screen.paint("  and then, for ever:", "notable")
        cells = (cell + " " * (own - width(cell)) for cell, own in zip(row, widths, strict=True))
        yield f"  {'  '.join(cells)}".rstrip()
    if left:
        yield f"  and {left:,} more steps; -o FILE.txt has them all"
    elif trace.inputs and trace.loop is None:
        yield f"  with {inert(', '.join(assignments(trace.inputs)))}"
