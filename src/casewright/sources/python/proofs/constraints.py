"""The unknowns of one function, their definitions, and which constraints on them conflict."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from casewright.core.expressions import Const, Expr, Not, Var, constants_in, names_in
from casewright.core.types import Boolean, Scalar, close_texts
from casewright.runtime.deadline import WorkAccount
from casewright.solve.smt.answers import NoValues
from casewright.solve.smt.scalar import ScalarProblem

_QUERY_SECONDS = 2.0
Define = Callable[[Var], Expr]


@dataclass(frozen=True, slots=True, eq=False)
class Constraint:
    """One conjunct of a path condition: something that holds on the way to a place."""

    expr: Expr
    words: str | Callable[[], str]
    """For a reason, such as "`a > 0` (line 3) true"."""
    code: Callable[[], str] | None = None
    """As Python, with locals replaced by inputs, if it can be written so."""

    def __str__(self) -> str:
        return self.words if isinstance(self.words, str) else self.words()


class Premise(NamedTuple):
    """What an unknown's type or definition takes on trust."""

    text: str
    is_constant: bool = False


class ConstraintSystem:
    """Unknowns and their definitions, which can always be met and so never cause a conflict."""

    def __init__(self, seconds: float) -> None:
        self._account = WorkAccount(seconds)
        self._types: dict[str, Scalar] = {}
        self._definitions: dict[str, Expr] = {}
        self._premises: dict[str, Premise] = {}
        self._cores: list[list[Constraint]] = []
        self._closure = cache(self._closure_of)
        self.undecided = False
        """Whether some question was left open."""

    def unknown(
        self, type: Scalar, define: Define | None = None, premise: Premise | None = None
    ) -> Var:
        variable = Var(f"u{len(self._types)}")
        self._types[variable.name] = type
        if define:
            self._definitions[variable.name] = define(variable)
        if premise:
            self._premises[variable.name] = premise
        self._closure(variable.name)  # Now, while its parts are known, so that nothing recurses.
        return variable

    def _closure_of(self, name: str) -> frozenset[str]:
        parts = names_in(self._definitions[name]) if name in self._definitions else []
        return frozenset([name]).union(*(self._closure(part) for part in parts if part != name))

    def _names(self, constraints: Iterable[Constraint]) -> list[str]:
        names = set[str]().union(*map(self._closure, names_in(*(c.expr for c in constraints))))
        return sorted(names, key=lambda name: int(name[1:]))

    def premises(self, constraints: Iterable[Constraint]) -> list[Premise]:
        return [*dict.fromkeys(filter(None, map(self._premises.get, self._names(constraints))))]

    def unsat_core(self, constraints: Sequence[Constraint]) -> list[Constraint] | None:
        """A minimal subset that is proved to conflict, or None if no conflict is proved."""
        if known := next((core for core in self._cores if set(core) <= set(constraints)), None):
            return known
        if not self._impossible(constraints):
            return None
        core = list(constraints)
        for constraint in constraints:
            if self._impossible(rest := [other for other in core if other is not constraint]):
                core = rest
        self._cores.append(core)
        return core

    def _impossible(self, constraints: Sequence[Constraint]) -> bool:
        exprs = [constraint.expr for constraint in constraints]
        atoms = [expr.operand if isinstance(expr, Not) else expr for expr in exprs]
        free = {a for a in atoms if isinstance(a, Var) and a.name not in self._definitions}
        if len(free) == len(atoms):
            return False
        names = self._names(constraints)
        exprs += [self._definitions[name] for name in names if name in self._definitions]
        types = {name: self._types[name] for name in names} or {"u": Boolean()}
        problem = ScalarProblem(close_texts(types, constants_in(*exprs)))
        with self._account.drawn(_QUERY_SECONDS) as deadline:
            answer = problem.solve(exprs, deadline)
        self.undecided |= answer is NoValues.UNKNOWN
        return answer is NoValues.IMPOSSIBLE


def code_of(constraints: Iterable[Constraint]) -> str:
    """Their conjunction as Python, without those that cannot be written so."""
    return " and ".join(c.code() for c in constraints if c.code) or "True"


def equals(expr: Expr, value: bool) -> Expr:
    if isinstance(expr, Const):
        return Const(expr.value == value)
    return expr if value else expr.operand if isinstance(expr, Not) else Not(expr)
