"""A specification as it is written."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from casewright.core.diagnostics import InputError, Log, Place, Source, Span


class Document:
    """A text of any number of lines, and the log for what is wrong with it."""

    def __init__(self, text: str, place: Place, log: Log) -> None:
        self.text, self._place, self.log = re.sub("\r\n?", "\n", text), place, log
        self._departures: set[str] = set()

    def place(self, span: Span) -> Place:
        line = (self._place.line or 1) + self.text.count("\n", 0, span[0])
        return replace(self._place, line=line, column=span[0] - self.text.rfind("\n", 0, span[0]))

    def quote(self, span: Span) -> str:
        return " ".join(self.text[slice(*span)].split())

    def error(self, span: Span, code: str, message: str, hint: str) -> InputError:
        start = self.text.rfind("\n", 0, span[0]) + 1
        end = self.text.find("\n", start)
        line = Source(self.text[start : end if end >= 0 else None], self.place((start, start)))
        return line.error((span[0] - start, span[1] - start), code, message, hint)

    def warn(self, span: Span, code: str, message: str, hint: str = "") -> None:
        self.log.warn(code, message, self.place(span), hint)

    def depart(self, span: Span, message: str, hint: str = "") -> None:
        """Warn of something that is not SOFL but can be understood, where it first occurs."""
        if message not in self._departures:
            self._departures.add(message)
            self.warn(span, "departure", message, hint)


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """An expression or a type. `form` is an operator, or one of these:

    | form                          | parts                        | value        |
    | literal                       |                              | the value    |
    | name, initial, prose          |                              | the text     |
    | apply                         | callee, *arguments           |              |
    | field                         | owner                        | the field    |
    | set, seq, map, tuple          | *items                       |              |
    | set range, seq range, maplet  | two sides                    |              |
    | binder                        | domain, if one is written    | the variable |
    | forall, exists, exists!       | condition, *binders          |              |
    | comprehension                 | condition, result, *binders  | set or seq   |
    | let                           | bound, body                  | the variable |
    | choose                        | condition, body, binder      |              |
    | if                            | test, then, otherwise        |              |
    | case                          | subject, *arms               |              |
    | arm                           | result, *patterns            |              |
    | set of, seq of, map of        | element; or key and value    |              |
    | product, union, composed      | *types; or *binders          |              |
    """

    form: str
    parts: tuple[Node, ...] = ()
    value: Any = None
    span: Span = (0, 0)

    def walk(self) -> Iterator[Node]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.parts)

    def names(self, form: str = "name") -> set[str]:
        return {node.value for node in self.walk() if node.form == form}


@dataclass(frozen=True, slots=True)
class Declaration:
    """Of a constant, type, store or variable. It has no `body` if that could not be read."""

    name: str
    span: Span
    body: Node | None
    base: Node | None = None
    """The type that a composite inherits from, or that a constant is declared to have."""


@dataclass(frozen=True, slots=True)
class Access:
    store: Declaration
    written: bool


@dataclass(frozen=True, slots=True)
class Clause:
    """A line of a functional scenario form. `others` has no guard."""

    guard: Node | None
    defines: Node
    span: Span


@dataclass(slots=True)
class Routine:
    """A process or a function."""

    name: str
    span: Span
    readable: bool = False
    inputs: list[list[Declaration]] = field(default_factory=list)
    outputs: list[list[Declaration]] = field(default_factory=list)
    accesses: list[Access] = field(default_factory=list)
    locals: list[Declaration] = field(default_factory=list)
    pre: Node | None = None
    post: Node | None = None
    clauses: list[Clause] = field(default_factory=list)
    equal: Node | None = None
    """The process that it is another name for."""
    result: Node | None = None
    body: Node | None = None


@dataclass(slots=True)
class Module:
    name: str
    span: Span
    document: Document
    parent: Node | None = None
    constants: list[Declaration] = field(default_factory=list)
    types: list[Declaration] = field(default_factory=list)
    stores: list[Declaration] = field(default_factory=list)
    invariants: list[Declaration] = field(default_factory=list)
    processes: list[Routine] = field(default_factory=list)
    functions: list[Routine] = field(default_factory=list)
