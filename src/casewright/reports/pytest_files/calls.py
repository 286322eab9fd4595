"""The suites of Python functions as a pytest file. Scripts of one form share a test."""

import sys
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from casewright.core.version import VERSION
from casewright.formats.text_escaping import encode_lines
from casewright.model import call_scripts
from casewright.model.call_scripts import (
    CLOSE_TO,
    PRINTED,
    RAISED,
    RESULT,
    WARNED,
    Attribute,
    Display,
    Imported,
    Literal,
    Recipe,
    Script,
    ScriptCall,
    ScriptVariable,
    instance_in,
    is_identity,
    snake_case,
    subrecipes,
    substituted,
    variables_in,
)
from casewright.model.result import Result
from casewright.model.suites import Suite
from casewright.reports.pytest_files import fixtures
from casewright.reports.python_printer import (
    LINE,
    Bracketed,
    Code,
    LongText,
    ScriptPrinter,
    between,
    laid_out,
    literal,
    parametrize,
    unused,
)

_INDENT = "    "
_LONGEST_PATTERN = 70
_CAPTURING = {"capsys", "caplog", "recwarn"}
_HELPERS = {
    CLOSE_TO: f"""

def close_to(value):
    return pytest.approx(value, rel={call_scripts.RELATIVE_TOLERANCE}, abs=0, nan_ok=True)""",
    WARNED: """

def warned(recorder):
    relevant = (w for w in recorder if w.category is not ResourceWarning)
    return [(w.category, str(w.message)) for w in relevant]""",
}
_SETATTR = Imported("builtins", "setattr")


def render_scripts(result: Result) -> bytes:
    scripts = [script for suite in result.suites for script in _scripts(suite)]
    printer = ScriptPrinter(scripts)
    required = {name: value for script in scripts for name, value in script.required}
    body, modules = fixtures.definitions(result, scripts)
    used = variables_in(side for script in scripts for check in script.checks for side in check)
    body += [line for v, text in _HELPERS.items() if v.name in used for line in text.split("\n")]
    names = set(printer.taken)
    for suite in result.suites:
        for group in _groups(suite):
            name = _numbered(_name(suite, group), names)
            body += ["", "", *_TestFunction(printer, group).lines(name)]
    header = [
        f'"""Tests for {result.settings["criterion"]} coverage, written by casewright {VERSION}.',
        "",
        "They record what the code does today, which may not be what it should do.",
        "Check each expected value before you rely on it.",
        '"""',
    ]
    imports = printer.imports(
        modules, pytest=any("pytest." in line for line in body), required=required
    )
    return encode_lines((*header, *imports, *body))


def _scripts(suite: Suite) -> list[Script]:
    return [case.script for case in suite.cases if isinstance(case.script, Script)]


def _groups(suite: Suite) -> list[list[Script]]:
    """The scripts, grouped by form so that each group can be one parametrized test."""
    groups = defaultdict(list)
    for script in _scripts(suite):
        groups[_form(script)].append(script)
    return sorted(groups.values(), key=lambda group: bool(group[0].raises))


def _form(script: Script) -> Hashable:
    """All of a script but the values that may be parameters, which pytest builds on collection."""
    names = {name for name, _ in script.inputs}
    inputs = tuple(
        (name, value if name in script.changed_inputs or _is_built_in_test(value, script) else None)
        for name, value in script.inputs
    )
    checks = tuple(
        (read, value if instance_in(read) or names & variables_in([value]) else is_identity(value))
        for read, value in script.checks
    )
    raises = script.raises and (script.raises.kind, script.raises.message is None)
    setup = tuple(_with_parameter(step) for step in script.setup)
    return setup, inputs, script.steps, script.call, raises, checks, script.erratic


def _given_by(step: ScriptCall) -> tuple[ScriptVariable, Recipe] | None:
    """The command line or standard input that a step sets, after a parameter that may hold it."""
    match step.arguments:
        case Literal("sys.argv"), Display() as words:
            return ScriptVariable("argv"), words
        case Literal("sys.stdin"), ScriptCall(call_scripts.STANDARD_INPUT, (text,)):
            return ScriptVariable("stdin"), text
    return None


def _with_parameter(step: ScriptCall, name: str | None = None) -> ScriptCall:
    """The step with a parameter in place of the command line or standard input that it sets."""
    if not (given := _given_by(step)):
        return step
    variable, (target, value) = ScriptVariable(name or given[0].name), step.arguments
    if isinstance(value, ScriptCall):
        return replace(step, arguments=(target, replace(value, arguments=(variable,))))
    # The code may change `sys.argv`, and pytest builds a parameter once for all runs of a test.
    return replace(step, arguments=(target, ScriptCall(Attribute(variable, "copy"))))


