"""What is left of a sequence diagram, as a regular term. Its derivatives are Antimirov's."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeGuard

from casewright.model.statecharts.diagrams import Message


@dataclass(frozen=True, slots=True, eq=False)
class Line:
    """One place in the diagram at which the machines have to do something."""

    message: Message
    kind: Literal["arrival", "send", "output"]
    name: str
    sender: str | None
    """The machine, if it is one; and so for the receiver."""
    receiver: str | None


@dataclass(frozen=True, slots=True)
class Term:
    operator: Literal["seq", "alt", "par", "loop"]
    parts: tuple[Term | Line, ...]


DONE, NEVER = Term("seq", ()), Term("alt", ())


def sequence(*parts: Term | Line) -> Term:
    flat = (e for own in parts for e in (own.parts if _is_sequence(own) else (own,)))
    return Term("seq", (*flat,))


def _is_sequence(part: Term | Line) -> TypeGuard[Term]:
    return isinstance(part, Term) and part.operator == "seq"


def optional(part: Term) -> Term:
    return Term("alt", (part, DONE))


def may_end(term: Term | Line) -> bool:
    if isinstance(term, Line):
        return False
    some = any if term.operator == "alt" else all
    return term.operator == "loop" or some(map(may_end, term.parts))


def onward(term: Term | Line) -> Iterator[tuple[Line, Term]]:
    """Each line that can come next, with what is then left."""
    if isinstance(term, Line):
        yield term, DONE
        return
    for at, part in enumerate(parts := term.parts):
        for line, rest in onward(part):
            match term.operator:
                case "seq":
                    yield line, sequence(rest, *parts[at + 1 :])
                case "alt":
                    yield line, rest
                case "par":
                    yield line, Term("par", (*parts[:at], rest, *parts[at + 1 :]))
                case "loop":
                    yield line, sequence(rest, term)
        if term.operator == "seq" and not may_end(part):
            break


def lines_in(term: Term | Line) -> Iterator[Line]:
    if isinstance(term, Line):
        yield term
    else:
        yield from (line for part in term.parts for line in lines_in(part))
