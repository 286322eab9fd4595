"""The `.ctl` file: the variables, constants, events and queues that a diagram has no place for."""

import contextlib
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from casewright.core import expressions as exp
from casewright.core import limits
from casewright.core.diagnostics import InputError, Log, Place, SourceText, refusal
from casewright.core.evaluate import try_evaluate
from casewright.core.expressions import Const, Expr
from casewright.core.machine.c_parser import Scope, literal, parse_c
from casewright.core.machine.dialect import Dialect, on_machine
from casewright.core.machine.lowering import CLowering
from casewright.core.machine.numbers import (
    DEFAULT_TARGET,
    TARGETS,
    Conversion,
    MachineFloat,
    Target,
)
from casewright.core.syntax.declarations import declared_type
from casewright.core.syntax.declarators import Declarator, parse_declarators, part_of
from casewright.core.types import POINTER, Boolean, ClosedScalar, Number, Type
from casewright.core.units.durations import seconds, seconds_in, unit_in_names
from casewright.core.values import Value, is_number, show_value
from casewright.formats.cells import parse_value
from casewright.runtime.files import decode, read_bytes
from casewright.sources.statecharts.action_language.durations import LITERAL
from casewright.sources.statecharts.action_language.expressions import normalised
from casewright.sources.statecharts.action_language.names import words_in
from casewright.sources.statecharts.readers.ctl_lines import DEFINE, statements_of
from casewright.sources.statecharts.readers.labels import outside_brackets, split_top_level

_LONGEST_QUEUE = 64
_FIRST_VALUE = re.compile(r"((?:`[^`]*`|[^=:`])*:(?:\{[^}]*\}|[^={])*?):?=")
_EVENTS = re.compile(r"(?!(?:leads|precedes|responds|and|or|implies)\b|[-=!<>&|]).+")
"""What follows the word `event` in a declaration, and not in a property about a name `event`."""
_NAMED = re.compile(r"([\w.]+)\s*:?=\s*(.+)")
_CONSTANT_OF_C = re.compile(r"(?:static +const|(?:static +)?constexpr) ")
_NAMED_ENUM = re.compile(r"enum\s+(?:class\s+)?(\w+)\s*(?::[\w ]+)?(\{.*\})")
_CALCULATED_ENUMERATOR = re.compile(r"(?<==)[^,={}]*(?:<<|BIT\()[^,={}]*(?=[,}])")
_BOUNDS = re.compile(r"\s*([^{]+?)\.\.([^.]+?)(\s+step\b.*)?")
_BARE_C = re.compile(
    r"(?:static|extern|volatile|unsigned|bool|char|int|float|\w+_t) +(?!leads|precedes)\w"
)


@dataclass(frozen=True, slots=True)
class CtlVariable:
    """What a `var` or `input` line says of one name."""

    type: ClosedScalar
    initial: Value | None
    is_input: bool
    place: Place

    def as_input(self) -> "CtlVariable":
        return replace(self, initial=None, is_input=True)


@dataclass(frozen=True, slots=True)
class CtlEvent:
    """What an `event` line says of one event."""

    parameters: Mapping[str, ClosedScalar]
    place: Place


@dataclass(slots=True)
class CtlDeclarations:
    """The contents of all the `.ctl` files, and of the `--var` options."""

    variables: dict[str, CtlVariable] = field(default_factory=dict)
    arrays: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """The lengths of each array. Its elements are among the `variables`."""
    constants: dict[str, Expr] = field(default_factory=dict)
    definitions: dict[str, str] = field(default_factory=dict)
    """The value of each constant, as it is written."""
    macros: dict[str, str] = field(default_factory=dict)
    """The text of each `#define` such as `1 << 3`, whose operator mixes with those around it."""
    durations: dict[str, SourceText] = field(default_factory=dict)
    """The value of each constant that has a unit of time."""
    time_unit: str | None = None
    typedefs: dict[str, Type] = field(default_factory=dict)
    events: dict[str, CtlEvent] = field(default_factory=dict)
    target: Target = TARGETS[DEFAULT_TARGET]
    queues: dict[str, tuple[int, Place]] = field(default_factory=dict)
    fair: dict[str, Place] = field(default_factory=dict)
    properties: list[SourceText] = field(default_factory=list)
    """The lines that declare nothing, which are left for the parser of properties."""

    @property
    def inherited_units(self) -> dict[str, str | None]:
        """The unit of time that each constant has from the names in its value; None if in doubt."""
        units: dict[str, str | None] = {}
        for name, text in self.definitions.items():
            units[name] = unit_in_names(text, units, self.time_unit)
        return units

    @property
    def scope(self) -> Scope:
        """What a parser of C needs to know of the names."""
        types = {name: variable.type for name, variable in self.variables.items()}
        numbers = {name: t for name, t in self.typedefs.items() if isinstance(t, Number)}
        typedefs = {name: number.machine for name, number in numbers.items() if number.machine}
        return Scope(self.target, types, self.constants, typedefs, macros=self.macros)


