"""The suites of processes as a pytest file, whose oracle is the specification itself."""

from collections.abc import Iterator

from casewright.core.values import show_value
from casewright.core.version import VERSION
from casewright.model.report_options import module_of
from casewright.model.result import Result
from casewright.model.result_parts import SpecificationPart
from casewright.model.suites import Suite
from casewright.reports.python_code import Bracketed, identifier, laid_out, literal, unused


def render_processes(result: Result, part: SpecificationPart, against: str) -> bytes:
    module, tests = str(module_of(against)), set[str]()
    alias = (
        "implementation"
        if module.partition(".")[0] in ("inputs", "pytest", "Oracle", "ORACLE")
        else module
    )
    criterion = result.settings["criterion"]
    lines = [
        f'"""Tests of {module} that meet {criterion}, written by casewright {VERSION}.',
        "",
        "Inputs are in SOFL. Each result is judged by the specification below.",
        '"""',
        "",
        "import pytest",
        "from casewright import Oracle",
        "",
        f"import {module}" + f" as {alias}" * (alias != module),
        "",
        "ORACLE = Oracle(",
        *(f"    {_long_literal(text)}," for text in part.texts),
        *([f"    variables={literal(dict(part.declarations))},"] if part.declarations else []),
        ")",
    ]
    for suite in (suite for suite in result.suites if suite.cases):
        lines += [
            "",
            "",
            *_test(suite, unused(f"test_{identifier(suite.subject.lower())}", tests), alias),
        ]
    return "".join(f"{line}\n" for line in lines).encode()


def _long_literal(text: str) -> str:
    def escaped(character: str) -> str:
        plain = character == "\n" or (character.isprintable() and character != "\\")
        return character if plain else ascii(character)[1:-1]

    body = "".join(map(escaped, text.rstrip())).replace('"""', '\\"\\"\\"')
    return f'"""\\\n{body}\n"""'


def _test(suite: Suite, name: str, module: str) -> Iterator[str]:
    yield from ("@pytest.mark.parametrize(", '    "inputs",', "    [")
    for case in suite.cases:
        inputs = Bracketed(
            "{", [f"{literal(n)}: {literal(show_value(v))}" for n, v in case.inputs.items()], "}"
        )
        why = suite.why_not_runnable(case)
        marks = (
            [Bracketed("marks=pytest.mark.skip(", [f"reason={literal(why)}"], ")")] if why else []
        )
        yield from laid_out(
            Bracketed("pytest.param(", [inputs, f"id={literal(case.id)}", *marks], "),"), " " * 8
        )
    yield from ("    ],", ")", f"def {name}(inputs):")
    yield f"    ORACLE.check({module}, {literal(suite.subject)}, inputs)"
