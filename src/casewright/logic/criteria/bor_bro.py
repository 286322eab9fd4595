"""BOR and BRO, on the syntax tree (K.-C. Tai).

A constraint gives each condition a truth value or, under BRO, an order of its two sides. Tai has no
rule for `xor` and `iff`; there each side runs through its constraints while the other is held.
"""

from dataclasses import dataclass, replace
from functools import reduce
from typing import assert_never

from casewright.core.evaluate import RELATE
from casewright.core.expressions import Compare, Const, Expr, Gate, Not, children, walk
from casewright.core.formulas import Formula, all_of
from casewright.logic.boolean_structure import ORDERS, Structure
from casewright.logic.faults.mutation import single_faults
from casewright.logic.feasibility.search_space import Feasibility
from casewright.logic.goals import BOOLEANS, EQUIVALENT, Goal, GoalSet, Point

Constraint = tuple[str, ...]
"""For each condition, from left to right: `t`, `f`, `<`, `=` or `>`."""


@dataclass(frozen=True, slots=True)
class ConstraintSets:
    true: list[Constraint]
    false: list[Constraint]

    def negated(self) -> "ConstraintSets":
        return ConstraintSets(self.false, self.true)


def label(constraint: Constraint) -> str:
    return f"({','.join(constraint)})"


def constraint_of(vector: int, structure: Structure, *, relations: bool) -> str:
    """The label of the constraint that a vector meets."""

    def mark(index: int) -> str:
        clause = structure.clauses[index]
        if not (relations and structure.compares_numbers(clause)):
            return "ft"[vector >> index & 1]
        orders = {order: structure.index[replace(clause, relation=order)] for order in ORDERS}
        return next((order for order, atom in orders.items() if vector >> atom & 1), "-")

    return label(tuple(mark(condition.clause) for condition in structure.conditions))


def constraint_sets(expr: Expr, structure: Structure, *, relations: bool) -> ConstraintSets:
    """Tai's constraints for `expr`, by the outcome that they give. `relations` chooses BRO."""
    match expr:
        case Const(value):
            return ConstraintSets([()], []) if value else ConstraintSets([], [()])
        case Not(operand):
            return constraint_sets(operand, structure, relations=relations).negated()
        case Gate(kind, operands):
            parts = [constraint_sets(child, structure, relations=relations) for child in operands]
            match kind:
                case "and":
                    return reduce(_and, parts)
                case "or":
                    return reduce(_and, [part.negated() for part in parts]).negated()
                case "implies":
                    return _and(parts[0], parts[1].negated()).negated()
                case "iff":
                    return _iff(*parts)
                case "xor":
                    return _iff(*parts).negated()
            assert_never(kind)
        case Compare(relation) if relations and structure.compares_numbers(expr):
            holding = [order for order, sign in ORDERS.items() if RELATE[relation](sign, 0)]
            failing = [order for order in ORDERS if order not in holding]
            return ConstraintSets([(order,) for order in holding], [(order,) for order in failing])
    return ConstraintSets([("t",)], [("f",)])


def _onto(left: list[Constraint], right: list[Constraint]) -> list[Constraint]:
    """Tai's onto product: as few pairs as use every element of both, the two first ones first."""
    size = max(len(left), len(right)) if left and right else 0
    return [left[i % len(left)] + right[i % len(right)] for i in range(size)]


def _and(left: ConstraintSets, right: ConstraintSets) -> ConstraintSets:
    # The guarantee needs the two true constraints held here to stand together in the true set.
    held_left, held_right = (left.true or left.false)[0], (right.true or right.false)[0]
    false = [marks + held_right for marks in left.false]
    false += [held_left + marks for marks in right.false]
    return ConstraintSets(_onto(left.true, right.true), list(dict.fromkeys(false)))


def _iff(left: ConstraintSets, right: ConstraintSets) -> ConstraintSets:
    same = _onto(left.true, right.true) + _onto(left.false, right.false)
    return ConstraintSets(same, _onto(left.true, right.false) + _onto(left.false, right.true))


def constraint_goals(space: Feasibility, *, relations: bool) -> GoalSet:
    """The goals of BRO, with `relations`, or else of BOR. A note says which guarantee holds."""
    structure = space.structure
    sets = constraint_sets(structure.decision.predicate, structure, relations=relations)
    goals = [_goal(marks, structure) for marks in dict.fromkeys([*sets.true, *sets.false])]
    faults = "swapped `and` and `or`, missing or extra `not`"
    faults += ", wrong relational operators" if relations else ""
    obstacle = _obstacle(space, goals)
    if obstacle is None:
        return GoalSet(goals, (f"Guarantee: a complete suite detects any mix of {faults}.",))
    for number, fault in enumerate(single_faults(structure, relations=relations), 1):
        point = Point(structure.detects(fault.formula))
        goals.append(Goal(f"m{number}", f"detects {fault.text}", point, fault.about, EQUIVALENT))
    note = f"Guarantee: single faults only ({faults}), because {obstacle}."
    return GoalSet(goals, (note,))


def _obstacle(space: Feasibility, goals: list[Goal]) -> str | None:
    """What keeps Tai's guarantee from holding, or None if it holds."""
    if not space.structure.singular:
        return "a clause occurs more than once"
    gates = [n for n in walk(space.structure.decision.predicate) if isinstance(n, Gate | Not)]
    parts = [part for gate in gates for part in (gate, *children(gate))]
    if any(isinstance(part, Gate) and part.kind not in ("and", "or") for part in parts):
        return "the predicate has connectives other than `and`, `or` and `not`"
    if any(isinstance(part, Const) for part in parts):
        return "the predicate has a constant among its conditions"
    if not all(isinstance(space.find(goal.query), tuple) for goal in goals):
        return "some constraints cannot be met"
    return None


def _goal(constraint: Constraint, structure: Structure) -> Goal:
    literals: list[Formula] = []
    words = []
    for condition, mark in zip(structure.conditions, constraint, strict=True):
        clause = structure.clauses[condition.clause]
        if isinstance(clause, Compare) and mark in ORDERS:
            order = structure.index[Compare(mark, clause.left, clause.right)]
            literals.append(structure.value(order))
            words.append(f"`{structure.names[order]}`")
        else:
            literals.append(structure.literal(condition.clause, mark == "t"))
            words.append(f"`{structure.names[condition.clause]}` {BOOLEANS[mark == 't']}")
    point = Point(all_of(literals), exclusive=True)
    everything = tuple(range(len(structure.clauses)))
    reason = "it gives one clause two different values"
    return Goal(label(constraint), ", ".join(words) or "any case", point, everything, reason)
