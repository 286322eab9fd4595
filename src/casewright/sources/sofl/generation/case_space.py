"""The space of a process's cases: the inputs for which it has a result.

Beside the inputs, a case has hidden variables: the number of its scenario, and the loose outputs.
So two scenarios that overlap still get a case each.
"""

from dataclasses import replace
from itertools import starmap

from casewright.core import expressions as exp
from casewright.core.definedness import holds
from casewright.core.domains import simplest_value
from casewright.core.types import Number, Type, Variable
from casewright.core.values import Inputs
from casewright.model.decisions import Assumption
from casewright.model.processes import Process, Scenario
from casewright.runtime.deadline import Deadline
from casewright.solve.smt import Sat, Unsat
from casewright.sources.sofl.analysis.input_solver import InputSolver
from casewright.sources.sofl.analysis.result_solver import AllowedResult, ResultSolver

SCENARIO = "the scenario"
_APPLIES, _HAS_RESULT = "some scenario applies", "it has a result that keeps the invariants"
PREMISES = (_APPLIES, _HAS_RESULT)


def is_in(scenario: Scenario) -> exp.Expr:
    """The fact that a case belongs to the scenario."""
    return exp.Compare("=", exp.Var(SCENARIO), exp.Const(scenario.number), numeric=False)


class CaseSpace:
    """Works out which scenarios can have cases, and the `decision` whose solutions are cases."""

    def __init__(self, process: Process, deadline: Deadline) -> None:
        self.process, self.results = process, ResultSolver(process)
        self.dead: dict[int, str] = {}
        """The reason why each dead scenario never applies, by its number."""
        self.without_result: set[int] = set()
        """The scenarios that apply, and never have a result."""
        self.notes: list[str] = []
        self._loose: dict[str, Type] = {}
        self._solver = InputSolver(process, process.decision.assumptions, self.results.unknowns)
        count, has_result = len(process.scenarios), []
        for index, scenario in enumerate(process.scenarios):
            if fact := self._result_condition(scenario, deadline.share(2 / (count + 2 - index))):
                has_result.append(exp.Gate("implies", (is_in(scenario), fact)))
        self.live = [scenario for scenario in process.scenarios if scenario.number not in self.dead]
        hidden = (Variable(SCENARIO, Number()), *starmap(Variable, self._loose.items()))
        applies = (
            exp.conjunction(is_in(scenario), holds(scenario.guard)) for scenario in self.live
        )
        assumptions = (
            *process.decision.assumptions,
            Assumption(_APPLIES, exp.disjunction(*applies), True),
            Assumption(_HAS_RESULT, exp.conjunction(*has_result), True, minor=True),
        )
        variables = process.inputs + hidden
        self.decision = replace(process.decision, variables=variables, assumptions=assumptions)

    def _result_condition(self, scenario: Scenario, deadline: Deadline) -> exp.Expr | None:
        """What the scenario's cases must meet, or None if it is dead.

        That is to have a result that keeps the invariants; or where none does, the next best.
        """
        relation, invariants = self.results.relation(scenario.number), self.results.invariants
        free = relation.loose_in(*invariants)
        typing = [exp.Apply("is", (exp.Var(name),), declared) for name, declared in free.items()]
        levels = {
            "": exp.conjunction(*typing, holds(relation.exists(*invariants))),
            "always breaks an invariant": exp.conjunction(*typing, holds(relation.exists())),
            "never has a result": exp.conjunction(),
        }
        reached = self._solver.ask(deadline.share(0.6), scenario.guard)
        for flaw, fact in levels.items():
            if isinstance(answer := reached, Sat):
                small = self._solver.within([answer], deadline.share(0.3), scenario.guard, fact)
                answer = small or self._solver.ask(deadline.share(0.5), scenario.guard, fact)
            if not isinstance(answer, Unsat):
                if flaw and isinstance(answer, Sat):
                    note = f"Scenario {scenario.number} {flaw}; `casewright check` says why."
                    self.notes.append(note)
                if fact == exp.TRUE and flaw:
                    self.without_result.add(scenario.number)
                self._loose |= {name: self.results.unknowns[name] for name in free}
                return fact
        if scenario.origin == "others":
            self.dead[scenario.number] = "the earlier scenarios leave nothing for `others`"
        else:
            self.dead[scenario.number] = self._solver.why_never(scenario.guard, deadline)
        return None

    def with_hidden(self, inputs: Inputs, allowed: AllowedResult | None) -> Inputs | None:
        """The inputs with values for the hidden variables, or None if they make no case."""
        loose = {
            n: allowed.values[n] if allowed else simplest_value(t) for n, t in self._loose.items()
        }
        for scenario in [allowed.scenario] if allowed else self.live:
            whole = {**inputs, SCENARIO: scenario.number, **loose}
            if self.decision.why_invalid(whole) is None:
                return whole
        return None
