"""A coverage report as an lcov tracefile. Its branches are the outcomes of decisions.

From version 2, lcov rejects a file whose kinds of record disagree. A function must start on a line
that has a record, and a line with branches must be hit if and only if one of them was taken.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from casewright.model.coverage import FileCoverage, FunctionCoverage
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.model.suites import Status
from casewright.reports.ci.line_coverage import COUNTED, counted_conditions, decisions_by_line, hits
from casewright.reports.text_escaping import encode_lines, inert
from casewright.runtime.repository import portable_path

Records = Sequence[tuple[str, bool]]
"""The text of each record, and whether it was hit."""


def render(result: Result, options: ReportOptions) -> bytes:
    sections = (_section(file, result.base_folder, options.lcov_mcdc) for file in result.files)
    return encode_lines(inert(line) for section in sections for line in section)


def _section(file: FileCoverage, root: Path, mcdc: bool) -> Iterator[str]:
    if not (ran := _hits(file)):
        return
    yield from ("TN:", f"SF:{portable_path(file.path, root).as_posix()}")
    functions = _functions(file, ran)
    repeats = Counter(function.name for function in functions.values())
    calls = []
    for line, function in functions.items():
        name = function.name + f"@{function.lines.start}" * (repeats[function.name] > 1)
        # With an end line, lcov would take the `def` that ran for proof of a call.
        yield f"FN:{line},{name}"
        calls.append((f"FNDA:{function.entered:d},{name}", function.entered))
    yield from _with_totals("FN", calls)
    yield from _with_totals("BR", list(_branches(file)))
    yield from _with_totals("MC", list(_conditions(file))) if mcdc else ()
    yield from _with_totals("L", [(f"DA:{line},{hit:d}", hit) for line, hit in ran.items()])
    yield "end_of_record"


def _hits(file: FileCoverage) -> dict[int, bool]:
    """Whether each line is hit. One with branches is hit once a decision on it has an outcome."""
    ran = hits(file)
    for line, decisions in decisions_by_line(file).items():
        statuses = {status for decision in decisions for status in decision.outcomes.values()}
        if statuses.intersection(COUNTED):
            ran[line] = Status.COVERED in statuses
    return ran


def _functions(file: FileCoverage, recorded: Collection[int]) -> dict[int, FunctionCoverage]:
    """The functions that count, by the line where the definition starts: any first decorator's."""
    starts = {line: s.lines.start for s in reversed(file.statements) for line in s.lines}
    counted = (function for function in file.functions if function.score.total)
    by_start = {starts.get(function.lines.start, 0): function for function in counted}
    return {line: function for line, function in by_start.items() if line in recorded}


def _with_totals(kind: str, records: Records) -> list[str]:
    totals = f"{kind}F:{len(records)}", f"{kind}H:{sum(hit for _, hit in records)}"
    return [*(text for text, _ in records), *totals]


def _branches(file: FileCoverage) -> Iterator[tuple[str, bool]]:
    for line, decisions in decisions_by_line(file).items():
        for block, decision in enumerate(decisions):
            statuses = (status for status in decision.outcomes.values() if status in COUNTED)
            for branch, taken in enumerate(status == Status.COVERED for status in statuses):
                count = f"{taken:d}" if decision.seen else "-"
                yield f"BRDA:{line},{block},{branch},{count}", taken


def _conditions(file: FileCoverage) -> Iterator[tuple[str, bool]]:
    """The MC/DC records. A line is one group, since lcov stops at two groups of one size."""
    for line, decisions in decisions_by_line(file).items():
        group = counted_conditions(decisions)
        for index, condition in enumerate(group):
            for value in (True, False):
                taken = value in condition.shown
                sense = f"{'ft'[value]},{taken:d}"
                yield f"MCDC:{line},{len(group)},{sense},{index},{condition.text}", taken
