"""A score as JUnit XML: a test suite for each requirement, and a test case for each obligation."""

from collections import Counter
from collections.abc import Mapping
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from casewright.formats.text_escaping import printable
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.model.suites import Case, Obligation, Status
from casewright.reports.outputs import NOT_RUN
from casewright.reports.phrases import assignments, summary_line

_OUTCOMES = {
    Status.MISSING: "failure",
    Status.UNDECIDED: "error",
    Status.INFEASIBLE: "skipped",
    Status.JUSTIFIED: "skipped",
}
_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def render(result: Result, options: ReportOptions) -> bytes:
    root = Element("testsuites", name="casewright")
    groups: dict[str, Element] = {}
    uses = Counter[tuple[str, str]]()

    def add(subject: str, name: str, outcome: str | None, message: str) -> None:
        if (subject := printable(subject)) not in groups:
            groups[subject] = SubElement(root, "testsuite", name=subject)
        uses[subject, name] += 1
        if uses[subject, name] > 1:  # GitLab shows only one test of a name.
            name += f" ({uses[subject, name]})"
        case = SubElement(groups[subject], "testcase", classname=subject, name=printable(name))
        if outcome:
            SubElement(case, outcome, message=printable(message))

    for suite in result.suites:
        advice = {case.id: _advice(case) for case in suite.additions}
        for obligation in suite.obligations:
            name = f"{suite.criterion} {obligation.id}: {obligation.text}"
            add(suite.subject, name, _OUTCOMES.get(obligation.status), _message(obligation, advice))
        for case in suite.cases:
            if case.verdict in ("passed", "skipped"):
                outcome = "skipped" if case.verdict == "skipped" else None
                add(suite.subject, case.id, outcome, "not judged" if suite.process else NOT_RUN)
    for finding in result.findings:
        if finding.severity == "error" or finding.code == "undecided":
            outcome = "failure" if finding.severity == "error" else "error"
            add(finding.subject, f"{finding.code} at {finding.place}", outcome, finding.message)
    if result.below_threshold:
        add("threshold", "--fail-under", "failure", summary_line(result))
    for problem in result.diagnostics:
        if problem.severity == "error":
            add("input", f"{problem.code} at {problem.place}", "error", problem.message)
        elif problem.code == "clock":
            add("limits", problem.code, "skipped", problem.message)
    for element in (root, *groups.values()):
        for attribute, tag in _COUNTS.items():
            element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _advice(case: Case) -> str:
    inputs = ", ".join(assignments(case.inputs))
    return f"the sequence {case.id}" if case.steps else f"a case with {inputs}"


def _message(obligation: Obligation, advice: Mapping[str, str]) -> str:
    """Why an obligation is not covered. `advice` describes each case to add, by its id."""
    cases = " and ".join(advice[id] for id in dict.fromkeys(obligation.suggested) if id in advice)
    return f"{obligation.status}: {obligation.reason or f'add {cases}'}"
