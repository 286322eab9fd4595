"""Proves that vectors and paths of a function cannot occur, without running it."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from casewright.core.values import listed
from casewright.coverage.paths import Route
from casewright.runtime.deadline import Deadline
from casewright.sources.python.decisions import DecisionSite
from casewright.sources.python.outline import Function
from casewright.sources.python.proofs.codebase import Codebase
from casewright.sources.python.proofs.constraints import Fact, Theory, equals
from casewright.sources.python.proofs.module_names import Names
from casewright.sources.python.proofs.symbolic_execution import Execution

__all__ = ["Codebase", "Names", "Prover"]


class Prover:
    """Each `against_` method gives the reason why something cannot happen, or None for no proof."""

    def __init__(
        self,
        function: Function,
        names: Names,
        seconds: float,
        preconditions: Sequence[ast.expr] = (),
    ) -> None:
        self._theory = Theory(Deadline(seconds))
        self._run = Execution(function, names, self._theory, preconditions)
        self._literal = cache(self._condition_is)
        self.against_vector = cache(self._against_vector)

    @property
    def undecided(self) -> bool:
        return self._theory.undecided

    @property
    def statements(self) -> Iterable[ast.stmt]:
        return self._run.reached

    def rests_on_constants(self, node: ast.stmt) -> bool:
        """Whether the proof against a statement would fall if a module's constant were changed."""
        core = self._theory.core(self._run.reached[node].facts) or ()
        return any(premise.is_constant for premise in self._theory.premises(core))

    def _against_vector(self, site: DecisionSite, vector: str) -> str | None:
        if not (state := self._run.evaluator.reached.get(site.node)):
            return None
        literals = (
            self._literal(site, at, mark == "T") for at, mark in enumerate(vector) if mark in "TF"
        )
        return self._reason([*state.facts, *literals])

    def _condition_is(self, site: DecisionSite, at: int, value: bool) -> Fact:
        leaf = site.conditions[at]
        truth = self._run.evaluator.truths[leaf.node, leaf.link]
        return Fact(
            equals(truth, value), lambda: f"`{ast.unparse(leaf.expr)}` {str(value).lower()}"
        )

    def against_statement(self, node: ast.stmt) -> str | None:
        return self._reason(self._run.reached[node].facts)

    def against_path(self, route: Route) -> str | None:
        first = next((step.node for step, _ in route if step.node), None)
        return (
            self._reason([*self._run.reached[first].facts, *self._choices(route)])
            if first
            else None
        )

    def _choices(self, route: Route) -> Iterator[Fact]:
        for step, branch in route:
            if step.node and branch and branch.digit:
                yield from self._run.choices.get((step.node, int(branch.digit.strip("()"))), ())

    def _reason(self, facts: Sequence[Fact]) -> str | None:
        if not (core := self._theory.core(facts)):
            return None
        last, *others = (str(fact) for fact in reversed(core))
        conflict = f"{last} conflicts with {listed(others)}" if others else f"{last} rules it out"
        premises = [premise.text for premise in self._theory.premises(core)]
        return f"{conflict}, given {listed(premises)}" if premises else conflict

    def reaching(self, site: DecisionSite) -> tuple[str, str]:
        """The decision, and the condition under which it is reached, in terms of the inputs."""
        own = self._run.evaluator.reached.get(site.node)
        state = own or self._run.reached[site.statement]
        reached = " and ".join(fact.code() for fact in state.facts if fact.code)
        return ast.unparse(own.rewritten(site.node) if own else site.node), reached or "True"
