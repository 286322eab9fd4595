"""Suites of rows as a parametrized pytest file that calls the user's code."""

from collections.abc import Container, Iterator
from fractions import Fraction

from casewright.core.diagnostics import refusal
from casewright.core.values import (
    FloatSpecial,
    MapValue,
    Record,
    SeqValue,
    SetValue,
    Value,
    show_value,
)
from casewright.core.version import VERSION
from casewright.model.result import Result
from casewright.model.suites import Case, Suite
from casewright.reports import python_printer
from casewright.reports.json.results import as_json
from casewright.reports.pytest_files.singles import single_names, widened
from casewright.reports.python_printer import Bracketed
from casewright.reports.text_escaping import encode_lines, inert


def render_rows(result: Result, against: str) -> bytes:
    module, _, function = against.partition(":")
    function = function or "{id}"
    criterion = result.settings["criterion"]
    lines = [
        f'"""Tests of {module} that meet {criterion}, written by casewright {VERSION}.',
        "",
        "Each case passes its inputs by keyword, and expects the truth value of the requirement.",
        '"""',
        "",
        "import pytest",
        "",
        f"import {module}",
    ]
    tests: set[str] = set()
    named: dict[str, str] = {}
    for suite in (suite for suite in result.suites if suite.cases):
        name = python_printer.identifier(suite.subject.lower())
        if "{id}" in function and named.setdefault(name, suite.subject) != suite.subject:
            message = f"the ids '{named[name]}' and '{suite.subject}' are both {name} in Python"
            raise refusal("duplicate", message, suite.decision.place, "change one of them")
        call = f"{module}.{function.replace('{id}', name)}"
        test = python_printer.unused(f"test_{name.lstrip('_')}", tests)
        lines += ["", "", *_test(suite, test, call)]
    return encode_lines(lines)


def _literal(value: Value) -> str:
    match value:
        case Fraction():
            return show_value(value)
        case FloatSpecial():
            return f'float("{float(value)}")'
        case SetValue(items=items):
            return f"frozenset([{', '.join(map(_literal, items))}])"
        case SeqValue(items=items, is_text=False):
            return f"[{', '.join(map(_literal, items))}]"
        case MapValue(pairs=pairs):
            return f"{{{', '.join(': '.join(map(_literal, pair)) for pair in pairs)}}}"
        case Record(items=items):
            return f"({', '.join(map(_literal, items))},)"
    return python_printer.literal(as_json(value))


def _row(case: Case, singles: Container[str]) -> list[str]:
    """The arguments of a case's `pytest.param`. The `singles` are widened to doubles."""
    inputs = (_literal(widened(v) if name in singles else v) for name, v in case.inputs.items())
    return [*inputs, _literal(case.expected["outcome"]), f"id={_literal(case.id)}"]


def _test(suite: Suite, test: str, call: str) -> Iterator[str]:
    decision, keywords = suite.decision, set[str]()
    taken = {"expected", "outcome", "request", "bool", call.partition(".")[0]}
    identifiers = (python_printer.identifier(variable.name) for variable in decision.variables)
    passed = [python_printer.unused(identifier, keywords) for identifier in identifiers]
    local = [python_printer.unused(name, taken) for name in passed]
    yield from (f"# {inert(note)}" for note in suite.notes)
    if units := [f"{name} in {unit}" for name, unit in decision.units.items()]:
        yield f"# Units: {inert(', '.join(units))}."
    if singles := single_names(decision):
        yield f"# Floats of 32 bits, with all their digits: {inert(', '.join(singles))}."
    names = Bracketed("[", [*map(_literal, local), '"expected"'], "]")
    yield from python_printer.parametrize(names, (_row(case, singles) for case in suite.cases))
    yield from python_printer.laid_out(Bracketed(f"def {test}(", [*local, "expected"], "):"))
    about = " ".join(f"{decision.subject}: {decision.text}".split())
    is_plain = about.isprintable() and not {*'"\\'} & {*about}
    yield f'    """{about}"""' if is_plain else f"    {about!r}"
    arguments = [f"{name}={value}" for name, value in zip(passed, local, strict=True)]
    yield from python_printer.laid_out(Bracketed(f"outcome = {call}(", arguments, ")"), "    ")
    yield "    assert bool(outcome) is expected"
