"""The faults of a process, each with a witness or a proof."""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from casewright.core.definedness import fails, holds, may_fail
from casewright.core.evaluate import attempt
from casewright.core.expressions import (
    TRUE,
    Binder,
    Binding,
    Bound,
    Defined,
    Expr,
    Not,
    disjunction,
    substituted,
)
from casewright.core.types import Number, unnamed
from casewright.core.values import Inputs, counted, listed
from casewright.model.decisions import Assumption
from casewright.model.processes import Process, Scenario
from casewright.model.results import Finding
from casewright.runtime.deadline import Deadline
from casewright.solve.smt import Found, Impossible, Unsettled
from casewright.sources.sofl import boundaries, diagnosis
from casewright.sources.sofl.questions import Answer, Questions, shown
from casewright.sources.sofl.results import Relation, Results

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
    doubted = [at for at, outcome in outcomes.items() if isinstance(outcome, _Doubt)]
    for done, at in enumerate(doubted):
        if deadline.remaining > seconds / 4 / (done + 1):
            outcomes[at] = checks[at](deadline.share(1 / (len(doubted) - done)))
    return [
        checker.finding(
            "undecided",
            f"it was not settled whether {outcome.question}: {outcome.why}",
            certain=False,
        )
        if isinstance(outcome, _Doubt)
        else outcome
        for outcome in outcomes.values()
        if outcome
    ]


def contradictions(
    process: Process, dead: Mapping[int, str], barren: Collection[int], deadline: Deadline
) -> tuple[list[Finding], list[str]]:
    """The findings of `check` that spoil a suite, and notes on those that were not settled.

    They are a process or scenario that can never apply, and scenarios that demand different
    results. `dead` has the reasons for the former; `barren` scenarios never have a result.
    """
    checker = _Checker(process)
    live = [scenario for scenario in process.scenarios if scenario.number not in dead]
    if not live and (never := checker.precondition(deadline)):
        return [never], []
    findings = [
        checker.dead(scenario, dead[scenario.number])
        for scenario in process.scenarios
        if scenario not in live and (scenario.origin in ("written", "implied") or not live)
    ]
    unsettled = []
    for at, scenario in enumerate(live):
        own = deadline.share(min(1, 2 / (len(live) - at)))
        outcomes = [*checker.conflicts(live[:at], scenario, own)]
        unsettled += [str(scenario.number)] * any(
            isinstance(outcome, _Doubt) for outcome in outcomes
        )
        conflicts = [outcome for outcome in outcomes if isinstance(outcome, Finding)]
        # Conjuncts can contradict each other within one scenario, or only three at a time.
        # After an error, that would mostly say the same again.
        is_conjunction = scenario.origin in ("implied", "derived")
        if (is_conjunction or scenario.number in barren) and not _has_error(findings + conflicts):
            lack = checker.no_result(scenario, own)
            conflicts += [lack] if isinstance(lack, Finding) else []
        findings += conflicts
    if not unsettled:
        return findings, []
    names = f"scenario{'s' * (len(unsettled) > 1)} {listed(unsettled)}"
    return findings, [f"It was not settled whether earlier scenarios conflict with {names}."]


def _has_error(findings: Sequence[Finding]) -> bool:
    return any(finding.severity == "error" and finding.code != "dead" for finding in findings)


