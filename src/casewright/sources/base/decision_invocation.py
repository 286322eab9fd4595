"""A command on a source whose subjects are one decision each, as requirements and processes are."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from casewright.core.diagnostics import Diagnostic
from casewright.model.decisions import Decision
from casewright.model.findings import Finding
from casewright.model.result import Result
from casewright.model.rule_groups import GroupRequest
from casewright.model.suites import Suite
from casewright.sources.base.invocation import Invocation
from casewright.sources.base.request import Request

S = TypeVar("S")
T = TypeVar("T")


class DecisionInvocation(Invocation):
    """An invocation whose subjects are decisions. A subclass passes them to `choose`."""

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.chosen: list[Decision] = []
        self.criterion = request.criterion if request.command in ("generate", "assess") else ""

    def choose(self, decisions: Sequence[Decision]) -> None:
        """Set `chosen` to the decisions that `only` names. It is an error if none was read."""
        if not decisions and not self.log.failed:
            hint = "give a table, a specification, diagrams, Python files, or -e PREDICATE"
            self.log.error("empty", f"there is no {self.noun} to read", hint=hint)
        groups = defaultdict(list)
        for decision in decisions:
            groups[decision.group or ""].append(decision.subject)
        subjects = self.select([decision.subject for decision in decisions], groups)
        self.chosen = [decision for decision in decisions if decision.subject in subjects]

    def results(self, work: Callable[[S], T], tasks: Sequence[tuple[Decision, S]]) -> list[T]:
        """The result of `work` on each task. A refusal is logged as one about its decision."""
        names = [decision.subject for decision, _ in tasks]
        outcomes, results = self.outcomes(work, [task for _, task in tasks], names), []
        for (decision, _), outcome in zip(tasks, outcomes, strict=True):
            if isinstance(outcome, Diagnostic):
                self.log.add(decision.with_subject(outcome))
            else:
                results.append(outcome)
        return results

    def group_suites(self, requests: Sequence[GroupRequest]) -> tuple[list[Suite], list[Finding]]:
        """A suite for each group, and the conflicts for which no outputs can be expected."""
        if not requests:
            return [], []
        from casewright.logic.lint.rule_groups import check_conflicts
        from casewright.logic.rule_groups.suites import group_suite

        work = partial(
            group_suite,
            criterion=self.criterion,
            seconds=self.seconds,
            scored=self.request.command == "assess",
            faults=self.request.faults,
        )
        asked = (replace(request, invalid=self.request.invalid) for request in requests)
        suites = self.results(work, [(request.group.every_rule[0], request) for request in asked])
        groups = [(suite.decision, suite.group) for suite in suites if suite.group]
        conflicts = self.results(partial(check_conflicts, seconds=self.seconds), groups)
        return suites, [finding for findings in conflicts for finding in findings]

    def finish(self, result: Result, **settings: str) -> Result:
        subjects = tuple(decision.subject for decision in self.chosen)
        return super().finish(
            replace(result, decisions=tuple(self.chosen), subjects=subjects),
            criterion=self.criterion,
            faults="injected" * self.request.faults,
            invalid="inputs too" * self.request.invalid,
            against=self.request.against or "",
            **settings,
        )
