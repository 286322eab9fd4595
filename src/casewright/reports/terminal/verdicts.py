"""The verdicts on properties and sequence diagrams, with their traces as tables of steps."""

from collections.abc import Iterator, Sequence

from casewright.formats.text_escaping import inert
from casewright.model.statecharts.verdicts import DiagramVerdict, Trace, Verdict
from casewright.reports.phrases import assignments, trace_rows
from casewright.reports.terminal.layout import Screen, aligned, padded

_STYLES = {"holds": "good", "fails": "bad", "unknown": "notable"}
_STYLES |= {"possible": "good", "impossible": "bad"}
_ASSUMES = "it assumes "
_MOST_STEPS = 40


def verdict_lines(verdicts: Sequence[Verdict], screen: Screen) -> Iterator[str]:
    """The verdicts. An assumption that they all make is stated once, after them."""
    notes = (note for first in verdicts[1:2] for note in first.notes if note.startswith(_ASSUMES))
    shared = [note for note in notes if all(note in verdict.notes for verdict in verdicts)]
    for verdict in verdicts:
        yield f"{screen.paint(verdict.verdict, _STYLES[verdict.verdict])}: {inert(verdict.text)}"
        yield from (f"  {inert(note)}" for note in verdict.notes if note not in shared)
        yield from (*trace_lines(verdict.trace, screen), "")
    yield from (f"each verdict assumes {inert(note.removeprefix(_ASSUMES))}" for note in shared)


def diagram_verdict_lines(verdict: DiagramVerdict, screen: Screen) -> Iterator[str]:
    yield f"{screen.paint(verdict.verdict, _STYLES[verdict.verdict])}: {inert(verdict.diagram)}"
    yield from (f"  {inert(note)}" for note in verdict.notes)
    for trace in verdict.runs or [Trace()]:
        yield from (*trace_lines(trace, screen), "")


def trace_lines(trace: Trace, screen: Screen) -> Iterator[str]:
    rows = trace_rows(trace)
    left = 0 if screen.detail == "all" else max(0, len(rows) - _MOST_STEPS)
    columns = zip(*rows[: len(rows) - left], strict=True)
    for number, line in enumerate(aligned(padded(cells) for cells in columns if any(cells))):
        if number == trace.loop:
            yield screen.paint("  and then, for ever:", "notable")
        yield line
    if left:
        yield f"  and {left:,} more steps; -o FILE.txt has them all"
    elif trace.inputs and trace.loop is None:
        yield f"  with {inert(', '.join(assignments(trace.inputs)))}"
