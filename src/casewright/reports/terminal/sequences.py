"""Test sequences as tables of steps."""

from collections.abc import Iterator, Sequence

from casewright.core.values import counted
from casewright.model.suites import Case
from casewright.reports import sequences
from casewright.reports.characters import inert
from casewright.reports.terminal.layout import Screen, padded

_MOST_STEPS, _MOST_ALTERNATIVES = 60, 4


def sequence_lines(
    cases: Sequence[Case], untold: dict[str, Case], screen: Screen, prefix: str
) -> Iterator[str]:
    """Each is taken out of `untold`, so that one which serves several machines is shown once."""
    for id in (case.id for case in cases):
        if not (case := untold.pop(id, None)):
            yield from (f"  {screen.paint(prefix + inert(id), 'strong')}  as above", "")
            continue
        steps = counted(len(case.steps), "step") + ("" if case.counts else ", and then it departs")
        yield f"  {screen.paint(prefix + inert(case.id), 'strong')}  {steps}"
        rows = [*sequences.rows(case)][: None if screen.detail == "all" else _MOST_STEPS]
        columns = [padded(each) for each in zip(*rows, strict=True) if any(each)]
        for cells, step in zip(zip(*columns, strict=True), case.steps, strict=False):
            yield f"  {'  '.join(cells)}".rstrip()
            others = [*sequences.alternatives(step)]
            if len(others) > _MOST_ALTERNATIVES and screen.detail != "all":
                others[_MOST_ALTERNATIVES:] = [f"{len(others) - _MOST_ALTERNATIVES:,} more"]
            yield from (screen.paint(f"      or {inert(each)}", "notable") for each in others)
        if left := len(case.steps) - len(rows):
            yield f"  and {counted(left, 'more step')}; -o FILE.xlsx has them all"
        yield ""