class _Checker:
    def __init__(self, process: Process) -> None:
        self._process, self._results = process, Results(process)
        self._questions = Questions(process, process.decision.assumptions, self._results.unknowns)
        self._guards = [scenario.guard for scenario in process.scenarios]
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
        yield from (partial(self._dead_scenario, scenario) for scenario in scenarios)
        yield from [self._gap] * self._process.complete
        yield self._undefined_guards
        yield from (partial(self._overlap, *pair) for pair in itertools.combinations(scenarios, 2))
        for each in scenarios:
            yield partial(self.no_result, each)
            yield from (partial(self._invariant, each, fact) for fact in self._process.invariants)

    def _witness(self, deadline: Deadline, *facts: Expr) -> Inputs | Impossible | Unsettled:
        if not isinstance(found := self._questions.ask(deadline, *facts), Found):
            return found
        return self._questions.tidy(found, _at_least(deadline), *facts)

    def precondition(self, deadline: Deadline) -> Finding | None:
        if not isinstance(self._questions.ask(deadline), Impossible):
            return None
        context = [
            assumption for assumption in self._process.decision.assumptions if assumption.shared
        ]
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
            return self.dead(scenario, "the earlier ones leave nothing for `others`")
        return self.dead(scenario, self._questions.why_never(scenario.guard, _at_least(deadline)))

    def dead(self, scenario: Scenario, why: str) -> Finding:
        message = f"scenario {scenario.number} can never apply: {why}"
        return self.finding("dead", message, scenario, certain=scenario.origin != "others")

    def _gap(self, deadline: Deadline) -> _Outcome:
        whatever_is_picked = (Relation.of(guard, {}).some() for guard in self._guards)
        found = self._witness(deadline, *map(fails, whatever_is_picked))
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
            scenario
            for scenario in self._process.scenarios
            if attempt(scenario.guard, found) is None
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
        if isinstance(clash := self._conflict(one, two, deadline), Finding):
            return clash
        if "implied" in (one.origin, two.origin):
            return _doubt(f"{names} can contradict each other", clash)
        return self.finding("overlap", f"{names} both apply", two, found, certain=False)

    def _conflict(
        self, one: Scenario, two: Scenario, deadline: Deadline
    ) -> Finding | Impossible | Unsettled:
        both, guards = self._results.relation(one.number, two.number), (one.guard, two.guard)
        clash = self._without_result(both, guards, deadline)
        if isinstance(clash, Impossible | Unsettled):
            return clash
        # A disjunct with no guard, or with the guard of another, offers a choice on purpose.
        beside = any((gate, not guarded) in two.choices for gate, guarded in one.choices)
        deliberate = one.guard == two.guard or TRUE in guards or beside
        message = f"scenarios {one.number} and {two.number} both apply, "
        message += "and no result satisfies both"
        return self.finding("overlap", message, two, clash, certain=not deliberate)

    def conflicts(
        self, earlier: Sequence[Scenario], scenario: Scenario, deadline: Deadline
    ) -> Iterator[_Outcome]:
        """With each earlier scenario. One query settles the usual case, that none overlaps it."""

        def excludes(guard: Expr) -> bool:
            answer = self._questions.ask(deadline.share(0.5), scenario.guard, guard)
            return isinstance(answer, Impossible)

        if not earlier or scenario.origin == "others":
            return
        if excludes(disjunction(*(other.guard for other in earlier))):
            return
        for other in (other for other in earlier if not excludes(other.guard)):
            clash = self._conflict(other, scenario, deadline.share(0.7))
            yield clash if isinstance(clash, Finding) else _doubt("they conflict", clash)

    def no_result(self, scenario: Scenario, deadline: Deadline) -> _Outcome:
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
        no_other = isinstance(self._results.allowed(inputs, _at_least(deadline)), Impossible)
        return self.finding(code, f"{name} applies, but {why}", scenario, inputs, certain=no_other)

    def _without_result(
        self, relation: Relation, guards: Sequence[Expr], deadline: Deadline, *more: Expr
    ) -> Inputs | Impossible | Unsettled:
        """Inputs for which the relation has no solution that also meets `more`."""
        lacking, free = Not(holds(relation.some(*more))), relation.free_in(*more)
        if not free:
            return self._witness(deadline, *guards, lacking)
        if isinstance(self._questions.ask(deadline.share(0.1), *guards, lacking), Impossible):
            return Impossible()  # Any values of the loose outputs will do.
        suspects, doubt = list[Answer](), Unsettled()
        if all(isinstance(unnamed(declared), Number) for declared in free.values()):
            binders = (*(Binder(name, type=declared) for name, declared in free.items()),)
            never = Binding(
                "forall", binders, substituted(lacking, {name: Bound(name) for name in free})
            )
            suspects.append(
                answer := self._questions.ask(deadline.share(0.7), *guards, unchecked=[never])
            )
            if isinstance(answer, Impossible):
                return answer
            doubt = answer if isinstance(answer, Unsettled) else doubt
        tried = 0
        for inputs in self._samples(suspects, guards, deadline):
            if isinstance(result := relation.solve(inputs, deadline.share(0.3), *more), Impossible):
                return inputs
            tried += not isinstance(result, Unsettled)
        return (
            doubt
            if doubt.size
            else Unsettled(why=f"a result was found in {counted(tried, 'sample')}")
        )

    def _samples(
        self, first: Sequence[Answer], guards: Sequence[Expr], deadline: Deadline
    ) -> Iterator[Inputs]:
        edges = [TRUE, *(boundary.fact for boundary in boundaries.of(self._process))]
        later = (self._questions.ask(deadline.share(0.1), *guards, edge) for edge in edges)
        every = itertools.chain(first, later)
        return (
            self._questions.inputs_in(answer.inputs)
            for answer in every
            if isinstance(answer, Found)
        )

    def _invariant(self, scenario: Scenario, invariant: Assumption, deadline: Deadline) -> _Outcome:
        if scenario.number in self._dead:
            return None
        relation, name = self._results.relation(scenario.number), f"scenario {scenario.number}"
        breaking = (scenario.guard, relation.some(Not(invariant.expr)))
        found = self._witness(deadline, *breaking)
        if isinstance(found, Impossible | Unsettled):
            return _doubt(f"{name} can break the invariant {invariant.text}", found)
        inputs, spare = self._questions.inputs_in(found), _at_least(deadline)
        keeping = self._results.invariants
        if not (forced := isinstance(relation.solve(inputs, spare, *keeping), Impossible)):
            worse = self._without_result(relation, breaking, deadline.share(0.5), *keeping)
            if not isinstance(worse, Impossible | Unsettled):
                forced, inputs, spare = True, self._questions.inputs_in(worse), _at_least(deadline)
        after = relation.solve(inputs, spare, Not(invariant.expr))
        how = diagnosis.breach(invariant, scenario, after, self._process)
        verb = "breaks" if forced else "allows a result that breaks"
        message = f"{name} {verb} the invariant {invariant.text}{how}"
        certain = forced and all(
            isinstance(
                self._results.relation(other.number).solve(inputs, spare, *keeping), Impossible
            )
            for other in self._results.applying(inputs)
            if other is not scenario
        )
        return self.finding("invariant", message, scenario, inputs, certain=certain)


def _doubt(question: str, answer: Impossible | Unsettled) -> _Doubt | None:
    return _Doubt(question, str(answer)) if isinstance(answer, Unsettled) else None


def _at_least(deadline: Deadline) -> Deadline:
    return Deadline(max(deadline.remaining, min(_LEAST_SECONDS, deadline.seconds)))
