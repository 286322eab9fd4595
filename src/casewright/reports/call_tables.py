"""The tests of C as a table, for the reports that share it."""

from collections.abc import Iterable

from casewright.formats.c_tests.descriptions import describe
from casewright.model.c_sources import CTest
from casewright.model.suites import Case

HEADINGS = (
    *("memory", "stub replies", "earlier calls", "inputs", "call"),
    *("expected values", "expected stub calls"),
)


def rows(cases: Iterable[Case]) -> list[dict[str, list[str]]]:
    """For each case that tests C, the lines of its cell under each of the `HEADINGS`."""
    described = (describe(case.script) for case in cases if isinstance(case.script, CTest))
    cells = (
        (d.objects, d.replies, d.earlier_calls, d.inputs, [d.call], d.expected, d.stub_calls)
        for d in described
    )
    return [dict(zip(HEADINGS, row, strict=True)) for row in cells]
