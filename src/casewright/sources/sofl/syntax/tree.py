"""The syntax tree: a specification as it is written."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from casewright.core.diagnostics import InputError, Log, Place, SourceText, Span


class SoflDocument:
    """A text of any number of lines, and the log for what is wrong with it."""

    def __init__(self, text: str, place: Place, log: Log) -> None:
        self.text, self._place, self.log = re.sub("\r\n?", "\n", text), place, log
        self._departures: set[str] = set()

    def place(self, span: Span) -> Place:
        line = (self._place.line or 1) + self.text.count("\n", 0, span[0])
        return replace(self._place, line=line, column=span[0] - self.text.rfind("\n", 0, span[0]))

    def quote(self, span: Span) -> str:
        """The text of a span, with its white space collapsed."""
        return " ".join(self.text[slice(*span)].split())

    def error(self, span: Span, code: str, message: str, hint: str) -> InputError:
        start = self.text.rfind("\n", 0, span[0]) + 1
        end = self.text.find("\n", start)
        line = SourceText(self.text[start : end if end >= 0 else None], self.place((start, start)))
        return line.error((span[0] - start, span[1] - start), code, message, hint)

    def warn(self, span: Span, code: str, message: str, hint: str = "") -> None:
        self.log.warn(code, message, self.place(span), hint)

    def depart(self, span: Span, message: str, hint: str = "") -> None:
        """Warn of something that is not SOFL but can be understood, where it first occurs."""
        if message not in self._departures:
            self._departures.add(message)
            self.warn(span, "departure", message, hint)


@dataclass(frozen=True, slots=True, eq=False)
class SoflNode:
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
    parts: tuple[SoflNode, ...] = ()
    value: Any = None
    span: Span = (0, 0)

    def walk(self) -> Iterator[SoflNode]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.parts)

    def names(self, form: str = "name") -> set[str]:
        """The values of all nodes of one form in the tree: by default, the names that it uses."""
        return {node.value for node in self.walk() if node.form == form}


@dataclass(frozen=True, slots=True)
class Declaration:
    """A declared constant, type, store or variable. It has no `body` if that could not be read."""

    name: str
    span: Span
    body: SoflNode | None
    base: SoflNode | None = None
    """The type that a composite inherits from, or that a constant is declared to have."""


@dataclass(frozen=True, slots=True)
class Access:
    """A store that a process lists after `ext`, with `rd` or `wr`."""

    store: Declaration
    written: bool


@dataclass(frozen=True, slots=True)
class FsfLine:
    """A line of a functional scenario form. `others` has no guard."""

    guard: SoflNode | None
    defines: SoflNode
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
    pre: SoflNode | None = None
    post: SoflNode | None = None
    fsf_lines: list[FsfLine] = field(default_factory=list)
    equal: SoflNode | None = None
    """The process that it is another name for."""
    result: SoflNode | None = None
    body: SoflNode | None = None


@dataclass(slots=True)
class SoflModule:
    name: str
    span: Span
    document: SoflDocument
    parent: SoflNode | None = None
    constants: list[Declaration] = field(default_factory=list)
    types: list[Declaration] = field(default_factory=list)
    stores: list[Declaration] = field(default_factory=list)
    invariants: list[Declaration] = field(default_factory=list)
    processes: list[Routine] = field(default_factory=list)
    functions: list[Routine] = field(default_factory=list)
