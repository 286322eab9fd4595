"""Finds the faults of a process, such as gaps and overlaps, each with a witness or a proof."""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from casewright.core import expressions as exp
from casewright.core.definedness import fails, holds, may_fail
from casewright.core.evaluate import try_evaluate
from casewright.core.expressions import TRUE, Binder, Binding, Bound, Defined, Expr, Not
from casewright.core.types import Number, unnamed
from casewright.core.values import Inputs, counted, listed
from casewright.model.decisions import Assumption
from casewright.model.findings import Finding
from casewright.model.processes import Process, Scenario
from casewright.runtime.deadline import Deadline
from casewright.solve.smt import Inconclusive, Sat, Unsat
from casewright.sources.sofl.analysis import explanations
from casewright.sources.sofl.analysis.boundaries import input_boundaries
from casewright.sources.sofl.analysis.input_solver import Answer, InputSolver, with_plain_names
from casewright.sources.sofl.analysis.result_solver import ResultRelation, ResultSolver, Solution

_LEAST_SECONDS = 0.5
"""The time for simplifying a witness or wording a reason, even when the time is up."""


class _OpenQuestion(NamedTuple):
    question: str
    why: str


_Outcome = Finding | _OpenQuestion | None
_Check = Callable[[Deadline], _Outcome]


def check_process(process: Process, *, seconds: float) -> list[Finding]:
    """The findings on a process, with an `undecided` one for each question that stays open."""
    checker, deadline = _ProcessChecker(process), Deadline(seconds)
    if isinstance(dead := checker.dead_precondition(deadline.share(0.2)), Finding):
        return [dead]
    checks, outcomes = [*checker.checks()], dict[int, _Outcome]()
    # Each gets a short try first, so that a hard one cannot starve the others.
    for index, check in enumerate(checks):
        outcomes[index] = check(deadline.share(max(0.1, 0.5 / (len(checks) - index))))
    unsettled = [index for index, outcome in outcomes.items() if isinstance(outcome, _OpenQuestion)]
    for done, index in enumerate(unsettled):
        if deadline.remaining > seconds / 4 / (done + 1):
            outcomes[index] = checks[index](deadline.share(1 / (len(unsettled) - done)))
    for index, outcome in outcomes.items():
        if isinstance(outcome, _OpenQuestion):
            message = f"it was not settled whether {outcome.question}: {outcome.why}"
            outcomes[index] = checker.finding("undecided", message, certain=False)
    return [outcome for outcome in outcomes.values() if isinstance(outcome, Finding)]


def contradictions(
    process: Process, dead: Mapping[int, str], without_result: Collection[int], deadline: Deadline
) -> tuple[list[Finding], list[str]]:
    """The findings of `check` that spoil a suite, and notes on those that were not settled.

    They are a process or scenario that can never apply, and scenarios that demand different
    results. `dead` has the reasons for the former; those `without_result` never have one.
    """
    checker = _ProcessChecker(process)
    live = [scenario for scenario in process.scenarios if scenario.number not in dead]
    if not live and (never := checker.dead_precondition(deadline)):
        return [never], []
    findings = [
        checker.dead_finding(scenario, dead[scenario.number])
        for scenario in process.scenarios
        if scenario not in live and (scenario.origin in ("written", "implied") or not live)
    ]
    unsettled = []
    for index, scenario in enumerate(live):
        share = deadline.share(min(1, 2 / (len(live) - index)))
        outcomes = [*checker.conflicts(live[:index], scenario, share)]
        if any(isinstance(outcome, _OpenQuestion) for outcome in outcomes):
            unsettled.append(str(scenario.number))
        conflicts = [outcome for outcome in outcomes if isinstance(outcome, Finding)]
        # Conjuncts can contradict each other within one scenario, or only three at a time.
        # After an error, that would mostly say the same again.
        suspect = scenario.origin in ("implied", "derived") or scenario.number in without_result
        if suspect and not _has_error(findings + conflicts):
            lack = checker.no_result(scenario, share)
            conflicts += [lack] if isinstance(lack, Finding) else []
        findings += conflicts
    if not unsettled:
        return findings, []
    names = f"scenario{'s' * (len(unsettled) > 1)} {listed(unsettled)}"
    return findings, [f"It was not settled whether earlier scenarios conflict with {names}."]


def _has_error(findings: Sequence[Finding]) -> bool:
    return any(finding.severity == "error" and finding.code != "dead" for finding in findings)


