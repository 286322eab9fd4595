"""The suites of Python functions as a pytest file. Scripts of one form share a test."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from casewright.core.version import VERSION
from casewright.model.call_scripts import (
    MONKEYPATCH,
    RESULT,
    Attribute,
    Call,
    Display,
    Imported,
    Literal,
    Recipe,
    Script,
    Variable,
    builtin,
    parts,
    snake_case,
)
from casewright.model.result import Result
from casewright.model.suites import Suite
from casewright.reports.python_code import (
    LINE,
    Bracketed,
    Code,
    Printer,
    between,
    laid_out,
    literal,
    unused,
)

_INDENT = "    "
_APPROX = Imported("pytest", "approx")
_SCRATCH = """

@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))"""


def render_scripts(result: Result) -> bytes:
    scripts = [case.script for suite in result.suites for case in suite.cases if case.script]
    printer, required = Printer(scripts), {n: v for script in scripts for n, v in script.required}
    body = _SCRATCH.split("\n")[1:] if "side effects" in result.settings else []
    body[:0] = [""] * bool(body)
    names = set(printer.taken)
    for suite in result.suites:
        for group in _groups(suite):
            body += ["", "", *_Test(printer, group).lines(_numbered(_name(suite, group), names))]
    header = [
        f'"""Tests for {result.settings["criterion"]} coverage, written by casewright {VERSION}.',
        "",
        "They record what the code does today, which may not be what it should do.",
        "Check each expected value before you rely on it.",
        '"""',
    ]
    imports = printer.imports(pytest=any("pytest." in line for line in body), required=required)
    return "".join(f"{line}\n" for line in (*header, *imports, *body)).encode()


def _groups(suite: Suite) -> list[list[Script]]:
    groups = defaultdict(list)
    for script in (case.script for case in suite.cases if case.script):
        raises = script.raises and (script.raises.kind, script.raises.message is None)
        kinds = tuple(v for k, v in script.checks if k == builtin("type", RESULT))
        inputs, read = (tuple(key for key, _ in pairs) for pairs in (script.inputs, script.checks))
        groups[inputs, script.steps, script.call, raises, read, kinds, script.erratic].append(
            script
        )
    return sorted(groups.values(), key=lambda group: bool(group[0].raises))


def _name(suite: Suite, group: Sequence[Script]) -> str:
    first, subject = group[0], snake_case(suite.subject.rpartition("::")[2]) or "function"
    about = first.label if len(group) == 1 else "raises" if first.raises else ""
    return snake_case(f"test {subject} {about}")


def _numbered(name: str, taken: set[str]) -> str:
    taken.add(f"{name}_")
    return unused(name, taken)


def _approximate(recipe: Recipe) -> Recipe:
    match recipe:
        case Literal(float(value)) if not math.isinf(value):
            return Call(_APPROX, (recipe,), (("nan_ok", Literal(True)),) * math.isnan(value))
        case Display(kind, items) if kind is not set:
            keys = range(0, len(items), 2) if kind is dict else ()
            return Display(
                kind, tuple(e if at in keys else _approximate(e) for at, e in enumerate(items))
            )
    return recipe


def _pattern(message: str) -> str:
    escaped = re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", message)
    raw = escaped != message and message.isprintable() and '"' not in message
    return f'r"{escaped}"' if raw else literal(escaped)


