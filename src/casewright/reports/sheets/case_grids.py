"""The grid of cases, in the layout that suits their source."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap

from casewright.core.types import Boolean, Enumeration, String, Type
from casewright.model.c_sources import CTest
from casewright.model.processes import plain_name
from casewright.model.rule_groups import HitPolicy
from casewright.model.suites import Case, Suite
from casewright.reports import call_tables, sequence_tables
from casewright.reports.outputs import (
    NOT_RUN,
    expected_outputs,
    output_cell,
    outputs_of,
    verdict_in_words,
)
from casewright.reports.phrases import input_cells, several_results, with_unit
from casewright.reports.sheets import grids
from casewright.reports.sheets.grids import (
    ACTUAL,
    APPLYING,
    CHECKSUM,
    COMPUTED_VERDICT,
    EXPECTED,
    OUTSIDE,
    Cell,
    Grid,
    fixed_heading,
)

_VERDICTS = Enumeration(("passed", "failed", NOT_RUN))


def cases(
    suites: Sequence[Suite],
    *,
    additions: bool = False,
    in_workbook: bool = False,
    scored: bool = False,
) -> Grid:
    """A row for each case or addition, and a column for each variable that any suite has.

    The cases of rules and requirements have columns for the tester too, unless they were `scored`.
    Of CSV files, only those with outputs have them.
    """
    if any(suite.process for suite in suites):
        return _process_cases(suites, additions)
    if any(isinstance(case.script, CTest) for suite in suites for case in suite.cases):
        return _call_cases(suites)
    if any(case.steps for suite in suites for case in (*suite.cases, *suite.additions)):
        return Grid(*sequence_tables.table(suites, additions=additions))
    names = dict.fromkeys(v.name for suite in suites for v in suite.decision.variables)
    outputs = {output.name: output.type for suite in suites for output in outputs_of(suite)}
    plain = [suite for suite in suites if not suite.group]
    has_groups, has_plain = len(plain) < len(suites), bool(plain) or not suites
    group, rules, verdict = (fixed_heading(word, names) for word in ("group", "rules", "verdict"))
    results = ["outcome"] * has_plain + ["action"] * any(s.decision.action for s in plain)
    entries: dict[str, Type] = {}
    if not scored and (outputs or in_workbook):
        observed = ({"outcome": Boolean()} if _has_prose(plain) or not suites else {}) | outputs
        entries = {ACTUAL + name: declared for name, declared in observed.items()}
        entries[verdict] = _VERDICTS
        entries |= {COMPUTED_VERDICT: String()} if outputs and in_workbook else {}
    was_run = scored and any(case.verdict for suite in suites for case in suite.cases)
    headings = [*["requirement id"] * has_plain, "case id", *[group, rules] * has_groups]
    headings += [*(EXPECTED + name for name in results), *names]
    headings += [EXPECTED + name for name in outputs if name not in results]
    has_invalid = any(case.invalid for _, case in _chosen(suites, additions))
    headings += [*entries, *[APPLYING] * has_groups, *[OUTSIDE] * has_invalid]
    headings += ["obligations covered"]
    headings += ["assessed as"] * was_run
    units = grids.units(suites)
    labelled = starmap(with_unit, units.items())
    taken = {heading.casefold() for heading in (*headings, *labelled, CHECKSUM)}
    others = grids.carried_columns(plain)
    renamed = [f"{name} (source)" if name.casefold() in taken else name for name in others]

    def row(suite: Suite, case: Case) -> list[Cell]:
        cells: dict[str, Cell] = {"case id": case.id, "obligations covered": " ".join(case.covers)}
        if suite.group:
            cells |= {group: suite.subject, rules: _ids(case.rules), APPLYING: _ids(case.applying)}
        else:
            cells |= {EXPECTED + name: case.expected.get(name) for name in results}
            cells["requirement id"] = suite.subject
        cells |= {EXPECTED + name: output_cell(v) for name, v in expected_outputs(case).items()}
        cells |= {**input_cells(case), OUTSIDE: _ids(case.invalid)}
        cells["assessed as"] = verdict_in_words(case)
        return [*map(cells.get, headings), *grids.carried(suite, others)]

    rows = starmap(row, _chosen(suites, additions))
    any_order = all(suite.group and suite.group.policy is HitPolicy.COLLECT for suite in suites)
    return Grid([*headings, *renamed], rows, entries, units, any_order)


def _has_prose(suites: Iterable[Suite]) -> bool:
    return not all(map(outputs_of, suites))


def _ids(subjects: Iterable[str]) -> str:
    return ", ".join(subjects)


def _chosen(suites: Sequence[Suite], additions: bool) -> Iterator[tuple[Suite, Case]]:
    return ((s, case) for s in suites for case in (s.additions if additions else s.cases))


def _call_cases(suites: Sequence[Suite]) -> Grid:
    rows: list[list[Cell]] = [
        [suite.subject, case.id, *map("\n".join, cells.values()), " ".join(case.covers)]
        for suite in suites
        for case, cells in zip(suite.cases, call_tables.rows(suite.cases), strict=True)
    ]
    return Grid(["subject id", "case id", *call_tables.HEADINGS, "obligations covered"], rows)


def _process_cases(suites: Sequence[Suite], additions: bool) -> Grid:
    processes = [suite.process for suite in suites if suite.process]
    inputs = dict.fromkeys(plain_name(v.name) for process in processes for v in process.inputs)
    outputs = dict.fromkeys(v.name for process in processes for v in process.outputs)
    chosen = [*_chosen(suites, additions)]
    ran = any(case.verdict for _, case in chosen)
    headings = ["process name", "case id", "scenario number", *inputs]
    headings += [f"expected {name}" for name in outputs]
    rows: list[list[Cell]] = [
        [
            *(suite.subject, case.id, case.scenario or "invalid"),
            *map(case.inputs.get, inputs),
            *map(case.expected.get, outputs),
            case.oracle and several_results(case).replace("`", ""),
            " ".join(case.covers),
            *[case.verdict] * ran,
        ]
        for suite, case in chosen
    ]
    return Grid([*headings, "other results", "obligations covered", *["test verdict"] * ran], rows)
