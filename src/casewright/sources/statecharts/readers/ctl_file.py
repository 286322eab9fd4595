"""The `.ctl` file: the variables, inputs, queues and fairness that a diagram has no place for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from casewright.core.diagnostics import Log, Place, SourceText, refusal
from casewright.core.syntax.declarations import parse_declaration
from casewright.core.syntax.tokens import fold_lookalikes
from casewright.core.types import ClosedScalar
from casewright.core.values import Value
from casewright.formats.cells import parse_value
from casewright.runtime.files import decode, read_bytes
from casewright.sources.statecharts.readers import lines_of

_LONGEST_QUEUE = 64
_COMMENT = re.compile(r"""^(?://|--|'[^']*$).*|("[^"]*"|'[^']*')|#.*""")


@dataclass(frozen=True, slots=True)
class CtlVariable:
    """What a `var` or `input` line says of one name."""

    type: ClosedScalar
    initial: Value | None
    is_input: bool
    place: Place


@dataclass(slots=True)
class CtlDeclarations:
    """The contents of all the `.ctl` files, and of the `--var` options."""

    variables: dict[str, CtlVariable] = field(default_factory=dict)
    queues: dict[str, tuple[int, Place]] = field(default_factory=dict)
    fair: dict[str, Place] = field(default_factory=dict)
    properties: list[SourceText] = field(default_factory=list)
    """The lines that declare nothing, which are left for the parser of properties."""


def read_declarations(
    paths: Sequence[Path], options: Sequence[str], encoding: str | None, log: Log
) -> CtlDeclarations:
    """Reads `.ctl` files and the `--var` values in `options`. A bad line is logged and skipped."""
    declarations = CtlDeclarations()
    lines = [(Place("--var", number), f"var {text}") for number, text in enumerate(options, 1)]
    for path in dict.fromkeys(paths):
        with log.catching():
            place = Place(str(path))
            lines += lines_of(decode(read_bytes(path, log), place, encoding, log), place)
    for place, raw in lines:
        with log.catching():
            if text := _COMMENT.sub(r"\1", fold_lookalikes(raw)).strip().rstrip(";"):
                _read_line(SourceText(text, place), declarations)
    return declarations


def _read_line(line: SourceText, into: CtlDeclarations) -> None:
    word, rest = (*line.text.split(None, 1), "")[:2]
    match word.lower():
        case "var" | "input" as keyword:
            _read_variable(line, len(line.text) - len(rest), into, is_input=keyword == "input")
        case "queue":
            match = re.fullmatch(r"(.+?)[\s:=]+([0-9]{1,9})", rest)
            if not match or not 1 <= int(match[2]) <= _LONGEST_QUEUE:
                message = f"a queue needs a machine, and a length from 1 to {_LONGEST_QUEUE}"
                raise refusal("declaration", message, line.place, "write queue Pump 4")
            into.queues[match[1]] = int(match[2]), line.place
        case "fair":
            into.fair |= dict.fromkeys(filter(None, map(str.strip, rest.split(","))), line.place)
        case _:
            into.properties.append(line)


def _read_variable(line: SourceText, start: int, into: CtlDeclarations, *, is_input: bool) -> None:
    declaration, _, value = re.sub(":=", " =", line.text[start:]).partition("=")
    place = replace(line.place, column=(line.place.column or 1) + start)
    for name, declared in parse_declaration(SourceText(declaration, place)).items():
        if first := into.variables.get(name):
            message = f"'{name}' is already declared at {first.place}"
            raise refusal("duplicate", message, place, "keep one")
        if not isinstance(declared, ClosedScalar):
            message = f"'{name}' cannot be any {declared}"
            raise refusal("declaration", message, place, "list its values, as in {A, B}")
        initial = _initial_value(declared, value, place)
        into.variables[name] = CtlVariable(declared, initial, is_input, line.place)


def _initial_value(declared: ClosedScalar, value: str, place: Place) -> Value | None:
    """The initial value of a variable, if the declaration gives one."""
    initial = parse_value(SourceText(value.strip(), place), declared) if value.strip() else None
    if initial is not None and initial not in declared:
        message = f"{value.strip()} is outside {declared}"
        raise refusal("declaration", message, place, "start it within its range")
    return initial
