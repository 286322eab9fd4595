"""Solves for inputs of one process that make given facts true, or says why there are none."""

from collections.abc import Mapping, Sequence

from casewright.core.definedness import holds
from casewright.core.expressions import Expr, conjunction, conjuncts
from casewright.core.formulas import Cube
from casewright.core.types import Type, Variable
from casewright.core.values import Inputs, listed
from casewright.logic.feasibility.infeasibility_reasons import premises
from casewright.logic.theory_solvers import Component
from casewright.model.decisions import Assumption
from casewright.model.processes import Process, plain_name
from casewright.runtime.deadline import Deadline
from casewright.solve.smt import Inconclusive, IntegerFirstProblem, Sat, Unsat

Answer = Sat | Unsat | Inconclusive


class InputSolver:
    """The solver for one process. Each answer meets `assumptions`, and gives `more` values too."""

    def __init__(
        self,
        process: Process,
        assumptions: Sequence[Assumption],
        more: Mapping[str, Type] | None = None,
    ) -> None:
        self.process, self._assumptions = process, (*assumptions,)
        self._types = {**process.decision.types, **(more or {})}
        self._facts = [assumption.expr for assumption in assumptions]
        written = [part for s in process.scenarios for part in (s.guard, s.defines)]
        minor = [assumption.expr for assumption in assumptions if assumption.minor]
        self._problem = IntegerFirstProblem(self._types, [*self._facts, *written], minor=minor)
        piece = Component(dict(enumerate([*written, process.pre])), (), self._assumptions)
        self._grain = piece.resolution

    def ask(self, deadline: Deadline, *facts: Expr, unchecked: Sequence[Expr] = ()) -> Answer:
        """A solution in which the facts hold, a proof that there is none, or neither."""
        return self._problem.solve([*self._facts, *facts], deadline, unchecked=unchecked)

    def within(self, like: Sequence[Sat], deadline: Deadline, *facts: Expr) -> Sat | None:
        """A solution whose collections are no larger than the largest in the solutions `like`."""
        sizes = (solution.bound for solution in like)
        room = max(sizes, key=lambda size: (size.runs, size.outer * size.inner))
        return self._problem.within(room, [*self._facts, *facts], deadline)

    def improve(
        self, solution: Sat, facts: Sequence[Expr], preference: Expr, deadline: Deadline
    ) -> Sat | None:
        """A solution like the given one that also meets the preference, if one is found."""
        return self._problem.improve(solution, [*self._facts, *facts], preference, deadline)

    def tidy(
        self,
        solution: Sat,
        deadline: Deadline,
        *facts: Expr,
        least: Sequence[Expr] = (),
        varied: int = 0,
    ) -> Inputs:
        """The values of a solution, made as simple to read as the facts allow."""
        required, grain = [*self._facts, *facts], self._grain
        return self._problem.simplify(
            required, solution, deadline, least=least, varied=varied, grain=grain
        )

    def inputs_in(self, values: Inputs) -> Inputs:
        return {variable.name: values[variable.name] for variable in self.process.inputs}

    def why_never(self, fact: Expr, deadline: Deadline) -> str:
        """Why an impossible fact never holds: its fewest conjuncts, and the assumptions needed."""
        needed = conjuncts(fact)
        for conjunct in reversed(needed[:] if needed[1:] else []):
            rest = [other for other in needed if other is not conjunct]
            if isinstance(self.ask(deadline.share(0.2), *rest), Unsat):
                needed = rest
        variables = (*(Variable(*pair) for pair in self._types.items()),)
        piece = Component({0: holds(conjunction(*needed))}, variables, self._assumptions)
        given = premises(piece, Cube(1, 1), deadline).texts
        text = self.process.show(conjunction(*needed))
        never = f"`{text}` is never true" if needed else "no inputs exist"
        return f"{never}, given {listed(given)}" if given else never


def with_plain_names(inputs: Inputs) -> Inputs:
    """The inputs, with each store under its name without `~`."""
    return {plain_name(name): value for name, value in inputs.items()}
