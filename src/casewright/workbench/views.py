"""Results and files as the page needs them, where the HTML report does not serve."""

from pathlib import Path

import casewright
from casewright import reports
from casewright.core.diagnostics import Diagnostic, InputError, Place
from casewright.core.types import Boolean, Enumeration
from casewright.core.values import show_value
from casewright.formats.tables import workbook
from casewright.model.findings import Finding
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.reports import words
from casewright.reports.diagrams import plantuml, svg
from casewright.reports.html.traces import Stage

_MOST_ROWS, _MOST_PROBLEMS = 1000, 200


def can_write(result: Result, format: str, against: str = "code") -> bool:
    try:
        reports.format_for(Path(f"result.{format}"), result.command, against, result.traits)
    except InputError:
        return False
    return bool(result.suites) or format in ("html", "json")


def problems(result: Result) -> list[object]:
    every: list[Diagnostic | Finding] = [*result.diagnostics, *result.findings]
    return [*map(_problem, every[:_MOST_PROBLEMS])]


def _problem(own: Diagnostic | Finding) -> object:
    hint, excerpt = (own.hint, own.excerpt) if isinstance(own, Diagnostic) else (own.fix, None)
    place = {key: getattr(own.place, key) for key in ("file", "line", "column", "sheet")}
    said = {"severity": own.severity, "message": own.message, "hint": hint, "place": str(own.place)}
    return place | said | {"length": len(excerpt[1]) if excerpt else None}


def contents(path: Path) -> object:
    """Of a workbook, its rows; and of an astah project, its diagrams as PlantUML."""
    if path.suffix.lower() == ".asta":
        result = casewright.export(path)
        return {
            "text": plantuml.render(result, ReportOptions()).decode() if result.subjects else ""
        }
    sheets = workbook.read_sheets(path.read_bytes(), Place(str(path)), of_tests=False)
    return {
        "sheets": [
            {
                "name": name,
                "rows": [[row.number, *row.cells] for row in sheet.rows[:_MOST_ROWS]],
                "more": len(sheet.rows[_MOST_ROWS:]),
            }
            for name, sheet in sheets.items()
        ]
    }


def stage(result: Result) -> object:
    """The pictures, the run so far, and what can be done next."""
    design = result.design
    assert design
    pictures, run = Stage(result, always=True), design.run
    inputs = {
        quantity.name: quantity.initial
        for quantity in design.quantities
        if quantity.role != "variable"
    }
    for moment in run:
        inputs |= moment.inputs
    types = {quantity.name: quantity.type for quantity in design.quantities}
    return {
        "machines": pictures.pictures,
        "sequences": [*map(svg.sequence_picture, design.interactions)],
        "undrawn": bool(design.machines and not pictures.pictures),
        "lit": pictures.lit(run[-1]) if run else {},
        "events": design.outside,
        "inputs": [
            {"name": name, "value": show_value(value), "type": str(types[name])}
            | {"choices": _choices(types[name])}
            for name, value in inputs.items()
        ],
        "steps": [
            [
                each.event or ", ".join(words.assignments(each.inputs)) or "start",
                "; ".join(f"{name} = {', '.join(own)}" for name, own in each.states.items()),
                "; ".join([*words.assignments(each.variables), *each.outputs, *each.notes]),
            ]
            for each in run
        ],
        "errors": [
            diagnostic.sentence
            for diagnostic in result.diagnostics
            if diagnostic.severity == "error"
        ],
    }


def _choices(declared: object) -> list[str] | None:
    if isinstance(declared, Enumeration):
        return [*map(show_value, declared.values)]
    return ["false", "true"] if isinstance(declared, Boolean) else None
