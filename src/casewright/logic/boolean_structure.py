"""The Boolean structure of a decision: its clauses and conditions, as formulas over atoms."""

import copy
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, TypeGuard, assert_never

from casewright.core.definedness import has_value, total
from casewright.core.evaluate import RELATE, evaluate
from casewright.core.expressions import (
    TRUE,
    Compare,
    Const,
    Expr,
    Gate,
    Member,
    Not,
    Relation,
    conditions_in,
    constants_in,
    names_in,
    walk,
)
from casewright.core.formulas import ALWAYS, NEVER, Formula, all_of, any_of, atom, restrict, union
from casewright.core.machine.numbers import MachineFloat
from casewright.core.machine.readings import is_float
from casewright.core.typecheck.inference import NUMBERS, kind_of_type
from casewright.core.types import Number
from casewright.core.values import Inputs, is_number
from casewright.logic.factors import Factor
from casewright.model.decisions import Decision

ORDERS: dict[Relation, int] = {"<": -1, "=": 0, ">": 1}
"""The three ways in which two numbers can stand, with the sign of their difference."""


class Condition(NamedTuple):
    """One occurrence of a clause."""

    id: str
    text: str
    clause: int
    position: int
    evaluated: Formula
    """Where short-circuit evaluation reaches it."""


class Structure:
    """Numbers the atoms of a decision. Its clauses come first, in order of appearance.

    An atom is false where it has no value. With `orders`, each comparison of numbers also gets
    atoms for `<`, `=` and `>`. `extra_atoms` follow, and the levels of `factors` come last.
    """

    def __init__(
        self,
        decision: Decision,
        *,
        orders: bool = False,
        extra_atoms: Iterable[Expr] = (),
        factors: Sequence[Factor] = (),
    ) -> None:
        self.decision, self.factors = decision, factors
        self._types = decision.types
        self._occurrences = conditions_in(decision.predicate)
        self.index: dict[Expr, int] = {}
        self._clause_at = self._numbered(self._occurrences)
        """The number of the clause of each occurrence."""
        self.clauses = [*self.index]
        domains = [*map(has_value, self.clauses)]
        defined = self._numbered(expr for expr in domains if expr is not TRUE and expr != TRUE)
        numeric = [clause for clause in self.clauses if orders and self.compares_numbers(clause)]
        ordered = [replace(clause, relation=order) for clause in numeric for order in ORDERS]
        self._numbered([*ordered, *extra_atoms])
        self.own_atoms = [*self.index]
        """The atoms that it has without its factors."""
        self.levels = self._numbered(level.atom for factor in factors for level in factor.levels)
        """The atom of each level."""
        atoms = [*self.index]
        domains += map(has_value, atoms[len(domains) :])
        self.names = [decision.show(atom) for atom in atoms]
        self.atoms = [a if d is TRUE else total(a) for a, d in zip(atoms, domains, strict=True)]
        self.all_defined = union([1 << i for i in defined if i >= len(self.clauses)])
        """The atoms, other than clauses, that say that a clause has a value."""
        partial = [(i, d) for i, d in enumerate(domains) if d is not TRUE and d != TRUE]
        self._partial = [(i, self.index[d]) for i, d in partial if d in self.index]
        self._values = [atom(i) for i in range(len(atoms))]
        self._negations = [~value for value in self._values]
        self._formulas = {
            id(expr): (expr, self._values[clause])
            for expr, clause in zip(self._occurrences, self._clause_at, strict=True)
        }
        self.outcome = self.formula(decision.predicate)

    def _numbered(self, atoms: Iterable[Expr]) -> list[int]:
        """The number of each atom. One that is new gets the next."""
        return [self.index.setdefault(expr, len(self.index)) for expr in atoms]

    def with_usual_values(self) -> "Structure":
        """The same atoms, over variables that lack the values that cases avoid."""
        variables = (variable.with_usual_values() for variable in self.decision.variables)
        narrowed = copy.copy(self)
        narrowed.decision = replace(self.decision, variables=tuple(variables))
        return narrowed

    def without_factors(self) -> "Structure":
        return Structure(self.decision, extra_atoms=self.own_atoms)

    @property
    def singular(self) -> bool:
        """Whether no clause occurs twice."""
        return len(self._occurrences) == len(self.clauses)

    @cached_property
    def numeric(self) -> int:
        """The set of the clauses that are about numbers."""
        return sum([1 << i for i, clause in enumerate(self.clauses) if self.is_numeric(clause)])

    def is_numeric(self, clause: Expr) -> bool:
        if isinstance(clause, Compare) and clause.numeric is not None:
            return clause.numeric
        return isinstance(clause, Compare | Member) and (
            any(map(is_number, constants_in(clause)))
            or any(kind_of_type(self._types[name]) in NUMBERS for name in names_in(clause))
        )

    def compares_numbers(self, clause: Expr) -> TypeGuard[Compare]:
        return isinstance(clause, Compare) and self.is_numeric(clause)

    def vector(self, inputs: Inputs) -> int:
        """The truth values of the atoms for `inputs`, with bit i for atom i."""
        return sum([1 << i for i, expr in enumerate(self.atoms) if evaluate(expr, inputs)])

    def value(self, clause: int) -> Formula:
        return self._values[clause]

    def values(self, clause: int) -> tuple[Formula, Formula]:
        """The formulas for the clause being true, and for its not being true."""
        return self._values[clause], self._negations[clause]

    def literal(self, clause: int, value: bool) -> Formula:
        """The formula for a clause having this value, which it has not where it divides by zero."""
        defined = has_value(self.clauses[clause])
        if value or defined == TRUE:
            return self._values[clause].equals(value)
        return ~self._values[clause] & self._values[self.index[defined]]

    def paired(self, condition: Condition) -> Formula:
        """Where a case can be half of a condition's independence pair."""
        return condition.evaluated

    def determines(self, clause: int) -> Formula:
        """The formula for a clause determining the outcome: flipping it alone flips that."""
        return restrict(self.outcome, clause, True) ^ restrict(self.outcome, clause, False)

    def detects(self, mutant: Formula) -> Formula:
        """The formula for a mutant having another outcome, or none without dividing by zero."""
        ways = [mutant ^ self.outcome]
        for clause, defined in self._partial:
            needed = restrict(mutant, clause, True) ^ restrict(mutant, clause, False)
            ways.append(needed & ~self._values[defined])
        return any_of(ways) if self._partial else ways[0]

    def formula(self, expr: Expr) -> Formula:
        """The predicate, a part of it, or a mutant of either, as a formula over the atoms."""
        # Keyed by identity, since a mutant shares most of its nodes; the entry keeps `expr` alive.
        if id(expr) not in self._formulas:
            self._formulas[id(expr)] = expr, self._translate(expr)
        return self._formulas[id(expr)][1]

    def _translate(self, expr: Expr) -> Formula:
        if isinstance(expr, Gate) and expr.kind not in ("xor", "iff"):
            return all_of(self._non_controlling(expr)).equals(expr.kind == "and")
        match expr:
            case Const(value):
                return ALWAYS.equals(bool(value))
            case Not(operand):
                return ~self.formula(operand)
            case Gate("xor" | "iff" as kind, (left, right)):
                return (self.formula(left) ^ self.formula(right)).equals(kind == "xor")
            case Compare("!=") if expr not in self.index and self.has_float(expr):
                defined = has_value(expr)  # NaN is neither less nor greater, but it is unequal.
                unequal = ~self._values[self.index[replace(expr, relation="=")]]
                return unequal if defined == TRUE else unequal & self._values[self.index[defined]]
            case Compare(relation, left, right) if expr not in self.index:
                holding = (order for order, sign in ORDERS.items() if RELATE[relation](sign, 0))
                return any_of(self._values[self.index[Compare(o, left, right)]] for o in holding)
            case _:
                return self._values[self.index[expr]]

    def has_float(self, clause: Expr) -> bool:
        types = (self._types[name] for name in names_in(clause))
        formats = (declared.machine for declared in types if isinstance(declared, Number))
        return MachineFloat in map(type, formats) or any(map(is_float, walk(clause)))

    def _non_controlling(self, gate: Gate) -> list[Formula]:
        """For each operand, where it leaves the gate's value to the operands after it."""
        if gate.kind in ("xor", "iff"):
            return [ALWAYS, ALWAYS]
        return [*map(Formula.equals, map(self.formula, gate.operands), non_controlling(gate))]

    @cached_property
    def conditions(self) -> Sequence[Condition]:
        return self._conditions()

    def _conditions(self) -> Sequence[Condition]:
        conditions: list[Condition] = []
        totals, seen = Counter(self._clause_at), [0] * len(self.clauses)
        for position, evaluated in enumerate(self._reached(self.decision.predicate, ALWAYS)):
            seen[clause := self._clause_at[position]] += 1
            which = f" (occurrence {seen[clause]})" if totals[clause] > 1 else ""
            name = f"`{self.names[clause]}`{which}"
            conditions.append(Condition(f"c{position + 1}", name, clause, position, evaluated))
        return conditions

    def unmasked(self, condition: Condition) -> Formula:
        """Where it is evaluated, and no later operand decides an enclosing gate in its place."""
        return self._unmasked[condition.position]

    @cached_property
    def _unmasked(self) -> Sequence[Formula]:
        return self._reached(self.decision.predicate, ALWAYS, unmasked=True)

    def _reached(self, expr: Expr, where: Formula, *, unmasked: bool = False) -> list[Formula]:
        """For each condition in `expr`, where it is evaluated, and if so asked is not masked."""
        if isinstance(expr, Not):
            return self._reached(expr.operand, where, unmasked=unmasked)
        if not isinstance(expr, Gate):
            return [] if isinstance(expr, Const) else [where]
        on, formulas = self._non_controlling(expr), []
        for index, operand in enumerate(expr.operands):
            reached = all_of(on[:index]) if index else ALWAYS
            if unmasked:
                inner = all_of((where, reached, ~on[index] | all_of(on[index + 1 :])))
            else:
                inner = where & reached
            formulas += self._reached(operand, inner, unmasked=unmasked)
        return formulas

    @cached_property
    def deciding(self) -> Sequence[Formula]:
        """For each condition, where it alone decides the outcome, even over those it skips."""
        return [*self._deciding(self.decision.predicate, ALWAYS)]

    def _deciding(self, expr: Expr, where: Formula) -> Iterator[Formula]:
        match expr:
            case Const():
                pass
            case Not(operand):
                yield from self._deciding(operand, where)
            case Gate("xor" | "iff", operands):
                yield from (formula for each in operands for formula in self._deciding(each, where))
            case Gate(_, operands):
                idle = [*map(Formula.equals, map(self.formula, operands), non_controlling(expr))]
                guarded = [
                    leaves | self._undefined(each)
                    for leaves, each in zip(idle, operands, strict=True)
                ]
                for at, operand in enumerate(operands):
                    yield from self._deciding(
                        operand, all_of([where, *idle[:at], *guarded[at + 1 :]])
                    )
            case _:
                yield where

    def _undefined(self, expr: Expr) -> Formula:
        """Where a later operand has no value, so that an earlier one matters as its guard."""
        needs = [need for need in map(has_value, conditions_in(expr)) if need != TRUE]
        return any_of(~self.value(self.index[need]) for need in needs) if needs else NEVER

    @cached_property
    def clause_ids(self) -> Sequence[str]:
        """The id of each clause, which is that of its first occurrence."""
        first = {condition.clause: condition.id for condition in reversed(self.conditions)}
        return [first[clause] for clause in range(len(self.clauses))]


def non_controlling(gate: Gate) -> list[bool]:
    """For each operand, a value at which it lets the other operands decide the gate."""
    match gate.kind:
        case "implies":
            return [True, False]
        case "and" | "iff" | "or" | "xor":
            return [gate.kind in ("and", "iff")] * len(gate.operands)
    assert_never(gate.kind)
