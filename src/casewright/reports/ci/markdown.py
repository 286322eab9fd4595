"""A coverage report in GitHub's Markdown, short enough for a comment on a pull request.

The user's text stands only in code spans and fenced blocks, where it can be no link or mention.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from casewright.core.values import counted
from casewright.formats.text_escaping import encode_lines, inert
from casewright.model.coverage import ALL_MEASURES, MEASURES, FileCoverage
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.model.suites import Status
from casewright.reports.coverage_phrases import (
    Figure,
    listed_files,
    shown_measures,
    title,
    unmeasured_notes,
    unmeasured_places,
)
from casewright.reports.phrases import exclusion_notes, summary_line
from casewright.reports.terminal import Screen, show_diagnostic
from casewright.reports.terminal.coverage import described_gaps

_MOST_BYTES = 60_000
"""GitHub takes 65,536 characters. The rest is for what a job adds."""
_MOST_FILES = 30
_MOST_GAPS = 50
_MOST_DIAGNOSTICS = 5
_MOST_SPANS = 6
_LONGEST_LINE = 200
_FILTERS = ("paths", "only", "omit")


def render(result: Result, options: ReportOptions) -> bytes:
    files = sorted(listed_files(result), key=_worst_first)
    head = encode_lines([*_summary(result, files), *_table(result, files), *_notes(result)])
    measures = shown_measures(result)
    gaps = [
        [*map(_shortened, gap)]
        for file in filter(_missing, files)
        for gap in described_gaps(file, measures, Screen(detail="brief"))
    ]
    sizes = range(min(len(gaps), _MOST_GAPS), -1, -1)
    reports = (head + encode_lines(_gap_section(gaps, size)) for size in sizes)
    return next((report for report in reports if len(report) <= _MOST_BYTES), head)


def _missing(file: FileCoverage) -> int:
    measures = MEASURES if file.language == "python" else ALL_MEASURES
    return sum(file.statuses(measure).count(Status.MISSING) for measure in measures)


def _worst_first(file: FileCoverage) -> tuple[int, str]:
    return -_missing(file), file.path


def _summary(result: Result, files: Sequence[FileCoverage]) -> Iterator[str]:
    branch = result.settings.get("compare branch")
    yield f"### Coverage of the lines changed since {_code(branch)}" if branch else "### Coverage"
    verdict = ""
    if result.exit_code == 2:
        verdict = "**Incomplete.** "
    elif least := result.settings.get("fail under"):
        verdict = f"**{'Fails' if result.below_threshold else 'Meets'} the threshold** ({least}). "
    is_untouched = branch and not files and not result.exit_code
    yield ""
    yield verdict + ("No measured code has changed." if is_untouched else summary_line(result))


def _table(result: Result, files: Sequence[FileCoverage]) -> Iterator[str]:
    if not files:
        return
    is_change, measures = "compare branch" in result.settings, shown_measures(result)
    lists = [*["Changed statements at"] * is_change, "Lines not run"]
    yield ""
    yield _row(["File", *(title(measure).capitalize() for measure in measures), *lists])
    yield _row(["---", *["--:"] * len(measures), *["---"] * len(lists)])
    for file in files[:_MOST_FILES]:
        name = _code(file.path).replace("|", r"\|") + " (stale)" * file.stale
        changed = [_spans(statement.lines for statement in file.statements)] * is_change
        not_run = _spans(s.lines for s in file.statements if s.status == Status.MISSING)
        yield _row([name, *_cells([file], measures), *changed, not_run])
    if rest := files[_MOST_FILES:]:
        yield _row([counted(len(rest), "other file"), *_cells(rest, measures), *[""] * len(lists)])
    if len(files) > 1:
        yield _row(["**Total**", *_cells(result.files, measures), *[""] * len(lists)])


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cells(files: Sequence[FileCoverage], measures: Sequence[str]) -> list[str]:
    form = "{0.rounded:g}% ({0.covered}/{0.total})"
    return [Figure.of(files, name).shown(form, "-").replace("*", r"\*") for name in measures]


def _spans(ranges: Iterable[range]) -> str:
    """Such as `3-5, 9`. Ranges that touch are joined."""
    joined: list[range] = []
    for lines in sorted(ranges, key=lambda lines: lines.start):
        last = joined.pop() if joined and lines.start <= joined[-1].stop else lines
        joined.append(range(last.start, max(last.stop, lines.stop)))
    shown = [f"{span.start}" + f"-{span.stop - 1}" * (len(span) > 1) for span in joined]
    return ", ".join(shown[:_MOST_SPANS] + ["…"] * (len(shown) > _MOST_SPANS))


def _notes(result: Result) -> Iterator[str]:
    """What limits the figures: errors, then warnings, and the settings that leave code out."""
    diagnostics = sorted(result.diagnostics, key=lambda item: item.severity != "error")
    shown = diagnostics[:_MOST_DIAGNOSTICS]
    notes = [show_diagnostic(item, Screen()).partition("\n")[0] for item in shown]
    if unshown := len(diagnostics) - len(shown):
        notes.append(f"and {unshown:,} more")
    notes += (f"{key}: {result.settings[key]}" for key in _FILTERS if key in result.settings)
    places = [place for file in result.files for place in unmeasured_places(file)]
    notes += places[:_MOST_FILES]
    notes += [f"and {len(places) - _MOST_FILES:,} more"] * (len(places) > _MOST_FILES)
    if notes := notes + unmeasured_notes(result) + exclusion_notes(result):
        yield from ("", *_fenced([*map(_shortened, notes)]))


def _gap_section(gaps: Sequence[Sequence[str]], size: int) -> Iterator[str]:
    if not gaps:
        return
    lines = [line for gap in gaps[:size] for line in ("", *gap)]
    if size < len(gaps):
        lines += "", f"and {len(gaps) - size:,} more; `casewright report` lists them all"
    yield from ("", "<details><summary>What is missing</summary>", "")
    yield from (*_fenced(lines[1:]), "", "</details>")


def _shortened(text: str) -> str:
    text = inert(text)
    return text if len(text) <= _LONGEST_LINE else f"{text[: _LONGEST_LINE - 1]}…"


def _backticks(text: str, least: int) -> str:
    """A run of them that is longer than any in the text, which therefore cannot close it."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    text = _shortened(text)
    mark, space = _backticks(text, 1), " " * ("`" in text)
    return f"{mark}{space}{text}{space}{mark}"


def _fenced(lines: Sequence[str]) -> list[str]:
    fence = _backticks("\n".join(lines), 3)
    return [f"{fence}text", *lines, fence]
