"""A coverage report as an lcov tracefile. Its branches are the outcomes of decisions, and cases.

From version 2, lcov rejects a file whose kinds of record disagree. A function must start on a line
that has a record, and a line with branches must be hit if and only if one of them was taken.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from casewright.formats.text_escaping import encode_lines, inert
from casewright.model.coverage import FileCoverage, FunctionCoverage
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.model.suites import Status
from casewright.reports.ci.line_coverage import (
    COUNTED,
    cases_by_line,
    counted_conditions,
    decisions_by_line,
    hits,
)
from casewright.reports.coverage_phrases import with_form
from casewright.runtime.repository import portable_path

Records = Sequence[tuple[str, bool]]
"""The text of each record, and whether it was hit."""


def render(result: Result, options: ReportOptions) -> bytes:
    sections = (_section(file, result.base_folder, options.lcov_mcdc) for file in result.files)
    return encode_lines(inert(line) for section in sections for line in section)


def _section(file: FileCoverage, root: Path, mcdc: bool) -> Iterator[str]:
    if not (ran := _hits(file)):
        return
    yield from (f"TN:{_test_name(file)}", f"SF:{portable_path(file.path, root).as_posix()}")
    calls = []
    for name, (line, entered) in _functions(file, ran).items():
        # With an end line, lcov would take the `def` that ran for proof of a call.
        yield f"FN:{line},{name}"
        calls.append((f"FNDA:{entered:d},{name}", entered))
    yield from _with_totals("FN", calls)
    yield from _with_totals("BR", list(_branches(file)))
    yield from _with_totals("MC", list(_conditions(file))) if mcdc else ()
    yield from _with_totals("L", [(f"DA:{line},{hit:d}", hit) for line, hit in ran.items()])
    yield "end_of_record"


def _test_name(file: FileCoverage) -> str:
    """What is not measured, in the one free text that every reader of the format accepts."""
    if file.imported:
        words = f"from {file.imported.tool}  not measured  {' '.join(file.imported.lacks)}"
        return re.sub(r"\W", "_", words)
    return "some_code_not_measured" * bool(file.unmeasured)


def _hits(file: FileCoverage) -> dict[int, bool]:
    """Whether each line is hit. One with branches is hit once one of them was taken."""
    ran = hits(file)
    for line, blocks in _blocks(file).items():
        ran[line] = any(any(taken) for _, taken in blocks)
    if file.language != "python":  # Its definitions are no statements, yet each needs a line.
        entered = {function.lines.start for function in file.functions if function.entered}
        for function in _counted_functions(file):
            ran.setdefault(function.lines.start, function.lines.start in entered)
    return dict(sorted(ran.items()))


def _counted_functions(file: FileCoverage) -> list[FunctionCoverage]:
    return [function for function in file.functions if function.score.total or file.imported]


def _functions(file: FileCoverage, recorded: Collection[int]) -> dict[str, tuple[int, bool]]:
    """Each function by a name of its own: its line, and whether it was called.

    In Python that is the line of any first decorator, and a line has one function at most.
    """
    placed = [(function.lines.start, function) for function in _counted_functions(file)]
    if file.language == "python":
        starts = {line: s.lines.start for s in reversed(file.statements) for line in s.lines}
        placed = [*{starts.get(line, 0): function for line, function in placed}.items()]
    placed = [(line, function) for line, function in placed if line in recorded]
    places = Counter(name for name, _ in {(f.name, f.lines.start) for _, f in placed})
    named = {}
    for line, function in placed:
        name = function.name + f"@{function.lines.start}" * (places[function.name] > 1)
        # A comma would end the name.
        named[with_form(name, function.form).replace(",", ";")] = line, function.entered
    unmeasured = (code for code in file.unmeasured if code.function)
    return {code.function: (code.lines.start, False) for code in unmeasured} | named


def _with_totals(kind: str, records: Records) -> list[str]:
    totals = f"{kind}F:{len(records)}", f"{kind}H:{sum(hit for _, hit in records)}"
    return [*(text for text, _ in records), *totals]


def _blocks(file: FileCoverage) -> dict[int, list[tuple[bool, list[bool]]]]:
    """For each decision and `switch` of a line: whether it ran, and which branches it took."""
    blocks = defaultdict(list)
    for line, decisions in decisions_by_line(file).items():
        for decision in decisions:
            statuses = (status for status in decision.outcomes.values() if status in COUNTED)
            if taken := [status == Status.COVERED for status in statuses]:  # gcov gives none.
                blocks[line].append((decision.ran, taken))
    for line, cases in cases_by_line(file).items():
        taken = [case.status == Status.COVERED for case in cases]
        blocks[line].append((any(taken), taken))
    # A line whose branches were all taken would hide a statement on it that never ran.
    for line in {s.lines.start for s in file.statements if s.status == Status.MISSING}:
        if line in blocks and all(all(taken) for _, taken in blocks[line]):
            blocks[line].append((True, [True, False]))
    return dict(sorted(blocks.items()))


def _branches(file: FileCoverage) -> Iterator[tuple[str, bool]]:
    for line, blocks in _blocks(file).items():
        for block, (has_run, outcomes) in enumerate(blocks):
            for branch, taken in enumerate(outcomes):
                yield f"BRDA:{line},{block},{branch},{f'{taken:d}' if has_run else '-'}", taken


def _conditions(file: FileCoverage) -> Iterator[tuple[str, bool]]:
    """The MC/DC records. A line is one group, since lcov stops at two groups of one size."""
    for line, decisions in decisions_by_line(file).items():
        group = counted_conditions(decisions)
        for index, condition in enumerate(group):
            for value in (True, False):
                taken = value in condition.shown
                sense = f"{'ft'[value]},{taken:d}"
                yield f"MCDC:{line},{len(group)},{sense},{index},{condition.text}", taken
