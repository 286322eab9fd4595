"""Satisfiability of formulas over several vectors at once."""

from collections.abc import Iterable, Sequence
from typing import assert_never

from casewright.core.formulas import Cube, Formula, fold
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend

_QUERY, _CLAUSE, _PROPAGATION, _CONFLICT, _VALUE = 10, 2, 0.15, 10, 0.03
"""What each costs, in microseconds."""
_PLAIN_PROPAGATION = 0.03
"""The cost in a query without conflicts, which has few clauses to visit."""
_STRETCH = 50_000
"""The work between two checks of the deadline."""


class SatSolver:
    """A set of clauses. A literal is a variable's number, negative for its negation."""

    def __init__(self) -> None:
        from pysat.solvers import Glucose4

        self._solver = Glucose4()
        self._count = self._new_clauses = self._propagations = self._conflicts = 0
        self._model: list[int] = []

    def variable(self) -> int:
        self._count += 1
        return self._count

    def require(self, *literals: int) -> None:
        """Add the clause that at least one of `literals` holds."""
        self._new_clauses += 1
        self._solver.add_clause(literals)

    def solve(self, assumed: Sequence[int], deadline: Deadline) -> bool | None:
        """Whether the clauses and `assumed` can hold together; None if the time ran out."""
        while not deadline.passed:
            answer = self.solve_within(assumed, min(deadline.work_left, _STRETCH))
            if answer is not None:
                return answer
        return None

    def solve_within(self, assumed: Sequence[int], work: float) -> bool | None:
        """Like `solve`, but gives up after about so much work."""
        self._solver.prop_budget(int(min(work / _PROPAGATION + 1, 2**31 - 1)))
        answer: bool | None = self._solver.solve_limited(assumed)
        if answer:
            spend(_VALUE * self._count)
            self._model = self._solver.get_model()
        counts = self._solver.accum_stats()
        conflicts = counts["conflicts"] - self._conflicts
        cost = _PLAIN_PROPAGATION if answer is not None and not conflicts else _PROPAGATION
        searching = cost * (counts["propagations"] - self._propagations) + _CONFLICT * conflicts
        spend(_QUERY + _CLAUSE * self._new_clauses + searching)
        self._propagations, self._conflicts = counts["propagations"], counts["conflicts"]
        self._new_clauses = 0
        return answer

    def holds(self, literal: int) -> bool:
        """The value of `literal` in the last solution."""
        variable = abs(literal)
        return (variable <= len(self._model) and self._model[variable - 1] > 0) == (literal > 0)

    def core(self) -> set[int]:
        """Assumed literals that were enough for the last refutation."""
        return set(self._solver.get_core() or ())


class SatVector:
    """One unknown vector. Formulas about it become literals by Tseitin's encoding."""

    def __init__(self, solver: SatSolver, width: int) -> None:
        self._solver = solver
        self.atoms = [solver.variable() for _ in range(width)]
        self._literals: dict[Formula, int] = {}

    def literal(self, formula: Formula) -> int:
        """A literal that is true exactly where `formula` holds of this vector."""
        return fold(formula, self._define, self._literals)

    def literals(self, cube: Cube) -> Iterable[int]:
        return (self.atoms[i] if value else -self.atoms[i] for i, value in cube.literals())

    def vector(self) -> int:
        """The truth values of the atoms in the last solution."""
        return sum(self._solver.holds(atom) << index for index, atom in enumerate(self.atoms))

    def _define(self, node: Formula, operands: list[int]) -> int:
        require = self._solver.require
        match node.operation:
            case "atom":
                return self.atoms[node.index]
            case "not":
                return -operands[0]
            case "and":
                require(gate := self._solver.variable(), *(-operand for operand in operands))
                for operand in operands:
                    require(-gate, operand)
            case "xor":
                gate, (a, b) = self._solver.variable(), operands
                for clause in ((-gate, a, b), (-gate, -a, -b), (gate, -a, b), (gate, a, -b)):
                    require(*clause)
            case _:
                assert_never(node.operation)
        return gate
