"""The findings of `check` about a decision in code."""

from collections.abc import Iterator

from casewright.coverage.scoring.decisions import DecisionScorer
from casewright.model.suites import Status


def decision_faults(scorer: DecisionScorer) -> Iterator[tuple[str, str]]:
    """The code and message of each finding: the decision is constant, or a condition is dead."""
    text, conditions = scorer.decision.text, scorer.decision.conditions
    if not scorer.criterion.complete:
        yield "undecided", "this decision can be evaluated in too many ways to check; split it"
    for value, obligation in scorer.criterion.outcomes.items():
        status, why = scorer.status_of(obligation)
        if status == Status.INFEASIBLE:
            yield "constant", f"`{text}` is always {str(not value).lower()}: {why}"
            return
    for condition, extent in conditions:
        for obligation, (status, why) in scorer.statuses.items():
            if status == Status.INFEASIBLE and conditions[obligation.about[0]][1] == extent:
                yield "dead", f"`{condition}` cannot matter in `{text}`: {why}"
                break