def read_declarations(
    paths: Sequence[Path],
    options: Sequence[str],
    encoding: str | None,
    log: Log,
    *,
    target: Target = TARGETS[DEFAULT_TARGET],
    in_diagrams: Iterable[SourceText] = (),
) -> CtlDeclarations:
    """Reads `.ctl` files and the `--var` values in `options`. A bad line is logged and skipped.

    The declarations of C `in_diagrams` count for the names that those do not declare.
    """
    declarations = CtlDeclarations(target=target)
    lines = [
        (Place("--var", number), statement)
        for number, text in enumerate(options, 1)
        for _, statement in statements_of(f"var {text}", Place("--var"), log)
    ]
    for path in dict.fromkeys(paths):
        with log.catching():
            place = Place(str(path))
            lines += statements_of(decode(read_bytes(path, log), place, encoding, log), place, log)
    skipped = []
    for place, text in lines:
        with log.catching():
            if not (define := DEFINE.fullmatch(text)):
                _read_line(SourceText(text, place), declarations)
            elif not _read_define(define, place, declarations, log):
                skipped.append((define, place))
    for define, place in skipped:
        with log.catching():
            _require_no_variables(define, place, declarations)
    for source in in_diagrams:
        with contextlib.suppress(InputError):  # Such as a structure, whose members are inferred.
            for declarator in parse_declarators(source):
                is_input = source.text.startswith("volatile ")
                _declare(declarator, source.place, declarations, is_input=is_input)
    return declarations


def _read_define(define: re.Match[str], place: Place, into: CtlDeclarations, log: Log) -> bool:
    """Reads a `#define` as a constant, and returns whether it is one. Any other is a comment."""
    name, value = define["name"], normalised(define["value"])
    if define["parameters"] or not value:
        return False
    if into.definitions.get(name) == value:
        return True
    if _is_meant_as_code(define):
        _require_new(name, place, into)
    try:
        _read_line(SourceText(f"const {name} = {value}", place), into)
    except InputError as error:
        if _is_meant_as_code(define):
            log.warn("skipped", f"{name} is not defined: {error.diagnostic.message}", place)
        return False
    has_operator = any(at and sign in "+-*/%&|^<>=?" for at, sign in outside_brackets(value))
    if name in into.constants and (has_operator or value in into.macros):
        into.macros[name] = value
    return True


def _is_meant_as_code(define: re.Match[str]) -> bool:
    """Whether a `#define` cannot be a comment, such as `# define n before use`."""
    has_macro_name = define["parameters"] or not define["name"][0].islower()
    return bool(has_macro_name) and define[0].startswith("#define")


def _require_no_variables(define: re.Match[str], place: Place, into: CtlDeclarations) -> None:
    """Raises `InputError` if a macro that is not expanded would read or change a variable."""
    words = {*words_in(normalised(define["value"]))} - {*words_in(define["parameters"] or "")}
    if _is_meant_as_code(define) and (named := sorted(words & {*into.variables, *into.arrays})):
        message = f"the macro {define['name']} names `{named[0]}`, and is not expanded"
        raise refusal("unsupported", message, place, "write it out in the labels")


def _read_line(line: SourceText, into: CtlDeclarations) -> None:
    line = _with_plain_enum(line, into)
    word, rest = (*line.text.split(None, 1), "")[:2]
    match "const" if _CONSTANT_OF_C.match(line.text) else word.lower():
        case "var" | "input" as keyword:
            _read_variable(line, len(line.text) - len(rest), into, is_input=keyword == "input")
        case "const" if (named := _NAMED.fullmatch(rest)) and _is_duration(named[2], into):
            _require_new(named[1], line.place, into)
            into.durations[named[1]] = SourceText(named[2], line.place)
        case "time" if unit := re.fullmatch(r"(?i)unit[\s:=]+(\w+)", rest):
            if not seconds_in(unit[1]):
                message = f"'{unit[1]}' is no unit of time"
                raise refusal("unit", message, line.place, "write time unit ms")
            into.time_unit = unit[1]
        case "const" | "typedef" | "enum":
            for declarator in parse_declarators(part_of(line, _start_of_constant(line.text))):
                _declare(declarator, line.place, into, is_input=False)
        case "event" if _EVENTS.fullmatch(rest):
            for text in split_top_level(rest, ","):
                _read_event(SourceText(text, line.place), into)
        case "queue":
            match = re.fullmatch(r"(.+?)[\s:=]+([0-9]{1,9})", rest)
            if not match or not 1 <= int(match[2]) <= _LONGEST_QUEUE:
                message = f"a queue needs a machine, and a length from 1 to {_LONGEST_QUEUE}"
                raise refusal("declaration", message, line.place, "write queue Pump 4")
            into.queues[match[1]] = int(match[2]), line.place
        case "fair":
            into.fair |= dict.fromkeys(filter(None, map(str.strip, rest.split(","))), line.place)
        case _ if _BARE_C.match(line.text):
            hint = "start it with var; or with input, if other code sets it"
            raise refusal("declaration", "it is not said who sets this", line.place, hint)
        case _:
            into.properties.append(line)


