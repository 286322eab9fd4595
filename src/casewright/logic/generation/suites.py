"""From a decision and a criterion to a suite: generated, completed, or only scored."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from casewright.core.evaluate import evaluate
from casewright.core.values import Inputs, Value
from casewright.logic.criteria import criteria_named, names_of
from casewright.logic.criteria.bor_bro import constraint_of
from casewright.logic.criteria.joint_decisions import CombinedCriteria
from casewright.logic.generation.fault_injection import inject_faults
from casewright.logic.generation.invalid_cases import with_invalid_cases
from casewright.logic.generation.rounding_notes import fraction_notes, rounding_notes
from casewright.logic.generation.suite_builder import SuiteBuilder, obligations_by_case
from casewright.logic.minimise import counting_bound
from casewright.logic.rule_groups.hit_policies import as_record, value_of
from casewright.model.existing_tests import ExistingTest, SuiteRequest
from casewright.model.suites import Case, Mutant, Suite
from casewright.runtime.deadline import CUT_SHORT, Deadline


def generate_suite(
    request: SuiteRequest, *, criterion: str, seconds: float, faults: bool = False
) -> Suite:
    """A suite of the existing tests, and the fewest further cases that meet `criterion`."""
    if request.tests:
        request = replace(request, tests=tuple(replace(t, counts=True) for t in request.tests))
    suite = _suite(request, criterion, seconds, scored=False)
    return _with_mutants(suite, suite.cases, seconds) if faults else suite


def assess_suite(
    request: SuiteRequest, *, criterion: str, seconds: float, faults: bool = False
) -> Suite:
    """A suite that scores the existing tests, with cases that would add what is missing."""
    suite = _suite(request, criterion, seconds, scored=True)
    if faults:
        suite = _with_mutants(suite, [case for case in suite.cases if case.counts], seconds)
    return _without_unused_shared_tests(suite, request.tests)


def _suite(request: SuiteRequest, criterion: str, seconds: float, *, scored: bool) -> Suite:
    tests = tuple(test for test in request.tests if not test.is_invalid)
    valid = request if len(tests) == len(request.tests) else replace(request, tests=tests)
    suite = _valid_suite(valid, criterion, seconds, scored=scored)
    return with_invalid_cases(suite, request, Deadline(seconds), scored=scored)


def _valid_suite(request: SuiteRequest, criterion: str, seconds: float, *, scored: bool) -> Suite:
    deadline = Deadline(seconds)
    criteria = CombinedCriteria(request.decision, criteria_named(criterion), deadline)
    structure = criteria.structure
    builder = SuiteBuilder(request, structure, criteria.goals_for, deadline)
    met, suggested = builder.met_and_suggested(scored=scored)
    obligations = tuple(builder.obligations(met, suggested))
    rows = {test.id: test.inputs for test in request.tests}
    cases = _cases(builder, rows, obligations_by_case(obligations, suggested=False), criterion)
    given = tuple(
        replace(case, given=True, counts=test.counts, as_typed=test.as_typed, verdict=test.verdict)
        for case, test in zip(cases, request.tests, strict=True)
    )
    new = _cases(
        builder, builder.new_cases, obligations_by_case(obligations, suggested=scored), criterion
    )
    generated = len(request.tests) + builder.completion.bound
    return Suite(
        decision=request.decision,
        criterion=criterion,
        conditions=tuple(structure.names[condition.clause] for condition in structure.conditions),
        cases=given if scored else given + new,
        additions=new if scored else (),
        obligations=obligations,
        lower_bound=counting_bound(goal.query for goal in met) if scored else generated,
        notes=(
            *request.decision.notes,
            *builder.goal_set.notes,
            *fraction_notes(request.decision, new),
            *rounding_notes(request.decision, given + new),
            *[CUT_SHORT] * deadline.cut_short,
        ),
    )


def _cases(
    builder: SuiteBuilder,
    rows: Mapping[str, Inputs],
    covers: Mapping[str, Sequence[str]],
    criterion: str,
) -> tuple[Case, ...]:
    if not rows:
        return ()
    structure, decision = builder.structure, builder.request.decision
    table = builder.space.tabulate([builder.vectors[id] for id in rows])
    evaluated = [(c.clause, table.where(c.evaluated)) for c in structure.conditions]
    methods, cases = {"bor", "bro"}.intersection(names_of(criterion)), []
    for row, (id, inputs) in enumerate(rows.items()):
        vector, outcome = table.vectors[row], evaluate(decision.predicate, inputs)
        expected: dict[str, Value] = {"outcome": outcome}
        if outcome and decision.action:
            expected["action"] = decision.action
        if outcome and decision.outputs:
            values = {name: value_of(expr, inputs) for name, expr in decision.outputs.items()}
            expected["outputs"] = as_record(values, decision.output_variables)
        marks = [("FT" if where >> row & 1 else "ft")[vector >> c & 1] for c, where in evaluated]
        met = tuple(covers.get(id, ()))
        case = Case(id=id, inputs=inputs, expected=expected, covers=met, vector="".join(marks))
        if methods:
            constraint = constraint_of(vector, structure, relations="bro" in methods)
            case = replace(case, constraint=constraint)
        cases.append(case)
    return tuple(cases)


def _with_mutants(suite: Suite, cases: Sequence[Case], seconds: float) -> Suite:
    valid = [case for case in cases if not case.invalid]
    mutants, notes = inject_faults(suite.decision, valid, suite.criterion, Deadline(seconds))
    return replace(suite, mutants=mutants, notes=(*suite.notes, *notes))


def _without_unused_shared_tests(suite: Suite, tests: Sequence[ExistingTest]) -> Suite:
    """The suite without the tests that belong to no one requirement and do nothing for this one."""
    listed = {test.id for test in tests if not test.shared}
    for obligation in suite.obligations:
        listed.update(obligation.cases, obligation.suggested)
    # Two detectors are enough to show that a mutant does not depend on one.
    listed |= {id for mutant in suite.mutants or () for id in mutant.detected_by[:2]}

    def trimmed(mutant: Mutant) -> Mutant:
        return replace(mutant, detected_by=tuple(id for id in mutant.detected_by if id in listed))

    cases = tuple(case for case in suite.cases if case.id in listed)
    return replace(suite, cases=cases, mutants=suite.mutants and tuple(map(trimmed, suite.mutants)))
