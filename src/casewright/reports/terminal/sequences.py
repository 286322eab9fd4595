"""Test sequences as tables of steps."""

from collections.abc import Iterator, Sequence

from casewright.core.values import counted
from casewright.formats.text_escaping import inert
from casewright.model.suites import Case
from casewright.reports import sequence_tables
from casewright.reports.terminal.layout import Screen, aligned, padded

_MOST_STEPS, _MOST_ALTERNATIVES = 60, 4


def sequence_lines(
    cases: Sequence[Case], unshown: dict[str, Case], screen: Screen, prefix: str
) -> Iterator[str]:
    """The steps of each case. It leaves `unshown`, so that a shared sequence is shown once."""
    for id in (case.id for case in cases):
        if not (case := unshown.pop(id, None)):
            yield from (f"  {screen.strong(prefix + id)}  as above", "")
            continue
        steps = counted(len(case.steps), "step") + ("" if case.counts else ", and then it departs")
        yield f"  {screen.strong(prefix + id)}  {steps}"
        rows = [*sequence_tables.step_rows(case)][: None if screen.detail == "all" else _MOST_STEPS]
        columns = [padded(column) for column in zip(*rows, strict=True) if any(column)]
        for line, step in zip(aligned(columns), case.steps, strict=False):
            yield line
            others = [*sequence_tables.alternatives(step)]
            if len(others) > _MOST_ALTERNATIVES and screen.detail != "all":
                others[_MOST_ALTERNATIVES:] = [f"{len(others) - _MOST_ALTERNATIVES:,} more"]
            yield from (screen.paint(f"      or {inert(other)}", "notable") for other in others)
        if left := len(case.steps) - len(rows):
            yield f"  and {counted(left, 'more step')}; -o FILE.xlsx has them all"
        yield ""
