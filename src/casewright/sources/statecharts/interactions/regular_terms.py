"""Regular terms for what is left of an interaction, and their partial derivatives (Antimirov)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeGuard, assert_never

from casewright.model.statecharts.diagrams import Message


@dataclass(frozen=True, slots=True, eq=False)
class Occurrence:
    """One place in the diagram at which the machines have to do something."""

    message: Message
    kind: Literal["arrival", "send", "output"]
    name: str
    sender: str | None
    """The sending machine, if the sender is one; and so for the receiver."""
    receiver: str | None


@dataclass(frozen=True, slots=True)
class Regex:
    operator: Literal["seq", "alt", "par", "loop"]
    parts: tuple[Regex | Occurrence, ...]


DONE, NEVER = Regex("seq", ()), Regex("alt", ())


def sequence(*parts: Regex | Occurrence) -> Regex:
    flat = (item for part in parts for item in (part.parts if _is_sequence(part) else (part,)))
    return Regex("seq", (*flat,))


def _is_sequence(part: Regex | Occurrence) -> TypeGuard[Regex]:
    return isinstance(part, Regex) and part.operator == "seq"


def optional(part: Regex) -> Regex:
    return Regex("alt", (part, DONE))


def is_nullable(term: Regex | Occurrence) -> bool:
    """Whether the term can end here, with no further message."""
    if isinstance(term, Occurrence):
        return False
    quantifier = any if term.operator == "alt" else all
    return term.operator == "loop" or quantifier(map(is_nullable, term.parts))


def derivatives(term: Regex | Occurrence) -> Iterator[tuple[Occurrence, Regex]]:
    """Each occurrence that can come next, with the term that is then left."""
    if isinstance(term, Occurrence):
        yield term, DONE
        return
    for index, part in enumerate(parts := term.parts):
        for occurrence, rest in derivatives(part):
            match term.operator:
                case "seq":
                    yield occurrence, sequence(rest, *parts[index + 1 :])
                case "alt":
                    yield occurrence, rest
                case "par":
                    yield (occurrence, Regex("par", (*parts[:index], rest, *parts[index + 1 :])))
                case "loop":
                    yield occurrence, sequence(rest, term)
                case _:
                    assert_never(term.operator)
        if term.operator == "seq" and not is_nullable(part):
            break


def occurrences_in(term: Regex | Occurrence) -> Iterator[Occurrence]:
    if isinstance(term, Occurrence):
        yield term
    else:
        yield from (occurrence for part in term.parts for occurrence in occurrences_in(part))
