"""The suites of SOFL processes as a pytest file, whose oracle is the specification itself."""

from casewright.core.values import show_value
from casewright.core.version import VERSION
from casewright.formats.text_escaping import encode_lines
from casewright.model.report_options import module_of
from casewright.model.result import Result
from casewright.model.result_parts import SpecificationPart
from casewright.model.suites import Case, Suite
from casewright.reports.python_printer import (
    Bracketed,
    Code,
    identifier,
    literal,
    parametrize,
    unused,
)


def render_processes(result: Result, part: SpecificationPart, against: str) -> bytes:
    module, tests = str(module_of(against)), set[str]()
    clashes = module.partition(".")[0] in ("inputs", "pytest", "Oracle", "ORACLE")
    alias = "implementation" if clashes else module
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
        name = unused(f"test_{identifier(suite.subject.lower())}", tests)
        lines += ["", "", *parametrize('"inputs"', (_row(case, suite) for case in suite.cases))]
        lines.append(f"def {name}(inputs):")
        lines.append(f"    ORACLE.check({alias}, {literal(suite.subject)}, inputs)")
    return encode_lines(lines)


def _long_literal(text: str) -> str:
    def escaped(character: str) -> str:
        plain = character == "\n" or (character.isprintable() and character != "\\")
        return character if plain else ascii(character)[1:-1]

    body = "".join(map(escaped, text.rstrip())).replace('"""', '\\"\\"\\"')
    return f'"""\\\n{body}\n"""'


def _row(case: Case, suite: Suite) -> list[Code]:
    """The arguments of a case's `pytest.param`."""
    pairs = [f"{literal(name)}: {literal(show_value(v))}" for name, v in case.inputs.items()]
    row: list[Code] = [Bracketed("{", pairs, "}"), f"id={literal(case.id)}"]
    if why := suite.why_not_runnable(case):
        row.append(Bracketed("marks=pytest.mark.skip(", [f"reason={literal(why)}"], ")"))
    return row
