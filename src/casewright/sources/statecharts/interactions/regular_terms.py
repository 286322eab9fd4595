"""Regular terms for what is left of an interaction, and their partial derivatives (Antimirov).

Terms have guards, as in Kozen's Kleene algebra with tests.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, product
from typing import Literal, NamedTuple, TypeGuard, assert_never

from casewright.core.expressions import TRUE, Expr
from casewright.core.units.durations import show_duration
from casewright.core.values import Numeric
from casewright.model.statecharts.diagrams import Message
from casewright.runtime.work import spend

_DERIVATIVE, _PART = 3, 0.3
"""Microseconds of work."""


@dataclass(frozen=True, slots=True, eq=False)
class Occurrence:
    """One place in the diagram at which the machines have to do something."""

    message: Message
    kind: Literal["arrival", "send", "output"]
    name: str
    sender: str | None
    """The sending machine, if the sender is one; and so for the receiver."""
    receiver: str | None


class Gap(NamedTuple):
    """The time from one occurrence to the next."""

    seconds: Numeric
    is_exact: bool
    """Otherwise it may be longer, since a message of no machine comes in between."""


@dataclass(frozen=True, slots=True)
class Guard:
    """A condition that has to hold just before the next occurrence, or else at the end."""

    condition: Expr
    """It is over the variables of the step rules."""
    failure: str
    """A clause that says that it does not hold."""
    is_argument: bool = False
    """Whether it is about what the next message carries, and so is read only as that is sent."""
    gap: Gap | None = None
    """If any, this is what it asks, and it has no `condition`."""


def gap_guard(gap: Gap) -> Guard:
    later = f"{'' if gap.is_exact else 'at least '}{show_duration(gap.seconds)} later"
    return Guard(TRUE, f"it cannot be {later}", gap=gap)


@dataclass(frozen=True, slots=True)
class Regex:
    operator: Literal["seq", "alt", "par", "loop", "neg"]
    """A `neg` adds nothing to a run. It marks what must not be able to come there."""
    parts: tuple[Term, ...]


Term = Regex | Occurrence | Guard
Guards = tuple[Guard, ...]
DONE, NEVER = Regex("seq", ()), Regex("alt", ())


class Derivative(NamedTuple):
    """An occurrence that can come next if some guards hold, and the term that is then left."""

    guards: Guards
    occurrence: Occurrence
    rest: Regex


def sequence(*parts: Term) -> Regex:
    flat = (item for part in parts for item in (part.parts if _is_sequence(part) else (part,)))
    return Regex("seq", (*flat,))


def _is_sequence(part: Term) -> TypeGuard[Regex]:
    return isinstance(part, Regex) and part.operator == "seq"


def either(*parts: Term) -> Regex:
    return Regex("alt", parts)


def _together(*groups: Guards) -> Guards:
    """The guards, each once, and with their gaps added up."""
    guards = [*dict.fromkeys(guard for guard in chain(*groups) if not guard.gap)]
    if gaps := [guard.gap for guard in chain(*groups) if guard.gap]:
        whole = Gap(sum(gap.seconds for gap in gaps), all(gap.is_exact for gap in gaps))
        guards.append(gap_guard(whole))
    return (*guards,)


def endings(term: Term) -> list[Guards]:
    """For each way in which the term can end with no further message, the guards on that way."""
    if not isinstance(term, Regex):
        return [(term,)] if isinstance(term, Guard) else []
    if term.operator in ("loop", "neg"):
        return [()]
    ways: list[Guards] = [] if term.operator == "alt" else [()]
    for part in term.parts:
        if term.operator == "alt":
            ways += endings(part)
        elif not (ways := _followed_by(ways, part)):
            break
    return [()] if () in ways else [*dict.fromkeys(ways)]


def _followed_by(ways: list[Guards], part: Term) -> list[Guards]:
    return [*dict.fromkeys(_together(*pair) for pair in product(ways, endings(part)))]


def derivatives(term: Term) -> Iterator[Derivative]:
    """Each occurrence that can come next."""
    if not isinstance(term, Regex):
        yield from [Derivative((), term, DONE)] if isinstance(term, Occurrence) else ()
        return
    passed: list[Guards] = [()]
    for index, part in enumerate(parts := term.parts):
        for before, (guards, occurrence, rest) in product(passed, derivatives(part)):
            spend(_DERIVATIVE + _PART * len(parts))
            match term.operator:
                case "seq":
                    rest = sequence(rest, *parts[index + 1 :])
                case "par":
                    rest = Regex("par", (*parts[:index], rest, *parts[index + 1 :]))
                case "loop":
                    rest = sequence(rest, term)
                case "alt":
                    pass
                case "neg":
                    return
                case _:
                    assert_never(term.operator)
            yield Derivative(_together(before, guards), occurrence, rest)
        if term.operator == "seq" and not (passed := _followed_by(passed, part)):
            break


def leaves(term: Term) -> Iterator[Occurrence | Guard]:
    """The occurrences and guards of a term, less those that it forbids."""
    if not isinstance(term, Regex):
        yield term
    elif term.operator != "neg":
        yield from chain.from_iterable(map(leaves, term.parts))


def occurrences_in(term: Term) -> Iterator[Occurrence]:
    return (leaf for leaf in leaves(term) if isinstance(leaf, Occurrence))


def up_to(term: Term, neg: Regex) -> Regex | None:
    """The runs of the term that go on into what `neg` forbids; None if it is not in the term."""
    if term is neg:
        return sequence(*neg.parts)
    if not isinstance(term, Regex):
        return None
    ways = []
    for index, part in enumerate(term.parts):
        if inside := up_to(part, neg):
            before = {"seq": term.parts[:index], "loop": (term,)}.get(term.operator, ())
            ways.append(sequence(*before, inside))
    return either(*ways) if ways else None
