"""Suites of rows as a parametrized pytest file that calls the user's code."""

from collections.abc import Container, Iterator

from casewright.core.diagnostics import refusal
from casewright.core.version import VERSION
from casewright.formats.text_escaping import encode_lines, inert
from casewright.model.result import Result
from casewright.model.suites import Case, Suite
from casewright.reports import python_printer
from casewright.reports.outputs import expected_outputs, group_in_words, outputs_of
from casewright.reports.phrases import INVALID
from casewright.reports.pytest_files import outputs
from casewright.reports.pytest_files.literals import value_literal
from casewright.reports.pytest_files.singles import single_names, widened
from casewright.reports.python_printer import Bracketed, Code


def render_rows(result: Result, against: str) -> bytes:
    module, _, function = against.partition(":")
    function = function or "{id}"
    criterion = result.settings["criterion"]
    with_outputs = [suite for suite in result.suites if outputs_of(suite)]
    expects = "the outputs of its rules" if with_outputs else "the truth value of the requirement"
    mixed = ["Where a requirement has none, it expects its truth value."]
    is_hidden = with_outputs and module.partition(".")[0] in outputs.GLOBALS
    owner = "implementation" if is_hidden else module
    lines = [
        f'"""Tests of {module} that meet {criterion}, written by casewright {VERSION}.',
        "",
        f"Each case passes its inputs by keyword, and expects {expects}.",
        *(mixed if 0 < len(with_outputs) < len(result.suites) else ()),
        '"""',
        "",
        *((*outputs.IMPORTS, "") if with_outputs else ()),
        "import pytest",
        "",
        f"import {module} as {owner}" if is_hidden else f"import {module}",
        *(("", *outputs.helper_lines(with_outputs)) if with_outputs else ()),
    ]
    tests: set[str] = set()
    named: dict[str, str] = {}
    for suite in (suite for suite in result.suites if suite.cases):
        name = python_printer.identifier(suite.subject.lower())
        if "{id}" in function and named.setdefault(name, suite.subject) != suite.subject:
            message = f"the ids '{named[name]}' and '{suite.subject}' are both {name} in Python"
            raise refusal("duplicate", message, suite.decision.place, "change one of them")
        call = f"{owner}.{function.replace('{id}', name)}"
        test = python_printer.unused(f"test_{name.lstrip('_')}", tests)
        lines += ["", "", *_test(suite, test, call)]
    return encode_lines(lines)


def _row(case: Case, suite: Suite, singles: Container[str]) -> list[Code]:
    """The arguments of a case's `pytest.param`. The `singles` are widened to doubles."""
    inputs = (
        value_literal(widened(v) if name in singles else v) for name, v in case.inputs.items()
    )
    id = f"id={value_literal(case.id)}"
    if case.invalid:
        return [*inputs, "None", id, f'marks=pytest.mark.skip("{INVALID}: nothing is expected")']
    if not outputs_of(suite):
        return [*inputs, value_literal(case.expected["outcome"]), id]
    skip = 'marks=pytest.mark.skip("any outputs are allowed")'
    return [
        *inputs,
        outputs.expected_literal(case, suite),
        id,
        *[skip] * (not expected_outputs(case)),
    ]


def _test(suite: Suite, test: str, call: str) -> Iterator[str]:
    decision, keywords = suite.decision, set[str]()
    taken = {"expected", "outcome", "request", "bool", call.partition(".")[0]}
    taken |= {"result", "check", "call"} if outputs_of(suite) else set()
    identifiers = (python_printer.identifier(variable.name) for variable in decision.variables)
    passed = [python_printer.unused(identifier, keywords) for identifier in identifiers]
    local = [python_printer.unused(name, taken) for name in passed]
    yield from (f"# {inert(note)}" for note in suite.notes)
    variables = (*decision.variables, *outputs_of(suite))
    if units := [f"{v.name} in {v.unit}" for v in variables if v.unit]:
        yield f"# Units: {inert(', '.join(units))}."
    if singles := single_names(decision):
        yield f"# Floats of 32 bits, with all their digits: {inert(', '.join(singles))}."
    names = Bracketed("[", [*map(value_literal, local), '"expected"'], "]")
    yield from python_printer.parametrize(names, (_row(c, suite, singles) for c in suite.cases))
    yield from python_printer.laid_out(Bracketed(f"def {test}(", [*local, "expected"], "):"))
    text = group_in_words(suite.group) if suite.group else decision.text
    about = " ".join(f"{decision.subject}: {text}".split())
    is_plain = about.isprintable() and not {*'"\\'} & {*about}
    yield f'    """{about}"""' if is_plain else f"    {about!r}"
    arguments = [f"{name}={value}" for name, value in zip(passed, local, strict=True)]
    check = outputs.comparison(suite)
    if not outputs_of(suite):
        check = "assert bool(outcome) is expected"
        statement = Bracketed(f"outcome = {call}(", arguments, ")")
    elif passed == [variable.name for variable in decision.variables]:
        statement = Bracketed(f"result = {call}(", arguments, ")")
    else:  # The source's names are not Python's, so the function may spell them in several ways.
        statement = Bracketed("result = call(", [call, *arguments], ")")
    yield from python_printer.laid_out(statement, "    ")
    yield f"    {check}"