def _with_plain_enum(line: SourceText, into: CtlDeclarations) -> SourceText:
    """The line with a typedef for the tag of an `enum`, and numbers for flags such as `1 << 2`."""

    def calculated(value: re.Match[str]) -> str:
        return show_value(_value_of(replace(line, text=normalised(value[0])), Number(), into))

    text = re.sub(r"^(var|input) enum (?=\w+ +\w)", r"\1      ", line.text)
    if named := _NAMED_ENUM.fullmatch(text):
        text = f"typedef enum {named[2]} {named[1]}"
    if re.match(r"(?:typedef +)?enum\b", text):
        text = _CALCULATED_ENUMERATOR.sub(calculated, text)
    return replace(line, text=text)


def _is_duration(text: str, into: CtlDeclarations) -> bool:
    """Whether a constant's value has a unit of time, or names a constant that has."""
    is_derived = LITERAL.search(text) or not into.durations.keys().isdisjoint(words_in(text))
    return seconds(text) is not None or bool(is_derived and not re.search("[\"']", text))


def _start_of_constant(line: str) -> int:
    """Where the declaration begins: after `const`, unless a type follows as in C."""
    return match.end() if (match := re.match(r"(?i)const\s+(?=[\w.]+\s*[:=])", line)) else 0


def _read_event(source: SourceText, into: CtlDeclarations) -> None:
    source = replace(source, text=re.sub(r"\s*\((?:void)?\)$", "", source.text))
    name, _, listed = source.text.removesuffix(")").partition("(")
    if ":" not in listed and not re.search(
        r"\w\s+\w", listed
    ):  # Its constants are part of its name.
        name, listed = source.text, ""
    parameters = {
        declarator.name: _closed_type(declarator, source.place, into)
        for text in split_top_level(listed, ",")
        for declarator in parse_declarators(SourceText(text, source.place))
    }
    into.events[name.strip()] = CtlEvent(parameters, source.place)


def _read_variable(line: SourceText, start: int, into: CtlDeclarations, *, is_input: bool) -> None:
    source = part_of(line, start)
    if not is_input and re.search(r"\bvolatile\s+\w", source.text):
        message = "volatile says that other code may change it, and var says that none does"
        hint = "write input in place of var; or if only the machines set it, drop volatile"
        raise refusal("declaration", message, source.place, hint)
    source = replace(source, text=re.sub(r"(?<=\w)->(?=\w)", ".", source.text))
    # After a type `=` gives a first value, where in `--var` for requirements it makes a constant.
    if typed := _FIRST_VALUE.match(source.text):
        named, value = part_of(source, 0, typed.end(1)), part_of(source, typed.end())
        declarators = [replace(one, value=value) for one in parse_declarators(named)]
    else:
        declarators = parse_declarators(source)
    for declarator in declarators:
        if not (declarator.type or line.place.file == "--var"):
            raise refusal("declaration", "expected 'name: type'", source.place, "or write const")
        _declare(declarator, source.place, into, is_input=is_input)


def _require_new(name: str, place: Place, into: CtlDeclarations) -> None:
    if any(
        name in known for known in (into.constants, into.durations, into.arrays, into.variables)
    ):
        where = f" at {first.place}" if (first := into.variables.get(name)) else ""
        raise refusal("duplicate", f"'{name}' is already declared{where}", place, "keep one")


def _declare(
    declarator: Declarator, place: Place, into: CtlDeclarations, *, is_input: bool
) -> None:
    _require_new(name := declarator.name, place, into)
    if declarator.kind == "typedef":
        into.typedefs[name] = _closed_type(declarator, place, into)
    elif declarator.kind != "variable" and not declarator.lengths:
        into.constants[name] = _constant(declarator, into)
        into.definitions[name] = declarator.value.text if declarator.value else ""
    else:
        declared = _closed_type(declarator, place, into)
        lengths = (*(_length(text, place, into) for text in _written_lengths(declarator)),)
        if math.prod(lengths) > limits.ARRAY_ELEMENTS:
            message = f"'{name}' has more than {limits.ARRAY_ELEMENTS} elements"
            raise refusal("too-large", message, place, "model a shorter array")
        into.arrays |= {name: lengths} if lengths else {}
        starts = _initial_values(declared, declarator.value, lengths, into)
        for indices, initial in zip(itertools.product(*map(range, lengths)), starts, strict=True):
            element = name + "".join(f"[{index}]" for index in indices)
            into.variables[element] = CtlVariable(declared, initial, is_input, place)


