"""The C file that tests the functions of a source."""

from collections.abc import Iterator

from casewright.formats.c_tests import NamedTest, file_text
from casewright.model.c_sources import CTest
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.model.suites import Case


def render(result: Result, options: ReportOptions) -> bytes:
    assert options.output
    cases = [(suite, case) for suite in result.suites for case in suite.cases]
    tests = [(case, case.script) for _, case in cases if isinstance(case.script, CTest)]
    named = [NamedTest(case.id, test.script, [*_obligations(case, result)]) for case, test in tests]
    source = tests[0][1].source if tests else None
    return file_text(source, named, options.output, options.framework).encode(
        errors="surrogateescape"
    )


def _obligations(case: Case, result: Result) -> Iterator[str]:
    """What a case is there for. Another function's obligation is given with its name."""
    for suite in result.suites:
        owner = "" if case in suite.cases else f"{suite.subject} "
        yield from (f"{owner}{o.id}: {o.text}" for o in suite.obligations if case.id in o.cases)
