"""The `.ctl` file: the variables, inputs, queues and fairness that a diagram has no place for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from casewright.core.diagnostics import Log, Place, Source, refusal
from casewright.core.syntax.declarations import parse_declaration
from casewright.core.syntax.tokens import fold
from casewright.core.types import String, Type
from casewright.core.values import Value
from casewright.formats.cells import parse_value
from casewright.runtime.files import decode, read_bytes
from casewright.sources.statecharts.readers import lines_of

_LONGEST_QUEUE = 64


@dataclass(frozen=True, slots=True)
class Declared:
    type: Type
    initial: Value | None
    is_input: bool
    place: Place


@dataclass(slots=True)
class Declarations:
    variables: dict[str, Declared] = field(default_factory=dict)
    queues: dict[str, tuple[int, Place]] = field(default_factory=dict)
    fair: dict[str, Place] = field(default_factory=dict)
    properties: list[Source] = field(default_factory=list)
    """Every other line."""


def read_declarations(
    paths: Sequence[Path], options: Sequence[str], encoding: str | None, log: Log
) -> Declarations:
    """`options` are those of `--var`."""
    found = Declarations()
    lines = [(Place("--var", n), f"var {text}") for n, text in enumerate(options, 1)]
    for path in dict.fromkeys(paths):
        with log.catching():
            lines += lines_of(
                decode(read_bytes(path, log), place := Place(str(path)), encoding, log), place
            )
    for place, raw in lines:
        with log.catching():
            if (
                text := re.sub(r"""^(?://|--|'[^']*$).*|("[^"]*"|'[^']*')|#.*""", r"\1", fold(raw))
                .strip()
                .rstrip(";")
            ):
                _read(Source(text, place), found)
    return found


def _read(line: Source, found: Declarations) -> None:
    word, rest = (*line.text.split(None, 1), "")[:2]
    match word.lower():
        case "var" | "input":
            _variable(line, len(line.text) - len(rest), found, is_input=word.lower() == "input")
        case "queue":
            if (
                not (match := re.fullmatch(r"(.+?)[\s:=]+([0-9]{1,9})", rest))
                or not 1 <= int(match[2]) <= _LONGEST_QUEUE
            ):
                message = f"a queue needs a machine, and a length from 1 to {_LONGEST_QUEUE}"
                raise refusal("declaration", message, line.place, "write queue Pump 4")
            found.queues[match[1]] = int(match[2]), line.place
        case "fair":
            found.fair |= dict.fromkeys(filter(None, map(str.strip, rest.split(","))), line.place)
        case _:
            found.properties.append(line)


def _variable(line: Source, start: int, found: Declarations, *, is_input: bool) -> None:
    declaration, _, value = re.sub(":=", " =", line.text[start:]).partition("=")
    place = replace(line.place, column=(line.place.column or 1) + start)
    for name, declared in parse_declaration(Source(declaration, place)).items():
        if first := found.variables.get(name):
            message = f"'{name}' is already declared at {first.place}"
            raise refusal("duplicate", message, place, "keep one")
        initial = _initial(name, declared, value, place)
        found.variables[name] = Declared(declared, initial, is_input, line.place)


def _initial(name: str, declared: Type, value: str, place: Place) -> Value | None:
    """The first value of a variable, if the declaration gives one."""
    if isinstance(declared, String):
        raise refusal(
            "declaration", f"'{name}' cannot be any string", place, "list its values, as in {A, B}"
        )
    initial = parse_value(Source(value.strip(), place), declared) if value.strip() else None
    if initial is not None and initial not in declared:
        raise refusal(
            "declaration",
            f"{value.strip()} is outside {declared}",
            place,
            "start it within its range",
        )
    return initial
