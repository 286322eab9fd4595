"""The result as a workbook to hand over: summary, cases, trace and infeasible obligations."""

import datetime
import hashlib
import io
import json
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial

from casewright.core.types import Variable
from casewright.core.version import VERSION
from casewright.model.findings import Finding
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.model.source_traits import SourceTraits
from casewright.model.suites import Obligation, Status, Suite
from casewright.reports.outputs import group_in_words, outputs_of
from casewright.reports.phrases import assignments, size_claim, split_code, summary_line
from casewright.reports.script_texts import script_texts
from casewright.reports.sheets import case_grids, grids, rule_trace
from casewright.reports.sheets.grids import Cell, Grid, Sheet
from casewright.reports.sheets.manifest import Manifest
from casewright.reports.sheets.sheet_names import distinct_names
from casewright.reports.sheets.worksheet import GUARD, add_sheet

_LONGEST_PROPERTY = 255
PROPERTY = "casewright manifest "
"""With a number after it, the name of each document property that holds a part of the manifest."""


def render(result: Result, options: ReportOptions) -> bytes:
    return render_sheets(sheets(result))


def sheets(result: Result) -> list[Sheet]:
    headings = result.traits.sheet_headings
    plain = [Sheet.of(name, _renamed(grid, headings), n) for name, grid, n in _named_grids(result)]
    units = grids.units(result.suites)
    return [replace(s, units=units) if "requirement id" in s.headings else s for s in plain]


def render_sheets(sheets: Sequence[Sheet]) -> bytes:
    import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        # A fixed date, so that the same result is the same file.
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})
        for sheet in sheets:
            add_sheet(book, sheet)
        for name, text in _properties(sheets):
            book.set_custom_property(name, text)
    file = io.BytesIO(rewritten(file.getvalue(), lambda _, part: part.replace(GUARD.encode(), b"")))
    with zipfile.ZipFile(file, "a") as archive:
        archive.comment = archive_checksum(archive)
    return file.getvalue()


def rewritten(
    data: bytes, change: Callable[[str, bytes], bytes], compression: int = zipfile.ZIP_DEFLATED
) -> bytes:
    """The archive with fixed dates, and with what `change` makes of each name and part."""
    source = zipfile.ZipFile(io.BytesIO(data))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in source.namelist():
            archive.writestr(zipfile.ZipInfo(name), change(name, source.read(name)), compression)
    return file.getvalue()


def archive_checksum(archive: zipfile.ZipFile) -> bytes:
    """The comment of an archive that no program has saved since we wrote it."""
    parts = [(part.filename, part.CRC) for part in archive.infolist()]
    return b"casewright " + hashlib.sha256(ascii(parts).encode()).hexdigest()[:16].encode()


def _properties(sheets: Sequence[Sheet]) -> Iterator[tuple[str, str]]:
    """The manifests as JSON, in pieces that Excel keeps whole and no program trims."""
    manifests = {sheet.name: Manifest.of(sheet).as_cells() for sheet in sheets}
    text = json.dumps(manifests, separators=(",", ":")).replace(" ", r"\u0020")
    for number, start in enumerate(range(0, len(text), _LONGEST_PROPERTY), 1):
        yield f"{PROPERTY}{number}", text[start : start + _LONGEST_PROPERTY]


def _named_grids(result: Result) -> Iterator[tuple[str, Grid, int]]:
    """The name and grid of each sheet, with the number of columns that stay in view."""
    suites, scored = result.suites, result.command == "assess"
    yield "Summary", _summary(suites, scored, result.traits), 1
    if result.traits.has_scenarios:
        yield "Scenarios", _scenarios(suites), 2
    yield from _case_sheets(result)
    if scored:
        yield "Missing", case_grids.cases(suites, additions=True, in_workbook=True), 2
    if any(suite.group for suite in suites):
        yield "Rule trace", rule_trace.grid(suites), 2
    yield "Trace", _trace(suites), 2
    yield "Infeasible", _infeasible(suites), 2
    if any(suite.mutants for suite in suites):
        yield "Faults", _faults(suites), 2
    if result.findings or result.redundant:
        yield "Findings", _findings(result), 1
    if not (result.traits.has_scenarios or result.traits.has_c_tests):
        yield "Variables", _variables(suites), 1
    if result.diagnostics:
        yield "Problems", _problems(result), 1
    yield "Run", _run(result), 1


def _case_sheets(result: Result) -> Iterator[tuple[str, Grid, int]]:
    """A sheet for each process or group, after `Cases` for all other suites."""
    grid = partial(case_grids.cases, in_workbook=True, scored=result.command == "assess")
    has_scenarios = result.traits.has_scenarios
    apart = [suite for suite in result.suites if has_scenarios or suite.group]
    others = [suite for suite in result.suites if not suite.group]
    if not has_scenarios and (others or not apart):
        yield "Cases", grid(others), 2
    names = distinct_names([suite.subject for suite in apart], *["Cases"] * (not has_scenarios))
    for name, suite in zip(names, apart, strict=True):
        yield name, grid([suite]), 1 if suite.group else 2


def _renamed(grid: Grid, headings: Mapping[str, str]) -> Grid:
    """A grid that all sources share, with the `headings` that suit one source."""
    if "requirement id" not in grid.headings:
        return grid
    return replace(grid, headings=[headings.get(heading, heading) for heading in grid.headings])


def _scenarios(suites: Sequence[Suite]) -> Grid:
    rows: list[list[Cell]] = [
        [p.subject, scenario.number, *map(p.show, (p.pre, scenario.guard, scenario.defines))]
        for p in filter(None, (suite.process for suite in suites))
        for scenario in p.scenarios
    ]
    return Grid(["process", "scenario", "pre-condition", "guard", "defines"], rows)


