"""CTL formulas in existential normal form: propositions, not, and, EX, EU and EG."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from casewright.core.expressions import FALSE, TRUE, Expr
from casewright.sources.statecharts.verify.rules import both, negated


@dataclass(frozen=True, slots=True)
class CtlAtom:
    predicate: Expr


@dataclass(frozen=True, slots=True)
class CtlNode:
    operator: Literal["not", "and", "EX", "EU", "EG"]
    operands: tuple[CtlFormula, ...]


CtlFormula = CtlAtom | CtlNode
ALWAYS, NEVER = CtlAtom(TRUE), CtlAtom(FALSE)


def not_(formula: CtlFormula) -> CtlFormula:
    if isinstance(formula, CtlAtom):
        return CtlAtom(negated(formula.predicate))
    return formula.operands[0] if formula.operator == "not" else CtlNode("not", (formula,))


def and_(*parts: CtlFormula) -> CtlFormula:
    atom = CtlAtom(both(*(part.predicate for part in parts if isinstance(part, CtlAtom))))
    nodes = [part for part in parts if isinstance(part, CtlNode)]
    if atom == NEVER or not nodes:
        return atom
    return nodes[0] if atom == ALWAYS and not nodes[1:] else CtlNode("and", (atom, *nodes))


def or_(*parts: CtlFormula) -> CtlFormula:
    return not_(and_(*map(not_, parts)))


def eu(invariant: CtlFormula, goal: CtlFormula) -> CtlFormula:
    return NEVER if goal == NEVER else CtlNode("EU", (invariant, goal))


def ef(goal: CtlFormula) -> CtlFormula:
    return eu(ALWAYS, goal)


def eg(invariant: CtlFormula) -> CtlFormula:
    return CtlNode("EG", (invariant,))


def ef_goal(formula: CtlFormula) -> CtlFormula | None:
    """The operand of the formula if it is an EF, and otherwise None."""
    if isinstance(formula, CtlAtom) or formula.operator != "EU":
        return None
    return formula.operands[1] if formula.operands[0] == ALWAYS else None


def has_eg(formula: CtlFormula) -> bool:
    """Whether a run that shows the formula may have to be endless."""
    if isinstance(formula, CtlAtom):
        return False
    return formula.operator == "EG" or any(map(has_eg, formula.operands))


def predicates_in(formula: CtlFormula) -> Iterator[Expr]:
    if isinstance(formula, CtlAtom):
        yield formula.predicate
    else:
        for operand in formula.operands:
            yield from predicates_in(operand)
