"""The faults of a process, each with a witness or a proof."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from casewright.core.deadline import Deadline
from casewright.core.decisions import Assumption
from casewright.core.evaluate import attempt
from casewright.core.expressions import (
    Binder,
    Binding,
    Bound,
    Defined,
    Expr,
    Not,
    disjunction,
    substituted,
)
from casewright.core.partial import fails, holds, may_fail
from casewright.core.processes import Process, Scenario
from casewright.core.results import Finding
from casewright.core.types import Number, unnamed
from casewright.core.values import Inputs, counted
from casewright.sofl import boundaries, diagnosis
from casewright.sofl.questions import Questions, shown
from casewright.sofl.results import Relation, Results
from casewright.solve.structured import Found, Impossible, Unsettled

_LEAST_SECONDS = 0.5
"""For tidying a witness or wording a reason, even when the time is up."""


class _Doubt(NamedTuple):
    question: str
    why: str


_Outcome = Finding | _Doubt | None
_Check = Callable[[Deadline], _Outcome]


def check_process(process: Process, *, seconds: float) -> list[Finding]:
    checker, deadline = _Checker(process), Deadline(seconds)
    if isinstance(dead := checker.precondition(deadline.share(0.2)), Finding):
        return [dead]
    checks, outcomes = [*checker.checks()], dict[int, _Outcome]()
    # Each gets a short try first, so that a hard one cannot starve the others.
    for at, check in enumerate(checks):
        outcomes[at] = check(deadline.share(max(0.1, 0.5 / (len(checks) - at))))
    doubted = [at for at, each in outcomes.items() if isinstance(each, _Doubt)]
    for done, at in enumerate(doubted):
        if deadline.remaining > seconds / 4 / (done + 1):
            outcomes[at] = checks[at](deadline.share(1 / (len(doubted) - done)))
    return [
        checker.finding(
            "undecided", f"it was not settled whether {each.question}: {each.why}", certain=False
        )
        if isinstance(each, _Doubt)
        else each
        for each in outcomes.values()
        if each
    ]


class _Checker:
    def __init__(self, process: Process) -> None:
        self._process, self._results = process, Results(process)
        unknowns = {each.name: each.type for each in (*process.outputs, *process.locals)}
        self._questions = Questions(process, process.decision.assumptions, unknowns)
        self._guards = [each.guard for each in process.scenarios]
        self._dead: set[int] = set()

    def finding(
        self,
        code: str,
        message: str,
        scenario: Scenario | None = None,
        witness: Inputs | None = None,
        *,
        certain: bool = True,
    ) -> Finding:
        process = self._process
        return Finding(
            code=code,
            severity="error" if certain and not process.guessed else "warning",
            subject=process.subject,
            message=message,
            witness=None if witness is None else shown(self._questions.inputs_in(witness)),
            place=scenario.place if scenario else process.decision.place,
        )

    def checks(self) -> Iterator[_Check]:
        scenarios = self._process.scenarios
        yield from (partial(self._dead_scenario, each) for each in scenarios)
        yield from [self._gap] * self._process.complete
        yield self._undefined_guards
        yield from (partial(self._overlap, *pair) for pair in itertools.combinations(scenarios, 2))
        for each in scenarios:
            yield partial(self._no_result, each)
            yield from (partial(self._invariant, each, fact) for fact in self._process.invariants)

    def _witness(self, deadline: Deadline, *facts: Expr) -> Inputs | Impossible | Unsettled:
        if not isinstance(found := self._questions.ask(deadline, *facts), Found):
            return found
        return self._questions.tidy(found, _at_least(deadline), *facts)

    def precondition(self, deadline: Deadline) -> Finding | None:
        if not isinstance(self._questions.ask(deadline), Impossible):
            return None
        context = [each for each in self._process.decision.assumptions if each.shared]
        why = Questions(self._process, context).why_never(self._process.pre, _at_least(deadline))
        return self.finding("dead", f"the process can never run: {why}")

    def _dead_scenario(self, scenario: Scenario, deadline: Deadline) -> _Outcome:
        name, answer = f"scenario {scenario.number}", self._questions.ask(deadline, scenario.guard)
        if isinstance(answer, Impossible):
            self._dead.add(scenario.number)
        if isinstance(answer, Found) or scenario.origin == "derived":
            return None
        if isinstance(answer, Unsettled):
            return _Doubt(f"{name} can apply", str(answer))
        if scenario.origin == "others":
            message = f"{name} can never apply: the earlier ones leave nothing for `others`"
            return self.finding("dead", message, scenario, certain=False)
        why = self._questions.why_never(scenario.guard, _at_least(deadline))
        return self.finding("dead", f"{name} can never apply: {why}", scenario)

    def _gap(self, deadline: Deadline) -> _Outcome:
        found = self._witness(deadline, *map(fails, self._guards))
        if isinstance(found, Impossible | Unsettled):
            return _doubt("some inputs have no scenario", found)
        return self.finding("gap", "no scenario applies", witness=found)

    def _undefined_guards(self, deadline: Deadline) -> _Outcome:
        if not may_fail(any_guard := disjunction(*self._guards)):
            return None
        found = self._witness(deadline, Not(Defined(any_guard)))
        if isinstance(found, Impossible | Unsettled):
            return _doubt("a guard can be undefined", found)
        scenario = next(
            each for each in self._process.scenarios if attempt(each.guard, found) is None
        )
        culprit = diagnosis.undefined_part(scenario.guard, found, self._process)
        return self.finding("undefined", f"no guard holds, because {culprit}", scenario, found)

    def _overlap(self, one: Scenario, two: Scenario, deadline: Deadline) -> _Outcome:
        if self._dead & {one.number, two.number} or two.origin == "others":
            return None
        names, guards = f"scenarios {one.number} and {two.number}", (one.guard, two.guard)
        found = self._witness(deadline, *guards)
        if isinstance(found, Impossible | Unsettled):
            return _doubt(f"{names} overlap", found)
        both = self._results.relation(one.number, two.number)
        clash = self._without_result(both, guards, deadline)
        if not isinstance(clash, Impossible | Unsettled):
            deliberate = one.guard == two.guard
            message = f"{names} both apply, and no result satisfies both"
            return self.finding("overlap", message, two, clash, certain=not deliberate)
        if "implied" in (one.origin, two.origin):
            return None
        return self.finding("overlap", f"{names} both apply", two, found, certain=False)

    def _no_result(self, scenario: Scenario, deadline: Deadline) -> _Outcome:
        if scenario.number in self._dead:
            return None
        relation, name = self._results.relation(scenario.number), f"scenario {scenario.number}"
        found = self._without_result(relation, [scenario.guard], deadline)
        if isinstance(found, Impossible | Unsettled):
            return _doubt(f"{name} can lack a result", found)
        inputs = self._questions.inputs_in(found)
        code, why = diagnosis.no_result(
            relation, scenario, inputs, self._process, _at_least(deadline)
        )
        return self.finding(code, f"{name} applies, but {why}", scenario, inputs)

    def _without_result(
        self, relation: Relation, guards: Sequence[Expr], deadline: Deadline
    ) -> Inputs | Impossible | Unsettled:
        """Inputs for which the relation has no solution."""
        lacking, free = Not(holds(relation.some())), relation.free_in()
        if not free:
            return self._witness(deadline, *guards, lacking)
        # If even one fixed choice of the loose outputs always serves, there is always a result.
        if isinstance(self._questions.ask(deadline.share(0.1), *guards, lacking), Impossible):
            return Impossible()
        doubt = Unsettled()
        samples = [self._questions.ask(deadline.share(0.1), *guards)]
        if all(isinstance(unnamed(each), Number) for each in free.values()):
            binders = (*(Binder(name, type=each) for name, each in free.items()),)
            never = Binding(
                "forall", binders, substituted(lacking, {name: Bound(name) for name in free})
            )
            samples.insert(0, self._questions.ask(deadline.share(0.7), *guards, unchecked=[never]))
            if isinstance(samples[0], Impossible):
                return Impossible()
            doubt = samples[0] if isinstance(samples[0], Unsettled) else doubt
        edges = (
            self._questions.ask(deadline.share(0.1), *guards, e.fact)
            for e in boundaries.of(self._process)
        )
        tried = 0
        for each in (each for each in itertools.chain(samples, edges) if isinstance(each, Found)):
            inputs = self._questions.inputs_in(each.inputs)
            if isinstance(result := relation.solve(inputs, deadline.share(0.3)), Impossible):
                return inputs
            tried += not isinstance(result, Unsettled)
        return doubt if doubt.size else Unsettled(why=f"each of {counted(tried, 'sample')} has one")

    def _invariant(self, scenario: Scenario, invariant: Assumption, deadline: Deadline) -> _Outcome:
        if scenario.number in self._dead:
            return None
        relation, name = self._results.relation(scenario.number), f"scenario {scenario.number}"
        found = self._witness(deadline, scenario.guard, relation.some(Not(invariant.expr)))
        if isinstance(found, Impossible | Unsettled):
            return _doubt(f"{name} can break the invariant {invariant.text}", found)
        inputs, spare = self._questions.inputs_in(found), _at_least(deadline)
        forced = isinstance(relation.solve(inputs, spare, invariant.expr), Impossible)
        after = relation.solve(inputs, spare, Not(invariant.expr))
        how = diagnosis.breach(invariant, scenario, after, self._process)
        verb = "breaks" if forced else "allows a result that breaks"
        message = f"{name} {verb} the invariant {invariant.text}{how}"
        return self.finding("invariant", message, scenario, inputs, certain=forced)


def _doubt(question: str, answer: Impossible | Unsettled) -> _Doubt | None:
    return _Doubt(question, str(answer)) if isinstance(answer, Unsettled) else None


def _at_least(deadline: Deadline) -> Deadline:
    return Deadline(max(deadline.remaining, min(_LEAST_SECONDS, deadline.seconds)))
