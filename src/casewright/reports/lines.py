"""Coverage by line, for the formats that know nothing finer."""

from collections import defaultdict

from casewright.core.coverage import ConditionCoverage, DecisionCoverage, FileCoverage
from casewright.core.suites import Status

COUNTED = (Status.COVERED, Status.MISSING)
"""These formats cannot say that something is justified, so they leave it out."""


def hits(file: FileCoverage) -> dict[int, bool]:
    """For each line where something starts: whether every statement that starts there ran."""
    ran: dict[int, bool] = {}
    for each in (each for each in file.statements if each.status in COUNTED):
        line = each.lines.start
        ran[line] = ran.get(line, True) and each.status == Status.COVERED
    for line, decisions in decisions_by_line(file).items():
        ran.setdefault(line, any(each.seen for each in decisions))
    return dict(sorted(ran.items()))


def decisions_by_line(file: FileCoverage) -> dict[int, list[DecisionCoverage]]:
    found = defaultdict(list)
    for each in file.decisions:
        if counted_conditions([each]):
            found[each.extent.line].append(each)
    return found


def counted_conditions(decisions: list[DecisionCoverage]) -> list[ConditionCoverage]:
    return [
        each for decision in decisions for each in decision.conditions if each.status in COUNTED
    ]