def _summary(suites: Sequence[Suite], scored: bool, traits: SourceTraits) -> Grid:
    acts, claims_size = traits.bare_predicates, traits.case_form != "call"
    others = grids.carried_columns(suites)
    present = {obligation.status for suite in suites for obligation in suite.obligations}
    statuses = [status for status in Status if status == Status.COVERED or status in present]
    headings = ["requirement id", "predicate", *["action"] * acts, "criterion", "cases"]
    headings += ["score (%)" if scored else "suite size", *statuses, "assumptions", "notes"]

    def row(suite: Suite) -> list[Cell]:
        decision = suite.decision
        text = group_in_words(suite.group) if suite.group else decision.text
        cells: list[Cell] = [suite.subject, text, *[decision.action] * acts]
        score = Fraction(str(suite.score.rounded)) if suite.score.total else None
        size = size_claim(suite) if claims_size or suite.score.percent < 100 else "complete"
        cells += [suite.criterion, len(suite.cases), score if scored else size]
        cells += [len(suite.having(status)) for status in statuses]
        cells += [_prose("; ".join(decision.assumed)), _prose(" ".join(suite.notes))]
        return cells + grids.carried(suite, others)

    return Grid(headings + others, map(row, suites))


def _trace(suites: Sequence[Suite]) -> Grid:
    def remark(obligation: Obligation) -> str:
        if obligation.suggested:
            return f"would be met by {' / '.join(obligation.suggested)}"
        reason = obligation.reason or ""
        return reason if obligation.status == Status.JUSTIFIED else _prose(reason)

    rows = [
        [*subject, o.id, _prose(o.text), str(o.status), " / ".join(o.cases), remark(o)]
        for subject, o in _with_subjects(suites)
    ]
    headings = ["obligation", "what it asks", "status", "met by", "remark"]
    return Grid([*_subject_headings(suites), *headings], rows)


def _infeasible(suites: Sequence[Suite]) -> Grid:
    rows = [
        [*subject, obligation.id, _prose(obligation.text), _prose(obligation.reason or "")]
        for subject, obligation in _with_subjects(suites)
        if obligation.status == Status.INFEASIBLE
    ]
    headings = ["obligation", "what it asks", "why no case can meet it"]
    return Grid([*_subject_headings(suites), *headings], rows)


def _subject_headings(suites: Sequence[Suite]) -> list[str]:
    return ["requirement id", *["rule"] * any(suite.group for suite in suites)]


def _with_subjects(suites: Sequence[Suite]) -> Iterator[tuple[Sequence[Cell], Obligation]]:
    """Each obligation, after its cells under the `_subject_headings`."""
    width = len(_subject_headings(suites))
    return (((s.subject, o.rule)[:width], o) for s in suites for o in s.obligations)


def _variables(suites: Sequence[Suite]) -> Grid:
    inputs = dict.fromkeys(variable for suite in suites for variable in suite.decision.variables)
    outputs = dict.fromkeys(output for suite in suites for output in outputs_of(suite))
    headings = ["variable", "direction"] if outputs else ["input"]
    rows = [
        [*(v.name, direction)[: len(headings)], str(v.type), _origin(v), v.unit]
        for direction, variables in (("input", inputs), ("output", outputs))
        for v in variables
    ]
    unit = ["unit"] if grids.units(suites) else []
    return Grid([*headings, "values it can take", "origin", *unit], rows)


def _origin(variable: Variable) -> str:
    return "inferred" if variable.inferred else "declared"


def _problems(result: Result) -> Grid:
    rows = [[str(d.place), d.severity, d.code, d.message, d.hint] for d in result.diagnostics]
    return Grid(["place", "severity", "code", "message", "hint"], rows)


def _faults(suites: Sequence[Suite]) -> Grid:
    def rows(suite: Suite) -> Iterator[list[Cell]]:
        names = {c.id: f"{c.id} {c.constraint}" if c.constraint else c.id for c in suite.cases}
        for mutant in suite.mutants or ():
            by = [names.get(id, id) for id in mutant.detected_by]  # Some test another decision.
            inputs = ", ".join(assignments(mutant.witness or {}, suite.decision.units))
            only, fault = by[0] if len(by) == 1 else None, _prose(mutant.text)
            yield [suite.subject, mutant.id, fault, mutant.status, ", ".join(by), only, inputs]

    headings = ["requirement id", "mutant", "fault", "status", "detected by", "undetected without"]
    return Grid([*headings, "would be detected with"], (r for suite in suites for r in rows(suite)))


def _findings(result: Result) -> Grid:
    rows = [[f.code, f.severity, str(f.place), f.subject, _message(f)] for f in result.findings]
    for id, place in result.redundant:
        rows.append(["redundant", "", str(place), "", f"{id} adds nothing"])
    return Grid(["finding", "severity", "place", "requirement id", "message"], rows)


def _message(finding: Finding) -> str:
    calls = (f"with: {each.summary}" for each in script_texts([finding.script]))
    return "\n".join([finding.message, *calls])


def _run(result: Result) -> Grid:
    rows = [("result", summary_line(result)), ("casewright", VERSION), *result.settings.items()]
    rows += [(f"SHA-256 of {file}", checksum) for file, checksum in result.checksums.items()]
    return Grid(["item", "value"], rows)


def _prose(text: str) -> str:
    """Our own sentences, with quotation marks where other formats set code apart."""
    parts = split_code(text)
    return "".join(f"‘{part}’" if index % 2 else part for index, part in enumerate(parts))
