"""Questions to the solver about the inputs of one process."""

from collections.abc import Mapping, Sequence

from casewright.core.definedness import holds
from casewright.core.expressions import Expr, conjunction, conjuncts
from casewright.core.formulas import Cube
from casewright.core.types import Type, Variable
from casewright.core.values import Inputs, listed
from casewright.logic.parts import Piece
from casewright.logic.reasons import premises
from casewright.model.decisions import Assumption
from casewright.model.processes import Process, plain_name
from casewright.runtime.deadline import Deadline
from casewright.solve.smt import Found, Impossible, Unsettled, WholeFirstProblem

Answer = Found | Impossible | Unsettled


class Questions:
    def __init__(
        self,
        process: Process,
        assumptions: Sequence[Assumption],
        more: Mapping[str, Type] | None = None,
    ) -> None:
        """Every answer meets `assumptions`, and has values for the inputs and for `more`."""
        self.process, self._assumptions = process, (*assumptions,)
        self._types = {**process.decision.types, **(more or {})}
        self._facts = [assumption.expr for assumption in assumptions]
        written = [
            part for scenario in process.scenarios for part in (scenario.guard, scenario.defines)
        ]
        self._problem = WholeFirstProblem(
            self._types,
            [*self._facts, *written],
            minor=[assumption.expr for assumption in assumptions if assumption.minor],
        )
        self._grain = Piece(
            dict(enumerate([*written, process.pre])), (), self._assumptions
        ).resolution

    def ask(self, deadline: Deadline, *facts: Expr, unchecked: Sequence[Expr] = ()) -> Answer:
        return self._problem.solve([*self._facts, *facts], deadline, unchecked=unchecked)

    def within(self, like: Sequence[Found], deadline: Deadline, *facts: Expr) -> Found | None:
        """A solution that is no larger than the largest of some others."""
        room = max(
            (found.room for found in like), key=lambda size: (size.runs, size.outer * size.inner)
        )
        return self._problem.within(room, [*self._facts, *facts], deadline)

    def improve(
        self, found: Found, facts: Sequence[Expr], wish: Expr, deadline: Deadline
    ) -> Found | None:
        return self._problem.improve(found, [*self._facts, *facts], wish, deadline)

    def tidy(
        self,
        found: Found,
        deadline: Deadline,
        *facts: Expr,
        least: Sequence[Expr] = (),
        varied: int = 0,
    ) -> Inputs:
        every = [*self._facts, *facts]
        return self._problem.tidy(
            every, found, deadline, least=least, varied=varied, grain=self._grain
        )

    def inputs_in(self, values: Inputs) -> Inputs:
        return {variable.name: values[variable.name] for variable in self.process.inputs}

    def why_never(self, fact: Expr, deadline: Deadline) -> str:
        """The least of a fact that is proved impossible, and what that rests on."""
        needed = conjuncts(fact)
        for conjunct in reversed(needed[:] if needed[1:] else []):
            rest = [other for other in needed if other is not conjunct]
            if isinstance(self.ask(deadline.share(0.2), *rest), Impossible):
                needed = rest
        variables = (*(Variable(*pair) for pair in self._types.items()),)
        piece = Piece({0: holds(conjunction(*needed))}, variables, self._assumptions)
        given = premises(piece, Cube(1, 1), deadline).texts
        never = (
            f"`{self.process.show(conjunction(*needed))}` is never true"
            if needed
            else "no inputs exist"
        )
        return f"{never}, given {listed(given)}" if given else never


def shown(inputs: Inputs) -> Inputs:
    """With stores under their plain names."""
    return {plain_name(name): value for name, value in inputs.items()}