def _is_built_in_test(value: Recipe, script: Script) -> bool:
    """Whether an input needs a variable, records calls, or runs code that needs the fixtures."""
    if variables_in([value]) or any(map(call_scripts.builds_stub, subrecipes(value))):
        return True
    reads = variables_in(read for read, _ in script.checks)
    return bool(script.setup or reads & _CAPTURING) and _runs_project(value)


def _runs_project(recipe: Recipe) -> bool:
    functions = (part.function for part in subrecipes(recipe) if isinstance(part, ScriptCall))
    packages = {name.module.partition(".")[0] for name in functions if isinstance(name, Imported)}
    return not packages <= sys.stdlib_module_names


def _name(suite: Suite, group: Sequence[Script]) -> str:
    first, subject = group[0], snake_case(suite.subject.rpartition("::")[2]) or "function"
    about = first.label if len(group) == 1 else "raises" if first.raises else ""
    return snake_case(f"test {subject} {about}")


def _numbered(name: str, taken: set[str]) -> str:
    taken.add(f"{name}_")
    return unused(name, taken)


def _pattern(message: str) -> Code:
    pattern = call_scripts.pattern_of(message)
    if len(pattern) > _LONGEST_PATTERN:
        return LongText("", pattern, "")
    return f'r"{pattern}"' if message.isprintable() and '"' not in message else literal(pattern)


def _assertion(left: str, sign: str, right: Code) -> Iterator[str]:
    """The lines of an `assert` statement, broken where a formatter would break them."""
    whole, inner = between(f"assert {left} {sign} ", right), _INDENT * 2
    lines = [*laid_out(whole, _INDENT)]
    is_one_string = isinstance(right, LongText) and len(lines) == 3
    if len(lines[0]) <= LINE and not is_one_string:
        yield from lines
    elif len(line := f"{inner}{left} {sign} {right}") <= LINE:
        yield from (f"{_INDENT}assert (", line, f"{_INDENT})")
    else:
        yield from (f"{_INDENT}assert (", inner + left, f"{inner}{sign} {right}", f"{_INDENT})")


