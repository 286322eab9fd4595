"""A script as a case of a suite."""

from dataclasses import replace

from casewright.core.values import Value
from casewright.coverage.generation.case_selection import GeneratedTest
from casewright.model.call_scripts import RESULT, Script, json_value
from casewright.model.suites import Case
from casewright.sources.python.synthesis.subjects import Subject

PythonTest = GeneratedTest[Subject, Script]


def case_of(script: Script, label: str) -> Case:
    checks = dict(script.checks)
    returned = {"result": json_value(checks[RESULT])} if RESULT in checks else {}
    return Case(
        id="",
        inputs=json_inputs(script),
        expected={"raises": script.raises.kind.path} if script.raises else returned,
        covers=(),
        script=replace(script, label=label),
    )


def json_inputs(script: Script) -> dict[str, Value]:
    return {name.partition(":")[0]: json_value(value) for name, value in script.inputs}
