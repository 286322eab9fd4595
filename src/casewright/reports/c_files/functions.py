"""The C file that tests the functions of a source."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from casewright.formats.c_tests import NamedTest, file_text
from casewright.formats.c_tests.names import Scope
from casewright.model.c_sources import CTest
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.model.suites import Case, Suite


def render(result: Result, options: ReportOptions) -> bytes:
    assert options.output
    tests = [(case, test) for suite in result.suites for case, test in _tests(suite)]
    named = [NamedTest(case.id, test.script, [*_obligations(case, result)]) for case, test in tests]
    source = tests[0][1].source if tests else None
    return file_text(source, named, options.output, options.framework).encode(
        errors="surrogateescape"
    )


def _obligations(case: Case, result: Result) -> Iterator[str]:
    """What a case is there for. Another function's obligation is given with its name."""
    for suite in result.suites:
        owner = "" if any(each is case for each in suite.cases) else f"{suite.subject} "
        yield from (f"{owner}{o.id}: {o.text}" for o in suite.obligations if case.id in o.cases)


def _tests(suite: Suite) -> list[tuple[Case, CTest]]:
    return [(case, case.script) for case in suite.cases if isinstance(case.script, CTest)]


def by_source(result: Result, path: Path) -> dict[Path, Result]:
    """The result for `path`; or if it has several sources, that of each for `STEM_SOURCE.c`.

    One file cannot include two sources, since their static names and their stubs would clash.
    """
    suites = defaultdict[Path, list[Suite]](list)
    for suite in result.suites:
        files = [test.source.path for _, test in _tests(suite)] or [Path(suite.decision.place.file)]
        if _tests(suite) or files[0].suffix == ".c":
            suites[files[0].resolve()].append(suite)
    if len(suites) <= 1:
        return {path: result}
    stems = Scope()
    return {
        path.with_stem(stems.fresh(f"{path.stem}_{file.stem}")): replace(result, suites=(*own,))
        for file, own in sorted(suites.items())
    }
