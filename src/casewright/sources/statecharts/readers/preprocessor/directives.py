"""Runs the directives of PlantUML's preprocessor, and expands the lines between them.

As in PlantUML, a `!define` with no parameters is a text variable, expanded where it is defined.
"""

import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from casewright.core import limits
from casewright.core.diagnostics import InputError, Place, refusal
from casewright.sources.statecharts.readers.lines import Line, check_length, unreadable
from casewright.sources.statecharts.readers.preprocessor import expressions
from casewright.sources.statecharts.readers.preprocessor.expressions import Value, applied
from casewright.sources.statecharts.readers.preprocessor.includes import Includes
from casewright.sources.statecharts.readers.preprocessor.time_units import TimeUnits

_NAME = r"\$?[^\W\d]\w*"
_DIRECTIVE = re.compile(r"!\s*((?:(?:unquoted|final)\s+)*)(end ?[a-z]*|[a-z_]+)\b\s*(.*)")
_ASSIGNMENT = re.compile(rf"!\s*(?:(global|local)\s+)?({_NAME})\s*(\??)=(?!=)\s*(.*)")
_PARAMETER = re.compile(rf"(?s)({_NAME})(?:\s*=(?!=)\s*(.*))?")
_WORD = re.compile(r"\\n|[$%]\w+|(?:(?<=\\n)|(?<!\w))[^\W\d]\w*")
_CONDITIONS = ("if", "ifdef", "ifndef")
_INCLUDES = ("include", "include_once", "include_many", "includesub", "includeurl")
_PASSED_OVER = ("theme", "pragma", "option", "log", "dump_memory", "assert", "startsub", "endsub")
_REFUSED = ("foreach", "includedef", "import")
_INQUIRIES: dict[str, Callable[..., Value]] = {
    "%variable_exists": lambda scope, _, name: int(name in scope.variables),
    "%function_exists": lambda scope, _, name: int(scope.is_function(name)),
    "%get_variable_value": lambda scope, _, name: scope.variables.get(name, ""),
    "%filename": lambda _, file: file.name,
    "%filename_no_extension": lambda _, file: file.stem,
    "%dirpath": lambda *_: ".",  # An include is looked for in the folder of its file.
}
"""The built-in functions that ask about the preprocessor, or about the current file."""
_WITH_EFFECTS = ("%set_variable_value", "%invoke_procedure", "%call_user_func")


@dataclass(frozen=True, slots=True)
class _Macro:
    """A `!define` with parameters, a `!definelong`, a `!procedure` or a `!function`."""

    parameters: dict[str, Value | None]
    """Each with its default, if it has one."""
    body: Sequence[Line]
    takes_text: bool
    """Whether its arguments are taken as text, and not as expressions."""

    def accepts(self, count: int) -> bool:
        return sum(v is None for v in self.parameters.values()) <= count <= len(self.parameters)


class _Return(Exception):
    def __init__(self, value: Value) -> None:
        self.value = value


def _directive(text: str) -> tuple[str, str]:
    """The keyword of a directive and the text after it. Both are empty for another line."""
    match = None if _ASSIGNMENT.fullmatch(text) else _DIRECTIVE.fullmatch(text)
    return (match[2].replace(" ", ""), match[3]) if match else ("", "")


def _too_large(what: str, place: Place) -> InputError:
    hint = "look for a macro, loop or include that repeats without end"
    return refusal("too-large", f"the preprocessor's {what}", place, hint)


