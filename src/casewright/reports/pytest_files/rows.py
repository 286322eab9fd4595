"""Suites of rows as a parametrized pytest file that calls the user's code."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from casewright.core.diagnostics import refusal
from casewright.core.values import MapValue, Record, SeqValue, SetValue, Value, show_value
from casewright.core.version import VERSION
from casewright.model.result import Result
from casewright.model.suites import Suite
from casewright.reports.characters import inert
from casewright.reports.json.results import as_json
from casewright.reports.python_code import Bracketed, identifier, laid_out, literal, unused


def render_rows(result: Result, against: str) -> bytes:
    module, _, function = against.partition(":")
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
        name = identifier(suite.subject.lower())
        if (
            "{id}" in (function or "{id}")
            and named.setdefault(name, suite.subject) != suite.subject
        ):
            message = f"the ids '{named[name]}' and '{suite.subject}' are both {name} in Python"
            raise refusal("duplicate", message, suite.decision.place, "change one of them")
        call = f"{module}.{(function or '{id}').replace('{id}', name)}"
        test = unused(f"test_{name.lstrip('_')}", tests)
        lines += ["", "", *_test(suite, test, call)]
    return "".join(f"{line}\n" for line in lines).encode()


def _literal(value: Value) -> str:
    match value:
        case Fraction():
            return show_value(value)
        case SetValue(items=items):
            return f"frozenset([{', '.join(map(_literal, items))}])"
        case SeqValue(items=items, is_text=False):
            return f"[{', '.join(map(_literal, items))}]"
        case MapValue(pairs=pairs):
            return f"{{{', '.join(': '.join(map(_literal, pair)) for pair in pairs)}}}"
        case Record(items=items):
            return f"({', '.join(map(_literal, items))},)"
    return literal(as_json(value))


def _bracketed(opening: str, items: Sequence[str], closing: str, indent: str) -> Iterator[str]:
    return laid_out(Bracketed(opening, items, closing), indent)


def _test(suite: Suite, test: str, call: str) -> Iterator[str]:
    decision, keywords = suite.decision, set[str]()
    taken = {"expected", "outcome", "request", "bool", call.partition(".")[0]}
    passed = [unused(identifier(variable.name), keywords) for variable in decision.variables]
    local = [unused(name, taken) for name in passed]
    yield from (f"# {inert(note)}" for note in suite.notes)
    yield "@pytest.mark.parametrize("
    yield from _bracketed("[", [*map(_literal, local), '"expected"'], "],", "    ")
    yield "    ["
    for case in suite.cases:
        values = [*map(_literal, case.inputs.values()), _literal(case.expected["outcome"])]
        yield from _bracketed("pytest.param(", [*values, f"id={_literal(case.id)}"], "),", " " * 8)
    yield from ("    ],", ")")
    yield from _bracketed(f"def {test}(", [*local, "expected"], "):", "")
    about = " ".join(f"{decision.subject}: {decision.text}".split())
    yield (
        f'    """{about}"""'
        if about.isprintable() and not {*'"\\'} & {*about}
        else f"    {about!r}"
    )
    arguments = [f"{name}={value}" for name, value in zip(passed, local, strict=True)]
    yield from _bracketed(f"outcome = {call}(", arguments, ")", "    ")
    yield "    assert bool(outcome) is expected"
