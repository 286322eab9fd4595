"""CTL in its smallest form: predicates, not, and, EX, EU and EG."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from casewright.core.expressions import FALSE, TRUE, Expr
from casewright.sources.statecharts.verify.rules import both, negated


@dataclass(frozen=True, slots=True)
class Atom:
    predicate: Expr


@dataclass(frozen=True, slots=True)
class Node:
    operator: Literal["not", "and", "EX", "EU", "EG"]
    operands: tuple[Formula, ...]


Formula = Atom | Node
ALWAYS, NEVER = Atom(TRUE), Atom(FALSE)


def no(formula: Formula) -> Formula:
    if isinstance(formula, Atom):
        return Atom(negated(formula.predicate))
    return formula.operands[0] if formula.operator == "not" else Node("not", (formula,))


def every(*parts: Formula) -> Formula:
    atom = Atom(both(*(part.predicate for part in parts if isinstance(part, Atom))))
    nodes = [part for part in parts if isinstance(part, Node)]
    if atom == NEVER or not nodes:
        return atom
    return nodes[0] if atom == ALWAYS and not nodes[1:] else Node("and", (atom, *nodes))


def some(*parts: Formula) -> Formula:
    return no(every(*map(no, parts)))


def until(way: Formula, goal: Formula) -> Formula:
    return NEVER if goal == NEVER else Node("EU", (way, goal))


def possibly(goal: Formula) -> Formula:
    return until(ALWAYS, goal)


def forever(way: Formula) -> Formula:
    return Node("EG", (way,))


def goal_of(formula: Formula) -> Formula | None:
    """What is to be reached, if the formula is an EF."""
    is_until = isinstance(formula, Node) and formula.operator == "EU"
    return formula.operands[1] if is_until and formula.operands[0] == ALWAYS else None  # type: ignore[union-attr]


def predicates_in(formula: Formula) -> Iterator[Expr]:
    if isinstance(formula, Atom):
        yield formula.predicate
    else:
        yield from (each for operand in formula.operands for each in predicates_in(operand))