class _Test:
    """What differs between its scripts becomes a parameter."""

    def __init__(self, printer: Printer, scripts: Sequence[Script]) -> None:
        self._printer, self._scripts, self._first = printer, scripts, scripts[0]
        self._columns: dict[str, list[Code]] = {}
        self._inline: dict[str, Recipe] = {}
        self._taken = {printer.variable(name) for name, _ in self._first.inputs}

    def lines(self, name: str) -> Iterator[str]:
        body = [*self._arrange(), *(self._raising() if self._first.raises else self._checking())]
        if self._columns:
            yield "@pytest.mark.parametrize("
            names = [literal(column) for column in self._columns]
            yield from laid_out(
                Bracketed("(", names, "),") if len(names) > 1 else f"{names[0]},", _INDENT
            )
            yield f"{_INDENT}["
            labels = [script.label or "case" for script in self._scripts]
            for at, (label, *row) in enumerate(zip(labels, *self._columns.values(), strict=True)):
                id = (
                    f"{label}_{labels[: at + 1].count(label)}" if labels.count(label) > 1 else label
                )
                yield from laid_out(
                    Bracketed("pytest.param(", [*row, f'id="{id}"'], "),"), _INDENT * 2
                )
            yield from (f"{_INDENT}],", ")")
        if any(script.warns for script in self._scripts):
            yield '@pytest.mark.filterwarnings("ignore")'
        fixtures = [MONKEYPATCH.name] * any(
            MONKEYPATCH in parts(step) for step in self._first.steps
        )
        yield from laid_out(Bracketed(f"def {name}(", [*self._columns, *fixtures], "):"))
        yield from body

    def _arrange(self) -> Iterator[str]:
        printer, first = self._printer, self._first
        later = (*first.steps, *(read for read, _ in first.checks))
        named = {
            each.name for recipe in later for each in parts(recipe) if isinstance(each, Variable)
        }
        for at, (name, value) in enumerate(first.inputs):
            values = [script.inputs[at][1] for script in self._scripts]
            if len(set(values)) > 1:
                self._columns[printer.variable(name)] = [printer.code(value) for value in values]
            elif name in named or ":" in name or len(str(printer.code(value))) > LINE // 4:
                yield from laid_out(
                    between(f"{printer.variable(name)} = ", printer.code(value)), _INDENT
                )
            else:
                self._inline[name] = value
        for step in first.steps:
            yield from laid_out(printer.code(step), _INDENT)

    def _cell(self, name: str, codes: list[Code]) -> Code:
        if len(set(map(str, codes))) == 1:
            return codes[0]
        self._columns[name := unused(name, self._taken)] = codes
        return name

    def _statement(self) -> Code:
        call = self._first.call
        is_expression = isinstance(call, Attribute) or _is_operation(call)
        return between("_ = " * is_expression, self._printer.code(call, self._inline))

    def _raising(self) -> Iterator[str]:
        raised = [script.raises for script in self._scripts if script.raises]
        given = [self._printer.code(raised[0].kind)]
        if raised[0].message is not None:
            given.append(
                between(
                    "match=",
                    self._cell("message", [_pattern(each.message or "") for each in raised]),
                )
            )
        yield from laid_out(Bracketed("with pytest.raises(", given, "):"), _INDENT)
        yield from laid_out(self._statement(), _INDENT * 2)

    def _checking(self) -> Iterator[str]:
        first, call = self._first, self._printer.code(self._first.call, self._inline)
        assigns = isinstance(first.call, Call) and first.call.function == Imported(
            "builtins", "setattr"
        )
        claims = [
            self._claim(at, read)
            for at, (read, _) in enumerate(first.checks)
            if not (assigns and read == RESULT)
        ]
        about_result = [read for read, _ in first.checks if RESULT in parts(read) and not assigns]
        if first.erratic:
            yield f"{_INDENT}# What differs from run to run is not checked."
        direct = f"{_INDENT}assert {call} {claims[0][1]}" if claims else ""
        if about_result == [RESULT] and len(direct) <= LINE and not _is_operation(first.call):
            yield direct
            claims = claims[1:]
        else:
            yield from laid_out(
                between("result = ", call) if about_result else self._statement(), _INDENT
            )
        for left, right in claims:
            yield from laid_out(
                between(f"assert {left} ", right) if right else f"assert {left}", _INDENT
            )

    def _claim(self, at: int, read: Recipe) -> tuple[str, Code]:
        """What is read, and how it compares."""
        code, values = self._printer.code, [script.checks[at][1] for script in self._scripts]
        if read == builtin("type", RESULT):
            return f"isinstance(result, {code(values[0])})", ""
        plain = [value.value if isinstance(value, Literal) else value for value in values]
        own = str(code(read)).rpartition(".")[2]
        name = (
            "expected"
            if not isinstance(read, Attribute | Variable) or read == RESULT
            else f"expected_{own}"
        )
        if all(isinstance(each, float) and math.isfinite(each) for each in plain):
            return str(code(read)), Bracketed(
                "== pytest.approx(", [self._cell(name, [*map(code, values)])], ")"
            )
        sign = "is " if all(each is None or isinstance(each, bool) for each in plain) else "== "
        return str(code(read)), between(
            sign, self._cell(name, [code(_approximate(value)) for value in values])
        )


def _is_operation(call: Recipe) -> bool:
    return (
        isinstance(call, Call)
        and isinstance(call.function, Imported)
        and call.function.module == "operator"
    )
