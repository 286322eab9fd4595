"""Proves that vectors and paths of a function cannot occur, without running it."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from casewright.core.values import listed
from casewright.coverage.paths import Route
from casewright.sources.python.proofs.constraints import (
    Constraint,
    ConstraintSystem,
    code_of,
    equals,
)
from casewright.sources.python.proofs.module_names import ModuleNames
from casewright.sources.python.proofs.symbolic_execution import SymbolicExecution
from casewright.sources.python.syntax.decisions import DecisionSite
from casewright.sources.python.syntax.outline import Function


class PythonProver:
    """The prover for Python. Each `against_` method says why something cannot happen, or None."""

    def __init__(
        self,
        function: Function,
        names: ModuleNames,
        seconds: float,
        preconditions: Sequence[ast.expr],
    ) -> None:
        self._system = ConstraintSystem(seconds)
        self._execution = SymbolicExecution(function, names, self._system, preconditions)
        self._literal = cache(self._condition_is)
        self.against_vector = cache(self._against_vector)

    @property
    def undecided(self) -> bool:
        return self._system.undecided

    @property
    def statements(self) -> Iterable[ast.stmt]:
        return self._execution.reached

    def rests_on_constants(self, node: ast.stmt) -> bool:
        """Whether the proof against a statement would fall if a module's constant were changed."""
        core = self._system.unsat_core(self._execution.reached[node].constraints) or ()
        return any(premise.is_constant for premise in self._system.premises(core))

    def _against_vector(self, site: DecisionSite, vector: str) -> str | None:
        if not (state := self._execution.evaluator.reached.get(site.node)):
            return None
        evaluated = ((index, mark) for index, mark in enumerate(vector) if mark in "TF")
        literals = (self._literal(site, index, mark == "T") for index, mark in evaluated)
        return self._reason([*state.constraints, *literals])

    def _condition_is(self, site: DecisionSite, index: int, value: bool) -> Constraint:
        leaf = site.conditions[index]
        truth = self._execution.evaluator.truths[leaf.node, leaf.link]
        word = str(value).lower()
        return Constraint(equals(truth, value), lambda: f"`{ast.unparse(leaf.expr)}` {word}")

    def against_statement(self, node: ast.stmt) -> str | None:
        return self._reason(self._execution.reached[node].constraints)

    def against_path(self, route: Route) -> str | None:
        first = next((step.node for step, _ in route if step.node), None)
        if not first:
            return None
        return self._reason([*self._execution.reached[first].constraints, *self._choices(route)])

    def _choices(self, route: Route) -> Iterator[Constraint]:
        for step, branch in route:
            if step.node and branch and branch.digit:
                digit = int(branch.digit.strip("()"))
                yield from self._execution.choices.get((step.node, digit), ())

    def _reason(self, constraints: Sequence[Constraint]) -> str | None:
        if not (core := self._system.unsat_core(constraints)):
            return None
        last, *others = (str(constraint) for constraint in reversed(core))
        conflict = f"{last} conflicts with {listed(others)}" if others else f"{last} rules it out"
        premises = [premise.text for premise in self._system.premises(core)]
        return f"{conflict}, given {listed(premises)}" if premises else conflict

    def reaching(self, site: DecisionSite) -> tuple[str, str]:
        """The decision and its path condition, both as Python in terms of the inputs."""
        at_test = self._execution.evaluator.reached.get(site.node)
        state = at_test or self._execution.reached[site.statement]
        decision = at_test.in_inputs(site.node) if at_test else site.node
        return ast.unparse(decision), code_of(state.constraints)
