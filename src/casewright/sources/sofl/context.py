"""The inputs that make a test of a process: those for which it has a result.

Beside the inputs, a case has hidden variables: the number of its scenario, and the loose outputs.
So two scenarios that overlap still get a case each.
"""

from dataclasses import replace

from casewright.core.definedness import holds
from casewright.core.domains import plainest
from casewright.core.expressions import (
    TRUE,
    Compare,
    Const,
    Expr,
    Gate,
    Operation,
    Var,
    conjunction,
    disjunction,
)
from casewright.core.types import Number, Variable
from casewright.core.values import Inputs
from casewright.model.decisions import Assumption
from casewright.model.processes import Process, Scenario
from casewright.runtime.deadline import Deadline
from casewright.solve.smt import Found, Impossible
from casewright.sources.sofl.questions import Questions
from casewright.sources.sofl.results import Allowed, Results

SCENARIO = "the scenario"
APPLIES = "some scenario applies"
HAS_RESULT = "it has a result that keeps the invariants"


def is_in(scenario: Scenario) -> Expr:
    return Compare("=", Var(SCENARIO), Const(scenario.number), numeric=False)


class Context:
    def __init__(self, process: Process, deadline: Deadline) -> None:
        self.process, self.results = process, Results(process)
        self.dead: dict[int, str] = {}
        """By number, the reasons why scenarios never apply."""
        self.barren: set[int] = set()
        """The scenarios that apply, and never have a result."""
        self.notes: list[str] = []
        self._unknowns = self.results.unknowns
        self._loose: dict[str, Variable] = {}
        self._questions = Questions(process, process.decision.assumptions, self._unknowns)
        count = len(process.scenarios)
        ways = [
            self._way(scenario, deadline.share(2 / (count + 2 - at)))
            for at, scenario in enumerate(process.scenarios)
        ]
        self.live = [scenario for scenario in process.scenarios if scenario.number not in self.dead]
        hidden = (Variable(SCENARIO, Number()), *self._loose.values())
        applies = disjunction(
            *(conjunction(is_in(scenario), holds(scenario.guard)) for scenario in self.live)
        )
        has_result = conjunction(
            *(
                Gate("implies", (is_in(scenario), way))
                for scenario, way in zip(process.scenarios, ways, strict=True)
                if way
            )
        )
        tested = (
            Assumption(APPLIES, applies, True),
            Assumption(HAS_RESULT, has_result, True, minor=True),
        )
        own = process.decision
        self.decision = replace(
            own, variables=own.variables + hidden, assumptions=own.assumptions + tested
        )

    def _way(self, scenario: Scenario, deadline: Deadline) -> Expr | None:
        """A result that keeps the invariants; or where there never is one, the next best."""
        relation, invariants = self.results.relation(scenario.number), self.results.invariants
        typing = [
            Operation("is", (Var(name),), declared)
            for name, declared in relation.free_in(*invariants).items()
        ]
        levels = {
            "": conjunction(*typing, holds(relation.some(*invariants))),
            "always breaks an invariant": conjunction(*typing, holds(relation.some())),
            "never has a result": conjunction(),
        }
        reached = self._questions.ask(deadline.share(0.6), scenario.guard)
        for flaw, fact in levels.items():
            if isinstance(answer := reached, Found):
                answer = self._questions.within(
                    [answer], deadline.share(0.3), scenario.guard, fact
                ) or self._questions.ask(deadline.share(0.5), scenario.guard, fact)
            if not isinstance(answer, Impossible):
                if flaw and isinstance(answer, Found):
                    self.notes.append(
                        f"Scenario {scenario.number} {flaw}; `casewright check` says why."
                    )
                if fact == TRUE and flaw:
                    self.barren.add(scenario.number)
                self._loose |= {
                    name: Variable(name, self._unknowns[name])
                    for name in relation.free_in(*invariants)
                }
                return fact
        self.dead[scenario.number] = (
            "the earlier scenarios leave nothing for `others`"
            if scenario.origin == "others"
            else self._questions.why_never(scenario.guard, deadline)
        )
        return None

    def hidden(self, inputs: Inputs, allowed: Allowed | None) -> Inputs | None:
        """`inputs` with the hidden variables, or None if they make no test."""
        loose = {
            name: allowed.values[name] if allowed else plainest(variable.type)
            for name, variable in self._loose.items()
        }
        for scenario in [allowed.scenario] if allowed else self.live:
            whole = {**inputs, SCENARIO: scenario.number, **loose}
            if self.decision.objection(whole) is None:
                return whole
        return None
