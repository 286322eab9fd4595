"""Judges existing tests: which are cases of a process, and which expect a wrong result."""

from dataclasses import dataclass, field

from casewright.core.diagnostics import Diagnostic, Place
from casewright.core.evaluate import try_evaluate
from casewright.core.expressions import Const, substituted
from casewright.core.operators import Unevaluable
from casewright.core.values import Inputs
from casewright.model.existing_tests import ExistingTest
from casewright.model.findings import Finding
from casewright.runtime.deadline import Deadline
from casewright.solve.smt import Inconclusive, IntegerFirstProblem, Sat
from casewright.sources.sofl.analysis.explanations import show_equations, undecided_finding
from casewright.sources.sofl.analysis.input_solver import with_plain_names
from casewright.sources.sofl.analysis.result_solver import AllowedResult
from casewright.sources.sofl.generation.case_space import CaseSpace


@dataclass(frozen=True, slots=True)
class ProcessTest:
    """An existing test of a process, as a row of a table gives it."""

    id: str
    inputs: Inputs
    """The test's inputs. The stores that only an invariant ties to the process may be missing."""
    stated: Inputs
    """The outputs that it expects."""
    place: Place
    scenario: int | None = None
    invalid: bool = False
    """Whether it says that it breaks the pre-condition."""


@dataclass(slots=True)
class JudgedTests:
    """The existing tests that are cases, those that break the pre-condition, and the faults."""

    trials: list[ExistingTest] = field(default_factory=list)
    invalid: dict[str, Inputs] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)


def judge_tests(tests: tuple[ProcessTest, ...], cases: CaseSpace, seconds: float) -> JudgedTests:
    """Sort the existing tests of a process. Each has `seconds` to be judged in."""
    judged = JudgedTests()
    for test in tests:
        try:
            why = _judge_test(test, cases, judged, Deadline(seconds))
        except Unevaluable as error:
            why = Inconclusive(why=f"it cannot be evaluated, because {error}")
        if isinstance(why, Inconclusive):
            message = f"{test.id} could not be judged, and does not count: {why}"
            judged.findings.append(undecided_finding(cases.process, message, test.place))
        elif why:
            message = f"{test.id} does not count for {cases.process.subject}: {why}"
            warning = Diagnostic("outside", message, test.place, severity="warning")
            judged.diagnostics.append(warning)
    return judged


def _judge_test(
    test: ProcessTest, cases: CaseSpace, judged: JudgedTests, deadline: Deadline
) -> str | Inconclusive | None:
    """Add a test to `judged`, or return why it does not count."""
    process, results = cases.process, cases.results
    if (inputs := _complete_inputs(test, cases, deadline)) is None:
        return "no values of the stores that it leaves out were found to keep the invariants"
    assumptions = process.decision.assumptions
    if broken := [fact for fact in assumptions if not try_evaluate(fact.expr, inputs)]:
        if broken[0].shared or not test.invalid:
            what = "the assumption that" if broken[0].shared else "the pre-condition"
            return f"it breaks {what} {broken[0].text}"
        judged.invalid[test.id] = inputs
        return None
    if not results.applicable_scenarios(inputs):
        return "no scenario applies to it"
    allowed = results.allowed(inputs, deadline, first=test.scenario)
    if isinstance(allowed, Inconclusive):
        return allowed
    result, objection = allowed if isinstance(allowed, AllowedResult) else None, None
    if test.stated:  # Where scenarios overlap, the row is of the one whose result it expects.
        stated = results.allowed(inputs, deadline, first=test.scenario, stated=test.stated)
        if isinstance(stated, AllowedResult) and result and stated.sound == result.sound:
            result = stated
        elif isinstance(
            objection := results.objection(inputs, test.stated, deadline), Inconclusive
        ):
            return objection
    if objection:
        expects = f"{test.id} expects {show_equations(test.stated)}"
        finding = Finding(
            code="wrong-outcome",
            severity="error",
            subject=process.subject,
            message=f"{expects}, which is not allowed: {objection}",
            witness=with_plain_names(inputs),
            place=test.place,
        )
        judged.findings.append(finding)
    if (whole := cases.with_hidden(inputs, result)) is None:
        if result:
            return "its result breaks an invariant"
        return "the specification allows no result for it"
    judged.trials.append(ExistingTest(test.id, whole, test.place, counts=not objection))
    return None


def _complete_inputs(test: ProcessTest, cases: CaseSpace, deadline: Deadline) -> Inputs | None:
    """The test's inputs, with values that keep the invariants for the stores that it leaves out."""
    types = cases.process.decision.types
    absent = {name: declared for name, declared in types.items() if name not in test.inputs}
    if not absent:
        return test.inputs
    known = {name: Const(value) for name, value in test.inputs.items()}
    facts = [substituted(fact.expr, known) for fact in cases.process.shared_assumptions]
    problem = IntegerFirstProblem(absent, facts)
    if not isinstance(answer := problem.solve(facts, deadline), Sat):
        return None
    whole = {**test.inputs, **problem.simplify(facts, answer, deadline)}
    return {name: whole[name] for name in types}