class _ProcessChecker:
    def __init__(self, process: Process) -> None:
        self._process, self._results = process, ResultSolver(process)
        self._solver = InputSolver(process, process.decision.assumptions, self._results.unknowns)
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
        """A finding on the process. It is an error if both it and the process are certain."""
        process = self._process
        return Finding(
            code=code,
            severity="error" if certain and not process.uncertain else "warning",
            subject=process.subject,
            message=message,
            witness=None if witness is None else with_plain_names(self._solver.inputs_in(witness)),
            place=scenario.place if scenario else process.decision.place,
        )

    def checks(self) -> Iterator[_Check]:
        scenarios = self._process.scenarios
        yield from (partial(self._check_dead, scenario) for scenario in scenarios)
        yield from [self._check_gap] * self._process.complete
        yield self._check_undefined_guards
        for pair in itertools.combinations(scenarios, 2):
            yield partial(self._check_overlap, *pair)
        for scenario in scenarios:
            yield partial(self.no_result, scenario)
            for invariant in self._process.invariants:
                yield partial(self._check_invariant, scenario, invariant)

    def _witness(self, deadline: Deadline, *facts: Expr) -> Solution:
        """Simple inputs that make the facts true, if the solver finds any."""
        if not isinstance(answer := self._solver.ask(deadline, *facts), Sat):
            return answer
        return self._solver.tidy(answer, _with_grace(deadline), *facts)

    def dead_precondition(self, deadline: Deadline) -> Finding | None:
        """The finding that the pre-condition never holds, if that is proved."""
        if not isinstance(self._solver.ask(deadline), Unsat):
            return None
        solver = InputSolver(self._process, self._process.shared_assumptions)
        why = solver.why_never(self._process.pre, _with_grace(deadline))
        return self.finding("dead", f"the process can never run: {why}")

    def _check_dead(self, scenario: Scenario, deadline: Deadline) -> _Outcome:
        name, answer = f"scenario {scenario.number}", self._solver.ask(deadline, scenario.guard)
        if isinstance(answer, Unsat):
            self._dead.add(scenario.number)
        if isinstance(answer, Sat) or scenario.origin == "derived":
            return None
        if isinstance(answer, Inconclusive):
            return _OpenQuestion(f"{name} can apply", str(answer))
        if scenario.origin == "others":
            return self.dead_finding(scenario, "the earlier ones leave nothing for `others`")
        reason = self._solver.why_never(scenario.guard, _with_grace(deadline))
        return self.dead_finding(scenario, reason)

    def dead_finding(self, scenario: Scenario, why: str) -> Finding:
        message = f"scenario {scenario.number} can never apply: {why}"
        return self.finding("dead", message, scenario, certain=scenario.origin != "others")

    def _check_gap(self, deadline: Deadline) -> _Outcome:
        whatever_is_picked = (ResultRelation.of(guard, {}).exists() for guard in self._guards)
        witness = self._witness(deadline, *map(fails, whatever_is_picked))
        if isinstance(witness, Unsat | Inconclusive):
            return _open_question("some inputs have no scenario", witness)
        return self.finding("gap", "no scenario applies", witness=witness)

    def _check_undefined_guards(self, deadline: Deadline) -> _Outcome:
        if not may_fail(any_guard := exp.disjunction(*self._guards)):
            return None
        witness = self._witness(deadline, Not(Defined(any_guard)))
        if isinstance(witness, Unsat | Inconclusive):
            return _open_question("a guard can be undefined", witness)
        scenarios = self._process.scenarios
        scenario = next(s for s in scenarios if try_evaluate(s.guard, witness) is None)
        culprit = explanations.describe_undefined(scenario.guard, witness, self._process)
        return self.finding("undefined", f"no guard holds, because {culprit}", scenario, witness)

    def _check_overlap(self, first: Scenario, second: Scenario, deadline: Deadline) -> _Outcome:
        if self._dead & {first.number, second.number} or second.origin == "others":
            return None
        names, guards = f"scenarios {first.number} and {second.number}", (first.guard, second.guard)
        witness = self._witness(deadline, *guards)
        if isinstance(witness, Unsat | Inconclusive):
            return _open_question(f"{names} overlap", witness)
        if isinstance(clash := self._conflict(first, second, deadline), Finding):
            return clash
        if "implied" in (first.origin, second.origin):
            return _open_question(f"{names} can contradict each other", clash)
        return self.finding("overlap", f"{names} both apply", second, witness, certain=False)

    def _conflict(
        self, first: Scenario, second: Scenario, deadline: Deadline
    ) -> Finding | Unsat | Inconclusive:
        """The finding that both scenarios apply to inputs for which no result satisfies both."""
        both = self._results.relation(first.number, second.number)
        guards = (first.guard, second.guard)
        clash = self._inputs_without_result(both, guards, deadline)
        if isinstance(clash, Unsat | Inconclusive):
            return clash
        # A disjunct with no guard, or with the guard of another, offers a choice on purpose.
        opposites = ((gate, not guarded) for gate, guarded in first.disjunctions)
        beside = not second.disjunctions.isdisjoint(opposites)
        deliberate = first.guard == second.guard or TRUE in guards or beside
        message = f"scenarios {first.number} and {second.number} both apply, "
        message += "and no result satisfies both"
        return self.finding("overlap", message, second, clash, certain=not deliberate)

    def conflicts(
        self, earlier: Sequence[Scenario], scenario: Scenario, deadline: Deadline
    ) -> Iterator[_Outcome]:
        """The outcome of checking the scenario against each earlier one that may overlap it."""

        def excludes(guard: Expr) -> bool:
            answer = self._solver.ask(deadline.share(0.5), scenario.guard, guard)
            return isinstance(answer, Unsat)

        if not earlier or scenario.origin == "others":
            return
        if excludes(exp.disjunction(*(other.guard for other in earlier))):
            return  # One query settles the usual case.
        for other in (other for other in earlier if not excludes(other.guard)):
            clash = self._conflict(other, scenario, deadline.share(0.7))
            yield clash if isinstance(clash, Finding) else _open_question("they conflict", clash)

    def no_result(self, scenario: Scenario, deadline: Deadline) -> _Outcome:
        """The finding that the scenario applies to inputs for which it has no result."""
        if scenario.number in self._dead:
            return None
        relation, name = self._results.relation(scenario.number), f"scenario {scenario.number}"
        witness = self._inputs_without_result(relation, [scenario.guard], deadline)
        if isinstance(witness, Unsat | Inconclusive):
            return _open_question(f"{name} can lack a result", witness)
        inputs = self._solver.inputs_in(witness)
        code, why = explanations.no_result(relation, scenario, inputs, self._process)
        no_other = isinstance(self._results.allowed(inputs, _with_grace(deadline)), Unsat)
        return self.finding(code, f"{name} applies, but {why}", scenario, inputs, certain=no_other)

    def _inputs_without_result(
        self, relation: ResultRelation, guards: Sequence[Expr], deadline: Deadline, *more: Expr
    ) -> Solution:
        """Inputs for which the relation has no solution that also meets `more`."""
        lacking, free = Not(holds(relation.exists(*more))), relation.loose_in(*more)
        if not free:
            return self._witness(deadline, *guards, lacking)
        if isinstance(self._solver.ask(deadline.share(0.1), *guards, lacking), Unsat):
            return Unsat()  # Any values of the loose outputs will do.
        suspects, inconclusive = list[Answer](), Inconclusive()
        if all(isinstance(unnamed(declared), Number) for declared in free.values()):
            binders = tuple(Binder(name, type=declared) for name, declared in free.items())
            quantified = exp.substituted(lacking, {name: Bound(name) for name in free})
            never = Binding("forall", binders, quantified)
            answer = self._solver.ask(deadline.share(0.7), *guards, unchecked=[never])
            suspects.append(answer)
            if isinstance(answer, Unsat):
                return answer
            inconclusive = answer if isinstance(answer, Inconclusive) else inconclusive
        tried = 0
        for inputs in self._samples(suspects, guards, deadline):
            if isinstance(result := relation.solve(inputs, deadline.share(0.3), *more), Unsat):
                return inputs
            tried += not isinstance(result, Inconclusive)
        sampled = Inconclusive(why=f"a result was found in {counted(tried, 'sample')}")
        return inconclusive if inconclusive.size else sampled

    def _samples(
        self, first: Sequence[Answer], guards: Sequence[Expr], deadline: Deadline
    ) -> Iterator[Inputs]:
        """Inputs that meet the guards: those of the `first` answers, then one at each boundary."""
        edges = [TRUE, *(boundary.fact for boundary in input_boundaries(self._process))]
        later = (self._solver.ask(deadline.share(0.1), *guards, edge) for edge in edges)
        for answer in itertools.chain(first, later):
            if isinstance(answer, Sat):
                yield self._solver.inputs_in(answer.inputs)

    def _check_invariant(
        self, scenario: Scenario, invariant: Assumption, deadline: Deadline
    ) -> _Outcome:
        if scenario.number in self._dead:
            return None
        relation, name = self._results.relation(scenario.number), f"scenario {scenario.number}"
        breaking = (scenario.guard, relation.exists(Not(invariant.expr)))
        witness = self._witness(deadline, *breaking)
        if isinstance(witness, Unsat | Inconclusive):
            return _open_question(f"{name} can break the invariant {invariant.text}", witness)
        inputs, spare = self._solver.inputs_in(witness), _with_grace(deadline)
        keeping = self._results.invariants
        if not (forced := isinstance(relation.solve(inputs, spare, *keeping), Unsat)):
            worse = self._inputs_without_result(relation, breaking, deadline.share(0.5), *keeping)
            if not isinstance(worse, Unsat | Inconclusive):
                forced, inputs, spare = True, self._solver.inputs_in(worse), _with_grace(deadline)
        after = relation.solve(inputs, spare, Not(invariant.expr))
        how = explanations.describe_violation(invariant, scenario, after)
        verb = "breaks" if forced else "allows a result that breaks"
        message = f"{name} {verb} the invariant {invariant.text}{how}"
        applicable = self._results.applicable_scenarios(inputs)
        others = (other for other in applicable if other is not scenario)
        relations = (self._results.relation(other.number) for other in others)
        answers = (other.solve(inputs, spare, *keeping) for other in relations)
        certain = forced and all(isinstance(answer, Unsat) for answer in answers)
        return self.finding("invariant", message, scenario, inputs, certain=certain)


def _open_question(question: str, answer: Unsat | Inconclusive) -> _OpenQuestion | None:
    return _OpenQuestion(question, str(answer)) if isinstance(answer, Inconclusive) else None


def _with_grace(deadline: Deadline) -> Deadline:
    """The deadline, extended if need be to leave `_LEAST_SECONDS`."""
    return Deadline(max(deadline.remaining, min(_LEAST_SECONDS, deadline.seconds)))
