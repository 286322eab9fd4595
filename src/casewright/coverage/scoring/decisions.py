"""The coverage of each decision in a file."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from casewright.core.diagnostics import InputError
from casewright.coverage.outline import ParsedDecision, ParsedScope
from casewright.coverage.parsed_file import ParsedFile
from casewright.coverage.scoring.vectors import SHORT_CIRCUIT, CriterionScorer, ShapeObligation
from casewright.logic.goals import BOOLEANS
from casewright.model.coverage import (
    MCDC_CRITERIA,
    ConditionCoverage,
    CriterionCoverage,
    DecisionCoverage,
    WantedVector,
)
from casewright.model.suites import Score, Status
from casewright.runtime.work import counted_apart

_RULED_OUT = "the form of the decision rules it out"
_OWN_CODE = "its truth would take a call of its own code"
_NO_BOOLEAN = "it was no plain truth value, or was given to a function that is not built in"
_criterion_scorer = cache(counted_apart()(CriterionScorer))


class StatusAndReason(NamedTuple):
    status: Status
    reason: str | None = None


def decision_scorers(file: ParsedFile, scope: ParsedScope) -> Iterator["DecisionScorer"]:
    """A scorer for each decision of the scope that no pragma excludes."""
    for decision in filter(file.exclusions.counts, scope.decisions):
        try:
            yield DecisionScorer(file, scope, decision)
        except InputError as error:
            message = f"{file.options.criterion} cannot score this: {error.diagnostic.message}"
            file.log.error("too-large", message, file.place(decision.extent.line), "use masking")


class DecisionScorer:
    """Settles each obligation of one decision: by what ran, by proof, and then by pragma."""

    def __init__(
        self, file: ParsedFile, scope: ParsedScope, decision: ParsedDecision, beside: str = ""
    ) -> None:
        """`beside` names a criterion to score by in place of the chosen one."""
        self._file, self._scope, self.decision = file, scope, decision
        criterion, self._is_chosen = beside or file.options.criterion, not beside
        self._needs_skipped = criterion not in SHORT_CIRCUIT and not decision.eager
        readable = decision.clauses if self._needs_skipped else None
        clauses = readable or tuple(range(len(decision.conditions)))
        self.criterion = _criterion_scorer(decision.shape, clauses, criterion, decision.eager)
        self._seen = file.recorded.vectors.get(decision.key, {})
        with_skipped = file.recorded.clauses.get(decision.key, ()) if readable else ()
        self._vectors = frozenset([*self._seen, *with_skipped])
        self._pragmas = file.exclusions.justifying_conditions(decision, evaluated=bool(self._seen))
        self.statuses = {key: self.status_of(key) for key in self.criterion.obligations}

    def status_of(self, obligation: ShapeObligation) -> StatusAndReason:
        if obligation in self.criterion.met(self._vectors):
            return StatusAndReason(Status.COVERED)
        if self.decision.ruled_out and not self._seen:
            return StatusAndReason(Status.INFEASIBLE, self.decision.ruled_out)
        if obligation.impossible or self.decision.is_constant:
            return StatusAndReason(Status.INFEASIBLE, self.decision.constants or _RULED_OUT)
        if prover := self._file.prover(self._scope):
            against = partial(prover.against_vector, self.decision.node)
            if why := self.criterion.refute(obligation, against):
                return StatusAndReason(Status.INFEASIBLE, why)
        pragmas = [self._pragmas[index] for index in obligation.about]
        if pragmas[0] and all(pragmas):
            reason = self._file.exclusions.use(pragmas[0]) if self._is_chosen else None
            return StatusAndReason(Status.JUSTIFIED, reason)
        return StatusAndReason(Status.MISSING, self._obstacle())

    def _obstacle(self) -> str | None:
        """Why running the right vectors might not be enough."""
        conditions = self.decision.conditions
        if why := self._scope.unmeasured or self.decision.unmeasured:
            return f"not measured: {why}"
        if unread := [vector.index("?") for vector in self._seen if "?" in vector]:
            text, _ = conditions[min(unread)]
            return (
                f"`{text}` is not observable: {_NO_BOOLEAN if self.decision.eager else _OWN_CODE}"
            )
        if not self._needs_skipped or len(conditions) == 1:
            return None
        if not self.decision.clauses:
            return "skipped values cannot be read: a condition may have side effects"
        if self._seen and "clauses" not in self._file.options.run_options:
            return "skipped values were not recorded: run with --clauses or --mcdc-clauses"
        whole = [vector for vector in self._vectors if "-" not in vector]
        if not all(any(_completes(row, vector) for row in whole) for vector in self._seen):
            return "some skipped values could not be read: they are not built-in, or would raise"
        return None

    def _wanted(self, conditions: Sequence[ConditionCoverage]) -> tuple[WantedVector, ...]:
        missing = [key for key, (status, _) in self.statuses.items() if status == Status.MISSING]
        hopeless = {n for n, each in enumerate(conditions) if each.status == Status.INFEASIBLE}
        missing = [gap for gap in missing if gap.pivot not in hopeless]
        vectors = self.criterion.wanted(self._vectors) if missing else {}
        wanted = (WantedVector(vector, gap.pivot) for gap in missing for vector in vectors[gap])
        return tuple(dict.fromkeys(wanted))

    def _under(self, criterion: str) -> CriterionCoverage:
        scorer = self
        if criterion != self._file.options.criterion:
            scorer = DecisionScorer(self._file, self._scope, self.decision, criterion)
        conditions = [*map(scorer._condition, range(len(self.decision.conditions)))]
        return CriterionCoverage(tuple(c.status for c in conditions), scorer._wanted(conditions))

    def coverage(self) -> DecisionCoverage:
        conditions = tuple(map(self._condition, range(len(self.decision.conditions))))
        statuses = {condition.status for condition in conditions}
        justified = Status.JUSTIFIED in statuses and Status.MISSING not in statuses
        outcomes = {}
        for value, obligation in self.criterion.outcomes.items():
            if (not conditions or self.decision.is_constant) and not obligation.impossible:
                continue  # Nothing records that a constant was tested.
            status, _ = self.status_of(obligation)
            outcomes[value] = Status.JUSTIFIED if justified and status == Status.MISSING else status
        return DecisionCoverage(
            text=self.decision.text,
            extent=self.decision.extent,
            seen={vector: tuple(sorted(self._seen[vector])) for vector in sorted(self._seen)},
            outcomes=outcomes,
            conditions=conditions,
            wanted=self._wanted(conditions),
            obligations=Score.of(status for status, _ in self.statuses.values()),
            criteria={criterion: self._under(criterion) for criterion in MCDC_CRITERIA},
            expansion=self.decision.expansion,
            reason=self.decision.ruled_out or self.decision.constants,
            form=self._file.form_of(self.decision.key),
        )

    def _condition(self, index: int) -> ConditionCoverage:
        """A condition's coverage. It is infeasible if it cannot show both values, or any at all."""
        by_id = {key.goal.id: pair for key, pair in self.statuses.items() if index in key.about}
        halves = {value: by_id.get(f"c{index + 1}.{word}") for value, word in BOOLEANS.items()}
        having = {pair.status: pair for pair in by_id.values()}
        hopeless = next((h for h in halves.values() if h and h.status == Status.INFEASIBLE), None)
        ranked = [having.get(Status.MISSING), having.get(Status.JUSTIFIED), hopeless]
        if self.decision.constants:  # No test is asked for a condition that can never decide.
            ranked.insert(0, hopeless)
        ranked += having.get(Status.COVERED), having.get(Status.INFEASIBLE)
        status, reason = next(filter(None, ranked), (Status.INFEASIBLE, _RULED_OUT))
        shown = (v for v, h in halves.items() if Status.COVERED in (status, h and h.status))
        text, extent = self.decision.conditions[index]
        return ConditionCoverage(
            text=text,
            extent=extent,
            status=status,
            shown=frozenset(shown),
            reason=reason,
            macro=self.decision.macros.get(index),
        )


def _completes(row: str, vector: str) -> bool:
    """Whether `row` is `vector` with its skipped values filled in."""
    return all(mark in ("-", value) for mark, value in zip(vector, row, strict=True))
