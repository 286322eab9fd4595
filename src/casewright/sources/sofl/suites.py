"""The suite of a process: each scenario, the criterion on each guard, and the boundaries."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from casewright.core.definedness import has_value, holds
from casewright.core.diagnostics import Diagnostic, refusal
from casewright.core.evaluate import attempt
from casewright.core.expressions import Expr, conditions_in
from casewright.core.values import Inputs, listed
from casewright.logic import injection
from casewright.logic.criteria import CRITERIA
from casewright.logic.goals import Demand, Goal, Point
from casewright.logic.joint import Joint
from casewright.logic.rounding import fraction_notes
from casewright.logic.space import Space
from casewright.logic.work import Work, covers_of, settled
from casewright.model.decisions import Assumption
from casewright.model.existing_tests import Task
from casewright.model.processes import Process, Scenario
from casewright.model.results import Finding
from casewright.model.suites import Case, Mutant, Obligation, Status, Suite
from casewright.runtime.deadline import CUT_SHORT, Deadline
from casewright.sources.sofl.checks import contradictions
from casewright.sources.sofl.context import APPLIES, HAS_RESULT, SCENARIO, Context, is_in
from casewright.sources.sofl.edges import Edges
from casewright.sources.sofl.invalid import breaches
from casewright.sources.sofl.questions import shown
from casewright.sources.sofl.results import Allowed
from casewright.sources.sofl.rows import Judged, Row, judge


@dataclass(frozen=True, slots=True)
class Job:
    process: Process
    rows: tuple[Row, ...]
    task: Task
    """Without trials: they come from the rows."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Wishes:
    criterion: str
    seconds: float
    scored: bool
    """Whether only the rows count, and new cases are suggestions."""
    invalid: bool
    faults: bool


class Built(NamedTuple):
    suite: Suite
    findings: Sequence[Finding]
    diagnostics: Sequence[Diagnostic]


def build_suite(job: Job, wishes: Wishes) -> Built:
    process, whole = job.process, Deadline(math.inf)  # It learns of each stage that is cut short.
    deadline = Deadline(wishes.seconds, within=whole)
    context = Context(process, deadline.share(0.4))
    left = deadline.remaining
    # The rows are as many as the user has, so their time is not taken from the search.
    judged = judge(job.rows, context, wishes.seconds)
    faults, notes = contradictions(
        process, context.dead, context.barren, Deadline(wishes.seconds / 2)
    )
    if context.live:
        suite = _Builder(job, wishes, context, judged, whole, left).suite()
    elif not faults:
        raise refusal("contradiction", "no scenario can apply: it has none", hint="write one")
    else:
        suite = Suite(
            decision=process.decision,
            process=process,
            criterion=wishes.criterion,
            conditions=(),
            cases=(),
            obligations=(*_never_reached(context),),
            lower_bound=0,
        )
    suite = replace(suite, notes=(*suite.notes, *notes, *[CUT_SHORT] * whole.cut_short))
    return Built(suite, [*faults, *judged.findings], judged.diagnostics)


def _reached(scenario: Scenario) -> Expr:
    """Implications all hold together, so one case can serve several."""
    return holds(scenario.guard) if scenario.origin == "implied" else is_in(scenario)


def _reach(scenario: Scenario) -> tuple[str, str]:
    return f"s{scenario.number}", f"scenario {scenario.number} applies"


def _never_reached(context: Context) -> Iterator[Obligation]:
    for number, reason in context.dead.items():
        if (scenario := context.process.scenarios[number - 1]).origin != "derived":
            id, text = _reach(scenario)
            yield Obligation(id=id, text=text, status=Status.INFEASIBLE, reason=reason)


def _in_faults(obligations: Sequence[Obligation]) -> list[str]:
    ids = [
        obligation.id
        for obligation in obligations
        if any(premise in (obligation.reason or "") for premise in (APPLIES, HAS_RESULT))
    ]
    note = f"For {listed(ids)}, inputs that the specification gives no result for may be needed"
    return [f"{note}; `casewright check` finds any such."] if ids else []


