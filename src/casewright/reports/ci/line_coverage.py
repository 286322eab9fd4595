"""Coverage by line, for the formats that know nothing finer."""

from collections import defaultdict

from casewright.model.coverage import ConditionCoverage, DecisionCoverage, FileCoverage
from casewright.model.suites import Status

COUNTED = (Status.COVERED, Status.MISSING)
"""These formats cannot say that something is justified, so they leave it out."""


def hits(file: FileCoverage) -> dict[int, bool]:
    """For each line where something starts: whether every statement that starts there ran."""
    ran: dict[int, bool] = {}
    for each in (statement for statement in file.statements if statement.status in COUNTED):
        line = each.lines.start
        ran[line] = ran.get(line, True) and each.status == Status.COVERED
    for line, decisions in decisions_by_line(file).items():
        ran.setdefault(line, any(decision.seen for decision in decisions))
    return dict(sorted(ran.items()))


def decisions_by_line(file: FileCoverage) -> dict[int, list[DecisionCoverage]]:
    found = defaultdict(list)
    for decision in file.decisions:
        if counted_conditions([decision]):
            found[decision.extent.line].append(decision)
    return found


def counted_conditions(decisions: list[DecisionCoverage]) -> list[ConditionCoverage]:
    return [
        condition
        for decision in decisions
        for condition in decision.conditions
        if condition.status in COUNTED
    ]
