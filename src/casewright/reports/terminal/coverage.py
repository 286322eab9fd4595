"""A coverage report as text: each gap at its place, and then a table."""

import itertools
from collections.abc import Iterable, Iterator
from operator import attrgetter, itemgetter

from casewright.core.values import counted
from casewright.model.coverage import MEASURES, DecisionCoverage, FileCoverage, FunctionCoverage
from casewright.model.result import Result
from casewright.model.suites import Score, Status
from casewright.reports.phrases import exclusion_notes, missing_vectors, path_in_words
from casewright.reports.terminal.layout import Screen
from casewright.reports.text_escaping import inert

_BRIEF_GAPS = 20
_MOST_PATHS = {"brief": 4, "gaps": 16}
_STYLES = {Status.MISSING: "bad", Status.JUSTIFIED: "notable", Status.INFEASIBLE: "faint"}

Gap = tuple[tuple[int, int], Iterator[str]]
"""Something that is not covered: its line and column, and the lines that describe it."""


def coverage_lines(result: Result, screen: Screen) -> Iterator[str]:
    files = () if screen.detail == "table" else result.files
    gaps = [gap for file in files for gap in described_gaps(file, screen)]
    shown = gaps[:_BRIEF_GAPS] if screen.detail == "brief" else gaps
    for gap in shown:
        yield from (*gap, "")
    if len(shown) < len(gaps):
        yield from (f"and {len(gaps) - len(shown):,} more; `casewright report` lists them all", "")
    rows = [
        [file.path + " (stale)" * file.stale, *(_cell(file.score(measure)) for measure in MEASURES)]
        for file in result.files
        if file.statements or file.decisions
    ]
    total = [["total", *(_cell(result.total(measure)) for measure in MEASURES)]] * (len(rows) > 1)
    yield from screen.table(["file", *MEASURES], *rows, *total) if rows else ()
    yield from map(inert, exclusion_notes(result))


def described_gaps(file: FileCoverage, screen: Screen) -> list[Iterator[str]]:
    """The lines that describe each gap of a file, in the order of its text."""
    return [lines for _, lines in sorted(_gaps(file, screen), key=itemgetter(0))]


def _cell(score: Score) -> str:
    return f"{score.rounded:5.1f}% {score.covered}/{score.total}" if score.total else "    -"


def _gaps(file: FileCoverage, screen: Screen) -> Iterator[Gap]:
    """The gaps of a file. Except in full detail, a file or function that never ran is one gap."""
    path, condensed = inert(file.path), screen.detail != "all"
    statuses = set(file.statuses("statements"))
    if condensed and statuses == {Status.MISSING} and not file.partial:
        yield (0, 0), iter([f"{screen.paint(path, 'strong')}: nothing in it is known to have run"])
        return
    if statuses - {Status.COVERED}:
        yield (0, 0), _statements(file, path, screen)
    for function in file.functions:
        if any(path.status != Status.COVERED for path in function.paths):
            yield (function.lines.start, 0), _function(function, path, screen)
    for decision in file.decisions:
        unseen = screen.detail == "brief" and not decision.seen
        if not unseen and any(c.status != Status.COVERED for c in decision.conditions):
            yield decision.extent[:2], _decision(decision, path, screen)


def _entry(status: Status, text: str, screen: Screen, indent: int = 2) -> str:
    return f"{' ' * indent}{screen.paint(status, _STYLES[status])}: {inert(text)}"


def _statements(file: FileCoverage, path: str, screen: Screen) -> Iterator[str]:
    yield f"{screen.paint(path, 'strong')}: statements that did not run"
    runs = itertools.groupby(file.statements, attrgetter("status", "reason"))
    places: dict[tuple[Status, str | None], list[str]] = {}
    for kind, run in runs:
        lines = [statement.lines.start for statement in run]
        first, last = lines[0], lines[-1]
        places.setdefault(kind, []).append(f"{first}" if first == last else f"{first}-{last}")
    for (status, reason), spans in places.items():
        if status != Status.COVERED:
            noun = "line" if spans[0].isdigit() and len(spans) == 1 else "lines"
            text = f"{noun} {', '.join(spans)}" + (f": {reason}" if reason else "")
            yield _entry(status, text, screen)


def _decision(decision: DecisionCoverage, path: str, screen: Screen) -> Iterator[str]:
    place = screen.paint(f"{path}:{decision.extent.line}:{decision.extent.column}", "strong")
    yield f"{place}: {inert(decision.text)}"
    seen = [vector + _shown_by(tests) for vector, tests in decision.seen.items()]
    yield from screen.wrapped("  seen:", seen or ["nothing"], ",")
    for vector, words in missing_vectors(decision):
        yield _entry(Status.MISSING, f"{vector}  {words}", screen)
    for condition in decision.conditions:
        if condition.reason and condition.status != Status.MISSING:
            yield _entry(condition.status, f"`{condition.text}`: {condition.reason}", screen)
    obstacles = (c.reason for c in decision.conditions if c.status == Status.MISSING)
    yield from (f"  note: {inert(obstacle)}" for obstacle in dict.fromkeys(obstacles) if obstacle)


def _shown_by(tests: Iterable[str]) -> str:
    first, *others = *tests, ""
    return f" ({first}{f' and {len(others) - 1} more' * (len(others) > 1)})" if first else ""


def _function(function: FunctionCoverage, path: str, screen: Screen) -> Iterator[str]:
    place, ran = screen.paint(f"{path}:{function.lines.start}", "strong"), function.score.covered
    uncut = f" ({function.uncut:,} if no region were cut)" if function.uncut else ""
    never = "" if function.entered else "; it was never called"
    total = counted(len(function.paths), "path")
    yield f"{place}: {inert(function.name)} ran {ran:,} of {total}{uncut}{never}"
    gaps = [path for path in function.paths if path.status != Status.COVERED]
    most = _MOST_PATHS.get(screen.detail, len(gaps))
    if screen.detail == "brief" and not function.entered:
        most = 0
    nearest = set(map(id, sorted(gaps, key=attrgetter("distance"))[:most]))
    shown = (gap for gap in gaps if id(gap) in nearest)
    for region, in_region in itertools.groupby(shown, attrgetter("region")):
        yield from [f"  in {region}:"] * bool(region)
        for gap in in_region:
            text = path_in_words(gap) + (f": {gap.reason}" if gap.reason else "")
            yield _entry(gap.status, text, screen, 4 if region else 2)
    if len(gaps) > most > 0:
        yield f"  and {len(gaps) - most:,} more; `casewright report --detail all` lists them"