def _closed_type(declarator: Declarator, place: Place, into: CtlDeclarations) -> ClosedScalar:
    """The declared type. An `int` has the target's size, and a float is never NaN or infinite."""
    if declarator.type and (bounds := _BOUNDS.fullmatch(declarator.type.text.rstrip())):
        low, high = (_bound(text, place, into) for text in bounds.group(1, 2))
        if (low, high) != bounds.group(1, 2):
            written = replace(declarator.type, text=f"{low}..{high}{bounds[3] or ''}")
            declarator = replace(declarator, type=written)
    declared = declared_type(declarator, Dialect("c", "machine", into.target), into.typedefs)
    if declared == POINTER:
        return Boolean()
    if not isinstance(declared, ClosedScalar):
        message = f"'{declarator.name}' cannot be any {declared}"
        raise refusal("declaration", message, place, "list its values, as in {A, B}")
    if not isinstance(declared, Number):
        return declared
    return (
        on_machine(declared, into.target) if declared.integral else replace(declared, finite=True)
    )


def _constant(declarator: Declarator, into: CtlDeclarations) -> Expr:
    """The constant as a literal of C, which is shown by its name."""
    source, target = declarator.value or SourceText(""), into.target
    lowering = CLowering(source, {}, target)
    if lowering.is_truth(expr := parse_c(source, into.scope)):
        return Const(bool(try_evaluate(lowering.truth(expr), {})), name=declarator.name)
    number = lowering.number(expr)
    declared = declarator.type and declared_type(
        declarator, Dialect("c", "machine", target), into.typedefs
    )
    if isinstance(declared, Number) and declared.machine:
        number = lowering.converted(number, Conversion(declared.machine))
    value, kind = try_evaluate(number.expr, {}), number.kind
    if isinstance(kind, MachineFloat) and isinstance(value, float):
        value = kind.written(value)
    if isinstance(kind, str) or not is_number(value):
        raise source.error(expr.span, "declaration", f"'{declarator.name}' has no value")
    return literal(value, kind, declarator.name)


def _value_of(source: SourceText, declared: ClosedScalar, into: CtlDeclarations) -> Value:
    """The value that a text gives, which may be a constant or be calculated from some."""
    if (
        isinstance(declared, Number)
        and declared.integral
        and re.search(r"[^\s0-9.,+-]", source.text)
    ):
        return exp.constants_in(_constant(Declarator(source.text, value=source), into))[0]
    return parse_value(source, declared)


def _bound(text: str, place: Place, into: CtlDeclarations) -> str:
    """One end of a range, as a number if it is calculated from constants."""
    if not ((words := words_in(text)) and into.constants.keys() >= {*words}):
        return text
    return show_value(_value_of(SourceText(text, place), Number(), into))


def _written_lengths(declarator: Declarator) -> tuple[str, ...]:
    """The lengths of an array. As in C, its first values may give the only one."""
    if declarator.lengths == ("",) and declarator.value:
        return (str(len(_items(declarator.value.text))),)
    return declarator.lengths


def _items(braces: str) -> list[str]:
    return split_top_level(braces.strip()[1:-1], ",")


def _elements(braces: str, lengths: Sequence[int]) -> Iterator[str]:
    """The texts of the elements in braces, with a blank for each that a short row leaves out."""
    for item in _items(braces):
        row = [*_elements(item, lengths[1:])] if item.startswith("{") else [item]
        yield from row + [""] * (math.prod(lengths[1:]) - len(row)) * item.startswith("{")


def _length(text: str, place: Place, into: CtlDeclarations) -> int:
    length = _value_of(SourceText(text, place), Number(), into) if text else 0
    if not isinstance(length, int) or length < 1:
        raise refusal("declaration", "an array needs a length of 1 or more", place)
    return length


def _initial_values(
    declared: ClosedScalar, source: SourceText | None, lengths: Sequence[int], into: CtlDeclarations
) -> list[Value | None]:
    """The first value of each element: one for all, or as C has them in braces."""
    count = math.prod(lengths)
    if not (source and (text := source.text.strip())):
        return [None] * count
    texts = [*_elements(text, lengths)] if lengths and text[0] in "{[" else [text] * count
    if len(texts) > count:
        raise refusal("declaration", f"there are more than {count} values", source.place)
    values: list[Value | None] = []
    for part in texts:
        if not part:
            values.append(None)
            continue
        if (value := _value_of(replace(source, text=part), declared, into)) not in declared:
            raise refusal(
                "declaration",
                f"{part} is outside {declared}",
                source.place,
                "start it within its range",
            )
        values.append(
            declared.cast(value) if isinstance(declared, Number) and is_number(value) else value
        )
    return values + [None] * (count - len(values))
