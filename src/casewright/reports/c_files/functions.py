"""The C file that tests the functions of a source."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from casewright.formats.c_tests import NamedTest, file_text
from casewright.formats.c_tests.names import Scope
from casewright.model.c_sources import CTest
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.model.suites import Case, Suite

_MOST_FAULTS = 2


def render(result: Result, options: ReportOptions) -> bytes:
    assert options.output
    tests = [(suite, case, test) for suite in result.suites for case, test in _tests(suite)]
    named = [
        NamedTest(case.id, test.script, _purposes(result, case.id, suite.subject))
        for suite, case, test in tests
    ]
    source = tests[0][2].source if tests else None
    return file_text(source, named, options.output, options.framework).encode(
        errors="surrogateescape"
    )


def _purposes(result: Result, case_id: str, subject: str) -> list[str]:
    """The obligations that a case meets; or without any, the faults that it is there to detect."""
    obligations, faults = [], []
    for suite in result.suites:
        owner = f" in {suite.subject}" * (suite.subject != subject)
        obligations += [
            f"{o.text} [{o.id}{owner}]" for o in suite.obligations if case_id in o.cases
        ]
        faults += [mutant for mutant in suite.mutants or () if case_id in mutant.detected_by]
    faults.sort(key=lambda mutant: (len(mutant.detected_by), mutant.detected_by[0] != case_id))
    texts = (mutant.text.replace("→", "->") for mutant in faults[:_MOST_FAULTS])
    return obligations or [f"detects the fault at {text}" for text in texts]


def _tests(suite: Suite) -> list[tuple[Case, CTest]]:
    return [(case, case.script) for case in suite.cases if isinstance(case.script, CTest)]


def by_source(result: Result, path: Path) -> dict[Path, Result]:
    """The result for `path`; or if it has several sources, that of each for `STEM_SOURCE.c`.

    One file cannot include two sources, since their static names and their stubs would clash.
    """
    suites = defaultdict[Path, list[Suite]](list)
    for suite in result.suites:
        files = [test.source.path for _, test in _tests(suite)] or [
            Path(suite.decision.place.file or "")
        ]
        if _tests(suite) or files[0].suffix == ".c":
            suites[files[0].resolve()].append(suite)
    if len(suites) <= 1:
        return {path: result}
    stems = Scope()
    return {
        path.with_stem(stems.fresh(f"{path.stem}_{file.stem}")): replace(result, suites=(*own,))
        for file, own in sorted(suites.items())
    }
