"""The source listing of a coverage report: each line, in pieces that have one status."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from casewright.model.coverage import DecisionCoverage, FileCoverage, FunctionCoverage
from casewright.model.suites import Status

_WORST_LAST = (Status.COVERED, Status.INFEASIBLE, Status.JUSTIFIED, Status.MISSING)


class ListingLine(NamedTuple):
    number: int
    status: str
    pieces: list[tuple[str, str]]
    """Text, with the status of the condition that it is in."""
    functions: list[FunctionCoverage]
    """The functions that start on this line."""
    decisions: list[DecisionCoverage]
    """The decisions that end on this line."""
    reasons: list[str]


def listing(file: FileCoverage) -> Iterator[ListingLine]:
    """Each line of the file, with its status, its marked pieces and the notes that go under it."""
    statuses = {line: "excluded" for lines in file.excluded for line in lines}
    for statement in sorted(file.statements, key=lambda s: _WORST_LAST.index(s.status)):
        statuses |= dict.fromkeys(statement.lines, statement.status)
    reasons = {s.lines.start: [s.reason] for s in file.statements if s.reason}
    functions, decisions = defaultdict(list), defaultdict(list)
    for function in file.functions:
        functions[function.lines.start].append(function)
    for decision in file.decisions:
        decisions[decision.extent.end_line].append(decision)
    marks = _marks(file)
    for number, text in enumerate(file.source, 1):
        pieces = _pieces(text, marks[number]) if number in marks else [(text, "")]
        notes = functions.get(number, []), decisions.get(number, []), reasons.get(number, [])
        yield ListingLine(number, statuses.get(number, ""), pieces, *notes)


def _marks(file: FileCoverage) -> dict[int, list[str]]:
    """For each line with a condition, the status of each character."""
    marks: dict[int, list[str]] = {}
    conditions = (condition for decision in file.decisions for condition in decision.conditions)
    for condition in sorted(conditions, key=lambda condition: _WORST_LAST.index(condition.status)):
        extent = condition.extent
        for number in extent.lines:
            text = file.source[number - 1]
            start = extent.column - 1 if number == extent.line else len(text) - len(text.lstrip())
            end = extent.end_column - 1 if number == extent.end_line else len(text)
            statuses = marks.setdefault(number, [""] * len(text))
            statuses[start:end] = [condition.status] * (end - start)
    return marks


def _pieces(text: str, marks: list[str]) -> list[tuple[str, str]]:
    runs = itertools.groupby(zip(text, marks, strict=False), lambda pair: pair[1])
    return [("".join(character for character, _ in run), status) for status, run in runs]


def line_ranges(lines: Iterable[range]) -> str:
    """The lines as text such as `3-5 9-9`, with neighbouring ranges joined."""
    joined: list[list[int]] = []
    for line in sorted(lines, key=lambda span: span.start):
        if joined and line.start <= joined[-1][1] + 1:
            joined[-1][1] = max(joined[-1][1], line.stop - 1)
        else:
            joined.append([line.start, line.stop - 1])
    return " ".join(f"{first}-{last}" for first, last in joined)
