"""The unknowns of one function, what defines them, and which facts about them conflict."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from casewright.core.expressions import Const, Expr, Not, Var, constants_in, names_in
from casewright.core.types import Boolean, Scalar, close_texts
from casewright.runtime.deadline import Deadline
from casewright.solve.smt.answers import NoValues
from casewright.solve.smt.scalar import ScalarProblem

_QUERY_SECONDS = 2.0


@dataclass(frozen=True, slots=True, eq=False)
class Fact:
    """Something that holds on the way to a place."""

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


class Theory:
    """Every definition can be met whatever the other unknowns are, so none can cause a conflict."""

    def __init__(self, deadline: Deadline) -> None:
        self._deadline = deadline
        self._types: dict[str, Scalar] = {}
        self._definitions: dict[str, Expr] = {}
        self._premises: dict[str, Premise] = {}
        self._cores: list[list[Fact]] = []
        self._closure = cache(self._closure_of)
        self.undecided = False
        """Whether some question was left open."""

    def unknown(
        self,
        type: Scalar,
        define: Callable[[Var], Expr] | None = None,
        premise: Premise | None = None,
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

    def _names(self, facts: Iterable[Fact]) -> list[str]:
        names = set[str]().union(*map(self._closure, names_in(*(fact.expr for fact in facts))))
        return sorted(names, key=lambda name: int(name[1:]))

    def premises(self, facts: Iterable[Fact]) -> list[Premise]:
        return [*dict.fromkeys(filter(None, map(self._premises.get, self._names(facts))))]

    def core(self, facts: Sequence[Fact]) -> list[Fact] | None:
        """Facts that are proved to conflict, of which none can be spared. None proves nothing."""
        if known := next((core for core in self._cores if set(core) <= set(facts)), None):
            return known
        if not self._impossible(facts):
            return None
        core = list(facts)
        for fact in facts:
            if self._impossible(rest := [other for other in core if other is not fact]):
                core = rest
        self._cores.append(core)
        return core

    def _impossible(self, facts: Sequence[Fact]) -> bool:
        atoms = [e.operand if isinstance(e := fact.expr, Not) else e for fact in facts]
        free = {
            atom for atom in atoms if isinstance(atom, Var) and atom.name not in self._definitions
        }
        if len(free) == len(atoms):
            return False
        names = self._names(facts)
        exprs = [fact.expr for fact in facts]
        exprs += [self._definitions[name] for name in names if name in self._definitions]
        types = {name: self._types[name] for name in names} or {"u": Boolean()}
        problem = ScalarProblem(close_texts(types, constants_in(*exprs)))
        answer = problem.solve(exprs, Deadline(min(_QUERY_SECONDS, self._deadline.remaining)))
        self.undecided |= answer is NoValues.UNKNOWN
        return answer is NoValues.IMPOSSIBLE


def equals(expr: Expr, value: bool) -> Expr:
    if isinstance(expr, Const):
        return Const(expr.value == value)
    return expr if value else expr.operand if isinstance(expr, Not) else Not(expr)
