"""A coverage report as text: each gap at its place, and then a table."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter, itemgetter

from casewright.core.values import counted
from casewright.formats.text_escaping import inert
from casewright.model.coverage import CaseCoverage, DecisionCoverage, FileCoverage, FunctionCoverage
from casewright.model.result import Result
from casewright.model.suites import Status
from casewright.reports.coverage_phrases import (
    Figure,
    Note,
    decision_notes,
    listed_files,
    macro_notes,
    path_in_words,
    shown_measures,
    title,
    unmeasured_notes,
    unmeasured_places,
    with_form,
)
from casewright.reports.phrases import exclusion_notes
from casewright.reports.terminal.layout import Screen

_BRIEF_GAPS = 20
_MOST_PATHS = {"brief": 4, "gaps": 16}
_STYLES = {Status.MISSING: "bad", Status.JUSTIFIED: "notable", Status.INFEASIBLE: "faint"}

Gap = tuple[tuple[int, int], Iterator[str]]
"""Something that is not covered: its line and column, and the lines that describe it."""


def coverage_lines(result: Result, screen: Screen) -> Iterator[str]:
    files = () if screen.detail == "table" else result.files
    measures = shown_measures(result)
    gaps = [gap for file in files for gap in described_gaps(file, measures, screen)]
    shown = gaps[:_BRIEF_GAPS] if screen.detail == "brief" else gaps
    for gap in shown:
        yield from (*gap, "")
    if len(shown) < len(gaps):
        yield from (f"and {len(gaps) - len(shown):,} more; `casewright report` lists them all", "")
    groups = [(file.path + " (stale)" * file.stale, [file]) for file in listed_files(result)]
    groups += [("total", [*result.files])] * (len(groups) > 1)
    rows = [[name, *(_cell(files, measure) for measure in measures)] for name, files in groups]
    yield from screen.table(["file", *map(title, measures)], *rows) if rows else ()
    unmeasured = [place for file in result.files for place in unmeasured_places(file)]
    yield from map(inert, [*unmeasured, *unmeasured_notes(result), *exclusion_notes(result)])


def described_gaps(
    file: FileCoverage, measures: Sequence[str], screen: Screen
) -> list[Iterator[str]]:
    """The lines that describe each gap of a file, in the order of its text."""
    return [lines for _, lines in sorted(_gaps(file, measures, screen), key=itemgetter(0))]


def _cell(files: Sequence[FileCoverage], measure: str) -> str:
    return Figure.of(files, measure).shown("{0.rounded:5.1f}% {0.covered}/{0.total}", "    -")


def _gaps(file: FileCoverage, measures: Sequence[str], screen: Screen) -> Iterator[Gap]:
    """The gaps of a file. Except in full detail, a file or function that never ran is one gap."""
    path, condensed = inert(file.path), screen.detail != "all"
    statuses = set(file.statuses("statements"))
    is_entered = any(function.entered for function in file.functions)
    if condensed and statuses == {Status.MISSING} and not (file.partial or is_entered):
        yield (0, 0), iter([f"{screen.paint(path, 'strong')}: nothing in it is known to have run"])
        return
    if statuses - {Status.COVERED}:
        yield (0, 0), _statements(file, path, screen)
    for function in file.functions:
        if any(path.status != Status.COVERED for path in function.paths):
            yield (function.lines.start, 0), _function(function, path, screen)
        elif file.imported and not function.entered:
            place = screen.paint(f"{path}:{function.lines.start}", "strong")
            name = inert(with_form(function.name, function.form))
            yield (function.lines.start, 0), iter([f"{place}: {name} was never called"])
    for decision in file.decisions:
        is_left_out = not decision.ran and (
            screen.detail == "brief" or (condensed and not decision.conditions)
        )
        notes = [] if is_left_out else decision_notes(decision, file, measures)
        if notes or not (
            is_left_out or {c.status for c in decision.conditions} <= {Status.COVERED}
        ):
            yield decision.extent[:2], _decision(decision, notes, path, screen)
    switches = defaultdict[tuple[int, str], list[CaseCoverage]](list)
    for case in file.cases:
        switches[case.switch_line, case.switch].append(case)
    for (line, _), cases in switches.items():
        statuses = {case.status for case in cases}
        if statuses - {Status.COVERED} and (screen.detail != "brief" or Status.COVERED in statuses):
            yield (line, 1), _switch(cases, path, screen)


def _entry(status: Status, text: str, screen: Screen, indent: int = 2) -> str:
    return f"{' ' * indent}{screen.paint(status, _STYLES[status])}: {inert(text)}"


def _statements(file: FileCoverage, path: str, screen: Screen) -> Iterator[str]:
    yield f"{screen.paint(path, 'strong')}: statements that did not run"
    runs = itertools.groupby(file.statements, attrgetter("status", "reason", "form"))
    places: dict[tuple[Status, str | None, str], dict[str, None]] = {}
    for kind, run in runs:
        lines = [statement.lines.start for statement in run]
        first, last = lines[0], lines[-1]
        places.setdefault(kind, {})[f"{first}" if first == last else f"{first}-{last}"] = None
    for (status, reason, form), spans in places.items():
        if status != Status.COVERED:
            numbers = ", ".join(spans)
            text = with_form(f"{'line' if numbers.isdigit() else 'lines'} {numbers}", form)
            yield _entry(status, text + (f": {reason}" if reason else ""), screen)


def _decision(
    decision: DecisionCoverage, notes: Sequence[Note], path: str, screen: Screen
) -> Iterator[str]:
    place = screen.paint(f"{path}:{decision.extent.line}:{decision.extent.column}", "strong")
    yield f"{place}: {inert(with_form(decision.text, decision.form))}"
    yield from (f"  {screen.faint(note)}" for note in macro_notes(decision))
    # Nothing records a decision that a constant settles, so it may well have run.
    is_settled = decision.reason and {c.status for c in decision.conditions} == {Status.INFEASIBLE}
    if decision.conditions and decision.evaluated is None and (decision.seen or not is_settled):
        seen = [vector + _shown_by(tests) for vector, tests in decision.seen.items()]
        yield from screen.wrapped("  seen:", seen or ["nothing"], ",")
    for note in notes:
        label = screen.paint(note.label, _STYLES[note.status]) if note.status else note.label
        yield f"  {label}: {note.vector}{'  ' * bool(note.vector)}{inert(note.text)}"


def _switch(cases: Sequence[CaseCoverage], path: str, screen: Screen) -> Iterator[str]:
    place = screen.paint(f"{path}:{cases[0].switch_line}", "strong")
    selected = sum(case.status == Status.COVERED for case in cases)
    total = counted(len(cases), "case")
    yield f"{place}: {inert(cases[0].switch)} selected {selected:,} of {total}"
    for case in (case for case in cases if case.status != Status.COVERED):
        text = case.text if case.implicit else f"line {case.extent.line} `{case.text}`"
        reason = f": {case.reason}" if case.reason else ""
        yield _entry(case.status, with_form(text, case.form) + reason, screen)


def _shown_by(tests: Iterable[str]) -> str:
    first, *others = *tests, ""
    return f" ({first}{f' and {len(others) - 1} more' * (len(others) > 1)})" if first else ""


def _function(function: FunctionCoverage, path: str, screen: Screen) -> Iterator[str]:
    place, ran = screen.paint(f"{path}:{function.lines.start}", "strong"), function.score.covered
    uncut = f" ({function.uncut:,} if no region were cut)" if function.uncut else ""
    never = "" if function.entered else "; it was never called"
    name, total = (
        inert(with_form(function.name, function.form)),
        counted(len(function.paths), "path"),
    )
    yield f"{place}: {name} ran {ran:,} of {total}{uncut}{never}"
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