class _Builder:
    def __init__(
        self,
        job: Job,
        wishes: Wishes,
        context: Context,
        judged: Judged,
        whole: Deadline,
        seconds: float,
    ) -> None:
        """The search has `seconds`. Every deadline lies within `whole`."""
        self._process, self._wishes, self._rows = job.process, wishes, job.rows
        self._context, self.judged, self._whole = context, judged, whole
        trials = (
            trial if wishes.scored else replace(trial, counts=True) for trial in self.judged.trials
        )
        self._guarded = [
            scenario
            for scenario in context.live
            if scenario.origin != "others" and conditions_in(scenario.guard)
        ]
        guards, probes = (
            [scenario.guard for scenario in self._guarded],
            [*map(_reached, context.live)],
        )
        self._joint = Joint(context.decision, guards, CRITERIA[wishes.criterion], probes)
        self._deadline = Deadline(seconds, within=whole)
        task = replace(job.task, trials=(*trials,))
        self._work = Work(task, self._joint.structure, self._demand, self._deadline.share(0.8))

    def _demand(self, space: Space) -> Demand:
        structure, goals, notes = space.structure, list[Goal](), list[str]()
        for scenario in self._context.live:
            point = Point(
                structure.value(structure.index[_reached(scenario)]),
                alone=scenario.origin != "implied",
            )
            goals.append(Goal(*_reach(scenario), point, (), "it never applies"))
            if scenario in self._guarded:
                own = self._joint.demand(scenario.guard, space, f"s{scenario.number}.")
                goals += own.goals
                notes += [f"Scenario {scenario.number}: {note}" for note in own.notes]
        return Demand(goals, (*notes,))

    def suite(self) -> Suite:
        work, process, scored = self._work, self._process, self._wishes.scored
        edges = Edges(process, work, self._deadline)
        obligations = work.obligations(*work.duties(scored=scored))
        obligations += _never_reached(self._context)
        obligations.sort(key=lambda obligation: int(obligation.id.partition(".")[0][1:]))
        obligations += edges.obligations(
            scored=scored, busy=[id for obligation in obligations for id in obligation.cases]
        )
        broken: dict[str, Inputs] = {}
        if self._wishes.invalid:
            obligations += self._breaches(broken)
        known = {trial.id: trial.inputs for trial in work.task.trials} | self.judged.invalid
        wrong = {trial.id for trial in work.task.trials if not trial.counts}
        covers = covers_of(obligations, suggested=False)
        given = [
            replace(
                self._case(row.id, known[row.id], covers), given=True, counts=row.id not in wrong
            )
            for row in self._rows
            if row.id in known
        ]
        covers = covers_of(obligations, suggested=scored)
        new = [self._case(id, inputs, covers) for id, inputs in (work.new | broken).items()]
        with_tildes = [replace(case, inputs=(work.new | broken)[case.id]) for case in new]
        suite = Suite(
            decision=process.decision,
            process=process,
            criterion=self._wishes.criterion,
            conditions=(),
            cases=(*given, *([] if scored else new)),
            additions=(*new,) if scored else (),
            obligations=(*obligations,),
            lower_bound=len(given) + max(work.completion.bound, edges.bound) + len(broken),
            notes=(
                *self._context.notes,
                *work.demand.notes,
                *edges.notes,
                *fraction_notes(process.decision, with_tildes),
                *_in_faults(obligations),
            ),
        )
        rows = {trial.id: trial.inputs for trial in work.task.trials if trial.counts}
        return (
            self._with_mutants(suite, rows if scored else rows | work.new)
            if self._wishes.faults
            else suite
        )

    def _breaches(self, broken: dict[str, Inputs]) -> list[Obligation]:
        """New cases go into `broken`."""
        task, obligations = self._work.task, []
        for invalid in breaches(
            self._process,
            self.judged.invalid,
            Deadline(self._wishes.seconds / 3, within=self._whole),
        ):
            new: tuple[str, ...] = ()
            if invalid.new is not None and invalid.obligation.id not in task.justified:
                new = (task.case_id(len(self._work.new) + len(broken)),)
                broken[new[0]] = invalid.new
            obligations.append(
                settled(
                    invalid.obligation,
                    cases=invalid.given or (() if self._wishes.scored else new),
                    suggested=new,
                    infeasible=invalid.infeasible,
                    justified=task.justified,
                    doubt=invalid.doubt,
                )
            )
        return obligations

    def _case(self, id: str, values: Inputs, covers: Mapping[str, Sequence[str]]) -> Case:
        inputs, results = (
            {variable.name: values[variable.name] for variable in self._process.inputs},
            self._context.results,
        )
        case = Case(id=id, inputs=shown(inputs), expected={}, covers=(*covers.get(id, ()),))
        if not isinstance(number := values.get(SCENARIO), int):
            return case
        deadline = Deadline(self._wishes.seconds / 5, within=self._whole)
        if not isinstance(allowed := results.allowed(inputs, deadline, first=number), Allowed):
            every = (*(output.name for output in self._process.outputs),)
            return replace(case, scenario=number, open=every, oracle=results.oracle(inputs))
        open = (*results.open(inputs, allowed, deadline),)
        oracle = results.oracle(inputs) if open else None
        return replace(
            case, scenario=number, expected=results.outputs(allowed), open=open, oracle=oracle
        )

    def _with_mutants(self, suite: Suite, rows: Mapping[str, Inputs]) -> Suite:
        """Faults in each guard, among the cases in which it has a value."""
        mutants, notes = list[Mutant](), [*suite.notes]
        context, deadline = self._context.decision, Deadline(self._wishes.seconds)
        for at, scenario in enumerate(self._guarded):
            defined = Assumption("the guard has a value", has_value(scenario.guard))
            decision = replace(
                context, predicate=scenario.guard, assumptions=(*context.assumptions, defined)
            )
            cases = [
                Case(id=id, inputs=row, expected={}, covers=())
                for id, row in rows.items()
                if attempt(defined.expr, row)
            ]
            own = deadline.share(1 / (len(self._guarded) - at))
            found, remarks = injection.inject(decision, cases, suite.criterion, own)
            notes += [f"Scenario {scenario.number}: {remark}" for remark in remarks]
            for mutant in found:
                witness = mutant.witness and shown(
                    {v.name: mutant.witness[v.name] for v in self._process.inputs}
                )
                mutants.append(
                    replace(mutant, id=f"s{scenario.number}.{mutant.id}", witness=witness)
                )
        return replace(suite, mutants=(*mutants,), notes=(*notes,))