class _TestFunction:
    """One test for scripts of one form. What differs between them becomes a parameter."""

    def __init__(self, printer: ScriptPrinter, scripts: Sequence[Script]) -> None:
        self._printer, self._scripts, self._first = printer, scripts, scripts[0]
        self._columns: dict[str, list[Code]] = {}
        self._inline: dict[str, Recipe] = {}
        self._taken = {printer.variable(name) for name, _ in self._first.inputs}

    def lines(self, name: str) -> Iterator[str]:
        body = [*self._arrange(), *self._act_and_assert()]
        if self._columns:
            names = [literal(column) for column in self._columns]
            rows = zip(*self._columns.values(), self._ids(), strict=True)
            yield from parametrize(Bracketed("(", names, ")") if names[1:] else names[0], rows)
        is_recorded = "recwarn" in fixtures.requested_by(self._first)
        if any(script.warns for script in self._scripts) and not is_recorded:
            yield '@pytest.mark.filterwarnings("ignore")'
        requested = dict.fromkeys(n for s in self._scripts for n in fixtures.requested_by(s))
        yield from laid_out(Bracketed(f"def {name}(", [*self._columns, *requested], "):"))
        yield from body

    def _ids(self) -> Iterator[str]:
        labels = [script.label or "case" for script in self._scripts]
        for number, label in enumerate(labels, 1):
            suffix = f"_{labels[:number].count(label)}" if labels.count(label) > 1 else ""
            yield f'id="{label}{suffix}"'

    def _arrange(self) -> Iterator[str]:
        printer, first = self._printer, self._first
        checked = (side for check in first.checks for side in check)
        named = variables_in((*dict(first.inputs).values(), *first.steps, *checked))
        for steps in zip(*(script.setup for script in self._scripts), strict=True):
            yield from laid_out(printer.code(self._shared_step(steps)), _INDENT)
        for index, (name, value) in enumerate(first.inputs):
            variable, code = printer.variable(name), printer.code(value)
            values = [script.inputs[index][1] for script in self._scripts]
            # A constructor that raised in `pytest.raises` would pass for the call.
            stands_alone = _is_built_in_test(value, first) or (
                first.raises and _runs_project(value)
            )
            if len(set(values)) > 1:
                self._columns[variable] = [*map(printer.code, values)]
            elif stands_alone or name in named or ":" in name or len(str(code)) > LINE // 4:
                yield from laid_out(between(f"{variable} = ", code), _INDENT)
            else:
                self._inline[name] = value
        for step in first.steps:
            yield from laid_out(printer.code(step), _INDENT)

    def _shared_step(self, steps: Sequence[ScriptCall]) -> ScriptCall:
        """One step of the set-up for all scripts, with a new parameter if they differ in it."""
        if len(set(steps)) == 1:
            return steps[0]
        variables, values = zip(*filter(None, map(_given_by, steps)), strict=True)
        name = unused(self._printer.variable(variables[0].name), self._taken)
        self._columns[self._printer.variable(name)] = [*map(self._printer.code, values)]
        return _with_parameter(steps[0], name)

    def _parameter(self, name: str, codes: list[Code]) -> Code:
        """The code that all scripts share, or else the name of a new parameter for `codes`."""
        if len(set(map(str, codes))) == 1:
            return codes[0]
        self._columns[name := unused(name, self._taken)] = codes
        return name

    def _statement(self) -> Code:
        call = self._first.call
        is_expression = isinstance(call, Attribute) or _is_operation(call)
        return between("_ = " * is_expression, self._printer.code(call, self._inline))

    def _expect_exception(self) -> Iterator[str]:
        raised = [script.raises for script in self._scripts if script.raises]
        given = [self._printer.code(raised[0].kind)]
        if raised[0].message is not None:
            patterns = [_pattern(error.message or "") for error in raised]
            given.append(between("match=", self._parameter("message", patterns)))
        is_read = RAISED.name in variables_in(read for read, _ in self._first.checks)
        closing = ") as raised:" if is_read else "):"
        yield from laid_out(Bracketed("with pytest.raises(", given, closing), _INDENT)
        yield from laid_out(self._statement(), _INDENT * 2)

    def _act_and_assert(self) -> Iterator[str]:
        first, call = self._first, self._printer.code(self._first.call, self._inline)
        assigns = isinstance(first.call, ScriptCall) and first.call.function == _SETATTR
        reads = {
            index: read
            for index, (read, _) in enumerate(first.checks)
            if not (assigns and RESULT in subrecipes(read))
        }
        about_result = [index for index, read in reads.items() if RESULT in subrecipes(read)]
        if first.erratic and not first.raises:
            yield f"{_INDENT}# What differs from run to run is not checked."
        if not (reads or first.raises):
            yield f"{_INDENT}# All that can be checked is that this raises no exception."
        if first.raises:
            yield from self._expect_exception()
        elif about_result == [0] and reads[0] == RESULT and not _is_operation(first.call):
            del reads[0]
            sign, expected = self._comparison(0, "expected")
            if len(direct := f"{_INDENT}assert {call} {sign} {expected}") <= LINE:
                yield direct
            else:
                yield from laid_out(between("result = ", call), _INDENT)
                yield from _assertion("result", sign, expected)
        else:
            statement = between("result = ", call) if about_result else self._statement()
            yield from laid_out(statement, _INDENT)
        if sum(PRINTED in subrecipes(read) for read in reads.values()) > 1:
            yield f"{_INDENT}captured = {self._printer.code(PRINTED)}"
            reads = {index: substituted(read, _as_captured) for index, read in reads.items()}
        for index, read in reads.items():
            yield from self._check(index, read)

    def _check(self, index: int, read: Recipe) -> Iterator[str]:
        code = self._printer.code
        if read == call_scripts.builtin("callable", RESULT):
            return iter([f"{_INDENT}assert {code(read)}"])
        if instance := instance_in(read):
            given = [code(instance), code(self._first.checks[index][1])]
            return laid_out(Bracketed("assert isinstance(", given, ")"), _INDENT)
        name = f"expected_{snake_case(self._subject_of(read))}".rstrip("_")
        return _assertion(str(code(read)), *self._comparison(index, name))

    def _subject_of(self, read: Recipe) -> str:
        """A word for what is read, as `cash` for `till.cash()`."""
        match read:
            case Attribute(_, name):
                return name
            case _ if read == call_scripts.WARNINGS:
                return "warnings"
            case ScriptCall(Imported("builtins", "len" | "repr" | "str" as name)):
                return name
            case ScriptCall(Imported() | ScriptVariable(), (argument, *_)):
                return self._subject_of(argument)
            case ScriptCall(function):
                return self._subject_of(function)
        return "" if read == RESULT else str(self._printer.code(read))

    def _comparison(self, index: int, name: str) -> tuple[str, Code]:
        """The operator of a check, and its right operand, which may become the parameter `name`."""
        code, values = self._printer.code, [script.checks[index][1] for script in self._scripts]
        plain = [call_scripts.without_tolerance(value) for value in values]
        if plain != values and all(
            isinstance(v, Literal) and type(v.value) is float for v in plain
        ):
            expected = self._parameter(name, [*map(code, plain)])
            return "==", Bracketed(f"{code(CLOSE_TO)}(", [expected], ")")
        return "is" if is_identity(values[0]) else "==", self._parameter(name, [*map(code, values)])


def _as_captured(recipe: Recipe) -> Recipe:
    return call_scripts.CAPTURED if recipe == PRINTED else recipe


def _is_operation(call: Recipe) -> bool:
    function = call.function if isinstance(call, ScriptCall) else None
    return isinstance(function, Imported) and function.module == "operator"