class Preprocessor:
    """The state of the preprocessor, for one diagram."""

    def __init__(self, includes: Includes, lines: Sequence[Line]) -> None:
        self._includes, self._lines = includes, lines
        self.variables = ChainMap[str, Value]()
        self._macros: dict[str, list[_Macro]] = {}
        self._units = TimeUnits()
        self._depth = self._steps = self._characters = 0

    def lines(self) -> list[Line]:
        """The lines of the diagram. Those that a macro gives have the place of its call."""
        try:
            lines = [*self._run(self._lines)]
        except RecursionError:
            raise _too_large("expressions are nested too deep", self._lines[0][0]) from None
        for line in lines:
            check_length(line)
        return lines

    def _spend(self, place: Place, steps: int = 0, characters: int = 0) -> None:
        self._steps += steps
        self._characters += characters
        written = len(self._lines) + self._includes.lines_read
        if self._steps > limits.PREPROCESSOR_STEPS + 4 * written:
            raise _too_large(f"work exceeds {limits.PREPROCESSOR_STEPS:,} steps", place)
        if self._characters > (most := limits.PREPROCESSOR_CHARACTERS):
            raise _too_large(f"macros give more than {most:,} characters", place)

    @contextmanager
    def _nested(self, place: Place) -> Iterator[None]:
        if self._depth >= limits.PREPROCESSOR_NESTING:
            raise _too_large(f"work is nested more than {limits.PREPROCESSOR_NESTING} deep", place)
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    # Directives

    def _run(self, lines: Sequence[Line]) -> Iterator[Line]:
        rest = iter(lines)
        for line in rest:
            place, text = line
            self._spend(place, steps=1, characters=len(text) * bool(self._depth))
            if text.startswith("!"):
                with self._nested(place):
                    yield from self._obey(line, rest)
            else:
                yield from self._expanded_lines(line)

    def _expanded_lines(self, line: Line) -> Iterator[Line]:
        place, text = line
        text = self._units.expanded(text, self.variables, partial(self._expanded, place=place))
        parts = map(str.strip, text.split("\n"))
        return ((place, part) for part in parts if part)

    def _obey(self, line: Line, rest: Iterator[Line]) -> Iterator[Line]:
        (place, text), (keyword, tail) = line, _directive(line[1])
        if assignment := _ASSIGNMENT.fullmatch(text):
            self._assign(assignment, rest, place)
        elif keyword in _CONDITIONS:
            branches = self._branches(line, rest, _CONDITIONS, "endif")
            yield from self._run(next((body for head, body in branches if self._holds(head)), ()))
        elif keyword == "while":
            [(_, body)] = self._branches(line, rest, ("while",), "endwhile")
            while self._holds(line):
                self._spend(place, steps=1, characters=len(text))
                yield from self._run(body)
        elif keyword in _INCLUDES:
            target = str(applied(self._expanded(tail, place), place))
            with self._includes.following(keyword, target, place) as included:
                yield from self._run(included)
        elif keyword in ("define", "definelong", "procedure", "function"):
            self._define(line, rest)
        elif keyword == "undef":
            self.variables.maps[-1].pop(tail, None)
            self._macros.pop(tail, None)
        elif keyword == "return" and self.variables.maps[1:]:
            raise _Return(self._value(tail, place))
        elif keyword in _REFUSED:
            message = f"PlantUML's !{keyword} is not applied, and could change the diagram"
            raise refusal("unsupported", message, place, "write out the lines that it gives")
        elif keyword in ("else", "elseif", "endif"):
            raise unreadable(line, "no !if is open here")
        elif keyword not in _PASSED_OVER:  # It may be the text of a note.
            yield from self._expanded_lines(line)

    def _branches(
        self, head: Line, rest: Iterator[Line], openers: Sequence[str], closer: str
    ) -> list[tuple[Line, list[Line]]]:
        """Consumes a block. Gives its first line and each `!else`, with the lines after them."""
        branches, depth = [(head, list[Line]())], 1
        for line in rest:
            self._spend(line[0], steps=1)
            keyword = _directive(line[1])[0]
            depth += (keyword in openers) - (keyword == closer)
            if not depth:
                return branches
            if depth == 1 and closer == "endif" and keyword in ("else", "elseif"):
                branches.append((line, []))
            else:
                branches[-1][1].append(line)
        raise unreadable(head, f"it opens a block that is never closed; add !{closer}")

    def _holds(self, head: Line) -> bool:
        (place, _), (keyword, test) = head, _directive(head[1])
        if keyword == "else":
            if test:
                raise unreadable(head, "write !elseif, or !else alone")
            return True
        if keyword in ("ifdef", "ifndef"):
            test = re.sub(r"\$?\w+", lambda name: str(int(self._is_defined(name[0]))), test)
        return bool(applied(self._value(test, place), place)) != (keyword == "ifndef")

    def _is_defined(self, name: str) -> bool:
        return name in self.variables or name in self._macros

    def _assign(self, assignment: re.Match[str], rest: Iterator[Line], place: Place) -> None:
        scope, name, if_undefined, text = assignment.groups()
        if is_json := text.startswith(("{", "[")):
            depth = _bracket_balance(text)
            while depth > 0 and (line := next(rest, None)):
                depth += _bracket_balance(line[1])
        if not (if_undefined and name in self.variables):
            local, outermost = self.variables.maps[0], self.variables.maps[-1]
            is_global = scope == "global" or (not scope and name not in local and name in outermost)
            value = "%json()" if is_json else self._defining(name, text, place)
            (outermost if is_global else local)[name] = value

    def _define(self, line: Line, rest: Iterator[Line]) -> None:
        (place, text), (keyword, tail) = line, _directive(line[1])
        if not (name := re.match(_NAME, tail)):
            raise unreadable(line, f"write !{keyword} and a name")
        written, end = list[str](), name.end()
        if keyword == "define" and not tail.startswith("(", end):
            value = self._defining(name[0], tail[end:].strip(), place, is_text=True)
            self.variables.maps[-1][name[0]] = value
            return
        if tail[end:].lstrip().startswith("("):
            written, end = expressions.split_arguments(tail, tail.index("(", end), place)
        parameters: dict[str, Value | None] = {}
        for parameter in map(_PARAMETER.fullmatch, written):
            if not parameter:
                raise unreadable(line, 'write its parameters as (name, other="default")')
            key, default = parameter.groups()
            parameters[key] = self._defining(key, default, place) if default else None
        if keyword == "define" or tail[end:].strip():
            body = [(place, tail[end:].strip())]
        else:
            [(_, body)] = self._branches(line, rest, (), f"end{keyword}")
        takes_text = keyword.startswith("define") or "unquoted" in text.partition(keyword)[0]
        self._macros.setdefault(name[0], []).insert(0, _Macro(parameters, body, takes_text))

    # Expansion

    def _value(self, text: str, place: Place) -> Value:
        return expressions.evaluate(text, self, place)

    def _defining(self, name: str, text: str, place: Place, *, is_text: bool = False) -> Value:
        """The value that a variable or a parameter is to get. Its unit of time is recorded."""
        readings = self._units.readings
        value = self._expanded(text, place) if is_text else self._value(text, place)
        self._units.note_definition(name, value, text, self.variables, readings)
        return value

    def value_of(self, name: str) -> Value | None:
        """The value of a variable, or None if it is not defined."""
        if (value := self.variables.get(name)) is not None:
            self._spend(self._lines[0][0], characters=len(str(value)))
            self._units.note_reading(name, value)
        return value

    def _expanded(self, text: str, place: Place) -> str:
        """The text with its variables and calls replaced. `##` glues a variable on."""
        if not (self._macros or self.variables or "%" in text):
            return text
        parts, copied, position = list[str](), 0, 0
        while word := _WORD.search(text, position):
            name, position = word[0], word.end()
            before = text[copied : word.start()]
            if text.startswith("(", position) and self.is_function(name):
                arguments, position = expressions.split_arguments(text, position, place)
                parts += before, str(self.call(name, arguments, place))
                copied = position
            elif (value := self.value_of(name)) is not None:
                parts += before.removesuffix("##"), str(value)
                copied = position = position + 2 * text.startswith("##", position)
            elif name[0] in "$%":
                position = word.start() + 1
        return "".join(parts) + text[copied:]

    def is_function(self, name: str) -> bool:
        built_in = (expressions.TEXT_FUNCTIONS, _WITH_EFFECTS, _INQUIRIES)
        return name in self._macros or any(name in names for names in built_in)

    def call(self, name: str, arguments: list[str], place: Place) -> Value:
        """The value that a function returns, or the lines that a macro or procedure gives."""
        self._spend(place, steps=1, characters=sum(map(len, arguments)))
        with self._nested(place):
            if name.startswith("%"):
                return self._built_in(name, [self._value(text, place) for text in arguments], place)
            fitting = (m for m in self._macros.get(name, ()) if m.accepts(len(arguments)))
            if not (macro := next(fitting, None)):
                message = f"no macro {name} takes {len(arguments)} arguments"
                raise refusal("unknown-name", message, place, "define it before this line")
            outer = self.variables
            self.variables = ChainMap(self._bound(macro, arguments, place), outer.maps[-1])
            try:
                return "\n".join(text for _, text in self._run(macro.body))
            except _Return as returned:
                return returned.value
            finally:
                self.variables = outer

    def _bound(self, macro: _Macro, arguments: list[str], place: Place) -> dict[str, Value]:
        """The value of each parameter, by position, by name or by default."""
        values, unnamed = dict(macro.parameters), iter(macro.parameters)
        for text in arguments:
            named = _PARAMETER.fullmatch(text)
            is_named = named and named[2] and named[1] in values
            name, text = named.groups() if named and is_named else (next(unnamed), text)
            text = re.sub(r'^"([^"]*)"$', r"\1", text) if macro.takes_text else text
            values[name] = self._defining(name, text, place, is_text=macro.takes_text)
        if missing := [name for name, value in values.items() if value is None]:
            raise refusal("syntax", f"this call gives no {missing[0]}", place, "add it")
        return {name: value for name, value in values.items() if value is not None}

    def _built_in(self, name: str, arguments: list[Value], place: Place) -> Value:
        if unapplied := next(filter(expressions.is_unapplied, arguments), None):
            return applied(f"{name}()", place) if name in _WITH_EFFECTS else unapplied
        try:
            if name in _INQUIRIES:
                return _INQUIRIES[name](self, Path(place.file or ""), *arguments)
            if name in expressions.TEXT_FUNCTIONS:
                return expressions.TEXT_FUNCTIONS[name](*arguments)
        except TypeError:
            message = f"{name}() does not take these arguments"
            raise refusal("syntax", message, place, "see PlantUML's manual") from None
        if not expressions.is_unapplied(call := f"{name}()"):
            message = f"PlantUML's preprocessor has no {call}"
            raise refusal("unknown-name", message, place, "write its value out")
        return applied(call, place) if name in _WITH_EFFECTS else call


def _bracket_balance(json: str) -> int:
    bare = re.sub(r'"[^"]*"', "", json)
    return sum(map(bare.count, "{[")) - sum(map(bare.count, "}]"))
